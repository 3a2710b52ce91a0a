"""Narrows a trained transformer's MLPs. Crops of people are all much alike, so most neurons echo the others."""

import torch
from torch import Tensor, nn

from reid.models.network import ReidNetwork
from reid.models.vit import Block

RIDGE = 1e-4
SAMPLE_CELLS = 12_000
"""Patches to fit on: several to each neuron."""


@torch.no_grad()
def narrowed(network: ReidNetwork, mlp_width: int, images: Tensor) -> ReidNetwork:
    """A copy with `mlp_width` neurons in each MLP, fitted to do on `images` what the whole MLP does."""
    weights = network.state_dict()

    def narrow(name: str, block: nn.Module, hidden: Tensor) -> None:
        own = block.state_dict()
        mean, covariance = hidden.mean(dim=0), torch.cov(hidden.T).double()
        covariance.diagonal().add_(RIDGE * covariance.diagonal().mean())
        reach = (own["mlp_out.weight"] * own["mlp_scale"][:, None]).norm(dim=0)
        kept = _least_redundant(covariance * reach * reach[:, None], mlp_width)
        # Least squares: what the dropped neurons did is handed to the kept ones that predict them.
        outgoing = own["mlp_out.weight"] @ torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).T.float()
        weights[f"{name}.mlp_in.weight"] = own["mlp_in.weight"][kept]
        weights[f"{name}.mlp_in.bias"] = own["mlp_in.bias"][kept]
        weights[f"{name}.mlp_out.weight"] = outgoing
        weights[f"{name}.mlp_out.bias"] = own["mlp_out.bias"] + own["mlp_out.weight"] @ mean - outgoing @ mean[kept]

    hooks = [
        block.mlp_out.register_forward_pre_hook(
            lambda _, inputs, name=name, block=block: narrow(name, block, inputs[0].flatten(0, 1))
        )
        for name, block in network.named_modules()
        if isinstance(block, Block)
    ]
    network.backbone(network.normalised(images))
    for hook in hooks:
        hook.remove()
    with torch.device("meta"):
        narrower = ReidNetwork(network.architecture.with_mlp_width(mlp_width))
    narrower.load_state_dict({name: tensor.clone() for name, tensor in weights.items()}, assign=True)
    return narrower


def _least_redundant(covariance: Tensor, count: int) -> Tensor:
    """A pivoted Cholesky: each next neuron is the one with the most variance that those before it leave unexplained."""
    factors, unexplained = covariance.new_zeros(count, len(covariance)), covariance.diagonal().clone()
    kept = torch.empty(count, dtype=torch.int64)
    for step in range(count):
        kept[step] = pivot = unexplained.argmax()
        factors[step] = (covariance[pivot] - factors[:step, pivot] @ factors[:step]) / unexplained[pivot].sqrt()
        unexplained -= factors[step].square()
        unexplained[pivot] = -1
    return kept
