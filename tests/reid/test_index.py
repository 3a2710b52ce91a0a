import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import reid
from airsim_capture import FIELD_VALUES, InputError, StorageError, encode_png, open_dataset
from reid.search import building, scan, sketches
from reid.search.calibration import load_calibration
from reid.search.fields import Condition, parse_where
from reid.search.store import Store
from tests.reid.painted import UPPERS, paint


@pytest.fixture(scope="module")
def loaded(model):
    return reid.load_model(model)


@pytest.fixture(scope="module")
def gallery(shelf, orbit, model, reid_command):
    assert reid_command("index", orbit, "--model", model, "--out", shelf / "gallery", "--json").json["added"] == 324
    return shelf / "gallery"


def write_crops(folder, people, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    for person in people:
        (folder / f"{person}.png").write_bytes(encode_png(paint(person, 64, np.random.default_rng([seed, person]))))
    return folder


@given(st.integers(1, 400), st.integers(1, 70), st.integers(1, 30), st.integers(0, 99))
def test_the_scan_equals_sorting_whatever_passes(count, size, top, seed):
    random = np.random.default_rng(seed)
    gallery, queries = (sketches.to_fixed(random.integers(-2, 3, (rows, size))) for rows in (count, 3))
    probes, keys = (random.integers(-1, 2, (rows, 5)).astype(np.float32) for rows in (3, count))
    allowed = random.random(count) < 0.7
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "_CELLS_PER_THREAD", 1000)
        found = scan.nearest(queries, gallery, top, (probes, scan.tiled(keys)), allowed)
    for query, scores in enumerate(queries.astype(int) @ gallery.astype(int).T):
        passed = np.flatnonzero(allowed & (keys @ probes[query] >= 0))
        best = passed[np.argsort(-scores[passed], kind="stable")][:top].tolist()
        assert found.rows[query].tolist() == best + [-1] * (top - len(best))
        assert found.compared[query] == len(passed)


@pytest.mark.parametrize("offset", [0, 1, 5])
def test_sketches_rule_out_most_crops_and_no_answer(offset):
    """An offset gives embeddings that all point one way, as those that end in a ReLU do."""
    random = np.random.default_rng(offset)
    vectors = random.normal(size=(200, 96))[random.integers(0, 200, 4040)] + 0.6 * random.normal(size=(4040, 96))
    queries, gallery = np.split(sketches.to_fixed(vectors + offset), [40])
    marks = sketches.sketch(gallery)
    exact, sifted = scan.nearest(queries, gallery, 10), scan.nearest(queries, gallery, 10, sketches=marks)
    assert (sifted.rows == exact.rows).all()
    differing = np.bitwise_count(sketches.sketch(queries)[:, None] ^ marks).sum(axis=2)
    limits = [sketches.most_differing_bits(np.int32(it * sketches.UNIT**2)) for it in exact.similarities[:, -1]]
    assert (differing <= np.array(limits)[:, None]).mean() < {0: 0.02, 1: 0.3, 5: 1}[offset]


def test_the_planes_are_those_of_the_format():
    assert sketches.sketch(sketches.to_fixed(np.arange(8.0)[None]))[0, 0] == 0xC276DDD40240AEDA


def test_search_equals_the_filter_and_cosines_by_hand(gallery, orbit, loaded):
    crops = [crop.person_image for crop in open_dataset(orbit)]
    queries = [paint(person, height, np.random.default_rng(5)) for person, height in ((300, 64), (307, 20), (311, 9))]
    known, asked, calibration = loaded.predict(crops), loaded.predict(queries), load_calibration(loaded)
    cosines = asked.embeddings @ known.embeddings.T
    probes = calibration.probes(asked.attributes, list(map(len, queries)))
    passes = probes @ calibration.keys(known.attributes, list(map(len, crops))).T >= 0
    assert passes.mean() < 0.8
    index = reid.open_index(gallery)
    for keep, masks in ((0.98, passes), (1, np.ones_like(passes))):
        for search, row, mask in zip(index.search(queries, loaded, 5, keep), cosines, masks, strict=True):
            assert search.compared == mask.sum()
            assert [hit.score for hit in search.hits] == pytest.approx(np.sort(row[mask])[::-1][:5], abs=2e-3)
            assert [hit.score for hit in search.hits] == pytest.approx(row[[it.row for it in search.hits]], abs=2e-3)
    first = index.search(queries[:1], loaded)[0].hits[0]
    assert (first.person, first.name) == ("p300", f"{orbit}#{first.row}")
    assert index.match(asked.of([1]), [20]) == index.match(asked, [64, 20, 9])[1:2]


def test_search_by_attributes_needs_no_model(gallery, reid_command, tmp_path):
    where = "--where", "Upper-Colour=RED,white", "--where", "lower_color=blue"
    answer = reid_command("search", "--index", gallery, *where, "--top", 500, "--out", tmp_path / "a.png", "--json")
    (search,) = answer.json["searches"]
    wanted = {f"p{it}" for it in range(300, 336) if UPPERS[it % 3] != "black" and it % 2 == 0}
    assert {hit["person"] for hit in search["hits"]} == wanted
    assert search["compared"] == len(search["hits"]) == 9 * len(wanted)
    scores = [hit["score"] for hit in search["hits"]]
    assert scores == sorted(scores, reverse=True)
    assert Image.open(tmp_path / "a.png").height > 1000
    assert "Nothing found" in reid_command("search", "--index", gallery, "--where", "upper_color=purple").out
    code = f"import reid, sys; reid.open_index({str(gallery)!r}).find('hat=no'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_image_and_conditions_combine(gallery, reid_command, tmp_path):
    query = write_crops(tmp_path, [302]) / "302.png"
    arguments = "search", query, "--index", gallery, "--json", "--out", tmp_path / "found.png"
    (search,) = reid_command(*arguments).json["searches"]
    assert (search["hits"][0]["person"], search["attributes"]["upper_color"]) == ("p302", "red")
    (search,) = reid_command(*arguments, "--where", "upper_color=black", "--keep", 1).json["searches"]
    assert {hit["attributes"]["upper_color"] for hit in search["hits"]} == {"black"}
    assert "would be lost" in reid_command("search", query, "--index", gallery, "--out", query).failure


@given(st.data())
def test_every_way_of_writing_conditions_reads_the_same(data):
    fields = data.draw(st.lists(st.sampled_from(list(FIELD_VALUES)), min_size=1, unique=True))
    wanted = {it: data.draw(st.lists(st.sampled_from(FIELD_VALUES[it]), min_size=1, unique=True)) for it in fields}
    texts = [f"{it} = {data.draw(st.sampled_from([',', '|', ', '])).join(map(str, wanted[it]))}" for it in fields]
    expected = [Condition(field, tuple(values)) for field, values in wanted.items()]
    assert parse_where(wanted) == parse_where(texts) == parse_where(",".join(texts).upper()) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give something to search for"),
        (("--where", "red"), "has no `=`"),
        (("--where", "uper_color=red"), "Did you mean 'upper_color'"),
        (("--where", "upper_color=pink"), "not one of black"),
        (("--where", "hat=unknown"), "needs a value"),
        (("--where", "hat=yes", "--where", "hat=no"), "twice"),
        (("--where", "hat=yes", "--top", 0), "--top must be"),
        (("--where", "hat=yes", "--out", "found.jpg"), "ends in .png"),
        (("missing.png",), "missing.png"),
    ],
)
def test_a_wrong_search_says_why(gallery, reid_command, arguments, message):
    assert message in reid_command("search", "--index", gallery, *arguments).failure


def test_any_folder_can_be_indexed_and_grown(model, reid_command, tmp_path):
    crops = write_crops(tmp_path / "crops é", range(5))
    write_crops(crops / "day 2", range(5, 8))
    write_crops(crops / ".thumbnails", range(50, 53))
    shutil.copy(crops / "0.png", crops / "again.PNG")
    Image.open(crops / "1.png").convert("LA").save(crops / "gray.png")
    (crops / "notes.txt").write_text("no picture")
    (crops / "cut.jpg").write_bytes(b"\xff\xd8")
    arguments = "index", crops, "--model", model, "--out", tmp_path / "index", "--json"
    first = reid_command(*arguments).json
    assert (first["added"], first["already_there"], first["calibrated"]) == (9, 1, True)
    assert ["cut.jpg" in it for it in first["unreadable"]] == [True]

    before = reid.open_index(tmp_path / "index")
    write_crops(crops, range(8, 10))
    second = reid_command(*arguments).json
    assert (second["added"], second["already_there"], second["crops"]) == (2, 10, 11)
    assert len(before) == len(before.find("hat=yes,no", 99).hits) == 9
    (search,) = reid_command("search", crops / "9.png", "--index", tmp_path / "index", "--json").json["searches"]
    assert search["hits"][0]["name"] == str(crops / "9.png")
    assert reid_command("index", crops / "day 2", *arguments[2:], "--overwrite").json["crops"] == 3
    with pytest.raises(StorageError, match="rebuilt"):
        before.pictures([0])
    (crops / "embeddings.bin").write_text("the user's own")
    assert "already exists" in reid_command("index", crops, "--model", model, "--out", crops).failure


def test_only_crops_are_taken_from_market_and_capture_folders(market, model, reid_command, tmp_path):
    assert reid_command("index", market, "--model", model, "--out", tmp_path / "a", "--json").json["crops"] == 74
    write_crops(tmp_path / "capture" / "images" / "ada", range(3))
    write_crops(tmp_path / "capture" / "masks" / "ada", range(3, 6))
    (tmp_path / "capture" / "capture.json").write_text("{}")
    answer = reid_command("index", tmp_path / "capture", "--model", model, "--out", tmp_path / "b", "--json")
    assert answer.json["crops"] == 3
    assert (
        "holds no pictures" in reid_command("index", tmp_path / "a", "--model", model, "--out", tmp_path / "c").failure
    )


def test_an_index_is_tied_to_its_model(gallery, market, tiny, reid_command, tmp_path):
    other, crops = tmp_path / "other", write_crops(tmp_path / "crops", range(3))
    assert not reid_command("train", market, "--out", other, *tiny, "--epochs", 0.5).failure
    for arguments in (("index", crops, "--out", gallery), ("search", crops / "0.png", "--index", gallery)):
        assert "cannot be compared" in reid_command(*arguments, "--model", other).failure
    assert len(reid.open_index(gallery)) == 324

    assert "compare every crop" in reid_command("index", crops, "--model", other, "--out", tmp_path / "index").err
    moved, search = other.rename(tmp_path / "moved"), ("search", crops / "0.png", "--index", tmp_path / "index")
    assert "Say where it is with --model" in reid_command(*search).failure
    assert "3 of 3 crops" in reid_command(*search, "--model", moved, "--precision", "fp32").out
    assert "without labels" in reid_command(*search, "--model", moved, "--where", "hat=yes").failure


def test_a_stop_between_records_and_commit_loses_only_that_batch(model, loaded, monkeypatch, tmp_path):
    images = [paint(person, 32, np.random.default_rng(person)) for person in range(10)]
    names, commit = list("abcdefghij"), Store.commit
    monkeypatch.setattr(building, "CROPS_PER_BATCH", 4)
    with reid.write_index(tmp_path, loaded) as writer, monkeypatch.context() as patch:
        assert reid.open_index(tmp_path).search(images[:1], loaded)[0].hits == []
        with pytest.raises(StorageError, match="Another process"), reid.write_index(tmp_path, loaded):
            pass
        patch.setattr(Store, "commit", lambda *it: commit(*it) if it[1].crops <= 4 else sys.exit())
        with pytest.raises(SystemExit):
            writer.add(images, names)
    assert len(reid.open_index(tmp_path)) == 4
    with reid.write_index(tmp_path, loaded) as writer:
        assert writer.add(images[::-1], names[::-1]).added == 6
    assert [it.hits[0].name for it in reid.open_index(tmp_path).search(images, loaded, keep=1)] == names


WRITER = """
import sys, numpy as np, reid
from reid.search.store import Entry
class Counter(reid.Model):
    name = fingerprint = "counter"
    predict = None
with reid.write_index(sys.argv[1], Counter()) as writer:
    while True:
        rows = writer.header.crops + np.arange(50)
        prediction = reid.Prediction(np.eye(97, dtype="f")[rows % 97], np.zeros((50, 26), "f"))
        writer.add_predicted([Entry(str(row)) for row in rows], prediction, rows)
        print(writer.header.crops, flush=True)
"""


def test_a_killed_writer_leaves_all_that_it_acknowledged(tmp_path):
    for pause_s in (0.003, 0.011):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
            acknowledged = int(writer.stdout.readline())
            time.sleep(pause_s)
            writer.kill()
        store = Store(tmp_path)
        embeddings, _, _, heights = store.arrays(store.header())
        rows = list(range(len(heights)))
        assert len(rows) >= acknowledged
        assert heights.tolist() == rows == [int(entry.name) for entry in store.entries(store.header(), rows)]
        assert (embeddings.argmax(axis=1) == heights % 97).all()


def test_a_damaged_or_newer_index_is_refused(gallery, tmp_path):
    def newer(folder):
        with closing(sqlite3.connect(folder / "index.sqlite")) as database, database:
            database.execute("UPDATE header SET json = json_set(json, '$.format_version', 2)")

    harms = {
        "cut off": lambda folder: (folder / "embeddings.bin").write_bytes(b"\0"),
        "damaged": lambda folder: (folder / "index.sqlite").write_bytes(b"no database" * 99),
        "is not an index": lambda folder: (folder / "index.sqlite").unlink(),
        "Upgrade": newer,
    }
    for number, (message, harm) in enumerate(harms.items()):
        harm(shutil.copytree(gallery, tmp_path / str(number)))
        with pytest.raises(InputError, match=message):
            reid.open_index(tmp_path / str(number))
