"""Unreal as a `Simulator`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Floats, Pixels
from airsim_capture.foundation.errors import ViewError
from airsim_capture.geometry.axes import flip_ned
from airsim_capture.geometry.boxes import WINDOW_MARGIN, WINDOW_MARGIN_PX, Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Place, PlacedPerson, Scene, Spot
from airsim_capture.simulators.airsim.casting import Role
from airsim_capture.simulators.airsim.frames import ColourFrame, depth_in
from airsim_capture.simulators.airsim.masks import Likeness, Painter, learn_likeness
from airsim_capture.simulators.airsim.ned import actor_pose, spot_of
from airsim_capture.simulators.airsim.occlusion import nearest_depth_m, share_in_depth, share_in_mask
from airsim_capture.simulators.airsim.session import Exposure, Session
from airsim_capture.simulators.airsim.stagehand import HomeJournal, Member, Stagehand, is_at
from airsim_capture.simulators.airsim.structs import ImageType, Vector3r
from airsim_capture.simulators.protocol import Layer, Rendering

STAGE_RADIUS_M = 2.0
LEAST_REACH_M = 0.55
SLACK_M = 0.12
ENTRANCE_FRAMES = 6
"""Extra warm-up after someone comes on, while their textures stream in and their hair falls into place, and
after the sky changes, while exposure and bounced light catch up."""
MOST_PLACINGS = 3


class AirSimSimulator:
    """With no `stage`, people are captured where they stand."""

    thread_safe = False

    def __init__(
        self,
        session: Session,
        journal: HomeJournal,
        roles: Sequence[Role],
        stage: Spot | None,
        bystanders: Sequence[Member] = (),
        note: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.name = session.client.dialect.name
        self.checks_depth = session.options.depth_check
        self.likenesses: dict[str, Likeness] = {}
        """By uid, for everyone who has been on so far."""
        self._session = session
        self._roles = {role.person.uid: role for role in roles}
        self._stage = stage
        self._note = note
        self._painter = Painter(session)
        self._shown: set[str] = set()
        members = [*(role.member for role in roles), *bystanders]
        self._stagehand = stage and Stagehand(session, journal, members, Vector3r(*flip_ned(stage.position_m)))

    def places(self) -> Sequence[Place]:
        return [Place(self._stage.place, self._stage.position_m, STAGE_RADIUS_M)] if self._stage else []

    def stage(self, person: Person) -> Spot:
        if self._stage:
            return self._stage
        role = self._roles[person.uid]
        assert role.member.home
        return spot_of(role.person, role.member.home, f"home of {person.name}")

    def bounds(self, placed: PlacedPerson) -> Floats:
        figure = self._roles[placed.person.uid].figure
        reach_m = max(LEAST_REACH_M, figure.reach_m + SLACK_M if figure else 0.0)
        top_m = max(placed.person.height_m + SLACK_M / 2, figure.height_m if figure else 0.0) + SLACK_M / 2
        return replace(placed, person=placed.person.model_copy(update={"height_m": top_m})).cylinder(reach_m)

    def render(self, scene: Scene, camera: Camera, window: Box, layers: frozenset[Layer] = frozenset()) -> Rendering:
        """Of the scene, Unreal takes the people's spots and the sky. Stances and surroundings are the level's own."""
        for placed in scene.people:
            if placed.person.uid not in self.likenesses:
                self._introduce(placed)
        likenesses = [self.likenesses[placed.person.uid] for placed in scene.people]
        has_masks = bool(likenesses) and all(likeness.colour for likeness in likenesses)
        # Without a mask, only depth can tell that someone is hidden.
        checks_depth = self.checks_depth or (bool(likenesses) and not has_masks and self._session.has_depth)
        kinds = [ImageType.SEGMENTATION] * has_masks + [ImageType.DEPTH_PLANAR] * (checks_depth or "depth" in layers)

        def take() -> Rendering:
            return self._develop(self._expose(scene, camera, kinds), scene, window, likenesses, "depth" in layers)

        drawn = self._session.persist(take)
        if drawn.instances is None or drawn.instances.any():
            return drawn
        # Before calling them hidden, make sure that they have not just lost their id.
        self._painter.doubt()
        return self._session.persist(take)

    def _introduce(self, placed: PlacedPerson) -> None:
        actor = self._actor(placed)
        taken = {likeness.colour.object_id for likeness in self.likenesses.values() if likeness.colour}

        def look_them_over() -> Likeness:
            self._show([placed])
            return learn_likeness(self._session, self._painter, actor, placed, taken)

        likeness = self.likenesses[placed.person.uid] = self._session.persist(look_them_over)
        if not likeness.colour:
            self._note(f"{actor} does not show in the segmentation image, so their boxes come from projection.")

    def _show(self, people: Sequence[PlacedPerson]) -> None:
        if self._stagehand:
            self._stagehand.show({self._actor(placed): actor_pose(placed.person, placed.spot) for placed in people})

    def _expose(self, scene: Scene, camera: Camera, kinds: list[ImageType]) -> Exposure:
        colours = {self._actor(placed): self.likenesses[placed.person.uid].colour for placed in scene.people}
        for _ in range(MOST_PLACINGS):
            self._show(scene.people)
            self._painter.paint_only({actor: colour.object_id for actor, colour in colours.items() if colour})
            is_relit = self._session.sky.show(scene.light)
            settle = ENTRANCE_FRAMES if is_relit or self._shown != set(colours) else 0
            exposure = self._session.shoot(camera, kinds, scene.people[0].middle_m if scene.people else None, settle)
            self._shown = set(colours)
            strayed = [self._actor(placed) for placed in scene.people if not self._is_in_place(placed)]
            if not strayed and not (self._stagehand and self._stagehand.has_gatecrasher()):
                return exposure
            if self._stagehand:
                self._stagehand.doubt()
        culprit = strayed[0] if strayed else "Someone"
        raise ViewError(f"{culprit} does not keep still. Turn off its AI, physics and root motion.")

    def _is_in_place(self, placed: PlacedPerson) -> bool:
        found = self._session.client.call("simGetObjectPose", self._actor(placed))
        return is_at(found, actor_pose(placed.person, placed.spot))

    def _develop(
        self, exposure: Exposure, scene: Scene, window: Box, likenesses: list[Likeness], keeps_depth: bool
    ) -> Rendering:
        camera, dialect = exposure.camera, self._session.client.dialect
        bounds = [self.bounds(placed) for placed in scene.people]
        # The camera may be a little off its mark, and the people with it.
        for points in bounds:
            window = window.united(camera.box_around(points).grown(WINDOW_MARGIN, WINDOW_MARGIN_PX))
        window = window.grown(0, 1).clipped(camera.lens.frame)
        frames = {kind: image for kind, image in exposure.images.items() if kind is not ImageType.DEPTH_PLANAR}
        pictures = {kind: ColourFrame.of(image, dialect).rgb(window) for kind, image in frames.items()}
        depth_image = exposure.images.get(ImageType.DEPTH_PLANAR)
        depth_m = depth_in(depth_image, camera.lens.frame, window) if depth_image else None
        segments = pictures.get(ImageType.SEGMENTATION)
        instances = None if segments is None else np.zeros(segments.shape[:2], np.uint8)
        shares = []
        for number, (placed, likeness, points) in enumerate(zip(scene.people, likenesses, bounds, strict=True), 1):
            mask = likeness.colour.find(segments) if likeness.colour and segments is not None else None
            shares.append(_visible_share(placed, camera, window, mask, depth_m, nearest_depth_m(points, camera)))
            if mask is not None and instances is not None:
                instances[mask != 0] = number
        unmasked = (
            likeness.unmasked_box(placed, camera) for placed, likeness in zip(scene.people, likenesses, strict=True)
        )
        return Rendering(
            camera,
            window,
            pictures[ImageType.SCENE],
            instances,
            tuple(shares) if instances is not None or depth_m is not None else None,
            depth_m=depth_m if keeps_depth else None,
            unmasked=tuple(unmasked),
        )

    def _actor(self, placed: PlacedPerson) -> str:
        return self._roles[placed.person.uid].member.actor


def _visible_share(
    placed: PlacedPerson,
    camera: Camera,
    window: Box,
    mask: Pixels | None,
    depth_m: NDArray[np.float32] | None,
    near_m: float,
) -> float:
    """Also clears from `mask` whatever depth shows to be covered by something that the mask does not draw."""
    if mask is None:
        return 1.0 if depth_m is None else share_in_depth(depth_m, window, placed, camera, near_m)
    uncovered = 1.0
    if depth_m is not None and (drawn := np.count_nonzero(mask)):
        mask[depth_m < near_m] = 0
        uncovered = float(np.count_nonzero(mask) / drawn)
    return min(uncovered, share_in_mask(mask, window, placed, camera))
