"""What a plan will give, worked out from geometry without a simulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from airsim_capture.foundation.sampling import spread
from airsim_capture.geometry.boxes import WINDOW_MARGIN, WINDOW_MARGIN_PX
from airsim_capture.geometry.camera import Camera
from airsim_capture.geometry.poses import View, orbit_pose
from airsim_capture.people.person import Person
from airsim_capture.planning.plan import Plan
from airsim_capture.scenes.scene import PlacedPerson, Spot

MOST_PEOPLE_SAMPLED = 20
MOST_VIEWS_SAMPLED = 400
DISK_BLOCK_BYTES = 4096
RECORD_BYTES = 900

# Fitted to the embedded simulator's walking people and their files.
BODY_RADIUS_M = 0.15
REACH_RADIUS_M = 0.4
BYTES_PER_PIXEL = {"image": 1.8, "mask": 0.03, "parts": 0.05, "depth": 3.5, "frames": 1.5}


@dataclass(frozen=True)
class Estimate:
    people: int
    views: int
    skipped: int
    """Pairs on the grid that cannot be, such as an altitude above the distance."""
    pixel_heights: dict[float, int]
    """Of a typical person, at some of the distances in metres, the nearest and farthest among them."""
    disk_bytes: int


def estimate(plan: Plan, people: Sequence[Person]) -> Estimate:
    views = sum(len(plan.views(person)) for person in people)
    sample = [
        (person, planned.view)
        for person in spread(people, MOST_PEOPLE_SAMPLED)
        for planned in spread(
            sorted(plan.views(person), key=lambda planned: planned.view.distance_m), MOST_VIEWS_SAMPLED
        )
    ]
    heights: dict[float, list[int]] = {}
    sizes = []
    for person, view in sample:
        pixel_height, size = _measure(plan, person, view)
        heights.setdefault(round(view.distance_m, 1), []).append(pixel_height)
        sizes.append(size)
    return Estimate(
        people=len(people),
        views=views,
        skipped=plan.views_asked * len(people) - views,
        pixel_heights={distance: round(np.median(heights[distance])) for distance in spread(sorted(heights), 7)},
        disk_bytes=round(np.mean(sizes) * views),
    )


def _measure(plan: Plan, person: Person, view: View) -> tuple[int, int]:
    placed = PlacedPerson(person, Spot("", (0.0, 0.0, 0.0), 0.0))
    camera, frame = Camera(plan.lens, orbit_pose(view, placed.middle_m, 0.0)), plan.lens.frame
    window = camera.box_around(placed.cylinder(REACH_RADIUS_M)).grown(WINDOW_MARGIN, WINDOW_MARGIN_PX).clipped(frame)
    sizes = [
        BYTES_PER_PIXEL[layer] * (frame if layer == "frames" else window).area
        for layer in ("image", "mask", *plan.keep)
    ]
    on_disk = RECORD_BYTES + sum(math.ceil(size / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES for size in sizes)
    return camera.box_around(placed.cylinder(BODY_RADIUS_M)).clipped(frame).height, on_disk
