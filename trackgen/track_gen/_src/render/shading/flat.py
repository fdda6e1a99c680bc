"""The lowest tier: a flat colour for each geom, under a sun that casts no shadow."""

from collections.abc import Mapping, Sequence

import numpy as np
import warp as wp

from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.hash import mixed_with
from track_gen._src.render.buffers import (
    OVERLAY,
    Eyes,
    Sight,
    Surface,
    direction_at,
    geom_of,
    geoms_by_id,
    pixel_of,
)
from track_gen._src.render.film import RUN, Frame, RunOfLight, expose, expose_run
from track_gen._src.render.tracing.tiles import band_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.agents import AgentBodies
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.models.textures import to_linear
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import (
    CONE,
    GROUND,
    MOST_GEOMS,
    PLANE,
    WALL,
)
from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road, Walls

_SUN = wp.vec3(0.36, 0.48, 0.8)
_HORIZON, _ZENITH = wp.vec3(0.72, 0.8, 0.9), wp.vec3(0.2, 0.4, 0.8)
_BLUE_CONE = wp.vec3(0.02, 0.12, 0.8)
_GRASS = 0.42, 0.56, 0.36
_COLORS = {
    Road: (0.42, 0.42, 0.45),
    Walls: (0.95, 0.95, 0.95),
    Cones: (1.0, 0.85, 0.1),
    Frames: (1.0, 0.5, 0.1),
    Obstacles: (0.8, 0.25, 0.2),
    AgentBodies: (0.65, 0.2, 0.75),
    PlaneGeom: _GRASS,
    Ground: _GRASS,
}


@wp.struct
class FlatLook:
    colors: wp.array[wp.vec4]
    """Linear, for each geom. With a w of 1, even elements are blue; above 1 it is patched."""
    tile: float


@wp.func
def patch_at(point: wp.vec3) -> wp.vec3:
    """Cubes of random colours, shifted so that no wall at a round number lies between two."""
    cell = wp.vec3(wp.floor(point.x + 0.371), wp.floor(point.y + 0.371), wp.floor(point.z + 0.371))
    rng = mixed_with(wp.uint32(1), cell)
    light, red, blue = wp.randf(rng, 0.15, 0.85), wp.randf(rng, 0.7, 1.3), wp.randf(rng, 0.7, 1.3)
    return wp.vec3(red, 1.0, blue) * light


@wp.func
def _shade(
    sight: Sight, look: FlatLook, hit: Surface, origin: wp.vec3, direction: wp.vec3
) -> wp.vec3:
    """In linear light. Stripes and tiles give a policy something to see motion by."""
    if hit.geom < 0:
        return wp.lerp(_HORIZON, _ZENITH, wp.sqrt(wp.max(direction.z, 0.0)))
    paint, kind = look.colors[hit.geom], geom_of(sight, int(hit.geom)).kind
    point = origin + direction * hit.distance
    color = wp.vec3(paint.x, paint.y, paint.z)
    if kind == CONE and paint.w > 0.0 and hit.element % 2 == 0:
        color = _BLUE_CONE
    if kind >= WALL and kind != GROUND and (hit.element // 4) % 2 == 1:
        color *= wp.where(kind == WALL, 0.55, 0.88)
    if paint.w > 1.5:
        color = patch_at(point / look.tile)
    if kind == PLANE or kind == GROUND:  # noqa: SIM109
        cell = wp.floor(point.x / look.tile) + wp.floor(point.y / look.tile)
        contrast = 0.15 / (1.0 + 0.05 * hit.distance / look.tile)  # far tiles would only flicker
        color *= 1.0 + wp.where(cell == 2.0 * wp.floor(0.5 * cell), contrast, -contrast)
    return color * (0.5 + 0.1 * hit.normal.z + 0.45 * wp.max(wp.dot(hit.normal, _SUN), 0.0))


@wp.kernel(enable_backward=False)
def shade_flat(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    look: FlatLook,
    frame: Frame,
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    direction = direction_at(eyes, view, row, column)
    light = _shade(sight, look, surfaces[view, row, column], eyes.positions[view], direction)
    expose(frame, view, row, column, light)


@wp.kernel(enable_backward=False)
def shade_flat_rows(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    look: FlatLook,
    frame: Frame,
) -> None:
    """`shade_flat` on a CPU, which encodes a run of pixels at once."""
    view, top, rows = band_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    origin, turn = eyes.positions[view], wp.quat_to_matrix(eyes.orientations[view])
    lights = RunOfLight()
    for row in range(top, top + rows):
        for left in range(0, surfaces.shape[2], RUN):
            count = wp.min(RUN, surfaces.shape[2] - left)
            for j in range(count):
                hit, direction = surfaces[view, row, left + j], turn @ eyes.rays[row, left + j]
                lights[j] = _shade(sight, look, hit, origin, direction)
            expose_run(frame, view, row, left, count, lights)


def ids_named(scene: WarpScene, overlay: WarpScene | None, name: str) -> list[int]:
    geoms = geoms_by_id(scene, overlay)
    return [k for k in geoms if k >= OVERLAY and geoms[k].name == name] or [scene[name].index]


def palette(
    scene: WarpScene, overlay: WarpScene | None, given: Mapping[str, Sequence[float]]
) -> wp.array[wp.vec4]:
    colors = np.tile([0.7, 0.7, 0.75, 0.0], (OVERLAY + MOST_GEOMS, 1))
    geoms = geoms_by_id(scene, overlay)
    for k, geom in geoms.items():
        colors[k, :3] = _COLORS.get(type(geom._stands_for or geom), colors[k, :3])
        colors[k, 3] = 2 if getattr(geom, "_patterned", False) else isinstance(geom, Cones)
    for name, color in given.items():
        if np.shape(color) != (3,):
            raise ValueError(f"colors[{name!r}] must be three numbers; got {color!r:.60}")
        parts = [Knob(name=f"colors[{name!r}]", low=0, high=1).check(part) for part in color]
        colors[ids_named(scene, overlay, name)] = [*parts, 0.0]
    colors[:, :3] = to_linear(colors[:, :3])
    return wp.array(colors, dtype=wp.vec4, device=scene.device)
