"""The state of an unfinished training, saved often enough that a kill costs little."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from airsim_capture import Document, InputError, parse_versioned
from reid.models.tensor_files import read_tensors, write_tensors
from reid.results.training import CurvePoint
from reid.training.pace import Position
from reid.training.pool import Pool

FORMAT_VERSION = 1
IMAGES_SAMPLED = 64


class Unfinished(Document):
    format_version: int = FORMAT_VERSION
    job: dict[str, str]
    """What must be the same for a run to carry on from here."""
    position: Position = Position()
    curve: list[CurvePoint] = []  # noqa: RUF012


def digest_of_pools(pools: Sequence[Pool]) -> str:
    """Covers every label, and a sample of the pixels: reading them all would take from the budget."""
    digest = hashlib.sha256()
    for pool in pools:
        digest.update("\0".join(pool.uids).encode() + pool.identities.tobytes() + pool.attributes.tobytes())
        for crop in np.linspace(0, len(pool) - 1, IMAGES_SAMPLED).astype(int):
            digest.update(pool.image(crop).tobytes())
    return digest.hexdigest()


def save_unfinished(file: Path, state: Unfinished, tensors: dict[str, Tensor]) -> None:
    write_tensors(file, tensors, state)


def load_unfinished(file: Path, job: dict[str, str], overwrite: bool) -> tuple[Unfinished, dict[str, Tensor]]:
    """Where this job stopped; its start, with no tensors, if it has not begun."""
    if file.exists():
        try:
            tensors, header = read_tensors(file)
            state = parse_versioned(file, header, Unfinished, FORMAT_VERSION, "Delete it.")
            if not (changed := [name for name in job if state.job.get(name) != job[name]]):
                return state, tensors
            problem = f"with another {' and '.join(changed)}. Run its own command again to finish it"
        except InputError:
            problem = f"whose {file.name} cannot be read. Choose another --out"
        if not overwrite:
            raise InputError(
                f"{file.parent} holds an unfinished training {problem}, or pass --overwrite to start anew."
            )
    return Unfinished(job=job), {}
