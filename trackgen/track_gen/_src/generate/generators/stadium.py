"""Ovals: a belt round two to four circles, eased into its turns.

Two circles give a paperclip or an egg, three a tri-oval or a triangle, and four a quad-oval.
"""

from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    finish_normalised,
    new_canvas,
)
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import after, before, copy_points, respace
from track_gen._src.geometry.planar import heading
from track_gen._src.geometry.splines import b_spline_at

_HEADINGS, _POINTS = 720, 128
_EASINGS = 6
_Circles: Any = wp.types.matrix((4, 3), float)


@dataclass(kw_only=True)
class StadiumKnobs(KnobGroup, title="Stadium"):
    stadium_elongation: float = knob(
        2.1,
        "Length of a typical oval over its width.",
        label="Elongation",
        low=1.0,
        high=8.0,
        slider=(1.0, 4.0),
        per_env=True,
    )
    stadium_doglegs: float = knob(
        0.65,
        "Chance that one side bows out, as on a tri-oval or a quad-oval.",
        label="Doglegs",
        low=0.0,
        high=1.0,
        per_env=True,
    )
    stadium_variety: float = knob(
        0.5,
        "How far the elongation strays, and how much the turns differ in radius.",
        label="Variety",
        low=0.0,
        high=1.0,
        per_env=True,
    )


@wp.func
def _circles(seed: int, knobs: Values[StadiumKnobs]) -> _Circles:
    """A row of (x, y, radius) for each. The first two are the ends, and stand on the x axis."""
    state, variety = random_stream(seed, SHAPE_STREAM), knobs.stadium_variety
    reach = (knobs.stadium_elongation - 1.0) * wp.exp(variety * wp.randf(state, -0.9, 0.9))
    circles = _Circles()
    for k in range(2):
        radius = wp.exp(variety * wp.randf(state, -0.45, 0.25))
        circles[k] = wp.vec3(reach * float(2 * k - 1), 0.0, radius)
        circles[k + 2] = circles[k]
    if wp.randf(state) < knobs.stadium_doglegs:
        bow = wp.randf(state, 0.2, 0.5 + 0.6 * variety)
        spread = wp.where(wp.randf(state) < 0.35, wp.randf(state, 0.3, 0.6), 0.0)
        shift = variety * wp.randf(state, -0.5, 0.5)
        for k in range(2):  # the ends move apart, so that the bow leaves the elongation as it was
            x = (reach + 0.5 * bow) * (shift + spread * float(2 * k - 1))
            circles[k] = circles[k] + wp.vec3(
                0.5 * bow * knobs.stadium_elongation * float(2 * k - 1), 0.0, 0.0
            )
            circles[k + 2] = wp.vec3(x, -bow, 1.0)
    return circles


@generation_kernel
def _stadium(
    first: int, active: wp.array[int], knobs: KnobArray[StadiumKnobs], canvas: Canvas
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    circles, belt, line = (
        _circles(canvas.seed[e], knobs[e]),
        canvas.scratch.points[e],
        canvas.control.xy[e],
    )
    for i in range(_HEADINGS):
        outward, furthest = heading(wp.tau * (float(i) / float(_HEADINGS) - 0.25)), float(-wp.inf)
        for k in range(4):
            point = wp.vec2(circles[k, 0], circles[k, 1]) + outward * circles[k, 2]
            if wp.dot(point, outward) > furthest:
                furthest = wp.dot(point, outward)
                belt[i] = point
    respace(belt, _HEADINGS, _POINTS, canvas.scratch.reals[e], line)
    for _pass in range(_EASINGS):
        copy_points(line, _POINTS, belt)
        for i in range(_POINTS):
            line[i] = 0.5 * belt[i] + 0.25 * (belt[before(i, _POINTS)] + belt[after(i, _POINTS)])
    start, count = int(0), canvas.raw.xy.shape[1]
    for i in range(_POINTS):  # the start line is halfway along the front
        if line[i].y < 0.0 and (line[start].y >= 0.0 or wp.abs(line[i].x) < wp.abs(line[start].x)):
            start = i
    for i in range(count):
        place = float(start) + float(i) * float(_POINTS) / float(count)
        canvas.raw.xy[e, i] = b_spline_at(line, _POINTS, place % float(_POINTS))
    canvas.raw.count[e] = count
    for k in range(4):
        canvas.control.xy[e, k] = wp.vec2(circles[k, 0], circles[k, 1])
    canvas.control.count[e] = 4  # the circles' centres
    finish_normalised(canvas, e)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    canvas = new_canvas(work, knobs, _POINTS, _HEADINGS)
    return [work.job(_stadium, knobs.device(StadiumKnobs), canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="stadium",
        help="Ovals: paperclips, eggs, tri-ovals and quad-ovals.",
        groups=(*LOOP_GROUPS, StadiumKnobs),
        plan=_plan,
    ),
)
