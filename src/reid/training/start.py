"""The network that training starts from, and how fast each of its layers may change."""

from dataclasses import dataclass
from pathlib import Path

import torch

from airsim_capture import InputError
from reid.models.checkpoint import load_checkpoint, weights_file
from reid.models.network import ReidNetwork
from reid.models.pretrained import load_dinov2
from reid.models.tensor_files import read_tensors
from reid.training.loop import Layer
from reid.training.recipe import Optimiser, Recipe


@dataclass(frozen=True, eq=False)
class Start:
    network: ReidNetwork
    is_pretrained: bool
    seen_uids: frozenset[str] = frozenset()
    learned_attributes: frozenset[str] = frozenset()

    def layers(self, settings: Optimiser) -> list[Layer]:
        backbone = self.network.backbone.layers()
        if self.is_pretrained:
            rates = [settings.backbone_rate * settings.layer_decay**depth for depth in reversed(range(len(backbone)))]
            layers = list(map(Layer, backbone, rates))[min(settings.frozen_layers, len(backbone) - 1) :]
        else:
            layers = [Layer(parameters, settings.scratch_rate) for parameters in backbone]
        return [*layers, Layer(list(self.network.attributes.parameters()), settings.head_rate)]


def start_from(weights: Path | None, recipe: Recipe, seed: int) -> Start:
    """`weights` is DINOv2's, a model of ours, or None for random ones. A model of ours keeps its own shape."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = ReidNetwork(recipe.network)
    if weights is None:
        return Start(network, is_pretrained=False)
    if not weights.exists():
        raise InputError(f"--init {weights} does not exist. Give hub, none, a model's folder or a safetensors file.")
    file = weights_file(weights)
    tensors, header = read_tensors(file)
    if header is None:
        load_dinov2(network.backbone, tensors, file)
        return Start(network, is_pretrained=True)
    network, card = load_checkpoint(file)
    return Start(network, True, card.training.seen_uids, frozenset(card.training.learned_attributes))
