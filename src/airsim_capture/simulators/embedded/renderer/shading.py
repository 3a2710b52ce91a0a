"""The colour of one surface over one tile."""

from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.renderer.inputs import (
    BITS,
    FIRST_TRIANGLE,
    OWNER,
    SIDE_MM,
    START,
    Crowd,
    Daylight,
    Scenery,
    Workspace,
)
from airsim_capture.simulators.embedded.renderer.jit import inline, signed, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import Lanes, anywhere, gather, greater, lesser, root, where
from airsim_capture.simulators.embedded.renderer.lighting import FOOTPRINT_BITS, HORIZON, ZENITH
from airsim_capture.simulators.embedded.renderer.shadows import light_reaching
from airsim_capture.simulators.embedded.renderer.textures import sample
from airsim_capture.simulators.embedded.renderer.visibility import FACTOR, NEARNESS, SHADED, SUNLIT, U, V

Colour = tuple[Lanes, Lanes, Lanes]

HAZE_START_M, HAZE_HALF_M = 60.0, 900.0
_CLEAR_OF_WALL_M = 0.45
"""The town's shadow map is coarse, so a surface looks for shadows this far in front of itself."""


@inline
def _along(rows: Floats, row: int, x: Lanes, y: Lanes) -> Lanes:
    return rows[row, 0] * x + (rows[row, 1] * y + rows[row, 2])


@inline
def _toward(colour: Colour, palette: Floats, row: int, share: Lanes) -> Colour:
    red, green, blue = colour
    return (
        red + (palette[row, 0] - red) * share,
        green + (palette[row, 1] - green) * share,
        blue + (palette[row, 2] - blue) * share,
    )


@inline
def _ray(view: Floats, x: Lanes, y: Lanes) -> Colour:
    return _along(view, signed(3), x, y), _along(view, signed(4), x, y), _along(view, signed(5), x, y)


@inline
def shade_sky(view: Floats, palette: Floats, x: Lanes, y: Lanes) -> Colour:
    east, north, up = _ray(view, x, y)
    height = greater(up, 0.0) / root(east * east + north * north + up * up)
    horizon = x * 0 + palette[HORIZON, 0], x * 0 + palette[HORIZON, 1], x * 0 + palette[HORIZON, 2]
    return _toward(horizon, palette, signed(ZENITH), 1.3 * height / (height + 0.3))


@inline
def _texture_footprint(planes: Floats, x: float, y: float) -> tuple[float, float]:
    """The square of a pixel's width on the texture, and the depth, at one point of the screen."""
    depth = 1 / max(_along(planes, signed(NEARNESS), x, y), 1e-5)
    u, v = _along(planes, signed(U), x, y) * depth, _along(planes, signed(V), x, y) * depth
    spread = 0.0
    for axis in range(2):
        spread += (planes[U, axis] - u * planes[NEARNESS, axis]) ** 2 + (
            planes[V, axis] - v * planes[NEARNESS, axis]
        ) ** 2
    return 0.4 * spread * depth * depth, depth


@inline
def _dimmed_by_people(crowd: Crowd, work: Workspace, east: Lanes, north: Lanes, pixel_m: float) -> tuple[Lanes, Lanes]:
    """The shares of sunlight and of brightness that people leave on the ground."""
    sun = sky = east * 0 + 1
    for person in work.shadowing:
        if person < 0:
            break
        footprint = crowd.footprints[unsigned(person)]
        u, v = _along(footprint, signed(0), east, north), _along(footprint, signed(1), east, north)
        inside = (lesser(u, v) > 0.04) & (greater(u, v) < 0.96)
        if anywhere(inside):
            width = pixel_m * pixel_m * (footprint[0, 0] ** 2 + footprint[0, 1] ** 2)
            taken = sample(crowd.footprint_texels[unsigned(person)], signed(0), signed(FOOTPRINT_BITS), u, v, width)
            sun *= where(inside, 1 - taken[0] * (1 / 255), 1.0)
            sky *= where(inside, 1 - taken[1] * (0.6 / 255), 1.0)
    return sun, sky


@inline
def shade_town(
    town: Scenery,
    light: Daylight,
    crowd: Crowd,
    work: Workspace,
    face: int,
    middle: tuple[float, float],
    x: Lanes,
    y: Lanes,
    depth: Lanes,
) -> Colour:
    planes, view, normal = work.planes[face], work.camera, town.faces[face]
    footprint, middle_depth = _texture_footprint(planes, middle[0], middle[1])
    u, v = _along(planes, signed(U), x, y) * depth, _along(planes, signed(V), x, y) * depth
    red, green, blue = sample(town.texels, town.textures[face, 0], town.textures[face, 1], u, v, footprint)
    ray = _ray(view, x, y)
    east, north, up = view[3, 3] + depth * ray[0], view[4, 3] + depth * ray[1], view[5, 3] + depth * ray[2]
    is_ground = face < town.ground_faces
    lift = 0.0 if is_ground else _CLEAR_OF_WALL_M
    sun = light_reaching(light.shadows, east + lift * normal[0], north + lift * normal[1], up + lift * normal[2])
    if is_ground:
        left, sky = _dimmed_by_people(crowd, work, east, north, middle_depth * view[6, 0])
        sun *= left
    else:
        sky = _along(planes, signed(FACTOR), x, y) * depth
    sun, shade = sun * sky, (1 - sun) * sky
    red *= planes[SUNLIT, 0] * sun + planes[SHADED, 0] * shade
    green *= planes[SUNLIT, 1] * sun + planes[SHADED, 1] * shade
    blue *= planes[SUNLIT, 2] * sun + planes[SHADED, 2] * shade
    return _toward(
        (red, green, blue), light.palette, signed(HORIZON), greater(depth - HAZE_START_M, 0.0) / (depth + HAZE_HALF_M)
    )


@inline
def shade_person(crowd: Crowd, work: Workspace, material: int, triangles: Lanes, x: Lanes, y: Lanes) -> Colour:
    """People's triangles are so small that interpolating across the screen is as good as across the surface."""
    record = crowd.materials[material]
    i, j, k, _ = gather(crowd.triangles, (triangles + record[FIRST_TRIANGLE]) * 4, 4)
    (xi, yi), (xj, yj), (xk, yk) = (
        gather(work.screen, i * 3, 2),
        gather(work.screen, j * 3, 2),
        gather(work.screen, k * 3, 2),
    )
    xi, yi, xj, yj, xk, yk = xi - x, yi - y, xj - x, yj - y, xk - x, yk - y
    a, b, c = greater(xk * yj - xj * yk, 1e-9), greater(xi * yk - xk * yi, 0.0), greater(xj * yi - xi * yj, 0.0)
    scale = 1 / (a + b + c)
    a, b, c = a * scale, b * scale, c * scale
    (ui, vi), (uj, vj), (uk, vk) = gather(crowd.uv, i * 2, 2), gather(crowd.uv, j * 2, 2), gather(crowd.uv, k * 2, 2)
    view, middle = work.camera, crowd.spheres[record[OWNER]]
    depth = view[2, 0] * middle[0] + view[2, 1] * middle[1] + view[2, 2] * middle[2] + view[2, 3]
    width = depth * view[6, 0] * 1000 / record[SIDE_MM]
    red, green, blue = sample(
        crowd.texels, record[START], record[BITS], a * ui + b * uj + c * uk, a * vi + b * vj + c * vk, width * width
    )
    on_i, on_j, on_k = gather(crowd.light, i * 4, 4), gather(crowd.light, j * 4, 4), gather(crowd.light, k * 4, 4)
    red *= a * on_i[0] + b * on_j[0] + c * on_k[0]
    green *= a * on_i[1] + b * on_j[1] + c * on_k[1]
    return red, green, blue * (a * on_i[2] + b * on_j[2] + c * on_k[2])
