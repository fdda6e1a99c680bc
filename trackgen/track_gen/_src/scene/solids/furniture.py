"""What stands on a course: cones, obstacles and gate frames."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import GateSequence, HasBand, HasGateFrames, Layout
from track_gen._src.core.seeds.hash import murmur
from track_gen._src.core.structs import filled
from track_gen._src.geometry.gates import frame_bar, gate_axes, pole_bar
from track_gen._src.geometry.locating import ONE_LEVEL
from track_gen._src.geometry.planar import plan, segment_distance_sq
from track_gen._src.geometry.road import (
    Road,
    borders_at,
    next_section,
    place_on,
    previous_section,
    segment_count,
    under,
)
from track_gen._src.runtime.shared.gates import first_pass, gates_of, pole_of
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.resample import (
    capacity_for,
    point_at,
    start_walk,
    usable_counts,
    walk_to,
)
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import Rows, live_count, rows_of, selected
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.geoms.tessellation import Solid, convex_bodies, tube
from track_gen._src.scene.search.data import BOX, CONE, Body, GeomData
from track_gen._src.scene.search.tree import fit_branches, run_for
from track_gen._src.scene.solids.parts import (
    CoursePart,
    inner_side,
    optional_size,
    sized,
    survey,
)
from track_gen._src.scene.solids.passes import extents, may_overlap, road_between

_TRIES = 20


@wp.func
def _body(element: int, position: wp.vec3, forward: wp.vec3, left: wp.vec3, size: wp.vec3) -> Body:
    body = Body()
    body.element = element
    body.position = position
    body.rotation = wp.matrix_from_cols(forward, left, wp.cross(forward, left))
    body.size = size
    return body


@wp.kernel(enable_backward=False)
def _stand_cones(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    given: wp.vec3,
    truncated_out: wp.array[int],
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road = road_of(roads, e)
    n, width = survey(road)
    spacing, radius = sized(given.x, 0.75 * width), sized(given.y, 0.04 * width)
    size = wp.vec3(radius, 0.0, sized(given.z, 3.0 * radius))
    inner, outer = road.inner, road.outer
    inside = start_walk(inner, n, spacing, slots // 2, road.open)
    outside = start_walk(outer, n, spacing, slots // 2, road.open)
    geom.first[e] = e * slots
    truncated_out[e] = inside.truncated | outside.truncated
    # The two rows take turns in step along the lap, which keeps the tree's boxes small.
    inner_is_right = wp.where(inner_side(road) < 0.0, 1, 0)
    i, o, side, run = int(0), int(0), int(0), run_for(width, spacing)
    placed, sizes = int(0), wp.vec2()
    if may_overlap(road):
        sizes = extents(road)
    for turn in range(inside.count + outside.count):
        element, place = int(0), wp.vec3()
        if turn % run == 0:
            side = wp.where(inside.segment <= outside.segment, 0, 1)
        if o == outside.count or (i < inside.count and side == 0):
            inside = walk_to(inside, inner, n, i)
            element, place = 2 * i + inner_is_right, point_at(inner, n, inside)
            i += 1
        else:
            outside = walk_to(outside, outer, n, o)
            element, place = 2 * o + 1 - inner_is_right, point_at(outer, n, outside)
            o += 1
        in_the_way = float(wp.inf)
        if may_overlap(road):
            in_the_way = road_between(road, sizes, place, -radius, -ONE_LEVEL * width, size.z)
        if not wp.isfinite(in_the_way):
            cone = _body(element, place, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0), size)
            geom.bodies[e * slots + placed] = cone
            placed += 1
    geom.count[e] = placed
    for leaf in range(placed):
        place_body(geom, e, leaf, geom.bodies[e * slots + leaf])
    fit_branches(geom, e)


class Cones(CoursePart):
    """Cones on both borders, where `track_gen.props.PropSampler` would put them.

    Even elements are on the left border. By default `spacing` is three quarters of each env's mean
    road width, `radius` a twenty-fifth of it, and `height` three radii. `max_cones` is the room on
    each border: by default the track's point capacity, or what `spacing` may need if that is more.
    A cone that would stand on another pass of the road is left out.
    """

    _kind = CONE
    truncated: wp.array[int]
    """`[num_envs]`, once it is in a scene: 1 where the cones are spread out for want of room."""

    def __init__(
        self,
        spacing: float | None = None,
        radius: float | None = None,
        height: float | None = None,
        *,
        max_cones: int | None = None,
        name: str = "cones",
    ) -> None:
        super().__init__(name)
        named = {"spacing": spacing, "radius": radius, "height": height}
        self._given = [optional_size(key, value) or 0.0 for key, value in named.items()]
        self._room = None if max_cones is None else check_count("max_cones", max_cones, 3)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        room, spacing = self._room or max(layout.stride, 3), self._given[0]
        if self._room is None and spacing and any(usable_counts(source, layout)):
            room = max(room, capacity_for("max_cones", None, source, "outer", layout, spacing))
        self.truncated = wp.zeros(layout.num_envs, int, layout.device)
        args = [roads_of(source, layout, HasBand), wp.vec3(*self._given), self.truncated]
        return _stand_cones, 2 * room, args


@wp.struct
class _ObstacleRules:
    gap: float
    size: float
    height: float
    clear_start: float
    seed: int


@wp.func
def _is_within(road: Road, line: wp.array[wp.vec3], i: int, point: wp.vec3, reach: float) -> bool:
    end = line[next_section(road, i)]
    return segment_distance_sq(plan(point), plan(line[i]), plan(end)) < reach * reach


@wp.func
def _clear_of(road: Road, line: wp.array[wp.vec3], point: wp.vec3, reach: float) -> bool:
    for i in range(road.n):  # noqa: SIM110
        if _is_within(road, line, i, point, reach):
            return False
    return True


@wp.func
def _passes_near(road: Road, point: wp.vec3, reach: float) -> int:
    """How often the centerline comes within `reach`, seen from above."""
    passes = int(0)
    for i in range(road.n):
        if _is_within(road, road.center, i, point, reach):
            behind = previous_section(road, i)
            passes += int(behind == i or not _is_within(road, road.center, behind, point, reach))
    return passes


@wp.kernel(enable_backward=False)
def _scatter(
    first: int, mask: wp.array[int], roads: Roads, rules: _ObstacleRules, slots: int, geom: GeomData
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road = road_of(roads, e)
    n, width = survey(road)
    inner, outer, base = road.inner, road.outer, e * slots
    side = sized(rules.size, 0.2 * width)
    half = 0.5 * wp.vec3(side, side, sized(rules.height, side))
    corner = 0.7072 * side
    placed = int(0)
    if n > 0:
        # Seeded by the course itself, so that it has the same obstacles in any batch or file.
        mark = murmur(wp.cast(width, wp.uint32)) ^ wp.cast(outer[n // 3].x, wp.uint32)
        state = wp.rand_init(rules.seed, int(murmur(mark ^ wp.uint32(n)) >> wp.uint32(1)))
        start = 0.5 * (inner[0] + outer[0])
        keep_off = wp.where(rules.clear_start < 0.0, 2.0 * width, rules.clear_start) + corner
        for k in range(slots):
            for _ in range(_TRIES):
                station = (float(k) + wp.randf(state)) / float(slots) * float(segment_count(road))
                i = wp.min(int(station), segment_count(road) - 1)
                j, place = next_section(road, i), place_on(i, station - float(i))
                pass_inside = wp.randf(state) < 0.5
                a, b = borders_at(road, place)
                free, far = wp.where(pass_inside, a, b), wp.where(pass_inside, b, a)
                least, most = rules.gap + corner, wp.length(plan(far - free)) - 0.5 * side
                left = wp.normalize(wp.vec3(far.x - free.x, far.y - free.y, 0.0))
                spot = free + left * (least + (most - least) * wp.randf(state))
                foot = under(road, place, plan(spot))
                fine = least <= most and wp.length(plan(foot - start)) >= keep_off
                for other in range(placed):
                    apart = wp.length(plan(geom.bodies[base + other].position - foot))
                    fine = fine and apart >= rules.gap + 2.0 * corner
                if fine and pass_inside:
                    fine = _clear_of(road, inner, foot, least)
                elif fine:
                    fine = _clear_of(road, outer, foot, least)
                if fine and road.crosses:
                    fine = _passes_near(road, foot, 0.5 * extents(road).y + corner) <= 1
                if fine:
                    # Upright, and sunk so far that no corner stands clear of a slope.
                    ahead = inner[j] + outer[j] - inner[i] - outer[i]
                    grade = wp.min(wp.abs(ahead.z) / wp.max(wp.length(plan(ahead)), 1.0e-18), 1.0)
                    grade += wp.abs(far.z - free.z) / wp.length(plan(far - free))
                    sunk = wp.vec3(0.0, 0.0, 0.5 * grade * side)
                    centre = foot + wp.vec3(0.0, 0.0, half.z) - sunk
                    forward = wp.vec3(left.y, -left.x, 0.0)
                    geom.bodies[base + placed] = _body(placed, centre, forward, left, half + sunk)
                    placed += 1
                    break
    geom.first[e] = base
    geom.count[e] = placed
    for leaf in range(placed):
        place_body(geom, e, leaf, geom.bodies[base + leaf])
    fit_branches(geom, e)


class Obstacles(CoursePart):
    """Up to `count` boxes spread along each lap, which always leave a way past.

    Seen from above, each box is at least `gap` from the whole of one border and from every other
    box, and none is at a crossing. Where no such place turns up, the box is left out; `counts` says
    how many there are.

    Args:
        size, height: A box's side and height. By default a cube, a fifth of the mean road width.
        clear_start: No box comes this near the start. By default two road widths.
        seed: With the course's own shape, this decides the places.
    """

    _kind = BOX

    def __init__(
        self,
        count: int,
        *,
        gap: float,
        size: float | None = None,
        height: float | None = None,
        clear_start: float | None = None,
        seed: int = 0,
        name: str = "obstacles",
    ) -> None:
        super().__init__(name)
        self._count = check_count("count", count)
        clear_start = Knob(name="clear_start", low=0, optional=True).check(clear_start)
        self._rules = {
            "gap": check_positive("gap", gap),
            "size": optional_size("size", size) or 0.0,
            "height": optional_size("height", height) or 0.0,
            "clear_start": -1.0 if clear_start is None else clear_start,
            "seed": Knob(name="seed", kind="int").check(seed),
        }

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        rules = filled(_ObstacleRules, **self._rules)
        return _scatter, self._count, [roads_of(source, layout, HasBand), rules]


@wp.kernel(enable_backward=False)
def _raise_frames(
    first: int,
    mask: wp.array[int],
    gates: OnDevice[GateSequence],
    rows: Rows,
    given: wp.vec2,
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    placed = int(0)
    for gate in range(live_count(rows, e)):
        i = e * rows.stride + gate
        centre, half = gates.position[i], gates.half_size[i]
        axes = gate_axes(gates.forward[i], gates.left[i], gates.right[i])
        thickness = sized(given.x, 0.2 * half)
        sound = half >= 0.0 and wp.length_sq(axes[2]) > 0.5 and wp.isfinite(centre * half)
        if thickness > 0.0 and sound and first_pass(gates, e * rows.stride, gate) == gate:
            bars, pole = wp.vec2(thickness, sized(given.y, thickness)), pole_of(gates, i)
            for k in range(wp.where(pole.x == 0.0, 4, 1)):
                middle, size = frame_bar(k, half, bars)
                if pole.x != 0.0:
                    middle, size = pole_bar(half, bars, pole)
                bar = _body(4 * gate + k, centre + middle @ axes, axes[0], axes[1], size)
                geom.bodies[e * slots + placed] = bar
                placed += 1
    geom.first[e] = e * slots
    geom.count[e] = placed
    for leaf in range(placed):
        place_body(geom, e, leaf, geom.bodies[e * slots + leaf])
    fit_branches(geom, e)


class Frames(CoursePart):
    """Four bars round each gate's opening, as `track_gen.collision.FrameChecker` has them.

    Elements `4 * i` to `4 * i + 3` are gate `i`'s left, right, top and bottom bar. A flag's pole
    is element `4 * i`, and a frame that is flown twice has the numbers of its first pass. By
    default `thickness` is a tenth of the opening's side, and `depth` the same as `thickness`.
    """

    _kind, _requires = BOX, HasGateFrames

    def __init__(
        self, thickness: float | None = None, depth: float | None = None, *, name: str = "frames"
    ) -> None:
        super().__init__(name)
        self._given = optional_size("thickness", thickness), optional_size("depth", depth)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        gates = gates_of(source, layout)
        sizes = wp.vec2(*(size or 0.0 for size in self._given))
        return _raise_frames, 4 * layout.stride, [gates, rows_of(source, layout), sizes]

    def _solids(self, scene_index: int) -> list[Solid]:
        """A ring for each gate, because its four bars overlap at the corners; or a flag's pole."""
        bars, rings = self._bodies(scene_index), []
        square = np.array([(0, 1, 1), (0, -1, 1), (0, -1, -1), (0, 1, -1)], float)
        for left, *others in np.split(bars, np.flatnonzero(bars["element"] % 4 == 0))[1:]:
            if not others:
                pole = left["position"][None], left["rotation"], left["size"]
                rings.append(convex_bodies(BOX, *pole))
                continue
            deep, wide, long = left["size"]
            inner, outer, front = square * (long - 2 * wide), square * long, np.array([deep, 0, 0])
            sections = np.stack([inner - front, outer - front, outer + front, inner + front], 1)
            middle = (left["position"] + others[0]["position"]) / 2
            rings.append(tube(middle + sections @ left["rotation"].T))
        return rings
