"""A track's road and walls. Each is a thin core with a skin round it, and so has no cracks."""

from typing import Any

import warp as wp

from track_gen._src.core.results import Layout
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import ROAD, WALL, GeomData
from track_gen._src.scene.search.tree import fit_branches, run_for, set_leaf, wall_segment
from track_gen._src.scene.solids.parts import (
    Band,
    CoursePart,
    band_of,
    optional_size,
    sized,
    survey,
)


@wp.func
def _level(v: wp.vec3) -> wp.vec3:
    return wp.normalize(wp.vec3(v.x, v.y, 0.0))


@wp.func
def _normal_toward(edge: wp.vec3, outward: wp.vec3) -> wp.vec3:
    normal = _level(wp.vec3(edge.y, -edge.x, 0.0))
    agreement = wp.dot(normal, outward)
    return wp.where(agreement == 0.0, outward, normal * wp.sign(agreement))


@wp.func
def _mitre(line: wp.array[wp.vec3], n: int, i: int, outward: wp.vec3) -> wp.vec3:
    """The step from point `i` that moves both of its segments out by 1."""
    a = _normal_toward(line[i] - line[wp.where(i == 0, n, i) - 1], outward)
    b = _normal_toward(line[after(i, n)] - line[i], outward)
    return (a + b) / wp.max(1.0 + wp.dot(a, b), 0.5)


@wp.func
def _sunk(line: wp.array[wp.vec3], n: int, i: int, skin: float) -> wp.vec3:
    """Point `i`, lowered so that a skin over the slope there comes back up to it."""
    chord = line[after(i, n)] - line[wp.where(i == 0, n, i) - 1]
    run = wp.max(chord.x * chord.x + chord.y * chord.y, 1.0e-30)
    return line[i] - wp.vec3(0.0, 0.0, skin * wp.sqrt(1.0 + wp.min(chord.z * chord.z / run, 3.0)))


@wp.func
def _bound_walls(geom: GeomData, e: int, width: float, rise: float) -> None:
    base, count, length = int(geom.first[e]), int(geom.count[e]), float(0.0)
    for corner in range(base, base + count):
        length += wp.length(geom.points[corner + 2] - geom.points[corner])
    geom.run[e] = run_for(width, length / float(count))
    for leaf in range(count):
        start = base + wall_segment(geom, e, leaf)
        a, b = geom.points[start], geom.points[start + 2]
        set_leaf(geom, e, leaf, wp.min(a, b), wp.max(a, b) + wp.vec3(0.0, 0.0, rise))


@wp.func
def _bound_road(geom: GeomData, e: int) -> None:
    for leaf in range(geom.count[e]):
        start = 2 * (geom.first[e] + leaf)
        low, high = wp.vec3(geom.points[start]), wp.vec3(geom.points[start])
        for corner in range(1, 4):
            low = wp.min(low, geom.points[start + corner])
            high = wp.max(high, geom.points[start + corner])
        set_leaf(geom, e, leaf, low, high)


@wp.kernel(enable_backward=False)
def _lay(
    first: int,
    mask: wp.array[int],
    band: Band,
    thickness: float,
    height: float,
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n, width = survey(band, e)
    inner, outer = band.inner[e], band.outer[e]
    base = wp.where(geom.kind == WALL, 1, 2) * e * slots
    skin, rise = 0.5 * sized(thickness, 0.05 * width), float(0.0)
    if geom.kind == WALL:
        top = sized(height, wp.max(0.25 * width, skin))
        skin = wp.min(skin, top)
        rise = top - skin
    geom.first[e] = e * slots
    geom.count[e] = wp.where(geom.kind == WALL, 2 * n, n)
    geom.profile[e] = wp.vec2(skin, rise)
    if n == 0:
        return
    for i in range(n):
        if geom.kind == WALL:
            outward = _level(outer[i] - inner[i])
            geom.points[base + 2 * i] = inner[i] + _mitre(inner, n, i, -outward) * skin
            geom.points[base + 2 * i + 1] = outer[i] + _mitre(outer, n, i, outward) * skin
        else:
            geom.points[base + 2 * i] = _sunk(inner, n, i, skin)
            geom.points[base + 2 * i + 1] = _sunk(outer, n, i, skin)
    geom.points[base + 2 * n] = geom.points[base]
    geom.points[base + 2 * n + 1] = geom.points[base + 1]
    if geom.kind == WALL:
        _bound_walls(geom, e, width, rise)
    else:
        _bound_road(geom, e)
    fit_branches(geom, e)


class Road(CoursePart):
    """The driving surface, as a slab whose top follows the borders' heights.

    Elements ``2 * i`` and ``2 * i + 1`` are the triangles after point `i`. By default `thickness`
    is a twentieth of each env's mean road width.
    """

    _kind = ROAD

    def __init__(self, thickness: float | None = None, *, name: str = "road") -> None:
        super().__init__(name)
        self._thickness = optional_size("thickness", thickness)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        return _lay, layout.stride + 1, [band_of(source, layout), self._thickness or 0.0, 0.0]


class Walls(CoursePart):
    """Upright walls with rounded tops, off the road, whose faces stand on its two borders.

    Elements ``2 * i`` and ``2 * i + 1`` are the inner and the outer segment after point `i`. By
    default `height` is a quarter of each env's mean road width, and `thickness` a twentieth.
    """

    _kind = WALL

    def __init__(
        self, height: float | None = None, thickness: float | None = None, *, name: str = "walls"
    ) -> None:
        super().__init__(name)
        self._height = optional_size("height", height)
        self._thickness = optional_size("thickness", thickness)
        if self._height and self._thickness and self._thickness > 2 * self._height:
            raise ValueError(
                f"thickness must be <= 2 * height = {2 * self._height}; got {thickness}"
            )

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        sizes = self._thickness or 0.0, self._height or 0.0
        return _lay, 2 * (layout.stride + 1), [band_of(source, layout), *sizes]
