"""The kernel that solves lines. Each worker has room for one course, and takes envs in turn."""

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.structs import filled
from track_gen._src.geometry.gates import Opening
from track_gen._src.runtime.raceline.flight.airspace import Box, Via
from track_gen._src.runtime.raceline.flight.banded import BAND, Equations
from track_gen._src.runtime.raceline.flight.costs import Lap, Verdict
from track_gen._src.runtime.raceline.flight.descent import descend
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.line import (
    POINTS_PER_SPAN,
    FlightLine,
    erase_from,
    nearest_point,
    write_points,
)
from track_gen._src.runtime.raceline.flight.rounding import is_guided
from track_gen._src.runtime.raceline.flight.site import Site, survey
from track_gen._src.runtime.raceline.flight.sketch import PIECES, Curve, sketch
from track_gen._src.runtime.raceline.flight.spline import Span
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import generation_of, live_count, selected

wp.set_module_options({"max_unroll": 0})  # it would compile for several times as long

SPANS_PER_GATE, LEAST_SPANS = 10, 48
_LEAST_MARGIN = 0.005  # of the smallest opening: distances along a line are measured in margins


@wp.struct
class Desks:
    """A row for each worker, or two where it holds both a lap and the next one to try."""

    gates: wp.array2d[Opening]
    vias: wp.array2d[Via]
    boxes: wp.array2d[Box]
    curves: wp.array2d[Curve]
    times: wp.array2d[float]
    points: wp.array2d[wp.vec3d]
    passes: wp.array2d[float]
    spans: wp.array2d[Span]
    low: wp.array2d[wp.vec3]
    high: wp.array2d[wp.vec3]
    blocks: wp.array2d[wp.mat33d]
    gradient: wp.array2d[wp.vec3d]
    border: wp.array2d[wp.vec3d]
    corner: wp.array2d[wp.vec2d]


def most_spans(gates: int) -> int:
    return max(SPANS_PER_GATE * gates, LEAST_SPANS)


def desks_for(workers: int, gates: int, obstacles: int, device: wp.Device) -> Desks:
    spans = most_spans(gates)
    rows: dict[str, tuple[int, int, Any]] = {
        "gates": (workers, gates, Opening),
        "vias": (workers, gates, Via),
        "boxes": (workers, 4 * gates + obstacles, Box),
        "curves": (workers, gates, Curve),
        "times": (workers, gates * PIECES + 1, float),
        "points": (2 * workers, spans, wp.vec3d),
        "passes": (2 * workers, gates, float),
        "spans": (workers, spans, Span),
        "low": (workers, 2 * spans, wp.vec3),
        "high": (workers, 2 * spans, wp.vec3),
        "blocks": (workers, BAND * spans, wp.mat33d),
        "gradient": (workers, spans, wp.vec3d),
        "border": (workers, spans, wp.vec3d),
        "corner": (workers, 1, wp.vec2d),
    }
    check_free(
        f"solving lines through {gates:,} gates", workers * (800 * spans + 64 * obstacles), device
    )
    arrays = {name: wp.zeros((a, b), dtype, device) for name, (a, b, dtype) in rows.items()}
    desks: Desks = filled(Desks, **arrays)
    return desks


@wp.func
def _lap_at(desks: Desks, worker: int, which: int, n: int) -> Lap:
    lap = Lap()
    lap.n = n
    lap.points = desks.points[2 * worker + which]
    lap.passes = desks.passes[2 * worker + which]
    lap.spans = desks.spans[worker]
    lap.low = desks.low[worker]
    lap.high = desks.high[worker]
    return lap


@wp.kernel(enable_backward=False)
def plan_lines(
    first: int,
    mask: wp.array[int],
    site: Site,
    drones: KnobArray[DroneLimits],
    desks: Desks,
    stride: int,
    line: OnDevice[FlightLine],
) -> None:
    worker, equations = first + wp.tid(), Equations()
    equations.blocks = desks.blocks[worker]
    equations.gradient = desks.gradient[worker]
    equations.border = desks.border[worker]
    equations.corner = desks.corner[worker]
    for e in range(worker, line.count.shape[0], desks.corner.shape[0]):
        if not selected(mask, e):
            continue
        gates, limits = live_count(site.rows, e), drones[e]
        air = survey(site, e, gates, desks.gates[worker], desks.vias[worker], desks.boxes[worker])
        margin = float(limits.margin)  # type: ignore[arg-type]  # kernels see None as NaN
        air.margin = wp.where(wp.isnan(margin), 0.25 * air.opening, margin)
        # No line keeps a margin of a whole opening, so a larger one changes nothing.
        air.margin = wp.clamp(air.margin, _LEAST_MARGIN * air.opening, air.opening)
        count, length, lap_time, cramped = int(0), float(0.0), float(wp.nan), int(-1)
        lap = _lap_at(desks, worker, 0, wp.max(SPANS_PER_GATE * gates, LEAST_SPANS))
        verdict, pinch, asked = Verdict(), wp.vec3(), float(air.margin)
        # The quickest start may be caught where there is no room, while the guide has some.
        for attempt in range(wp.where(gates > 1 and air.opening > 0.0, 2, 0)):
            air.margin = asked
            curves, times = desks.curves[worker], desks.times[worker]
            lap.step = sketch(air, limits, lap, curves, times, attempt > 0)
            if not lap.step > 0.0:
                break
            step, found, tightest = descend(
                air, limits, lap, _lap_at(desks, worker, 1, lap.n), equations
            )
            lap.step = step
            verdict, pinch = found, tightest
            if (found.sound and found.shortfall == 0.0) or not is_guided(air, 0):
                break
        if lap.step > 0.0:
            cramped = 0
            if verdict.sound:
                origin = site.gates.position[e * site.rows.stride]
                count, lap_time = lap.n * POINTS_PER_SPAN, float(lap.n) * lap.step
                length = write_points(line, e * stride, lap, gates, origin)
                cramped = -1
                if verdict.shortfall > 0.0:
                    cramped = nearest_point(line, e * stride, count, origin + pinch)
        erase_from(line, e * stride + count, (e + 1) * stride)
        line.count[e] = count
        line.length[e] = length
        line.lap_time[e] = lap_time
        line.fail_index[e] = cramped
        line.valid[e] = wp.where(count > 0 and cramped < 0, 1, 0)
        line.generation[e] = generation_of(site.rows, e)
