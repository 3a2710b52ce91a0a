import base64
import os
import struct
import threading
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import InputError, decode_rgb, encode_png
from reid.fog import guard, intake
from reid.fog.matcher import MatchRule
from reid.fog.messages import MOST_BODY_BYTES, MSGPACK, MatchRequest, pack, parse
from reid.fog.tokens import own_token, read_token
from tests.fog.world import KNOWN, STRANGERS, Servers, eventually, picture
from tests.reid.conftest import run_reid


@pytest.fixture(scope="module")
def edge(world, tmp_path_factory):
    with Servers(world, tmp_path_factory.mktemp("edge")) as servers:
        yield servers.edge()


def test_every_form_of_request_gives_the_hits_of_reid_search(edge, world, tmp_path):
    (tmp_path / "query.png").write_bytes(image := picture(303))
    (search,) = run_reid("search", tmp_path / "query.png", "--index", world.first.index, "--json").json["searches"]
    text = base64.b64encode(image).decode()
    for form in (
        {"content": image},
        {"content": iter([image[:100], image[100:]])},
        {"content": image, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"files": {"image": image}, "data": {"drone": "d", "position_m": "1, 2, 3"}},
        {"json": {"image": text, "id": 7}},
        {"json": {"crops": [{"image": text, "target_m": [1, 2, 3]}]}},
        {"content": pack({"crops": [{"image": image}]}), "headers": {"Content-Type": MSGPACK}},
    ):
        (result,) = edge.post("/match", **form).json()["results"]
        assert result["hits"] == search["hits"]
        assert result["match"] == search["hits"][0]
        assert result["match"]["person"] == "p303"


def test_requests_that_share_a_batch_get_their_own_answers(edge):
    def ask(number):
        people = [KNOWN[(number + step) % len(KNOWN)] for step in range(1 + number % 3)]
        if number % 5 == 4:
            return edge.post("/match", content=picture(300)[:-400]).status_code == 400
        files = [("image", picture(person)) for person in people]
        results = edge.post("/match", files=files, params={"top": 1 + number % 4}).json()["results"]
        return [(it["match"]["person"], len(it["hits"])) for it in results] == [
            (f"p{it}", 1 + number % 4) for it in people
        ]

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(ask, range(48)))


def test_a_frame_is_cut_at_its_boxes(edge):
    frame = np.full((200, 300, 3), 128, np.uint8)
    frame[20:86, 10:43], frame[100:166, 200:233] = (decode_rgb(picture(it, 66)) for it in (301, 305))
    answer = edge.post("/match?box=12,23,41,83&box=202,103,231,163&id=f", content=encode_png(frame))
    assert [(it["id"], it["match"]["person"]) for it in answer.json()["results"]] == [("f/0", "p301"), ("f/1", "p305")]


def test_the_calibrated_threshold_turns_strangers_away(servers, world):
    edge = servers.edge(matcher=world.first.matcher(MatchRule(false_accepts=0.05)))

    def matches(people, height_px=64):
        files = [("image", picture(person, height_px)) for person in people]
        return [it["match"] and it["match"]["person"] for it in edge.post("/match", files=files).json()["results"]]

    assert sum(map(bool, matches(range(500, 600)))) <= 10
    assert sum(found == f"p{person}" for found, person in zip(matches(KNOWN), KNOWN, strict=True)) >= 6
    assert matches(KNOWN, 6) == [None] * len(KNOWN)


def test_only_health_is_open(servers):
    for server in (servers.edge(), servers.hub()):
        routes = [(method, path) for path, it in server.get("/openapi.json").json()["paths"].items() for method in it]
        assert len(routes) > 1
        routes += [("get", "/docs"), ("get", "/openapi.json"), ("get", "/nothing"), ("post", "/health")]
        with httpx.Client(base_url=server.url, verify=False, trust_env=False) as stranger:
            assert stranger.get("/health").json() == {"status": "ok"}
            for header in (None, "Bearer", "Bearer wrong", f"Bearer {servers.token[:-1]}", f"Basic {servers.token}"):
                for method, path in routes:
                    headers = {"Authorization": header} if header else {}
                    answer = stranger.request(method, path, headers=headers, params={"token": servers.token})
                    assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
                    assert servers.token not in answer.text
        assert server.get("/docs").status_code == 200


def test_a_token_is_made_once_and_kept_private(tmp_path):
    file = tmp_path / "new" / "token"
    with ThreadPoolExecutor(4) as pool:
        (token,) = set(pool.map(own_token, [file] * 4))
    assert len(token) > 40
    assert os.listdir(file.parent) == ["token"]  # noqa: PTH208
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o644)
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_text(f"{token} \r\n", encoding)
        assert own_token(file) == token
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    for text in ("", "two secrets"):
        file.write_text(text)
        with pytest.raises(InputError, match="only the token") as refusal:
            read_token(file)
        assert "secrets" not in str(refusal.value)


def png_of_size(width, height):
    """Only its header is true."""
    small = picture(300)
    header = b"IHDR" + struct.pack(">II", width, height) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    ("form", "status", "words"),
    [
        (lambda: {"content": bytes(MOST_BODY_BYTES + 1)}, 413, "16 MB"),
        (lambda: {"content": (bytes(2**20) for _ in range(17))}, 413, "16 MB"),
        (lambda: {"content": png_of_size(2_000_000, 1)}, 413, "a side"),
        (lambda: {"content": png_of_size(7000, 6000)}, 413, "megapixels"),
        (lambda: {"content": png_of_size(60_000, 60_000)}, 413, "megapixels"),
        (lambda: {"files": [("image", png_of_size(4000, 4000))] * 3}, 413, "megapixels"),
        (lambda: {"content": png_of_size(4000, 4000), "params": {"box": ["0,0,4000,4000"] * 3}}, 413, "megapixels"),
        (lambda: {"json": {"crops": [{"image": ""}] * 257}}, 413, "256 crops"),
        (lambda: {"files": [("image", b"x")] * 257}, 413, "256 crops"),
        (lambda: {"content": b""}, 415, "--data-binary"),
        (lambda: {"content": b"person.png"}, 415, "--data-binary"),
        (lambda: {"files": {"image": (None, "person.png")}}, 400, "image=@"),
        (lambda: {"content": b"{", "headers": {"Content-Type": "application/json"}}, 400, "not valid"),
        (lambda: {"content": b"\xc1", "headers": {"Content-Type": MSGPACK}}, 400, "not valid"),
        (lambda: {"json": [1]}, 400, "BASE64"),
        (lambda: {"json": {"image": "a"}}, 400, "base64"),
        (lambda: {"content": picture(300), "params": {"top": 0}}, 400, "top must"),
        (lambda: {"content": picture(300), "params": {"time": "nan"}}, 400, "time"),
        (lambda: {"content": picture(300), "params": {"dron": "a"}}, 400, "dron"),
    ],
)
def test_bad_requests_are_refused_before_decoding(edge, monkeypatch, form, status, words):
    monkeypatch.setattr(intake, "decode_rgb", lambda *_: 1 / 0)
    answer = edge.post("/match", **form())
    assert answer.status_code == status
    assert words in answer.json()["detail"]


@given(
    st.dictionaries(
        st.sampled_from(["image", "id", "drone", "time", "position_m", "boxes", "other"]),
        st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=8) | st.binary(max_size=8), st.lists),
    )
)
def test_any_fields_are_either_refused_or_can_be_passed_on(fields):
    try:
        request = parse(MatchRequest, {"crops": [{"image": b"x"} | fields]})
    except InputError:
        return
    assert pack(request.model_dump())


def test_bodies_in_hand_are_bounded_and_let_go(edge, monkeypatch):
    monkeypatch.setattr(guard, "MOST_BYTES_HELD", 2**20)
    for content in (bytes(2**21), iter([bytes(2**19)] * 4)):
        assert edge.post("/match", content=content).status_code == 429
    eventually(lambda: edge.node.traffic.held_bytes == 0)
    assert edge.post("/match", content=picture(300)).status_code == 200


def test_overload_is_refused_with_retry_after_and_memory_stays_flat(servers, world, monkeypatch):
    matcher, go_on = world.first.matcher(), threading.Event()
    predict = matcher.predict
    monkeypatch.setattr(matcher, "predict", lambda images: go_on.wait() and predict(images))
    edge, large = servers.edge(matcher=matcher, queue=4), picture(300, 400)
    with ThreadPoolExecutor(4) as pool:
        try:
            held = [pool.submit(edge.post, "/match", content=picture(300)) for _ in range(4)]
            eventually(lambda: edge.get("/status").json()["queued"] == 4)
            tracemalloc.start()
            refusals = {
                (it.status_code, it.headers["Retry-After"])
                for it in (edge.post("/match", content=large) for _ in range(100))
            }
            grown, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            go_on.set()
        assert [it.result().status_code for it in held] == [200] * 4
    assert refusals == {(429, "1")}
    assert grown < 10 * len(large)
    assert edge.get("/status").json()["refused"] == 100
    assert edge.post("/match", content=picture(STRANGERS[0])).json()["results"][0]["match"] is None
