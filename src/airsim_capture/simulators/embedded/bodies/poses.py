"""Walking, standing, cycling and looking at a phone, as one matrix for each bone."""

import math
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from airsim_capture.scenes.scene import Stance
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.bodies import skeleton as bone
from airsim_capture.simulators.embedded.renderer.jit import kernel

# Degrees at each tenth of a stride, from one heel strike to the next.
_TENTHS = np.linspace(0, 1, 11)
_HIP_FORWARD = (23, 21, 13, 3, -6, -14, -9, 7, 20, 25, 23)
_KNEE_BEND = (5, 16, 16, 11, 8, 12, 34, 56, 48, 18, 5)
_TOES_UP = (15, 1, 0, 0, -4, -17, -42, -42, -16, 6, 15)
_HEEL_STRIKE_PHASE = 0.13

_ROLL, _PITCH, _YAW = range(3)

SADDLE_M = (-0.12, 0.96)
"""Where a rider's hips are: ahead of their spot, and above it."""
_PEDALS_M = (0.12, 0.59)
"""What the ankles turn round: ahead of the hips, and below them."""
_CRANK_M, _THIGH_M, _CALF_M = 0.16, 0.42, 0.395

# For a left arm: the least and greatest roll and pitch of the upper arm, then roll, pitch and yaw of the forearm.
_GESTURES = {
    "carrying": ((0, 8), (-18, 10), (0, 0), (-110, -55), (-55, -5)),
    "at the chest": ((2, 12), (-15, 10), (0, 0), (-155, -120), (-55, -20)),
    "at the face": ((4, 22), (-62, -35), (-34, -20), (-205, -170), (-15, 0)),
    "in a pocket": ((5, 11), (8, 18), (-14, -8), (-32, -20), (0, 0)),
    "behind": ((4, 12), (18, 28), (-42, -25), (10, 22), (0, 0)),
}
_GESTURE_ODDS = (9, 3, 1.5, 2, 0.7)
_GESTURING_ARMS = 0.27
_WALKING_WITH_PHONE = 0.7
_SWAY_DEG = ((1, 1.5, 3), (2, 1.5, 6), (3, 7, 20))
"""The deviations of the pelvis, the chest and the head."""


class Gait(NamedTuple):
    """How one person carries themselves."""

    stride: float
    arm_swing_deg: float
    elbow_deg: float
    arms_out_deg: float
    stoop_deg: float
    toes_out_deg: float
    carrying_side: int
    """1 if the left hand is the one for a handbag, -1 if the right. The other holds the phone."""
    has_handbag: bool
    has_shoulder_bag: bool
    """It hangs on the other side."""


def bone_matrices(stance: Stance, gait: Gait, joints: Floats) -> Floats:
    """(BONES, 3, 4): from the standing figure to the posed one."""
    rotations = _rotations(np.radians(_angles_deg(stance, gait)))
    matrices = np.zeros((bone.BONES, 3, 4))
    # A bone is shifted so as to meet its parent at their joint, and then by whatever shifts that parent.
    parents = np.concatenate([rotations, [np.eye(3)]])[list(bone.PARENTS)]
    shifts = (parents - rotations) @ joints[: len(rotations), :, None]
    matrices[: len(rotations), :, :3], matrices[: len(rotations), :, 3] = rotations, _lineages() @ shifts[..., 0]
    carrying, free = (
        bone.FOREARM + bone.RIGHT * (gait.carrying_side < 0),
        bone.FOREARM + bone.RIGHT * (gait.carrying_side > 0),
    )
    hand, other_hand = joints[bone.HANDBAG], joints[bone.PHONE]
    matrices[bone.HANDBAG] = np.column_stack([np.eye(3), matrices[carrying] @ [*hand, 1] - hand])
    if stance.activity == "phone":
        matrices[bone.PHONE] = matrices[free]
    else:  # Shrunk to a point inside the hand.
        matrices[bone.PHONE, :, 3] = matrices[free] @ [*other_hand, 1]
    return matrices


@cache
def _lineages() -> Floats:
    """(13, 13): 1 where the column's bone is the row's, or one that it hangs from."""
    lineages = np.eye(len(bone.PARENTS))
    for index, parent in enumerate(bone.PARENTS[1:], 1):
        lineages[index] += lineages[parent]
    return lineages


def _angles_deg(stance: Stance, gait: Gait) -> Floats:
    """Roll, pitch and yaw (13, 3) of each bone in the figure's axes. A positive pitch swings a limb backward."""
    draw = Random(stance.variation) if stance.variation else None
    walks = stance.activity == "walk"
    if draw:
        gait = _varied(gait, draw)
        walks = walks or (stance.activity == "phone" and draw.random() < _WALKING_WITH_PHONE)
    angles = np.zeros((len(bone.PARENTS), 3))
    turn = 2 * math.pi * stance.phase
    angles[bone.CHEST, _PITCH] = gait.stoop_deg
    angles[bone.HEAD] = 0, gait.stoop_deg + 3 * math.sin(5 * turn), 14 * math.sin(3 * turn) ** 3
    if stance.activity == "cycle":
        return _cycling(angles, turn)
    if walks:
        twist = math.cos(turn - 2 * math.pi * _HEEL_STRIKE_PHASE) * gait.stride
        angles[bone.PELVIS, _YAW], angles[bone.CHEST, _YAW] = -4 * twist, 3.5 * twist
    if draw:
        angles[: bone.HEAD + 1] += [[draw.gauss(0, spread) for spread in row] for row in _SWAY_DEG]
    for side, offset in ((1, 0), (-1, bone.RIGHT)):
        limbs = angles[offset:]
        if walks:
            _walk(limbs, (stance.phase - _HEEL_STRIKE_PHASE + (side < 0) / 2) % 1, gait, side)
        else:
            _stand(limbs, turn, gait, side)
        limbs[bone.FOOT, _YAW] += side * gait.toes_out_deg
        _hang_arm(limbs, gait, side)
        if stance.activity == "phone" and side != gait.carrying_side:
            to_ear = stance.phase % 1 > 0.7
            limbs[bone.UPPER_ARM] = (side * 8, -52, 0) if to_ear else (0, -10, 0)
            limbs[bone.FOREARM] = (-side * 26, -200, 0) if to_ear else (0, -104, -side * 32)
            angles[bone.HEAD] = (0, 4, 0) if to_ear else (0, 22, side * 5)
        elif draw and draw.random() < _GESTURING_ARMS and not (gait.has_handbag and side == gait.carrying_side):
            _gesture(limbs, side, draw)
    return angles


def _varied(gait: Gait, draw: Random) -> Gait:
    return gait._replace(
        stride=gait.stride * draw.uniform(0.75, 1.15),
        arm_swing_deg=gait.arm_swing_deg * draw.uniform(0.4, 1.6),
        elbow_deg=gait.elbow_deg + draw.uniform(-4, 18),
        arms_out_deg=gait.arms_out_deg + draw.uniform(-1, 4),
        stoop_deg=gait.stoop_deg + draw.uniform(-2, 6),
    )


def _hang_arm(limbs: Floats, gait: Gait, side: int) -> None:
    limbs[bone.UPPER_ARM, _ROLL] += side * gait.arms_out_deg
    limbs[bone.FOREARM, _ROLL] += side * (gait.arms_out_deg - 2)
    if gait.has_handbag if side == gait.carrying_side else gait.has_shoulder_bag:
        limbs[bone.UPPER_ARM : bone.FOREARM + 1, _PITCH] *= 0.35
        limbs[bone.UPPER_ARM : bone.FOREARM + 1, _ROLL] += side * 4


def _gesture(limbs: Floats, side: int, draw: Random) -> None:
    spans = draw.choices(list(_GESTURES.values()), _GESTURE_ODDS)[0]
    out, back, roll, pitch, yaw = (draw.uniform(*span) for span in spans)
    limbs[bone.UPPER_ARM], limbs[bone.FOREARM] = (side * out, back, 0), (side * roll, pitch, side * yaw)


def _cycling(angles: Floats, turn: float) -> Floats:
    angles[bone.PELVIS, _PITCH], angles[bone.CHEST, _PITCH] = 10, 25
    for side, offset in ((1, 0), (-1, bone.RIGHT)):
        limbs = angles[offset:]
        ahead, below = _PEDALS_M[0] + side * _CRANK_M * math.cos(turn), _PEDALS_M[1] + side * _CRANK_M * math.sin(turn)
        reach, toward = math.hypot(ahead, below), math.degrees(math.atan2(ahead, below))
        at_hip, at_ankle = (
            math.degrees(math.acos((near**2 + reach**2 - far**2) / (2 * near * reach)))
            for near, far in ((_THIGH_M, _CALF_M), (_CALF_M, _THIGH_M))
        )
        limbs[bone.THIGH], limbs[bone.CALF] = (side * 3, -toward - at_hip, 0), (0, at_ankle - toward, 0)
        limbs[bone.UPPER_ARM], limbs[bone.FOREARM] = (side * 6, -35, 0), (side * 2, -56, 0)
        limbs[bone.FOOT, _PITCH] = 10
    return angles


def _walk(limbs: Floats, phase: float, gait: Gait, side: int) -> None:
    hip, knee, toes = (gait.stride * np.interp(phase, _TENTHS, curve) for curve in (_HIP_FORWARD, _KNEE_BEND, _TOES_UP))
    limbs[bone.THIGH], limbs[bone.CALF] = (-side, -hip, 0), (-side, knee - hip - 2, 0)
    limbs[bone.FOOT, _PITCH] = -toes
    back = math.cos(2 * math.pi * phase) * gait.arm_swing_deg
    limbs[bone.UPPER_ARM, _PITCH] = back + 3
    limbs[bone.FOREARM, _PITCH] = back - gait.elbow_deg + min(back, 0) * 0.6


def _stand(limbs: Floats, turn: float, gait: Gait, side: int) -> None:
    """The weight moves from one leg to the other as `turn` goes round."""
    slack = max(side * math.sin(turn), 0)
    apart = side * (1.2 + 1.2 * math.cos(2 * turn) + 2 * slack)
    limbs[bone.THIGH], limbs[bone.CALF] = (apart, -2 - 8 * slack, 0), (apart, -2 + 3 * slack, 0)
    limbs[bone.FOOT, _YAW] = side * 10 * slack
    limbs[bone.UPPER_ARM, _PITCH] = 2 + 3 * side * math.cos(turn)
    limbs[bone.FOREARM, _PITCH] = -gait.elbow_deg * (0.8 + 0.4 * side * math.sin(2 * turn))


def _rotations(angles: Floats) -> Floats:
    """Roll about x, then pitch about y, then yaw about z: (N, 3) to (N, 3, 3)."""
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles.T), np.sin(angles.T)
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return np.array(rows).transpose(2, 0, 1)


@kernel
def skin(matrices: Floats, weights: Floats, points: Floats, normals: Floats, posed: Floats) -> None:
    """Add each bone's share of the points and normals (V, 3) to `posed` (2, V, 3)."""
    for vertex in range(len(points)):
        point, normal = points[vertex], normals[vertex]
        for index in range(len(matrices)):
            weight = weights[vertex, index]
            if weight != 0:
                for axis in range(3):
                    row = matrices[index, axis]
                    posed[0, vertex, axis] += weight * (
                        row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]
                    )
                    posed[1, vertex, axis] += weight * (row[0] * normal[0] + row[1] * normal[1] + row[2] * normal[2])
