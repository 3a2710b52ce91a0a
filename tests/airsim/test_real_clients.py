"""The real `airsim` and `cosysairsim` packages, each in the environment that scripts/make_client_envs.py builds."""

import json
import re
import site
import subprocess
from pathlib import Path

import pytest

from airsim_capture import InputError, connect_unreal
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS
from scripts.make_client_envs import python_of, stamp_of
from tests.airsim.stand_in import CAPTURE, MANIFEST, assert_true_to_life, crops_in

OWN_CLIENT = """
import importlib, site, sys

package, port, out, manifest, *our_packages = sys.argv[1:]
client = importlib.import_module(package).VehicleClient(port=int(port), timeout_value=60)
for folder in our_packages:
    site.addsitedir(folder)

from airsim_capture import GridPlan, connect_unreal

plan = GridPlan(azimuths_deg=(0, 100, 230), distances_m=(5, 9), lens={"hfov_deg": 60})
with connect_unreal(client) as unreal:
    unreal.capture(out, "ada", manifest, plan)
assert client.ping()
"""


def run_in(package, *arguments):
    if not stamp_of(package).exists():
        pytest.fail(f"The environment of {package} is missing. Run: python scripts/make_client_envs.py")
    done = subprocess.run([python_of(package), *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_stock_client_is_the_real_one_on_its_original_transport():
    script = "from importlib.metadata import version as v; print(v('airsim'), v('msgpack-rpc-python'), v('tornado'))"
    assert run_in("airsim", "-c", script).split() == ["1.8.1", "0.4.1", "4.5.3"]


@pytest.mark.parametrize(("package", "dialect"), [("airsim", "airsim"), ("cosysairsim", "cosys")])
def test_a_real_client_flies_and_fetches_images_from_the_command(package, dialect):
    command = [CAPTURE, "serve", "--port", "0", "--dialect", dialect, "--resolution", "160x90"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"airsim://127\.0\.0\.1:(\d+)", server.stdout.readline())[1]
            printed = run_in(package, Path(__file__).with_name("client_script.py"), package, port)
        finally:
            server.terminate()
    seen = json.loads(printed.splitlines()[-1])
    assert "upgrade" not in printed
    assert seen["landed"] == [0, 1]
    assert seen["climbed"] == pytest.approx([0, 0, -3.0 if dialect == "cosys" else -3.12])
    assert seen["arrived"] == pytest.approx([2, -1, -3], abs=0.1)
    assert seen["altitudes"] == pytest.approx([125, 125], abs=0.1)
    assert (seen["size"], seen["png"], seen["fov"]) == ([160, 90, 160 * 90 * 3], "PNG", 50)
    assert seen["mask_pixels"] > 100
    assert seen["depth_m"] == pytest.approx(5.9, abs=0.3)
    assert (seen["detected"], seen["unknown_is_nan"], seen["collided"]) == (["BP_Ada_C_1"], True, False)
    assert (seen["gravity"], seen["north"], seen["kelvin"]) == pytest.approx((-9.81, 0.25, 287.3), abs=0.1)


@pytest.mark.parametrize(("package", "dialect"), [("airsim", AIRSIM), ("airsim", COLOSSEUM), ("cosysairsim", COSYS)])
def test_a_users_own_client_serves_as_the_connection(serve, tmp_path, package, dialect):
    port = serve(dialect).address.port
    run_in(package, "-c", OWN_CLIENT, package, port, tmp_path / "out", MANIFEST, *site.getsitepackages())
    assert_true_to_life(crops_in(tmp_path / "out"))


def test_something_that_is_no_client():
    with pytest.raises(InputError, match="is no AirSim client"), connect_unreal(41451):
        pass
