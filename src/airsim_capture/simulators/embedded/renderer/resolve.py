"""From samples to pixels. Each surface in a pixel is shaded once, at the middle of the samples that see it."""

import numpy as np

from airsim_capture.simulators.embedded.renderer.inputs import (
    FIRST_MATERIAL,
    OWNER,
    PART,
    TRIANGLE_BITS,
    Crowd,
    Daylight,
    Layers,
    Scenery,
    Workspace,
)
from airsim_capture.simulators.embedded.renderer.jit import inline, signed, stage, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import (
    COUNT,
    Lanes,
    greater,
    highest,
    lesser,
    load,
    store,
    store_tile,
    total,
    truncate,
    where,
)
from airsim_capture.simulators.embedded.renderer.raster import (
    SAMPLES_X,
    SAMPLES_Y,
    Region,
    Samples,
    tile_pixels,
    tile_start,
)
from airsim_capture.simulators.embedded.renderer.shading import shade_person, shade_sky, shade_town
from airsim_capture.simulators.embedded.renderer.visibility import in_window

_DONE = -1


@inline
def _highest_ids(samples: Samples, start: int) -> Lanes:
    ids = greater(load(samples.ids, start), load(samples.ids, start + COUNT))
    return greater(ids, greater(load(samples.ids, start + 2 * COUNT), load(samples.ids, start + 3 * COUNT)))


@inline
def _take(samples: Samples, start: int, surface: int, left: Lanes, top: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Mark a surface's samples as done. Returns each pixel's count of them, their middle, and their depth."""
    count = x = y = nearness = left * 0
    for sample in range(4):
        at = start + sample * COUNT
        ids = load(samples.ids, at)
        own = ids >> TRIANGLE_BITS == surface
        store(samples.ids, at, where(own, _DONE, ids))
        count, nearness = where(own, count + 1, count), where(own, nearness + load(samples.nearness, at), nearness)
        x, y = where(own, x + SAMPLES_X[sample], x), where(own, y + SAMPLES_Y[sample], y)
    share = 1 / greater(count, 1.0)
    return count, left + x * share, top + y * share, count / greater(nearness, 1e-9)


@inline
def _byte(four_samples: Lanes) -> Lanes:
    return truncate(lesser(greater(four_samples * 0.25 + 0.5, 0.0), 255.0))


@stage
def resolve_row(
    tiles: Region, row: int, window: Region, town: Scenery, light: Daylight, crowd: Crowd, work: Workspace, out: Layers
) -> None:
    """A pixel belongs to a person if people cover at least two of its four samples."""
    samples, step = work.samples, work.depths.shape[1]
    for column in range(tiles[0], tiles[2]):
        (left, top), start = tile_pixels(column, row), tile_start(tiles, column, row, signed(4))
        red = green = blue = on_people = most = near_depth = far_depth = left * 0
        owner = part = truncate(most)
        ids = _highest_ids(samples, start)
        best = highest(ids)
        while best != _DONE:
            surface = best >> TRIANGLE_BITS
            count, x, y, depth = _take(samples, start, surface, left, top)
            if surface >= FIRST_MATERIAL:
                material = unsigned(surface - FIRST_MATERIAL)
                colour = shade_person(
                    crowd, work, material, where(count > 0, ids, best) & (1 << TRIANGLE_BITS) - 1, x, y
                )
                person, leads = crowd.materials[material, OWNER], count > most
                out.samples[person, 1] += total(truncate(where(in_window(window, left, top), count, 0.0)))
                owner, part = where(leads, person + 1, owner), where(leads, crowd.materials[material, PART], part)
                on_people, most, near_depth = on_people + count, greater(count, most), where(leads, depth, near_depth)
            elif surface:
                middle = 4 * column + 2.0, 4 * row + 2.0
                colour = shade_town(town, light, crowd, work, surface - 1, middle, x, y, depth)
                far_depth = where(count > 0, depth, far_depth)
            else:
                colour = shade_sky(work.camera, light.palette, x, y)
                far_depth = where((count > 2) | (far_depth == 0), np.inf, far_depth)
            red, green, blue = red + colour[0] * count, green + colour[1] * count, blue + colour[2] * count
            ids = _highest_ids(samples, start)
            best = highest(ids)
        for at in range(start, start + 4 * COUNT, COUNT):
            store(samples.ids, at, 0)
            store(samples.nearness, at, 0.0)
        masked, at = on_people >= 2, 4 * (column - tiles[0])
        store_tile(
            work.packed, at, step, _byte(red) | _byte(green) << 8 | _byte(blue) << 16 | where(masked, owner, 0) << 24
        )
        store_tile(work.packed, at + 4 * step, step, where(masked, part, 0))
        store_tile(work.depths, at, step, where(masked, near_depth, far_depth))


@stage
def copy_row(tiles: Region, row: int, window: Region, work: Workspace, out: Layers) -> None:
    left, right = max(4 * tiles[0], window[0]), min(4 * tiles[2], window[2])
    source, target = left - 4 * tiles[0], left - window[0]
    for y in range(max(4 * row, window[1]), min(4 * row + 4, window[3])):
        packed, parts, depths = work.packed[0, y & 3], work.packed[1, y & 3], work.depths[y & 3]
        image, instances = out.image[y - window[1]], out.instances[y - window[1]]
        for x in range(right - left):
            value, at = packed[unsigned(source + x)], unsigned(target + x)
            image[unsigned(3 * (target + x))], instances[at] = value, value >> 24
            image[unsigned(3 * (target + x) + 1)], image[unsigned(3 * (target + x) + 2)] = value >> 8, value >> 16
        if len(out.parts):
            for x in range(right - left):
                out.parts[y - window[1], unsigned(target + x)] = parts[unsigned(source + x)]
                out.depth_m[y - window[1], unsigned(target + x)] = depths[unsigned(source + x)]
