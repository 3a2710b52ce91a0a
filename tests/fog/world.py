"""Painted people, an ONNX network that tells them apart by their stripes, and servers on threads."""

import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import onnx
import onnx.parser

import reid
from airsim_capture import encode_png
from reid.cli import options
from reid.fog.client import Peer
from reid.fog.edge import Edge, Forwarding, edge_app
from reid.fog.following import Follower
from reid.fog.hub import hub_app, open_hub
from reid.fog.matcher import Matcher, MatchRule
from reid.fog.outbox import Outbox
from reid.fog.serving import Listener
from reid.fog.tokens import own_token
from reid.fog.uplink import Uplink
from tests.reid.conftest import run_reid
from tests.reid.painted import paint, write_hdf5

KNOWN, STRANGERS = range(300, 308), range(400, 408)
RULE = MatchRule(threshold=0.99)
NETWORK = """
<ir_version: 8, opset_import: ["": 17]>
stripes (float[N, 3, 32, 16] images) => (float[N, {size}] embeddings) {{
    bands = AveragePool <kernel_shape = [{rows}, 16], strides = [{rows}, 16]> (images)
    embeddings = Flatten (bands)
}}
"""


@dataclass(frozen=True)
class Pair:
    model: Path
    index: Path

    def matcher(self, rule=RULE):
        index = reid.open_index(self.index)
        return Matcher(options.open_index_model(index, None, "auto", options.Precision.AUTO), index, rule)


@dataclass(frozen=True)
class World:
    first: Pair
    second: Pair
    """With embeddings of another size, so that half a swap could not go unnoticed."""
    flight: Path


def make_world(folder):
    (folder / "input.yaml").write_text(
        "height_px: 32\nwidth_px: 16\nmean: [0.5, 0.5, 0.5]\ndeviation: [1, 1, 1]\nchannels: rgb\nwhite: 1\n"
    )
    gallery = write_hdf5(folder / "gallery.h5", KNOWN, distances=(6,))
    validation = write_hdf5(folder / "validation.h5", range(200, 230), kind="views", distances=(6,))
    pairs = []
    for name, rows in (("first", 4), ("second", 2)):
        pair = Pair(folder / f"{name}.onnx", folder / f"{name}-index")
        onnx.save(onnx.parser.parse_model(NETWORK.format(rows=rows, size=3 * 32 // rows)), pair.model)
        model = "--model", pair.model, "--preprocess", folder / "input.yaml", "--json"
        assert run_reid("calibrate", validation, *model).json["people"] == 30
        assert run_reid("index", gallery, *model, "--out", pair.index).json["added"] == 24
        pairs.append(pair)
    return World(*pairs, write_hdf5(folder / "flight.h5", [*KNOWN, *STRANGERS], azimuths=(60,), distances=(5, 9)))


def picture(person, height_px=64, seed=0):
    return encode_png(paint(person, height_px, np.random.default_rng(seed)))


def eventually(condition, within_s=30):
    deadline = time.monotonic() + within_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def stored(hub):
    rows = []
    while more := hub.get("/sightings", params={"after": rows[-1]["number"] if rows else 0}).json()["sightings"]:
        rows += more
    return rows


class Servers(ExitStack):
    """Each is an httpx client that has the token, with the server's own object as `node`."""

    def __init__(self, world, folder):
        super().__init__()
        self.world, self.folder, self.notes = world, folder, []
        self.token_file = folder / "token"
        self.token = own_token(self.token_file)

    def client(self, url):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.enter_context(
            httpx.Client(base_url=url, headers=headers, timeout=30, verify=False, trust_env=False)
        )

    def serve(self, node, app, port=0, tls=()):
        listener = Listener("127.0.0.1", port, *tls)
        server = listener.server(app)
        thread = threading.Thread(target=server.run, args=([listener.socket],))
        thread.start()

        def stop():
            server.should_exit = True
            thread.join()

        self.callback(stop)
        client = self.client(listener.url)
        client.node, client.url, client.stop = node, listener.url, stop
        return client

    def hub(self, keep_s=None, port=0, tls=()):
        hub = self.enter_context(open_hub(self.folder / "hub", keep_s, self.notes.append))
        return self.serve(hub, hub_app(hub, self.token), port, tls)

    def edge(self, hub_url=None, name="edge", queue=1024, outbox_bytes=2**30, matcher=None, tls=(), **forwarding):
        (state := self.folder / "edges" / str(hash(name))).mkdir(parents=True)
        outbox = self.enter_context(closing(Outbox(state, outbox_bytes))) if hub_url else None
        edge = Edge(matcher or self.world.first.matcher(), queue, outbox, Forwarding(**forwarding))
        self.callback(edge.batcher.close)
        if hub_url:
            peer = self.enter_context(Peer(hub_url, self.token_file))
            edge.follower = Follower(peer, state, "build", "auto", "auto", RULE, self.notes.append)
            self.enter_context(Uplink(edge, outbox, peer, name, edge.follower, self.notes.append))
        return self.serve(edge, edge_app(edge, self.token), tls=tls)
