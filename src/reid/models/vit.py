"""A vision transformer of DINOv2's design."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from reid.models.card import VitShape


class VisionTransformer(nn.Module):
    def __init__(self, shape: VitShape, grid: tuple[int, int]) -> None:
        super().__init__()
        self.patch_px = shape.patch_px
        self.grid = grid
        self.patches = nn.Linear(3 * shape.patch_px**2, shape.width)
        self.positions = nn.Parameter(0.02 * torch.randn(self.grid[0] * self.grid[1], shape.width))
        self.class_token = nn.Parameter(0.02 * torch.randn(shape.width))
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.depth))
        self.norm = nn.LayerNorm(shape.width, eps=1e-6)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised pixels (N, H, W, 3) -> a summary (N, width) and a feature map (N, rows, columns, width)."""
        grid = rows, columns = pixels.shape[1] // self.patch_px, pixels.shape[2] // self.patch_px
        patches = pixels.reshape(-1, rows, self.patch_px, columns, self.patch_px * 3).transpose(2, 3)
        tokens = self.patches(patches.flatten(3).flatten(1, 2)) + resized_positions(self.positions, self.grid, grid)
        tokens = torch.cat([self.class_token.expand(tokens.shape[0], 1, -1), tokens], dim=1)
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens)
        return tokens[:, 0], tokens[:, 1:].unflatten(1, grid)

    def layers(self) -> list[list[nn.Parameter]]:
        """The parameters by layer, from the input to the output."""
        stem = [*self.patches.parameters(), self.positions, self.class_token]
        layers = [stem, *(list(block.parameters()) for block in self.blocks)]
        layers[-1].extend(self.norm.parameters())
        return layers


def resized_positions(positions: Tensor, grid: tuple[int, int], new_grid: tuple[int, int]) -> Tensor:
    """(rows * columns, width), stretched over another grid of patches."""
    if grid == new_grid:
        return positions
    return functional.interpolate(positions.T.reshape(1, -1, *grid), new_grid, mode="bicubic")[0].flatten(1).T


class Block(nn.Module):
    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        width, mlp_width = shape.width, shape.mlp_neurons
        self.heads = shape.heads
        self.attention_norm = nn.LayerNorm(width, eps=1e-6)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.attention_scale = nn.Parameter(torch.ones(width))
        self.mlp_norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp_in = nn.Linear(width, mlp_width)
        self.mlp_out = nn.Linear(mlp_width, width)
        self.mlp_scale = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(self.attention_norm(tokens))
        query, key, value = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        attended = _attend(query, key, value).transpose(1, 2).flatten(2)
        tokens = torch.addcmul(tokens, self.attention_out(attended), self.attention_scale)
        hidden = functional.gelu(self.mlp_in(self.mlp_norm(tokens)))
        return torch.addcmul(tokens, self.mlp_out(hidden), self.mlp_scale)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cuda:
        return functional.scaled_dot_product_attention(query, key, value)
    # For so few tokens, plain products train four times as fast as torch's fused CPU kernel.
    scores: Tensor = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
    return scores.softmax(-1) @ value
