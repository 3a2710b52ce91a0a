import json
import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import Flag, InputError
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.data.samples import Role, first_of_each
from reid.scoring.grid_protocol import GridOptions
from reid.scoring.protocols import choose_trial
from tests.reid.painted import looks, write_hdf5, write_market, write_market_labels


def trial_of(path, seen=(), **options):
    return choose_trial(open_data(path), seen, GridOptions(**options))


@pytest.fixture
def small(tmp_path):
    return write_hdf5(tmp_path / "small.h5", range(4), elevations=(10, 40))


def test_market_drops_junk_keeps_distractors_and_reads_labels_by_name(market, market_labels):
    samples = open_data(market, market_labels).samples
    assert [len(samples.with_role(role)) for role in (Role.TRAIN, Role.QUERY, Role.GALLERY)] == [96, 24, 74]
    assert len(samples.uids) == 48
    for person in (2, 107):
        assert (samples[samples.shows([f"market1501/{person:04d}"])].attributes == looks(person)[0]).all()
    assert (samples[samples.persons == samples.people.distractor].attributes == -1).all()


def test_market_is_found_in_the_unpacked_archive_with_labels_beside_it(tmp_path):
    write_market(tmp_path / "Market-1501-v15.09.15", train=[1, 2], test=[])
    write_market_labels(tmp_path / "market_attribute.mat")
    data = open_data(tmp_path)
    assert (data.samples.attributes >= 0).all()
    with pytest.raises(InputError, match="both query and bounding_box_test"):
        choose_trial(data, (), GridOptions())


def test_wrong_market_files_are_named(tmp_path, market_labels):
    root = write_market(tmp_path / "market", train=[701, 702], test=[])
    with pytest.raises(InputError, match="labels none of"):
        open_data(root, market_labels)
    (tmp_path / "cut.mat").write_bytes(market_labels.read_bytes()[:500])
    with pytest.raises(InputError, match=r"cut\.mat is not Market-1501's attribute file"):
        open_data(root, tmp_path / "cut.mat")
    (root / "bounding_box_train" / "holiday.jpg").touch()
    with pytest.raises(InputError, match=r"holiday\.jpg is not named"):
        open_data(root)


def test_samples_can_be_sent_to_a_worker(views, market):
    for samples in (open_data(views).samples[5:9], open_data(market).samples[5:9]):
        assert np.array_equal(pickle.loads(pickle.dumps(samples)).image(2), samples.image(2))


@pytest.mark.parametrize(("area", "shape"), [(1, (128, 64)), (0.16, (51, 26)), (0.01, (13, 6)), (1e-6, (1, 1))])
def test_shrinking_is_by_area(area, shape):
    assert Shrink(area)(np.zeros((128, 64, 3), np.uint8)).shape[:2] == shape


@given(st.lists(st.integers(0, 4), max_size=30), st.integers(1, 4))
def test_first_of_each(groups, most):
    expected = [groups[:index].count(group) < most for index, group in enumerate(groups)]
    assert first_of_each(np.array(groups), most).tolist() == expected


def test_a_grid_leaves_out_the_querys_direction_for_everyone(small):
    trial = trial_of(small)
    assert set(trial.gallery.columns["distance_m"]) == {6}
    assert set(trial_of(small, gallery_distance_m=12).gallery.columns["distance_m"]) == {12}
    for query in range(len(trial.query)):
        other_azimuth = trial.gallery.columns["azimuth_deg"] != trial.query.columns["azimuth_deg"][query]
        assert np.array_equal(trial.allowed(query), other_azimuth)

    # Features that know the direction and nothing else must be at chance.
    scores = trial.score(*(np.eye(3, dtype=np.float32)[side.cameras] for side in (trial.query, trial.gallery)))
    assert set(scores.candidates) == {16}
    assert scores.rank1 == scores.chance_rank1 == 1 / 4


def test_all_views_from_straight_overhead_are_one_direction(tmp_path):
    trial = trial_of(write_hdf5(tmp_path / "high.h5", range(3), elevations=(30, 90)))
    overhead = np.flatnonzero(trial.query.columns["elevation_deg"] == 90)[0]
    assert np.array_equal(trial.allowed(overhead), trial.gallery.columns["elevation_deg"] == 30)
    with pytest.raises(InputError, match="below 90 degrees"):
        trial_of(write_hdf5(tmp_path / "above.h5", range(3), elevations=(90,)))


def test_the_gallery_is_not_a_distance_at_which_most_people_are_cut_off(small):
    with h5py.File(small, "r+") as file:
        file["crops/flags"][:] = (file["crops/distance_m"][:] == 6) & (file["crops/person"][:] > 1)
    trial = trial_of(small)
    assert (len(trial.gallery.uids), trial.query.columns["distance_m"].min()) == (4, 12)
    assert "nearer crops are left out" in trial.description
    assert len(trial_of(small, gallery_distance_m=6).gallery.uids) == 2


def test_seen_people_and_flagged_crops_are_left_out_and_counted(small):
    with h5py.File(small, "r+") as file:
        file["crops/flags"][-3:] = Flag.DARK
    trial = trial_of(small, seen={"painted/0", "someone else"})
    assert (trial.seen_people, trial.flagged_crops, len(trial.crops)) == (1, 3, 3 * 18 - 3)
    assert "painted/0" not in trial.crops.uids


def test_people_in_different_places_are_refused_unless_overridden(small):
    with h5py.File(small, "r+") as file:
        file["crops/place"][:] = file["crops/person"][:]
    with pytest.raises(InputError, match="--allow-different-places"):
        trial_of(small)
    assert "4 different places" in trial_of(small, allow_different_places=True).description


def test_a_grid_of_altitudes_and_elevations_is_grouped_by_those(small):
    with h5py.File(small, "r+") as file:
        crops = file["crops"]
        crops["planned_altitude_m"][:] = crops["distance_m"][:]
        rise = crops["distance_m"][:] - 0.8 - 0.02 * crops["person"][:]
        crops["planned_distance_m"][:] = rise / np.sin(np.radians(crops["elevation_deg"][:]))
    trial = trial_of(small)
    assert len(set(trial.query.columns["distance_m"])) == 6
    assert len(trial.gallery.uids) == 4


def test_what_cannot_be_ranked_is_refused(small, tmp_path):
    with pytest.raises(InputError, match="at least 2 angles"):
        trial_of(write_hdf5(tmp_path / "front.h5", range(3), azimuths=[0]))
    with pytest.raises(InputError, match="at least 2 people"):
        trial_of(write_hdf5(tmp_path / "one.h5", [1]))
    with pytest.raises(InputError, match="Choose from: 6, 12, 48"):
        trial_of(small, gallery_distance_m=7)
    with h5py.File(mixed := write_hdf5(tmp_path / "mixed.h5", range(3)), "r+") as file:
        file.attrs["plans"] = json.dumps([{"kind": "grid"}, {"kind": "views"}])
    with pytest.raises(InputError, match="share no protocol"):
        trial_of(mixed)


def test_random_views_have_a_query_for_each_camera(views):
    trial = trial_of(views)
    assert (trial.protocol, len(trial.query), len(trial.gallery)) == ("views", 40 * 3, 40 * 6)
    assert trial.allowed(0).sum() == 40 * 6 - 2
