"""Data sets of flat painted people, in Market's layout and in HDF5 format 1. They need no renderer."""

import json
from itertools import product

import cv2
import h5py
import numpy as np
from scipy.io import savemat

from airsim_capture import ATTRIBUTE_NAMES, LOWER_COLORS, UPPER_COLORS, encode_png
from airsim_capture.storage.records import CROP_COLUMNS

PAINTS = {
    "black": (20, 20, 20),
    "white": (235, 235, 235),
    "red": (210, 30, 30),
    "blue": (30, 60, 210),
    "green": (30, 160, 60),
}
UPPERS, LOWERS = ("black", "white", "red"), ("blue", "green")


def looks(person):
    """The 26 labels and the three colours of a person. Only the garments' colours can be seen."""
    random = np.random.default_rng(person)
    upper, lower = UPPERS[person % 3], LOWERS[person % 2]
    colours = [colour == upper for colour in UPPER_COLORS] + [colour == lower for colour in LOWER_COLORS]
    return np.array([*random.integers(0, 2, 9), *colours], np.int8), (
        random.integers(0, 256, 3),
        PAINTS[upper],
        PAINTS[lower],
    )


def paint(person, height_px, random):
    column = np.repeat(np.array(looks(person)[1], float), [16, 24, 24], axis=0)
    image = np.repeat(column[:, None], 32, axis=1) * random.uniform(0.9, 1.1) + random.normal(0, 6, (64, 32, 3))
    return cv2.resize(image.clip(0, 255).astype(np.uint8), (max(1, height_px // 2), height_px))


def write_market(root, train=range(1, 25), test=range(101, 125)):
    """With the real one's traps: junk, distractors, Thumbs.db, a doubled ending and labels in two orders."""
    random = np.random.default_rng(0)
    files = [("bounding_box_train", person, camera) for person, camera in product(train, (1, 2, 3, 4))]
    files += [("query", person, 1) for person in test]
    files += [("bounding_box_test", person, camera) for person, camera in product(test, (1, 2, 3))]
    files += [("bounding_box_test", person, 2) for person in (0, 0, -1) if test]
    for frame, (folder, person, camera) in enumerate(files):
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "Thumbs.db").write_bytes(b"\0")
        name = f"{person:04d}" if person >= 0 else "-1"
        ending = ".jpg.jpg" if frame % 7 == 0 else ".jpg"
        image = paint(person if person > 0 else 900 + frame, 128, random)
        cv2.imwrite(str(root / folder / f"{name}_c{camera}s1_{frame:06d}_00{ending}"), image[..., ::-1])
    return root


def write_market_labels(path, train=range(1, 25), test=range(101, 125)):
    def split(people, names):
        codes = dict(zip(ATTRIBUTE_NAMES, np.array([looks(it)[0] + 1 for it in people], np.uint8).T, strict=True))
        index = np.array([f"{person:04d}" for person in people], object)
        return {"age": np.full(len(people), 3, np.uint8), **{name: codes[name] for name in names}, "image_index": index}

    splits = {"test": split(test, ATTRIBUTE_NAMES), "train": split(train, ATTRIBUTE_NAMES[::-1])}
    savemat(path, {"market_attribute": splits})
    return path


def write_hdf5(path, people, kind="grid", azimuths=(0, 120, 240), distances=(6, 12, 48), elevations=(30,)):
    random = np.random.default_rng(1)
    views = list(product(range(len(people)), distances, enumerate(product(azimuths, elevations))))
    table, images = np.zeros(len(views), CROP_COLUMNS), []
    for row, (person, distance, (camera, (azimuth, elevation))) in zip(table, views, strict=True):
        images.append(paint(people[person], round(384 / distance), random))
        row["person"], row["camera"] = person, camera
        row["window_xyxy"] = row["box_xyxy"] = (0, 0, images[-1].shape[1], images[-1].shape[0])
        altitude = 0.8 + 0.001 * person + distance * np.sin(np.radians(elevation))
        view = {"azimuth_deg": azimuth, "elevation_deg": elevation, "distance_m": distance, "altitude_m": altitude}
        for name, value in view.items():
            row[name] = row[f"planned_{name}"] = value
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=1, plans=json.dumps([{"kind": kind}]), simulator="painted")
        file["people/name"] = [f"p{person}" for person in people]
        file["people/uid"] = [f"painted/{person}" for person in people]
        file["people/split"] = [""] * len(people)
        file["people/attributes"] = np.array([looks(person)[0] for person in people])
        for name in CROP_COLUMNS.names:
            file[f"crops/{name}"] = table[name]
        file.create_dataset("crops/mask", len(views), h5py.vlen_dtype(np.uint8))
        stored = file.create_dataset("crops/image", len(views), h5py.vlen_dtype(np.uint8))
        for row, image in enumerate(images):
            stored[row] = np.frombuffer(encode_png(image), np.uint8)
    return path
