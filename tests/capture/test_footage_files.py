"""Tracks and telemetry. The samples are written for these tests, in the layouts of real files."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsim_capture import InputError
from airsim_capture.storage.footage import number_table
from airsim_capture.storage.footage.identities import cast_tracks
from airsim_capture.storage.footage.telemetry import read_telemetry
from airsim_capture.storage.footage.tracks import read_tracks

NAN = math.nan


def saved(folder, text, name="file.txt", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def listed(tracks):
    return [(int(box["frame"]), int(box["track"]), *box["xyxy"].tolist()) for box in tracks.boxes]


@pytest.mark.parametrize(
    "text",
    [
        "2,7,10,20,30,60\n1,3,5.4,6.6,10.2,20,\n",
        "1,3,5.4,6.6,10.2,20,0.93,-1,-1,-1\r\n2,7,10,20,30,60,0.51,-1,-1,-1",
        "1,3,5.4,6.6,10.2,20,1,4.48,5.5,0\n2,7,10,20,30,60,1,3,2.25,0\n",
        "1 3 5.4 6.6 10.2 20 -1 -1 -1 -1\n\n2  7 10 20 30 60 -1 -1 -1 -1\n",
        "1,3,5.4,6.6,10.2,20,0.9,0,4\n2,7,10,20,30,60,0.8,0,2\n",
        '\ufeffMy tracks\nFrame;ID;Left;Top;Width;Height\n1;3;5,4;6,6;10,2;20\n;;;;;\n"2";"7";10;20;30;60\n',
        "1.0e+00,3.0e+00,5.4,6.6,10.2,2.0e+01\r2,7,10,20,30,60\r",
    ],
)
def test_what_trackers_and_spreadsheets_write_reads_alike(tmp_path, text):
    assert listed(read_tracks(saved(tmp_path, text))) == [(1, 3, 5, 7, 16, 27), (2, 7, 10, 20, 40, 80)]


def test_mot17_gives_pedestrians_with_their_visibility(tmp_path):
    rows = ["1,1,10,10,20,50,1,1,0.25", "1,2,90,10,20,50,0,7,1", "1,3,50,10,80,40,0,3,1", "2,1,-5,10,20,50,1,1,1"]
    tracks = read_tracks(saved(tmp_path, "\n".join(rows)))
    assert (tracks.layout, tracks.left_out) == ("MOT", {"marked as ignored": 2})
    assert tracks.boxes["visible_fraction"].tolist() == [0.25, 1]


def test_visdrone_drops_vehicles_and_whoever_is_in_ignored_regions(tmp_path):
    regions = ["1,0,0,0,100,100,0,0,0,0", "1,1,100,0,100,40,0,0,0,0", "1,2,0,0,100,100,0,0,0,0"]
    dropped = ["1,10,20,20,10,30,1,1,0,0", "1,11,96,30,10,20,1,1,0,0", "1,12,300,0,50,30,1,4,0,0"]
    kept = ["1,13,97,60,10,20,1,2,1,0", "2,10,20,20,10,30,1,1,0,2", "3,10,20,20,10,30,1,1,0,1"]
    tracks = read_tracks(saved(tmp_path, "\n".join(regions + dropped + kept)))
    assert tracks.layout == "VisDrone"
    assert tracks.left_out == {"marked as ignored": 3, "of other classes": 1, "inside ignored regions": 2}
    expected = [(13, True, False), (10, False, True), (10, False, False)]
    assert tracks.boxes[["track", "truncated", "hidden"]].tolist() == expected


def test_a_track_in_two_places_is_dropped_and_a_repeated_row_is_kept_once(tmp_path):
    text = "1,1,0,0,9,9\n1,1,0,0,9,9\n2,1,0,0,9,9\n2,1,50,0,9,9\n3,1,0,0,9,9\n"
    assert [box[0] for box in listed(read_tracks(saved(tmp_path, text)))] == [1, 3]


def test_a_detectors_own_classes_must_be_named(tmp_path):
    path = saved(tmp_path, "1,1,0,0,9,9,0.9,0,-1,-1\n1,2,20,0,30,9,0.9,2,-1,-1\n")
    with pytest.raises(InputError, match="--classes"):
        read_tracks(path)
    assert read_tracks(path, [0]).boxes["track"].tolist() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("1,-1,5,5,9,9,0.9,-1,-1,-1", "detections"),
        ("684,8,273,116,0,0,0,0\n406,119,26,70,1,1,0,0", "detections in one picture"),
        ("0 0.5 0.5 0.1 0.2", "only 5 columns"),
        ("1,1,0.5,0.5,0.1,0.2", "shares of the frame"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,9,9", "'x2' out of place"),
        ("frame,id,cx,cy,w,h\n1,1,5,5,9,9", "'cx' out of place"),
        ("id,frame,x,y,w,h\n1,1,5,5,9,9", "'id' out of place"),
        ("1,1,5,5,9,9\n2,1,5,nan,9,9", "line 2: 'nan' is no plain number"),
        ("1,1,5,5,9,9\n2,1,5,5,9,9\n3,1,5", "line 3: 3 values"),
        ('1\t1\t5\t5\t9\t9\n2\t1\t"1,005"\t5\t9\t9', "line 2: .* is no plain number"),
        ("1,1,5,5,9,9,1,4,0,0", "Its classes are 4"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_tracks(saved(tmp_path, text))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 8000).map(lambda eighths: eighths / 8), min_size=6, max_size=6), min_size=1),
    st.sampled_from([",", ", ", ";", "\t", " "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_numbers_survive_any_separator_and_piece(tmp_path_factory, rows, separator, newline):
    path = saved(tmp_path_factory.getbasetemp(), newline.join(separator.join(map(str, row)) for row in rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(number_table, "PIECE_CHARACTERS", 100)
        assert number_table.read_number_table(path, "six numbers").rows.tolist() == rows


def subtitles(*bodies):
    cues = (f"{n + 1}\r\n00:00:0{n},000 --> 00:00:0{n + 1},000\r\n{body}\r\n\r\n" for n, body in enumerate(bodies))
    return "".join(cues)


@pytest.mark.parametrize(
    ("body", "altitude_m", "pitch_deg"),
    [
        ("[focal_len: 24.00] [rel_alt: 31.500 abs_alt: 412.250] [ct: 5200] </font>", 31.5, NAN),
        ("[rel_alt: -1.200 abs_alt: 80.0] [gb_yaw: 10.0 gb_pitch: -47.5 gb_roll: 0.0]", -1.2, 47.5),
        ("HOME(1.5,2.5) 2020.01.02 03:04:05\r\nGPS(1.5,2.5,17) BAROMETER:22.4\r\nISO:100", 22.4, NAN),
        ("GPS(1.5,2.5,60.0M) BAROMETER:12.5M", 12.5, NAN),
        ("GPS(1.5,2.5,17) Hb:8.1 Hs:8.3", 8.1, NAN),
        ("F/2.8, SS 100, GPS (1.5, 2.5, 17), D 90.00m, H 100.00ft, H.S 3.00ft/s", 30.48, NAN),
        (
            "HOME (1.5, 2.5, 7.0m), D 9.0m, H 15.25m, H.S 1.0m/s, F.PRY (-3.0°, 1.0°, 5.0°), G.PRY (-60.0°, 0°, 5°)",
            15.25,
            60,
        ),
        ("[iso : 100] [shutter : 1/200.0]", NAN, NAN),
    ],
)
def test_dji_subtitles_give_the_height_above_take_off_and_the_gimbals_pitch(tmp_path, body, altitude_m, pitch_deg):
    telemetry = read_telemetry(saved(tmp_path, subtitles(body), "DJI_0001.SRT"))
    assert np.array_equal(telemetry.read_at(0.5), (altitude_m, pitch_deg), equal_nan=True)
    assert (telemetry.note is None) == (not math.isnan(altitude_m))


def test_an_altitude_of_unknown_origin_needs_the_ground(tmp_path):
    path = saved(tmp_path, subtitles("[longtitude : 2.5] [altitude: 240.500000] </font>"), "a.srt")
    assert math.isnan(read_telemetry(path).read_at(0)[0])
    assert "--ground" in read_telemetry(path).note
    assert read_telemetry(path, 200).read_at(0)[0] == 40.5


def test_tracks_that_nobody_recognised_are_not_one_person(tmp_path):
    tracks = read_tracks(saved(tmp_path, "".join(f"{track},{track},5,5,10,20\n" for track in range(1, 7))))
    table = saved(tmp_path, "track,identity\n1,ada\n2,Ada\n3,Unknown\n4,Unknown\n5,-1\n6,-1\n", "who.csv")
    assert list(cast_tracks(tracks.boxes, "flight", "0", table).rows.values()) == [0, 0, 1, 2, 3, 4]


def test_subtitles_are_interpolated_but_never_extended_or_read_from_half_a_number(tmp_path):
    text = subtitles("BAROMETER:10.0", "BAROMETER:20.0", "BAROMETER:31.5")
    whole, cut = (read_telemetry(saved(tmp_path, it, "a.srt")) for it in (text, text[: text.index("1.5")]))
    assert np.array_equal([whole.read_at(s)[0] for s in (0.25, 2.9, 3.5)], [12.5, 31.5, NAN], equal_nan=True)
    assert np.array_equal([cut.read_at(s)[0] for s in (1, 2)], [20, NAN], equal_nan=True)


@pytest.mark.parametrize(
    "text",
    [
        "time_s,altitude_m,pitch_deg\n0,30.48,30\n2,60.96,60\n",
        "Flight 3\n\nTime (ms);Altitude (ft);Pitch;Gimbal pitch (deg)\n2000;200,0;3;-60\n0;100;2;-30\n",
        "frame\talt\tpitch\n0\t30.48\t-30\n2\t60.96\t-60\n",
    ],
)
def test_tables_may_differ_in_units_and_in_the_sign_of_down(tmp_path, text):
    assert read_telemetry(saved(tmp_path, text, "log.csv", "utf-16")).read_at(1) == (45.72, 45)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", "", "no subtitles with times"),
        ("a.srt", subtitles("H 1m", "H 2m") * 2, "start again"),
        ("a.csv", "altitude_m\n3", "'frame' column"),
        ("a.csv", "frame,altitude_yd\n1,3", "`altitude_m`"),
        ("a.csv", 'time_s,altitude_m\n0,3.5\n"1,200",4', "line 3: '1,200' may be in thousands"),
        ("a.csv", "frame,altitude_m\n1,high", "line 2: altitude_m"),
        ("a.csv", "frame,altitude_m\n1,3\n1,4", "line 3: frame 1 stands twice"),
    ],
)
def test_bad_telemetry_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_telemetry(saved(tmp_path, text, name))
