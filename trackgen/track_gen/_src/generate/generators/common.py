"""What the generators share.

A generator draws control points at unit scale, makes a curve of them, and scales it last, so that
`scale` changes nothing but the size. Its control points alone are the anchors of a gate course.
"""

from collections.abc import Callable
from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Knobs, Loop, Scratch, Stage, Step, Workspace
from track_gen._src.geometry.crossings import self_crossings
from track_gen._src.geometry.loops import normalising, respace, zoom_points

MOST_CONTROL_POINTS = 4096


@dataclass(kw_only=True)
class ScaleKnobs(KnobGroup, title="Batch"):
    scale: float = knob(
        1.0,
        "Multiplies x and y. Widths and heights keep their size.",
        label="Scale",
        low=1e-9,
        high=1e9,
        slider=(0.4, 4.0),
        log=True,
    )


@dataclass(kw_only=True)
class SizeKnobs(KnobGroup, title="Batch"):
    size: float = knob(
        1.0,
        "Multiplies x and y as scale does, but can differ between envs.",
        label="Size",
        low=0.1,
        high=10.0,
        slider=(0.4, 4.0),
        log=True,
        per_env=True,
    )


@dataclass(kw_only=True)
class RawKnobs(KnobGroup, title="Sampling"):
    num_points: int = knob(
        256,
        "Points on the generator's raw loop.",
        label="Raw points",
        low=3,
        high=1 << 20,
        slider=(32, 1024),
        structural=True,
    )


@dataclass(kw_only=True)
class SplineKnobs(KnobGroup, title="Sampling"):
    num_points_per_segment: int = knob(
        30,
        "Samples on each span of the generator's spline.",
        label="Points per span",
        low=2,
        high=4096,
        slider=(2, 60),
        structural=True,
    )


LOOP_GROUPS = (ScaleKnobs, SizeKnobs, RawKnobs)


@wp.struct
class Sizing:
    scale: KnobArray[ScaleKnobs]
    size: KnobArray[SizeKnobs]


@wp.struct
class Canvas:
    """Where a generator draws, and how large."""

    seed: wp.array[int]
    sizing: Sizing
    control: Loop
    raw: Loop
    scratch: Scratch


def sizing_of(knobs: Knobs) -> Sizing:
    sizing: Sizing = filled(Sizing, scale=knobs.device(ScaleKnobs), size=knobs.device(SizeKnobs))
    return sizing


def new_canvas(work: Workspace, knobs: Knobs, control_points: int, curve_points: int) -> Canvas:
    """Allocate a generator's loops, and make the raw one the pipeline's line."""
    num_points = knobs.host(RawKnobs).num_points
    work.control, work.loop = work.new_loop(control_points), work.new_loop(num_points)
    canvas: Canvas = filled(
        Canvas,
        seed=work.seed,
        sizing=sizing_of(knobs),
        control=work.control,
        raw=work.loop,
        scratch=work.scratch(max(num_points, control_points, curve_points)),
    )
    return canvas


@wp.func
def _product(scale: Values[ScaleKnobs], size: Values[SizeKnobs]) -> float:
    return scale.scale * size.size


@wp.func
def zoom_of(sizing: Sizing, e: int) -> float:
    return _product(sizing.scale[e], sizing.size[e])


@wp.func
def trace(canvas: Canvas, e: int, curve: wp.array[wp.vec2], n: int) -> None:
    """Make the raw loop follow `curve`."""
    count = canvas.raw.xy.shape[1]
    respace(curve, n, count, canvas.scratch.reals[e], canvas.raw.xy[e])
    canvas.raw.count[e] = count


@wp.func
def trace_simple(canvas: Canvas, e: int, n: int) -> None:
    """Trace the `n` scratch points, or the control polygon if they cross themselves."""
    trace(canvas, e, canvas.scratch.points[e], n)
    crossings, _edges = self_crossings(
        canvas.raw.xy[e], canvas.raw.count[e], 1, canvas.scratch.indices[e]
    )
    if crossings > 0:
        trace(canvas, e, canvas.control.xy[e], canvas.control.count[e])


@wp.func
def finish(canvas: Canvas, e: int, origin: wp.vec2, factor: float) -> None:
    zoom_points(canvas.raw.xy[e], canvas.raw.count[e], origin, factor)
    zoom_points(canvas.control.xy[e], canvas.control.count[e], origin, factor)


@wp.func
def finish_normalised(canvas: Canvas, e: int) -> None:
    origin, factor = normalising(canvas.raw.xy[e], canvas.raw.count[e])
    finish(canvas, e, origin, factor * zoom_of(canvas.sizing, e))


@dataclass(frozen=True, kw_only=True)
class Anchors(Stage):
    """A generator's control points as gates."""

    most: Callable[[Knobs], int]
    """The most points that it can draw."""
    orderings: tuple[str, ...]
    normalised: bool
    """Whether a `normalize` stage gives the points their size."""


def ring_anchors(
    name: str,
    group: type[KnobGroup],
    most: Callable[[Knobs], int],
    draw: Callable[[Workspace, Knobs, Loop], Step],
) -> Anchors:
    """The anchors stage of a generator that draws its points in order round a ring."""

    def plan(work: Workspace, knobs: Knobs) -> list[Step]:
        work.loop = work.new_gates()
        return [draw(work, knobs, work.loop)]

    return Anchors(
        kind="anchors",
        name=name,
        help=f"Gates on the control points of {name}.",
        groups=(group,),
        plan=plan,
        most=most,
        orderings=("ccw", "raw"),
        normalised=True,
    )
