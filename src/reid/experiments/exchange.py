"""Every crop that an experiment would give a model: as files to embed elsewhere, or as saved embeddings."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from airsim_capture import InputError, Progress, encode_png, sole_writer, write_csv, writing_to
from reid.data.degradation import UNCHANGED, Degradation, Shrink
from reid.data.samples import Data, Samples
from reid.experiments.evaluation import plan_trial, unfair_people
from reid.experiments.robustness import RobustnessOptions, SweepPlan
from reid.features.extraction import Extractor, degraded_images
from reid.models.interface import Prediction
from reid.models.saved import crop_key, save_embeddings

LIST_NAME = "files.csv"
PICTURES = "images"


@dataclass(frozen=True, eq=False)
class _Batch:
    crops: Samples
    roles: list[str]
    shrink: Shrink = UNCHANGED
    filmed: Degradation | None = None

    @property
    def degradation(self) -> Degradation:
        return self.filmed or self.shrink

    def columns(self) -> dict[str, list[Any]]:
        people, count = self.crops.people, len(self.crops)
        return {
            "role": self.roles,
            "uid": [people.uids[person] for person in self.crops.persons.tolist()],
            "camera": self.crops.cameras.tolist(),
            "pixel_height": self.shrink.sides(self.crops.pixel_heights).tolist(),
            "area": [self.shrink.area] * count,
            "degraded": [self.filmed is not None] * count,
        }


def export_crops(data: Data, options: RobustnessOptions, out: Path, progress: Progress) -> int:
    """PNG files that are named by their pixels, and a list of them, written last. Gives the number of files."""
    if out.is_dir() and {it.name for it in out.iterdir() if not it.name.startswith(".")} - {LIST_NAME, PICTURES}:
        raise InputError(f"--out {out} holds other things than exported crops. Choose a new folder.")
    batches, files = _batches(data, (), options), []
    with sole_writer(out), writing_to(out), progress("Exporting", sum(len(it.crops) for it in batches)) as advance:
        (out / LIST_NAME).unlink(missing_ok=True)
        (out / PICTURES).mkdir(exist_ok=True)
        for batch in batches:
            for image in degraded_images(batch.crops, batch.degradation, advance):
                files.append(f"{PICTURES}/{crop_key(image)}.png")
                (out / files[-1]).write_bytes(encode_png(image))
        columns = {"file": files, **_columns(batches)}
        write_csv(out / LIST_NAME, list(columns), zip(*columns.values(), strict=True))
    return len(set(files))


def embed_crops(data: Data, extractor: Extractor, options: RobustnessOptions, out: Path) -> Prediction:
    batches = _batches(data, unfair_people(extractor.model, data), options)
    prediction = Prediction.joined([extractor.features(it.crops, it.degradation) for it in batches])
    files = [f"{crop_key(image)}.png" for it in batches for image in degraded_images(it.crops, it.degradation)]
    columns = {name: np.array(values) for name, values in _columns(batches).items()}
    save_embeddings(out, extractor.model, files, prediction, columns)
    return prediction


def _batches(data: Data, seen: Collection[str], options: RobustnessOptions) -> list[_Batch]:
    shrinks = SweepPlan.of(data, options).shrinks
    trial = plan_trial(data, seen, options.grid, options.distractors, options.gallery_data)
    roles = np.array(["gallery", "query", "both"])[trial.is_query * (1 + trial.is_gallery)].tolist()
    queries = _Batch(trial.query, ["query"] * len(trial.query))
    batches = [_Batch(trial.crops, roles), *(replace(queries, shrink=shrink) for shrink in shrinks)]
    if camera := options.camera:
        batches += [replace(queries, shrink=it, filmed=replace(camera, first=it)) for it in (UNCHANGED, *shrinks)]
    return batches


def _columns(batches: list[_Batch]) -> dict[str, list[Any]]:
    parts = [batch.columns() for batch in batches]
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}
