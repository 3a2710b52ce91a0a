"""A residual network (He et al., 2016), with its parameters named as the model hub's timm weights are."""

from torch import Tensor, nn

from reid.models.card import ResnetShape

STEM_WIDTH = 64
BLOCKS_PER_STAGE = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}


class ResNet(nn.Module):
    def __init__(self, shape: ResnetShape) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, STEM_WIDTH, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(STEM_WIDTH)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self._stages: list[nn.Sequential] = []
        width = STEM_WIDTH
        for stage, (count, stride) in enumerate(
            zip(BLOCKS_PER_STAGE[shape.depth], (1, 2, 2, shape.last_stride), strict=True)
        ):
            blocks = nn.Sequential()
            for block in range(count):
                blocks.append(_Block(width, STEM_WIDTH * 2**stage, 1 if block else stride, shape.is_bottleneck))
                width = STEM_WIDTH * 2**stage * (4 if shape.is_bottleneck else 1)
            self.add_module(f"layer{stage + 1}", blocks)
            self._stages.append(blocks)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised pixels (N, H, W, 3) -> a summary (N, width) and a feature map (N, rows, columns, width)."""
        # A view of the pixels is already channels-last, the layout in which convolutions are fastest.
        features = self.pool(self.bn1(self.conv1(pixels.permute(0, 3, 1, 2))).relu_())
        for stage in self._stages:
            features = stage(features)
        feature_map = features.permute(0, 2, 3, 1)
        return feature_map.mean(dim=(1, 2)), feature_map

    def layers(self) -> list[list[nn.Parameter]]:
        """The parameters by layer, from the input to the output."""
        return [[*self.conv1.parameters(), *self.bn1.parameters()], *(list(it.parameters()) for it in self._stages)]


class _Block(nn.Module):
    def __init__(self, given_width: int, width: int, stride: int, is_bottleneck: bool) -> None:
        super().__init__()
        if is_bottleneck:
            convolutions = [(given_width, width, 1, 1), (width, width, 3, stride), (width, 4 * width, 1, 1)]
        else:
            convolutions = [(given_width, width, 3, stride), (width, width, 3, 1)]
        self._steps = [_convolution(*convolution) for convolution in convolutions]
        for number, (convolution, norm) in enumerate(self._steps, 1):
            self.add_module(f"conv{number}", convolution)
            self.add_module(f"bn{number}", norm)
        result_width = convolutions[-1][1]
        changes_shape = stride != 1 or given_width != result_width
        self.downsample = nn.Sequential(*_convolution(given_width, result_width, 1, stride) if changes_shape else ())

    def forward(self, given: Tensor) -> Tensor:
        features = given
        for number, (convolution, norm) in enumerate(self._steps):
            features = norm(convolution(features.relu_() if number else features))
        return features.add_(self.downsample(given)).relu_()


def _convolution(given_width: int, width: int, side: int, stride: int) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    return nn.Conv2d(given_width, width, side, stride, side // 2, bias=False), nn.BatchNorm2d(width)
