import json
import math
import shutil
import subprocess
import threading
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reid
from airsim_capture import InputError, Lens, decode_rgb, open_patrol
from reid.data.opening import open_data
from reid.experiments import traffic_flight
from reid.fog import flights, links
from reid.fog.flights import fly
from reid.fog.meters import percentiles_ms
from tests.airsim.stand_in import StandIn
from tests.fog.world import eventually, stored
from tests.reid.conftest import run_reid


def drone(servers, edge, *arguments):
    return run_reid("drone", "--edge", edge.url, "--token-file", servers.token_file, "--rate", 0, "--json", *arguments)


def test_drones_share_out_a_data_set_and_send_no_labels(servers, world, tmp_path):
    hub = servers.hub()
    edge = servers.edge(hub.url)
    summary = drone(servers, edge, world.flight, "--drones", 3, "--log", tmp_path / "log").json
    assert (summary["crops"], summary["acknowledged"], summary["nearest_right"]) == (32, 32, 16)
    assert summary["matched_right"] >= 14
    rows = eventually(lambda: len(rows := stored(hub)) == 32 and rows)
    log = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert {(it["drone"], it["id"], it["time"]) for it in log} == {(it["drone"], it["id"], it["time"]) for it in rows}
    assert {(row["distance_m"], row["elevation_deg"]) for row in rows} == {(5, 30), (9, 30)}
    assert "p40" not in str(rows)


@pytest.mark.parametrize(("most_held", "is_held"), [(32, True), (31, False)])
def test_a_loop_repeats_each_share_and_holds_only_a_small_data_set(world, monkeypatch, most_held, is_held):
    monkeypatch.setattr(flights, "MOST_CROPS_HELD", most_held)
    for flight in flights.shared_out(open_data(world.flight).samples, 8, None, loop=True):
        rois = list(islice(flight, 8))
        assert [it.image for it in rois[:4]] == [it.image for it in rois[4:]]
        assert (rois[0] is rois[4]) == is_held


def test_a_capped_link_is_never_faster_than_its_cap(servers, world):
    summary = drone(servers, servers.edge(), world.flight, "--crops", 8, "--bandwidth", 1, "--delay", 50).json
    assert summary["seconds"] >= 8 * summary["sent_bytes"] / 1e6 + 0.1 > 0.3


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=6), st.floats(0.01, 100), st.floats(0, 500))
def test_a_lane_carries_one_thing_after_another(sizes, mbit_per_s, delay_ms):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "time", type("Clock", (), {"monotonic": lambda: 5.0}))
        lane = links.Lane(mbit_per_s, delay_ms)
        arrivals = [lane.arrival(size) for size in sizes]
    assert arrivals == pytest.approx(5 + np.cumsum(sizes) * 8e-6 / mbit_per_s + delay_ms / 1000)


def test_percentiles_count_what_never_came():
    assert percentiles_ms([it / 1000 for it in range(1, 101)]) == {"p50_ms": 50, "p99_ms": 99}
    assert percentiles_ms([0.1, 0.2, math.inf]) == {"p50_ms": 200, "p99_ms": None}


def test_a_refused_drone_tries_again(servers, world, monkeypatch):
    edge = servers.edge(queue=1)
    edge.node.batcher.queued = 1
    threading.Thread(
        target=lambda: eventually(lambda: edge.node.traffic.refused) and setattr(edge.node.batcher, "queued", 0)
    ).start()
    summary = drone(servers, edge, world.flight, "--crops", 2).json
    assert (summary["acknowledged"], summary["retries"] > 0) == (2, True)


def test_mistakes_get_one_message(servers, world, tmp_path):
    edge, hub = servers.edge(), servers.hub()
    (tmp_path / "other").write_text("a-secret")
    failure = drone(servers, edge, world.flight, "--token-file", tmp_path / "other").failure
    assert "refuses the token" in failure
    assert "a-secret" not in failure
    assert "swapped" in drone(servers, hub, world.flight).failure
    assert "either DATA" in drone(servers, edge).failure
    assert "at least 0.001" in drone(servers, edge, world.flight, "--bandwidth", 0).failure
    shared = "--token-file", servers.token_file, "--state", tmp_path / "state"
    assert "Choose another --port" in run_reid("hub", "--port", hub.base_url.port, *shared).failure
    assert "--host" in run_reid("hub", "--host", "\N{DEGREE SIGN}" * 70, *shared).failure
    assert "as 7d" in run_reid("hub", "--expire-after", "7", *shared).failure
    assert "--false-accepts" in run_reid("edge", "--index", world.first.index, "--false-accepts", 5).failure
    edge.stop()
    assert "Gave up" in drone(servers, edge, world.flight, "--patience", 0).failure


def test_tls_is_verified(servers, world, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=edge"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([shutil.which("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    edge = servers.edge(tls=(certificate, key))
    assert "--ca-file" in drone(servers, edge, world.flight).failure
    assert drone(servers, edge, world.flight, "--ca-file", certificate).json["acknowledged"] == 32


def test_a_simulator_is_flown_and_its_geometry_is_true(servers):
    hub = servers.hub()
    edge = servers.edge(hub.url)
    with (unreal := StandIn(lens=Lens(320, 180, 40))).in_background():
        for sim in ("embedded", unreal.url):
            assert drone(servers, edge, "--sim", sim, "--asset", "ada", "--crops", 2).json["acknowledged"] == 2
        assert (unreal.poses(), unreal.crashes) == (unreal.homes, [])
    for row in eventually(lambda: len(rows := stored(hub)) == 4 and rows):
        ends = [[row[f"{whose}_{axis}_m"] for axis in "xyz"] for whose in ("drone", "target")]
        assert math.dist(*ends) == pytest.approx(row["distance_m"], abs=0.03)


def test_a_frame_and_its_box_give_the_crop(servers):
    with open_patrol(assets=["ada"]) as patrol:
        (roi,) = islice(fly(patrol, 0, 1, with_frames=True), 1)
    edge = servers.edge()
    of_frame = edge.post("/match", content=roi.frame, params={"box": ",".join(map(str, roi.box))}).json()
    assert decode_rgb(roi.frame).shape == (1080, 1920, 3)
    assert of_frame["results"][0]["hits"] == edge.post("/match", content=roi.image).json()["results"][0]["hits"]


def test_a_traffic_flight_holds_nothing_that_the_model_or_index_has_seen(world):
    index, folder = reid.open_index(world.first.index), world.flight.parent
    seen = traffic_flight.people_seen_by(world.first.matcher().model, index)
    for name, words in (("gallery.h5", "would match itself"), ("validation.h5", "would flatter")):
        with pytest.raises(InputError, match=words):
            traffic_flight.replayed(open_data(folder / name), index, seen, 10, 90)
