"""Does the altitude that `reid range` names hold for a camera and people that the sweep never saw?

python benchmarks/range_prediction.py MODEL FOLDER [PEOPLE]

It sweeps at 1920x1080 and 90 degrees, asks for two other cameras' altitudes, flies those cameras at those altitudes
over new people, and sets the measured Rank-1 beside the predicted. Finished steps are kept in FOLDER.
"""

import json
import subprocess
import sys
from pathlib import Path

from reid.results.range import Range
from reid.results.robustness import load_robustness

TARGET = 0.9
PITCHES = "30,60"
DISTANCES = "10,15,22,33,48,70,100,145"
CAMERAS = {"3840x2160": 84, "1280x720": 100}
"""Resolution, and diagonal field of view."""


def run(program, *arguments):
    module = {"capture": "airsim_capture.cli", "reid": "reid.cli"}[program]
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def captured(folder, people, seed, *plan):
    if not (file := folder.with_suffix(".h5")).exists():
        run("capture", "orbit", "--random", people, "--seed", seed, *plan, "--out", folder)
        run("capture", "export", folder, "--out", file)
    return file


def swept(model, folder, people, seed, *plan):
    gallery = captured(folder.parent / f"street-{seed}", people, seed, "--views", 6, "--preset", "across")
    queries, report = captured(folder, people, seed, "--angles", 3, *plan), Path(f"{folder}-report")
    if not (report / "report.html").exists():
        harder = "--gallery-data", gallery, "--degrade", "drone"
        run("reid", "robustness", queries, *harder, "--model", model, "--out", report)
    return report


def flown(model, folder, people, camera, ranges):
    """Each limit of one pitch, with the score that new people get there."""
    limits = [(own, limit) for own in ranges for limit in own.limits if limit.outcome == "within_sweep"]
    altitudes = sorted({round(limit.point.altitude_m, 1) for _, limit in limits})
    if not altitudes:
        return
    plan = "--elevations", ranges[0].pitch_deg, "--altitudes", ",".join(map(str, altitudes))
    fresh = load_robustness(swept(model, folder, people, 52, *camera, *plan))
    for own, limit in limits:
        (curve,) = fresh.degraded.reach if own.degraded else fresh.reach
        yield own, limit, curve.cells[altitudes.index(round(limit.point.altitude_m, 1))]


def shown(score):
    return f"{100 * score.value:.1f} ({100 * score.interval[0]:.1f}-{100 * score.interval[1]:.1f})"


def compared(predicted, found):
    """Whether the intervals overlap, and whether the score found lies in the predicted one."""
    (low, high), (found_low, found_high) = predicted.interval, found.interval
    return low <= found_high and found_low <= high, low <= found.value <= high


def main(model, folder, people=200):
    folder, outcomes = Path(folder), []
    report = swept(model, folder / "sweep", people, 51, "--elevations", PITCHES, "--distances", DISTANCES)
    print("| Camera | Pitch | Queries | People | Altitude | Predicted | Found | Among all, predicted | Found |")
    for resolution, dfov in CAMERAS.items():
        camera = "--resolution", resolution, "--dfov", dfov
        answer = Range(**json.loads(run("reid", "range", report, *camera, "--target", TARGET, "--json")))
        for pitch in sorted({own.pitch_deg for own in answer.ranges}):
            ranges = [own for own in answer.ranges if own.pitch_deg == pitch]
            for own, limit, cell in flown(model, folder / f"{resolution}-{pitch:.0f}", people, camera, ranges):
                point = limit.point
                outcomes += [compared(point.rank1[gallery], cell.rank1[gallery]) for gallery in point.rank1]
                scores = [shown(it.rank1[gallery]) for gallery in (limit.gallery, "all") for it in (point, cell)]
                place = f"{resolution}, {dfov}° | {pitch:.0f}° | {'degraded' if own.degraded else 'clean'}"
                print(f"| {place} | {limit.people} | {point.altitude_m:.1f} m | {' | '.join(scores)} |")
    overlap, inside = map(sum, zip(*outcomes, strict=True))
    print(f"At all sizes, {overlap} of {len(outcomes)} intervals overlap; {inside} scores lie in the predicted.")


if __name__ == "__main__":
    main(*sys.argv[1:])
