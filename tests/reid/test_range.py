import json
import math
from dataclasses import replace
from itertools import combinations

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reid
from airsim_capture import InputError, Lens
from airsim_capture.people.casts import random_person
from airsim_capture.planning.preset import load_preset
from reid.data.opening import open_data
from reid.experiments.bins import Binning, split_into_bins
from reid.experiments.evaluation import Ranking
from reid.experiments.range import Question, restate
from reid.experiments.reach import reach_curves
from reid.experiments.sweeps import unchanged_stage
from reid.features.extraction import Extractor
from reid.results.robustness import load_robustness
from reid.scoring.grid_protocol import GridOptions
from reid.scoring.intervals import Resampler
from reid.scoring.limits import farthest_meeting
from reid.scoring.protocols import choose_trial
from reid.scoring.standings import StandingsRecorder
from tests.reid.painted import write_hdf5

FOCAL_PX = 240
PEOPLE = range(500, 540)


@pytest.fixture(scope="module")
def street(shelf):
    with h5py.File(write_hdf5(shelf / "street.h5", PEOPLE[::-1], "views", (0, 90), (5,)), "r+") as file:
        file["crops/camera"][:] += 100
    return shelf / "street.h5"


@pytest.fixture(scope="module")
def far(shelf):
    with h5py.File(write_hdf5(shelf / "far.h5", PEOPLE, "grid", (0, 180), (6, 24, 96, 384), (30, 60)), "r+") as file:
        file["crops/intrinsics"][:, 0, 0] = FOCAL_PX
    return shelf / "far.h5"


@pytest.fixture(scope="module")
def sweep(shelf, far, street, model, reid_command):
    harder = "--gallery-data", street, "--degrade", "security"
    assert "degraded" in reid_command("robustness", far, *harder, "--model", model, "--out", shelf / "harder").out
    return shelf / "harder"


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from(["same_person", "everyone"]))
def test_smaller_galleries_equal_the_mean_over_all_of_them(seed, size, exclude):
    random = np.random.default_rng(seed)
    ids, cameras = np.arange(18) % 6, np.arange(18) // 6
    distances = random.integers(0, 6, (6, 18)).astype(np.float32)
    recorder = StandingsRecorder((ids[:6], ids, cameras[:6], cameras), exclude, None)
    list(recorder.watch(iter([distances[:4], distances[4:]])))
    rights = []
    for chosen in map(list, combinations(range(6), size)):
        kept = np.isin(ids, chosen)
        some = distances[chosen][:, kept], chosen, ids[kept], [0] * size, cameras[kept]
        rights.append(reid.score(*some, exclude=exclude).rank1)
    assert recorder.standings().chances_of_first(size).mean() == pytest.approx(np.mean(rights))


def test_true_accepts_are_at_the_stated_false_ones():
    ids, distances = np.arange(300), np.random.default_rng(0).random((300, 300), np.float32)
    distances[ids, ids] = np.linspace(0, 0.04, 300)
    recorder = StandingsRecorder((ids, ids, ids * 0, ids * 0 + 1), "same_person", None)
    list(recorder.watch(iter([distances])))
    assert recorder.standings().accepted(0.01).mean() == pytest.approx(0.25, abs=0.03)
    assert recorder.standings().accepted(1e-6) is None


@pytest.mark.parametrize(
    ("lows", "expected"),
    [([0.95, 0.85], 0.5), ([0.95, 0.92], 1), ([0.89, 0.88], None), ([0.89, 0.95, 0.85], 1.5), ([1, 0.8, 0.95], 0.5)],
)
def test_the_limit_is_where_the_lower_end_meets_the_target(lows, expected):
    assert farthest_meeting([low + 0.03 for low in lows], lows, 0.9) == pytest.approx(expected)


def test_another_captures_gallery_is_matched_by_uid(sweep, far, street, model):
    results, loaded = load_robustness(sweep), reid.load_model(model)
    sides = [open_data(path).samples for path in (far, street)]
    sides[0] = sides[0][sides[0].columns["distance_m"] == 96]
    query, gallery = (loaded.embed(map(it.image, range(len(it)))) for it in sides)
    uids = [np.array(it.people.uids)[it.persons] for it in sides]
    assert results.levels[2].rank1 == pytest.approx((uids[1][(query @ gallery.T).argmax(axis=1)] == uids[0]).mean())
    assert (results.protocol, results.upper_bound, results.gallery_data) == ("across", False, "street.h5")
    assert results.degraded.levels[1].map < results.levels[1].map
    assert "Rank-1, degraded" in (sweep / "report.html").read_text(encoding="utf-8")


def test_another_gallery_cannot_leak(far, street, views):
    grids = choose_trial(open_data(far), (), GridOptions(), open_data(far))
    assert grids.upper_bound
    assert grids.allowed(0).sum() == len(grids.gallery) / 2
    same = choose_trial(open_data(street), (), GridOptions(), open_data(street))
    assert not any(same.allowed(query)[query] for query in range(len(same.query)))
    with pytest.raises(InputError, match="shows none of the tested people"):
        choose_trial(open_data(far), (), GridOptions(), open_data(views))


def test_the_across_preset_shows_a_grids_people(tmp_path, far):
    variety = load_preset("across").people
    assert all(random_person(7, index, 0, variety) == random_person(7, index) for index in range(10))
    some = write_hdf5(tmp_path / "some.h5", PEOPLE[:30], "views", distances=(6,))
    trial = choose_trial(open_data(far), (), GridOptions(), open_data(some))
    assert len(trial.query.uids) == 30
    assert "10 of the 40 people are not in the gallery" in trial.description


def test_twice_the_focal_length_flies_twice_as_far(sweep):
    results = load_robustness(sweep)
    own, longer = (restate(results, Question(Lens(2 * times * FOCAL_PX, 400, 90), 0.5)) for times in (1, 2))
    assert [(it.degraded, it.pitch_deg) for it in own.ranges] == [(True, 30), (True, 60), (False, 30), (False, 60)]
    assert [point.distance_m for point in own.ranges[2].points] == pytest.approx([6, 24, 96, 384])
    near, distant = (it.ranges[3].limits[-1] for it in (own, longer))
    assert (near.outcome, near.people, near.point.rank1["all"].interval[0]) == ("within_sweep", 40, pytest.approx(0.5))
    assert distant.point.distance_m == pytest.approx(2 * near.point.distance_m)
    assert near.point.altitude_m == pytest.approx(0.85 + near.point.distance_m * math.sin(math.radians(60)))
    assert own.ranges[3].limits[0].point.distance_m > near.point.distance_m


def test_nothing_is_claimed_beyond_what_was_measured(sweep):
    results, lens = load_robustness(sweep), Lens(2 * FOCAL_PX, 400, 90)
    easy = restate(results, Question(lens, 0.01, pitch_deg=30)).ranges[-1].limits[0]
    assert (easy.outcome, easy.point.distance_m) == ("at_least", pytest.approx(384))
    strict = restate(results, Question(lens, 0.95))
    assert {limit.outcome for own in strict.ranges for limit in own.limits} == {"not_met"}
    assert "at least 72 people" in strict.caveats[-1]
    for asked, message in [({"altitude_m": 400}, "not extrapolated"), ({"pitch_deg": 45}, "has 30, 60")]:
        with pytest.raises(InputError, match=message):
            restate(results, Question(lens, **asked))


@pytest.mark.parametrize("changes", [{"binned_by": "weather"}, {"binned_by": "altitude_m", "nominal_heights": True}])
def test_bins_that_tell_no_size_give_no_range(sweep, changes):
    results = load_robustness(sweep).model_copy(update=changes, deep=True)
    cells = results.reach[0].cells
    cells[0] = cells[0].model_copy(update={"metres_per_pixel": None})
    with pytest.raises(InputError, match="without --by"):
        restate(results, Question(Lens()))


@pytest.mark.parametrize(
    ("pitches", "expected"),
    [([44.9, 45, 45.1, 90], [45, 90]), ([30, 35, np.nan], [30, 35, None]), (np.arange(40, 60, 0.5), [46, 56])],
)
def test_a_gimbals_wobble_is_one_pitch(far, model, pitches, expected):
    whole = unchanged_stage(Ranking(open_data(far), Extractor(reid.load_model(model))))
    queries = replace(whole.queries, columns={"pitch_deg": np.resize(np.array(pitches, float), len(whole.queries))})
    curves = reach_curves([replace(whole, queries=queries)], len(PEOPLE), Resampler(queries.persons))
    assert [curve.pitch_deg for curve in curves] == [it and pytest.approx(it, abs=0.3) for it in expected]


def test_the_command_draws_it_and_says_what_backs_it(sweep, reid_command):
    camera = "--resolution", "3840x2160", "--dfov", 84
    answer = reid_command("range", sweep, *camera, "--target", 0.5, "--altitude", 100)
    assert all(words in answer.out for words in ("no transfer report backs", "no figure for 100", "Rank-1 at 100 m"))
    assert json.loads((sweep / "range" / "results.json").read_text())["camera"]["dfov_deg"] == pytest.approx(84)
    assert (sweep / "range" / "report.html").read_text(encoding="utf-8").count("data:image/svg") == 2
    assert "such as 0.9" in reid_command("range", sweep, *camera, "--target", 90).failure
    assert "holds a range report" in reid_command("range", sweep / "range", *camera).failure
    assert "would be lost" in reid_command("range", sweep, *camera, "--out", sweep).failure


def test_a_flight_is_real_and_binned_by_what_it_knows(tmp_path, model, reid_command):
    with h5py.File(write_hdf5(tmp_path / "flight.h5", PEOPLE, "import", (0, 90), (6, 12, 24)), "r+") as file:
        crops = file["crops"]
        crops["planned_altitude_m"][:] = np.where(crops["distance_m"][:] == 12, np.nan, crops["distance_m"][:])
        crops["planned_distance_m"][:] = crops["planned_elevation_deg"][:] = np.nan
        crops["pitch_deg"][:] = np.nan
    common = tmp_path / "flight.h5", "--model", model, "--out", tmp_path / "report"
    assert "Did you mean 'altitude_m'" in reid_command("robustness", *common, "--by", "altitud").failure
    results = reid_command("robustness", *common, "--by", "altitude", "--json").json
    assert (results["synthetic"], results["protocol"], results["binned_by"]) == (False, "tracks", "altitude_m")
    assert [(it["bin"], it["pixel_height"], it["queries"]) for it in results["levels"]] == [
        ("6 m", 64, 80),
        ("24 m", 16, 80),
    ]
    assert "Left out 80 queries whose altitude_m is unknown." in results["notes"]

    sweep, lens = load_robustness(tmp_path / "report"), Lens(1920, 1080, 90)
    assert restate(sweep, Question(lens, 0.5)).ranges[0].limits[0].point.altitude_m is None
    level = restate(sweep, Question(lens, 0.5, filmed_pitch_deg=0)).ranges[0]
    assert level.points[0].distance_m == pytest.approx(960 * 1.7 / 64)


@pytest.mark.parametrize(
    ("bins", "labels"), [(None, ["64 px", "16 px", "4 px", "1 px"]), ([10], ["16 to 64 px", "1 to 4 px"])]
)
def test_bins_share_out_the_queries(far, model, bins, labels):
    whole = unchanged_stage(Ranking(open_data(far), Extractor(reid.load_model(model))))
    stages, unknown = split_into_bins(whole, Binning(bins=bins))
    assert ([stage.station.label for stage in stages], unknown) == (labels, 0)
    assert np.mean([stage.scores.map for stage in stages]) == pytest.approx(whole.scores.map)
