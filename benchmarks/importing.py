"""`capture import` beside a plain script that only decodes the video and encodes the crops. Linux only.

python benchmarks/importing.py [FRAMES]

The video is 1920x1080 MPEG-4: a pan over a rendered street, with sensor noise. Both programs are timed from process
start to exit. The plain script keeps its PNGs in memory and writes nothing.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 3
CASES = {"5 people, 150 px": (5, 60, 150), "40 people, 40 px": (40, 16, 40)}
CAPTURE = str(Path(sys.executable).with_name("capture"))


def make_video(scratch, frames):
    import cv2
    import numpy as np

    view = "--asset ada --angles 1 --distances 25 --resolution 3072x1280 --keep frames"
    subprocess.run([CAPTURE, "orbit", *view.split(), "--out", f"{scratch}/street"], check=True, capture_output=True)
    street = cv2.imread(str(next(Path(scratch, "street", "frames").rglob("*.png"))))
    noise = np.random.default_rng(0).integers(0, 6, (1200, 2000, 3), np.uint8)
    video = cv2.VideoWriter(f"{scratch}/flight.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (1920, 1080))
    for number in range(int(frames)):
        left, shift = abs(number * 2 % 2200 - 1100), number * 37 % 80
        video.write(cv2.add(street[100:1180, left : left + 1920], noise[shift : shift + 1080, shift : shift + 1920]))
    video.release()


def plain(video_path, boxes_path):
    import cv2
    import numpy as np

    rows = np.loadtxt(boxes_path, delimiter=",", dtype=int)
    video = cv2.VideoCapture(video_path)
    for own in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        frame = video.read()[1]
        for _, _, left, top, width, height in own.tolist():
            across, down = round(width / 10) + 2, round(height / 10) + 2
            cv2.imencode(".png", frame[top - down : top + height + down, left - across : left + width + across])


def write_inputs(scratch, frames, people, width, height):
    with Path(scratch, "boxes.txt").open("w") as boxes, Path(scratch, "flight.srt").open("w") as subtitles:
        for frame in range(frames):
            for track in range(people):
                left, top = 30 + (track * 211 + frame) % 1700, 30 + track * 97 % 800
                print(frame + 1, track, left, top, width, height, sep=",", file=boxes)
            start, end = (f"00:{n // 1800:02d}:{n / 30 % 60:06.3f}".replace(".", ",") for n in (frame, frame + 1))
            print(f"{frame + 1}\n{start} --> {end}\n[rel_alt: {20 + frame / 100:.3f} abs_alt: 99.0]\n", file=subtitles)


def timed(*command):
    """Seconds from process start to exit, and peak memory in MB."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(frames):
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, since a child's peak memory starts from its parent's.
        timed(sys.executable, __file__, "make_video", scratch, str(frames))
        video, boxes, subtitles, out = (f"{scratch}/{name}" for name in ("flight.mp4", "boxes.txt", "flight.srt", "o"))
        ours = CAPTURE, "import", video, "--boxes", boxes, "--telemetry", subtitles, "--out"
        print("| Boxes in a frame | Frames | Crops | `capture import` | Plain script | Ratio | Our peak memory |")
        for case, shape in CASES.items():
            for count, rounds in ((frames // 10, 1), (frames, ROUNDS)):
                write_inputs(scratch, count, *shape)
                runs = [
                    (*timed(*ours, f"{out}/{n}"), timed(sys.executable, __file__, "plain", video, boxes)[0])
                    for n in range(rounds)
                ]
                shutil.rmtree(out)
                ours_s, peak_mb, plain_s = map(statistics.median, zip(*runs, strict=True))
                times = f"{ours_s:.2f} s | {plain_s:.2f} s | {ours_s / plain_s:.2f}"
                print(f"| {case} | {count:,} | {count * shape[0]:,} | {times} | {peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        {"make_video": make_video, "plain": plain}[sys.argv[1]](*sys.argv[2:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1200)
