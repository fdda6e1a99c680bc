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
def _frames(first: int, active: wp.array[int], loop: Loop, road: Road) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    line, n, normal = loop.xy[e], loop.count[e], road.normal[e]
    for i in range(n):
        along = line[ahead(loop, e, i)] - line[behind(loop, e, i)]
        normal[i] = raised(left_of(wp.normalize(along)), 0.0)
    road.open[e] = loop.open
    road.crossings[e] = 0  # until a later stage has counted them


@generation_kernel
def _offset(first: int, active: wp.array[int], loop: Loop, road: Road) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    line, n = loop.xy[e], loop.count[e]
    area = signed_area(line, n)
    road.winding[e] = float(area > 0.0) - float(area < 0.0)
    inward = wp.where(area < 0.0, -1.0, 1.0)
    for i in range(n):
        across = plan(road.normal[e, i]) * (inward * loop.half_width[e, i])
        road.center[e, i] = raised(line[i], 0.0)
        road.inner[e, i] = raised(line[i] + across, 0.0)
        road.outer[e, i] = raised(line[i] - across, 0.0)


@wp.func
def _lift_line(line: wp.array[wp.vec3], z: wp.array[float], n: int) -> None:
    for i in range(n):
        line[i] = raised(plan(line[i]), z[i])


@wp.func
def pad_vectors(row: wp.array[wp.vec3], n: int) -> None:
    for i in range(n, row.shape[0]):
        row[i] = wp.vec3(wp.nan)


@wp.func
def pad_reals(row: wp.array[float], n: int) -> None:
    for i in range(n, row.shape[0]):
        row[i] = wp.nan


@generation_kernel
def _lift(first: int, active: wp.array[int], loop: Loop, road: Road) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    center, n = road.center[e], loop.count[e]
    _lift_line(center, loop.z[e], n)
    _lift_line(road.inner[e], loop.z[e], n)
    _lift_line(road.outer[e], loop.z[e], n)
    for i in range(wp.where(loop.lean.shape[0] > 0, n, 0)):
        rise = wp.vec3(0.0, 0.0, wp.where(road.winding[e] < 0.0, -1.0, 1.0) * loop.lean[e, i])
        road.inner[e, i] = road.inner[e, i] + rise
        road.outer[e, i] = road.outer[e, i] - rise
    travelled = wp.float64(0.0)
    for i in range(n):
        following = center[ahead(loop, e, i)]
        road.tangent[e, i] = wp.normalize(following - center[behind(loop, e, i)])
        road.arclen[e, i] = float(travelled)
        travelled += wp.float64(wp.length(following - center[i]))
    road.length[e] = float(travelled)
    pad_vectors(center, n)
    pad_vectors(road.inner[e], n)
    pad_vectors(road.outer[e], n)
    pad_vectors(road.tangent[e], n)
    pad_vectors(road.normal[e], n)
    pad_reals(road.arclen[e], n)
    pad_reals(loop.half_width[e], n)


def _stage(kind: str, name: str, kernel: wp.Kernel, help: str) -> Stage:
    def plan_stage(work: Workspace, knobs: Knobs) -> list[Step]:
        return [work.job(kernel, work.loop, work.columns(Road))]

    return Stage(kind=kind, name=name, help=help, plan=plan_stage)


STAGES = (
    _stage("frames", "central", _frames, "Normals, by central differences."),
    _stage("offset", "normal", _offset, "The two borders, in plan view."),
    _stage("lift", "elevated", _lift, "Heights, banking, 3D tangents and arc lengths."),
)
