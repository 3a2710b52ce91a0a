"""Any Python object with `embed(images)`, as a model."""

import hashlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from airsim_capture import InputError, Pixels, suggest
from reid.models.interface import Model, Prediction, checked_rgb

BATCH_SIZE = 64
PROBE_BITS = 64
_REFERENCE = re.compile(r"(.+\.py|\w[\w.]+):([^\W\d]\w*)")


class Embedder(Protocol):
    def embed(self, images: list[Pixels], /) -> Any:
        """(N, D) features, of any length, of RGB uint8 arrays (H, W, 3) of any sizes."""


class ObjectModel(Model):
    """The object may have a `name`, a `fingerprint` that changes whenever its features do, and `seen_uids`."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.name = str(getattr(embedder, "name", type(embedder).__name__))
        if not callable(getattr(embedder, "embed", None)):
            raise InputError(f"{self.name} is no model. Give a path, or an object with a method embed(images).")
        self.knows_its_people = hasattr(embedder, "seen_uids")
        self.seen_uids = frozenset(getattr(embedder, "seen_uids", ()))
        stated = getattr(embedder, "fingerprint", None)
        self.can_be_cached = stated is not None
        behaviour = hashlib.sha256(self._behaviour()).hexdigest()
        weights = behaviour if stated is None else hashlib.sha256(str(stated).encode()).hexdigest()
        # Two models may both call themselves "v1", and must not get each other's cached features.
        self.fingerprint = f"{weights} python {behaviour[:16]}"

    def predict(self, images: Iterable[Pixels]) -> Prediction:
        # Copies, since the object may change its input in place.
        copies, parts = (checked_rgb(image).copy() for image in images), []
        while batch := list(islice(copies, BATCH_SIZE)):
            count, features = len(batch), self._embedder.embed(batch)
            on_cpu = features.detach().cpu().float() if hasattr(features, "detach") else features
            parts.append(Prediction.of_embeddings(on_cpu, count, f"{self.name}.embed"))
        return Prediction.joined(parts) if parts else Prediction.of_nobody(self.embed(_probes()).shape[1])

    def _behaviour(self) -> bytes:
        """Signs of its features of fixed pictures: they tell an index that the weights changed, but bear rounding."""
        features = self.embed(_probes())
        contrasts = (features[1:] - features[0]).ravel()
        signs = np.sin(np.outer(np.arange(1, PROBE_BITS + 1), np.arange(1, len(contrasts) + 1) ** 2.0)) @ contrasts > 0
        return f"{features.shape} {signs.tolist()}".encode()


def _probes() -> list[Pixels]:
    patches = np.frombuffer(hashlib.shake_128(b"probes").digest(4 * 8 * 4 * 3), np.uint8).reshape(4, 8, 4, 3)
    return list(patches.repeat(16, axis=1).repeat(16, axis=2))


def names_an_object(text: str) -> bool:
    return text.endswith(".py") or (bool(_REFERENCE.fullmatch(text)) and not Path(text).exists())


def import_object(reference: str) -> Embedder:
    """`FILE.py:NAME` or `package.module:NAME`; a class or function is called. It runs code, so pass only typed text."""
    if not (match := _REFERENCE.fullmatch(reference)):
        raise InputError(f"--model {reference} does not say which object in it to use. Write it as {reference}:NAME.")
    where, name = match.groups()
    module = _import(where)
    if not hasattr(module, name):
        raise InputError(f"--model: {where} defines no {name!r}.{suggest(name, dir(module))}")
    found = getattr(module, name)
    is_maker = isinstance(found, type | partial) or inspect.isroutine(found)
    made: Embedder = _make(found, reference) if is_maker else found
    if isinstance(made, str | Path):
        raise InputError(f"--model {reference} is a path. Name an object with a method embed(images).")
    return made


def _make(maker: Any, reference: str) -> Any:
    try:
        inspect.signature(maker).bind()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"--model {reference} cannot be made without arguments ({error}). Name a function that makes it."
        ) from error
    return maker()


def _import(where: str) -> Any:
    if not where.endswith(".py"):
        try:
            return importlib.import_module(where)
        except ModuleNotFoundError as error:
            raise InputError(f"--model: {error}. Install it, or give the file, as FILE.py:NAME.") from error
    if not (file := Path(where).resolve()).is_file():
        raise InputError(f"--model: {where} does not exist.")
    spec = importlib.util.spec_from_file_location(f"_own_{file.stem}", file)
    assert spec is not None
    assert spec.loader is not None
    # As when Python runs it, the file can import its neighbours.
    sys.path.insert(0, str(file.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
