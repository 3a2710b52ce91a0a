import shutil
import subprocess
import sys

import numpy as np
import pytest

import reid
from airsim_capture import InputError, open_dataset
from reid.search.calibration import load_calibration


@pytest.fixture(scope="module")
def exported(reid_command, model, shelf):
    assert reid_command("export", "--model", model, "--out", shelf / "onnx", "--json").json["weights"] == "fp32"
    return shelf / "onnx"


def test_an_export_predicts_as_its_model_does(exported, model, orbit):
    images = [crop.person_image for crop in open_dataset(orbit)[:53]]
    ours, theirs = (reid.load_model(path, precision="fp32") for path in (model, exported))
    assert theirs.embed(images) == pytest.approx(ours.embed(images), abs=1e-4)
    assert theirs.predict(images[:1]).attributes == pytest.approx(ours.predict(images[:1]).attributes, abs=1e-4)
    assert theirs.embed([]).shape == ours.embed([]).shape
    assert theirs.seen_uids == ours.seen_uids
    assert reid.__file__.removesuffix("__init__.py").encode() not in (exported / "model.onnx").read_bytes()


def test_int8_scores_like_its_model(reid_command, model, views, orbit, tmp_path):
    assert "trained on" in reid_command("export", "--model", model, "--int8", orbit, "--out", tmp_path).failure
    assert (
        reid_command("export", "--model", model, "--int8", views, "--out", tmp_path, "--json").json["weights"] == "int8"
    )
    assert 'element_type="i8"' in (tmp_path / "int8.xml").read_text()
    full, small = (reid_command("evaluate", orbit, "--model", path, "--json").json for path in (model, tmp_path))
    assert small["map"] == pytest.approx(full["map"], abs=0.04)
    assert small["model_fingerprint"] != full["model_fingerprint"]
    refitted, original = (load_calibration(reid.load_model(path)) for path in (tmp_path, model))
    assert refitted.uids == original.uids
    assert refitted.tail_starts != original.tail_starts


def test_an_export_keeps_its_filter_and_serves_an_index(reid_command, exported, model, orbit, tmp_path):
    assert reid_command("index", orbit, "--model", exported, "--out", tmp_path, "--json").json["calibrated"]
    assert reid.open_index(tmp_path).header.calibration.centres == load_calibration(reid.load_model(model)).centres
    (tmp_path / "query.jpg").write_bytes(reid.open_index(tmp_path).pictures([0])[0])
    assert "(p300)" in reid_command("search", tmp_path / "query.jpg", "--index", tmp_path, "--top", 1).out


def test_an_export_runs_without_torch_or_telemetry(exported):
    script = (
        "import sys, numpy, reid; reid.load_model(sys.argv[1]).embed([numpy.zeros((9, 4, 3), 'u1')]);"
        "print([name for name in ('torch', 'openvino_telemetry') if sys.modules.get(name)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, exported], text=True) == "[]\n"


def test_finished_work_is_not_replaced_unasked(reid_command, exported, model):
    assert "--overwrite" in reid_command("export", "--model", model, "--out", exported).failure
    assert "folder of its own" in reid_command("export", "--model", model, "--out", model, "--overwrite").failure


def test_a_damaged_export_is_refused(exported, tmp_path):
    network = shutil.copytree(exported, tmp_path / "copy") / "model.onnx"
    network.write_bytes(network.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        reid.load_model(tmp_path / "copy")


def test_a_bad_image_does_not_spoil_the_next_call(exported):
    model, good = reid.load_model(exported), np.zeros((9, 4, 3), np.uint8)
    with pytest.raises(InputError, match="RGB uint8"):
        model.embed([good] * 40 + [good[..., 0]])
    assert len(model.embed([good] * 3)) == 3
