"""Relatives in a venue: the walk of `like`, with only the steps that the walls allow.

A parent that lies in the venue stays there. Any other is seated wherever it can be largest.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.like import LikeKnobs
from track_gen._src.generate.generators.like_chain import (
    MARKS,
    Arc,
    character_of,
    close_chain,
    narrowest_gap,
    overlap,
    sample_chain,
    unlikeness,
)
from track_gen._src.generate.generators.like_walk import (
    CHANGE_OF_A_SWAP,
    FARTHEST,
    MOST_SWAPS,
    NEAR_ENOUGH,
    NEW_LAYOUTS_FROM,
    STEPS,
    URGE,
    Parents,
    Walk,
    copy_chain,
    inherit,
    is_sound,
    stretch_pieces,
    swap_pieces,
    turned,
    walk_of,
)
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Scratch,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.rules.knobs import ROOMY_LAP, RuleKnobs, given, lap_limits
from track_gen._src.generate.rules.sizing import start_at, start_on_straightest
from track_gen._src.generate.stages.resample import Sampling, sampling_of, spacing_of
from track_gen._src.generate.venue.floor import (
    SPOTS,
    Floor,
    floor_of,
    margin_of,
    scatter,
    start_is_fixed,
)
from track_gen._src.generate.venue.knobs import SupplyKnobs
from track_gen._src.generate.venue.room import LONGEST_LAP
from track_gen._src.generate.venue.seating import (
    SNUG,
    Outline,
    Seat,
    find_seat,
    lies_within,
    seated,
    settle,
)
from track_gen._src.generate.venue.supplies import SPARE_CONES, cones_per_metre, most_cones
from track_gen._src.geometry.loops import after, edges_within, reverse_points

_MOST_POINTS = 512  # that are tested against the walls
_OVERSAMPLING = 5
_CONE_HEADROOM = 0.93  # for the bends that the relaxation adds
_LAP_GIVE = 0.04  # how far the walls may shorten a lap


@wp.struct
class _Bench:
    """Each env's working space, and the knobs."""

    walk: Walk
    scratch: Scratch
    points: wp.array2d[wp.vec2]
    spots: wp.array2d[wp.vec2]
    like: KnobArray[LikeKnobs]
    rules: KnobArray[RuleKnobs]
    supplies: KnobArray[SupplyKnobs]


@wp.func
def _excess_cones(arcs: wp.array[Arc], n: int, lap: float, width: float, cones: float) -> float:
    """As a share of `cones`."""
    needed = float(SPARE_CONES + 4)
    for i in range(wp.where(cones < wp.inf, n, 0)):
        per_metre = cones_per_metre(wp.abs(arcs[i].curvature) / lap, width)
        needed += 2.0 * arcs[i].length * lap * per_metre
    return wp.max(needed / cones - 1.0, 0.0)


@wp.func
def _wander(
    state: wp.uint32,
    floor: Floor,
    bench: _Bench,
    e: int,
    n: int,
    outline: Outline,
    home: Seat,
    laps: wp.vec2,
    road: wp.vec3,
) -> Seat:
    """Change the kept chain, whose joints are in the scratch points. Returns its seat.

    `road` is its width, the least distance between two stretches' centerlines, and the most cones.
    """
    kept, tried, joints = bench.walk.kept[e], bench.walk.tried[e], bench.scratch.points[e]
    marks, parent_marks = bench.walk.marks[e], bench.walk.parent_marks[e]
    sample_chain(kept, n, joints, MARKS, parent_marks)
    character, variation = character_of(kept, n, parent_marks), bench.like[e].like_variation
    least_gap = 0.95 * wp.min(narrowest_gap(parent_marks), road.y / laps.y)
    kept_excess = _excess_cones(kept, n, laps.y, road.x, road.z)
    goal = FARTHEST * variation * wp.randf(state, 0.9, 1.3)
    novelty = (variation - NEW_LAYOUTS_FROM) / (1.0 - NEW_LAYOUTS_FROM)
    swaps, stretches = int(wp.ceil(MOST_SWAPS * novelty)), int(0)
    kept_change, kept_miss, seat = float(0.0), float(1.0), settle(floor, outline, home, laps, 6)
    steps = wp.where(goal > 0.0, floor.knobs[e].venue_effort, 0)
    for step in range(steps):
        fits = seat.lack < SNUG and kept_excess == 0.0
        if fits and stretches >= STEPS and kept_miss < 0.5 * NEAR_ENOUGH:
            break
        swapping = swaps > 0 and step < steps // 3
        copy_chain(kept, n, tried)
        if swapping:
            swap_pieces(tried, n, wp.randi(state))
        else:  # between walls, small steps are often the only ones that fit
            stretches += 1
            stride = wp.min(1.5 * goal, 0.35) * wp.randf(state, 0.15, 1.0)
            stretch_pieces(tried, n, stride, wp.randi(state))
        if not is_sound(tried, n, bench.scratch, e):
            continue
        sample_chain(tried, n, joints, MARKS, marks)
        sample_chain(tried, n, joints, outline.count, outline.points)
        trial = Seat()
        trial.middle = home.middle
        trial.axis = turned(home.axis, wp.normalize(overlap(marks, parent_marks, 0, 1)))
        trial = settle(floor, outline, trial, laps, 6)
        if trial.lack > wp.max(seat.lack, SNUG) or narrowest_gap(marks) < least_gap:
            continue
        excess = _excess_cones(tried, n, laps.y, road.x, road.z)
        if excess > kept_excess:
            continue
        short = 1.0 - unlikeness(marks, parent_marks) / goal
        miss = wp.max(short, wp.where(novelty > 0.0, 0.0, -short))
        change = wp.length_sq(character_of(tried, n, marks) - character)
        urge = URGE * wp.max(float(stretches) / float(STEPS), 1.0)
        eased = wp.max(seat.lack, SNUG) - wp.max(trial.lack, SNUG) + 50.0 * (kept_excess - excess)
        gain = kept_change - change + urge * (kept_miss * kept_miss - miss * miss + eased)
        if wp.where(swapping, change < CHANGE_OF_A_SWAP, gain > 0.0):
            swaps -= wp.where(swapping, 1, 0)
            kept_change = change
            kept_miss = miss
            kept_excess = excess
            seat = trial
            copy_chain(tried, n, kept)
    return seat


@wp.func
def _onto_start(floor: Floor, points: wp.array[wp.vec2], n: int) -> None:
    """Begin at the point nearest to the fixed start, and run its way."""
    nearest = int(0)
    for i in range(n):
        if wp.length_sq(points[i] - floor.start) < wp.length_sq(points[nearest] - floor.start):
            nearest = i
    start_at(points, n, nearest)
    if wp.dot(points[after(0, n)] - points[0], floor.onward) < 0.0:
        reverse_points(points, n, 1, n - 1)


@generation_kernel
def _seat_relative(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    floor: Floor,
    sampling: Sampling,
    parents: Parents,
    bench: _Bench,
    loop_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    rules, supplies, state = bench.rules[e], bench.supplies[e], random_stream(seed[e], SHAPE_STREAM)
    parent, kept, joints = (
        wp.randi(state, 0, parents.axes.shape[0]),
        bench.walk.kept[e],
        bench.scratch.points[e],
    )
    n, place = inherit(parents, parent, kept), parents.places[parent]
    width = 2.0 * sampling.width[e].half_width
    half_width = 0.5 * width * (1.0 + sampling.width[e].width_variation)
    gap = 2.0 * half_width + given(rules.min_gap, 0.0)
    radius = wp.max(given(rules.min_corner_radius, 0.0), 0.5 * gap)
    limits, cones = lap_limits(rules), _CONE_HEADROOM * most_cones(supplies.max_cones)
    longest = wp.min(limits.y, 0.5 * given(supplies.max_barrier, wp.inf))
    longest = wp.min(longest, 0.36 * cones / cones_per_metre(0.0, width))
    longest = 0.99 * wp.min(longest, LONGEST_LAP * floor.way_round)
    shortest = wp.min(1.02 * limits.x, longest)

    outline = Outline()
    outline.points = bench.points[e]
    outline.clearance = half_width + margin_of(floor, e)
    outline.start_straight = wp.max(given(rules.start_straight, 0.0), width)
    around = wp.clamp(place.z, shortest, longest)
    outline.count = wp.max(edges_within(around, 1.3 / outline.clearance, _MOST_POINTS), MARKS)
    close_chain(kept, n, joints)
    sample_chain(kept, n, joints, outline.count, outline.points)
    home = Seat()
    home.middle = wp.vec2(place.x, place.y)
    home.axis = wp.normalize(parents.axes[parent]) * place.z
    if not lies_within(floor, outline, home):
        roomy = wp.clamp(ROOMY_LAP * radius, shortest, longest)
        sizes = wp.vec2(wp.max(0.6 * roomy, shortest), wp.max(around, roomy))
        scatter(floor, wp.rand_init(wp.randi(state)), outline.clearance, bench.spots[e])
        home = find_seat(wp.rand_init(wp.randi(state)), floor, outline, bench.spots[e], sizes)
    lap = wp.length(home.axis) * wp.exp(bench.like[e].like_variation * wp.randf(state, -0.04, 0.04))
    lap = wp.clamp(lap, shortest, longest)
    laps = wp.vec2(wp.max((1.0 - _LAP_GIVE) * lap, shortest), lap)
    home.axis = wp.normalize(home.axis) * lap
    road = wp.vec3(width, gap, cones)
    seat = _wander(wp.rand_init(wp.randi(state)), floor, bench, e, n, outline, home, laps, road)

    line = loop_out.xy[e]
    count = edges_within(lap, float(_OVERSAMPLING) / spacing_of(sampling, e), line.shape[0])
    count = wp.max(count, 8)
    close_chain(kept, n, joints)
    sample_chain(kept, n, joints, count, line)
    for i in range(count):
        line[i] = seated(seat, line[i])
    if start_is_fixed(floor):
        _onto_start(floor, line, count)
    elif given(rules.start_straight, 0.0) > 0.0:
        span = edges_within(rules.start_straight + 2.0 * radius, float(count) / lap, count // 3)
        start_on_straightest(line, count, wp.max(span, 2))
    loop_out.count[e] = count


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    parents, walk, joints = walk_of(work, knobs.host(LikeKnobs).like_tracks)
    bench = filled(
        _Bench,
        walk=walk,
        scratch=work.scratch(joints),
        points=work.buffer(wp.vec2, _MOST_POINTS),
        spots=work.buffer(wp.vec2, SPOTS),
        like=knobs.device(LikeKnobs),
        rules=knobs.device(RuleKnobs),
        supplies=knobs.device(SupplyKnobs),
    )
    shared = work.seed, floor_of(work, knobs), sampling_of(work, knobs), parents, bench
    work.loop = work.new_loop(_OVERSAMPLING * work.n_max)
    return [work.job(_seat_relative, *shared, work.loop)]


STAGES = (
    Stage(
        kind="resize",
        name="relatives",
        help="Makes the relative of the like generator again, between the venue's walls.",
        plan=_plan,
    ),
)
