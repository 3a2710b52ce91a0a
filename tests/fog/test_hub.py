import csv
import io
import sqlite3
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import reid
from airsim_capture import FIELD_VALUES, InputError, StorageError, decode_rgb
from reid.data.opening import open_data
from reid.fog.hub import hub_app, open_hub
from reid.fog.messages import MSGPACK, pack
from reid.fog.releases import MANIFEST_NAME, Manifest
from tests.fog.world import KNOWN, STRANGERS, eventually, picture, stored
from tests.reid.conftest import TINY_RECIPE, run_reid


def reaching(servers, hub):
    return "--hub", hub.url, "--token-file", servers.token_file, "--json"


def test_the_hub_gets_results_and_only_the_crops_of_matches(servers):
    hub = servers.hub()
    edge = servers.edge(hub.url)
    facts = {"drone": "d", "time": 1e9, "position_m": "1,2,30", "target_m": "4,5,1", "altitude_m": 30}
    for person in (302, STRANGERS[0]):
        edge.post("/match", content=picture(person), params=facts).raise_for_status()
    known, stranger = eventually(lambda: len(rows := stored(hub)) == 2 and rows)
    assert (known["person"], known["uid"], known["edge"], known["time"]) == ("p302", "painted/302", "edge", 1e9)
    assert (known["drone_z_m"], known["target_x_m"], known["pixel_height"]) == (30, 4, 64)
    assert hub.get(f"/sightings/{known['number']}/picture").content == picture(302)
    assert (stranger["person"], hub.get(f"/sightings/{stranger['number']}/picture").status_code) == (None, 404)
    assert decode_rgb(
        eventually(lambda: (it := hub.get(f"/gallery/{known['gallery_key']}")).is_success and it.content)
    ).size


def test_of_a_frame_the_hub_gets_only_a_small_crop(servers):
    hub = servers.hub()
    edge = servers.edge(hub.url, crops="all")
    edge.post("/match?box=0,0,100,400", content=picture(300, 900)).raise_for_status()
    eventually(lambda: stored(hub))
    assert decode_rgb(hub.get("/sightings/1/picture").content).shape == (256, 64, 3)


def test_a_crop_is_stored_once_through_any_edge_and_a_reused_id_loses_nothing(servers):
    hub = servers.hub()
    edges = [servers.edge(hub.url, name) for name in ("north", "south")]
    for edge in (*edges, *edges):
        edge.post("/match?id=1", content=picture(300)).raise_for_status()
        edge.post("/match", content=picture(301), headers={"Idempotency-Key": "1"}).raise_for_status()
        edge.post("/match", content=picture(302)).raise_for_status()
    eventually(lambda: not any(edge.get("/status").json()["unsent"] for edge in edges))
    assert sorted(row["person"] for row in stored(hub)) == ["p300", "p301", *["p302"] * 4]
    assert [it["name"] for it in hub.get("/status").json()["edges"]] == ["north", "south"]


def test_while_the_hub_is_away_the_outbox_fills_then_refuses_and_loses_nothing(servers):
    hub = servers.hub()
    edge = servers.edge(hub.url, outbox_bytes=5 * len(picture(300)))
    hub.stop()
    answers = [edge.post("/match", content=picture(300), params={"id": number}) for number in range(8)]
    assert [it.status_code for it in answers] == [200] * 5 + [429] * 3
    assert answers[-1].headers["Retry-After"]

    hub = servers.serve(hub.node, hub_app(hub.node, servers.token), hub.base_url.port)
    eventually(lambda: not edge.get("/status").json()["unsent"])
    assert [row["id"] for row in stored(hub)] == list("01234")
    assert edge.post("/match", content=picture(300)).status_code == 200


def test_nothing_is_acknowledged_that_could_not_be_written(servers, monkeypatch):
    def full(_):
        raise StorageError("The disk is full.")

    edge = servers.edge(servers.hub().url)
    monkeypatch.setattr(edge.node.outbox, "put", full)
    answer = edge.post("/match", content=picture(300))
    assert (answer.status_code, answer.json()["detail"]) == (503, "The disk is full.")


def test_sightings_expire_and_leave_no_trace_on_disk(servers):
    hub = servers.hub(keep_s=3600)
    edge = servers.edge(hub.url)
    edge.post("/match?drone=telltale&time=0", content=picture(300)).raise_for_status()
    (row,) = eventually(lambda: stored(hub))
    eventually(lambda: hub.get(f"/gallery/{row['gallery_key']}").is_success)
    hub.node.sightings.expire()
    assert len(stored(hub)) == 1

    hub.node.sightings.keep_s = -1
    assert (stored(hub), hub.get("/sightings/1/picture").status_code) == ([], 404)
    hub.node.sightings.expire()
    assert (hub.get("/status").json()["stored"], hub.get(f"/gallery/{row['gallery_key']}").status_code) == (0, 404)
    eventually(lambda: not any(b"telltale" in file.read_bytes() for file in servers.folder.rglob("*.sqlite*")))


def test_a_running_hub_sweeps_by_itself(servers):
    hub = servers.hub(keep_s=0.3)
    edge = servers.edge(hub.url)
    edge.post("/match", content=picture(300)).raise_for_status()
    eventually(lambda: not edge.get("/status").json()["unsent"])
    eventually(lambda: hub.get("/status").json()["stored"] == 0)


def test_the_state_keeps_its_expiry_and_refuses_a_second_hub_and_a_newer_format(tmp_path):
    with open_hub(tmp_path, 30 * 86400, print), pytest.raises(StorageError, match="--state of its own"):
        open_hub(tmp_path, None, print).__enter__()
    with open_hub(tmp_path, None, print) as hub:
        assert hub.sightings.keep_s == 30 * 86400
    with closing(sqlite3.connect(tmp_path / "hub.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade"):
        open_hub(tmp_path, None, print).__enter__()


def test_a_newer_edge_is_refused_clearly(servers):
    answer = servers.hub().post("/sightings", content=pack({"format_version": 99}), headers={"Content-Type": MSGPACK})
    assert (answer.status_code, "Upgrade" in answer.text) == (400, True)


def test_the_export_is_a_data_set_with_the_gallerys_uids(servers, tmp_path):
    hub = servers.hub()
    edge = servers.edge(hub.url, crops="all", embeddings=True)
    people = [300, 300, 301, STRANGERS[0]]
    for seed, person in enumerate(people):
        edge.post("/match", content=picture(person, seed=seed), params={"drone": f"=d{seed}"}).raise_for_status()
    eventually(lambda: len(stored(hub)) == 4)
    command = "hub", "export", "--out", tmp_path / "seen", *reaching(servers, hub)
    assert run_reid(*command).json["labelled"] == 3

    samples = open_data(tmp_path / "seen" / "model-labelled.csv").samples
    assert samples.uids == ["painted/300", "painted/301"]
    assert (samples.image(2) == decode_rgb(picture(301, seed=2))).all()
    rows = list(csv.DictReader((tmp_path / "seen" / "sightings.csv").read_text().splitlines()))
    assert [(row["drone"], row["person"]) for row in rows[2:]] == [("'=d2", "p301"), ("'=d3", "")]
    embedding = edge.node.matcher.model.embed([samples.image(0)])[0]
    assert np.load(tmp_path / "seen" / rows[0]["embedding"]) == pytest.approx(embedding, abs=1e-3)
    assert "--overwrite" in run_reid(*command).failure
    assert run_reid(*command, "--overwrite").json["sightings"] == 4


def test_edges_swap_model_and_index_together_without_dropping_a_request(servers, world):
    hub, done = servers.hub(), threading.Event()
    edges = [servers.edge(hub.url, name) for name in ("north", "south")]

    def ask(edge):
        answers, deadline = [], time.monotonic() + 60
        while not (answers and done.is_set() and answers[-1]["release"]):
            assert time.monotonic() < deadline, "The release was never taken up."
            answers.append(edge.post("/match", content=picture(304)).raise_for_status().json())
            time.sleep(0.01)
        return answers

    with ThreadPoolExecutor(4) as pool:
        asking = [pool.submit(ask, edge) for edge in edges * 2]
        eventually(lambda: len(stored(hub)) > 12)
        release = run_reid("hub", "publish", "--index", world.second.index, *reaching(servers, hub)).json["id"]
        done.set()
        answers = [answer for own in asking for answer in own.result()]
    assert {(it["model"], it["release"]) for it in answers} == {("first.onnx", None), ("second.onnx", release)}
    assert {it["results"][0]["match"]["person"] for it in answers} == {"p304"}
    eventually(lambda: len(stored(hub)) == len(answers))

    hub.stop()
    assert edges[0].node.follower.resume().release == release
    edges[0].node.follower.started_with = "another index"
    assert edges[0].node.follower.resume() is None


def archive(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as written:
        for name, text in {MANIFEST_NAME: Manifest(model="broken", crops=1).model_dump_json(), **files}.items():
            written.writestr(name, text)
    return content.getvalue()


def test_a_wrong_release_is_refused_or_leaves_the_edge_as_it_was(servers, world):
    hub = servers.hub()
    edge = servers.edge(hub.url)
    mismatched = run_reid(
        "hub", "publish", "--index", world.first.index, "--model", world.second.model, *reaching(servers, hub)
    )
    assert "cannot be compared" in mismatched.failure
    for content in (b"no archive", archive({"model/code.py": ""}), archive({"../index/a.json": ""})):
        assert hub.put("/release", content=content).status_code == 400
    assert hub.get("/release").json() is None

    hub.put("/release", content=archive({"model/export.json": "{}"})).raise_for_status()
    assert (
        "was not taken up"
        in eventually(lambda: [it["trouble"] for it in hub.get("/status").json()["edges"] if it["trouble"]])[0]
    )
    assert edge.post("/match", content=picture(300)).json()["model"] == "first.onnx"


def test_publishing_again_mends_a_release_that_was_damaged_at_the_hub(servers, world):
    hub = servers.hub()
    command = "hub", "publish", "--index", world.second.index, *reaching(servers, hub)
    release = run_reid(*command).json["id"]
    hub.node.release_file(release).write_bytes(b"damaged")
    edge = servers.edge(hub.url)
    assert "Publish it again" in eventually(lambda: edge.get("/status").json()["trouble"])

    assert run_reid(*command).json["id"] == release
    eventually(lambda: edge.get("/status").json()["release"] == release)


def test_sightings_train_a_model_that_edges_take_up_alone_or_for_its_attributes(servers, world, tmp_path):
    hub = servers.hub()
    edge = servers.edge(hub.url)
    for drone in range(2):
        files = [("image", picture(person, seed=drone)) for person in KNOWN]
        edge.post("/match", files=files, params={"drone": drone}).raise_for_status()
    eventually(lambda: len(stored(hub)) == 2 * len(KNOWN))
    table = run_reid("hub", "export", "--out", tmp_path / "seen", *reaching(servers, hub)).json["table"]
    (tmp_path / "tiny.yaml").write_text(TINY_RECIPE)
    folder, model = world.flight.parent, tmp_path / "model"
    recipe = "--recipe", tmp_path / "tiny.yaml", "--init", "none", "--epochs", 1
    assert not run_reid("train", folder / "validation.h5", table, *recipe, "--out", model).failure
    assert "painted/300" in reid.load_model(model).seen_uids

    paired = world.first.model, "--preprocess", folder / "input.yaml", "--attribute-model", model
    for index, given in ((tmp_path / "alone", [model]), (tmp_path / "paired", paired)):
        assert not run_reid("index", folder / "gallery.h5", "--out", index, "--model", *given).failure
        release = run_reid("hub", "publish", "--index", index, *reaching(servers, hub)).json["id"]
        eventually(lambda release=release: edge.get("/status").json()["release"] == release)
    (result,) = edge.post("/match?drone=last", content=picture(300)).json()["results"]
    (row,) = eventually(lambda: hub.get("/sightings?drone=last").json()["sightings"])
    assert row["attributes"].keys() == result["attributes"].keys() == FIELD_VALUES.keys()
