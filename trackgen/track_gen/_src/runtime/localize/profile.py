"""Curvature along the centerline, and the speed that it allows."""

import warp as wp

from track_gen._src.core.checks import check_array, check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import anchor
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import HasBand, HasCenterline, Layout, check_source
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, left_of, plan
from track_gen._src.geometry.road import (
    Road,
    cross_slope_at,
    next_section,
    place_on,
    previous_section,
    segment_count,
    span,
)
from track_gen._src.geometry.traction import center_slope, fastest_square, traction_on
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import STATUS, Rows, by_env, is_open, loop_count, rows_of
from track_gen._src.runtime.shared.utility import call_context, check_positive


@wp.func
def _average_between_ends(
    raw: wp.array[float], base: int, n: int, window: int, out: wp.array[float]
) -> None:
    total, first, last = wp.float64(0.0), int(0), int(0)
    for i in range(n):
        while last < n and last - i <= window:
            total += wp.float64(raw[base + last])
            last += 1
        if i - first > window:
            total -= wp.float64(raw[base + first])
            first += 1
        out[base + i] = float(total / wp.float64(last - first))


@wp.kernel(enable_backward=False)
def _curvature(
    first: int,
    centers: wp.array2d[wp.vec3],
    rows: Rows,
    window: int,
    raw: wp.array[float],
    kappa_out: wp.array[float],
) -> None:
    e = first + wp.tid()
    center = centers[e]
    n = loop_count(rows, e)
    base = e * rows.stride
    for i in range(n):
        into, onward = center[i] - center[before(i, n)], center[after(i, n)] - center[i]
        turn = wp.atan2(cross2(plan(into), plan(onward)), wp.dot(into, onward))
        raw[base + i] = turn / wp.max(0.5 * (wp.length(into) + wp.length(onward)), 1.0e-12)
    if is_open(rows, e) and n > 0:
        raw[base] = raw[base + 1]
        raw[base + n - 1] = raw[base + n - 2]
        if window > 0:
            _average_between_ends(raw, base, n, window, kappa_out)
    elif window > 0 and n > 0:
        # The window may be longer than the loop. Doubles keep the running sum from drifting.
        taps, total = 2 * window + 1, wp.float64(0.0)
        tail = (n - window % n) % n
        for k in range(n):
            repeats = taps // n + wp.where(k < taps % n, 1, 0)
            total += wp.float64(repeats) * wp.float64(raw[base + (tail + k) % n])
        for i in range(n):
            kappa_out[base + i] = float(total / wp.float64(taps))
            total += wp.float64(raw[base + (tail + i + taps % n) % n])
            total -= wp.float64(raw[base + (tail + i) % n])
    for i in range(n, rows.stride):
        kappa_out[base + i] = wp.nan


@wp.func
def _steady_square(road: Road, i: int, bend: float, lateral: float) -> float:
    """The highest squared speed at which the car neither slides nor leaves the road."""
    rear, front = previous_section(road, i), next_section(road, i)
    slope, change = center_slope(road, i), center_slope(road, front) - center_slope(road, rear)
    if slope == wp.vec2() and change == wp.vec2():
        return lateral / wp.abs(bend)
    run = wp.max(span(road, i) + wp.where(rear == i, 0.0, span(road, rear)), 1.0e-12)
    ahead = plan(road.tangent[i])
    in_plan = bend / wp.pow(wp.max(wp.length(ahead), 0.1), 3.0)
    traction = traction_on(slope, change / run, wp.normalize(ahead), in_plan)
    return fastest_square(traction, lateral / GRAVITY, 0.0)


@wp.func
def _banked_square(road: Road, i: int, bend: float, lateral: float) -> float:
    """The same, were the centerline level."""
    bank, ahead = cross_slope_at(road, place_on(i, 0.0)), wp.vec2(1.0, 0.0)
    if bank == 0.0:
        return lateral / wp.abs(bend)
    traction = traction_on(left_of(ahead) * bank, ahead * (-bank * bend), ahead, bend)
    return fastest_square(traction, lateral / GRAVITY, 0.0)


@wp.kernel(enable_backward=False)
def _speeds(
    first: int,
    roads: Roads,
    kappa: wp.array[float],
    limits: wp.vec4,
    hills: bool,
    speed_out: wp.array[float],
) -> None:
    e = first + wp.tid()
    road, rows = road_of(roads, e), roads.rows
    n, base, slowest = road.n, e * rows.stride, int(0)
    # Squared speeds until the end.
    for i in range(n):
        if hills:
            steady = _steady_square(road, i, kappa[base + i], limits[0])
        else:
            steady = _banked_square(road, i, kappa[base + i], limits[0])
        speed_out[base + i] = wp.min(steady, limits[3] * limits[3])
        if speed_out[base + i] < speed_out[base + slowest]:
            slowest = i
    if road.open and n > 0:
        speed_out[base] = 0.0
    # On the flat one lap each way from the slowest point settles it. A hill may reach further.
    for way in range(wp.min(n, 2)):
        i, steps, lowered = int(wp.where(road.open, way * (n - 1), slowest)), int(0), bool(False)
        while steps < segment_count(road) or (lowered and steps < 3 * n and not road.open):
            j = wp.where(way == 0, after(i, n), before(i, n))
            run = span(road, wp.where(way == 0, i, j))
            climb = wp.where(hills, road.center[j].z - road.center[i].z, 0.0)
            reached = speed_out[base + i] + 2.0 * limits[1 + way] * run - 2.0 * GRAVITY * climb
            lowered = wp.max(reached, 0.0) < speed_out[base + j]
            speed_out[base + j] = wp.clamp(reached, 0.0, speed_out[base + j])
            i = j
            steps += 1
    for i in range(rows.stride):
        speed_out[base + i] = wp.where(i < n, wp.sqrt(speed_out[base + i]), wp.nan)


def curvature(
    track: HasCenterline,
    window: int = 2,
    ctx: LaunchContext | None = None,
    *,
    out: wp.array[float] | None = None,
    scratch: wp.array[float] | None = None,
) -> wp.array[float]:
    """The turn per unit length at each point, positive to the left.

    It is averaged over `window` points either side, and NaN in unused slots and invalid envs. The
    edges are taken in 3D, so a slope weakens a bend a little.

    With `out` (and, unless `window` is 0, a separate `scratch`), both float32 and shaped like
    ``track.arclen``, nothing is allocated and the call can be recorded.
    """
    layout = check_source(track, HasCenterline, optional=STATUS, consumer="curvature")
    window = check_count("window", window, 0)
    Knob(name="window", kind="int", high=2**29).check(window)
    ctx = call_context(layout.device, None, ctx)
    if out is not None and window > 0 and scratch is None:
        raise ValueError(f"curvature needs scratch as well as out when window > 0; got {window}")
    out = _output("out", out, layout)
    raw = _output("scratch", scratch, layout) if window > 0 else out
    if window > 0:
        _check_apart("scratch", raw, out)
    args = [by_env(track.center, layout), rows_of(track, layout), window, raw, out]
    anchor(ctx.stream, args)
    Job(_curvature, layout.num_envs, args, layout.device)(ctx)
    return out


def speed_profile(
    track: HasCenterline,
    a_lat_max: float,
    a_accel: float,
    a_brake: float,
    v_cap: float,
    kappa: wp.array[float] | None = None,
    window: int = 2,
    ctx: LaunchContext | None = None,
    *,
    out: wp.array[float] | None = None,
    hills: bool = False,
) -> wp.array[float]:
    """The highest speed at each point that keeps within all four limits, lap after lap.

    The limits are on sideways acceleration, speeding up, braking and speed, all on level ground.
    A bank raises or lowers the sideways limit; only a source with borders has banks. On an open
    road the profile starts from rest, and is free at the finish.

    With `hills`, gravity also acts along grades, and the sideways limit follows the load on the
    tyres: it is higher in a dip, and none is left where a crest would throw the car. The speed is
    0 where a climb or a camber is too much for the car. Gravity is in metres and seconds.

    `kappa` defaults to ``curvature(track, window)``. Unused slots and invalid envs are NaN. With
    both `kappa` and `out`, nothing is allocated and the call can be recorded.
    """
    known = (
        (HasCenterline, HasBand) if getattr(track, "inner", None) is not None else (HasCenterline,)
    )
    layout = check_source(track, *known, optional=STATUS, consumer="speed_profile")
    limits = wp.vec4(
        check_positive("a_lat_max", a_lat_max),
        Knob(name="a_accel", low=0).check(a_accel),
        Knob(name="a_brake", low=0).check(a_brake),
        check_positive("v_cap", v_cap),
    )
    ctx = call_context(layout.device, None, ctx)
    if kappa is None and out is not None:
        raise ValueError("speed_profile needs kappa as well as out, or it would have to allocate")
    kappa = curvature(track, window, ctx) if kappa is None else _output("kappa", kappa, layout)
    out = _output("out", out, layout)
    _check_apart("kappa", kappa, out)
    args = [roads_of(track, layout, *known), kappa, limits, bool(hills), out]
    anchor(ctx.stream, args)
    Job(_speeds, layout.num_envs, args, layout.device)(ctx)
    return out


def _output(name: str, array: wp.array[float] | None, layout: Layout) -> wp.array[float]:
    size = layout.num_envs * layout.stride
    if array is None:
        refuse_capture(layout.device, f"a call without {name}=")
        array = wp.empty(size, float, layout.device)
    check_array(name, array, wp.float32, size, layout.device)
    return array


def _check_apart(name: str, array: wp.array[float], out: wp.array[float]) -> None:
    if abs(array.ptr - out.ptr) < 4 * out.size:
        raise ValueError(f"{name} must not overlap out")
