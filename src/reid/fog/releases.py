"""A release: a model and its index in one file, named by its SHA-256. It holds numbers and text, and never code."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from airsim_capture import Document, InputError, atomic_path, parse_versioned, writing_to
from reid.models.onnx_input import OnnxInput

FORMAT_VERSION = 1
MANIFEST_NAME = "release.json"
FOREIGN_NAME = "network.onnx"
MOST_BYTES = 16 * 2**30

_MEMBER = re.compile(r"(model|attributes|index)/\w[\w.-]{0,99}\.(safetensors|json|onnx|xml|bin|sqlite)", re.ASCII)
_MOST_MANIFEST_BYTES = 2**16
_MEND = "Publish it again: reid hub publish"


class Manifest(Document):
    format_version: int = FORMAT_VERSION
    model: str
    crops: int
    preprocess: OnnxInput | None = None
    """If the model is someone else's ONNX file."""


def write_release(path: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """`files` are by their names in the release. Equal content gives an equal file."""
    with writing_to(path), zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST_NAME), manifest.model_dump_json())
        for name, file in files.items():
            with file.open("rb") as source, archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                shutil.copyfileobj(source, member)


def check_release(path: Path) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive.read(MANIFEST_NAME))


def unpack_release(path: Path, folder: Path) -> None:
    with _opened(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member, atomic_path(folder / name) as draft, draft.open("wb") as file:
                shutil.copyfileobj(member, file)


def read_manifest(folder: Path) -> Manifest:
    return _manifest((folder / MANIFEST_NAME).read_bytes())


def _manifest(text: bytes) -> Manifest:
    return parse_versioned(Path("The release"), text, Manifest, FORMAT_VERSION, _MEND)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Nothing in it is compressed, so it unpacks to no more than its own size."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if (
                archive.getinfo(MANIFEST_NAME).file_size > _MOST_MANIFEST_BYTES
                or sum(it.file_size for it in members) > path.stat().st_size
                or any(it.compress_type != zipfile.ZIP_STORED or it.flag_bits & 1 for it in members)
                or not all(it.filename == MANIFEST_NAME or _MEMBER.fullmatch(it.filename) for it in members)
            ):
                raise InputError(f"The release holds something other than a model and its index. {_MEND}")
            yield archive
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        raise InputError(f"The release is cut off or damaged. {_MEND}") from error
