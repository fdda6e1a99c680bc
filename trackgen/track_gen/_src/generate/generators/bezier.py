"""Scattered corners, joined by cubic Bézier curves."""

from dataclasses import dataclass
from typing import Any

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
)
from track_gen._src.generate.generators.corners import CornerKnobs, corner_anchors, draw_corners
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import after, before, sort_clockwise
from track_gen._src.geometry.splines import sample_hermite


def _styled(knobs: Any) -> bool:
    return bool(knobs.style_sampling)


@dataclass(kw_only=True)
class BezierKnobs(KnobGroup, title="Bezier"):
    rad: float = knob(
        0.4,
        "Length of a corner's handles, as a share of the edge. 0 leaves a polygon.",
        label="Roundness",
        low=0.0,
        high=1.0,
        per_env=True,
        when=lambda knobs: not (knobs.style_sampling and knobs.rad_range),
    )
    edgy: float = knob(
        0.0,
        "Turns each corner's tangent toward the edge that leaves it.",
        label="Corner skew",
        slider=(-3.0, 3.0),
    )
    handle_clamp_frac: float = knob(
        0.4,
        "Longest handle, as a share of the corner's shorter edge.",
        label="Handle limit",
        low=0.0,
        slider=(0.0, 1.0),
        per_env=True,
        when=lambda knobs: not (knobs.style_sampling and knobs.handle_clamp_frac_range),
    )
    style_sampling: bool = knob(
        False, "Draw knobs for each track from the three ranges.", label="Vary the style"
    )
    rad_range: tuple[float, float] | None = knob(
        None, "Range to draw rad from.", label="Roundness range", low=0.0, high=1.0, when=_styled
    )
    scale_range: tuple[float, float] | None = knob(
        None,
        "Range to draw scale from.",
        label="Scale range",
        low=1e-9,
        high=1e9,
        slider=(0.4, 3.0),
        when=_styled,
    )
    handle_clamp_frac_range: tuple[float, float] | None = knob(
        None,
        "Range to draw handle_clamp_frac from.",
        label="Handle range",
        low=0.0,
        slider=(0.0, 1.0),
        when=_styled,
    )

    def advice(self) -> list[str]:
        ranges = ("rad_range", "scale_range", "handle_clamp_frac_range")
        given = [name for name in ranges if getattr(self, name) is not None]
        if given and not self.style_sampling:
            return [*super().advice(), f"{given[0]} has no effect until style_sampling is on"]
        if self.style_sampling and not given:
            unused = f"style_sampling has no effect without one of {', '.join(ranges)}"
            return [*super().advice(), unused]
        return super().advice()


@wp.func
def _drawn(sampling: int, fraction: float, limits: wp.vec2, plain: float) -> float:
    if sampling == 0 or wp.isnan(limits.x):
        return plain
    return limits.x + (limits.y - limits.x) * fraction


@wp.func
def _corner(corners: wp.array[wp.vec2], n: int, i: int, bias: float) -> tuple[wp.vec2, float]:
    """The tangent at a corner, and the length of its shorter edge."""
    arriving = corners[i] - corners[before(i, n)]
    leaving = corners[after(i, n)] - corners[i]
    tangent = wp.normalize(bias * wp.normalize(leaving) + (1.0 - bias) * wp.normalize(arriving))
    return tangent, wp.min(wp.length(arriving), wp.length(leaving))


@generation_kernel
def _bezier(
    first: int,
    active: wp.array[int],
    corner_knobs: KnobArray[CornerKnobs],
    bezier_knobs: KnobArray[BezierKnobs],
    samples: int,
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs = bezier_knobs[e]
    style = random_stream(canvas.seed[e], STYLE_STREAM)
    sampling = knobs.style_sampling
    rad = _drawn(sampling, wp.randf(style), wp.vec2(knobs.rad_range), knobs.rad)
    cap_range = wp.vec2(knobs.handle_clamp_frac_range)
    cap = _drawn(sampling, wp.randf(style), cap_range, knobs.handle_clamp_frac)
    plain_scale = canvas.sizing.scale[e].scale
    scale = _drawn(sampling, wp.randf(style), wp.vec2(knobs.scale_range), plain_scale)

    corners = canvas.control.xy[e]
    n = draw_corners(canvas.seed[e], corner_knobs[e], corners)
    canvas.control.count[e] = n
    sort_clockwise(corners, n, canvas.scratch.reals[e])

    bias = 0.5 + wp.atan(knobs.edgy) / wp.pi
    for i in range(n):
        j = after(i, n)
        handle = rad * wp.length(corners[j] - corners[i])
        leaving, start_edge = _corner(corners, n, i, bias)
        arriving, end_edge = _corner(corners, n, j, bias)
        leave = leaving * (3.0 * wp.min(handle, cap * start_edge))
        arrive = arriving * (3.0 * wp.min(handle, cap * end_edge))
        sample_hermite(corners[i], leave, corners[j], arrive, i, samples, canvas.scratch.points[e])
    trace_simple(canvas, e, n * samples)
    finish(canvas, e, wp.vec2(), scale * canvas.sizing.size[e].size)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    corners = knobs.host(CornerKnobs).max_num_points
    samples = knobs.host(SplineKnobs).num_points_per_segment
    canvas = new_canvas(work, knobs, corners, corners * samples)
    return [
        work.job(_bezier, knobs.device(CornerKnobs), knobs.device(BezierKnobs), samples, canvas)
    ]


STAGES = (
    Stage(
        kind="generator",
        name="bezier",
        help="Scattered corners joined by Bézier curves.",
        groups=(*LOOP_GROUPS, SplineKnobs, CornerKnobs, BezierKnobs),
        plan=_plan,
    ),
    corner_anchors("bezier"),
)
