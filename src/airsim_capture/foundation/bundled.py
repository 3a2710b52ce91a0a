"""Finds the folders that stand at the top of a checkout and inside the package in a wheel."""

from pathlib import Path
from typing import Literal


def bundled_folder(name: Literal["manifests", "unreal_settings"]) -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name
