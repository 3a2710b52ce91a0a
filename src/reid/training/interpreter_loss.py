"""AMD's losses: the attributes' distances add up to the true one, and those that differ carry most of it."""

import torch
from torch import Tensor
from torch.nn import functional

from airsim_capture import UNKNOWN
from reid.models.interpreter import pair_distances
from reid.models.network import LOWER, PLAIN, UPPER

# AMD weighs |d - D| by 1 where d is about 60, and its priors by 10, 100 and 10.
DISTILLATION, GROUP, INDIVIDUAL, COLOUR = 60.0, 10.0, 100.0, 10.0
UNWORN_COLOUR_SHARE = 0.3


def interpreter_loss(features: Tensor, embeddings: Tensor, labels: Tensor) -> Tensor:
    """Over all pairs of a batch: `features` (N, 26, D), `embeddings` (N, D) and `labels` (N, 26)."""
    first, second = torch.triu_indices(len(labels), len(labels), 1, device=labels.device)
    distances = pair_distances(features, features)[first, second]
    true_distances = pair_distances(embeddings[:, None], embeddings[:, None])[first, second, 0].clamp(min=0.1)
    distillation = (distances.mean(dim=1) / true_distances - 1).abs()

    shares = distances / distances.sum(dim=1, keepdim=True)
    differs, worn = labels[first] != labels[second], (labels[first] == 1) | (labels[second] == 1)
    priors = GROUP * group_prior(shares, differs) + INDIVIDUAL * individual_prior(shares, differs)
    priors = priors + COLOUR * colour_prior(shares, worn)
    is_labelled = (labels != UNKNOWN).all(dim=1)
    return (DISTILLATION * distillation + priors * (is_labelled[first] & is_labelled[second])).mean()


def group_prior(shares: Tensor, differs: Tensor) -> Tensor:
    """E differing attributes of M should hold at least sqrt(E / M) of the distance. All arguments are (pairs, M)."""
    due = differs.float().mean(dim=1).sqrt()
    return 2 * functional.relu(due - (shares * differs).sum(dim=1))


def individual_prior(shares: Tensor, differs: Tensor) -> Tensor:
    """Each differing attribute has a floor to its share, and each agreeing one a ceiling."""
    total, count = differs.shape[1], differs.sum(dim=1, keepdim=True).float()
    due, capped = (count / total).sqrt(), count.clamp(max=total - 0.1)
    slack = (((total - capped) * due + 0.004) / (capped * (1 - due) + 0.001)).sqrt()
    floor, ceiling = due / count.clamp(min=1) / slack, slack * (1 - due) / (total - capped)
    return functional.relu(torch.where(differs, floor - shares, shares - ceiling)).sum(dim=1)


def colour_prior(shares: Tensor, worn: Tensor) -> Tensor:
    """A colour that neither wears should matter much less than the colours that they do."""
    loss = torch.zeros(len(shares), device=shares.device)
    for garment in (slice(PLAIN, PLAIN + UPPER), slice(PLAIN + UPPER, PLAIN + UPPER + LOWER)):
        own, is_worn = shares[:, garment], worn[:, garment]
        typical = (own * is_worn).sum(dim=1, keepdim=True) / is_worn.sum(dim=1, keepdim=True).clamp(min=1)
        excess = functional.relu(own - UNWORN_COLOUR_SHARE * typical) * ~is_worn
        loss = loss + excess.sum(dim=1) * is_worn.any(dim=1)
    return loss
