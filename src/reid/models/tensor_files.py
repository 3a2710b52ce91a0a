"""Safetensors files, which hold numbers and text and so cannot run code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from airsim_capture import Document, InputError, check_format_version, validate, write_atomically

HEADER_KEY = "reid"

Header = TypeVar("Header", bound=Document)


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


def parse_header(path: Path, text: str | None, kind: type[Header], supported_version: int) -> Header:
    try:
        fields = json.loads(text or "")
        version = int(fields["format_version"])
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} was not written by `reid train`. Give the folder that it made.") from None
    check_format_version(path, version, supported_version)
    return validate(kind, fields, lambda _: f"{path} is damaged")
