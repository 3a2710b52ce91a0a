"""What an index must remember, besides a path, to open its model again."""

from pathlib import Path

from airsim_capture import Document, parse_versioned, write_atomically, writing_to
from reid.models.interface import Model
from reid.models.onnx_input import OnnxInput
from reid.models.onnx_model import OnnxModel
from reid.models.paired import PairedModel

FORMAT_VERSION = 1
SOURCE_NAME = "model_source.json"


class ModelSource(Document):
    format_version: int = FORMAT_VERSION
    preprocess: OnnxInput | None = None
    attribute_model: str | None = None


def source_of(model: Model) -> ModelSource:
    identity = model.identity if isinstance(model, PairedModel) else model
    attributes = None if identity is model else model.attribute_source.path
    return ModelSource(
        preprocess=identity.settings if isinstance(identity, OnnxModel) else None,
        attribute_model=str(attributes.resolve()) if attributes else None,
    )


def record_source(folder: Path, model: Model) -> None:
    if (source := source_of(model)) != ModelSource():
        write_atomically(folder / SOURCE_NAME, source.model_dump_json(indent=1))
        return
    with writing_to(folder):
        (folder / SOURCE_NAME).unlink(missing_ok=True)


def recorded_source(folder: Path) -> ModelSource:
    if not (file := folder / SOURCE_NAME).is_file():
        return ModelSource()
    return parse_versioned(file, file.read_bytes(), ModelSource, FORMAT_VERSION, "Run `reid index` again.")
