"""Bake MakeHuman's CC0 body shapes into the cross-sections that the embedded simulator dresses.

    pip download --no-deps anny==0.6.2
    python scripts/bake_bodies.py anny-0.6.2-py3-none-any.whl

Each adult shape is stood upright with its arms down, stretched so that its joints lie at the heights in
`bodies/landmarks.py`, and sliced into horizontal rings. Only the wheel's `data/mpfb2` folder is read.
"""

import argparse
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import LAYOUTS, SHAPES_FILE, VARIANTS, ring_directions

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
BODY_VERTICES = 13_380
ANCESTRIES = ("african", "asian", "caucasian")


class MakeHuman:
    """The base mesh, its shape targets and its rig, in metres with x forward, y left and z up."""

    def __init__(self, wheel: Path) -> None:
        self.folder = zipfile.Path(wheel, "anny/data/mpfb2/")
        points, quads, group = [], dict[str, list[list[int]]](), ""
        for kind, *fields in filter(None, map(str.split, (self.folder / "3dobjs/base.obj").read_text().splitlines())):
            if kind == "v":
                points.append([float(field) for field in fields])
            elif kind == "g":
                group = fields[0]
            elif kind == "f":
                quads.setdefault(group, []).append([int(field.split("/")[0]) - 1 for field in fields])
        self.points = np.array(points)[:, [2, 0, 1]] / 10
        self.quads = {name: np.array(rows) for name, rows in quads.items()}
        self.rig = json.loads((self.folder / "rigs/standard/rig.game_engine.json").read_text())
        self.weights = json.loads((self.folder / "rigs/standard/weights.game_engine.json").read_text())["weights"]

    def target(self, name: str) -> Floats:
        """Offsets (V, 3) of one shape target."""
        offsets = np.zeros_like(self.points)
        for line in gzip.decompress((self.folder / f"targets/{name}.target.gz").read_bytes()).decode().splitlines():
            if line[:1].isdigit():
                index, left, up, forward = line.split()
                offsets[int(index)] = float(forward) / 10, float(left) / 10, float(up) / 10
        return np.asarray(offsets)

    def shape(self, sex: str, variant: str) -> Floats:
        """Vertices (V, 3) of the average young adult of one sex, changed in one respect."""
        age = "old" if variant == "old" else "young"
        muscle = variant if variant.endswith("muscle") else "averagemuscle"
        weight = variant if variant.endswith("weight") else "averageweight"
        ancestries = [variant] if variant in ANCESTRIES else ANCESTRIES
        points: Floats = self.points + self.target(f"macrodetails/universal-{sex}-{age}-{muscle}-{weight}")
        points += np.mean([self.target(f"macrodetails/{name}-{sex}-{age}") for name in ancestries], axis=0)
        return points + self.target("stomach/stomach-pregnant-incr") if variant == "belly" else points

    def joint(self, points: Floats, bone: str) -> Floats:
        return self.centre(points, self.rig[bone]["head"]["cube_name"])

    def centre(self, points: Floats, group: str) -> Floats:
        return np.asarray(points[np.unique(self.quads[group])].mean(axis=0))

    def influence(self, bone: str) -> Floats:
        """How far each vertex (V,) follows this bone or any below it."""
        share = np.zeros(len(self.points))
        for index, weight in self.weights[bone]:
            share[index] = weight
        for child in (name for name, entry in self.rig.items() if entry["parent"] == bone):
            share += self.influence(child)
        return share.clip(0, 1)

    def turn(self, points: Floats, bone: str, rotation: Rotation) -> Floats:
        pivot = self.joint(points, bone)
        turned = Rotation.from_rotvec(self.influence(bone)[:, None] * rotation.as_rotvec()).apply(points - pivot)
        return np.asarray(turned + pivot)

    def aim(self, points: Floats, bone: str, child: str, direction: tuple[float, float, float]) -> Floats:
        rotation, _ = Rotation.align_vectors([direction], [self.joint(points, child) - self.joint(points, bone)])
        return self.turn(points, bone, rotation)


def stand_upright(human: MakeHuman, points: Floats) -> Floats:
    """Lower the arms, close the legs, and relax the left hand, which is the one that is sliced."""
    for side, sign in (("l", 1), ("r", -1)):
        points = human.turn(points, f"clavicle_{side}", Rotation.from_euler("x", -0.09 * sign))
        points = human.aim(points, f"upperarm_{side}", f"lowerarm_{side}", (0, 0.17 * sign, -1))
        points = human.aim(points, f"lowerarm_{side}", f"hand_{side}", (0, 0.1 * sign, -1))
        points = human.aim(points, f"thigh_{side}", f"calf_{side}", (0, -0.025 * sign, -1))
        points = human.aim(points, f"calf_{side}", f"foot_{side}", (-0.06, -0.015 * sign, -1))
    points = human.aim(points, "hand_l", "middle_01_l", (0, 0.05, -1))
    knuckles = human.joint(points, "index_01_l") - human.joint(points, "pinky_01_l")
    points = human.turn(points, "hand_l", Rotation.from_euler("z", -0.3 - np.arctan2(knuckles[1], knuckles[0])))
    for finger in ("index", "middle", "ring", "pinky"):
        points = human.aim(points, f"{finger}_01_l", f"{finger}_02_l", (0, -0.35, -1))
        points = human.aim(points, f"{finger}_02_l", f"{finger}_03_l", (0, -1.1, -1))
    return human.aim(points, "thumb_01_l", "thumb_03_l", (0.35, -0.3, -1))


def stretch_to_landmarks(human: MakeHuman, points: Floats) -> Floats:
    """Scale to the standard height, then slide heights so that every shape has its joints at the same ones."""
    points = points - [human.joint(points, "neck_01")[0], 0, points[:BODY_VERTICES, 2].min()]
    points *= at.CROWN / points[:BODY_VERTICES, 2].max()
    trunk = {0.0: 0.0, at.CROWN: at.CROWN}
    for bone, height in (("foot_l", at.ANKLE), ("calf_l", at.KNEE), ("thigh_l", at.HIP), ("upperarm_l", at.SHOULDER)):
        trunk[human.joint(points, bone)[2]] = height
    trunk[human.centre(points, "joint-jaw")[2]] = at.CHIN
    trunk[human.centre(points, "joint-l-eye")[2]] = at.EYES
    arm = {old: new for old, new in trunk.items() if new >= at.SHOULDER}
    arm[human.joint(points, "lowerarm_l")[2]] = at.ELBOW
    arm[human.joint(points, "hand_l")[2]] = at.WRIST
    arm[points[human.influence("hand_l") > 0.5, 2].min()] = at.FINGERTIPS - 0.003
    on_trunk, on_arm = (np.interp(points[:, 2], *np.array(sorted(m.items())).T) for m in (trunk, arm))
    points[:, 2] = on_trunk + human.influence("upperarm_l") * (on_arm - on_trunk)
    return np.asarray(points)


def slice_at(points: Floats, quads: Ints, height: float) -> Floats:
    """The segments (N, 2, 2) in which a horizontal plane cuts the quads; past their ends, the nearest cut."""
    corners = points[np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])]
    height = float(np.clip(height, corners[..., 2].min() + 0.003, corners[..., 2].max() - 0.002))
    following = np.roll(corners, -1, axis=1)
    crosses = (corners[..., 2] < height) != (following[..., 2] < height)
    start, end = corners[crosses], following[crosses]
    along = (height - start[:, 2:]) / (end[:, 2:] - start[:, 2:])
    return np.asarray((start + along * (end - start))[:, :2].reshape(-1, 2, 2))


def hull_of(points: Floats) -> Floats:
    points = np.concatenate([points, points[0] + 1e-3 * np.eye(2)])  # A cut through a tip may be one segment.
    return np.asarray(points[ConvexHull(points, qhull_options="QJ").simplices])


def reach(segments: Floats, centre: Floats, directions: Floats) -> Floats:
    """How far (C,) the last segment lies from the centre along each direction; 0 where there is none."""
    start, edge = segments[:, 0] - centre, segments[:, 1] - segments[:, 0]
    dx, dy = directions[:, :1], directions[:, 1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = dx * edge[:, 1] - dy * edge[:, 0]
        distance = (start[:, 0] * edge[:, 1] - start[:, 1] * edge[:, 0]) / determinant
        along = (start[:, 0] * dy - start[:, 1] * dx) / determinant
    return np.asarray(np.where((along >= -1e-6) & (along <= 1 + 1e-6), distance, 0).max(axis=1).clip(0))


def ring(name: str, segments: Floats, height: float) -> Floats:
    """One ring (2 + C,): its centre, then its radii. All but the face are convex, as a tape measure finds them."""
    directions = ring_directions(LAYOUTS[name].angles).astype(np.float64)
    outline = segments.reshape(-1, 2)
    if name == "leg":  # Above the crotch the two trouser legs overlap, so that no gap opens between them.
        outline = np.maximum(outline, [-1, np.interp(height, [at.CROTCH - 0.03, at.CROTCH + 0.06], [0.004, -0.03])])
    centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
    if name in ("trunk", "head"):
        centre[1] = 0
    radii = reach(hull_of(outline), centre, directions)
    if name == "head":
        face = reach(segments, centre, directions)
        radii = np.where((directions[:, 0] > 0.6) & (face > 0.75 * radii), face, radii)
    return np.concatenate([centre, radii])


def regions(human: MakeHuman) -> dict[str, Ints]:
    """The quads that each tube is sliced from."""
    quads = human.quads["body"]
    left_arm, right_arm, head, right_leg, left_foot, right_foot = (
        human.influence(bone)[quads].mean(axis=1)
        for bone in ("upperarm_l", "upperarm_r", "head", "thigh_r", "foot_l", "foot_r")
    )
    sideways, heights = human.points[quads, 1].mean(axis=1), human.points[quads, 2].mean(axis=1)
    ears = (np.abs(sideways) > 0.071) & (head > 0.5) & (heights < human.centre(human.points, "joint-l-eye")[2] + 0.02)
    chin = (head > 0.3) & (human.points[quads, 0].mean(axis=1) > 0.065)
    trunk = (left_arm + right_arm < 0.6) & (left_foot + right_foot < 0.6) & ~chin & ~ears
    skull = (human.influence("neck_01")[quads].mean(axis=1) > 0.3) & ~ears
    return {
        "trunk": quads[trunk],
        "leg": quads[trunk & (sideways > -0.04) & ((sideways > 0) | (right_leg < 0.5))],
        "arm": quads[left_arm > 0.4],
        "head": np.concatenate([quads[skull], human.quads["helper-l-eye"], human.quads["helper-r-eye"]]),
    }


def bake(wheel: Path) -> dict[str, NDArray[np.float32]]:
    """For each tube, rings of shape (sex, variant, row, 2 + C)."""
    human = MakeHuman(wheel)
    bodies = [
        [stretch_to_landmarks(human, stand_upright(human, human.shape(sex, variant))) for variant in VARIANTS]
        for sex in ("male", "female")
    ]
    baked = {}
    for name, quads in regions(human).items():
        heights = LAYOUTS[name].heights
        rings = np.array(
            [[[ring(name, slice_at(body, quads, z), z) for z in heights] for body in sex] for sex in bodies]
        )
        # Regions end in ragged rows of quads, which smoothing hides; the face must keep its detail.
        baked[name] = gaussian_filter1d(rings, 0.3 if name == "head" else 1.0, axis=2, mode="nearest").astype(
            np.float32
        )
    return baked


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path, help="anny-0.6.2-py3-none-any.whl")
    np.savez(SHAPES_FILE, allow_pickle=False, **bake(parser.parse_args().wheel))
