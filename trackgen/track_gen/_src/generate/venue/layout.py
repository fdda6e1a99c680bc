"""Lays a lap out in a venue: a small legal loop grows by random changes that keep it legal.

A change stays if the lap then uses the room better, or is more like the generator's own loop in
its folding, its turning and its share of straights. Early on, a slightly worse lap stays too.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import VENUE_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.rules.knobs import RuleKnobs
from track_gen._src.generate.stages.resample import Sampling, sampling_of, spacing_of
from track_gen._src.generate.venue.belt import (
    MOST_PULLEYS,
    Pulley,
    apex_of,
    arc_length,
    clears_walls,
    exit_of,
    keeps_gap,
    pulley,
    remove,
    tighten,
    trace,
)
from track_gen._src.generate.venue.brief import KNOT, Brief, brief_for, character_of
from track_gen._src.generate.venue.floor import (
    SPOTS,
    Floor,
    distance_at,
    floor_of,
    margin_of,
    off_walls,
    scatter,
    start_is_fixed,
)
from track_gen._src.generate.venue.islands import islands_of
from track_gen._src.generate.venue.knobs import SupplyKnobs, VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.moves import extend, reshape
from track_gen._src.generate.venue.supplies import cones_per_metre
from track_gen._src.geometry.loops import after, before, edges_within
from track_gen._src.geometry.planar import cross2, heading, left_of, plan, segment_distance_sq
from track_gen._src.geometry.splines import b_spline_at

_POINTS = 1024
_OVERSAMPLING = 5  # or the corners of the traced polygon would show as noise in the curvature
_OVAL_TRIES, _ISLAND_TRIES = 600, 200
_HEAT = 0.05


@wp.struct
class _Bench:
    """Each env's working space, and the knobs."""

    belt: wp.array2d[Pulley]
    trial: wp.array2d[Pulley]
    spots: wp.array2d[wp.vec2]
    remote: wp.array2d[wp.vec2]
    """Each spot's square distance from the road, as it stands and on trial."""
    points: wp.array2d[wp.vec3]
    knots: wp.array2d[wp.vec2]
    islands: wp.array2d[wp.vec2]
    rules: KnobArray[RuleKnobs]
    supplies: KnobArray[SupplyKnobs]


@wp.struct
class _Figures:
    lap: float
    turning: float
    straight: float
    longest: float
    cones: float


@wp.func
def _figures(belt: wp.array[Pulley], n: int, brief: Brief) -> _Figures:
    sums, width = _Figures(), brief.width
    for i in range(n):
        corner = belt[i]
        sums.lap = sums.lap + corner.run + arc_length(corner)
        sums.turning = sums.turning + corner.sweep
        sums.straight = sums.straight + corner.run
        sums.longest = wp.max(sums.longest, corner.run)
        if brief.max_cones < wp.inf:
            for side in range(2):
                radius = wp.abs(corner.radius) + width * (float(side) - 0.5)
                arc = corner.sweep * radius + 0.4 * KNOT * brief.radii.x
                on_arc = arc * cones_per_metre(1.0 / radius, width)
                sums.cones = sums.cones + on_arc + corner.run * cones_per_metre(0.0, width)
    return sums


@wp.func
def _onto_start(floor: Floor, belt: wp.array[Pulley], i: int) -> None:
    """Slide a pulley sideways until it touches the line through a fixed start."""
    corner = belt[i]
    astray = cross2(floor.onward, corner.center - floor.start) - corner.radius
    if wp.abs(astray) > 4.0 * floor.rounding:
        belt[i] = pulley(corner.center - left_of(floor.onward) * astray, corner.radius)


@wp.func
def _fitted(floor: Floor, belt: wp.array[Pulley], pulleys: int) -> int:
    """Tighten the belt, dropping a pulley that it has left. Returns the count, or 0 for no belt."""
    n = int(pulleys)
    for _try in range(wp.min(n - 1, 2)):
        if start_is_fixed(floor):
            _onto_start(floor, belt, 0)
            _onto_start(floor, belt, n - 1)
        loose = tighten(belt, n)
        if loose < 0:
            return n
        n = remove(belt, n, loose)
    return 0


@wp.func
def _within_limits(
    floor: Floor, belt: wp.array[Pulley], n: int, brief: Brief, sums: _Figures
) -> bool:
    start = sums.longest
    if start_is_fixed(floor):  # the start lies on the last straight
        last = belt[n - 1]
        behind = wp.dot(floor.start - exit_of(last), floor.onward)
        start = 2.0 * wp.min(behind, last.run * wp.dot(last.onward, floor.onward) - behind)
    return (
        start >= brief.start_straight
        and sums.longest <= brief.max_straight
        and sums.lap <= brief.laps.y
        and sums.cones <= brief.max_cones
    )


@wp.func
def _unused_room(
    belt: wp.array[Pulley], n: int, spots: wp.array[wp.vec2], unit: float, remote: wp.array[wp.vec2]
) -> float:
    """The cost of the spots that are far from the road. Their square distances go to `remote`."""
    total = float(0.0)
    for first in range(0, spots.shape[0], 4):  # four at a time, for vector units
        a, b, c, d = spots[first], spots[first + 1], spots[first + 2], spots[first + 3]
        xs, ys, least = wp.vec4(a.x, b.x, c.x, d.x), wp.vec4(a.y, b.y, c.y, d.y), wp.vec4(wp.inf)
        for i in range(n):
            corner = belt[i]
            start, onward = exit_of(corner), corner.onward
            x, y = xs - wp.vec4(start.x), ys - wp.vec4(start.y)
            along, aside = x * onward.x + y * onward.y, y * onward.x - x * onward.y
            beyond = along - wp.min(wp.max(along, wp.vec4()), wp.vec4(corner.run))
            least = wp.min(least, wp.cw_mul(beyond, beyond) + wp.cw_mul(aside, aside))
        for k in range(4):
            remote[first + k] = wp.vec2(remote[first + k].x, least[k])
            total += wp.max(least[k] / (unit * unit) - 0.2, 0.0)
    return 3.0 * total / float(SPOTS)


@wp.func
def _keep_remote(remote: wp.array[wp.vec2]) -> None:
    for k in range(SPOTS):
        remote[k] = wp.vec2(remote[k].y)


@wp.func
def _off_brief(brief: Brief, sums: _Figures, progress: float) -> float:
    """Length and corners are asked for gradually: a lap that folds early cannot reach far."""
    share = wp.min(0.5 + 0.7 * progress, 1.0)
    lap, turning = sums.lap / brief.lap - 1.0, sums.turning / brief.turning - 1.0
    lap -= wp.clamp(lap, share - 1.0, 0.0)
    turning -= wp.clamp(turning, share - 1.0, 0.0)
    straight = sums.straight / sums.lap - brief.straight_share
    short = wp.max(brief.laps.x - sums.lap, 0.0) / brief.lap
    no_main = wp.max(0.15 - sums.longest / brief.lap, 0.0)
    return 6.0 * lap * lap + turning * turning + 3.0 * straight * straight + 10.0 * short + no_main


@wp.func
def _oval(
    state: wp.uint32, floor: Floor, brief: Brief, spot: wp.vec2, belt: wp.array[Pulley]
) -> int:
    """The least lap there can be: two straights and two hairpins."""
    radius = brief.radii.x * wp.where(wp.randf(state) < 0.5, 1.0, -1.0)
    along, center = heading(wp.randf(state, 0.0, wp.tau)), wp.vec2(spot)
    if start_is_fixed(floor):
        along = floor.onward
        center = floor.start + left_of(along) * radius
    else:
        half, room = 0.505 * brief.start_straight, 1.1 * brief.clearance + brief.radii.x
        for _nudge in range(wp.randi(state, 0, 6)):  # or a narrow hall would seldom be hit
            ahead = off_walls(floor, center + along * half, room)
            behind = off_walls(floor, center - along * half, room)
            center = 0.5 * (ahead + behind)
            along = wp.normalize(ahead - behind)
    for k in range(2):
        run = 0.505 * brief.start_straight
        if start_is_fixed(floor):
            run += brief.radii.y * wp.max(wp.randf(state, -1.0, 2.0), 0.0)
        belt[k] = pulley(center + along * (run * float(1 - 2 * k)), radius)
    if not start_is_fixed(floor) or wp.randf(state) < 0.1:
        return 2
    aside = left_of(along) * (radius * wp.randf(state, 0.3, 6.0))  # round whatever is in the way
    belt[3] = belt[1]
    belt[1] = pulley(belt[0].center + aside, radius)
    belt[2] = pulley(belt[3].center + aside, radius)
    return 4


@wp.func
def _round_island(
    state: wp.uint32,
    floor: Floor,
    brief: Brief,
    islands: wp.array2d[wp.vec2],
    belt: wp.array[Pulley],
) -> int:
    """A lap round a large keep-out area, where corridors may be too narrow for a lap to grow."""
    island = islands[wp.randi(state, 0, islands.shape[0])]
    n = int(0)
    while not wp.isnan(island[n].x):
        n += 1
    away = brief.clearance * (1.06 + wp.pow(wp.randf(state), 3.0))
    radius, first, way = brief.radii.x, int(0), float(1.0)
    if start_is_fixed(floor):
        least = float(wp.inf)
        for i in range(n):
            square = segment_distance_sq(floor.start, island[before(i, n)], island[i])
            if square < least:
                least = square
                way = wp.sign(wp.dot(island[i] - island[before(i, n)], floor.onward))
                first = wp.where(way > 0.0, i, before(i, n))
    for k in range(n):
        i = (first + n + k * int(way)) % n
        arriving = wp.normalize(island[i] - island[before(i, n)])
        leaving = wp.normalize(island[after(i, n)] - island[i])
        inward = wp.normalize(left_of(arriving + leaving))
        if cross2(arriving, leaving) > 0.0:
            belt[k] = pulley(island[i] + inward * (radius - away), way * radius)
        else:
            depth = (radius + away) / wp.dot(inward, left_of(leaving))
            belt[k] = pulley(island[i] - inward * depth, -way * radius)
    return n


@wp.func
def _keep(trial: wp.array[Pulley], n: int, belt: wp.array[Pulley]) -> None:
    for i in range(n):
        corner = trial[i]
        corner.moved = 0
        belt[i] = corner


@wp.func
def _first_lap(state: wp.uint32, floor: Floor, brief: Brief, bench: _Bench, e: int) -> int:
    """Find a legal lap. If there is none, this leaves an oval in the best place, and returns 0."""
    trial, spots = bench.trial[e], bench.spots[e]
    round_islands = wp.where(bench.islands.shape[0] > 0, _ISLAND_TRIES, 0)
    for attempt in range(round_islands + _OVAL_TRIES):
        branch, n = wp.rand_init(wp.randi(state)), int(0)
        if attempt < round_islands:
            n = _round_island(branch, floor, brief, bench.islands, trial)
        else:
            spot = spots[wp.randi(state, 0, SPOTS)]
            for _rival in range(3):  # the more open the place, the likelier it is the main room
                rival = spots[wp.randi(state, 0, SPOTS)] + wp.sample_unit_disk(state) * brief.gap
                spot = wp.where(distance_at(floor, rival) > distance_at(floor, spot), rival, spot)
            n = _oval(branch, floor, brief, spot, trial)
        n = _fitted(floor, trial, n)
        if n > 0:
            sums = _figures(trial, n, brief)
            if _within_limits(floor, trial, n, brief, sums):
                if clears_walls(floor, trial, n, brief.clearance):
                    if keeps_gap(trial, n, sums.lap, brief.gap, bench.points[e]):
                        _keep(trial, n, bench.belt[e])
                        return n
    return 0


@wp.func
def _stand_in(floor: Floor, brief: Brief, spots: wp.array[wp.vec2], belt: wp.array[Pulley]) -> int:
    """An oval in the most open place, so that the checks can say what it lacks, and where."""
    center, along = wp.vec2(spots[0]), wp.vec2(1.0, 0.0)
    for k in range(SPOTS):
        center = wp.where(
            distance_at(floor, spots[k]) > distance_at(floor, center), spots[k], center
        )
    if start_is_fixed(floor):
        along = floor.onward
        center = floor.start + left_of(along) * brief.radii.x
    for k in range(2):
        belt[k] = pulley(center + along * (brief.start_straight * (0.5 - float(k))), brief.radii.x)
    tighten(belt, 2)
    return 2


@wp.func
def _grow(state: wp.uint32, floor: Floor, brief: Brief, bench: _Bench, e: int, first: int) -> int:
    belt, trial, spots, remote = bench.belt[e], bench.trial[e], bench.spots[e], bench.remote[e]
    n, steps = int(first), floor.knobs[e].venue_effort
    present, unused = _figures(belt, n, brief), _unused_room(belt, n, spots, brief.spread, remote)
    _keep_remote(remote)
    for step in range(steps):
        for i in range(n):
            trial[i] = belt[i]
        progress, branch, count = float(step) / float(steps), wp.rand_init(wp.randi(state)), int(0)
        if wp.randf(state) < 0.45:
            count = reshape(branch, trial, n, brief)
        else:
            k = wp.randi(state, 0, SPOTS)
            for _rival in range(3):
                rival = wp.randi(state, 0, SPOTS)
                k = wp.where(remote[rival].x > remote[k].x, rival, k)
            count = extend(branch, trial, n, brief, floor, spots[k])
        count = _fitted(floor, trial, count)
        if count == 0:
            continue
        sums = _figures(trial, count, brief)
        if not _within_limits(floor, trial, count, brief, sums):
            continue
        allowed = unused + _off_brief(brief, present, progress) - _off_brief(brief, sums, progress)
        allowed -= _HEAT * (1.0 - progress) * wp.log(1.0 - wp.randf(state))
        if allowed < 0.0 or not clears_walls(floor, trial, count, brief.clearance):
            continue
        left = _unused_room(trial, count, spots, brief.spread, remote)
        if left <= allowed and keeps_gap(trial, count, sums.lap, brief.gap, bench.points[e]):
            _keep(trial, count, belt)
            _keep_remote(remote)
            n = count
            present = sums
            unused = left
    return n


@wp.func
def _start_line(floor: Floor, belt: wp.array[Pulley], n: int, out: wp.array[Pulley]) -> float:
    """Copy the belt so that the start is on its last straight. Returns how far from its end."""
    main = n - 1
    if not start_is_fixed(floor):
        for i in range(n):
            main = wp.where(belt[i].run > belt[main].run, i, main)
    for i in range(n):
        out[i] = belt[(main + 1 + i) % n]
    last = belt[main]
    if start_is_fixed(floor):
        return last.run - wp.dot(floor.start - exit_of(last), floor.onward)
    return 0.5 * last.run


@generation_kernel
def _lay_out(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    floor: Floor,
    sampling: Sampling,
    bench: _Bench,
    control: Loop,
    raw: Loop,
    loop_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    character = character_of(raw.xy[e], raw.count[e])
    loop_out.count[e] = 0
    if not wp.isfinite(character):
        return
    state, spacing = random_stream(seed[e], VENUE_STREAM), spacing_of(sampling, e)
    half_width, swell = sampling.width[e].half_width, 1.0 + sampling.width[e].width_variation
    road = wp.vec4(half_width, half_width * swell, spacing, margin_of(floor, e))
    brief = brief_for(floor, bench.rules[e], bench.supplies[e], road, character, wp.randf(state))
    scatter(floor, wp.rand_init(wp.randi(state)), brief.clearance, bench.spots[e])
    n = _first_lap(wp.rand_init(wp.randi(state)), floor, brief, bench, e)
    if n > 0:
        n = _grow(wp.rand_init(wp.randi(state)), floor, brief, bench, e, n)
    else:
        n = _stand_in(floor, brief, bench.spots[e], bench.belt[e])

    belt, points, knots = bench.trial[e], bench.points[e], bench.knots[e]
    lead = _start_line(floor, bench.belt[e], n, belt)
    lap = _figures(belt, n, brief).lap
    count = edges_within(lap, 1.0 / (KNOT * brief.radii.x), _POINTS - 1) + 1
    trace(belt, n, lap / float(count), count, lead, points)
    for i in range(count):
        knots[i] = plan(points[i])
    fine = edges_within(lap, float(_OVERSAMPLING) / spacing, loop_out.xy.shape[1])
    for i in range(fine):
        loop_out.xy[e, i] = b_spline_at(knots, count, float(i) * float(count) / float(fine))
    loop_out.count[e] = fine
    if control.count.shape[0] > 0:
        control.count[e] = wp.min(n, control.xy.shape[1])
        for i in range(control.count[e]):
            control.xy[e, i] = apex_of(belt[i])


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    islands = islands_of(venue_and_margin(knobs.host(VenueKnobs))[0])
    bench = filled(
        _Bench,
        belt=work.buffer(Pulley, MOST_PULLEYS),
        trial=work.buffer(Pulley, MOST_PULLEYS),
        spots=work.buffer(wp.vec2, SPOTS),
        remote=work.buffer(wp.vec2, SPOTS),
        points=work.buffer(wp.vec3, _POINTS),
        knots=work.buffer(wp.vec2, _POINTS),
        islands=work.constant(islands, wp.vec2) if len(islands) else None,
        rules=knobs.device(RuleKnobs),
        supplies=knobs.device(SupplyKnobs),
    )
    shared = work.seed, floor_of(work, knobs), sampling_of(work, knobs), bench
    raw, work.loop = work.loop, work.new_loop(_OVERSAMPLING * work.n_max)
    return [work.job(_lay_out, *shared, work.control or Loop(), raw, work.loop)]


STAGES = (
    Stage(
        kind="resize",
        name="venue",
        help="Lays out a lap in the venue, with the character of the generator's loop.",
        plan=_plan,
    ),
)
