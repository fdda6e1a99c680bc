"""Making room for the road: open the tight corners and part the stretches that are too close.

The work is done at about 0.6 half-widths a point, whatever the spacing: finer points would only
slow the convergence.
"""

from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Scratch,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.stages.resample import Sampling, count_points, sampling_of, spacing_of
from track_gen._src.generate.stages.sweeps import Effort, make_room, room_for
from track_gen._src.geometry.loops import (
    copy_points,
    edges_within,
    even_places,
    largest,
    perimeter,
    respace,
)
from track_gen._src.geometry.splines import b_spline_at

_WORKING_PITCH = 0.52  # in radii of the tightest corner
_FEWEST_POINTS = 16
_MOST_STRETCH = 1.25  # of the spacing, before a grown loop gets more points


def _on(knobs: Any) -> bool:
    return bool(getattr(knobs, "relax_enable", True))


@dataclass(kw_only=True)
class RelaxKnobs(KnobGroup, title="Relaxation"):
    relax_iters: int = knob(
        50,
        "Most sweeps. A track stops as soon as it has room. One that never finds it inside "
        "fit_width and fit_height shrinks with each sweep, so more can be worse.",
        label="Most sweeps",
        low=0,
        high=100_000,
        slider=(0, 100),
        when=_on,
    )
    relax_margin: float = knob(
        0.15,
        "Room to leave beyond the road, in corners and between stretches.",
        label="Spare room",
        low=0.0,
        high=1e6,
        slider=(0.0, 1.0),
        unit="half-widths",
        when=_on,
    )
    relax_sep_relax: float = knob(
        1.0,
        "How hard close stretches are pushed apart.",
        label="Push apart",
        low=0.0,
        slider=(0.0, 2.0),
        when=_on,
    )
    relax_spc_relax: float = knob(
        1.0,
        "How hard edges keep their length.",
        label="Keep spacing",
        low=0.0,
        slider=(0.0, 2.0),
        when=_on,
    )
    relax_bend_relax: float = knob(
        1.5,
        "How hard tight corners are opened.",
        label="Open corners",
        low=0.0,
        slider=(0.0, 2.0),
        when=_on,
    )
    relax_smooth_passes: int = knob(
        5,
        "Smoothing passes at the end.",
        label="Smoothing",
        low=0,
        high=100_000,
        slider=(0, 30),
        when=_on,
    )


@wp.func
def _blend(x: wp.array[wp.vec2], n: int, weight: float) -> None:
    """Move every point by `weight` toward the middle of its neighbours."""
    start = x[0]
    last = x[n - 1]
    here = x[0]
    for i in range(n - 1):
        following = x[i + 1]
        x[i] = here + (0.5 * (last + following) - here) * weight
        last = here
        here = following
    x[n - 1] = here + (0.5 * (last + start) - here) * weight


@wp.func
def _stretch(values: wp.array[float], n: int, count: int) -> None:
    """Spread `n` values round the loop over more points, in place."""
    start = values[0]
    for i in range(count - 1, 0, -1):
        place = float(i) * float(n) / float(count)
        k = wp.min(int(place), n - 1)
        end = wp.where(k + 1 == n, start, values[wp.min(k + 1, n - 1)])
        values[i] = values[k] + (end - values[k]) * (place - float(k))


@wp.func
def smooth(x: wp.array[wp.vec2], n: int, passes: int) -> None:
    for _pass in range(passes):  # Taubin's pair, which does not shrink
        _blend(x, n, 0.5)
        _blend(x, n, -0.53)


@wp.func
def effort_of(knobs: Values[RelaxKnobs]) -> Effort:
    effort = Effort()
    effort.sweeps = knobs.relax_iters
    effort.tolerance = wp.clamp(0.3 * knobs.relax_margin, 0.005, 0.045)
    effort.gains = wp.vec3(knobs.relax_sep_relax, knobs.relax_spc_relax, knobs.relax_bend_relax)
    return effort


@wp.func
def coarsen(loop: Loop, e: int, radius: float, scratch: Scratch) -> tuple[int, float]:
    """Put the working points for corners of that radius into the scratch space.

    Returns their number, and a factor for what `refine` will take off a radius.
    """
    line, count = loop.xy[e], loop.count[e]
    length = perimeter(line, count)
    n = wp.max(edges_within(length, 1.0 / (_WORKING_PITCH * radius), count), _FEWEST_POINTS)
    if 4 * n < 3 * count or (length < wp.tau * radius and n <= line.shape[0]):
        respace(line, count, n, scratch.reals[e], scratch.points[e])
        return n, 1.04
    copy_points(line, count, scratch.points[e])
    return int(count), 1.0


@wp.func
def refine(
    x: wp.array[wp.vec2], n: int, sampling: Sampling, scratch: Scratch, loop: Loop, e: int
) -> None:
    """Put the working points back into the loop, at its own spacing."""
    count = loop.count[e]
    length = perimeter(x, n)
    if length > _MOST_STRETCH * spacing_of(sampling, e) * float(count) and wp.isfinite(length):
        grown = count_points(sampling, e, length)
        _stretch(loop.z[e], count, grown)
        _stretch(loop.half_width[e], count, grown)
        count = grown
        loop.count[e] = count
    if count == n:
        copy_points(x, n, loop.xy[e])
    else:
        even_places(x, n, length, count, scratch.reals[e])
        for i in range(count):
            loop.xy[e, i] = b_spline_at(x, n, scratch.reals[e, i])


@generation_kernel
def _relax(
    first: int,
    active: wp.array[int],
    relax_knobs: KnobArray[RelaxKnobs],
    sampling: Sampling,
    scratch: Scratch,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    knobs, x = relax_knobs[e], scratch.points[e]
    clearance = largest(loop.half_width[e], loop.count[e]) * (1.0 + knobs.relax_margin)
    n, allowance = coarsen(loop, e, clearance, scratch)
    demands = room_for(clearance * allowance)
    make_room(x, n, demands, effort_of(knobs), loop.xy[e], scratch.indices[e])
    smooth(x, n, knobs.relax_smooth_passes)
    refine(x, n, sampling, scratch, loop, e)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    sampling, scratch = sampling_of(work, knobs), work.scratch(work.n_max)
    return [work.job(_relax, knobs.device(RelaxKnobs), sampling, scratch, work.loop)]


STAGES = (
    Stage(
        kind="relax",
        name="xpbd",
        help="Opens tight corners and parts close stretches.",
        groups=(RelaxKnobs,),
        plan=_plan,
    ),
)
