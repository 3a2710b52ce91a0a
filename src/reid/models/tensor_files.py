"""Safetensors files, which hold numbers and text and so cannot run code."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from airsim_capture import Document, InputError, write_atomically

HEADER_KEY = "reid"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Document) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(stored, metadata={HEADER_KEY: header.model_dump_json()}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str | None]:
    """The tensors, and our header if the file has one."""
    try:
        with safe_open(path, "pt") as file:
            # Copies let go of the file's memory map, so that the file can be replaced on Windows.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return tensors, (file.metadata() or {}).get(HEADER_KEY)
    except SafetensorError as error:
        raise InputError(
            f"{path} is cut off, damaged or no safetensors file ({error}). Copy it again. "
            "Pickled checkpoints (.pt, .pth) are never loaded, because they can run code."
        ) from error
