"""Learns how a person looks in the segmentation image.

Colours differ from the documented tables by version and gamma, so they are found by changing the person's id between
two frames. The same close looks prove that the mask covers the person, and find what it misses: grooms get no id in
any build, so a MetaHuman's mask stops at the scalp.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, islice, product

import cv2
import numpy as np

from airsim_capture.foundation.arrays import Floats, Pixels
from airsim_capture.foundation.errors import ViewError
from airsim_capture.geometry.axes import direction
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.geometry.poses import View
from airsim_capture.scenes.scene import PlacedPerson
from airsim_capture.simulators.airsim.actors import component_keys
from airsim_capture.simulators.airsim.frames import ColourFrame
from airsim_capture.simulators.airsim.session import Exposure, Session
from airsim_capture.simulators.airsim.structs import ImageType
from airsim_capture.simulators.airsim.survey import BODY_RADIUS_M, inspection_camera, points_near

BACKGROUND_ID = 0
FIRST_STENCIL_ID = 1
FIRST_COMPONENT_ID = 1_000_000
"""Cosys-AirSim numbers the level's own meshes from 0."""
IDS_TO_TRY = 2
DITHER = 3
LEAST_COVERAGE = 0.6
LEAST_MISSED_SHARE = 0.003
HEAD_ROOM_M = 0.35
SOLES_M = 0.06
_AZIMUTHS_DEG = (20, 140, 260)
_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)], float)


@dataclass(frozen=True)
class MaskColour:
    object_id: int
    low: tuple[int, ...]
    high: tuple[int, ...]

    def find(self, rgb: Pixels) -> Pixels:
        """(H, W): 255 on the person."""
        return np.asarray(cv2.inRange(rgb, np.array(self.low), np.array(self.high)))


@dataclass(frozen=True, eq=False)
class Likeness:
    colour: MaskColour | None
    """None where the mask does not work."""
    unmasked_m: Floats
    """(K, 3) outermost points of what the mask misses (all, if there is none), ahead, left and up from the feet."""

    def unmasked_box(self, placed: PlacedPerson, camera: Camera) -> Box | None:
        if not len(self.unmasked_m):
            return None
        return camera.box_around(self.unmasked_m @ _own_axes(placed) + placed.spot.position_m)


class Painter:
    """Keeps track of which actor has which segmentation id."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._epoch = -1
        self._ids: dict[str, int] = {}
        self._keys: list[str] = []

    def paint_only(self, ids: dict[str, int]) -> None:
        """Everyone else who had an id of ours becomes background."""
        client = self._session.client
        if self._epoch != self._session.epoch:
            if client.dialect.segments_by_component:
                self._keys = client.call("simListInstanceSegmentationObjects")
            else:
                # Start-up ids are hashes of names, so any id may already be something else's.
                client.call("simSetSegmentationObjectID", ".*", BACKGROUND_ID, True)
            self._epoch, self._ids = self._session.epoch, dict.fromkeys(self._ids, -1)
        for actor, object_id in (dict.fromkeys(self._ids, BACKGROUND_ID) | ids).items():
            if self._ids.get(actor) != object_id:
                self._ids[actor] = -1
                # One by one, since a regular expression is reported to crash Cosys-AirSim.
                for name in component_keys(actor, self._keys) if client.dialect.segments_by_component else [actor]:
                    client.call("simSetSegmentationObjectID", name, object_id, False)
                self._ids[actor] = object_id
        self._ids = dict(ids)

    def doubt(self) -> None:
        self._ids = dict.fromkeys(self._ids, -1)

    def free_ids(self, taken: Collection[int]) -> list[int]:
        first = FIRST_COMPONENT_ID if self._session.client.dialect.segments_by_component else FIRST_STENCIL_ID
        return list(islice((each for each in count(first) if each not in taken), IDS_TO_TRY))


def learn_likeness(session: Session, painter: Painter, actor: str, placed: PlacedPerson, taken: set[int]) -> Likeness:
    """Looks at the person from three sides. `taken` are the ids that others hold."""
    distance_m = 1.6 * placed.person.height_m + 0.4
    cameras = [
        inspection_camera(session, placed.middle_m, placed.spot.heading_deg, View(azimuth, 15, distance_m, 0))
        for azimuth in _AZIMUTHS_DEG
    ]
    colour = None
    if session.sizes.get(ImageType.SEGMENTATION) == session.sizes[ImageType.SCENE]:
        attempts = product(painter.free_ids(taken), cameras[:2])
        found = (_learn_colour(session, painter, actor, placed, *attempt) for attempt in attempts)
        colour = next(filter(None, found), None)
    if session.has_depth:
        return _compare_with_depth(session, placed, cameras, colour)
    return Likeness(colour, np.empty((0, 3)))


def is_drawn_as(session: Session, actor: str, placed: PlacedPerson) -> bool:
    """Whether the figure that stands there is made of this actor's meshes."""
    painter = Painter(session)

    def look() -> bool:
        likeness = learn_likeness(session, painter, actor, placed, set())
        painter.paint_only({})
        return likeness.colour is not None

    try:
        return session.persist(look)
    except ViewError:
        return False


def _learn_colour(
    session: Session, painter: Painter, actor: str, placed: PlacedPerson, object_id: int, camera: Camera
) -> MaskColour | None:
    def frame_with(shown_id: int) -> tuple[Pixels, Camera]:
        painter.paint_only({actor: shown_id})
        exposure = session.shoot(camera, [ImageType.SEGMENTATION], placed.middle_m, settle=1)
        return _segmentation(session, exposure), exposure.camera

    (before, _), (after, measured) = frame_with(BACKGROUND_ID), frame_with(object_id)
    # From this close, a drone that stops half a metre off sees the person well to one side.
    expected = measured.box_around(placed.cylinder(BODY_RADIUS_M / 2))
    near = expected.grown(0.3).slices(camera.lens.frame)
    # Cosys-AirSim's pass is exact, and its neighbouring ids are a single level apart.
    spread = 0 if session.client.dialect.segments_by_component else DITHER
    changed = after[near][cv2.absdiff(before[near], after[near]).max(axis=2) > 2 * spread]
    if len(changed) < expected.area / 10:
        return None
    codes, counts = np.unique(changed.astype(np.int32) @ (1 << 16, 1 << 8, 1), return_counts=True)
    commonest = np.array(list(int(codes[counts.argmax()]).to_bytes(3)))
    alike = changed[(np.abs(changed - commonest) <= spread).all(axis=1)]
    colour = MaskColour(object_id, tuple(alike.min(axis=0).tolist()), tuple(alike.max(axis=0).tolist()))
    is_whole = Box.of_mask(colour.find(frame_with(object_id)[0])).height > LEAST_COVERAGE * expected.height
    return colour if is_whole and not colour.find(before).any() else None


def _compare_with_depth(
    session: Session, placed: PlacedPerson, cameras: list[Camera], colour: MaskColour | None
) -> Likeness:
    kinds = [ImageType.DEPTH_PLANAR, *([ImageType.SEGMENTATION] if colour else [])]
    seen, missed = [], []
    for camera in cameras:
        exposure = session.shoot(camera, kinds, placed.middle_m)
        heights_m = SOLES_M, placed.person.height_m + HEAD_ROOM_M
        seen.append(points_near(exposure, placed.spot.position_m, BODY_RADIUS_M + 0.2, heights_m))
        if colour:
            missed.append(_outside(colour.find(_segmentation(session, exposure)), exposure, seen[-1]))
    body = _from_feet(placed, np.concatenate(seen))
    if colour:
        unmasked = _from_feet(placed, np.concatenate(missed))
        if len(unmasked[_is_core(unmasked)]) <= (1 - LEAST_COVERAGE) * len(body[_is_core(body)]):
            hair = unmasked[_is_core(unmasked) & (unmasked[:, 2] > 0.4 * placed.person.height_m)]
            return Likeness(colour, _outermost(hair if len(hair) > LEAST_MISSED_SHARE * len(body) else hair[:0]))
    if not len(body) or body[:, 2].max() < LEAST_COVERAGE * placed.person.height_m:
        return Likeness(None, body[:0])
    soles = body[body[:, 2] < 2 * SOLES_M] * (1, 1, 0)
    return Likeness(None, _outermost(np.concatenate([body, soles])))


def _segmentation(session: Session, exposure: Exposure) -> Pixels:
    return ColourFrame.of(exposure.images[ImageType.SEGMENTATION], session.client.dialect).rgb()


def _outside(mask: Pixels, exposure: Exposure, points_m: Floats) -> Floats:
    """The points that are clear of the mask by more than a depth pixel."""
    slack = 1 + -(-mask.shape[1] // exposure.images[ImageType.DEPTH_PLANAR].width)
    grown = cv2.dilate(mask, np.ones((2 * slack + 1,) * 2, np.uint8))
    columns, rows = np.clip(exposure.camera.project(points_m), 0, np.array(mask.shape[::-1]) - 1).astype(int).T
    return np.asarray(points_m[grown[rows, columns] == 0])


def _is_core(points_m: Floats) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    return np.asarray(np.hypot(points_m[:, 0], points_m[:, 1]) < BODY_RADIUS_M)


def _outermost(points_m: Floats) -> Floats:
    return points_m[np.unique((_DIRECTIONS @ points_m.T).argmax(axis=1))] if len(points_m) else points_m


def _from_feet(placed: PlacedPerson, points_m: Floats) -> Floats:
    return np.asarray((points_m - placed.spot.position_m) @ _own_axes(placed).T)


def _own_axes(placed: PlacedPerson) -> Floats:
    heading_deg = placed.spot.heading_deg
    return np.array([direction(heading_deg), direction(heading_deg - 90), (0.0, 0.0, 1.0)])
