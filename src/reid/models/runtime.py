"""Runs a network on images with torch."""

import hashlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from airsim_capture import ATTRIBUTE_NAMES, Pixels
from reid.models.checkpoint import load_checkpoint, weights_file
from reid.models.cores import map_on_cores
from reid.models.devices import Device
from reid.models.interface import Model, Prediction
from reid.models.network import ReidNetwork
from reid.models.preprocessing import to_input_size

BATCH_SIZES = {"cpu": 16, "cuda": 256}


class TrainedModel(Model):
    """A checkpoint of `reid train`. Its `card` records its shape, preprocessing and training."""

    def __init__(self, path: Path, device: Device) -> None:
        file = weights_file(path)
        self.network, self.card = load_checkpoint(file)
        self.network.eval().requires_grad_(False).to(device.place)
        self.network.backbone.to(device.dtype)
        self.device = device
        self.name = path.resolve().name
        with file.open("rb") as weights:
            self.fingerprint = f"{hashlib.file_digest(weights, 'sha256').hexdigest()} {device}"
        self.seen_uids = self.card.training.seen_uids
        self.learned_attributes = frozenset(self.card.training.learned_attributes)

    def predict(self, images: Iterable[Pixels]) -> Prediction:
        return run_network(self.network, images, self.device)


def run_network(network: ReidNetwork, images: Iterable[Pixels], device: Device) -> Prediction:
    def run(batch: list[Pixels]) -> Prediction:
        with torch.inference_mode(), device.autocast():
            outputs = network(torch.from_numpy(np.stack(batch)).to(device.place))
        return Prediction(outputs.embeddings().cpu().numpy(), outputs.attributes().cpu().numpy())

    widths = network.architecture.embedding_size, len(ATTRIBUTE_NAMES)
    nothing = Prediction(*(np.empty((0, width), np.float32) for width in widths))
    resized = (to_input_size(image, network.architecture.input) for image in images)
    batches = iter(lambda: list(islice(resized, BATCH_SIZES[device.place.type])), [])
    each = map if device.place.type == "cuda" else map_on_cores
    return Prediction.joined([nothing, *each(run, batches)])
