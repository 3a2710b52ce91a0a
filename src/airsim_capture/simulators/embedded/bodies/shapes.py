"""Bodies as stacks of horizontal rings, blended from baked MakeHuman shapes (see scripts/bake_bodies.py).

A figure's own axes are x forward, y left and z up. Angles round a ring run from -pi at the back, through 0 at the
front, to pi at the back again; positive ones lie on the figure's left. Only the left arm and leg are stored.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Numbers
from airsim_capture.simulators.embedded.bodies import landmarks as at

SHAPES_FILE = Path(__file__).with_name("shapes.npz")
VARIANTS = (
    "average", "african", "asian", "caucasian", "old", "minweight", "maxweight", "minmuscle", "maxmuscle", "belly",
)  # fmt: skip


class Layout(NamedTuple):
    heights: Floats
    angles: Floats


def _layout(bottom: float, top: float, rows: int, columns: int, crowding: tuple[float, float] = (0, 0)) -> Layout:
    """Evenly spaced rings, whose columns crowd toward the front and toward both sides by the given amounts."""
    even = np.linspace(-np.pi, np.pi, columns + 1)
    return Layout(np.linspace(bottom, top, rows), even - crowding[0] * np.sin(even) + crowding[1] * np.sin(2 * even))


LAYOUTS = {
    "trunk": _layout(0.10, 1.52, 143, 24, (0, 0.22)),
    "leg": _layout(0.07, 1.10, 104, 14),
    "arm": _layout(at.FINGERTIPS, 1.41, 71, 10),
    "head": _layout(1.44, at.CROWN, 66, 24, (0.5, 0)),
}


def ring_directions(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


@dataclass(frozen=True)
class Tube:
    """Rings at `heights` (R,), with `centres` (R, 2) and `radii` (R, C) at `angles` (C,), the last as the first."""

    heights: Floats
    angles: Floats
    centres: Floats
    radii: Floats

    def with_radii(self, radii: Floats) -> "Tube":
        return replace(self, radii=radii)

    def points(self, heights: Floats, lift: Numbers = 0.0) -> Floats:
        """A grid (N, C, 3) at heights (N, 1) or (N, C), `lift` metres outside the tube."""
        return self.at(heights, self.angles, lift)

    def at(self, heights: Numbers, angles: Numbers, lift: Numbers = 0.0) -> Floats:
        """Points (..., 3) on the tube, at heights and angles that broadcast together."""
        row, up = _locate(heights, self.heights)
        column, along = _locate(angles, self.angles)
        below = self.radii[row, column] * (1 - along) + self.radii[row, column + 1] * along
        above = self.radii[row + 1, column] * (1 - along) + self.radii[row + 1, column + 1] * along
        radius = below + (above - below) * up + lift
        points = np.empty((*radius.shape, 3))
        points[..., 0] = np.interp(heights, self.heights, self.centres[:, 0]) + radius * np.cos(angles)
        points[..., 1] = np.interp(heights, self.heights, self.centres[:, 1]) + radius * np.sin(angles)
        points[..., 2] = heights
        return points

    def row(self, height: float) -> int:
        return min(int(np.searchsorted(self.heights, height - 1e-6)), len(self.heights) - 1)

    def centre(self, height: float) -> Floats:
        return np.array([*self.centres[self.row(height)], height])


def _locate(values: Numbers, knots: Floats) -> tuple[np.typing.NDArray[np.intp], Floats]:
    position = np.asarray(np.interp(values, knots, np.arange(len(knots))))
    index = np.minimum(position.astype(np.intp), len(knots) - 2)
    return index, position - index


class Body(NamedTuple):
    trunk: Tube
    leg: Tube
    arm: Tube
    head: Tube


@cache
def _baked_rings() -> dict[str, Floats]:
    with np.load(SHAPES_FILE, allow_pickle=False) as stored:
        return dict(stored)


def blend_body(female: bool, amounts: dict[str, float]) -> Body:
    """The average body of one sex, moved toward each named variant by its amount."""
    tubes = {}
    for name, layout in LAYOUTS.items():
        shapes = _baked_rings()[name][int(female)]
        rings = shapes[0] + sum(amount * (shapes[VARIANTS.index(key)] - shapes[0]) for key, amount in amounts.items())
        tubes[name] = Tube(layout.heights, layout.angles, rings[:, :2], rings[:, 2:])
    return Body(**tubes)
