"""A simulator that paints each person as a flat card, so that tests of the controller and storage are quick."""

import os
from contextlib import suppress

import numpy as np

from airsim_capture.control.capture import capture_into
from airsim_capture.control.crews import Threads
from airsim_capture.foundation.errors import ViewError
from airsim_capture.geometry.camera import Lens
from airsim_capture.people.manifests import bundled_cast
from airsim_capture.planning.grid import GridPlan
from airsim_capture.scenes.scene import Place, Spot
from airsim_capture.simulators.protocol import Rendering
from airsim_capture.storage.folder_writer import hold_folder
from airsim_capture.storage.shards import WHOLE

LENS = Lens(320, 240, 90)
CAST = bundled_cast()


class Cardboard:
    name = "cardboard"

    def __init__(self, thread_safe=True, before_render=lambda number: None, background=90):
        self.thread_safe = thread_safe
        self.before_render = before_render
        self.background = background
        self.renders = 0

    def places(self):
        return [Place("north", (50.0, 0.0, 0.0), 5.0), Place("south", (-50.0, 0.0, 2.0), 5.0)]

    def stage(self, person):
        return Spot("stage", (3.0, -2.0, 0.0), 40.0)

    def bounds(self, placed):
        return placed.cylinder(0.3)

    def render(self, scene, camera, window, layers=frozenset()):
        self.renders += 1
        self.before_render(self.renders)
        image = np.full((window.height, window.width, 3), self.background, np.uint8)
        instances = np.zeros(image.shape[:2], np.uint8)
        for number, placed in enumerate(scene.people, 1):
            card = camera.box_around(placed.cylinder(0.2)).slices(window)
            image[card] = (self.background, placed.person.seed % 16, self.background)
            instances[card] = number
        return Rendering(
            camera,
            window,
            image,
            instances,
            (1.0,) * len(scene.people),
            parts=instances * 3 if "parts" in layers else None,
            depth_m=np.where(instances, 123.456, np.inf).astype(np.float32) if "depth" in layers else None,
        )


def failing_at(*numbers, error=ViewError):
    def before_render(number):
        if number in numbers:
            raise error("The frame was empty.")

    return Cardboard(thread_safe=False, before_render=before_render)


def grid(**changes):
    return GridPlan(**{"lens": LENS, "azimuths_deg": (0, 90, 180), "distances_m": (4, 8), **changes})


def capture(folder, plan=None, people=CAST[:2], simulator=None, threads=2, share=WHOLE):
    with hold_folder(folder) as writer:
        return capture_into(writer, Threads(simulator or Cardboard(), threads), plan or grid(), people, share)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".")
    }


def dying_once(grave):
    """The first process to get this far ends without a word, as when memory runs out."""

    def before_render(number):
        if number == 3:
            with suppress(FileExistsError):
                grave.touch(exist_ok=False)
                os._exit(9)

    return Cardboard(before_render=before_render)
