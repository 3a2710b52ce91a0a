"""Runs an exported model on OpenVINO."""

import hashlib
import importlib
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from airsim_capture import Document, InputError, Pixels, parse_versioned
from reid.models.card import ModelCard
from reid.models.interface import CardedModel, Prediction
from reid.models.preprocessing import input_batches

FORMAT_VERSION = 1
EXPORT_NAME = "export.json"
ONNX_NAME = "model.onnx"
INT8_NAMES = ("int8.xml", "int8.bin")
BATCH_SIZE = 32


class ExportCard(Document):
    """Written last, so a folder without it is no export."""

    format_version: int = FORMAT_VERSION
    weights: Literal["fp32", "int8"]
    sha256: str
    """Of the files that are run."""
    model: ModelCard


def import_quietly(name: Literal["openvino", "nncf"]) -> Any:
    """Both report their use to their maker as they are imported, unless this module is missing."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module(name)


def digest_of(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()


class OpenVinoNetwork:
    def __init__(self, graph: Any, card: ModelCard, precision: str) -> None:
        self._openvino, self._architecture = import_quietly("openvino"), card.architecture
        settings = {"PERFORMANCE_HINT": "THROUGHPUT"}
        if precision != "auto":
            settings["INFERENCE_PRECISION_HINT"] = {"bf16": "bf16", "fp32": "f32"}[precision]
        self._compiled = self._openvino.Core().compile_model(graph, "CPU", settings)
        self.precision = self._compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self._requests = self._openvino.AsyncInferQueue(self._compiled)
        self._requests.set_callback(_collect)
        self._lock = threading.Lock()

    def predict(self, images: Iterable[Pixels]) -> Prediction:
        """Each core runs a batch of its own, while this thread prepares the next."""
        slots = [[Prediction.of_nobody(self._architecture.embedding_size)]]
        with self._lock:
            try:
                for batch in input_batches(images, self._architecture.input, BATCH_SIZE, len(self._requests)):
                    slots.append([])
                    self._requests.start_async(batch, slots[-1])
            finally:
                self._requests.wait_all()
        return Prediction.joined([prediction for (prediction,) in slots])


def _collect(request: Any, slot: list[Prediction]) -> None:
    slot.append(Prediction(*(tensor.data.copy() for tensor in request.output_tensors)))


class ExportedModel(CardedModel):
    def __init__(self, folder: Path, device: str, precision: str) -> None:
        if device not in ("auto", "cpu") or precision not in ("auto", "bf16", "fp32"):
            raise InputError(f"{folder} is an export, which runs on the cpu in auto, bf16 or fp32 precision.")
        file = folder / EXPORT_NAME
        export = parse_versioned(file, file.read_bytes(), ExportCard, FORMAT_VERSION, "Export it again.")
        contents = [(folder / name).read_bytes() for name in (INT8_NAMES if export.weights == "int8" else [ONNX_NAME])]
        if digest_of(contents) != export.sha256:
            raise InputError(f"{folder} is damaged: its network is not the one that was exported. Export it again.")
        self._network = OpenVinoNetwork(
            import_quietly("openvino").Core().read_model(*contents), export.model, precision
        )
        super().__init__(
            folder.resolve().name,
            folder / EXPORT_NAME,
            export.model,
            f"{export.sha256} openvino {self._network.precision}",
        )

    def predict(self, images: Iterable[Pixels]) -> Prediction:
        return self._network.predict(images)
