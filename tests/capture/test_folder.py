import csv
import errno
import json

import pytest

from airsim_capture import Flag, InputError, SimulatorError, StorageError
from airsim_capture.control.verify import verify
from airsim_capture.geometry.camera import Lens
from airsim_capture.people.person import Person
from airsim_capture.storage import crop_files
from airsim_capture.storage.folder import CaptureFolder
from airsim_capture.storage.folder_writer import hold_folder
from airsim_capture.storage.journal import ENTRY
from airsim_capture.storage.relabel import relabel
from tests.capture.cardboard import CAST, Cardboard, capture, contents, failing_at, grid

ADA_WITH_HAT = CAST[0].model_copy(update={"attributes": CAST[0].attributes.model_copy(update={"hat": True})})


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    capture(folder, threads=1)
    return contents(folder)


def table(folder):
    with (folder / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_file_names_and_table_carry_labels_and_camera(tmp_path):
    assert capture(tmp_path).captured == 12
    row = table(tmp_path)[3]
    assert row["file"] == "images/ada/ada_az090_d008_alt004.84_el030.png"
    assert (tmp_path / row["file"]).is_file()
    assert [row[name] for name in ("name", "gender", "hat", "upyellow", "box_source")] == ["ada", "1", "0", "1", "mask"]
    assert [float(row[name]) for name in ("azimuth_deg", "distance_m", "altitude_m", "focal_px")] == [90, 8, 4.84, 160]
    assert verify(tmp_path).ok


@pytest.mark.parametrize("thread_safe", [True, False])
def test_threads_change_no_byte(tmp_path, whole, thread_safe):
    capture(tmp_path, simulator=Cardboard(thread_safe), threads=5)
    assert contents(tmp_path) == whole


@pytest.mark.parametrize("error", [SimulatorError, KeyboardInterrupt])
def test_a_stopped_capture_keeps_every_taken_view(tmp_path, whole, error):
    with pytest.raises(error):
        capture(tmp_path, simulator=failing_at(8, error=error))
    assert (verify(tmp_path).crops, verify(tmp_path).missing) == (7, 5)
    assert capture(tmp_path).captured == 5
    assert contents(tmp_path) == whole


@pytest.mark.parametrize("entries", [0, 0.5, 4, 11.9])
def test_a_torn_journal_resumes(tmp_path, whole, entries):
    capture(tmp_path)
    (tmp_path / "journal.bin").write_bytes(whole["journal.bin"][: int(entries * ENTRY.itemsize)])
    assert capture(tmp_path).already_there == int(entries)
    assert contents(tmp_path) == whole


def test_lost_short_and_zeroed_files_and_damaged_entries_are_retaken(tmp_path):
    capture(tmp_path)
    first, second, third = sorted((tmp_path / "images" / "ada").iterdir())[:3]
    first.unlink()
    second.write_bytes(b"")
    third.write_bytes(bytes(third.stat().st_size))
    journal = bytearray((tmp_path / "journal.bin").read_bytes())
    journal[5 * ENTRY.itemsize + 30] ^= 1
    (tmp_path / "journal.bin").write_bytes(journal)
    assert (verify(tmp_path).faulty, verify(tmp_path).missing) == (3, 1)
    assert capture(tmp_path).captured == 4
    assert verify(tmp_path).ok


def test_a_failed_view_is_recorded_and_retried(tmp_path):
    result = capture(tmp_path, simulator=failing_at(2))
    assert (result.captured, result.failed) == (11, 1)
    failure = json.loads((tmp_path / "failures.jsonl").read_text())
    assert failure == {"person": "ada", "view": "az000_d008_alt004.84_el030", "reason": "The frame was empty."}
    assert capture(tmp_path).captured == 1
    assert not (tmp_path / "failures.jsonl").exists()


def test_a_full_disk_gives_one_message_and_loses_nothing(tmp_path, whole, monkeypatch):
    write = crop_files._write

    def write_until_full(path, content):
        if "ben_az090" in path:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(crop_files, "_write", write_until_full)
        with pytest.raises(StorageError, match="No space left on device"):
            capture(tmp_path)
    assert capture(tmp_path).already_there >= 6
    assert contents(tmp_path) == whole


def test_people_and_views_can_be_added(tmp_path):
    capture(tmp_path)
    assert capture(tmp_path, people=CAST[1:3]).captured == 6
    result = capture(tmp_path, grid(distances_m=(8, 12)), people=CAST[:1])
    assert (result.captured, result.already_there, result.crops) == (3, 3, 21)
    assert verify(tmp_path).ok


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"plan": grid(lens=Lens(320, 240, 60))}, "another camera .*: hfov_deg is 90.0, not 60"),
        ({"plan": grid(seed=1)}, "another --seed: 0, not 1"),
        ({"plan": grid(keep=("depth",))}, "another --keep"),
        ({"plan": grid(control=True)}, "another --control"),
        ({"people": [ADA_WITH_HAT]}, "hat: false, not true"),
        ({"people": [CAST[0].model_copy(update={"height_m": 1.5})]}, "height_m 1.68, not 1.5"),
        ({"people": [CAST[0].model_copy(update={"name": "Ada"})]}, "name 'ada', not 'Ada'"),
        ({"simulator": type("Other", (Cardboard,), {"name": "other"})()}, "another simulator"),
    ],
)
def test_changes_are_refused_and_touch_nothing(tmp_path, whole, changes, message):
    capture(tmp_path)
    with pytest.raises(InputError, match=message):
        capture(tmp_path, **changes)
    assert contents(tmp_path) == whole


def test_a_second_writer_is_refused(tmp_path):
    with hold_folder(tmp_path), pytest.raises(StorageError, match="Another process"):
        capture(tmp_path)


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match=r"manifest\.csv would be overwritten"):
        capture(tmp_path)
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_a_newer_folder_is_refused(tmp_path):
    (tmp_path / "capture.json").write_text('{"format_version": 2, "novel": true}')
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        verify(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"), [("{", "["), ('"format_version":1', '"format_version":1e999'), ('"people":[0,1]', '"people":[0,2]')]
)
def test_a_damaged_header_is_named(tmp_path, whole, old, new):
    (tmp_path / "capture.json").write_text(whole["capture.json"].decode().replace(old, new))
    with pytest.raises(InputError, match=r"capture\.json is damaged.*Restore"):
        verify(tmp_path)


def test_relabelling_changes_labels_but_not_who_is_drawn(tmp_path):
    capture(tmp_path)
    result = relabel(tmp_path, [ADA_WITH_HAT, Person(name="ben")])
    assert (result.changed, result.unlisted) == (["ada"], ["ben"])
    assert table(tmp_path)[0]["hat"] == "1"
    with hold_folder(tmp_path) as writer:
        assert writer.enrol("cardboard", grid(), [ADA_WITH_HAT]) == [CAST[0]]


def test_relabelling_finds_people_captured_under_their_actors_name(tmp_path):
    capture(tmp_path, people=[Person(name="BP_Ben_C_1")])
    assert relabel(tmp_path, CAST).changed == ["BP_Ben_C_1"]
    assert tuple(CaptureFolder(tmp_path)[0].attributes) == CAST[1].attributes.vector()


def test_names_stay_text_in_paths_and_tables(tmp_path):
    capture(tmp_path / "out", people=[Person(name=name) for name in ("../up", "=1+1", "NUL", "Zoë")])
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert {row["name"] for row in table(tmp_path / "out")} == {"../up", "'=1+1", "NUL", "Zoë"}
    assert verify(tmp_path / "out").ok


@pytest.mark.parametrize(
    ("simulator", "distance", "flags"),
    [
        (Cardboard(), 4, Flag(0)),
        (Cardboard(), 1, Flag.TRUNCATED),
        (Cardboard(background=5), 4, Flag.DARK),
    ],
)
def test_flags(tmp_path, simulator, distance, flags):
    capture(tmp_path, grid(distances_m=(distance,)), simulator=simulator)
    assert {crop.flags for crop in CaptureFolder(tmp_path)} == {flags}


def test_a_control_has_one_window_and_pose_for_everyone(tmp_path):
    capture(tmp_path, grid(control=True, azimuths_deg=(0,), distances_m=(4,)), people=CAST)
    crops = list(CaptureFolder(tmp_path))
    assert len({crop.uid for crop in crops}) == 10
    assert len({(crop.box_xyxy, crop.image.tobytes(), crop.world_to_camera.tobytes()) for crop in crops}) == 1
