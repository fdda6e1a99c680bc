"""Making a road cross itself, whatever generator drew it.

Two stretches that face each other are cut out, and their four ends are joined crosswise. The part
of the road between them is then driven the other way. Cuts are tried at random, and one is taken
only if its two links keep every distance that the relaxation and the rules kept. A road
that has no room for any grows, unless a rule holds its size.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import SPLICE_STREAM, murmur, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.rules.knobs import FitKnobs, RuleKnobs, given, half_room, lap_limits
from track_gen._src.generate.spatial.crossings import find_crossings
from track_gen._src.generate.spatial.knobs import MOST_BRIDGES, BankKnobs, BridgeKnobs, headroom_of
from track_gen._src.generate.spatial.lines import (
    apron_tip,
    bend_at,
    edge_count,
    edge_length,
    heading_at,
    knobs_if_any,
    reverse,
)
from track_gen._src.generate.spatial.links import (
    Link,
    crossing_angle,
    link_between,
    point_on,
    step_along,
)
from track_gen._src.generate.stages.resample import Sampling, sampling_of
from track_gen._src.geometry.loops import after, edges_within, largest, signed_area
from track_gen._src.geometry.planar import cross2, left_of, segment_distance_sq
from track_gen._src.geometry.splines import catmull_rom_at

_RAYS, _CUTS_PER_RAY = 160, 12
_CHOICE = 4  # cuts that will do, of which the best is taken
_MOST_CUT = 0.5  # of the road
_ROOM = 1.15  # half-widths for a corner's radius, and for half the gap between stretches
_OVER_RULE = 1.06
_RAMP_SLACK = 1.15
_FLATTENING = 1.5  # a ramp flattens out before and after a corner too
_GROWTH, _GROWINGS = 1.2, 6  # of a road that has no room for a bridge


@wp.struct
class _Settings:
    bridges: KnobArray[BridgeKnobs]
    bank: KnobArray[BankKnobs]
    rules: KnobArray[RuleKnobs]
    fit: KnobArray[FitKnobs]
    sampling: Sampling
    may_grow: bool


@wp.struct
class _Needs:
    """What a cut must keep, in metres and radians."""

    radius: float
    gap: float
    angle: float
    ramp: float
    """The road between two passes of a bridge."""
    start: float
    """The road on either side of point 0 that stays as it is."""
    room: wp.vec2
    lap: wp.vec2
    pitch: float


@wp.struct
class _Cut:
    """The road after point `ends[0]` up to `ends[1]` goes, as does that from `ends[2]` to `[3]`."""

    ends: wp.vec4i
    pull: float


@wp.func
def _needs(settings: _Settings, loop: Loop, e: int) -> _Needs:
    knobs, widest = settings.bridges[e], largest(loop.half_width[e], loop.count[e])
    width = settings.sampling.width[e]
    needs = _Needs()
    length = float(0.0)
    for i in range(edge_count(loop, e)):
        length += edge_length(loop, e, i)
    needs.pitch = length / float(edge_count(loop, e))
    needs.radius = wp.max(_ROOM * widest, 1.5 * needs.pitch)
    needs.gap = 2.0 * _ROOM * widest
    needs.angle = wp.radians(knobs.bridge_angle + 3.0)
    lift = headroom_of(knobs, width.half_width)
    if settings.bank.shape[0] > 0:
        lift += widest * wp.tan(wp.radians(settings.bank[e].bank_angle))
    ramp = 1.5 * lift / knobs.bridge_grade
    needs.ramp = _RAMP_SLACK * ramp + 3.5 * widest
    needs.start = 2.0 * widest
    needs.room = wp.vec2(wp.inf)
    needs.lap = wp.vec2(0.0, wp.inf)
    if settings.rules.shape[0] > 0:
        rules = settings.rules[e]
        needs.radius = wp.max(needs.radius, _OVER_RULE * given(rules.min_corner_radius, 0.0))
        needs.gap = wp.max(needs.gap, _OVER_RULE * (2.0 * widest + given(rules.min_gap, 0.0)))
        needs.start = needs.start + 0.5 * given(rules.start_straight, 0.0)
        needs.room = half_room(settings.fit[e]) - wp.vec2(_OVER_RULE * widest)
        needs.lap = wp.cw_mul(lap_limits(rules), wp.vec2(1.0, 0.997))
    return needs


@wp.func
def _facing(loop: Loop, e: int, i: int, direction: wp.vec2) -> int:
    """The first edge that a ray from point `i` meets, or -1."""
    line, hit, nearest = loop.xy[e], int(-1), float(wp.inf)
    for j in range(loop.count[e] - 1):
        a, b = line[j] - line[i], line[j + 1] - line[i]
        if wp.abs(j - i) > 2 and (cross2(direction, a) > 0.0) != (cross2(direction, b) > 0.0):
            distance = wp.dot(direction, a)
            if distance > 0.0 and distance < nearest:
                hit = j
                nearest = distance
    return hit


@wp.func
def _stays_clear(
    loop: Loop, e: int, ends: wp.vec4i, link: Link, start: int, end: int, needs: _Needs
) -> bool:
    """Whether the link from point `start` to `end` avoids the walls and the road that stays."""
    line, widths, n = loop.xy[e], loop.half_width[e], loop.count[e]
    steps = edges_within(link.length, 4.0 / needs.gap, 256) + 2
    step, half_turn, t = link.length / float(steps), 0.5 * wp.pi * needs.gap, float(0.0)
    start_tip = apron_tip(line[0], line[1], widths[0])
    finish_tip = apron_tip(line[n - 1], line[n - 2], widths[n - 1])
    for k in range(1, steps):
        t = step_along(link, t, step)
        point = point_on(link, t)
        if wp.min(needs.room - wp.abs(point)) < 0.0:
            return False
        if loop.open != 0:
            to_start = segment_distance_sq(point, line[0], start_tip)
            to_finish = segment_distance_sq(point, line[n - 1], finish_tip)
            if wp.sqrt(wp.min(to_start, to_finish)) < needs.gap:
                return False
        i = int(0)
        while i < n:
            spare = wp.length(line[i] - point) - needs.gap
            if spare < 0.0 and not ((i > ends[0] and i < ends[1]) or (i > ends[2] and i < ends[3])):
                # A link's two neighbours along the road are the ones on its own side of a cut.
                by_road = float(wp.inf)
                if wp.where(start == ends[0], i <= start, i >= start and i <= ends[2]):
                    by_road = float(wp.abs(i - start)) * needs.pitch + float(k) * step
                if wp.where(end == ends[3], i >= end, i <= end and i >= ends[1]):
                    onward = float(wp.abs(i - end)) * needs.pitch + float(steps - k) * step
                    by_road = wp.min(by_road, onward)
                if by_road > half_turn:
                    return False
            i += 1 + edges_within(spare, 0.8 / needs.pitch, n)
    return True


@wp.func
def _leaves_ramps(
    loop: Loop, e: int, ends: wp.vec4i, crossed: wp.array[wp.vec2i], found: int, needs: _Needs
) -> bool:
    """Whether the cut leaves the start alone, and enough road between all passes."""
    n, kept = loop.count[e], edges_within(needs.start, 1.0 / needs.pitch, loop.count[e]) + 2
    removed = ends[1] - ends[0] + ends[3] - ends[2]
    if ends[0] < kept or ends[3] > n - 1 - kept or ends[2] - ends[1] < 3:
        return False
    lobe = wp.where(loop.open != 0, n, n - ends[3] + ends[0])
    lobe = wp.min(lobe, ends[2] - ends[1]) + removed // 2
    if float(removed) > _MOST_CUT * float(n) or float(lobe) * needs.pitch < needs.ramp:
        return False
    for k in range(2 * found):
        edge = crossed[k // 2][k % 2]
        for side in range(2):
            half = 0.5 * float(ends[2 * side + 1] - ends[2 * side])
            away = wp.abs(float(edge - ends[2 * side]) - half)
            if loop.open == 0:
                away = wp.min(away, float(n) - away)
            if away * needs.pitch < wp.max(needs.ramp, half * needs.pitch + 1.5 * needs.gap):
                return False
    return True


@wp.func
def _run_between(loop: Loop, e: int, first: int, last: int, pitch: float) -> float:
    """About what a ramp can use of that road, as it flattens out in corners."""
    run = float(0.0)
    for i in range(first, last):
        run += pitch * wp.max(
            1.0 - _FLATTENING * wp.abs(bend_at(loop, e, i)) * loop.half_width[e, i], 0.0
        )
    return run


@wp.func
def _merit(loop: Loop, e: int, cut: _Cut, needs: _Needs) -> float:
    """0 if the cut will not do. Gentle links and even lobes are better."""
    ends, n = cut.ends, loop.count[e]
    there = link_between(loop, e, ends[0], ends[2], 1.0, cut.pull)
    if not there.bend * needs.radius < 1.0:
        return 0.0
    back = link_between(loop, e, ends[1], ends[3], -1.0, cut.pull)
    kept = edge_count(loop, e) - (ends[1] - ends[0] + ends[3] - ends[2])
    lap = float(kept) * needs.pitch + there.length + back.length
    if not (back.bend * needs.radius < 1.0 and lap > needs.lap.x and lap < needs.lap.y):
        return 0.0
    if crossing_angle(there, back) < needs.angle:
        return 0.0
    for k in range(2):
        if not _stays_clear(
            loop, e, ends, wp.where(k == 0, there, back), ends[k], ends[k + 2], needs
        ):
            return 0.0
    lobe = _run_between(loop, e, ends[1], ends[2], needs.pitch)
    rest = _run_between(loop, e, 0, ends[0], needs.pitch)
    rest += _run_between(loop, e, ends[3], n, needs.pitch)
    tightness = wp.max(there.bend, back.bend) * loop.half_width[e, ends[0]]
    links = 0.5 * (there.length + back.length) * (1.0 - 0.6 * tightness)
    if wp.where(loop.open != 0, lobe, wp.min(lobe, rest)) + links < needs.ramp:
        return 0.0
    return (wp.min(lobe, rest) + links) / wp.sqrt(wp.max(there.bend, back.bend))


@wp.func
def _choose(
    loop: Loop, e: int, seed: int, crossed: wp.array[wp.vec2i], found: int, needs: _Needs
) -> _Cut:
    """Its `pull` is 0 if no cut was found."""
    state, n = random_stream(seed, SPLICE_STREAM), loop.count[e]
    best, most, choices = _Cut(), float(0.0), int(0)
    for _ray in range(_RAYS):
        i = wp.randi(state, 0, n)
        along = heading_at(loop, e, i)
        aside = left_of(along) * wp.sign(wp.randf(state, -1.0, 1.0))
        j = _facing(loop, e, i, wp.normalize(aside + along * wp.randf(state, -0.5, 0.5)))
        if j < 0 or wp.dot(along, heading_at(loop, e, j)) > 0.0:
            continue
        reach = (0.5 * wp.length(loop.xy[e, j] - loop.xy[e, i]) + 2.0 * needs.radius) / needs.pitch
        for _cut in range(_CUTS_PER_RAY):
            cut, ends = _Cut(), wp.vec4i(wp.min(i, j), wp.min(i, j), wp.max(i, j), wp.max(i, j))
            size = reach * wp.randf(state, 0.6, 1.8)
            for k in range(4):
                edges = edges_within(size * wp.randf(state, 0.6, 1.4), 1.0, n) + 1
                ends[k] = ends[k] + (2 * (k % 2) - 1) * edges
            cut.ends = ends
            cut.pull = wp.randf(state, 0.8, 1.4)
            if _leaves_ramps(loop, e, ends, crossed, found, needs):
                merit = _merit(loop, e, cut, needs)
                if merit > most:
                    best.ends = ends
                    best.pull = cut.pull
                    most = merit
                if merit > 0.0:
                    choices += 1
                    break
        if choices == _CHOICE:
            break
    return best


@wp.func
def _append(line_out: wp.array[wp.vec4], count: int, point: wp.vec4) -> int:
    if count < line_out.shape[0]:
        line_out[count] = point
    return count + 1


@wp.func
def _section(loop: Loop, e: int, i: int) -> wp.vec4:
    return wp.vec4(loop.xy[e, i].x, loop.xy[e, i].y, loop.z[e, i], loop.half_width[e, i])


@wp.func
def _splice(loop: Loop, e: int, cut: _Cut, pitch: float, line: wp.array[wp.vec4]) -> bool:
    ends, count = cut.ends, int(0)
    for i in range(ends[0] + 1):
        count = _append(line, count, _section(loop, e, i))
    for side in range(2):
        start, end = ends[side], ends[side + 2]
        link = link_between(loop, e, start, end, float(1 - 2 * side), cut.pull)
        steps, t = wp.max(int(link.length / pitch + 0.5), 2), float(0.0)
        for k in range(1, steps):
            t = step_along(link, t, link.length / float(steps))
            share = wp.smoothstep(0.0, float(steps), float(k))
            between, point = (
                wp.lerp(_section(loop, e, start), _section(loop, e, end), share),
                point_on(link, t),
            )
            count = _append(line, count, wp.vec4(point.x, point.y, between[2], between[3]))
        for k in range(wp.where(side == 0, end - ends[1] + 1, loop.count[e] - end)):
            count = _append(line, count, _section(loop, e, end + (2 * side - 1) * k))
    return _adopt(loop, e, line, count)


@wp.func
def _adopt(loop: Loop, e: int, line: wp.array[wp.vec4], count: int) -> bool:
    """Returns False, and changes nothing, if the new road has too many points."""
    if count > line.shape[0]:
        return False
    for i in range(count):
        loop.xy[e, i] = wp.vec2(line[i][0], line[i][1])
        loop.z[e, i] = line[i][2]
        loop.half_width[e, i] = line[i][3]
    loop.count[e] = count
    return True


@wp.func
def _grow(loop: Loop, e: int, line: wp.array[wp.vec4]) -> bool:
    """Enlarge the road about the origin, at the same spacing."""
    n, edges, count = loop.count[e], edge_count(loop, e), int(0)
    more = int(_GROWTH * float(edges)) + 1
    for k in range(more + loop.open):
        place = float(k) * float(edges) / float(more)
        i = wp.min(int(place), edges - 1)
        between = wp.lerp(_section(loop, e, i), _section(loop, e, after(i, n)), place - float(i))
        point = wp.vec2(between[0], between[1])
        if loop.open == 0 or (i > 0 and i < edges - 1):
            point = catmull_rom_at(loop.xy[e], n, place)
        point = point * (float(more) / float(edges))
        count = _append(line, count, wp.vec4(point.x, point.y, between[2], between[3]))
    return _adopt(loop, e, line, count)


@generation_kernel
def _cross(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    settings: _Settings,
    crossed: wp.array2d[wp.vec2i],
    spliced: wp.array2d[wp.vec4],
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    wanted, area = settings.bridges[e].bridges, signed_area(loop.xy[e], loop.count[e])
    growings = int(0)
    for turn in range(wanted + _GROWINGS):
        found = find_crossings(loop, e, crossed[e])
        if found >= wanted:
            break
        needs = _needs(settings, loop, e)
        own_seed = int(murmur(wp.uint32(seed[e])) + wp.uint32(turn))
        cut = _choose(loop, e, own_seed, crossed[e], found, needs)
        fits = bool(True)
        if cut.pull > 0.0:
            fits = _splice(loop, e, cut, needs.pitch, spliced[e])
        elif (
            settings.may_grow
            and growings < _GROWINGS
            and wp.min(wp.min(needs.room), needs.lap.y) == wp.inf
        ):
            fits = _grow(loop, e, spliced[e])
            growings += 1
        else:
            break
        if not fits:
            settings.sampling.truncated[e] = 1
            break
    if signed_area(loop.xy[e], loop.count[e]) * area < 0.0:  # so that `direction` holds
        reverse(loop, e)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    settings = filled(
        _Settings,
        bridges=knobs.device(BridgeKnobs),
        bank=knobs_if_any(knobs, BankKnobs),
        rules=knobs_if_any(knobs, RuleKnobs),
        fit=knobs_if_any(knobs, FitKnobs),
        sampling=sampling_of(work, knobs),
        may_grow="centerline.xy" not in work.inputs,
    )
    scratch = work.buffer(wp.vec2i, MOST_BRIDGES), work.buffer(wp.vec4, work.n_max)
    return [work.job(_cross, work.seed, settings, *scratch, work.loop)]


STAGES = (
    Stage(
        kind="splice",
        name="default",
        help="Joins stretches crosswise, until the road crosses itself `bridges` times.",
        plan=_plan,
    ),
)
