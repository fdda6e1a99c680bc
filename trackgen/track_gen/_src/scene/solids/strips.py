"""A track's road and walls. Each is a thin core with a skin round it, and so has no cracks."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.results import HasBand, Layout
from track_gen._src.geometry.cells import cell_count, moved_out, section_of
from track_gen._src.geometry.locating import ONE_LEVEL
from track_gen._src.geometry.planar import left_of, plan, raised, segment_distance_sq
from track_gen._src.geometry.road import Road as Strip
from track_gen._src.geometry.road import next_section, previous_section
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.geoms.tessellation import Solid, together, tube
from track_gen._src.scene.search.data import ROAD, WALL, GeomData
from track_gen._src.scene.search.tree import fit_branches, run_for, set_leaf, wall_segment
from track_gen._src.scene.solids.parts import (
    CoursePart,
    inner_side,
    optional_size,
    sized,
    survey,
)
from track_gen._src.scene.solids.passes import (
    extents,
    is_alone,
    least_headroom,
    may_overlap,
    road_between,
)

_THICKNESS, _THINNEST_WALL, _WALL_HEIGHT = 0.05, 0.01, 0.25  # in mean road widths
_DECK = 0.1  # the share of the headroom that a bridge's own solids may take
_UP = np.array([0.0, 0.0, 1.0])
_CHAMFER = np.tan(np.pi / 8)  # of the half octagon round a wall's rounded top


@wp.func
def _step(road: Strip, line: wp.array[wp.vec3], i: int) -> wp.vec2:
    return plan(line[next_section(road, i)] - line[i])


@wp.func
def _cosine(a: wp.vec2, b: wp.vec2) -> float:
    return wp.dot(a, b) / wp.sqrt(wp.max(wp.length_sq(a) * wp.length_sq(b), 1.0e-36))


@wp.func
def _core_behind(road: Strip, line: wp.array[wp.vec3], i: int, side: float, skin: float) -> wp.vec3:
    """The point that is `skin` behind a border at point `i`. `side` is 1 for left, -1 for right."""
    here = plan(line[i])
    a = side * left_of(wp.normalize(_step(road, line, previous_section(road, i))))
    b = side * left_of(wp.normalize(_step(road, line, i)))
    core = here + (a + b) * (skin / wp.max(1.0 + wp.dot(a, b), 0.5))
    # Just before a sharp corner, that is still too near to the segments after the corner.
    for way in range(2):
        j = int(wp.where(way == 0, next_section(road, i), previous_section(road, i)))
        while j != i and wp.length(plan(line[j]) - here) < 3.0 * skin:
            k = wp.where(way == 0, next_section(road, j), previous_section(road, j))
            if k == j:
                break
            near, far = plan(line[j]), plan(line[k])
            if segment_distance_sq(core, near, far) < skin * skin:
                back = left_of(wp.normalize(far - near)) * wp.where(way == 0, side, -side)
                core += back * (skin - wp.dot(core - near, back))
            j = int(k)
    return raised(core, line[i].z)


@wp.func
def _room_behind(road: Strip, line: wp.array[wp.vec3], most: float, height: float) -> float:
    """The least distance, up to `most`, between stretches of a border that run back to back."""
    n, room, longest = int(road.n), float(most), float(1.0e-18)
    for k in range(n):
        longest = wp.max(longest, wp.length(_step(road, line, k)))
    i = int(0)
    while i < n:
        a, ahead = plan(line[i]), _step(road, line, i)
        # Segments that are within 60 degrees of one direction are not back to back.
        j = int(i + 1)
        while j < n and _cosine(ahead, _step(road, line, j)) > 0.5:
            j += 1
        leap = int(j - i)
        while j < n:
            c = plan(line[j])
            # Between them, `a` and `c` can move on by so many segments and stay too far apart.
            slack = int((wp.length(c - a) - room) / longest)
            same_level = not road.crosses or wp.abs(line[j].z - line[i].z) < height
            if slack <= 1 and same_level and _cosine(ahead, _step(road, line, j)) < -0.5:
                room = wp.min(room, wp.sqrt(segment_distance_sq(a, c, c + _step(road, line, j))))
                room = wp.min(room, wp.sqrt(segment_distance_sq(c, a, a + ahead)))
            leap = wp.clamp(slack // 2, 1, leap)
            j += wp.max(slack - leap, 1)
        i += leap
    return room


@wp.func
def _sunk(road: Strip, line: wp.array[wp.vec3], i: int, skin: float) -> wp.vec3:
    """Point `i`, lowered so that a skin over the road's slope there comes back up to it."""
    ahead, behind = next_section(road, i), previous_section(road, i)
    chord = road.inner[ahead] - road.inner[behind] + (road.outer[ahead] - road.outer[behind])
    run = wp.max(chord.x * chord.x + chord.y * chord.y, 1.0e-30)
    across = road.outer[i] - road.inner[i]
    bank = across.z * across.z / wp.max(wp.length_sq(plan(across)), 1.0e-30)
    steepness = wp.min(chord.z * chord.z / run + bank, 3.0)
    return line[i] - wp.vec3(0.0, 0.0, skin * wp.sqrt(1.0 + steepness))


@wp.func
def _open_gaps(road: Strip, geom: GeomData, e: int, width: float) -> None:
    """Keep only the segments that stand in the way of no other pass."""
    base, skin, top = int(geom.first[e]), float(geom.profile[e].x), float(geom.profile[e].y)
    sizes, kept = extents(road), int(0)
    for leaf in range(geom.count[e]):
        element = wall_segment(geom, e, leaf)
        a, b = wp.vec3(geom.points[base + element]), wp.vec3(geom.points[base + element + 2])
        steps, in_the_way = int(4.0 * wp.length(b - a) / width) + 1, float(wp.inf)
        reach = wp.length(b - a) + 3.0 * skin
        alone = is_alone(road, sizes, section_of(road, element >> 1), reach)
        for k in range(wp.where(alone, 0, steps + 1)):
            foot = wp.lerp(a, b, float(k) / float(steps))
            # Half the skin: the wall of a pass that runs along the same line is not in the way.
            met = road_between(road, sizes, foot, 0.5 * skin, -ONE_LEVEL * width, top + skin)
            in_the_way = wp.min(in_the_way, met)
        if not wp.isfinite(in_the_way):
            geom.standing[base + kept] = element
            kept += 1
    if kept < geom.count[e]:
        geom.count[e] = kept
        geom.run[e] = 0


@wp.func
def _bound_walls(road: Strip, geom: GeomData, e: int, width: float, rise: float) -> None:
    base, count, length = int(geom.first[e]), int(geom.count[e]), float(0.0)
    for corner in range(base, base + count):
        length += wp.length(geom.points[corner + 2] - geom.points[corner])
    geom.run[e] = run_for(width, length / float(count))
    if may_overlap(road):
        _open_gaps(road, geom, e, width)
    for leaf in range(geom.count[e]):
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
    headroom, cells = least_headroom(road, width), wp.where(n > 0, cell_count(road), 0)
    skin, rise = 0.5 * sized(thickness, wp.min(_THICKNESS * width, _DECK * headroom)), float(0.0)
    if geom.kind == WALL:
        if thickness == 0.0:  # a wall must not reach the stretch of road behind it
            room = 2.0 * skin
            if n > 0:
                room = _room_behind(road, inner, room, ONE_LEVEL * width)
                room = _room_behind(road, outer, room, ONE_LEVEL * width)
            skin = 0.5 * wp.max(room, _THINNEST_WALL * width)
        under_deck = (1.0 - 2.0 * _DECK) * headroom
        top = sized(height, wp.max(wp.min(_WALL_HEIGHT * width, under_deck), skin))
        skin = wp.min(skin, top)
        rise = top - skin
    geom.first[e] = e * slots
    geom.count[e] = wp.where(geom.kind == WALL, 2 * cells, cells)
    geom.profile[e] = wp.vec2(skin, rise)
    if n == 0:
        return
    side = inner_side(road)
    for k in range(cells + 1):
        i, within, without = section_of(road, k), wp.vec3(), wp.vec3()
        if geom.kind == WALL:
            within = _core_behind(road, inner, i, side, skin)
            without = _core_behind(road, outer, i, -side, skin)
        else:
            within = _sunk(road, inner, i, skin)
            without = _sunk(road, outer, i, skin)
        geom.points[base + 2 * k] = moved_out(road, k, within)
        geom.points[base + 2 * k + 1] = moved_out(road, k, without)
    if geom.kind == WALL:
        _bound_walls(road, geom, e, width, rise)
    else:
        _bound_road(geom, e)
    fit_branches(geom, e)


class _Strip(CoursePart):
    def _sections(self, scene_index: int) -> tuple[Any, Any, bool]:
        """The `[n, 2, 3]` points of the borders and of the core, and whether they form a loop."""
        if not self._data.count.numpy()[scene_index]:
            return np.zeros((0, 2, 3)), np.zeros((0, 2, 3)), True
        course, stride = self._source, len(self._source.inner) // len(self.counts)
        start, n = scene_index * stride, min(int(course.count.numpy()[scene_index]), stride)
        is_open = getattr(course, "open", None) is not None and course.open.numpy()[scene_index]
        lines = [line[start : start + n].numpy() for line in (course.inner, course.outer)]
        first = int(self._data.first.numpy()[scene_index]) * (1 if self._kind == WALL else 2)
        points = self._data.points[first : first + 2 * (n + 2 * bool(is_open))]
        borders, core = np.stack(lines, 1).astype(float), points.numpy().astype(float)
        core = core.reshape(-1, 2, 3)
        if is_open:
            ends = borders[[0, -1]] + core[[0, -1]] - core[[1, -2]]
            borders = np.vstack([ends[:1], borders, ends[1:]])
        return borders, core, not is_open


class Road(_Strip):
    """The driving surface, as a slab whose top follows the borders' heights.

    Elements `2 * i` and `2 * i + 1` are the triangles after point `i`. By default `thickness`
    is a twentieth of each env's mean road width, and at most a tenth of a bridge's headroom. An
    open road has a run-off at each end, and the one before the start counts as a point.
    """

    _kind = ROAD

    def __init__(self, thickness: float | None = None, *, name: str = "road") -> None:
        super().__init__(name)
        self._thickness = optional_size("thickness", thickness)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        return (
            _lay,
            layout.stride + 2,
            [roads_of(source, layout, HasBand), self._thickness or 0.0, 0.0],
        )

    def _solids(self, scene_index: int) -> list[Solid]:
        top, core, closed = self._sections(scene_index)
        if not len(top):
            return []
        slab = tube(np.hstack([top[:, ::-1], 2 * core - top]), closed)
        # A cell that climbs through a bend is twisted, so each of its triangles is a piece.
        prisms = slab.pieces[:, [0, 1, 5, 3, 2, 6, 0, 5, 4, 3, 6, 7]].reshape(-1, 6)
        return [slab._replace(pieces=prisms)]


class Walls(_Strip):
    """Upright walls with rounded tops, off the road, whose faces stand on its two borders.

    Elements `2 * i` and `2 * i + 1` are the inner and the outer segment after point `i`. By
    default `height` is a quarter of each env's mean road width, and `thickness` a twentieth. Where
    two stretches of a road are closer together than that, the default `thickness` of that env's
    walls is their gap, but at least a hundredth of the width. Sizes are in metres.

    On an open road they line the run-offs, the first of which counts as a point, and leave the ends
    open. Segments that would stand on another pass, or rise through it, are left out. By default
    the walls are low enough to pass under a bridge.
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
        return _lay, 2 * (layout.stride + 2), [roads_of(source, layout, HasBand), *sizes]

    def _solids(self, scene_index: int) -> list[Solid]:
        """The inner wall and the outer one."""
        face, core, closed = self._sections(scene_index)
        if not len(face):
            return []
        skin, rise = self._data.profile.numpy()[scene_index]
        shoulder, top = rise + _CHAMFER * skin, rise + skin
        half = [(1, -skin), (1, shoulder), (_CHAMFER, top)]
        outline = half + [(-aside, height) for aside, height in reversed(half)]
        corners = np.stack(
            [core + (face - core) * aside + height * _UP for aside, height in outline], 2
        )
        standing = self._standing(scene_index, len(face) - (not closed))
        return [_wall(corners[:, side], standing[:, side], closed) for side in range(2)]

    def _rings(self, scene_index: int) -> list[Any]:
        """For each of `_solids`, the cross-section that each ring of its vertices stands at."""
        face, _, closed = self._sections(scene_index)
        standing = self._standing(scene_index, len(face) - (not closed))
        return [
            np.concatenate([[], *_runs(own, len(face), closed)]).astype(int) for own in standing.T
        ]

    def _standing(self, scene_index: int, cells: int) -> Any:
        """`[cells, 2]`: whether each inner and outer segment is there."""
        data = self._data
        first, count, run = (
            int(of.numpy()[scene_index]) for of in (data.first, data.count, data.run)
        )
        if run:
            return np.ones((cells, 2), bool)
        elements = data.standing[first : first + max(count, 1)].numpy()[:count]
        return np.isin(np.arange(2 * cells), elements).reshape(cells, 2)


def _runs(standing: Any, sections: int, closed: bool) -> list[Any]:
    """The cross-sections of each run of segments that are `standing`."""
    if standing.all():
        return [np.arange(sections)]
    first = int(standing.argmin()) if closed else 0
    changes = first + np.flatnonzero(np.diff(np.r_[0, np.roll(standing, -first), 0]))
    return [np.arange(start, end + 1) % sections for start, end in changes.reshape(-1, 2)]


def _wall(sections: Any, standing: Any, closed: bool) -> Solid:
    """One tube for each run."""
    runs = _runs(standing, len(sections), closed)
    return together([tube(sections[run], closed and standing.all()) for run in runs])
