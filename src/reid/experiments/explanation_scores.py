"""AMD's metrics along a sweep, on a seeded sample of query-gallery pairs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from airsim_capture import UNKNOWN
from reid.data.samples import Integers, Samples
from reid.experiments.evaluation import Ranking
from reid.experiments.measuring import scorable_labels
from reid.experiments.sweeps import Stage, unchanged_stage
from reid.features.decomposition import pair_distances
from reid.features.extraction import Extractor
from reid.models.interface import Model
from reid.results.scores import Evaluation, Explained
from reid.scoring.explanations import score_explanations

GALLERY_CROPS = 256
MOST_QUERIES, FEWEST_QUERIES, QUERIES_IN_ALL = 256, 32, 1280
"""At each level; and over a sweep, which bounds the cost."""


def explain_stages(ranking: Ranking, extractor: Extractor, stages: Sequence[Stage]) -> list[Explained | None]:
    """None where the model cannot decompose, or no two sampled crops have labels that differ."""
    model = extractor.model
    crops = _sample(ranking.trial.gallery, model, GALLERY_CROPS)
    if not (model.can_decompose and len(crops)):
        return [None] * len(stages)
    gallery, embeddings = ranking.trial.gallery[crops], ranking.gallery.embeddings[crops]
    count = min(MOST_QUERIES, max(FEWEST_QUERIES, QUERIES_IN_ALL // len(stages)))
    chosen = {stage: rows for stage in stages if len(rows := _sample(stage.queries, model, count))}
    by_stage = pair_distances(extractor, [(it.queries[rows], it.degradation) for it, rows in chosen.items()], gallery)
    explained = {}
    with extractor.progress("Explaining", len(chosen)) as advance:
        for (stage, rows), by_attribute in zip(chosen.items(), by_stage, strict=True):
            cosines = stage.features.embeddings[rows] @ embeddings.T
            explained[stage] = _score(stage.queries[rows], gallery, by_attribute, cosines)
            advance(1)
    return [explained.get(stage) for stage in stages]


def explained_evaluation(ranking: Ranking, extractor: Extractor) -> Evaluation:
    result, explained = ranking.evaluation(), explain_stages(ranking, extractor, [unchanged_stage(ranking)])
    notes = [*result.notes, *unexplained_notes(extractor.model, explained)]
    return result.model_copy(update={"explanations": explained[0], "notes": notes})


def unexplained_notes(model: Model, explained: Sequence[Explained | None]) -> list[str]:
    if any(explained):
        return []
    cause = "they need people with all 26 labels" if model.can_decompose else "the model has no interpreter"
    return [f"AMD's scores are left out: {cause}."]


def _sample(crops: Samples, model: Model, most: int) -> Integers:
    labelled = np.flatnonzero((scorable_labels(crops, model) != UNKNOWN).all(axis=1))
    return np.sort(np.random.default_rng(0).permutation(labelled)[:most])


def _score(
    queries: Samples, gallery: Samples, by_attribute: NDArray[np.floating], cosines: NDArray[np.floating]
) -> Explained | None:
    pairs = queries.rows[:, None] != gallery.rows
    differs = (queries.attributes[:, None] != gallery.attributes)[pairs]
    if not differs.any():
        return None
    distances = np.sqrt((2 - 2 * cosines[pairs]).clip(min=0))
    scores = score_explanations(by_attribute[pairs], distances, differs)
    blind = score_explanations(
        np.broadcast_to(differs.mean(axis=0, dtype=np.float32), differs.shape), distances, differs
    )
    return Explained(
        x_map_e=scores.differing_map,
        x_map_c=scores.agreeing_map,
        adre=scores.distance_error,
        blind_x_map_e=blind.differing_map,
        blind_x_map_c=blind.agreeing_map,
        queries=len(queries),
        gallery=len(gallery),
    )
