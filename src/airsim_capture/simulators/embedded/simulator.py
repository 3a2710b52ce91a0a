"""The embedded simulator: people in a small town, drawn on the CPU."""

from collections.abc import Sequence
from functools import lru_cache

from airsim_capture.foundation.arrays import Floats
from airsim_capture.foundation.errors import SimulatorError
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Light, Place, PlacedPerson, Scene, Spot
from airsim_capture.simulators.embedded.figures import PosedFigure, build_figure, pose_figure
from airsim_capture.simulators.embedded.renderer.frames import Renderer
from airsim_capture.simulators.embedded.renderer.inputs import MAX_PEOPLE, Crowd, Daylight
from airsim_capture.simulators.embedded.staging import Sun, gathered, lit_alone
from airsim_capture.simulators.embedded.world.town import PLACES, STAGE, build_town
from airsim_capture.simulators.protocol import EMBEDDED, Layer, Rendering


class EmbeddedSimulator:
    """Pixels follow from the scene and the camera alone: not from the window, the thread or earlier calls."""

    name = EMBEDDED
    thread_safe = True

    def __init__(self) -> None:
        self.town = build_town()
        self._renderer = Renderer(self.town)
        self._figure = lru_cache(MAX_PEOPLE + 1)(build_figure)
        self._daylight = lru_cache(4)(Sun(self.town).daylight)
        self.posed = lru_cache(MAX_PEOPLE + 1)(self._pose)
        self._lit = lru_cache(MAX_PEOPLE + 1)(self._light)
        self.staged = lru_cache(4)(self._stage_scene)

    def places(self) -> Sequence[Place]:
        return PLACES

    def stage(self, person: Person) -> Spot:
        return STAGE

    def bounds(self, placed: PlacedPerson) -> Floats:
        return self.posed(placed).hull

    def render(self, scene: Scene, camera: Camera, window: Box, layers: frozenset[Layer] = frozenset()) -> Rendering:
        window = window.clipped(camera.lens.frame)
        drawn = self._renderer.draw(camera, window, *self.staged(scene), bool(layers))
        return Rendering(
            camera,
            window,
            drawn.image.reshape(window.height, window.width, 3),
            drawn.instances,
            tuple(seen / covered if covered else 0.0 for covered, seen in drawn.samples.tolist()),
            drawn.parts if "parts" in layers else None,
            drawn.depth_m if "depth" in layers else None,
        )

    def _pose(self, placed: PlacedPerson) -> PosedFigure:
        return pose_figure(self._figure(placed.person), placed)

    def _light(self, placed: PlacedPerson, light: Light) -> Crowd:
        return lit_alone(self.posed(placed), self._daylight(light))

    def _stage_scene(self, scene: Scene) -> tuple[Daylight, Crowd]:
        if len(scene.people) > MAX_PEOPLE:
            raise SimulatorError(f"A scene of {len(scene.people)} people is too large. Use at most {MAX_PEOPLE}.")
        return self._daylight(scene.light), gathered([self._lit(placed, scene.light) for placed in scene.people])
