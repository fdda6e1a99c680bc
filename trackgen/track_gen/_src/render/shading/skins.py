"""The first pass of the textured tiers: the sky, the skins of a course, and plain colours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Eyes, Sight, Surface, direction_at, geom_of, pixel_of
from track_gen._src.render.shading.coats import Coat, on_surface, ray_steps
from track_gen._src.render.shading.flat import ids_named, palette, patch_at
from track_gen._src.render.shading.looks import COLUMN, Looks
from track_gen._src.render.shading.ripmaps import RipMaps, sample_print, store_prints
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.looks import prints, wrapping
from track_gen._src.scene.looks.charts import Charts, Stretch
from track_gen._src.scene.looks.look import GROUNDS
from track_gen._src.scene.looks.paints import knobs_of
from track_gen._src.scene.looks.wrapping import Spot
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import PLANE, GeomData, world_of
from track_gen._src.scene.solids.carried import CarriedObstacles
from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road, Walls

_PLAIN, _ROAD, _WALLS, _GROUND, _CONES, _FRAMES, _OBSTACLES = range(7)
_SKINS: dict[Any, tuple[int, Sequence[int]]] = {
    Road: (_ROAD, range(prints.START + 1)),
    Walls: (_WALLS, [prints.BARRIER]),
    Ground | PlaneGeom: (_GROUND, [prints.GRASS, prints.FLOOR]),
    Cones: (_CONES, [prints.LEFT_CONE, prints.RIGHT_CONE, prints.START_CONE]),
    Frames: (_FRAMES, [prints.FLAG, *range(prints.GATE_RIM, prints.PRINTS)]),
    Obstacles | CarriedObstacles: (_OBSTACLES, [prints.HAZARD]),
}
_AUTO, _GRASS = GROUNDS.index("auto"), GROUNDS.index("grass")


@wp.struct
class Wear:
    """What a geom has on."""

    skin: int
    column: int
    """Of its charts."""
    color: wp.vec3
    is_given: int
    """Whether `color` is the user's. It then replaces a skin's first paint, or a model's own."""
    is_patched: int


@wp.struct
class Wardrobe:
    wear: wp.array[Wear]
    stretches: wp.array2d[Stretch]
    prints: RipMaps
    columns: wp.array2d[wp.vec4i]
    """By print, and by whether it is at the start: where a look has its paints and its grain."""
    tile: float
    blur: float
    """The share of a pixel's side that a texture is averaged over."""


def _skin_of(geom: Geom) -> tuple[int, Sequence[int]]:
    return next((skin for kind, skin in _SKINS.items() if isinstance(geom, kind)), (_PLAIN, []))


def wardrobe_of(
    scene: WarpScene,
    overlay: WarpScene | None,
    charts: Charts,
    given: Mapping[str, Sequence[float]],
    tile: float,
    blur: float,
) -> Any:
    colors, device = palette(scene, overlay, given).numpy(), scene.device
    wear: Any = np.zeros(len(colors), np.dtype(Wear.numpy_dtype()))  # type: ignore[attr-defined]
    wear["color"], wear["is_patched"] = colors[:, :3], colors[:, 3] > 1.5
    for name in given:
        wear["is_given"][ids_named(scene, overlay, name)] = 1
    needed = [prints.CLOUDS]
    for geom in scene.geoms:
        wear["skin"][geom.index], own = _skin_of(geom)
        wear["column"][geom.index] = charts.columns.get(geom, 0)
        needed += own
    columns = [
        [[COLUMN[name] for name in knobs_of(number, at_start)] for at_start in (False, True)]
        for number in range(prints.PRINTS)
    ]
    return filled(
        Wardrobe,
        wear=wp.array(wear, Wear, device=device),
        stretches=charts.data.stretches,
        prints=store_prints(needed, device),
        columns=wp.array(np.array(columns, np.int32), wp.vec4i, device=device),
        tile=tile,
        blur=blur,
    )


@wp.func
def _on_ground(
    wardrobe: Wardrobe, looks: Looks, view: int, geom: GeomData, hit: Surface, point: wp.vec3
) -> Spot:
    axes, offset, side = wp.diag(wp.vec3(1.0)), wp.vec3(point), float(prints.FLOOR_SQUARES)
    if geom.kind == PLANE:
        body = geom.bodies[int(hit.slot)]
        axes, offset = wp.mat33(body.rotation), point - body.position
    else:
        side = wardrobe.stretches[view, int(wardrobe.wear[int(hit.geom)].column)].span
    cover = int(looks.knobs[view].ground)
    is_grass = cover == _GRASS or (cover == _AUTO and geom.kind != PLANE)
    number = wp.where(is_grass, prints.GRASS, prints.FLOOR)
    side *= wardrobe.tile * looks.knobs[view].ground_scale
    return wrapping.on_ground(number, axes, offset, side, looks.knobs[view].ground_angle)


@wp.func
def _spot_at(
    sight: Sight,
    wardrobe: Wardrobe,
    looks: Looks,
    view: int,
    index: int,
    hit: Surface,
    point: wp.vec3,
) -> Spot:
    geom, wear = geom_of(sight, int(hit.geom)), wardrobe.wear[int(hit.geom)]
    row, element = world_of(sight.scene, index), int(hit.element)
    if wear.skin == _ROAD:
        stretch = wardrobe.stretches[view, int(wear.column) + element // 2]
        return wrapping.on_road(geom, row, element // 2, stretch, point, hit.normal)
    if wear.skin == _WALLS:
        stretch = wardrobe.stretches[view, int(wear.column) + element]
        return wrapping.on_wall(geom, row, element, stretch, point)
    if wear.skin == _GROUND:
        return _on_ground(wardrobe, looks, view, geom, hit, point)
    if wear.skin == _CONES:
        return wrapping.on_cone(geom.bodies[int(hit.slot)], point)
    if wear.skin == _FRAMES:
        return wrapping.on_frame(geom, row, hit.slot, point, hit.normal)
    return wrapping.on_obstacle(geom.bodies[int(hit.slot)], point, hit.normal)


@wp.func
def _color_at(looks: Looks, view: int, column: int) -> wp.vec3:
    row = looks.numbers[view]
    return wp.vec3(row[column], row[column + 1], row[column + 2])


@wp.func
def _albedo(
    wardrobe: Wardrobe, looks: Looks, view: int, wear: Wear, spot: Spot, shares: wp.vec4
) -> wp.vec3:
    columns = wardrobe.columns[int(spot.number), int(spot.at_start)]
    first = wp.where(wear.is_given != 0, wear.color, _color_at(looks, view, columns[0]))
    color = first + (_color_at(looks, view, columns[1]) - first) * shares.x
    color += (_color_at(looks, view, columns[2]) - first) * shares.y
    grain = 1.0 + looks.numbers[view, columns[3]] * (2.0 * shares.w - 1.0)
    return color * ((1.0 - prints.INK * shares.z) * wp.max(grain, 0.0))


@wp.func
def _sky(looks: Looks, view: int, direction: wp.vec3, noise: float) -> wp.vec3:
    light = looks.daylight[view]
    if light.has_backdrop != 0:
        return light.backdrop
    up, horizon = wp.max(direction.z, 0.0), wp.vec3(looks.knobs[view].horizon_color)
    sky = wp.lerp(horizon, wp.vec3(looks.knobs[view].sky_color), 1.25 * up / (up + 0.25))
    aside = 1.0 - wp.dot(direction, light.towards_sun)
    sky += light.sun * (0.004 / (aside + 0.004 * wp.where(aside < 3.0e-4, 0.2, 3.0)))
    depth = 3.0 * (noise - 1.0 + 1.1 * looks.knobs[view].clouds)
    cover = wp.smoothstep(0.0, 1.0, depth) * wp.smoothstep(0.0, 0.18, up)
    cloud = wp.lerp(horizon, wp.vec3(wp.max(horizon)), 0.8) * (1.08 - 0.1 * depth)
    return wp.lerp(sky, cloud, cover)


@wp.func
def _in_clouds(direction: wp.vec3) -> Spot:
    """A level layer, which is pulled down at the horizon. Its gradients are per radian."""
    scale, spot = 0.2 / (wp.abs(direction.z) + 0.15), Spot()
    spot.number = prints.CLOUDS
    spot.uv = wp.vec2(direction.x, direction.y) * scale
    spot.along_u = wp.vec3(scale, 0.0, -5.0 * scale * scale * direction.x)
    spot.along_v = wp.vec3(0.0, scale, -5.0 * scale * scale * direction.y)
    return spot


@wp.kernel(enable_backward=False)
def paint(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    wardrobe: Wardrobe,
    coats: wp.array3d[Coat],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit, direction = surfaces[view, row, column], direction_at(eyes, view, row, column)
    wear, coat, spot = wardrobe.wear[wp.max(int(hit.geom), 0)], Coat(), Spot()
    point = eyes.positions[view] + direction * hit.distance
    coat.normal = hit.normal
    if hit.geom >= 0 and wear.skin == _PLAIN:
        color = wp.vec3(wear.color)
        if wear.is_patched != 0:
            color = patch_at(point / wardrobe.tile)
        coat.albedo = wp.cw_mul(color, wp.vec3(looks.knobs[view].tint))
        coats[view, row, column] = coat
        return
    across, down = ray_steps(eyes, view, row, column)
    if hit.geom < 0:
        spot = _in_clouds(direction)
    else:
        spot = _spot_at(sight, wardrobe, looks, view, eyes.scenes[view], hit, point)
        across, down = on_surface(across, direction, hit), on_surface(down, direction, hit)
    along_u = wp.length(wp.vec2(wp.dot(spot.along_u, across), wp.dot(spot.along_u, down)))
    along_v = wp.length(wp.vec2(wp.dot(spot.along_v, across), wp.dot(spot.along_v, down)))
    footprint = wp.vec2(along_u, along_v) * wardrobe.blur
    shares = sample_print(wardrobe.prints, spot.number, spot.uv, footprint)
    if hit.geom < 0:
        coat.glow = _sky(looks, view, direction, shares.w)
    else:
        coat.albedo = _albedo(wardrobe, looks, view, wear, spot, shares)
    coats[view, row, column] = coat
