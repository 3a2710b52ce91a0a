import csv
import json
import re
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reid
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.data.samples import Role
from reid.results.filtering import Filtering
from reid.scoring import distances
from reid.search import share_rules
from reid.search.calibration import load_calibration
from reid.search.color_rules import CRITERIA, gallery_among_querys, query_among_gallerys
from tests.reid.painted import write_market_labels

GARMENTS = slice(9, 17), slice(17, 26)


def likeliest(probabilities):
    """For each garment, its colours from the likeliest down; the last number stands for any other colour."""
    chances = [[*probabilities[it], max(0, 1 - probabilities[it].sum())] for it in GARMENTS]
    return [sorted(range(len(own)), key=lambda color, own=own: -own[color]) for own in chances]


def labelled(labels):
    return [-1 if labels[it].min() < 0 else [*labels[it], 1].index(1) for it in GARMENTS]


def among(colors, probabilities, depths):
    ranked = likeliest(probabilities)
    return all(color < 0 or color in own[:depth] for color, own, depth in zip(colors, ranked, depths, strict=True))


@given(st.integers(0, 1000))
def test_the_rules_equal_the_algorithm_as_a_loop(seed):
    random = np.random.default_rng(seed)
    garments = [random.dirichlet(np.ones(size), 4)[:, :-1] for size in (9, 10)]
    attributes = np.hstack([random.random((4, 9)), *garments]).astype(np.float32)
    colors = random.integers(-1, [[9], [10]], (2, 6))
    forward, backward = gallery_among_querys(attributes, colors), query_among_gallerys(colors, attributes)
    for top in CRITERIA:
        expected = np.array([[among(it, row, (top.upper, top.lower)) for it in colors.T] for row in attributes])
        assert (top.keeps(forward(slice(1, 4))) == expected[1:]).all()
        assert (top.keeps(backward(slice(2, 6))) == expected.T[2:]).all()


@pytest.fixture(scope="module")
def labels(shelf):
    """Some test people are unlabelled."""
    return write_market_labels(shelf / "partial.mat", test=range(101, 122))


@pytest.fixture(scope="module")
def report(shelf, market, labels, model, reid_command):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distances, "_CELLS_PER_BLOCK", 74 * 10)
        options = "--attributes", labels, "--areas", "0.16,0.001", "--keep", 0.9, "--out", shelf / "filtering"
        answer = reid_command("filter", market, "--model", model, *options)
    assert "calibrated to 90.0%" in answer.out, answer
    return shelf / "filtering"


@pytest.mark.parametrize(("level", "area"), [(1, 0.16), (2, 0.001)])
def test_every_column_equals_the_same_done_by_hand(report, market, labels, model, level, area):
    results, loaded = Filtering.model_validate_json((report / "results.json").read_text()), reid.load_model(model)
    queries, gallery = (open_data(market, labels).samples.with_role(it) for it in (Role.QUERY, Role.GALLERY))
    shrunk = [Shrink(area)(queries.image(it)) for it in range(len(queries))]
    asked, known = loaded.predict(shrunk), loaded.predict(map(gallery.image, range(len(gallery))))
    gaps, ids = -asked.embeddings @ known.embeddings.T, (queries.persons, gallery.persons)
    is_match = (queries.persons[:, None] == gallery.persons) & (queries.cameras[:, None] != gallery.cameras)
    asked_labels, known_labels = ([labelled(it) for it in side.attributes] for side in (queries, gallery))
    alike = np.array([[one == other for other in known_labels] for one in asked_labels])
    has_labels, plain = np.min(asked_labels, axis=1) >= 0, reid.score(gaps, *ids, queries.cameras, gallery.cameras)
    known_colors = [[own[0] for own in likeliest(it)] for it in known.attributes]

    def check(row, keep):
        scores = reid.score(gaps, *ids, queries.cameras, gallery.cameras, keep)
        people = [len(set(gallery.persons[own]) - {gallery.people.distractor}) for own in keep]
        cells = (~keep & ~alike, keep & ~alike, keep & alike, ~keep & alike)
        assert [row.tp, row.fp, row.tn, row.fn] == pytest.approx([it[has_labels].sum(axis=1).mean() for it in cells])
        assert (row.images, row.ids) == pytest.approx((keep.sum(axis=1).mean(), np.mean(people)))
        assert (row.kept, row.match_recall) == pytest.approx((keep.mean(), keep[is_match].mean()))
        assert (row.rank1, row.rank10, row.map) == pytest.approx((scores.rank1, scores.rank10, scores.map))
        assert row.rank1_gain == pytest.approx(scores.rank1 - plain.rank1)
        assert row.search_ms > row.filter_ms > 0

    masks = {
        "predicted": lambda it: [[among(g, q, it) for g in known_colors] for q in asked.attributes],
        "query_labels": lambda it: [[among(q, g, it) for g in known.attributes] for q in asked_labels],
        "gallery_labels": lambda it: [[among(g, q, it) for g in known_labels] for q in asked.attributes],
    }
    rows = results.levels[level].rows
    assert [(it.source, it.oracle) for it in rows] == [(name, name != "predicted") for name in masks for _ in range(9)]
    for row in rows[::2]:
        check(row, np.array(masks[row.source]((row.upper, row.lower))))

    calibration, row = load_calibration(loaded), results.calibrated[level]
    probes = calibration.probes(asked.attributes, list(map(len, shrunk)), 0.9)
    check(row, probes @ calibration.keys(known.attributes, gallery.pixel_heights).T >= 0)
    assert (row.area, row.rank1_unfiltered) == (area, plain.rank1)

    leaky = reid.score(gaps, *ids, np.zeros(24), np.ones(74), np.array(masks["predicted"]((3, 3))))
    reading = next(it for it in results.levels[level].readings if it.name == "same_camera")
    assert (reading.oracle, reading.rank1_gain) == (True, pytest.approx(leaky.rank1 - plain.rank1))


def test_labels_change_nothing_but_the_oracles(report, market, model, reid_command, tmp_path):
    options = "--areas", "0.16,0.001", "--keep", 0.9, "--out", tmp_path, "--json"
    blind = reid_command("filter", market, "--model", model, *options).json
    sighted = json.loads((report / "results.json").read_text())

    def label_free(results):
        rows = [*results["calibrated"], *(row for it in results["levels"] for row in it["rows"] if not row["oracle"])]
        return [[row[name] for name in ("kept", "match_recall", "rank1", "map")] for row in rows]

    assert label_free(blind) == label_free(sighted)
    assert [it["name"] for it in blind["sources"]] == ["predicted"]
    assert blind["calibrated"][0]["fn"] is None


def test_the_tables_and_the_page_hold_the_results(report):
    results, page = json.loads((report / "results.json").read_text()), (report / "report.html").read_text()
    tables = {file.stem: list(csv.DictReader(file.read_text().splitlines())) for file in report.glob("*.csv")}
    assert {name: len(it) for name, it in tables.items()} == {
        "criteria": 81, "comparison": 9, "readings": 15, "calibrated": 3,
    }  # fmt: skip
    assert float(tables["criteria"][27]["tn"]) == results["levels"][1]["rows"][0]["tn"]
    assert "as the paper's Table 6" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))


def test_an_orbit_is_swept_by_distance_and_its_failures_are_shown(orbit, model, reid_command, tmp_path):
    data = shutil.copy(orbit, tmp_path / "changed.h5")
    with h5py.File(data, "r+") as file:
        # Two people swap their gallery crops from one side, as if they had changed clothes.
        file["people/name"][0] = "<script>"
        images = file["crops/image"]
        images[0], images[45] = images[45], images[0]
    results = reid_command("filter", data, "--model", model, "--out", tmp_path / "report", "--json").json
    assert [row["distance_m"] for row in results["calibrated"]] == [6, 12, 48]
    failures, focus = results["failures"][1], results["calibrated"][results["focus"]]
    assert failures["lost"] == sum(failures["causes"].values()) == round((1 - focus["match_recall"]) * 216)
    changed = next(it for it in failures["examples"] if it["person"] == "<script>")
    assert changed["labelled"] == {"upper": "black", "lower": "blue"}
    assert changed[changed["cause"]]["predicted"] == {"upper": "red", "lower": "green"}
    assert (tmp_path / "report" / changed["query"]["file"]).is_file()
    assert "<script>" not in (tmp_path / "report" / "report.html").read_text()
    assert "would be lost" in reid_command("robustness", data, "--model", model, "--out", tmp_path / "report").failure


def test_a_model_without_a_calibration_still_gets_the_papers_tables(orbit, model, reid_command, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy", ignore=shutil.ignore_patterns("*.json"))
    results = reid_command("filter", orbit, "--model", copy, "--out", tmp_path / "report", "--json").json
    assert (results["calibrated"], len(results["levels"][0]["rows"])) == ([], 27)
    assert "reid calibrate" in results["notes"][-1]


def test_shares_equal_ranking_each_pairs_distances(market, labels, model, reid_command, tmp_path, monkeypatch):
    monkeypatch.setattr(share_rules, "_QUERIES_PER_STEP", 7)
    monkeypatch.setattr(share_rules, "_CROPS_PER_STEP", 50)
    options = "--attributes", labels, "--areas", 0.04, "--shares", "--out", tmp_path, "--json"
    rows = reid_command("filter", market, "--model", model, *options).json["levels"][1]["rows"][27:]
    queries, gallery = (open_data(market, labels).samples.with_role(it) for it in (Role.QUERY, Role.GALLERY))
    asked = reid.load_model(model).decompose(Shrink(0.04)(queries.image(it)) for it in range(24))
    known = reid.load_model(model).decompose(map(gallery.image, range(74)))
    gaps = np.linalg.norm(asked.features[:, None] - known.features, axis=3)
    colors = {
        ("shares", False): [[own[0] for own in likeliest(it)] for it in asked.attributes],
        ("shares_query_labels", True): [labelled(it) for it in queries.attributes],
    }
    assert len(rows) == 18
    for row in rows:
        keep = np.ones((24, 74), bool)
        for query, own in enumerate(colors[row["source"], row["oracle"]]):
            for garment, color, depth in zip(GARMENTS, own, (row["upper"], row["lower"]), strict=True):
                if 0 <= color < garment.stop - garment.start:
                    keep[query] &= (np.argsort(-gaps[query, :, garment])[:, :depth] == color).any(axis=1)
        assert row["kept"] == pytest.approx(keep.mean(), abs=0.005)
