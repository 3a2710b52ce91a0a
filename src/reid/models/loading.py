"""The way in to a trained model. Torch is imported only once it is needed."""

import os
from pathlib import Path
from typing import Literal

from reid.extras import naming_missing_extra
from reid.models.exported import EXPORT_NAME, ExportedModel
from reid.models.interface import CardedModel

Precision = Literal["auto", "bf16", "fp32"]


def load_model(path: str | os.PathLike[str], device: str = "auto", precision: Precision = "auto") -> CardedModel:
    """Load the folder that `reid train` or `reid export` wrote. An export runs on OpenVINO, without torch.

    By default it runs on CUDA if there is one, and in bf16 where the hardware is fast at that.
    """
    with naming_missing_extra():
        folder = Path(path).parent if Path(path).name == EXPORT_NAME else Path(path)
        if (folder / EXPORT_NAME).is_file():
            return ExportedModel(folder, device, precision)
        from reid.models.devices import choose_device
        from reid.models.runtime import TrainedModel

    return TrainedModel(Path(path), choose_device(device, precision))
