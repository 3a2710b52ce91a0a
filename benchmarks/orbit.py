"""The whole warm `capture orbit --asset all`, beside just encoding and writing its crops and masks.

python benchmarks/orbit.py
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

THREADS = 2
ROUNDS = 5
TARGET_RATIO = 6
CAPTURE = str(Path(sys.executable).with_name("capture"))


def run_command(out):
    """Seconds from process start to exit, and peak memory in MB."""
    command = [CAPTURE, "orbit", "--asset", "all", "--threads", str(THREADS), "--out", str(out)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The capture failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def encode_and_write(pictures, out):
    def write_share(first):
        for number in range(first, len(pictures), THREADS):
            (out / str(first) / f"{number}.png").write_bytes(cv2.imencode(".png", pictures[number])[1])

    for thread in range(THREADS):
        (out / str(thread)).mkdir(parents=True)
    started = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(write_share, range(THREADS)))
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as scratch:
        # Peak memory is read before this process holds the pictures, since a child starts with its parent's.
        run_command(Path(scratch, "compile"))
        _, peak_mb = run_command(Path(scratch, "warm"))
        pictures = [
            cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(Path(scratch, "warm").rglob("*.png"))
        ]
        shutil.rmtree(Path(scratch, "compile"))
        rounds = [
            (run_command(Path(scratch, f"command-{n}"))[0], encode_and_write(pictures, Path(scratch, f"floor-{n}")))
            for n in range(ROUNDS)
        ]
    command_s, floor_s = map(statistics.median, zip(*rounds, strict=True))
    print(f"{len(pictures) // 2:,} crops and masks on {THREADS} threads, medians of {ROUNDS} alternating rounds")
    print(f"whole command      {command_s:.2f} s, peak memory {peak_mb:.0f} MB")
    print(f"encode and write   {floor_s:.2f} s")
    print(f"ratio              {command_s / floor_s:.1f} (target: at most {TARGET_RATIO})")


if __name__ == "__main__":
    main()
