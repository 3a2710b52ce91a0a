import subprocess
import sys
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reid
from reid.scoring import distances as distance_module


def full_sort(distances, query_ids, gallery_ids, query_cameras, gallery_cameras, keep=None, exclude="same_person"):
    """Rank-1, 5 and 10, mAP and mINP, the plain way."""
    rows = []
    for query, row in enumerate(distances):
        order = np.argsort(row, kind="stable")
        same_person = gallery_ids[order] == query_ids[query]
        allowed = ~((gallery_cameras[order] == query_cameras[query]) & (same_person | (exclude == "everyone")))
        matches = (same_person & allowed).sum()
        if keep is not None:
            allowed &= keep[query, order]
        ranks = np.flatnonzero(same_person[allowed]) + 1
        if matches:
            precision = (np.arange(1, len(ranks) + 1) / ranks).sum() / matches
            penalty = matches / ranks[-1] if len(ranks) == matches else 0
            rows.append([*((ranks <= k).any() for k in (1, 5, 10)), precision, penalty])
    return np.mean(rows, axis=0)


def figures(scores):
    return [scores.rank1, scores.rank5, scores.rank10, scores.map, scores.minp]


def random_labels(random, queries, gallery, people):
    labels = [random.integers(0, most, size) for most in (people, 3) for size in (queries, gallery)]
    labels[1][0], labels[3][0] = labels[0][0], labels[2][0] + 1  # At least one true match.
    return labels


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 12), st.integers(1, 400)),
    people=st.integers(1, 30),
    values=st.sampled_from(["smooth", "tied", "infinite", "outlier", "integer"]),
    filtered=st.booleans(),
    exclude=st.sampled_from(["same_person", "everyone"]),
)
def test_equals_a_full_sort(seed, shape, people, values, filtered, exclude):
    random = np.random.default_rng(seed)
    distances = {
        "smooth": random.normal(size=shape).astype(np.float32),
        "tied": random.integers(0, 4, shape).astype(np.float32),
        "infinite": random.choice([-np.inf, 0.0, 1.0, np.inf], shape),
        "outlier": random.normal(size=shape) ** 31,
        "integer": random.integers(0, 50, shape[::-1]).T,
    }[values]
    arguments = (distances, *random_labels(random, *shape, people), random.random(shape) < 0.7 if filtered else None)
    assert figures(reid.score(*arguments, exclude=exclude)) == pytest.approx(full_sort(*arguments, exclude))


def test_a_matrix_large_enough_for_threads_equals_a_full_sort():
    random = np.random.default_rng(0)
    arguments = (random.random((301, 4000), np.float32), *random_labels(random, 301, 4000, 50))
    keep = random.random((301, 4000)) < 0.9
    assert figures(reid.score(*arguments, keep)) == pytest.approx(full_sort(*arguments, keep))


def test_a_case_worked_out_on_paper():
    # Past the same-camera crop, the order is wrong, right, wrong, right.
    scores = reid.score([[0.0, 1, 2, 3, 4]], ["a"], ["a", "b", "a", "c", "a"], [1], [1, 1, 2, 2, 3])
    assert figures(scores) == [0, 1, 1, (1 / 2 + 2 / 4) / 2, 2 / 4]


def test_a_match_that_the_filter_removed_is_a_miss():
    arguments = ([[1.0, 2, 3]] * 2, [7, 7], [7, 7, 8], [0, 0], [1, 1, 1])
    scores = reid.score(*arguments, keep=[[True, False, True], [False, False, True]])
    assert (scores.queries, scores.rank1, scores.rank10, scores.map, scores.minp) == (2, 0.5, 0.5, 0.25, 0)


def test_chance_is_the_mean_over_every_order():
    orders = np.array(list(permutations(range(5))), float)
    scores = reid.score(orders, [0] * 120, [0, 0, 1, 2, 0], [0] * 120, [1, 1, 1, 0, 0])
    assert (scores.chance_rank1, scores.chance_map) == pytest.approx((scores.rank1, scores.map))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_embeddings_in_blocks_score_as_their_distances(metric, monkeypatch):
    monkeypatch.setattr(distance_module, "_CELLS_PER_BLOCK", 1000)
    monkeypatch.setattr(distance_module, "_GALLERY_ROWS_PER_PRODUCT", 64)
    random = np.random.default_rng(1)
    query, gallery = random.normal(size=(23, 8)), random.normal(size=(200, 8))
    labels, keep = random_labels(random, 23, 200, 10), random.random((23, 200)) < 0.8
    distances = {
        "cosine": -query @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T,
        "euclidean": np.linalg.norm(query[:, None] - gallery, axis=2),
    }[metric]
    scores = reid.score_embeddings(query, gallery, *labels, keep, metric=metric)
    assert figures(scores) == pytest.approx(full_sort(distances, *labels, keep))


@given(queries=st.integers(1, 40), size=st.integers(40, 300), width=st.integers(1, 200))
def test_equal_embeddings_rank_in_gallery_order(queries, size, width):
    random = np.random.default_rng(width)
    query, one = (random.standard_normal((rows, width), np.float32) for rows in (queries, 1))
    wanted = random.integers(0, size, queries)
    scores = reid.score_embeddings(query, one.repeat(size, 0), wanted, range(size), [0] * queries, [1] * size)
    assert np.array_equal(scores.first_ranks, wanted + 1)


def test_a_gallery_of_half_a_million_is_scored_without_its_whole_matrix():
    random = np.random.default_rng(2)
    gallery, ids = random.standard_normal((500_000, 8), np.float32), np.arange(500_000)
    tracemalloc.start()
    scores = reid.score_embeddings(gallery[:600], gallery, ids[:600], ids, np.zeros(600), np.ones(500_000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.rank1 == 1
    assert peak_bytes < 400e6  # The matrix would take 1,200 MB.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"distances": [[np.nan, 1.0]]}, "NaN"),
        ({"distances": [[1.0, np.nan]]}, "NaN"),
        ({"distances": [1.0, 2.0]}, "matrix"),
        ({"gallery_ids": [1]}, r"gallery_ids must have shape \(2,\)"),
        ({"keep": [[1, 0]]}, "boolean"),
        ({"gallery_cameras": [0, 0]}, "no query has a true match"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"distances": [[1.0, 2]], "query_ids": [1], "gallery_ids": [1, 2], "query_cameras": [0]}
    with pytest.raises(ValueError, match=message):
        reid.score(**{**good, "gallery_cameras": [1, 1], **change})


def test_without_the_extra_scoring_works_and_the_rest_names_the_install_line(views, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "safetensors", "matplotlib", "jinja2", "huggingface_hub"]))
import reid, reid.cli.app
print(reid.score([[1.0, 2.0]], [1], [1, 2], [0], [1, 1]).rank1)
try:
    reid.load_model("model")
except ImportError as error:
    print(error)
reid.cli.app.main()
"""
    command = [sys.executable, "-c", script, "train", views, "--out", tmp_path / "model"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("1.0\n")
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert all('pip install "airsim-capture[reid]"' in stream for stream in (done.stdout, done.stderr))
