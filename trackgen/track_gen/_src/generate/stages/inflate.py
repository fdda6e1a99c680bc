"""From a line to a road: normals, then borders in plan view, and last the third dimension."""

import warp as wp

from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    Workspace,
    ahead,
    behind,
    generation_kernel,
    place_of,
)
from track_gen._src.geometry.loops import signed_area
from track_gen._src.geometry.planar import left_of, plan, raised


@wp.struct
class Road:
    """The arrays of a Track, with a row for each env."""

    outer: wp.array2d[wp.vec3]
    center: wp.array2d[wp.vec3]
    inner: wp.array2d[wp.vec3]
    tangent: wp.array2d[wp.vec3]
    normal: wp.array2d[wp.vec3]
    arclen: wp.array2d[float]
    length: wp.array[float]
    winding: wp.array[float]
    truncated: wp.array[int]
    open: wp.array[int]
    crossings: wp.array[int]


@generation_kernel
def _frames(first: int, active: wp.array[int], lanes: int, loop: Loop, road: Road) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] == 0:
        return
    line, n, normal = loop.xy[e], loop.count[e], road.normal[e]
    for i in range(lane, n, lanes):
        along = line[ahead(loop, e, i)] - line[behind(loop, e, i)]
        normal[i] = raised(left_of(wp.normalize(along)), 0.0)
    if lane == 0:
        road.open[e] = loop.open
        road.crossings[e] = 0  # until a later stage has counted them


@generation_kernel
def _offset(first: int, active: wp.array[int], lanes: int, loop: Loop, road: Road) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] == 0:
        return
    line, n = loop.xy[e], loop.count[e]
    area = signed_area(line, n)
    if lane == 0:
        road.winding[e] = float(area > 0.0) - float(area < 0.0)
    inward = wp.where(area < 0.0, -1.0, 1.0)
    for i in range(lane, n, lanes):
        across = plan(road.normal[e, i]) * (inward * loop.half_width[e, i])
        road.center[e, i] = raised(line[i], 0.0)
        road.inner[e, i] = raised(line[i] + across, 0.0)
        road.outer[e, i] = raised(line[i] - across, 0.0)


@wp.func
def pad_vectors(row: wp.array[wp.vec3], n: int, step: int = 1) -> None:
    for i in range(n, row.shape[0], step):
        row[i] = wp.vec3(wp.nan)


@wp.func
def pad_reals(row: wp.array[float], n: int, step: int = 1) -> None:
    for i in range(n, row.shape[0], step):
        row[i] = wp.nan


@wp.func
def _pad(loop: Loop, road: Road, e: int, start: int, step: int) -> None:
    pad_vectors(road.center[e], start, step)
    pad_vectors(road.inner[e], start, step)
    pad_vectors(road.outer[e], start, step)
    pad_vectors(road.tangent[e], start, step)
    pad_vectors(road.normal[e], start, step)
    pad_reals(road.arclen[e], start, step)
    pad_reals(loop.half_width[e], start, step)


@wp.func
def _center(loop: Loop, e: int, i: int) -> wp.vec3:
    return raised(loop.xy[e, i], loop.z[e, i])


@generation_kernel
def _lift(first: int, active: wp.array[int], lanes: int, loop: Loop, road: Road) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] == 0:
        return
    n, side = loop.count[e], wp.where(road.winding[e] < 0.0, -1.0, 1.0)
    for i in range(lane, n, lanes):
        inner, outer = (
            raised(plan(road.inner[e, i]), loop.z[e, i]),
            raised(plan(road.outer[e, i]), loop.z[e, i]),
        )
        if loop.lean.shape[0] > 0:
            inner += wp.vec3(0.0, 0.0, side * loop.lean[e, i])
            outer -= wp.vec3(0.0, 0.0, side * loop.lean[e, i])
        road.inner[e, i] = inner
        road.outer[e, i] = outer
        road.center[e, i] = _center(loop, e, i)
        along = _center(loop, e, ahead(loop, e, i)) - _center(loop, e, behind(loop, e, i))
        road.tangent[e, i] = wp.normalize(along)
    if lane == 0:  # a sum rounds by its order
        travelled = wp.float64(0.0)
        for i in range(n):
            road.arclen[e, i] = float(travelled)
            edge = _center(loop, e, ahead(loop, e, i)) - _center(loop, e, i)
            travelled += wp.float64(wp.length(edge))
        road.length[e] = float(travelled)
    if lanes == 1:  # with a constant step, a CPU fills whole vectors
        _pad(loop, road, e, n, 1)
    else:
        _pad(loop, road, e, n + lane, lanes)


def _stage(kind: str, name: str, kernel: wp.Kernel, help: str) -> Stage:
    def plan_stage(work: Workspace, knobs: Knobs) -> list[Step]:
        return [work.wide_job(kernel, work.loop, work.columns(Road))]

    return Stage(kind=kind, name=name, help=help, plan=plan_stage)


STAGES = (
    _stage("frames", "central", _frames, "Normals, by central differences."),
    _stage("offset", "normal", _offset, "The two borders, in plan view."),
    _stage("lift", "elevated", _lift, "Heights, banking, 3D tangents and arc lengths."),
)
