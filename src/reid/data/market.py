"""Reads a folder laid out as Market-1501 is (Zheng et al., 2015)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from airsim_capture import ATTRIBUTE_NAMES, UNKNOWN, InputError, Pixels, read_rgb
from reid.data.market_labels import read_market_labels
from reid.data.samples import Data, People, Role, Samples

FOLDERS = {"bounding_box_train": Role.TRAIN, "query": Role.QUERY, "bounding_box_test": Role.GALLERY}
LABELS_NAME = "market_attribute.mat"
JUNK_ID = -1
DISTRACTOR_ID = 0
NOMINAL_HEIGHT_PX = 128

_IMAGE_ENDINGS = (".jpg", ".jpeg", ".png")
_NAME = re.compile(r"(-1|[0-9]{1,9})_c([0-9]{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class ImageFiles:
    root: Path
    names: list[str]

    def image(self, row: int) -> Pixels:
        return read_rgb(self.root / self.names[row])

    def content(self, row: int) -> bytes:
        return (self.root / self.names[row]).read_bytes()


def find_market_root(folder: Path) -> Path | None:
    """`folder`, or the one folder inside it that unpacking the published archive makes."""
    for candidates in ([folder], sorted(folder.glob("Market-1501*"))):
        roots = [root for root in candidates if any((root / name).is_dir() for name in FOLDERS)]
        if len(roots) == 1:
            return roots[0]
    return None


def read_market(root: Path, labels_path: Path | None = None) -> Data:
    """Junk boxes are dropped, and distractors stay in the gallery. Labels in or beside the folder are found."""
    entries = [entry for folder in FOLDERS for entry in _entries(root, folder)]
    if not entries:
        raise InputError(f"{root} has Market-1501's folders, but no images in them. Unpack the data set again.")
    names, roles, ids, cameras = zip(*entries, strict=True)
    distinct_ids, persons = np.unique(ids, return_inverse=True)
    samples = Samples(
        source=ImageFiles(root, list(names)),
        people=_people(distinct_ids.tolist(), labels_path or _find_labels(root)),
        rows=np.arange(len(names)),
        persons=persons,
        cameras=np.array(cameras),
        pixel_heights=np.full(len(names), NOMINAL_HEIGHT_PX),
        roles=np.array(roles, np.int8),
        flagged=np.zeros(len(names), bool),
    )
    return Data(root, "split", samples, synthetic=False, nominal_heights=True)


def _entries(root: Path, folder: str) -> Iterator[tuple[str, Role, int, int]]:
    """Each image's name, role, identity and camera, in the sorted order that the data set's own lists count in."""
    role = FOLDERS[folder]
    for name in sorted(file.name for file in (root / folder).glob("*")):
        if name.startswith(".") or not name.lower().endswith(_IMAGE_ENDINGS):
            continue
        if not (match := _NAME.match(name)):
            raise InputError(
                f"{root / folder / name} is not named <identity>_c<camera>..., as 0002_c1s1_000451_03.jpg is. "
                "Rename or remove it."
            )
        identity = int(match[1])
        if identity != JUNK_ID and (identity != DISTRACTOR_ID or role == Role.GALLERY):
            yield f"{folder}/{name}", role, identity, int(match[2])


def _find_labels(root: Path) -> Path | None:
    places = (root / LABELS_NAME, root / "attribute" / LABELS_NAME, root.parent / LABELS_NAME)
    return next((place for place in places if place.is_file()), None)


def _people(ids: list[int], labels_path: Path | None) -> People:
    labels = read_market_labels(labels_path) if labels_path else {}
    if labels_path and not labels.keys() & set(ids):
        raise InputError(f"{labels_path} labels none of this data set's identities. Name the right file.")
    unknown = [UNKNOWN] * len(ATTRIBUTE_NAMES)
    names = [f"{identity:04d}" for identity in ids]
    return People(
        uids=[f"market1501/{name}" for name in names],
        names=names,
        attributes=np.array([labels.get(identity, unknown) for identity in ids], np.int8),
        distractor=ids.index(DISTRACTOR_ID) if DISTRACTOR_ID in ids else None,
    )
