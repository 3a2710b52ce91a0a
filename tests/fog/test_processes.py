"""The tiers as the separate processes that users run."""

import json
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import h5py
import httpx
import numpy as np
import pytest

from airsim_capture import decode_rgb, encode_png
from tests.fog.world import eventually, stored
from tests.reid.conftest import TINY_RECIPE, run_reid
from tests.reid.painted import write_hdf5


class Process:
    def __init__(self, log, *arguments):
        self.log, self.command, self.port = log, [sys.executable, "-m", "reid.cli", *map(str, arguments), "--json"], 0
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "--port", str(self.port)], stdout=subprocess.PIPE, stderr=log
            )
        line = self.process.stdout.readline().decode()
        assert line, self.log.read_text()
        self.said, self.url = line, json.loads(line)["url"]
        self.port = httpx.URL(self.url).port

    def kill(self):
        self.process.kill()
        self.process.communicate()


def test_what_was_acknowledged_survives_kills_at_random_moments(servers, world, tmp_path):
    shared, log, answers = ("--token-file", servers.token_file), tmp_path / "stderr", tmp_path / "answers"
    hub = Process(log, "hub", *shared, "--state", tmp_path / "hub")
    servers.callback(hub.kill)
    edge = Process(log, "edge", *shared, "--index", world.first.index, "--hub", hub.url, "--state", tmp_path / "edge")
    servers.callback(edge.kill)
    assert edge.url.startswith("http://127.0.0.1:")
    assert hub.url.startswith("http://127.0.0.1:")

    flight = "drone", world.flight, "--edge", edge.url, *shared, "--drones", 4, "--rate", 60, "--loop", "--log", answers
    drones = subprocess.Popen([sys.executable, "-m", "reid.cli", *map(str, flight)], stderr=subprocess.DEVNULL)
    servers.callback(drones.kill)
    answers.touch()
    moments = random.Random(0)
    for victims in ([edge], [hub, edge], []):
        eventually(lambda size=answers.stat().st_size: answers.stat().st_size > size + 5000, 60)  # noqa: B008
        for victim in victims:
            time.sleep(moments.uniform(0, 0.3))
            victim.kill()
        for victim in reversed(victims):
            victim.start()
    drones.kill()
    drones.wait()

    acknowledged = {json.loads(line)["id"] for line in answers.read_text().split("\n")[:-1]}
    at_edge = servers.client(edge.url)
    eventually(lambda: not any(map(at_edge.get("/status").json().get, ("queued", "unsent"))))
    ids = [row["id"] for row in stored(servers.client(hub.url))]
    assert len(acknowledged) > 30
    assert acknowledged <= set(ids)
    assert len(ids) == len(set(ids))
    assert "Traceback" not in log.read_text()
    assert servers.token not in log.read_text() + edge.said + hub.said


def test_the_drone_and_the_hub_need_no_model_runtime():
    code = "import sys, reid.fog.hub, reid.fog.drone, reid.fog.retraining; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "openvino", "safetensors", "matplotlib"} & set(loaded)


def with_frames(source, path):
    """Each crop in the corner of a noisy frame."""
    with h5py.File(shutil.copy(source, path), "r+") as file:
        frames = file.create_dataset("frames/image", len(file["crops/image"]), h5py.vlen_dtype(np.uint8))
        file["crops/frame"] = np.arange(len(frames))
        for row, encoded in enumerate(file["crops/image"]):
            crop, frame = decode_rgb(encoded), np.random.default_rng(row).integers(0, 256, (240, 320, 3), np.uint8)
            frame[:100, :60] = np.pad(crop, ((0, 100 - len(crop)), (0, 60 - crop.shape[1]), (0, 0)), "edge")
            frames[row] = np.frombuffer(encode_png(frame), np.uint8)
    return path


def test_the_traffic_report_compares_three_placements_on_one_flight(world, tmp_path):
    flight = with_frames(world.flight, tmp_path / "<i>flight.h5" if sys.platform != "win32" else tmp_path / "flight.h5")
    setting = "--crops", 12, "--rate", 200, "--bandwidths", "0.4,100", "--patience", 5, "--threshold", 0.97
    results = run_reid(
        "traffic", flight, "--index", world.first.index, *setting, "--out", tmp_path / "out", "--json"
    ).json
    runs = {(run["placement"], run["bandwidth_mbit_s"]): run for run in results["runs"]}
    frames, crops, edge = (runs[it, 100] for it in ("frames", "crops", "edge"))

    assert frames["backhaul_up_bytes"] == frames["radio_up_bytes"] > 10 * crops["radio_up_bytes"]
    assert crops["backhaul_up_bytes"] == crops["radio_up_bytes"] == pytest.approx(edge["radio_up_bytes"], rel=0.3)
    assert 0 < edge["backhaul_up_bytes"] < frames["backhaul_up_bytes"]
    assert [run["rank1"] for run in (frames, crops, edge)] == [1, 1, 1]
    assert crops["identified"] == edge["identified"] > 0
    assert min(run["p50_ms"] for run in (frames, crops, edge)) >= 30
    assert crops["answer_p50_ms"] >= 60
    assert runs["frames", 0.4]["in_time"] < 0.5
    assert runs["frames", 0.4]["p50_ms"] is None
    assert json.loads((tmp_path / "out" / "results.json").read_text()) == results
    assert "<i>" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert len((tmp_path / "out" / "runs.csv").read_text().splitlines()) == 7


def test_one_command_starts_all_three_and_they_end_with_it(world, tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY_RECIPE)
    recipe = "--recipe", tmp_path / "tiny.yaml", "--init", "none", "--epochs", 1
    assert not run_reid("train", world.flight.with_name("validation.h5"), *recipe, "--out", tmp_path / "model").failure
    assert "reid demo --out" in run_reid("fog", tmp_path).failure
    write_hdf5(tmp_path / "cast.h5", range(10), azimuths=(0,), distances=(8, 9))
    fog = Process(tmp_path / "stderr", "fog", tmp_path, "--drones", 2)
    try:
        token = (tmp_path / "fog" / "token").read_text().strip()
        client = httpx.Client(headers={"Authorization": f"Bearer {token}"}, verify=False, trust_env=False)
        status = eventually(lambda: len((it := client.get(f"{fog.url}/status").json())["drones"]) == 2 and it, 120)
        assert (status["edges"][0]["gallery"], bool(status["places"])) == (7, True)
        assert token not in fog.said + fog.log.read_text()
    finally:
        fog.kill()

    def is_gone(url):
        with suppress(httpx.TransportError):
            return not client.get(f"{url}/health")
        return True

    eventually(lambda: is_gone(fog.url) and is_gone(json.loads(fog.said)["edge_url"]))
