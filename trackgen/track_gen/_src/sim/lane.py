"""A place on a road: between two of its cross-sections, found by walking from the last one."""

import warp as wp

from track_gen._src.core.results import HasBand, HasCenterline, Track, check_source
from track_gen._src.core.structs import filled
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.runtime.shared.rows import STATUS, Rows, by_env, rows_of


@wp.struct
class Lanes:
    """Each env's road. All empty where there is none."""

    center: wp.array2d[wp.vec3]
    tangent: wp.array2d[wp.vec3]
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    arclen: wp.array2d[float]
    length: wp.array[float]
    rows: Rows


def lanes_of(track: Track, consumer: str) -> Lanes:
    layout = check_source(track, HasBand, HasCenterline, optional=STATUS, consumer=consumer)
    names = "center", "tangent", "inner", "outer", "arclen"
    arrays = {name: by_env(getattr(track, name), layout) for name in names}
    lanes: Lanes = filled(Lanes, length=track.length, rows=rows_of(track, layout), **arrays)
    return lanes


@wp.func
def _past(lanes: Lanes, e: int, i: int, point: wp.vec3) -> float:
    return wp.dot(plan(point - lanes.center[e, i]), plan(lanes.tangent[e, i]))


@wp.func
def nearest_section(lanes: Lanes, e: int, n: int, point: wp.vec3) -> int:
    found, best = int(0), float(wp.inf)
    for i in range(n):
        gap = wp.length_sq(plan(point - lanes.center[e, i]))
        if gap < best:
            found = i
            best = gap
    return found


@wp.func
def walk(lanes: Lanes, e: int, n: int, start: int, point: wp.vec3) -> tuple[int, float]:
    """The segment beside `point` that is reached from `start`, and the fraction along it."""
    i = int(wp.clamp(start, 0, n - 1))
    moves = int(0)
    while moves < n and _past(lanes, e, after(i, n), point) >= 0.0:
        i = after(i, n)
        moves += 1
    while moves < n and _past(lanes, e, i, point) < 0.0:
        i = before(i, n)
        moves += 1
    rear, front = _past(lanes, e, i, point), _past(lanes, e, after(i, n), point)
    return i, wp.clamp(rear / wp.max(rear - front, 1.0e-20), 0.0, 1.0)


@wp.func
def span(lanes: Lanes, e: int, n: int, i: int) -> float:
    if i + 1 < n:
        return lanes.arclen[e, i + 1] - lanes.arclen[e, i]
    return lanes.length[e] - lanes.arclen[e, i]


@wp.func
def advance(
    lanes: Lanes, e: int, n: int, start: int, fraction: float, distance: float
) -> tuple[int, float]:
    """The place that lies `distance` further on, but no more than a lap."""
    i = int(start)
    left = distance + fraction * span(lanes, e, n, i)
    for _ in range(n):
        length = span(lanes, e, n, i)
        if left < length:
            return i, left / length
        left -= length
        i = after(i, n)
    return start, fraction


@wp.func
def between(line: wp.array2d[wp.vec3], e: int, n: int, i: int, fraction: float) -> wp.vec3:
    return wp.lerp(line[e, i], line[e, after(i, n)], fraction)


@wp.func
def half_width(lanes: Lanes, e: int, n: int, i: int, fraction: float) -> float:
    across = between(lanes.outer, e, n, i, fraction) - between(lanes.inner, e, n, i, fraction)
    return 0.5 * wp.length(across)


@wp.func
def _bend_at(lanes: Lanes, e: int, n: int, i: int) -> float:
    """The curvature at point `i`, seen from above: positive to the left."""
    arriving = plan(lanes.center[e, i] - lanes.center[e, before(i, n)])
    leaving = plan(lanes.center[e, after(i, n)] - lanes.center[e, i])
    turn = wp.dot(left_of(wp.normalize(arriving)), wp.normalize(leaving))
    return 2.0 * turn / wp.max(wp.length(arriving + leaving), 1.0e-20)


@wp.func
def slope_at(lanes: Lanes, e: int, n: int, i: int, fraction: float, point: wp.vec3) -> wp.vec2:
    """The gradient of the height. Cross-sections are level, so a bend's inside is steeper."""
    tangent = between(lanes.tangent, e, n, i, fraction)
    if tangent.z == 0.0:
        return wp.vec2()
    offset = plan(point - between(lanes.center, e, n, i, fraction))
    left = wp.dot(offset, left_of(wp.normalize(plan(tangent))))
    bend = wp.lerp(_bend_at(lanes, e, n, i), _bend_at(lanes, e, n, after(i, n)), fraction)
    run = wp.max(wp.length_sq(plan(tangent)), 1.0e-6) * wp.max(1.0 - bend * left, 0.25)
    return plan(tangent) * (tangent.z / run)
