"""A spline through knots jittered about a circle."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    MOST_CONTROL_POINTS,
    Canvas,
    SplineKnobs,
    finish_normalised,
    new_canvas,
    ring_anchors,
    trace,
)
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.planar import heading
from track_gen._src.geometry.splines import sample_catmull_rom

_FEWEST_KNOTS = 4


@dataclass(kw_only=True)
class PolarKnobs(KnobGroup, title="Polar"):
    polar_num_knots: int = knob(
        12,
        "Knots round the circle. Fewer than 4 count as 4.",
        label="Knots",
        low=0,
        high=MOST_CONTROL_POINTS,
        slider=(_FEWEST_KNOTS, 30),
        structural=True,
    )
    polar_radial_jitter: float = knob(
        0.60,
        "How far a knot may move in or out.",
        label="Radial jitter",
        low=0.0,
        high=0.85,
        unit="radii",
        per_env=True,
    )
    polar_angular_jitter: float = knob(
        0.30,
        "How far a knot may move round.",
        label="Angular jitter",
        low=0.0,
        high=0.45,
        unit="sectors",
        per_env=True,
    )


@generation_kernel
def _knots(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    polar_knobs: KnobArray[PolarKnobs],
    knots_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs = polar_knobs[e]
    state = random_stream(seed[e], SHAPE_STREAM)
    n = wp.max(knobs.polar_num_knots, _FEWEST_KNOTS)
    for i in range(n):
        radius = 1.0 + knobs.polar_radial_jitter * wp.randf(state, -1.0, 1.0)
        sector = float(i) + knobs.polar_angular_jitter * wp.randf(state, -1.0, 1.0)
        knots_out.xy[e, i] = heading(wp.tau * sector / float(n)) * radius
    knots_out.count[e] = n


@generation_kernel
def _polar(first: int, active: wp.array[int], samples: int, canvas: Canvas) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n = canvas.control.count[e]
    sample_catmull_rom(canvas.control.xy[e], n, samples, canvas.scratch.points[e])
    trace(canvas, e, canvas.scratch.points[e], n * samples)
    finish_normalised(canvas, e)


def _count(knobs: Knobs) -> int:
    return max(knobs.host(PolarKnobs).polar_num_knots, _FEWEST_KNOTS)


def _draw(work: Workspace, knobs: Knobs, knots: Loop) -> Step:
    return work.job(_knots, work.seed, knobs.device(PolarKnobs), knots)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    samples = knobs.host(SplineKnobs).num_points_per_segment
    canvas = new_canvas(work, knobs, _count(knobs), _count(knobs) * samples)
    return [_draw(work, knobs, canvas.control), work.job(_polar, samples, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="polar",
        help="A spline through knots jittered about a circle.",
        groups=(*LOOP_GROUPS, SplineKnobs, PolarKnobs),
        plan=_plan,
    ),
    ring_anchors("polar", PolarKnobs, _count, _draw),
)
