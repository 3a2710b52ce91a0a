"""What a plan will give, worked out from geometry without a simulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.foundation.sampling import spread
from airsim_capture.geometry.boxes import WINDOW_MARGIN, WINDOW_MARGIN_PX
from airsim_capture.geometry.camera import Camera
from airsim_capture.geometry.poses import View, orbit_pose
from airsim_capture.people.person import Person
from airsim_capture.planning.plan import Plan
from airsim_capture.scenes.scene import PlacedPerson, Spot

MOST_PEOPLE_SAMPLED = 20
MOST_VIEWS_SAMPLED = 400
MOST_VIEWS_LISTED = 100_000
DISK_BLOCK_BYTES = 4096
RECORD_BYTES = 900

# Fitted to the embedded simulator's walking people and their files.
BODY_RADIUS_M = 0.15
REACH_RADIUS_M = 0.33
BYTES_PER_PIXEL = {"image": 1.7, "mask": 0.05, "parts": 0.07, "depth": 4.05, "frames": 1.2}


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
    views = plan.count_views(people)
    sample = [
        (person, planned.view)
        for person in spread(people, min(MOST_PEOPLE_SAMPLED, MOST_VIEWS_LISTED // plan.views_asked + 1))
        for planned in spread(
            sorted(plan.views(person), key=lambda planned: planned.view.distance_m), MOST_VIEWS_SAMPLED
        )
    ]
    heights, sizes = np.transpose([_measure(plan, person, view) for person, view in sample])
    distances = np.array([view.distance_m for _, view in sample])
    return Estimate(
        people=len(people),
        views=views,
        skipped=plan.views_asked * len(people) - views,
        pixel_heights=_typical_heights(distances, heights),
        disk_bytes=round(np.mean(sizes) * views),
    )


def _typical_heights(distances_m: Floats, heights_px: Floats) -> dict[float, int]:
    """The views within a tenth of a distance speak for it, since random views share none."""
    typical = {}
    for shown_m in spread(np.unique(distances_m.round(1)).tolist(), 7):
        near = np.abs(distances_m - shown_m) <= 0.1 * shown_m
        typical[shown_m] = round(np.median(heights_px[near] * distances_m[near]) / shown_m)
    return typical


def _measure(plan: Plan, person: Person, view: View) -> tuple[int, int]:
    placed = PlacedPerson(person, Spot("", (0.0, 0.0, 0.0), 0.0))
    camera, frame = Camera(plan.lens, orbit_pose(view, placed.middle_m, 0.0)), plan.lens.frame
    limbs = placed.cylinder(REACH_RADIUS_M)
    limbs[:, 2] = placed.middle_m[2]
    box = camera.box_around(np.concatenate([placed.cylinder(BODY_RADIUS_M), limbs]))
    window = box.grown(WINDOW_MARGIN, WINDOW_MARGIN_PX).clipped(frame)
    sizes = [
        BYTES_PER_PIXEL[layer] * (frame if layer == "frames" else window).area
        for layer in ("image", "mask", *plan.keep)
    ]
    on_disk = RECORD_BYTES + sum(math.ceil(size / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES for size in sizes)
    return box.clipped(frame).height, on_disk
