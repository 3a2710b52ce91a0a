"""`reid explain`: one pair's distance, split among the attributes."""

from pathlib import Path

import numpy as np

from airsim_capture import ATTRIBUTE_NAMES, read_rgb, write_atomically
from reid.models.interface import Model
from reid.report.explanation_chart import draw_explanation
from reid.results.explanation import AttendedCrop, AttributeShare, Explanation
from reid.scoring.explanations import attribute_distances


def explain_pair(model: Model, files: tuple[Path, Path], picture: Path) -> Explanation:
    images = [read_rgb(file) for file in files]
    pair = model.decompose(images)
    # In double precision, since near twins would otherwise be explained by rounding errors.
    distances = attribute_distances(pair.features[:1].astype(float), pair.features[1:].astype(float))[0, 0]
    explanation = Explanation(
        model=model.name,
        distance=float(np.linalg.norm(pair.embeddings[0] - pair.embeddings[1])),
        explained_distance=float(distances.mean()),
        attributes={
            ATTRIBUTE_NAMES[k]: AttributeShare(
                share=distances[k] / distances.sum(), probabilities=pair.attributes[:, k].tolist()
            )
            for k in np.argsort(-distances, kind="stable")
        },
    )
    crops = [
        AttendedCrop(file.name, image, dict(zip(ATTRIBUTE_NAMES, maps, strict=True)))
        for file, image, maps in zip(files, images, pair.attention, strict=True)
    ]
    write_atomically(picture, draw_explanation(explanation, crops))
    return explanation
