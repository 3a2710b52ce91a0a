"""One plan shared among processes, shards, a Ray cluster and several servers."""

import os
import secrets
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

from airsim_capture import InputError, SimulatorError
from airsim_capture.control.capture import capture_into
from airsim_capture.control.crews import Servers
from airsim_capture.control.processes import Processes
from airsim_capture.control.verify import verify
from airsim_capture.storage.export import export_hdf5
from airsim_capture.storage.folder_writer import hold_folder
from airsim_capture.storage.shards import Share
from tests.capture.cardboard import CAST, Cardboard, capture, contents, dying_once, failing_at, grid

PLAN = grid(distances_m=(4, 5, 6, 7, 8))

ON_RAY = """
import sys
from functools import partial
from pathlib import Path

from ray._private.node import Node
from ray.cluster_utils import Cluster as LocalCluster

from airsim_capture.control.capture import capture_into
from airsim_capture.control.cluster import Cluster
from airsim_capture.storage.folder_writer import hold_folder
from tests.capture.cardboard import CAST, dying_once, grid

out, grave = sys.argv[1:]
# A head's API server asks the clouds' metadata addresses, even with usage statistics off. Tasks do not need it.
Node.start_api_server = lambda *arguments, **options: None
head = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False, "no_monitor": True}
local = LocalCluster(initialize_head=True, head_node_args=head)
try:
    with hold_folder(Path(out)) as writer:
        crew = Cluster(local.address, partial(dying_once, Path(grave)), "cardboard")
        capture_into(writer, crew, grid(distances_m=(4, 5, 6, 7, 8)), CAST)
finally:
    local.shutdown()
"""


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    capture(folder, PLAN, CAST)
    return folder


def take(folder, crew):
    with hold_folder(folder) as writer:
        return capture_into(writer, crew, PLAN, CAST)


def everything_in(path):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = [np.asarray(row).tobytes() for row in item[:]]

    with h5py.File(path) as file:
        file.visititems(note)
        return found | dict(file.attrs)


def test_processes_give_the_same_bytes_though_one_dies(single, tmp_path):
    notes = []
    take(tmp_path / "out", Processes(partial(dying_once, tmp_path / "grave"), "cardboard", 2, None, notes.append))
    assert contents(tmp_path / "out") == contents(single)
    assert len(notes) == 1
    assert "1 of 2 workers" in notes[0]


def test_ray_gives_the_same_bytes_though_a_worker_dies(single, tmp_path):
    on_loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    own = {"RAY_AUTH_TOKEN": secrets.token_hex(), "PYTHONPATH": str(Path(__file__).parents[2])}
    environment = os.environ | on_loopback | own
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", ON_RAY, tmp_path / "out", tmp_path / "grave"]
        subprocess.run(command, env=environment | {"RAY_TMPDIR": scratch}, check=True, timeout=300)
    assert (tmp_path / "grave").exists()
    assert contents(tmp_path / "out") == contents(single)


def test_servers_share_a_plan_until_the_last_is_lost(single, tmp_path):
    notes = []
    servers = [failing_at(number, error=SimulatorError) for number in (5, 40)]
    with pytest.raises(SimulatorError, match="The frame was empty"):
        take(tmp_path, Servers(servers, notes.append))
    assert len(notes) == 1
    servers = [failing_at(20, error=SimulatorError), Cardboard(False), Cardboard(False)]
    take(tmp_path, Servers(servers, notes.append))
    assert all(server.renders for server in servers)
    assert contents(tmp_path) == contents(single)


@pytest.mark.parametrize("first", [0, 1])
def test_merged_shards_equal_a_single_run_in_any_order(single, tmp_path, first):
    shards = [tmp_path / f"{number}" for number in (first + 2, first, first + 1)]
    for shard in shards:
        capture(shard, PLAN, CAST, share=Share.parse(f"{shard.name}/3"))
        assert verify(shard).ok
    assert "only part of a plan" in export_hdf5(shards[:1], tmp_path / "part.h5").notes[0]
    assert export_hdf5([tmp_path / "part.h5", *shards[1:]], tmp_path / "merged.h5").notes == []
    export_hdf5([single], tmp_path / "single.h5")
    assert everything_in(tmp_path / "merged.h5") == everything_in(tmp_path / "single.h5")


def test_a_forgotten_shard_is_named(tmp_path):
    for number in (0, 2):
        capture(tmp_path / str(number), people=CAST[:3], share=Share(number, 3))
    inputs = [tmp_path / "0", tmp_path / "2"]
    with pytest.raises(InputError, match="not among the inputs: 1/3"):
        export_hdf5(inputs, tmp_path / "data.h5")
    assert export_hdf5(inputs, tmp_path / "data.h5", partial=True).people == 2
    capture(tmp_path / "0", people=CAST[:3])
    assert export_hdf5(inputs[:1], tmp_path / "whole.h5").notes == []


@pytest.mark.parametrize("text", ["3", "4/3", "0/0", "-1/3", "a/b", "1/11"])
def test_shards_that_cannot_be_are_refused(text):
    with pytest.raises(InputError, match="--shard"):
        Share.parse(text).pick(CAST)
