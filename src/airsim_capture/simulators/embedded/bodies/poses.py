"""Walking, standing and looking at a phone, as one matrix for each bone."""

import math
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
    for index, parent in enumerate(bone.PARENTS):
        pivot = joints[index] if parent < 0 else matrices[parent, :, :3] @ joints[index] + matrices[parent, :, 3]
        matrices[index, :, :3], matrices[index, :, 3] = rotations[index], pivot - rotations[index] @ joints[index]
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


def _angles_deg(stance: Stance, gait: Gait) -> Floats:
    """Roll, pitch and yaw (13, 3) of each bone in the figure's axes. A positive pitch swings a limb backward."""
    angles = np.zeros((len(bone.PARENTS), 3))
    turn = 2 * math.pi * stance.phase
    angles[bone.CHEST, _PITCH] = gait.stoop_deg
    angles[bone.HEAD] = 0, gait.stoop_deg + 3 * math.sin(5 * turn), 14 * math.sin(3 * turn) ** 3
    for side, offset in ((1, 0), (-1, bone.RIGHT)):
        limbs = angles[offset:]
        if stance.activity == "walk":
            _walk(limbs, (stance.phase - _HEEL_STRIKE_PHASE + (side < 0) / 2) % 1, gait, side)
        else:
            _stand(limbs, turn, gait, side)
        limbs[bone.UPPER_ARM, _ROLL] += side * gait.arms_out_deg
        limbs[bone.FOREARM, _ROLL] += side * (gait.arms_out_deg - 2)
        limbs[bone.FOOT, _YAW] += side * gait.toes_out_deg
        if gait.has_handbag if side == gait.carrying_side else gait.has_shoulder_bag:
            limbs[bone.UPPER_ARM : bone.FOREARM + 1, _PITCH] *= 0.35
            limbs[bone.UPPER_ARM : bone.FOREARM + 1, _ROLL] += side * 4
        if stance.activity == "phone" and side != gait.carrying_side:
            to_ear = stance.phase % 1 > 0.7
            limbs[bone.UPPER_ARM] = (side * 8, -52, 0) if to_ear else (0, -10, 0)
            limbs[bone.FOREARM] = (-side * 26, -200, 0) if to_ear else (0, -104, -side * 32)
            angles[bone.HEAD] = (0, 4, 0) if to_ear else (0, 22, side * 5)
    if stance.activity == "walk":
        twist = math.cos(turn - 2 * math.pi * _HEEL_STRIKE_PHASE) * gait.stride
        angles[bone.PELVIS, _YAW], angles[bone.CHEST, _YAW] = -4 * twist, 3.5 * twist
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
