"""Points at a constant pitch along the raw loop."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.results import Track
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import (
    HostKnobs,
    Knobs,
    Loop,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.geometry.loops import even_places, perimeter, point_at, value_at

AUTO_SPACING = 0.6
"""In half-widths."""


@dataclass(kw_only=True)
class SpacingKnobs(KnobGroup, title="Sampling"):
    spacing: float | None = knob(
        None,
        "Distance between a track's points. Automatic is 0.6 half-widths.",
        label="Point spacing",
        above=0.0,
        slider=(0.015, 0.2),
        log=True,
        unit="m",
    )


@wp.struct
class Sampling:
    """What decides the number of points on a loop."""

    spacing: KnobArray[SpacingKnobs]
    width: KnobArray[WidthKnobs]
    n_max: int
    truncated: wp.array[int]


def sampling_of(work: Workspace, knobs: Knobs) -> Sampling:
    sampling: Sampling = filled(
        Sampling,
        spacing=knobs.device(SpacingKnobs),
        width=knobs.device(WidthKnobs),
        n_max=work.n_max,
        truncated=work.column("truncated") if work.family is Track else work.buffer(int),
    )
    return sampling


def host_spacing(knobs: HostKnobs) -> float:
    return knobs.host(SpacingKnobs).spacing or AUTO_SPACING * knobs.host(WidthKnobs).half_width


@wp.func
def spacing_of(sampling: Sampling, e: int) -> float:
    spacing = float(sampling.spacing[e].spacing)  # type: ignore[arg-type]
    return wp.where(wp.isnan(spacing), AUTO_SPACING * sampling.width[e].half_width, spacing)


@wp.func
def count_points(sampling: Sampling, e: int, length: float) -> int:
    """A loop that needs too many points gets all there are, and is marked as truncated."""
    gaps = length / spacing_of(sampling, e)
    fits = gaps < float(sampling.n_max)
    sampling.truncated[e] = wp.where(fits, 0, 1)
    if fits:
        return wp.max(int(gaps) + 1, 3)
    return sampling.n_max


@generation_kernel
def _resample(
    first: int,
    active: wp.array[int],
    raw: Loop,
    sampling: Sampling,
    places: wp.array2d[float],
    loop_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    source, n = raw.xy[e], raw.count[e]
    length = perimeter(source, n)
    if n < 3 or not (length > 0.0 and wp.isfinite(length)):
        loop_out.count[e] = 0
        sampling.truncated[e] = 0
        return
    count = count_points(sampling, e, length)
    loop_out.count[e] = count
    even_places(source, n, length, count, places[e])
    for i in range(count):
        place = places[e, i]
        loop_out.xy[e, i] = point_at(source, n, place)
        z, half_width = float(0.0), float(wp.nan)
        if raw.z.shape[0] > 0:
            z = value_at(raw.z[e], n, place)
        if raw.half_width.shape[0] > 0:
            half_width = value_at(raw.half_width[e], n, place)
        loop_out.z[e, i] = z
        loop_out.half_width[e, i] = half_width


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    raw, slots = work.loop, work.n_max
    if work.family is Track:
        columns = {name: work.column(name) for name in ("count", "half_width")}
    else:
        columns = {"half_width": work.buffer(float, slots)}
    work.loop = work.new_loop(slots, z=work.buffer(float, slots), **columns)
    places = work.scratch(slots).reals
    return [work.job(_resample, raw, sampling_of(work, knobs), places, work.loop)]


STAGES = (
    Stage(
        kind="resample",
        name="constant_spacing",
        help="Points at a constant pitch.",
        groups=(SpacingKnobs,),
        plan=_plan,
    ),
)
