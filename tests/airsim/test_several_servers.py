import subprocess

import pytest

from airsim_capture import InputError, connect_unreal
from airsim_capture.control.verify import verify
from airsim_capture.simulators.airsim.dialects import AIRSIM, COSYS
from tests.airsim.stand_in import CAPTURE, LENS, MANIFEST, PLAN, assert_true_to_life, crops_in


def test_two_servers_share_one_plan_and_are_left_as_found(serve, tmp_path):
    servers = serve(), serve()
    grid = "--azimuths", ",".join(map(str, PLAN.azimuths_deg)), "--distances", ",".join(map(str, PLAN.distances_m))
    sims = [word for server in servers for word in ("--sim", server.url)]
    command = [CAPTURE, "orbit", "--asset", "ada", "--asset", "ben", "--manifest", MANIFEST, *grid, *sims]
    subprocess.run([*command, "--hfov", str(LENS.hfov_deg), "--out", tmp_path / "out"], check=True)
    assert_true_to_life(crops_in(tmp_path / "out"), 12)
    assert verify(tmp_path / "out").ok
    for server in servers:
        assert server.count("simSetSegmentationObjectID")
        assert server.poses() == server.homes


def test_servers_of_different_kinds_are_refused(serve, tmp_path):
    with (
        connect_unreal(serve(AIRSIM).url) as first,
        connect_unreal(serve(COSYS).url) as second,
        pytest.raises(InputError, match="Run the same build"),
    ):
        first.capture(tmp_path / "out", "ada", MANIFEST, PLAN, others=[second])
