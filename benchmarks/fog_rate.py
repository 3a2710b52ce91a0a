"""The rate of an edge under 16 drones, beside the same model's offline embedding rate.

pip install psutil
python benchmarks/fog_rate.py DATA MODEL INDEX [CROPS_PER_REQUEST...]

The drones, the edge and a hub are real processes, which share this machine's cores. The offline rate is that of
`model.embed` on decoded crops, with the machine to itself, before and after each flight; the better one counts.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import psutil

import reid
from reid.data.opening import open_data
from reid.fog.client import Peer
from reid.fog.flights import replayed_crops
from reid.fog.processes import running
from reid.fog.tokens import own_token

DRONES, OFFLINE_S, WARM_UP_S, MEASURED_S = 16, 1.5, 2, 6


def offline_rate(model, crops):
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < OFFLINE_S:
        count += len(model.embed(crops))
    return count / (time.perf_counter() - started)


def flown(data, batch, edge, hub, token, log):
    """Crops a second, each process's CPU time for a crop, and the edge's memory at the start and the end."""
    flight = "--drones", DRONES, "--rate", 0, "--loop", "--batch", batch, "--log", log
    log.write_text("")
    with running("drone", data, "--edge", edge.url, "--token-file", token, *flight) as drones:
        processes = [psutil.Process(tier.process.pid) for tier in (drones, edge, hub)]
        while not log.stat().st_size:
            time.sleep(0.1)
        marks = []
        for wait_s in (WARM_UP_S, MEASURED_S):
            time.sleep(wait_s)
            busy_s = [sum(it.cpu_times()[:2]) for it in processes]
            marks.append((time.perf_counter(), log.read_bytes().count(b"\n"), busy_s, processes[1].memory_info().rss))
    (start, before, busy_before, memory_before), (end, after, busy_after, memory_after) = marks
    costs_ms = [round(1000 * (b - a) / (after - before), 2) for a, b in zip(busy_before, busy_after, strict=True)]
    return (after - before) / (end - start), costs_ms, (memory_before >> 20, memory_after >> 20)


def same_matches(log, crops, model, index):
    """Of the first drone's crops in the last flight, how many have the nearest crop that `reid search` gives."""
    answers = [it for it in map(json.loads, log.read_text().split("\n")[:-1]) if it["drone"] == "drone-1"]
    own = crops[::DRONES]
    images = [own.image(int(it["id"].rpartition("-")[2]) % len(own)) for it in answers]
    searches = reid.open_index(index).search(images, model, top=1)
    same = [
        [hit["row"] for hit in it["hits"]] == [hit.row for hit in search.hits]
        for it, search in zip(answers, searches, strict=True)
    ]
    return f"{sum(same)} of {len(same)} as `reid search`"


def main(data, model_path, index, *batches):
    crops, model = replayed_crops(open_data(Path(data))), reid.load_model(model_path)
    images = [crops.image(row % len(crops)) for row in range(1024)]
    images = images[: max(128, 64 * round(offline_rate(model, images[:64]) / 64))]  # About a second of work.
    with tempfile.TemporaryDirectory() as scratch:
        own_token(token := Path(scratch, "token"))
        shared, log = ("--port", 0, "--token-file", token), Path(scratch, "answers")
        with running("hub", *shared, "--state", Path(scratch, "hub")) as hub:
            reporting = "--hub", hub.url, "--state", Path(scratch, "edge")
            with running("edge", *shared, "--model", model_path, "--index", index, *reporting) as edge:
                at_edge = Peer(edge.url, token)
                offline = offline_rate(model, images)
                for batch in batches or (16, 1):
                    rate, costs_ms, memory_mb = flown(data, batch, edge, hub, token, log)
                    while at_edge.call("GET", "/status").json()["queued"]:
                        time.sleep(0.1)
                    best = max(offline, offline := offline_rate(model, images))
                    print(
                        f"{batch:>3} a request: {rate:6,.0f} crops/s of {best:,.0f} offline = {rate / best:.0%}; "
                        f"CPU ms a crop in drones, edge, hub {costs_ms}; edge MB {memory_mb}; "
                        f"{same_matches(log, crops, model, index)}",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*sys.argv[1:])
