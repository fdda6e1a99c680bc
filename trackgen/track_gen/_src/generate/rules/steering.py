"""The relaxation with the rules among its constraints."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Scratch,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.rules.knobs import (
    RuleKnobs,
    flat_curvature,
    given,
    half_room,
    lap_limits,
)
from track_gen._src.generate.rules.sizing import Rules, rules_of
from track_gen._src.generate.stages.relax import RelaxKnobs, coarsen, effort_of, refine, smooth
from track_gen._src.generate.stages.resample import Sampling, sampling_of
from track_gen._src.generate.stages.sweeps import Demands, make_room, straight_points, straighten
from track_gen._src.geometry.loops import (
    curvature_at,
    edges_within,
    largest,
    perimeter,
    signed_area,
)
from track_gen._src.geometry.planar import left_of

_ROUNDS = 24
_HEADROOM = 1.1  # over a rule, for the solver's tolerance and the smoothing


@wp.func
def _dent(
    x: wp.array[wp.vec2], n: int, run: wp.vec2i, limit: int, depth: float, tiled: bool
) -> None:
    """Break the points of `run` into straights of under `limit` points, with smooth dents.

    `depth` is the dents' curvature times the square of the pitch.
    """
    start, points = run[0], run[1] - run[0]
    width = wp.max(0.6 * float(limit), 7.0)
    period = wp.where(tiled, width, width + 0.6 * float(limit))
    period = float(points) / wp.ceil(float(points) / period)
    width = wp.max(wp.min(width, period), 5.0)
    aside = left_of(wp.normalize(x[(start + points) % n] - x[start % n]))
    for k in range(1, points):
        here = x[(start + k) % n]
        if points > n // 8:  # a long run may be an arc
            aside = left_of(wp.normalize(x[(start + wp.min(k + 3, points)) % n] - here))
        phase = (float(k) - period * (wp.floor(float(k) / period) + 0.5)) / width
        if wp.abs(phase) < 0.5:
            rise = wp.cos(wp.pi * phase) * width / wp.pi
            x[(start + k) % n] = here + aside * (0.5 * depth * rise * rise)


@wp.func
def break_straights(
    x: wp.array[wp.vec2], n: int, rules: Values[RuleKnobs], demands: Demands
) -> bool:
    """Dent each straight that is too long, sparing the start. Returns whether there was one."""
    lap = perimeter(x, n)
    pitch, flat = lap / float(n), 1.2 * flat_curvature(rules, lap)
    limit = edges_within(0.95 * given(rules.max_straight, wp.inf), 1.0 / pitch, n + 2) - 1
    bend = wp.min(2.6 * flat, wp.max(0.7 / demands.radius, 1.3 * flat))
    depth = wp.where(signed_area(x, n) > 0.0, bend, -bend) * pitch * pitch
    kept = straight_points(demands, pitch, n)
    origin = int(0)  # a point in a corner, so that no straight is cut in two
    while origin < n and wp.abs(curvature_at(x, n, origin)) < flat:
        origin += 1
    dented, start = bool(False), int(origin)
    for i in range(origin + 1, origin + n + 1):
        if i == origin + n or wp.abs(curvature_at(x, n, i % n)) >= flat:
            if i - start - 1 > limit:
                dented = True
                if kept > 0 and start < n and i > n:
                    if start < n - kept - 2:
                        _dent(
                            x,
                            n,
                            wp.vec2i(wp.min(start, n - kept - 6), n - kept),
                            limit,
                            depth,
                            True,
                        )
                    if i > n + kept + 2:
                        _dent(x, n, wp.vec2i(n + kept, wp.max(i, n + kept + 6)), limit, depth, True)
                else:
                    _dent(x, n, wp.vec2i(start, i), limit, depth, False)
            start = i
    return dented


@wp.func
def _inset(limits: wp.vec2) -> float:
    return wp.min(0.025 * limits.x, 0.3 * (limits.y - limits.x))


@wp.func
def demands_of(rules: Values[RuleKnobs], half_width: float, clearance: float) -> Demands:
    """`clearance` is the half-width with its spare room."""
    demands = Demands()
    demands.radius = wp.max(clearance, _HEADROOM * given(rules.min_corner_radius, 0.0))
    demands.gap = wp.max(
        2.0 * clearance, _HEADROOM * (2.0 * half_width + given(rules.min_gap, 0.0))
    )
    demands.radius = wp.max(demands.radius, 0.35 * demands.gap)  # or hairpins open too slowly
    demands.half_turn = 0.4 * wp.pi  # the check measures its half turn without the headroom
    demands.start = given(rules.start_straight, 0.0)
    demands.room = wp.vec2(wp.inf)
    limits = lap_limits(rules)
    inset = _inset(limits)
    demands.lap = wp.vec2(limits.x + inset, wp.max(0.99 * limits.y, limits.x + 2.0 * inset))
    return demands


@generation_kernel
def _steer(
    first: int,
    active: wp.array[int],
    relax_knobs: KnobArray[RelaxKnobs],
    all_rules: Rules,
    sampling: Sampling,
    scratch: Scratch,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    knobs, rules, x = relax_knobs[e], all_rules.rules[e], scratch.points[e]
    half_width = largest(loop.half_width[e], loop.count[e])
    clearance, limits = half_width * (1.0 + knobs.relax_margin), lap_limits(rules)
    demands, inset = demands_of(rules, half_width, clearance), _inset(limits)
    demands.room = half_room(all_rules.fit[e]) - wp.vec2(half_width + 0.12 * demands.radius)
    # Straights are measured point by point, so they are steered at the road's own pitch.
    straights = demands.start + given(rules.max_straight, 0.0) > 0.0
    n, allowance = coarsen(loop, e, wp.where(straights, clearance, demands.radius), scratch)
    demands.radius = demands.radius * allowance

    passes = knobs.relax_smooth_passes
    for turn in range(wp.min(n, _ROUNDS)):
        make_room(x, n, demands, effort_of(knobs), loop.xy[e], scratch.indices[e])
        smooth(x, n, passes)
        passes = wp.min(passes, 1)
        if demands.start > 0.0:
            straighten(x, n, straight_points(demands, perimeter(x, n) / float(n), n) - 1)
        if turn == _ROUNDS - 1 or not break_straights(x, n, rules, demands):
            break
    refine(x, n, sampling, scratch, loop, e)
    lap = perimeter(loop.xy[e], loop.count[e])
    zoom = wp.clamp(lap, limits.x + 0.1 * inset, 0.5 * (demands.lap.y + limits.y)) / lap
    for i in range(loop.count[e]):
        loop.xy[e, i] = loop.xy[e, i] * wp.clamp(zoom, 0.95, 1.05)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    shared = sampling_of(work, knobs), work.scratch(work.n_max), work.loop
    return [work.job(_steer, knobs.device(RelaxKnobs), rules_of(knobs), *shared)]


STAGES = (
    Stage(
        kind="relax",
        name="steered",
        help="Makes room for the road, and steers the loop toward the rules.",
        groups=(RelaxKnobs,),
        plan=_plan,
    ),
)
