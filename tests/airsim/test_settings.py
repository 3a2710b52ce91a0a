import json

import pytest
from typer.testing import CliRunner

from airsim_capture import InputError
from airsim_capture.cli.app import app
from airsim_capture.foundation.bundled import bundled_folder
from airsim_capture.simulators.airsim.settings import Settings


def run(*arguments):
    return CliRunner().invoke(app, ["settings", *map(str, arguments)], catch_exceptions=False).stdout


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.json")}


def test_the_ready_files_are_what_the_command_writes(tmp_path):
    run("--all", "--out", tmp_path)
    assert len(files_in(tmp_path)) == 6
    assert files_in(bundled_folder("unreal_settings")) == files_in(tmp_path), "capture settings --all --out ..."


@pytest.mark.parametrize(("dialect", "version"), [("airsim", 1.2), ("colosseum", 1.2), ("cosys", 2.0)])
def test_what_capture_depends_on(dialect, version):
    settings = json.loads(run("--dialect", dialect, "--resolution", "1280x720"))
    assert (settings["SettingsVersion"], settings["SimMode"]) == (version, "ComputerVision")
    assert (settings["LocalHostIp"], settings["ViewMode"]) == ("127.0.0.1", "NoDisplay")
    captures = {entry["ImageType"]: entry for entry in settings["CameraDefaults"]["CaptureSettings"]}
    assert [(captures[kind]["Width"], captures[kind]["Height"]) for kind in (0, 1, 5)] == [(1280, 720)] * 3
    for kind in (-1, 0):
        assert captures[kind]["AutoExposureMinBrightness"] == captures[kind]["AutoExposureMaxBrightness"]
        assert captures[kind]["MotionBlurAmount"] == 0
    assert "TargetGamma" not in captures[5]


def test_a_users_file_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "settings.json").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        run("--out", tmp_path)
    assert (tmp_path / "settings.json").read_text() == "mine"
    run("--out", tmp_path / "settings.json", "--mode", "multirotor", "--overwrite")
    assert Settings.parse((tmp_path / "settings.json").read_text()).sim_mode == "Multirotor"


def test_a_cameras_own_entry_replaces_the_default_whole():
    own = {"Cameras": {"nose": {"CaptureSettings": [{"ImageType": 0, "Width": 640}]}}}
    defaults = {"CaptureSettings": [{"ImageType": kind, "Width": 800, "Height": 600} for kind in (0, 5)]}
    settings = Settings.parse(
        "\ufeff" + json.dumps({"CameraDefaults": defaults, "Vehicles": {"Drone": own}, "Wind": {}})
    )
    sizes = [(entry.width, entry.height) for entry in (settings.capture("Drone", "nose", kind) for kind in (0, 5, 1))]
    assert sizes == [(640, 144), (800, 600), (256, 144)]
