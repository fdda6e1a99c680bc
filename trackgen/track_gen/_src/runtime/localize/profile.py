"""Curvature along the centerline, and the speed that it allows."""

import warp as wp

from track_gen._src.core.checks import check_array, check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import anchor
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import Centerline, HasCenterline, Layout, check_source
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, plan
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import STATUS, Rows, by_env, loop_count, rows_of
from track_gen._src.runtime.shared.utility import call_context, check_positive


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
    if window > 0 and n > 0:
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
def _span(line: OnDevice[Centerline], base: int, n: int, e: int, i: int) -> float:
    if i + 1 < n:
        return line.arclen[base + i + 1] - line.arclen[base + i]
    return line.length[e] - line.arclen[base + i]


@wp.kernel(enable_backward=False)
def _speeds(
    first: int,
    line: OnDevice[Centerline],
    rows: Rows,
    kappa: wp.array[float],
    limits: wp.vec4,
    speed_out: wp.array[float],
) -> None:
    e = first + wp.tid()
    lateral = limits[0]
    accelerate = limits[1]
    brake = limits[2]
    cap = limits[3]
    n, base = loop_count(rows, e), e * rows.stride
    # Squared speeds until the end. Nothing lowers the slowest point, so each pass starts there.
    slowest = int(0)
    for i in range(n):
        speed_out[base + i] = wp.min(lateral / wp.abs(kappa[base + i]), cap * cap)
        if speed_out[base + i] < speed_out[base + slowest]:
            slowest = i
    ahead, behind = int(slowest), int(slowest)
    for _ in range(n):
        reachable = speed_out[base + ahead] + 2.0 * accelerate * _span(line, base, n, e, ahead)
        ahead = after(ahead, n)
        speed_out[base + ahead] = wp.min(speed_out[base + ahead], reachable)
    for _ in range(n):
        following = speed_out[base + behind]
        behind = before(behind, n)
        stoppable = following + 2.0 * brake * _span(line, base, n, e, behind)
        speed_out[base + behind] = wp.min(speed_out[base + behind], stoppable)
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
) -> wp.array[float]:
    """The highest speed at each point that keeps within all four limits, lap after lap.

    The limits are on sideways acceleration, speeding up, braking and speed. `kappa` defaults to
    ``curvature(track, window)``. Unused slots and invalid envs are NaN. With both `kappa` and
    `out`, nothing is allocated and the call can be recorded.
    """
    layout = check_source(track, HasCenterline, optional=STATUS, consumer="speed_profile")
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
    args = [on_device(Centerline, track, HasCenterline), rows_of(track, layout), kappa, limits, out]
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
