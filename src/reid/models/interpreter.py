"""AMD's interpreter (Chen et al., 2021): it splits the distance between two crops among the 26 attributes.

Each attribute has an attention map, under which the network's own features are pooled again. Attention of 1 everywhere
gives back the embedding, so the mean of the 26 distances can be taught to equal the true one.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from airsim_capture import ATTRIBUTE_NAMES


class Decomposed(NamedTuple):
    attention: Tensor
    """(N, 26, rows, columns), above 0."""
    features: Tensor
    """(N, 26, D + 1): the embedding as each attribute sees it."""


class Interpreter(nn.Module):
    def __init__(self, feature_width: int, hidden_width: int, lift: float) -> None:
        super().__init__()
        self.lift = lift
        self.context = nn.Linear(len(ATTRIBUTE_NAMES), hidden_width)
        self.narrow = nn.Linear(feature_width, hidden_width)
        self.neighbours = nn.Conv2d(hidden_width, hidden_width, 3, padding=1)
        self.maps = nn.Conv2d(hidden_width, len(ATTRIBUTE_NAMES), 1)
        nn.init.normal_(self.maps.weight, std=0.01)
        nn.init.zeros_(self.maps.bias)

    def forward(self, whole: Tensor, bands: list[Tensor], attributes: Tensor) -> Decomposed:
        """Takes the whole-image feature (N, width), the feature map's bands (N, rows, columns, width), both already
        through the neck, and the attribute probabilities (N, 26)."""
        hidden = functional.gelu(self.narrow(torch.cat(bands, dim=1)) + self.context(4 * attributes)[:, None, None])
        hidden = hidden.permute(0, 3, 1, 2)
        attention = _positive(self.maps(hidden + functional.gelu(self.neighbours(hidden))))

        overall = attention.mean(dim=(2, 3)).unsqueeze(2)
        parts = [overall * functional.normalize(whole, dim=1).unsqueeze(1)]
        for band, weights in zip(bands, attention.split([band.shape[1] for band in bands], dim=2), strict=True):
            cells = band.flatten(1, 2)
            parts.append(weights.flatten(2) @ (cells / cells.sum(dim=1).norm(dim=1)[:, None, None]))
        # AMD's features come from a ReLU and share a large mean, through which the sheer amount of attention counts.
        # Ours are centred, so a constant coordinate stands in for it. It cancels in the plain distance.
        return Decomposed(attention, torch.cat([torch.cat(parts, dim=2) / len(parts) ** 0.5, self.lift * overall], 2))


def _positive(logits: Tensor) -> Tensor:
    """1 at 0, falling quickly and rising slowly."""
    return torch.where(logits < 0, logits.clamp(max=0).exp(), (1 + logits.clamp(min=0)).sqrt())


def pair_distances(first: Tensor, second: Tensor) -> Tensor:
    """(N, K, D) and (M, K, D) -> (N, M, K), Euclidean."""
    products = torch.einsum("nkd,mkd->nmk", first, second)
    squared = first.square().sum(dim=2)[:, None] + second.square().sum(dim=2)[None] - 2 * products
    return squared.clamp(min=1e-8).sqrt()
