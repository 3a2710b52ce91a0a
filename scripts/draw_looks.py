"""Draws the docs' pictures of the embedded simulator: python scripts/draw_looks.py docs/images"""

import sys
from pathlib import Path

import cv2
import numpy as np

from airsim_capture.control.roi import take_crop
from airsim_capture.geometry.boxes import MODEL_MARGIN, Box
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose, View, orbit_pose
from airsim_capture.people.casts import random_person
from airsim_capture.people.manifests import bundled_cast
from airsim_capture.planning.preset import load_preset
from airsim_capture.planning.random_views import RandomViewsPlan
from airsim_capture.scenes.scene import Light, PlacedPerson, Scene, Spot, Stance, Thing
from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator

PART_COLOURS = np.array(
    [(0, 0, 0), (240, 200, 160), (240, 220, 60), (220, 60, 60), (60, 90, 230), (60, 220, 220), (200, 90, 220),
     (60, 190, 90), (240, 150, 40), (250, 250, 250)], np.uint8
)  # fmt: skip
SOFT_LIGHT = Light(overcast=0.5)


def sheet(pictures, columns, size, interpolation=cv2.INTER_CUBIC):
    cells = [
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA if len(picture) > size[1] else interpolation)
        for picture in pictures
    ]
    return np.vstack([np.hstack(cells[first : first + columns]) for first in range(0, len(cells), columns)])


def portrait(simulator, person, azimuth_deg, stance, elevation_deg=10, distance_m=5, light=SOFT_LIGHT):
    placed = PlacedPerson(person, simulator.stage(person), stance)
    camera = Camera(Lens(), orbit_pose(View(azimuth_deg, elevation_deg, distance_m, 0), placed.middle_m, 0))
    half = round(0.52 * 960 / distance_m)
    window = Box(960 - half, 540 - 2 * half, 960 + half, 540 + 2 * half)
    return simulator.render(Scene((placed,), light), camera, window, frozenset({"depth", "parts"}))


def cast(simulator):
    views = [portrait(simulator, each, side, Stance(), light=Light()) for side in (20, 200) for each in bundled_cast()]
    return sheet([view.image for view in views], 10, (140, 280))


def people(simulator):
    stances = [Stance(("walk", "walk", "walk", "stand", "phone")[n % 5], n * 0.37 % 1, n + 1) for n in range(48)]
    views = [
        portrait(simulator, random_person(0, n, 0.4), (0, 30, 170, 320, 220, 340, 70)[n % 7], stance)
        for n, stance in enumerate(stances)
    ]
    return sheet([view.image for view in views], 12, (116, 232))


def layers(simulator):
    person = next(each for each in bundled_cast() if each.attributes.backpack)
    near, *far = (
        portrait(simulator, person, 130, Stance(), 30, metres, Light()) for metres in (6, 12, 20, 36, 72, 144)
    )
    grays = 255 * near.instances, (255 * (9 - near.depth_m) / 4).clip(0, 255).astype(np.uint8)
    mask, depth = (np.dstack([gray] * 3) for gray in grays)
    pictures = [near.image, mask, PART_COLOURS[near.parts], depth, *(view.image for view in far)]
    return sheet(pictures, 9, (150, 300), cv2.INTER_NEAREST)


def town(simulator):
    generator, pictures = np.random.default_rng(3), []
    places = {place.key: place for place in simulator.places()}
    for key, back_m, pitch_deg, heading_deg, light in (
        ("plaza", 95, -32, 25, Light()),
        ("market", 7, -16, 0, Light(150, 45)),
        ("crossing", 9, -14, 315, Light(100, 9, 0.2)),
        ("park", 9, -12, 0, Light(overcast=0.9, haze=0.4)),
    ):
        middle = np.array(places[key].center_m)
        offsets = generator.permutation([(x, y, 0) for x in (-3.3, -1.1, 1.1, 3.3) for y in (-3.3, -1.1, 1.1, 3.3)])
        spots = [Spot(key, tuple(middle + offset), generator.uniform(0, 360)) for offset in offsets[:11]]
        crowd = [
            PlacedPerson(random_person(2, n), spot, Stance("walk", n / 7, n + 1)) for n, spot in enumerate(spots[:7])
        ]
        kinds = "bicycle", "bicycle", "bicycle", "crates"
        things = [Thing(kind, spot, n) for n, (kind, spot) in enumerate(zip(kinds, spots[7:], strict=True))]
        ahead = Pose.looking((0, 0, 0), heading_deg, pitch_deg).rotation[:, 2]
        camera = Camera(Lens(700, 394, 65), Pose.looking(middle - back_m * ahead + (0, 0, 1), heading_deg, pitch_deg))
        pictures.append(
            simulator.render(Scene(tuple(crowd), light, (), tuple(things)), camera, camera.lens.frame).image
        )
    return sheet(pictures, 2, (700, 394))


def model_crops(simulator, preset, indices, views):
    plan = RandomViewsPlan(count=views, preset=load_preset(preset))
    shots = (shot for index in indices for shot in plan.shots(plan.random_person(index), simulator))
    crops = (take_crop(simulator, shot) for shot in shots)
    return [crop.image[crop.box.grown(MODEL_MARGIN).slices(crop.window)] for crop in crops]


def look_alikes(simulator):
    plan, families = RandomViewsPlan(count=1, preset=load_preset("street")), {}
    for person in map(plan.random_person, range(400)):
        families.setdefault(person.look.like if person.look else person.uid, []).append(person)
    fours = [family[:4] for family in families.values() if len(family) >= 4][3:6]
    return sheet([portrait(simulator, each, 20, Stance()).image for four in fours for each in four], 12, (116, 232))


if __name__ == "__main__":
    out, simulator = Path(sys.argv[1]), EmbeddedSimulator()
    for name, picture in {
        "embedded-cast.jpg": cast(simulator),
        "embedded-people.jpg": people(simulator),
        "embedded-layers.png": layers(simulator),
        "embedded-town.jpg": town(simulator),
        "look-alikes.jpg": look_alikes(simulator),
        "street-views.jpg": sheet(model_crops(simulator, "street", range(10, 90, 10), 8), 16, (84, 168)),
        "aerial-views.jpg": sheet(model_crops(simulator, "aerial", (10, 20), 16), 16, (84, 168), cv2.INTER_NEAREST),
    }.items():
        cv2.imwrite(str(out / name), picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 86] * name.endswith(".jpg"))
