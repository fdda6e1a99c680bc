"""A track's road and walls. Each is a thin core with a skin round it, and so has no cracks."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.results import HasBand, Layout
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import left_of, plan, raised, segment_distance_sq
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.geoms.tessellation import Solid, tube
from track_gen._src.scene.search.data import ROAD, WALL, GeomData
from track_gen._src.scene.search.tree import fit_branches, run_for, set_leaf, wall_segment
from track_gen._src.scene.solids.parts import (
    CoursePart,
    inner_side,
    optional_size,
    sized,
    survey,
)

_THICKNESS, _THINNEST_WALL, _WALL_HEIGHT = 0.05, 0.01, 0.25  # in mean road widths
_UP = np.array([0.0, 0.0, 1.0])
_CHAMFER = np.tan(np.pi / 8)  # of the half octagon round a wall's rounded top


@wp.func
def _step(line: wp.array[wp.vec3], n: int, i: int) -> wp.vec2:
    return plan(line[after(i, n)] - line[i])


@wp.func
def _cosine(a: wp.vec2, b: wp.vec2) -> float:
    return wp.dot(a, b) / wp.sqrt(wp.max(wp.length_sq(a) * wp.length_sq(b), 1.0e-36))


@wp.func
def _core_behind(line: wp.array[wp.vec3], n: int, i: int, side: float, skin: float) -> wp.vec3:
    """The point that is `skin` behind a border at point `i`. `side` is 1 for left, -1 for right."""
    here = plan(line[i])
    a = side * left_of(wp.normalize(_step(line, n, before(i, n))))
    b = side * left_of(wp.normalize(_step(line, n, i)))
    core = here + (a + b) * (skin / wp.max(1.0 + wp.dot(a, b), 0.5))
    # Just before a sharp corner, that is still too near to the segments after the corner.
    for way in range(2):
        j = int(wp.where(way == 0, after(i, n), before(i, n)))
        while j != i and wp.length(plan(line[j]) - here) < 3.0 * skin:
            k = wp.where(way == 0, after(j, n), before(j, n))
            near, far = plan(line[j]), plan(line[k])
            if segment_distance_sq(core, near, far) < skin * skin:
                back = left_of(wp.normalize(far - near)) * wp.where(way == 0, side, -side)
                core += back * (skin - wp.dot(core - near, back))
            j = int(k)
    return raised(core, line[i].z)


@wp.func
def _room_behind(line: wp.array[wp.vec3], n: int, most: float) -> float:
    """The least distance, up to `most`, between stretches of a border that run back to back."""
    room, longest = float(most), float(1.0e-18)
    for k in range(n):
        longest = wp.max(longest, wp.length(_step(line, n, k)))
    i = int(0)
    while i < n:
        a, ahead = plan(line[i]), _step(line, n, i)
        # Segments that are within 60 degrees of one direction are not back to back.
        j = int(i + 1)
        while j < n and _cosine(ahead, _step(line, n, j)) > 0.5:
            j += 1
        leap = int(j - i)
        while j < n:
            c = plan(line[j])
            # Between them, `a` and `c` can move on by so many segments and stay too far apart.
            slack = int((wp.length(c - a) - room) / longest)
            if slack <= 1 and _cosine(ahead, _step(line, n, j)) < -0.5:
                room = wp.min(room, wp.sqrt(segment_distance_sq(a, c, c + _step(line, n, j))))
                room = wp.min(room, wp.sqrt(segment_distance_sq(c, a, a + ahead)))
            leap = wp.clamp(slack // 2, 1, leap)
            j += wp.max(slack - leap, 1)
        i += leap
    return room


@wp.func
def _sunk(line: wp.array[wp.vec3], n: int, i: int, skin: float) -> wp.vec3:
    """Point `i`, lowered so that a skin over the slope there comes back up to it."""
    chord = line[after(i, n)] - line[before(i, n)]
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
    roads: Roads,
    thickness: float,
    height: float,
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road = road_of(roads, e)
    n, width = survey(road)
    inner, outer = road.inner, road.outer
    base = wp.where(geom.kind == WALL, 1, 2) * e * slots
    skin, rise = 0.5 * sized(thickness, _THICKNESS * width), float(0.0)
    if geom.kind == WALL:
        if thickness == 0.0:  # a wall must not reach the stretch of road behind it
            room = _room_behind(outer, n, _room_behind(inner, n, 2.0 * skin))
            skin = 0.5 * wp.max(room, _THINNEST_WALL * width)
        top = sized(height, wp.max(_WALL_HEIGHT * width, skin))
        skin = wp.min(skin, top)
        rise = top - skin
    geom.first[e] = e * slots
    geom.count[e] = wp.where(geom.kind == WALL, 2 * n, n)
    geom.profile[e] = wp.vec2(skin, rise)
    if n == 0:
        return
    side = inner_side(road)
    for i in range(n):
        if geom.kind == WALL:
            geom.points[base + 2 * i] = _core_behind(inner, n, i, side, skin)
            geom.points[base + 2 * i + 1] = _core_behind(outer, n, i, -side, skin)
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


class _Strip(CoursePart):
    def _sections(self, scene_index: int) -> tuple[Any, Any]:
        """The `[n, 2, 3]` inner and outer points of the borders, and those of the core."""
        each = 1 if self._kind == WALL else 2  # points for each leaf
        first = each * int(self._data.first.numpy()[scene_index])
        n = each * int(self._data.count.numpy()[scene_index]) // 2
        if n == 0:
            return np.zeros((0, 2, 3)), np.zeros((0, 2, 3))
        course, start = self._source, scene_index * len(self._source.inner) // len(self.counts)
        borders = [line[start : start + n].numpy() for line in (course.inner, course.outer)]
        core = self._data.points[first : first + 2 * n].numpy().reshape(n, 2, 3)
        return np.stack(borders, 1).astype(float), core.astype(float)


class Road(_Strip):
    """The driving surface, as a slab whose top follows the borders' heights.

    Elements `2 * i` and `2 * i + 1` are the triangles after point `i`. By default `thickness`
    is a twentieth of each env's mean road width.
    """

    _kind = ROAD

    def __init__(self, thickness: float | None = None, *, name: str = "road") -> None:
        super().__init__(name)
        self._thickness = optional_size("thickness", thickness)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        return (
            _lay,
            layout.stride + 1,
            [roads_of(source, layout, HasBand), self._thickness or 0.0, 0.0],
        )

    def _solids(self, scene_index: int) -> list[Solid]:
        top, core = self._sections(scene_index)
        if not len(top):
            return []
        slab = tube(np.hstack([top[:, ::-1], 2 * core - top]))
        # A cell that climbs through a bend is twisted, so each of its triangles is a piece.
        prisms = slab.pieces[:, [0, 1, 5, 3, 2, 6, 0, 5, 4, 3, 6, 7]].reshape(-1, 6)
        return [slab._replace(pieces=prisms)]


class Walls(_Strip):
    """Upright walls with rounded tops, off the road, whose faces stand on its two borders.

    Elements `2 * i` and `2 * i + 1` are the inner and the outer segment after point `i`. By
    default `height` is a quarter of each env's mean road width, and `thickness` a twentieth. Where
    two stretches of a road are closer together than that, the default `thickness` of that env's
    walls is their gap, but at least a hundredth of the width. Sizes are in metres.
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
        return _lay, 2 * (layout.stride + 1), [roads_of(source, layout, HasBand), *sizes]

    def _solids(self, scene_index: int) -> list[Solid]:
        """The inner wall and the outer one."""
        face, core = self._sections(scene_index)
        skin, rise = self._data.profile.numpy()[scene_index]
        shoulder, top = rise + _CHAMFER * skin, rise + skin
        half = [(1, -skin), (1, shoulder), (_CHAMFER, top)]
        outline = half + [(-aside, height) for aside, height in reversed(half)]
        corners = np.stack(
            [core + (face - core) * aside + height * _UP for aside, height in outline], 2
        )
        return [tube(corners[:, side]) for side in range(2) if len(face)]
