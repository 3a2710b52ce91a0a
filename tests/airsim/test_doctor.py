import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from airsim_capture import InputError, UnrealOptions, connect_unreal, read_rgb
from airsim_capture.cli.app import app
from airsim_capture.control.doctor import diagnose
from airsim_capture.control.doctor_pictures import BOX_RGB
from airsim_capture.people.manifests import load_manifest
from airsim_capture.serving.level import Actor
from airsim_capture.simulators.airsim.dialects import COSYS
from airsim_capture.simulators.airsim.structs import Vector3r, WirePose
from tests.airsim.stand_in import CAST, capture, with_wall

CHARACTER = CAST[1].model_copy(update={"pivot": "center", "facing_offset_deg": 0.0})


def complaints(server, tmp_path, listed=CAST[:1], **options):
    with connect_unreal(server.url, UnrealOptions(**options)) as unreal:
        diagnosis = diagnose(unreal, listed, [], tmp_path)
    assert server.poses() == server.homes
    return {check.name: check for check in diagnosis.checks if check.status != "ok"}


def test_a_healthy_level_is_described_pictured_and_drafted(serve, tmp_path):
    server = serve(COSYS, people=[CAST[0], CHARACTER])
    server.service.level.add(Actor("BP_Trigger_C_1", WirePose(Vector3r(6, 6, 0))))
    command = ["doctor", "--sim", server.url, "--out", str(tmp_path), "--write-manifest", str(tmp_path / "people.yaml")]
    report = json.loads(CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout)
    assert {check["status"] for check in report["checks"]} == {"ok"}
    assert (report["dialect"], report["mode"], report["fov_deg"]) == ("cosys", "ComputerVision", 60)
    assert report["image_sizes"] == {kind: [320, 180] for kind in ("scene", "segmentation", "depth_planar")}
    assert report["expected_s"] == pytest.approx(2 * 372 * report["seconds_per_view"])
    assert [(person["name"], person["mask_works"]) for person in report["people"]] == [("ada", True), ("ben", True)]
    assert (read_rgb(tmp_path / "ada.png") == BOX_RGB).all(axis=2).sum() > 2000

    ada, ben = load_manifest(tmp_path / "people.yaml")
    assert (ada.actor, ada.pivot, ada.facing_offset_deg, ben.pivot, ben.facing_offset_deg) == (
        "BP_Ada_C_1",
        "feet",
        90,
        "center",
        0,
    )
    assert (ada.height_m, ben.height_m) == pytest.approx((1.68, 1.80), abs=0.04)
    assert capture(server, tmp_path / "out", "all", tmp_path / "people.yaml").captured == 12
    with pytest.raises(InputError, match="already exists"):
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_stock_settings_and_a_dark_level(serve, tmp_path):
    def stock(settings):
        del settings["ViewMode"]
        settings["CameraDefaults"]["CaptureSettings"] = [{"ImageType": 0, "Width": 320, "Height": 180}]

    server = serve(
        people=CAST[:1], edit=stock, retouch=lambda drawn, scene: replace(drawn, image=drawn.image // np.uint8(20))
    )
    found = complaints(server, tmp_path)
    assert set(found) == {"segmentation", "depth", "exposure", "motion blur", "viewport", "masks", "brightness"}
    assert (found["segmentation"].found, "ImageType 5" in found["segmentation"].mend) == ("256x144", True)
    assert "Lower `capture settings --brightness`" in found["brightness"].mend


def test_wrong_manifest_entries(serve, tmp_path):
    listed = [CAST[0].model_copy(update={"height_m": 1.4}), CAST[1], CAST[2]]
    found = complaints(serve(people=[CAST[0], CHARACTER]), tmp_path, listed)
    assert "write `height_m: 1.6" in found["ada"].mend
    assert "Write `pivot: center`" in found["ben"].mend
    assert "no actor for 'cleo'" in found["cleo"].mend


def test_blocked_sight_lines_and_a_stage_in_the_air(serve, tmp_path):
    server = serve(people=CAST[:1], retouch=lambda drawn, scene: with_wall(drawn, scene, in_mask=False))
    blocked = complaints(server, tmp_path)["sight lines"]
    assert "azimuth 210 at 6, 18, 36 m; azimuth 240" in blocked.found
    assert "azimuth 30 " not in blocked.found
    assert "Use --stage 3,0,0." in complaints(serve(people=CAST[:1]), tmp_path, stage_ned_m=(3, 0, -0.5))["stage"].mend


def test_an_empty_level_fails(serve, tmp_path):
    server = serve(people=CAST[:1])
    del server.service.level.actors["BP_Ada_C_1"]
    result = CliRunner().invoke(app, ["doctor", "--sim", server.url, "--out", str(tmp_path)])
    assert "Mend: people" in str(result.exception)
    assert "Drag a MetaHuman's blueprint into the level" in result.stdout
