"""Making room for the road: open the tight corners and part the stretches that are too close.

Gauss-Seidel sweeps over three constraints (bending, separation, edge length), which stop as soon
as the loop has room. The work is done at about 0.6 half-widths a point, whatever the spacing:
finer points would only slow the convergence.
"""

from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._geometry.crossings import untangle
from track_gen._geometry.loops import (
    after,
    before,
    copy_points,
    edges_within,
    even_places,
    largest,
    longest_edge,
    mean_point,
    perimeter,
    respace,
)
from track_gen._geometry.splines import b_spline_at
from track_gen._plan import Knobs, Loop, Scratch, Stage, Step, Workspace
from track_gen._stages.resample import AUTO_SPACING, Sampling, count_points, sampling_of, spacing_of
from track_gen.knobs import KnobArray, KnobGroup, Values, knob

# Chord over radius at a turn of 42 degrees. From 52 on, a border would cut its corner too closely.
_SHARPEST_CHORD = 0.72
_FEWEST_POINTS = 16
_SCAN_EVERY = 4  # sweeps between searches for stretches near each other
_BLOCK = 3  # points that share one search
_SKIN = 0.3  # how much further than needed a search looks, in radii
import os
_AIM=float(os.environ.get("AIM",.85));_NB=float(os.environ.get("NB",0))
_PATIENCE = int(os.environ.get("PAT",12))  # sweeps before a loop counts as cramped
_GROWTH = 1.008  # of a cramped loop, in each sweep
_MOST_STRETCH = 1.25  # of the spacing, before a grown loop gets more points


def _on(knobs: Any) -> bool:
    return bool(getattr(knobs, "relax_enable", True))


@dataclass(kw_only=True)
class RelaxKnobs(KnobGroup, title="Relaxation"):
    relax_iters: int = knob(
        50,
        "Most sweeps. A track stops as soon as it has room.",
        low=0,
        high=100_000,
        slider=(0, 100),
        when=_on,
    )
    relax_margin: float = knob(
        0.15,
        "Room to leave beyond the road, in corners and between stretches.",
        low=0.0,
        high=1e6,
        slider=(0.0, 1.0),
        unit="half-widths",
        when=_on,
    )
    relax_sep_relax: float = knob(
        1.0, "How hard close stretches are pushed apart.", low=0.0, slider=(0.0, 2.0), when=_on
    )
    relax_spc_relax: float = knob(
        1.0, "How hard edges keep their length.", low=0.0, slider=(0.0, 2.0), when=_on
    )
    relax_bend_relax: float = knob(
        1.5, "How hard tight corners are opened.", low=0.0, slider=(0.0, 2.0), when=_on
    )
    relax_smooth_passes: int = knob(
        5, "Smoothing passes at the end.", low=0, high=100_000, slider=(0, 30), when=_on
    )
    relax_band: int | None = knob(None, "Of a Jacobi solver.", low=0, inert=True)
    relax_accel: str = knob(
        "chebyshev", "Of a Jacobi solver.", choices=("chebyshev", "none"), inert=True
    )
    relax_cheby_rho: float = knob(0.98, "Of a Jacobi solver.", low=0.0, below=1.0, inert=True)
    relax_cheby_gamma: float = knob(0.9, "Of a Jacobi solver.", above=0.0, high=1.0, inert=True)
    relax_cheby_start: int = knob(8, "Of a Jacobi solver.", low=1, inert=True)
    relax_smooth_spacing_iters: int = knob(10, "Respacing is exact here.", low=0, inert=True)
    relax_sep_every: int = knob(20, "Of a neighbour list.", low=1, inert=True)
    relax_sep_cache_slots: int = knob(16, "Of a neighbour list.", low=0, inert=True)
    relax_sep_cache_skin: float = knob(0.5, "Of a neighbour list.", low=0.0, inert=True)


@wp.struct
class _Goal:
    pitch: float
    radius: float
    """Of the tightest corner."""
    gap: float
    """Between stretches, centerline to centerline."""
    half_turn: int
    """Points round a hairpin. Pairs further apart than this belong to different stretches."""


@wp.func
def _goal(pitch: float, clearance: float, n: int) -> _Goal:
    goal = _Goal()
    goal.pitch = pitch
    goal.radius = wp.max(clearance, pitch * wp.min(1.0 / _SHARPEST_CHORD, float(n) / wp.tau))
    goal.gap = 2.0 * wp.max(clearance, 0.5 * pitch) + 0.2 * wp.max(pitch - clearance, 0.0)
    goal.half_turn = wp.max(edges_within(0.5 * wp.pi * goal.gap, 1.0 / pitch, n) + 1, 2)
    return goal


@wp.func
def _find_neighbours(x: wp.array[wp.vec2], n: int, goal: _Goal, windows_out: wp.array[int]) -> None:
    """For each block of points, the first and last later point of another stretch nearby."""
    longest = longest_edge(x, n)
    reach = goal.gap * (1.0 + 0.5 * _SKIN) + longest
    per_edge = 1.0 / longest
    for block in range((n + _BLOCK - 1) // _BLOCK):
        start = block * _BLOCK
        middle = x[wp.min(start + 1, n - 1)]
        j = start + goal.half_turn
        end = wp.min(n, start + _BLOCK + n - goal.half_turn)
        low, high = int(n), int(-1)
        while j < end:
            spare = wp.length(x[j] - middle) - reach
            if spare < 0.0:
                low = wp.min(low, j)
                high = j
            j += 1 + edges_within(spare, per_edge, n)
        windows_out[2 * block] = low
        windows_out[2 * block + 1] = high


@wp.func
def _part(x: wp.array[wp.vec2], i: int, j: int, least: float, gain: float) -> float:
    """Push two points toward the distance `least`. Returns the share of it that was missing."""
    offset = x[j] - x[i]
    square = wp.length_sq(offset)
    if square >= least * least or square == 0.0:
        return 0.0
    distance = wp.sqrt(square)
    push = offset * (0.5 * gain * (least - distance) / distance)
    x[i] = x[i] - push
    x[j] = x[j] + push
    return 1.0 - distance / least


@wp.func
def _separate(
    x: wp.array[wp.vec2], n: int, goal: _Goal, gain: float, windows: wp.array[int]
) -> float:
    worst = float(0.0)
    for i in range(n):
        block = i // _BLOCK
        last = wp.min(windows[2 * block + 1], i + n - goal.half_turn)
        for j in range(wp.max(windows[2 * block], i + goal.half_turn), last + 1):
            worst = wp.max(worst, _part(x, i, j, goal.gap, gain))
    return worst


@wp.func
def _bend(x: wp.array[wp.vec2], n: int, goal: _Goal, gain: float) -> float:
    """Flatten each corner that is too tight, moving its neighbours out as it moves in."""
    worst = float(0.0)
    for i in range(n):
        h, j = before(i, n), after(i, n)
        arriving, leaving = x[i] - x[h], x[j] - x[i]
        kink = leaving - arriving
        allowed = 0.5 * (wp.length_sq(arriving) + wp.length_sq(leaving)) / goal.radius
        square = wp.length_sq(kink)
        if square > allowed * allowed * (_AIM * _AIM):
            share = allowed / wp.sqrt(square)
            move = kink * (wp.min(gain * (1.0 - _AIM * share), 1.0) * (0.5 / (1.0 + _NB)))
            x[h] = x[h] - move * _NB
            x[i] = x[i] + move
            x[j] = x[j] - move * _NB
            worst = wp.max(worst, 1.0 - share)
    return worst


@wp.func
def _keep_pitch(x: wp.array[wp.vec2], n: int, pitch: float, gain: float) -> None:
    # Odd edges, then even ones: no edge waits for the square root of the one before.
    for parity in range(2):
        for i in range(parity, n, 2):
            j = after(i, n)
            edge = x[j] - x[i]
            pull = edge * (0.5 * gain * (1.0 - pitch / wp.max(wp.length(edge), 1.0e-3 * pitch)))
            x[i] = x[i] + pull
            x[j] = x[j] - pull


@wp.func
def _grow(x: wp.array[wp.vec2], n: int, factor: float) -> None:
    middle = mean_point(x, n)
    for i in range(n):
        x[i] = middle + (x[i] - middle) * factor


@wp.func
def _solve(
    x: wp.array[wp.vec2], n: int, clearance: float, knobs: Values[RelaxKnobs], spare: wp.array[int]
) -> None:
    goal = _goal(perimeter(x, n) / float(n), clearance, n)
    shortfall = 1.05 * wp.tau * clearance / (goal.pitch * float(n))
    if shortfall > 1.0:  # not even a circle would do
        _grow(x, n, shortfall)
        goal = _goal(goal.pitch * shortfall, clearance, n)
    tolerance = 0.01 + wp.min(0.3 * knobs.relax_margin, 0.04)
    scan_at = int(0)
    for sweep in range(knobs.relax_iters):
        scanned = sweep == scan_at
        if scanned:
            untangle(x, n, spare)
            _find_neighbours(x, n, goal, spare)
            scan_at += _SCAN_EVERY
        # Past 2, any gain would overshoot further with every sweep.
        worst = _separate(x, n, goal, wp.min(knobs.relax_sep_relax, 1.9), spare)
        _keep_pitch(x, n, goal.pitch, wp.min(knobs.relax_spc_relax, 1.9))
        worst = wp.max(worst, _bend(x, n, goal, knobs.relax_bend_relax))
        if worst < tolerance:
            if scanned:
                return
            scan_at = sweep + 1
        elif sweep >= _PATIENCE and sweep < _PATIENCE + 100:
            _grow(x, n, _GROWTH)
            goal = _goal(goal.pitch * _GROWTH, clearance, n)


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


@wp.kernel(enable_backward=False)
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
    knobs, line = relax_knobs[e], loop.xy[e]
    count = loop.count[e]
    clearance = largest(loop.half_width[e], count) * (1.0 + knobs.relax_margin)
    working_pitch = AUTO_SPACING * clearance / 1.15
    n = wp.max(edges_within(perimeter(line, count), 1.0 / working_pitch, count), _FEWEST_POINTS)
    x = scratch.points[e]
    if 4 * n < 3 * count:
        respace(line, count, n, scratch.reals[e], x)
        clearance *= 1.04  # what the spline below takes off a corner
    else:
        n = count
        copy_points(line, n, x)

    if knobs.relax_iters > 0:
        _solve(x, n, clearance, knobs, scratch.indices[e])
    for _pass in range(knobs.relax_smooth_passes):  # Taubin's pair, which does not shrink
        _blend(x, n, 0.5)
        _blend(x, n, -0.53)

    length = perimeter(x, n)
    if length > _MOST_STRETCH * spacing_of(sampling, e) * float(count) and wp.isfinite(length):
        grown = count_points(sampling, e, length)
        _stretch(loop.z[e], count, grown)
        _stretch(loop.half_width[e], count, grown)
        count = grown
        loop.count[e] = count
    if count == n:
        copy_points(x, n, line)
    else:
        even_places(x, n, length, count, scratch.reals[e])
        for i in range(count):
            line[i] = b_spline_at(x, n, scratch.reals[e, i])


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
