"""Views per second over AirSim's protocol at 1080p, beside a plain script on the stock client; and depth decoding.

python scripts/make_client_envs.py && python benchmarks/airsim_capture_speed.py [PYTHON-WITH-ANOTHER-CLIENT]

Both sides move the camera, throw away two frames, fetch colour and mask, check the pose, find the box, and write the
crop, its mask and its labels. Neither side's set-up is timed. The server is one process in two states: drawing each
view on this machine's cores, and remembering the views that it has drawn, which stands for a GPU that does the drawing.
"""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from airsim_capture import GridPlan, connect_unreal
from airsim_capture.foundation.bundled import bundled_folder
from airsim_capture.geometry.camera import Lens
from airsim_capture.people.manifests import bundled_cast
from airsim_capture.serving.server import AirSimServer
from airsim_capture.serving.service import Service, served_settings
from airsim_capture.simulators.airsim.dialects import AIRSIM
from airsim_capture.simulators.airsim.frames import depth_of
from airsim_capture.simulators.airsim.structs import ImageType
from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator

HERE = Path(__file__).resolve().parent
STOCK_PYTHON = sys.argv[1] if len(sys.argv) > 1 else HERE.parent / ".peers/airsim/bin/python"
PLAN = GridPlan(azimuths_deg=(0, 90, 180, 270), distances_m=(6, 11, 16, 21, 26, 31, 36))
VIEWS = [(azimuth, distance) for azimuth in PLAN.azimuths_deg for distance in PLAN.distances_m]
ROUNDS = 5


class Remembering(EmbeddedSimulator):
    def __init__(self):
        super().__init__()
        self.drawn = {}

    def render(self, scene, camera, window, layers=frozenset()):
        key = scene, camera.lens, window, layers, (camera.pose.world_to_camera.round(2) + 0.0).tobytes()
        if key not in self.drawn:
            self.drawn[key] = super().render(scene, camera, window, layers)
        return replace(self.drawn[key], camera=camera)


def serve(remembers, ports):
    simulator = Remembering() if remembers else EmbeddedSimulator()
    service = Service(simulator, bundled_cast()[:1], AIRSIM, served_settings(AIRSIM, "computer-vision", Lens()))
    service.warm_up()
    server = AirSimServer(service.dispatcher)
    ports.put(server.address.port)
    server.serve_forever()


@contextmanager
def server(remembers):
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    process = context.Process(target=serve, args=(remembers, ports), daemon=True)
    process.start()
    try:
        yield ports.get()
    finally:
        process.terminate()


def ours(port, out):
    """Views per second from the first finished view to the last, which leaves out the set-up."""
    finished = []

    @contextmanager
    def clock(label, total):
        yield lambda steps: finished.extend([time.perf_counter()] * steps)

    with connect_unreal(f"airsim://127.0.0.1:{port}") as unreal:
        unreal.capture(out, "ada", bundled_folder("manifests") / "cast.yaml", PLAN, progress=clock)
    # A view is reported once the next has been taken, so the first report comes after two.
    return (len(finished) - 2) / (finished[-1] - finished[0])


def plain_script(port, out):
    command = [STOCK_PYTHON, HERE / "airsim_plain_script.py", str(port), out, json.dumps(VIEWS)]
    return len(VIEWS) / float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def depth_ms(port):
    """A whole call, from the request to a float32 array, on a frame that the server has ready."""
    with connect_unreal(f"airsim://127.0.0.1:{port}") as unreal:
        times = []
        for _ in range(21):
            started = time.perf_counter()
            depth_of(unreal.session.client.images(ImageType.DEPTH_PLANAR)[0])
            times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[1:])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AIRSIM_CAPTURE_STATE"] = scratch
        for state in ("remembering", "drawing"):
            with server(state == "remembering") as port:
                rates = [
                    [side(port, Path(scratch, f"{state}-{side.__name__}-{number}")) for side in (ours, plain_script)]
                    for number in range(ROUNDS + (state == "remembering"))
                ]
                our_rate, their_rate = map(statistics.median, zip(*rates[-ROUNDS:], strict=True))
                print(f"{state} server: {our_rate:.1f} views/s, script {their_rate:.1f}: {our_rate / their_rate:.2f}x")
                if state == "remembering":
                    print(f"1080p float depth: {depth_ms(port):.1f} ms")


if __name__ == "__main__":
    main()
