"""The racing line of each car in an environment, for its own course, obstacles and parameters."""

from collections.abc import Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import HasBand, HasCenterline
from track_gen._src.core.seeds.hash import mixed_with, murmur
from track_gen._src.geometry.locating import locate
from track_gen._src.geometry.planar import cross2, heading, left_of, plan
from track_gen._src.geometry.road import (
    advance,
    center_ahead,
    center_at,
    heading_at,
    overrun,
    place_on,
    under,
)
from track_gen._src.runtime.ahead.shortcut import Shortcut
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.solver import UnsolvedLines, bytes_of_solver
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import row_start, selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import AgentBodies
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import BOX, CAPSULE, CONE, SPHERE, Body, SceneData
from track_gen._src.sim.pilots.line_driving import place_on_line, value_on_line
from track_gen._src.sim.tasks.sources import PackedPool
from track_gen._src.sim.tasks.stored_lines import StoredLines
from track_gen._src.sim.vehicles.car_model import CarParams, usable_limits
from track_gen._src.sim.vehicles.car_step import CarState

_LOOKS = 8
_ROOM = 1 << 0 | 1 << 6  # the limits of which more is safer: the margin and the turning radius
LINE_VALUES = 4 + 3 * _LOOKS


@wp.func
def _upright_box(kind: int, body: Body) -> tuple[wp.vec3, wp.vec3, float]:
    """The centre, half sizes and yaw of a box that holds a convex body."""
    size, turn = body.size, body.rotation
    centre, half = wp.vec3(body.position), wp.vec3(size)
    if kind == CONE:
        centre += turn @ wp.vec3(0.0, 0.0, 0.5 * size.z)
        half = wp.vec3(size.x, size.x, 0.5 * size.z)
    elif kind != BOX:
        half = wp.vec3(size.x, size.x, size.x + size.z)
    yaw = wp.atan2(turn[1, 0], turn[0, 0])
    ahead = heading(yaw)
    along, across = turn[0] * ahead.x + turn[1] * ahead.y, turn[1] * ahead.x - turn[0] * ahead.y
    reach = wp.vec3(
        wp.dot(wp.abs(along), half), wp.dot(wp.abs(across), half), wp.dot(wp.abs(turn[2]), half)
    )
    return centre, reach, yaw


@wp.kernel(enable_backward=False)
def _review(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    cars: KnobArray[CarParams],
    scene: SceneData,
    geoms: int,
    marks: wp.array[wp.uint32],
    boxes_out: wp.array3d[float],
    limits_out: wp.array2d[float],
    stale_out: wp.array[int],
) -> None:
    """A line is stale once a hash of its road, its obstacles and its limits has changed."""
    e = first + wp.tid()
    stale_out[e] = 0
    if not selected(mask, e):
        return
    start, boxes, placed = e * roads.rows.agents, boxes_out[e], int(0)
    road, longest = road_of(roads, start), float(cars[start].length)
    mark, narrowest, steepest = wp.uint32(1), float(wp.inf), float(0.0)
    for i in range(road.n):
        mark = mixed_with(mixed_with(mark, road.inner[i]), road.outer[i])
        across = road.outer[i] - road.inner[i]
        narrowest = wp.min(narrowest, wp.length(plan(across)))
        steepest = wp.max(steepest, wp.abs(wp.normalize(across).z))
    lean = float(0.0)  # of the body's top, towards the wall at the foot of a bank
    for driver in range(start, start + roads.rows.agents):
        lean = wp.max(lean, steepest * (cars[driver].mass_height + 0.5 * cars[driver].width))
    limits = usable_limits(cars[start], narrowest)
    for rival in range(start + 1, start + roads.rows.agents):  # one line must suit them all
        own, longest = usable_limits(cars[rival], narrowest), wp.max(longest, cars[rival].length)
        for k in range(limits_out.shape[1]):
            is_room = (_ROOM >> k) & 1 == 1
            limits[k] = wp.where(is_room, wp.max(limits[k], own[k]), wp.min(limits[k], own[k]))
    limits[0] = limits[0] + wp.min(lean, wp.max(0.25 * narrowest - 0.5 * limits[0], 0.0))
    for k in range(limits_out.shape[1]):
        limits_out[e, k] = limits[k]
        mark = murmur(mark ^ wp.cast(limits[k], wp.uint32))
    for g in range(wp.where(road.n > 0, scene.count[0], 0)):
        geom = scene.geoms[g]
        row = e % geom.count.shape[0]  # a spare course has its env's scenery
        for leaf in range(wp.where((geoms >> g) & 1 == 1, geom.count[row], 0)):
            centre, half, yaw = _upright_box(geom.kind, geom.bodies[geom.first[row] + leaf])
            foot = centre - wp.vec3(0.0, 0.0, half.z)
            above = centre.z - under(road, locate(road, foot), plan(centre)).z
            if above - half.z < longest and above + half.z > 0.0 and placed < boxes.shape[0]:
                for k in range(3):
                    boxes[placed, k] = centre[k]
                    boxes[placed, 3 + k] = half[k]
                boxes[placed, 6] = yaw
                mark = mixed_with(mixed_with(mark, centre), half)
                mark = murmur(mark ^ wp.cast(yaw, wp.uint32))
                placed += 1
    if placed < boxes.shape[0]:
        boxes[placed, 0] = wp.nan
    stale_out[e] = wp.where(mark != marks[e], 1, 0)
    marks[e] = mark


@wp.kernel(enable_backward=False)
def describe_lines(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    paths: Roads,
    line: OnDevice[RacingLine],
    state: OnDevice[CarState],
    cars: KnobArray[CarParams],
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    row, road, path, position = out[e], road_of(roads, e), road_of(paths, e), state.position[e]
    if road.n == 0 or path.n == 0:
        for k in range(row.shape[0]):
            row[k] = 0.0
        return
    place, base = place_on_line(path, road, state.segment[e], position), row_start(paths.rows, e)
    nose, direction = heading(state.yaw[e]), heading_at(path, place)
    row[0] = cross2(direction, plan(position - center_at(path, place)))
    row[1] = wp.dot(nose, direction)
    row[2] = cross2(direction, nose)
    row[3] = value_on_line(line.speed, base, path, place)
    start = place_on(place.segment, place.fraction)
    reach = wp.max(overrun(path, place, plan(position)), 0.0)
    for at in range(4, row.shape[0], 3):
        step = float(at // 3) * 0.5 * cars[e].length
        place = advance(path, place, step)
        reach += step
        offset = center_ahead(path, start, place, reach) - plan(position)
        row[at] = wp.dot(offset, nose)
        row[at + 1] = wp.dot(offset, left_of(nose))
        row[at + 2] = value_on_line(line.speed, base, path, place)


def _is_obstacle(geom: Geom) -> bool:
    return geom._kind in (BOX, SPHERE, CAPSULE, CONE) and not isinstance(geom, AgentBodies)


def _most_bodies(geom: Geom) -> int:
    counts = geom._data.count.numpy()
    return max(int(counts.max()), len(geom._data.bodies) // len(counts))


class CarLines:
    """`update` solves the lines whose course, obstacles or car have changed, and no others."""

    def __init__(
        self,
        producer: Any,
        cars: wp.array[Any],
        scene: WarpScene,
        geoms: Sequence[int] | None = None,
    ) -> None:
        track, count, device = producer.result, scene.num_scenes, scene.device
        self._geoms = [g.index for g in scene.geoms if _is_obstacle(g)] if geoms is None else geoms
        slots = sum(_most_bodies(scene.geoms[index]) for index in self._geoms)
        boxes: wp.array3d[float] = wp.full((count, max(slots, 1), 7), wp.nan, float, device)
        self.boxes = boxes
        self.solver = UnsolvedLines(track, obstacles=boxes.reshape((-1, 7)) if slots else None)
        self._stale: wp.array[int] = wp.zeros(count, int, device)
        roads = roads_of(track, track.layout, HasBand, HasCenterline, agents=len(cars) // count)
        seen = roads, cars, scene.data, sum(1 << index for index in self._geoms)
        limits = self.solver.limits_of_envs
        self.marks = wp.zeros(count, wp.uint32, device)
        own = self.marks, boxes, limits, self._stale
        self._review = loaded_job(_review, count, [None, *seen, *own], device)
        has_lines = isinstance(producer, PackedPool) and producer.lines
        self.from_file: wp.array[int] = wp.zeros(count, int, device)
        self.stored = (
            StoredLines(producer, self.solver, boxes, self.from_file) if has_lines else None
        )
        self.update(LaunchContext.for_call(device), None)

    def update(
        self, ctx: LaunchContext, mask: wp.array[int] | None, ahead: Shortcut | None = None
    ) -> None:
        run_masked(self._review, ctx, mask)
        stale = self.stored.take(ctx, self._stale) if self.stored else self._stale
        self.solver.solve(ctx=ctx, mask=ahead.take(ctx, stale) if ahead else stale)

    def for_spares(self, maker: Any, cars: wp.array[Any], scene: WarpScene) -> "CarLines":
        """`scene` must number its geoms as ours does. It lacks those that were added late."""
        return CarLines(maker, cars, scene, [k for k in self._geoms if k < len(scene.geoms)])

    def bytes_for(self, num_envs: int) -> int:
        layout = self.solver.result.layout
        return bytes_of_solver(num_envs, layout.stride, layout.device)
