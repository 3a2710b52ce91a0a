import csv
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from airsim_capture import InputError, read_exported_folder, read_rgb
from airsim_capture.people.manifests import load_manifest
from airsim_capture.storage.coco_export import export_coco, run_lengths
from airsim_capture.storage.export import export_hdf5
from airsim_capture.storage.folder import CaptureFolder
from airsim_capture.storage.market_export import export_market
from airsim_capture.storage.splits import choose_queries, fold_cameras
from tests.capture.cardboard import CAST, capture, contents, grid

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


@pytest.fixture(scope="module")
def orbit(tmp_path_factory):
    """Eight cameras; at 1 m the frame cuts everyone off."""
    folder = tmp_path_factory.mktemp("orbit")
    capture(folder, grid(azimuths_deg=range(0, 360, 45), distances_m=(1, 4, 8)), CAST[:4])
    return folder


def named(folder):
    """As torchreid's and fast-reid's loaders read the names."""
    return [tuple(map(int, re.search(r"([-\d]+)_c(\d)", path.name).groups())) for path in folder.glob("*.jpg")]


def test_market_splits_by_person_and_gives_every_query_a_match(orbit, tmp_path):
    result = export_market([orbit, orbit], tmp_path)
    train, query, gallery = (named(tmp_path / name) for name in ("bounding_box_train", "query", "bounding_box_test"))
    assert (len(train), len(query), len(gallery)) == (32, 12, 20)
    assert (result.crops, result.repeats) == (64, 96)
    assert "Left out 32 flagged" in result.notes[0]
    assert {person for person, _ in train}.isdisjoint(person for person, _ in query + gallery)
    assert {camera for _, camera in train + query + gallery} == {1, 2, 3, 4, 5, 6}
    assert all(any(other == person and seen_by != camera for other, seen_by in gallery) for person, camera in query)


def test_market_keeps_pixels_labels_and_origin(orbit, tmp_path):
    export_market([orbit], tmp_path, test_share=0, most_people=3)
    side, crops = read_exported_folder(tmp_path), CaptureFolder(orbit)
    assert side.synthetic
    expected = [(number, person.uid, person.attributes.vector()) for number, person in enumerate(CAST[:3], 1)]
    assert [(person.id, person.uid, tuple(person.attributes)) for person in side.people] == expected
    assert [it.attributes for it in load_manifest(tmp_path / "attributes.csv")] == [it.attributes for it in CAST[:3]]
    with (tmp_path / "crops.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row, crop in zip(rows, [crop for crop in crops if not crop.flags and crop.person < 3], strict=True):
        assert np.abs(read_rgb(tmp_path / row["path"]).astype(int) - crop.person_image).mean() < 2
        assert (int(row["pixel_height"]), float(row["distance_m"])) == (crop.pixel_height, crop.planned_distance_m)
        assert (row["role"], row["pitch_deg"]) == ("train", "")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=30))
def test_queries_have_matches_and_folding_never_splits_a_camera(crops):
    persons, cameras = np.array(crops, np.int32).T
    folded = fold_cameras(persons, cameras, 6)
    assert folded.max() < 6
    assert len(set(zip(persons, cameras, folded, strict=True))) == len(set(crops))
    queries = choose_queries(persons, folded, np.arange(len(crops)))
    gallery = np.delete(np.arange(len(crops)), queries)
    assert all(((persons[gallery] == persons[it]) & (folded[gallery] != folded[it])).any() for it in queries)
    assert set(persons[queries]) == {person for person in persons if len(set(folded[persons == person])) > 1}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(bool, st.tuples(st.integers(1, 70), st.integers(1, 30))))
def test_run_lengths_are_pycocotools_own(mask):
    mask = mask.astype(np.uint8)
    assert run_lengths(mask) == coco_masks.encode(np.asfortranarray(mask))["counts"].decode()


@pytest.mark.parametrize("keep", [(), ("frames",)])
def test_pycocotools_reads_boxes_and_masks(tmp_path, keep):
    capture(tmp_path / "orbit", grid(keep=keep))
    export_coco([tmp_path / "orbit"], tmp_path / "coco")
    coco = COCO(tmp_path / "coco" / "annotations.json")
    for annotation, crop in zip(coco.loadAnns(coco.getAnnIds()), CaptureFolder(tmp_path / "orbit"), strict=True):
        image, mask = coco.imgs[annotation["image_id"]], coco.annToMask(annotation)
        pixels = read_rgb(tmp_path / "coco" / "images" / image["file_name"])
        size = (240, 320) if keep else crop.person_image.shape[:2]
        assert pixels.shape[:2] == mask.shape == (image["height"], image["width"]) == size
        assert np.array_equal(mask, pixels[..., 1] < 16)
        assert annotation["area"] == np.count_nonzero(crop.mask)
        assert annotation["bbox"] == coco_masks.toBbox(annotation["segmentation"]).tolist()
        assert list(annotation["attributes"].values()) == crop.attributes.tolist()


def test_only_an_earlier_export_is_ever_replaced(orbit, tmp_path):
    out = tmp_path / "out"
    export_market([orbit], out, most_people=1)
    with pytest.raises(InputError, match="--overwrite"):
        export_market([orbit], out)
    export_coco([orbit], out, overwrite=True)
    assert json.loads((out / "dataset.json").read_text())["layout"] == "coco"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    (out / "notes.txt").write_text("mine")
    before = contents(out), contents(orbit)
    for folder in (out, orbit):
        with pytest.raises(InputError, match="which no export wrote"):
            export_market([orbit], folder, overwrite=True)
    assert (contents(out), contents(orbit)) == before


def test_the_card_gives_counts_options_and_terms_and_spares_a_users_file(orbit, tmp_path):
    card = tmp_path / "data.card.md"
    export_hdf5([orbit], tmp_path / "data.h5", card=card)
    hats = sum(person.attributes.hat for person in CAST[:4])
    for fact in ("People | 4 |", "Crops | 96 |", "truncated | 32 |", "1 to 8 |", f"true | {hats} |", "## Licences"):
        assert fact in card.read_text()
    assert "    distances_m: [1.0, 4.0, 8.0]" in card.read_text()
    card.write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        export_hdf5([orbit], tmp_path / "data.h5", card=card, overwrite=True)
