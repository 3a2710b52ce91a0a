"""Checks our Market-1501 reader and `reid.score` against the data set's own gt_query lists, with a full sort.

python benchmarks/scoring_market.py Market-1501-v15.09.15 MODEL
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import reid
from reid.data.opening import open_data
from reid.experiments.evaluation import Ranking
from reid.features.cache import FeatureCache
from reid.features.extraction import Extractor


def listed(root, query_name, kind):
    """Positions, from 0, in the sorted gallery folder. An empty list is stored as a lone 0."""
    positions = loadmat(root / "gt_query" / f"{query_name.split('.')[0]}_{kind}.mat")[f"{kind}_index"].ravel()
    return positions[positions > 0].astype(int) - 1


def score_by_lists(root, query_names, gallery_names, orders):
    """Each query's first rank and average precision, using no identity or camera that we parsed."""
    every_name = sorted(file.name for file in (root / "bounding_box_test").glob("*.jpg"))
    positions = np.searchsorted(every_name, gallery_names)
    for name, order in zip(query_names, orders, strict=True):
        ranked, good = positions[order], listed(root, name, "good")
        ranks = np.flatnonzero(np.isin(ranked[~np.isin(ranked, listed(root, name, "junk"))], good)) + 1
        yield ranks[0], (np.arange(1, len(ranks) + 1) / ranks).sum() / len(good)


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), 1000 * (time.perf_counter() - started)


def main():
    data = open_data(Path(sys.argv[1]))
    ranking = Ranking(data, Extractor(reid.load_model(sys.argv[2]), FeatureCache.default()))
    query, gallery = ranking.trial.query, ranking.trial.gallery
    distances = -ranking.query.embeddings @ ranking.gallery.embeddings.T
    time.sleep(1)  # The matrix product's threads spin for a moment.
    scores, ours_ms = timed(reid.score, distances, query.persons, gallery.persons, query.cameras, gallery.cameras)
    sorting_ms = timed(np.argsort, distances)[1]

    names = ([Path(data.samples.source.names[row]).name for row in side.rows] for side in (query, gallery))
    first_ranks, precisions = np.transpose(list(score_by_lists(data.path, *names, distances.argsort(kind="stable"))))
    np.testing.assert_array_equal(scores.first_ranks, first_ranks)
    np.testing.assert_allclose(scores.average_precisions, precisions, rtol=1e-12)
    print(f"All {len(first_ranks):,} queries agree with gt_query: {scores}")
    print(f"reid.score took {ours_ms:.0f} ms, and np.argsort {sorting_ms:.0f} ms")


if __name__ == "__main__":
    main()
