"""The readers of real data sets, on small folders in their published layouts."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsim_capture import ATTRIBUTE_NAMES, InputError, encode_png
from reid.data.opening import open_data, some_people, training_split
from reid.data.pickles import read_pickle
from reid.data.samples import Role
from reid.scoring.grid_protocol import GridOptions
from reid.scoring.protocols import choose_trial

TABLE = """\
path,identity,camera,role,altitude,pitch,upper_color,hat,weather
a/0.png,007,1,query,20.5,-45,red,,sun
a/1.png,7,2,gallery,,30,Red,yes,rain
a/2.png,8,1,query,40,,,,sun
a/3.png,8,2,gallery,60,90,,no,
a/4.png,-1,2,gallery,60,90,,,sun
a/5.png,distractor,2,gallery,60,90,,,sun
a/6.png,9,1,train,60,90,grey,,sun
"""


def put(root, *names):
    for index, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encode_png(np.full((20 + index, 8, 3), index, np.uint8)))


def counts(data):
    return [len(data.samples.with_role(role)) for role in (Role.TRAIN, Role.QUERY, Role.GALLERY)]


def matches(data):
    trial = choose_trial(data, (), GridOptions())
    same = trial.query.persons[:, None] == trial.gallery.persons
    return [int((same[query] & trial.allowed(query)).sum()) for query in range(len(trial.query))]


@pytest.fixture
def table(tmp_path):
    put(tmp_path / "mine", *(f"a/{index}.png" for index in range(7)))

    def write(text=TABLE, encoding="utf-8"):
        (tmp_path / "mine" / "crops.csv").write_text(text, encoding)
        return open_data(tmp_path / "mine" / "crops.csv")

    return write


@pytest.mark.parametrize("as_saved", [False, True])
def test_a_table_gives_roles_geometry_and_labels(table, as_saved):
    data = table(TABLE.replace(",", ";").replace("20.5", "20,5").replace("/", "\\"), "utf-16") if as_saved else table()
    samples = data.samples
    assert (counts(data), matches(data), samples.uids) == ([1, 2, 3], [1, 1], ["mine/7", "mine/8", "mine/9"])
    assert (data.synthetic, data.nominal_heights, samples.pixel_heights.tolist()) == (
        False,
        False,
        [20, 21, 22, 23, 25, 26],
    )
    np.testing.assert_equal(samples.columns["altitude_m"][:3], [20.5, np.nan, 40])
    np.testing.assert_equal(samples.columns["pitch_deg"][:3], [45, 30, np.nan])
    labels = dict(zip(ATTRIBUTE_NAMES, samples.attributes[0], strict=True))
    assert [labels[name] for name in ("upred", "upblue", "hat", "bag")] == [1, 0, 1, -1]
    assert samples.columns["weather"][:2].tolist() == ["sun", "rain"]
    assert "1 crops of identity -1" in data.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("identity", "identty", "no identity column"),
        ("007,1,query", "007,1,probe", "line 2: role must be"),
        ("20.5", "high", "line 2: altitude_m must be a number"),
        ("20.5", '"1,200"', "thousands or decimals"),
        ("Red", "blue", "line 3: upred differs"),
        ("Red", "reddish", "line 3: upper_color"),
        ("a/2.png,8,1", "a/2.png,8,", "line 4: camera is empty"),
        ("a/3.png", "a/2.png", "another identity or camera on line 4"),
        ("a/3.png", "./a/2.png", "another identity or camera on line 4"),
        ("a/3.png", "a/gone.png", r"gone\.png, which cannot be read"),
        ("weather", "pid", "both mean identity"),
        ("upper_color,hat", "upred,hat", "coded 1, 2"),
    ],
)
def test_a_wrong_table_names_its_line(table, old, new, message):
    with pytest.raises(InputError, match=message):
        table(TABLE.replace(old, new, 1))


def test_a_slip_of_spelling_makes_no_new_camera_or_person(table):
    text = "path,identity,camera,uid\na/0.png,ada,gate,\na/1.png,ada,Gate,\na/2.png,ada,drone,\na/3.png,bo,gate,\n"
    assert matches(table(text)) == [1, 2, 0]
    for old, new, message in [("ada,drone", "Ada,drone", "only in case"), ("drone,", "drone,x", "uid either here")]:
        with pytest.raises(InputError, match=f"line 4: .*{message}"):
            table(text.replace(old, new))


def test_tracks_of_one_video_give_an_upper_bound(table):
    text = "path,identity,track,video\na/0.png,ada,1,low\na/1.png,ada,2,high\na/2.png,bo,3,low\n"
    trials = [choose_trial(table(it), (), GridOptions()) for it in (text, text.replace("high", "low"))]
    assert [trial.upper_bound for trial in trials] == [False, True]


def test_in_one_cameras_table_a_track_is_never_matched_with_itself(table):
    rows = "".join(
        f"a/{index}.png,{person},1,{track}\n" for index, (person, track) in enumerate(["a1", "a1", "a2", "b3", "b3"])
    )
    assert matches(table("path,identity,camera,track\n" + rows)) == [1, 1, 2]
    with pytest.raises(InputError, match="Join tracks into identities"):
        matches(table("path,identity,camera,track\n" + rows.replace("a,1,2", "c,1,2")))


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_prai(tmp_path, protocol):
    names = [f"{person:08d}_{camera:04d}_00000000.jpg" for person in (1, 2, 3) for camera in (0, 1)]
    put(tmp_path / "images", *names)
    lists = {"trainval_im_names": np.array(names[:2]), "test_im_names": list(np.array(names[2:]))}
    (tmp_path / "partitions.pkl").write_bytes(pickle.dumps(lists | {"test_marks": np.array([0, 1, 0, 2])}, protocol))
    data = open_data(tmp_path)
    assert (counts(data), matches(data), data.samples.uids[0]) == ([2, 2, 2], [1, 1], "prai1581/00000001")


def test_a_pickle_can_run_nothing(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content, message in [(Maker(), "asks to run"), (np.array([{}], object), "array of type")]:
        (tmp_path / "lists.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(InputError, match=message):
            read_pickle(tmp_path / "lists.pkl")
    assert not (tmp_path / "made").exists()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(-99, 99), max_size=6), st.sampled_from(["<i2", ">i8", "<f4", "U3"]), st.integers(0, 5))
def test_pickled_arrays_come_back_as_lists(numbers, dtype, protocol):
    array = np.array([numbers, numbers[::-1]]).astype(dtype).T
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "it.pkl").write_bytes(pickle.dumps([array, *array.ravel()], protocol))
        assert read_pickle(Path(folder) / "it.pkl") == [array.tolist(), *array.ravel().tolist()]


@pytest.mark.parametrize("folders", [("train", "test"), ("mask_train_v2", "mask_test_v2")])
def test_msmt_keeps_apart_the_ids_that_start_again(tmp_path, folders):
    root = tmp_path / "MSMT17_V1"
    for name, folder, camera in (("train", folders[0], 1), ("query", folders[1], 2), ("gallery", folders[1], 15)):
        files = [f"{person:04d}/{person:04d}_000_{camera:02d}_0303morning_0015_0.jpg" for person in (0, 1)]
        put(root / folder, *files)
        (root / f"list_{name}.txt").write_text("".join(f"{file} {person}\r\n" for person, file in enumerate(files)))
    data = open_data(tmp_path)
    assert (counts(data), matches(data), len(data.samples.uids)) == ([2, 2, 2], [1, 1], 4)


def agreid_names(camera):
    return [f"P0001T04041A{altitude}C{camera}F31.jpg" for altitude in (0, 2)]


def test_agreid_v1_has_two_protocols(tmp_path):
    put(tmp_path / "bounding_box_train", "P0002T04041A0C0F1.jpg")
    for folder in ("query_all_c0", "query_all_c3", "bounding_box_test_all_c0", "bounding_box_test_all_c3"):
        put(tmp_path / folder, *agreid_names(folder[-1]))
    for protocol, camera in ((None, "0"), ("cctv-to-aerial", "3")):
        data = open_data(tmp_path, protocol=protocol)
        queries = data.samples.with_role(Role.QUERY)
        assert (counts(data), matches(data), set(queries.columns["camera"])) == ([1, 2, 2], [1, 1], {camera})
        assert queries.columns["altitude_level"].tolist() == [0, 2]
    with pytest.raises(InputError, match="has aerial-to-cctv, cctv-to-aerial"):
        open_data(tmp_path, protocol="aerial-to-wearable")


def test_agreid_v2_follows_its_lists(tmp_path):
    root = tmp_path / "AG-ReID.v2"
    listed = [f"{role}/P1/{name}" for role, camera in (("query", 0), ("gallery", 2)) for name in agreid_names(camera)]
    put(root, "train_all/P2/P0002T04041A0C0F1.jpg", "gallery/P1/P0001T04041A0C3F1.jpg", *listed)
    (tmp_path / "exp2_aerial_to_wearable.txt").write_text("\n".join(listed))
    data = open_data(root, protocol="aerial-to-wearable")
    assert (counts(data), matches(data)) == ([1, 2, 2], [1, 1])
    with pytest.raises(InputError, match=r"exp1_aerial_to_cctv\.txt is neither"):
        open_data(root)


def test_only_market_1501_has_its_uids(tmp_path, market):
    put(
        tmp_path / "campus",
        *(
            f"{folder}/000{person}_c{len(folder)}_1.png"
            for folder in ("query", "bounding_box_test")
            for person in (0, 1)
        ),
    )
    other = open_data(tmp_path / "campus")
    assert (other.samples.uids, other.nominal_heights, matches(other)) == (
        ["campus/0000", "campus/0001"],
        False,
        [1, 1],
    )
    assert open_data(Path(shutil.copytree(market, tmp_path / "renamed"))).samples.uids[0] == "market1501/0001"


def export_as_market(file, out):
    command = [sys.executable, "-m", "airsim_capture.cli", "export", file, "--format", "market", "--out", out]
    subprocess.run(command, check=True, capture_output=True)


def test_an_exported_grid_stays_an_upper_bound(tmp_path, orbit):
    export_as_market(orbit, tmp_path / "m")
    assert choose_trial(open_data(tmp_path / "m"), (), GridOptions()).upper_bound
    header, *rows = (line.split(",") for line in (tmp_path / "m" / "crops.csv").read_text().splitlines())
    for azimuth, row in enumerate(rows):
        row[header.index("azimuth_deg")] = str(azimuth)
    (tmp_path / "m" / "crops.csv").write_text("\n".join(map(",".join, [header, *rows])))
    assert not choose_trial(open_data(tmp_path / "m"), (), GridOptions()).upper_bound


def test_an_exported_folder_keeps_its_people_and_its_origin(tmp_path, views):
    export_as_market(views, tmp_path / "m")
    exported, original = open_data(tmp_path / "m"), open_data(views).samples
    assert (exported.synthetic, exported.nominal_heights, exported.samples.uids) == (True, False, original.uids)
    assert np.array_equal(exported.samples.people.attributes, original.people.attributes)
    assert set(zip(exported.samples.pixel_heights, exported.samples.columns["distance_m"], strict=True)) == {
        (64, 6),
        (32, 12),
    }
    assert min(matches(exported)) > 0
    listed = open_data(tmp_path / "m" / "crops.csv")
    assert (listed.synthetic, sorted(listed.samples.uids)) == (True, original.uids)
    with pytest.raises(InputError, match="its own copy"):
        choose_trial(open_data(views), (), GridOptions(), exported)


def test_the_training_split_holds_no_test_person(market):
    tuning = training_split(open_data(market))
    assert tuning.samples.uids == [f"market1501/{person:04d}" for person in range(1, 25)]
    assert set(matches(tuning)) == {3}
    assert set(some_people(tuning, 3, Role.ANY).samples.uids) < set(some_people(tuning, 9, Role.ANY).samples.uids)
