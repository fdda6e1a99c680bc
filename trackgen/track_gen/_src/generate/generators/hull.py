"""Scattered corners with a lobe or a pinch between each two."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.seeds.hash import STYLE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    SplineKnobs,
    finish,
    new_canvas,
    trace_simple,
    zoom_of,
)
from track_gen._src.generate.generators.corners import CornerKnobs, corner_anchors, draw_corners
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import after, mean_point, sort_clockwise
from track_gen._src.geometry.splines import sample_catmull_rom


@dataclass(kw_only=True)
class HullKnobs(KnobGroup, title="Hull"):
    hull_displacement: float = knob(
        0.15,
        "How far an edge's midpoint may move in or out, as a share of its distance to the middle.",
        label="Edge bulge",
        low=0.0,
        high=1.0,
        per_env=True,
    )


@generation_kernel
def _hull(
    first: int,
    active: wp.array[int],
    corner_knobs: KnobArray[CornerKnobs],
    hull_knobs: KnobArray[HullKnobs],
    samples: int,
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    corners = canvas.scratch.points[e]
    n = draw_corners(canvas.seed[e], corner_knobs[e], corners)
    sort_clockwise(corners, n, canvas.scratch.reals[e])

    state = random_stream(canvas.seed[e], STYLE_STREAM)
    middle = mean_point(corners, n)
    control = canvas.control.xy[e]
    for i in range(n):
        push = 1.0 + hull_knobs[e].hull_displacement * wp.randf(state, -1.0, 1.0)
        control[2 * i] = corners[i]
        control[2 * i + 1] = middle + (0.5 * (corners[i] + corners[after(i, n)]) - middle) * push
    canvas.control.count[e] = 2 * n

    sample_catmull_rom(control, 2 * n, samples, canvas.scratch.points[e])
    trace_simple(canvas, e, 2 * n * samples)
    finish(canvas, e, wp.vec2(), zoom_of(canvas.sizing, e))


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    points = 2 * knobs.host(CornerKnobs).max_num_points
    samples = knobs.host(SplineKnobs).num_points_per_segment
    canvas = new_canvas(work, knobs, points, points * samples)
    return [work.job(_hull, knobs.device(CornerKnobs), knobs.device(HullKnobs), samples, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="hull",
        help="Scattered corners with lobes and pinches between them.",
        groups=(*LOOP_GROUPS, SplineKnobs, CornerKnobs, HullKnobs),
        plan=_plan,
    ),
    corner_anchors("hull"),
)
