import csv
import json
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import reid
from airsim_capture import InputError
from reid.data.opening import open_data
from reid.features.cache import FeatureCache
from reid.features.extraction import Extractor
from reid.models.objects import import_object

WEIGHTS = np.random.default_rng(0).normal(size=(3 * 16 * 8, 24)).astype(np.float32)
SMALL = "preset: torchreid\nheight_px: 16\nwidth_px: 8\n"
STRIPES = """
import cv2, numpy as np
class Stripes:
    def embed(self, images):
        return np.array([cv2.resize(it, (1, 8), interpolation=cv2.INTER_AREA).ravel() - 128.0 for it in images])
"""


def write_onnx(path, shape=("n", 3, 16, 8), outputs=("features",), **saving):
    nodes = [helper.make_node("Flatten", ["images"], ["flat"])]
    nodes += [helper.make_node("MatMul", ["flat", "weights"], [name]) for name in outputs]
    graph = helper.make_graph(
        nodes,
        "own",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(WEIGHTS, "weights")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path, **saving)
    return path


def written(path, text):
    path.write_text(text)
    return path


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def crops():
    random = np.random.default_rng(1)
    return [random.integers(0, 256, (height, height // 2, 3), np.uint8) for height in (9, 16, 40, 77, 130)]


@pytest.mark.parametrize(
    ("batch", "saving"), [("n", {}), (3, {}), (1, {"save_as_external_data": True, "location": "net.onnx.data"})]
)
def test_the_torchreid_preset_feeds_what_torchreid_feeds(tmp_path, crops, batch, saving):
    file = write_onnx(tmp_path / "net.onnx", (batch, 3, 16, 8), **saving)
    model = reid.load_model(file, preprocess=written(tmp_path / "in.yaml", SMALL))
    resized = np.array([Image.fromarray(crop).resize((8, 16), Image.Resampling.BILINEAR) for crop in crops])
    fed = ((resized / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(0, 3, 1, 2)
    assert model.embed(crops) == pytest.approx(unit(fed.reshape(5, -1) @ WEIGHTS), abs=1e-5)
    assert model.embed([]).shape == (0, 24)


def test_the_fast_reid_preset_feeds_raw_bicubic_pixels(tmp_path, crops):
    small = written(tmp_path / "in.yaml", SMALL.replace("torchreid", "fast-reid"))
    model = reid.load_model(write_onnx(tmp_path / "net.onnx"), preprocess=small)
    fed = np.array([Image.fromarray(crop).resize((8, 16), Image.Resampling.BICUBIC) for crop in crops])
    assert model.embed(crops) == pytest.approx(unit(fed.transpose(0, 3, 1, 2).reshape(5, -1) @ WEIGHTS), abs=1e-5)


def test_every_part_of_the_input_can_be_stated(tmp_path, crops):
    stated = """{height_px: 16, width_px: 8, channels: BGR, white: 255, mean: [100, 110, 120], deviation: [1, 2, 3],
        resize: opencv_linear, layout: nhwc, output: b}"""
    file = write_onnx(tmp_path / "net.onnx", ("n", 16, 8, 3), outputs=("a", "b"))
    fed = (np.array([cv2.resize(crop, (8, 16))[..., ::-1] for crop in crops]) - (100, 110, 120)) / (1, 2, 3)
    model = reid.load_model(file, preprocess=written(tmp_path / "in.yaml", stated))
    assert model.embed(crops) == pytest.approx(unit(fed.reshape(5, -1) @ WEIGHTS), abs=1e-5)
    other = reid.load_model(file, preprocess=written(tmp_path / "in.yaml", stated.replace("BGR", "rgb")))
    assert other.fingerprint != model.fingerprint


def test_nothing_is_guessed(tmp_path, model):
    file, small = write_onnx(tmp_path / "net.onnx"), written(tmp_path / "small.yaml", SMALL)
    (tmp_path / "cut.onnx").write_bytes(file.read_bytes()[:999])
    for source, preprocess, message in [
        (file, None, "Add --preprocess torchreid"),
        (file, "fastreid", "Did you mean 'fast-reid'"),
        (file, "fast-reid", r"states \[1, 3, 256, 128\]"),
        (file, written(tmp_path / "part.yaml", "height_px: 16\nwidth_px: 8"), "channels: this is missing"),
        (file, written(tmp_path / "units.yaml", SMALL + "mean: [123, 116, 103]"), "white: 255"),
        (write_onnx(tmp_path / "two.onnx", outputs=("a", "b")), small, "outputs a, b"),
        (tmp_path / "cut.onnx", small, "cut off"),
        (model, small, "Leave it out"),
        (object(), None, "embed"),
    ]:
        with pytest.raises(InputError, match=message):
            reid.load_model(source, preprocess=preprocess)


def test_an_object_is_checked_and_known_by_its_behaviour(crops):
    class Own:
        def __init__(self, change):
            self.embed = lambda images: change(np.array([cv2.resize(it, (8, 16)).ravel() for it in images]) @ WEIGHTS)

    plain = reid.load_model(Own(lambda rows: rows))
    assert np.linalg.norm(plain.embed(crops * 20), axis=1) == pytest.approx(np.ones(100))
    assert not plain.can_be_cached
    assert reid.load_model(Own(lambda rows: rows * 1.001 + 1e-4)).fingerprint == plain.fingerprint
    assert reid.load_model(Own(lambda rows: rows[:, ::-1])).fingerprint != plain.fingerprint
    for change, message in [(lambda rows: rows[1:], "must give"), (lambda rows: rows * np.nan, "NaN")]:
        with pytest.raises(InputError, match=message):
            reid.load_model(Own(change))


def test_two_objects_that_state_one_fingerprint_share_no_cache(tmp_path, orbit):
    def features(weights):
        own = SimpleNamespace(
            fingerprint="v1",
            embed=lambda images: np.array([cv2.resize(it, (8, 16)).ravel() for it in images]) @ weights,
        )
        extractor = Extractor(reid.load_model(own), FeatureCache(tmp_path))
        extractor.features(open_data(orbit).samples[:3])
        return extractor.computed

    assert [features(weights) for weights in (WEIGHTS, WEIGHTS, WEIGHTS[::-1])] == [3, 0, 3]


@pytest.mark.parametrize(("name", "message"), [("Network", "without arguments.*weights"), ("network", "no model")])
def test_an_object_that_cannot_be_made_is_named(tmp_path, name, message):
    code = "class Network:\n def __init__(self, weights): ...\n def __call__(self, images): ...\nnetwork = Network(0)"
    with pytest.raises(InputError, match=message):
        reid.load_model(import_object(f"{written(tmp_path / 'bare.py', code)}:{name}"))


def test_an_index_remembers_its_onnx_file_and_attribute_model(tmp_path, orbit, model, reid_command):
    own = "--model", write_onnx(tmp_path / "net.onnx"), "--preprocess", written(tmp_path / "in.yaml", SMALL)
    made = reid_command("index", orbit, *own, "--attribute-model", model, "--out", tmp_path / "index", "--json").json
    assert made["calibrated"]
    Image.fromarray(open_data(orbit).samples.image(9)).save(tmp_path / "query.png")
    found = reid_command("search", tmp_path / "query.png", "--index", tmp_path / "index", "--json").json["searches"][0]
    assert (found["hits"][0]["row"], found["attributes"]["upper_color"]) == (9, "white")
    assert found["compared"] < found["gallery"]


def test_code_runs_only_when_it_is_typed(tmp_path, orbit, reid_command):
    own = f"{written(tmp_path / 'own.py', STRIPES)}:Stripes"
    result = reid_command("evaluate", orbit, "--model", own, "--json").json
    assert result["rank1"] > 0.9
    assert not result["attributes"]
    assert not reid_command("index", orbit, "--model", own, "--out", tmp_path / "index").failure
    Image.fromarray(open_data(orbit).samples.image(9)).save(tmp_path / "query.png")
    search = "search", tmp_path / "query.png", "--index", tmp_path / "index"
    assert "Say where it is with --model" in reid_command(*search).failure
    assert json.loads(reid_command(*search, "--model", own, "--json").out)["searches"][0]["hits"][0]["row"] == 9
    assert "Did you mean 'Stripes'" in reid_command("evaluate", orbit, "--model", own[:-1]).failure
    with pytest.raises(InputError, match="does not exist"):
        reid.load_model(own)


def test_an_attribute_model_lets_any_model_filter(tmp_path, orbit, model, reid_command):
    own = "--model", f"{written(tmp_path / 'own.py', STRIPES)}:Stripes"
    assert "--attribute-model" in reid_command("filter", orbit, *own, "--out", tmp_path / "report").failure
    paired = reid_command(
        "filter", orbit, *own, "--attribute-model", model, "--out", tmp_path / "report", "--json"
    ).json
    alone = reid_command("evaluate", orbit, *own, "--json").json
    assert np.mean([level["unfiltered"]["rank1"] for level in paired["levels"]]) == pytest.approx(alone["rank1"])
    assert paired["calibrated"][0]["kept"] < 0.7


def test_crops_embedded_elsewhere_score_as_the_model_itself(tmp_path, market, model, reid_command):
    sweep = market, "--areas", "0.04", "--degrade", "security"
    assert not reid_command("embed", *sweep, "--out", tmp_path / "crops").failure
    rows = list(csv.DictReader((tmp_path / "crops" / "files.csv").read_text().splitlines()))
    assert (len(rows), {row["pixel_height"] for row in rows}) == (74 + 4 * 24, {"128", "26"})
    files = [tmp_path / "crops" / row["file"] for row in rows]
    features = reid.load_model(model).embed(np.asarray(Image.open(file)) for file in files)
    np.savez(tmp_path / "mine.npz", format_version=1, files=list(map(str, files)), embeddings=7 * features)
    assert not reid_command("embed", *sweep, "--model", model, "--out", tmp_path / "ours.npz").failure
    direct, *saved = (
        reid_command("evaluate", market, "--degrade", "security", "--model", it, "--json").json
        for it in (model, tmp_path / "mine.npz", tmp_path / "ours.npz")
    )
    assert [it["map"] for it in saved] == pytest.approx([direct["map"]] * 2, abs=0.01)
    assert reid.load_model(tmp_path / "ours.npz").seen_uids == reid.load_model(model).seen_uids
    missing = reid_command("evaluate", market, "--degrade", "drone", "--model", tmp_path / "mine.npz")
    assert "has no embedding of" in missing.failure


def test_saved_embeddings_hold_only_plain_arrays(tmp_path):
    for arrays, message in [
        ({"files": np.array([{}], object)}, "holds no saved embeddings"),
        ({"files": ["a", "b"]}, r"must give \(2, D\)"),
        ({"format_version": 2}, "Upgrade"),
        ({"attributes": np.full((1, 26), 2.0)}, "probabilities"),
    ]:
        np.savez(tmp_path / "e.npz", **{"format_version": 1, "files": ["a"], "embeddings": np.ones((1, 4))} | arrays)
        with pytest.raises(InputError, match=message):
            reid.load_model(tmp_path / "e.npz")
