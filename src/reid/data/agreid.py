"""Reads AG-ReID v1 and v2 (Nguyen et al., 2023 and 2024): people seen from the air and from the ground."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from airsim_capture import InputError, read_user_text, suggest
from reid.data.files import Entry, crops_in, data_of_files
from reid.data.samples import Data, Role

DEFAULT_PROTOCOL = "aerial-to-cctv"
_V1_FOLDERS = {
    "aerial-to-cctv": ("query_all_c0", "bounding_box_test_all_c3"),
    "cctv-to-aerial": ("query_all_c3", "bounding_box_test_all_c0"),
}
_V2_LISTS = {
    "aerial-to-cctv": "exp1_aerial_to_cctv.txt",
    "aerial-to-wearable": "exp2_aerial_to_wearable.txt",
    "cctv-to-aerial": "exp4_cctv_to_aerial.txt",
    "wearable-to-aerial": "exp5_wearable_to_aerial.txt",
}
_ROLES = {"query": Role.QUERY, "gallery": Role.GALLERY}
# The identity is P, T and A together: the person, the half-day and the flight's altitude.
_NAME = re.compile(r"(P[0-9]+T[0-9]+A([0-9]))C([0-9]+)F[0-9]+")


def is_agreid(root: Path) -> bool:
    return _is_v2(root) or any((root / queries).is_dir() for queries, _ in _V1_FOLDERS.values())


def read_agreid(root: Path, protocol: str | None = None) -> Data:
    protocols, chosen = _V2_LISTS if _is_v2(root) else _V1_FOLDERS, protocol or DEFAULT_PROTOCOL
    if chosen not in protocols:
        raise InputError(f"--protocol {chosen}: {root} has {', '.join(protocols)}.{suggest(chosen, protocols, 1)}")
    listed = _v2_files(root, _V2_LISTS[chosen]) if _is_v2(root) else _v1_files(root, *_V1_FOLDERS[chosen])
    entries, levels = [], []
    for file, role in listed:
        if not (match := _NAME.match(file.rpartition("/")[2])):
            raise InputError(f"{root / file} is not named as P0001T04041A0C0F31.jpg is. Rename or remove it.")
        entries.append(Entry(file, role, f"agreid/{match[1]}", match[3]))
        levels.append(float(match[2]))
    data = data_of_files(root, root, entries, columns={"altitude_level": np.array(levels)})
    others = ", ".join(name for name in protocols if name != chosen)
    return replace(data, notes=(f"AG-ReID's protocol {chosen}; --protocol also takes {others}.",))


def _is_v2(root: Path) -> bool:
    return all((root / folder).is_dir() for folder in ("train_all", *_ROLES))


def _v1_files(root: Path, queries: str, gallery: str) -> list[tuple[str, Role]]:
    folders = {"bounding_box_train": Role.TRAIN, queries: Role.QUERY, gallery: Role.GALLERY}
    return [(file, role) for folder, role in folders.items() for file in crops_in(root, folder)]


def _v2_files(root: Path, list_name: str) -> list[tuple[str, Role]]:
    places = [place for place in (root / list_name, root.resolve().parent / list_name) if place.is_file()]
    if not places:
        raise InputError(f"AG-ReID v2's list {list_name} is neither in {root} nor beside it. Copy it there.")
    listed = [(file, Role.TRAIN) for file in crops_in(root, "train_all", "*/*")]
    for number, line in enumerate(read_user_text(places[0]).splitlines(), 1):
        file = line.strip().replace("\\", "/")
        if (role := _ROLES.get(file.partition("/")[0])) is not None:
            listed.append((file, role))
        elif file:
            raise InputError(f"{places[0]}, line {number}: a path starts with query/ or gallery/. Download it again.")
    return listed
