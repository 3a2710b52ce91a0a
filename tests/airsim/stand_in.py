"""`capture serve` with hooks, so that each test can make it misbehave as a real Unreal has."""

import json
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from airsim_capture import GridPlan, UnrealOptions, connect_unreal
from airsim_capture.control.controller import take_shots
from airsim_capture.foundation.bundled import bundled_folder
from airsim_capture.geometry.camera import Lens
from airsim_capture.people.manifests import bundled_cast
from airsim_capture.serving.server import AirSimServer
from airsim_capture.serving.service import Service, served_settings
from airsim_capture.simulators.airsim.dialects import AIRSIM
from airsim_capture.simulators.airsim.structs import Vector3r
from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator
from airsim_capture.storage.folder import CaptureFolder

CAPTURE = str(Path(sys.executable).with_name("capture"))
MANIFEST = bundled_folder("manifests") / "cast.yaml"
CAST = bundled_cast()[:3]
ADA, BEN = "BP_Ada_C_1", "BP_Ben_C_1"
LENS = Lens(320, 180, 60)
PLAN = GridPlan(lens=LENS, azimuths_deg=(0, 100, 230), distances_m=(5, 9))


@cache
def embedded():
    return EmbeddedSimulator()


class Retouched:
    """The embedded simulator, with `retouch(rendering, scene)` applied to whatever it draws."""

    thread_safe = False

    def __init__(self, retouch):
        self.retouch = retouch
        self.stage, self.bounds = embedded().stage, embedded().bounds

    def render(self, scene, camera, window, layers=frozenset()):
        drawn = embedded().render(scene, camera, window, frozenset({"depth", "parts"}))
        return self.retouch(drawn, scene) or drawn


class StandIn(AirSimServer):
    def __init__(self, dialect=AIRSIM, mode="computer-vision", people=CAST, retouch=None, edit=None, **options):
        settings = json.loads(served_settings(dialect, mode, options.pop("lens", LENS)))
        if edit:
            edit(settings)
        simulator = Retouched(retouch) if retouch else embedded()
        self.boot = lambda: Service(simulator, people, dialect, json.dumps(settings), **options)
        self.service = self.boot()
        super().__init__(self.service.dispatcher)
        self.calls, self.crashes = [], []
        self.before_reply = lambda link, method, arguments: None
        self.homes = self.poses()
        self._watch()

    @property
    def url(self):
        return str(self.address)

    def poses(self):
        actors = self.service.level.actors.values()
        return {actor.name: np.round([*actor.pose.position, *actor.pose.orientation], 4).tolist() for actor in actors}

    def restart(self):
        """As when Play is pressed again: everything is back at its start."""
        self.service = self.boot()
        self.dispatcher = self.service.dispatcher
        self._watch()

    def patch(self, method, replacement):
        """`replacement(original, *arguments)` answers instead."""
        handler = self.dispatcher.handlers[method]
        self.dispatcher.handlers[method] = handler._replace(
            function=lambda *given: replacement(handler.function, *given)
        )

    def patch_images(self, change):
        self.patch("simGetImages", lambda original, requests: [change(image) for image in original(requests)])

    def respond(self, link, message_id, method, arguments):
        self.calls.append((method, arguments))
        self.before_reply(link, method, arguments)
        super().respond(link, message_id, method, arguments)

    def count(self, method):
        return sum(name == method for name, _ in self.calls)

    def camera_distance_m(self):
        """From the middle of someone on the default stage."""
        pawn = self.service.pawn
        return np.linalg.norm(np.add(pawn.camera_pose("").position, pawn.origin) - Vector3r(0, 0, -0.85))

    def _watch(self):
        answer = self.dispatcher.answer

        def watched(method, arguments):
            error, result = answer(method, arguments)
            self.crashes += [error] * ("crash" in (error or ""))
            return error, result

        self.dispatcher.answer = watched


def capture(server, out, assets="ada", manifest=MANIFEST, plan=PLAN, notes=None, **options):
    with connect_unreal(server.url, UnrealOptions(**options), None if notes is None else notes.append) as unreal:
        return unreal.capture(out, assets, manifest, plan)


def crops_in(folder):
    return list(CaptureFolder(Path(folder)))


@cache
def in_process(person, plan=PLAN):
    """The true crops of the same plan, by planned azimuth and distance."""
    batches = take_shots(embedded(), plan.shots(person, embedded()), lambda crop: crop)
    return {(crop.shot.view.azimuth_deg, crop.shot.view.distance_m): crop for batch in batches for crop in batch}


def truth_of(crop, plan=PLAN):
    person = next(person for person in bundled_cast() if person.name == crop.name)
    return in_process(person, plan)[crop.planned_azimuth_deg, crop.planned_distance_m]


def assert_true_to_life(crops, count=PLAN.views_asked, plan=PLAN, box_px=1):
    """Labels, boxes, masks and pixels are those of the same orbit in process."""
    assert len(crops) == count
    for crop in crops:
        truth = truth_of(crop, plan)
        view = truth.shot.view
        assert abs((crop.azimuth_deg - view.azimuth_deg + 180) % 360 - 180) < 0.01
        assert np.allclose((crop.elevation_deg, crop.distance_m, crop.altitude_m), view[1:], atol=0.005)
        assert np.abs(np.subtract(crop.box_xyxy, truth.box)).max() <= box_px
        assert np.allclose(crop.intrinsics, truth.camera.lens.intrinsics)
        assert crop.flags == truth.flags
        ours, theirs = truth.box.slices(crop.window_xyxy), truth.box.slices(truth.window)
        assert np.abs(crop.image[ours].astype(int) - truth.image[theirs]).mean() < 1
        assert crop.mask is None or np.mean(crop.mask[ours] != truth.mask[theirs]) < 0.01


def with_wall(drawn, scene, in_mask):
    """A wall a metre from the camera hides everything, from views behind the stage and further than 4.5 m."""
    x, y, z = drawn.camera.pose.position_m
    if x > -1 or y < 0 or np.linalg.norm([x, y, z - 0.85]) < 4.5:
        return None
    rows = slice(drawn.image.shape[0] * 46 // 100, None)
    drawn.image[rows], drawn.depth_m[rows] = (120, 70, 60), 1.0
    if in_mask:
        drawn.instances[rows] = 0
    return replace(drawn)
