import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reid
from reid.data.opening import open_data
from reid.data.samples import Role
from reid.scoring import distances
from reid.scoring.reranking import Reranker


def plain_rerank(embeddings, k1=20, k2=6, weight=0.3):
    """The method as published, with dense matrices and sets: (N, N) distances."""
    vectors = embeddings.astype(float)
    original = (2 - 2 * vectors @ vectors.T).clip(min=0)
    original /= original.max(axis=1, keepdims=True)
    order = np.argsort(original - np.eye(len(vectors)), axis=1, kind="stable")

    def mutual(crop, k):
        return {other for other in order[crop, : k + 1].tolist() if crop in order[other, : k + 1]}

    encodings = np.zeros_like(original)
    for crop in range(len(vectors)):
        own = mutual(crop, k1)
        theirs = [mutual(other, k1 // 2) for other in own]
        members = sorted(own.union(*(it for it in theirs if 3 * len(it & own) > 2 * len(it))))
        encodings[crop, members] = np.exp(-original[crop, members]) / np.exp(-original[crop, members]).sum()
    blended = encodings[order[:, :k2]].mean(axis=1)
    shared = np.array([np.minimum(row, blended).sum(axis=1) for row in blended])
    together = np.array([np.maximum(row, blended).sum(axis=1) for row in blended])
    return (1 - weight) * (1 - shared / together) + weight * original


def clustered(count, seed):
    random = np.random.default_rng(seed)
    persons = random.integers(0, count // 8 + 1, count)
    vectors = random.normal(size=(count // 8 + 1, 12))[persons] + 0.7 * random.normal(size=(count, 12))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), persons


def reranked(embeddings, is_query, is_gallery):
    return np.vstack([block.copy() for block in Reranker(embeddings, is_query, is_gallery).distance_blocks()])


@given(st.integers(2, 70), st.integers(0, 1000), st.booleans())
def test_it_equals_the_plain_method(count, seed, queries_in_gallery):
    embeddings, _ = clustered(count, seed)
    is_query = np.arange(count) % 3 == 0
    is_gallery = ~is_query | queries_in_gallery
    expected = plain_rerank(embeddings)[is_query][:, is_gallery]
    assert reranked(embeddings, is_query, is_gallery) == pytest.approx(expected, abs=1e-4)


def test_blocks_change_nothing_and_scores_rise(monkeypatch):
    embeddings, persons = clustered(400, 1)
    is_query = np.arange(400) < 80
    monkeypatch.setattr(distances, "_CELLS_PER_BLOCK", 3000)
    found = reranked(embeddings, is_query, ~is_query)
    assert found == pytest.approx(plain_rerank(embeddings)[:80, 80:], abs=1e-4)
    labels = persons[:80], persons[80:], np.zeros(80), np.ones(320)
    assert reid.score(found, *labels).map > reid.score_embeddings(embeddings[:80], embeddings[80:], *labels).map


def test_identical_crops_give_finite_distances():
    everyone = np.ones(30, bool)
    assert np.isfinite(reranked(np.full((30, 4), 0.5, np.float32), everyone, everyone)).all()


def test_evaluate_reranks_only_when_asked_and_says_so(market, model, reid_command, tmp_path):
    plain = reid_command("evaluate", market, "--model", model, "--json").json
    assert not plain["reranked"]
    asked = "--rerank", "--matches", tmp_path / "worst.png"
    result = reid_command("evaluate", market, "--model", model, *asked, "--json").json
    assert result["reranked"]
    assert "k-reciprocal" in result["protocol_description"]

    crops = open_data(market).samples.with_role(Role.QUERY, Role.GALLERY)
    query = crops.roles == Role.QUERY
    dense = plain_rerank(reid.load_model(model).embed(map(crops.image, range(len(crops)))))[query][:, ~query]
    expected = reid.score(dense, *(it[side] for it in (crops.persons, crops.cameras) for side in (query, ~query)))
    assert (result["map"], result["minp"]) == pytest.approx((expected.map, expected.minp))
    assert result["map"] != plain["map"]
