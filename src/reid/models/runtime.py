"""Runs a network on images with torch."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from airsim_capture import InputError, Pixels
from reid.models.card import Preprocessing
from reid.models.checkpoint import load_checkpoint, weights_file
from reid.models.cores import map_on_cores
from reid.models.devices import Device
from reid.models.interface import CardedModel, Decomposition, Prediction
from reid.models.network import ReidNetwork
from reid.models.preprocessing import input_batches

BATCH_SIZES = {"cpu": 16, "cuda": 256}

Result = TypeVar("Result")


class TrainedModel(CardedModel):
    """A checkpoint of `reid train`."""

    def __init__(self, path: Path, device: Device) -> None:
        file = weights_file(path)
        self.network, card = load_checkpoint(file)
        self.network.eval().requires_grad_(False).to(device.place)
        self.network.backbone.to(device.dtype)
        self.device = device
        with file.open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256").hexdigest()
        super().__init__(path.resolve().name, file, card, f"{digest} {device}")
        self.can_decompose = self.network.interpreter is not None and bool(self.learned_attributes)

    def predict(self, images: Iterable[Pixels]) -> Prediction:
        return run_network(self.network, images, self.device)

    def decompose(self, images: Iterable[Pixels]) -> Decomposition:
        """What AMD's interpreter sees in the images. The features take 26 times the embeddings' memory."""
        if not self.can_decompose:
            raise InputError(
                f"{self.name} cannot explain its distances: it was trained without attribute labels or without an "
                f"interpreter. Train on from it with both: reid train DATA --init {self.name} --out NEW"
            )

        def run(batch: Tensor) -> tuple[NDArray[np.float32], ...]:
            outputs = self.network(batch, decompose=True)
            return tuple(it.cpu().numpy() for it in (outputs.embeddings(), outputs.attributes(), *outputs.decomposed))

        batches = _map_batches(run, images, self.network.architecture.input, self.device)
        return Decomposition(*map(np.concatenate, zip(*batches, strict=True)))


def run_network(network: ReidNetwork, images: Iterable[Pixels], device: Device) -> Prediction:
    def run(batch: Tensor) -> Prediction:
        outputs = network(batch)
        return Prediction(outputs.embeddings().cpu().numpy(), outputs.attributes().cpu().numpy())

    nothing = Prediction.of_nobody(network.architecture.embedding_size)
    return Prediction.joined([nothing, *_map_batches(run, images, network.architecture.input, device)])


def _map_batches(
    work: Callable[[Tensor], Result], images: Iterable[Pixels], size: Preprocessing, device: Device
) -> list[Result]:
    def run(batch: Pixels) -> Result:
        with torch.inference_mode(), device.autocast():
            return work(torch.from_numpy(batch).to(device.place))

    cores = torch.get_num_threads() if device.place.type == "cpu" else 1
    batches = input_batches(images, size, BATCH_SIZES[device.place.type], cores)
    return list(map(run, batches)) if device.place.type == "cuda" else map_on_cores(run, batches)
