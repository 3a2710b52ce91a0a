"""The bones, and how much each point of a standing figure follows them."""

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Body

PELVIS, CHEST, HEAD, UPPER_ARM, FOREARM, THIGH, CALF, FOOT = range(8)
RIGHT = 5
"""Added to a bone of the left arm or leg, it gives the right one."""
HANDBAG, PHONE = 13, 14
BONES = 15

MIRRORED = [PELVIS, CHEST, HEAD, *range(8, 13), *range(3, 8), HANDBAG, PHONE]
PARENTS = (-1, PELVIS, CHEST, CHEST, UPPER_ARM, PELVIS, THIGH, CALF, CHEST, 8, PELVIS, 10, 11)


def joints_of(body: Body, carrying_side: int) -> Floats:
    """Where each bone turns (BONES, 3). A handbag hangs from the left hand if `carrying_side` is 1, else the right."""
    shoulder = body.arm.centre(at.SHOULDER - 0.02) + np.array([0, -0.008, 0.02])
    hip = body.leg.centre(at.HIP) * [1, 0, 1] + [0.005, 0.085, 0]
    limbs = np.array([shoulder, body.arm.centre(at.ELBOW), hip, body.leg.centre(at.KNEE), body.leg.centre(0.11)])
    limbs[-1, 2] = at.ANKLE
    spine = [body.trunk.centre(height) for height in (at.HIP, at.WAIST + 0.05, 1.49)]
    hand = body.arm.centre(at.FINGERTIPS + 0.04) * [1, carrying_side, 1]
    return np.array([*spine, *limbs, *(limbs * [1, -1, 1]), hand, hand * [1, -1, 1]])


def _weights(points: Floats, shares: dict[int, Floats | float]) -> Floats:
    weights = np.zeros((*points.shape[:-1], BONES), np.float32)
    for bone, share in shares.items():
        weights[..., bone] = share
    return weights


def rigid(points: Floats, bone: int) -> Floats:
    return _weights(points, {bone: 1.0})


def _on_thighs(heights: Floats) -> Floats:
    return ramp(heights, at.HIP + 0.06, at.CROTCH - 0.06)


def on_trunk(points: Floats, following: float = 1.0, parting_m: float = 0.06) -> Floats:
    """From the neck to the hem. A skirt follows the thighs less, and divides between them more gradually."""
    heights = points[..., 2]
    chest, head = ramp(heights, at.WAIST - 0.04, at.CHEST), ramp(heights, at.NECK + 0.005, at.NECK + 0.07)
    thighs, left = following * _on_thighs(heights), ramp(points[..., 1], -parting_m, parting_m)
    legs = {THIGH: thighs * left, THIGH + RIGHT: thighs * (1 - left)}
    return _weights(points, {PELVIS: 1 - chest - thighs, CHEST: chest - head, HEAD: head, **legs})


def on_head(points: Floats) -> Floats:
    """Hair that hangs low lies on the shoulders."""
    head = ramp(points[..., 2], at.NECK - 0.05, at.NECK + 0.09)
    return _weights(points, {HEAD: head, CHEST: 1 - head})


def on_left_arm(points: Floats) -> Floats:
    heights = points[..., 2]
    chest, forearm = 0.7 * ramp(heights, at.SHOULDER - 0.06, at.NECK), ramp(heights, at.ELBOW + 0.04, at.ELBOW - 0.04)
    return _weights(points, {CHEST: chest, UPPER_ARM: 1 - chest - forearm, FOREARM: forearm})


def on_left_leg(points: Floats) -> Floats:
    heights = points[..., 2]
    thighs, calf, foot = _on_thighs(heights), ramp(heights, at.KNEE + 0.06, at.KNEE - 0.06), ramp(heights, 0.125, 0.06)
    other = thighs * ramp(points[..., 1], 0.06, -0.06) * ramp(heights, at.CROTCH - 0.04, at.CROTCH + 0.05)
    shares: dict[int, Floats | float] = {THIGH: thighs - other - calf, THIGH + RIGHT: other, CALF: calf - foot}
    return _weights(points, {PELVIS: 1 - thighs, FOOT: foot, **shares})
