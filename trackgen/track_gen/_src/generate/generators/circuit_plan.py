"""A circuit's plan: a polygon that starts as a plot of land, and gains folds and corners.

Every edit replaces one edge with a short chain, and is kept only if that stays clear of the rest.
Lengths are in laps. A vertex is (x, y, wanted radius, kind of the edge that leaves it); a negative
radius may stretch to give the lap its share of straights. Functions get a random state by value,
so each call is handed a fresh one.
"""

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import heading, left_of, segment_distance_sq, segments_cross

MOST_VERTICES = 96
CHAIN = 5
"""Slots past the polygon, twice over: the chain being tried, and the best so far."""
OPEN, MAIN = 0.0, 1.0
_TRIED, _BEST = MOST_VERTICES, MOST_VERTICES + CHAIN
_FOLD_TRIES, _DETAIL_TRIES = 96, 80


@wp.struct
class Brief:
    """What one circuit is asked to be."""

    corners: int
    straight_share: float
    main_straight: float
    elongation: float
    folding: float
    radius: float
    """Of the slowest corners."""
    gap: float
    hairpins: float
    chicanes: float
    esses: float
    sweepers: float


@wp.func
def at(plan: wp.array[wp.vec4], i: int) -> wp.vec2:
    return wp.vec2(plan[i].x, plan[i].y)


@wp.func
def edge_length(plan: wp.array[wp.vec4], n: int, i: int) -> float:
    return wp.length(at(plan, after(i, n)) - at(plan, i))


@wp.func
def plan_length(plan: wp.array[wp.vec4], n: int) -> float:
    total = float(0.0)
    for i in range(n):
        total += edge_length(plan, n, i)
    return total


@wp.func
def _vertex(point: wp.vec2, radius: float) -> wp.vec4:
    return wp.vec4(point.x, point.y, radius, OPEN)


@wp.func
def _radius(brief: Brief, kind: float, size: float) -> float:
    """A slow corner, an ordinary one or a sweeper, from two uniform draws."""
    slow = 0.3 * brief.hairpins
    if kind < slow:
        return brief.radius * (1.0 + 0.5 * size)
    if kind > 1.0 - (1.0 - slow) * 0.8 * brief.sweepers:
        return -(brief.radius + 0.015 + 0.03 * size)
    return -(brief.radius + 0.002 + 0.008 * size)


@wp.func
def _stretch_to(plan: wp.array[wp.vec4], n: int, elongation: float) -> None:
    """Squeeze the outline until its principal axes have that ratio."""
    mean, moments, total = wp.vec2(), wp.vec3(), plan_length(plan, n)
    for i in range(n):
        a, b, weight = at(plan, i), at(plan, after(i, n)), edge_length(plan, n, i) / total
        m, d = 0.5 * (a + b), b - a
        mean += m * weight
        moments += wp.vec3(m.x * m.x, m.x * m.y, m.y * m.y) * weight
        moments += wp.vec3(d.x * d.x, d.x * d.y, d.y * d.y) * (weight / 12.0)
    moments -= wp.vec3(mean.x * mean.x, mean.x * mean.y, mean.y * mean.y)
    skew = wp.vec2(0.5 * (moments.x - moments.z), moments.y)
    middle = 0.5 * (moments.x + moments.z)
    present = wp.sqrt((middle + wp.length(skew)) / wp.max(middle - wp.length(skew), 1.0e-9))
    axis = heading(0.5 * wp.atan2(skew.y, skew.x))
    for i in range(n):
        point = at(plan, i) + axis * (wp.dot(at(plan, i), axis) * (elongation / present - 1.0))
        plan[i] = _vertex(point, plan[i].z)


@wp.func
def outline(state: wp.uint32, brief: Brief, plan: wp.array[wp.vec4]) -> int:
    """Draw the plot, and keep its longest side for the main straight."""
    n = wp.min(wp.randi(state, 3, 7), wp.max(brief.corners // 2, 3))
    start = wp.randf(state, 0.0, wp.tau)
    for i in range(n):
        angle = start + wp.tau * (float(i) + wp.randf(state, -0.24, 0.24)) / float(n)
        point = heading(angle) * wp.randf(state, 0.7, 1.0)
        kind = wp.randf(state)
        plan[i] = _vertex(point, _radius(brief, 0.75 * kind * kind + 0.25 * kind, wp.randf(state)))
    _stretch_to(plan, n, brief.elongation)
    _stretch_to(plan, n, brief.elongation)
    factor = 1.1 / ((1.0 + brief.folding) * plan_length(plan, n))  # corners will take the tenth
    main, wanted = int(0), 1.2 * brief.main_straight + 0.02
    for i in range(n):
        plan[i] = _vertex(at(plan, i) * factor, plan[i].z)
    for i in range(1, n):  # the shortest side that is long enough, else the longest
        ours, best = edge_length(plan, n, i), edge_length(plan, n, main)
        if wp.where(best < wanted, ours > best, ours >= wanted and ours < best):
            main = i
    plan[main] = plan[main] + wp.vec4(0.0, 0.0, 0.0, MAIN)
    return n


@wp.func
def _chain_point(plan: wp.array[wp.vec4], n: int, edge: int, added: int, k: int) -> wp.vec2:
    if k < 0:
        return at(plan, edge)
    return at(plan, wp.where(k < added, _TRIED + k, after(edge, n)))


@wp.func
def _apart(a: wp.vec2, b: wp.vec2, c: wp.vec2, d: wp.vec2, gap: float) -> bool:
    box = wp.max(wp.min(a, b), wp.min(c, d)) - wp.min(wp.max(a, b), wp.max(c, d))
    if wp.max(box.x, box.y) > gap:
        return True
    ours = wp.min(segment_distance_sq(a, c, d), segment_distance_sq(b, c, d))
    theirs = wp.min(segment_distance_sq(c, a, b), segment_distance_sq(d, a, b))
    return wp.min(ours, theirs) >= gap * gap and not segments_cross(a, b, c, d)


@wp.func
def _drivable(a: wp.vec2, b: wp.vec2, c: wp.vec2, radius: float) -> bool:
    """Whether the edges at `b` are long enough for a corner of that radius."""
    cosine = wp.dot(wp.normalize(b - a), wp.normalize(c - b))
    room = 0.55 * wp.min(wp.length(b - a), wp.length(c - b))
    return cosine > -0.88 and radius * wp.sqrt((1.0 - cosine) / (1.0 + cosine)) < room


@wp.func
def _fits(plan: wp.array[wp.vec4], n: int, edge: int, added: int, brief: Brief) -> bool:
    """Whether the chain being tried can take the place of `edge`."""
    last = at(plan, before(edge, n))
    for k in range(added + 1):
        a, b = _chain_point(plan, n, edge, added, k - 1), _chain_point(plan, n, edge, added, k)
        if not _drivable(last, a, b, brief.radius):
            return False
        last = a
        for other in range(n):
            joined = (k == 0 and other == before(edge, n)) or (
                k == added and other == after(edge, n)
            )
            if other != edge and not joined:
                if not _apart(a, b, at(plan, other), at(plan, after(other, n)), brief.gap):
                    return False
    end = after(edge, n)
    return _drivable(last, at(plan, end), at(plan, after(end, n)), brief.radius)


@wp.func
def _splice(plan: wp.array[wp.vec4], n: int, edge: int, added: int, chain: int) -> int:
    for i in range(n - 1, edge, -1):
        plan[i + added] = plan[i]
    for k in range(added):
        plan[edge + 1 + k] = plan[chain + k]
    return n + added


@wp.func
def _pick_edge(plan: wp.array[wp.vec4], n: int, draw: float) -> int:
    """Any but the main straight, with the long ones far likelier."""
    total = float(0.0)
    for i in range(n):
        total += wp.where(plan[i].w == OPEN, wp.length_sq(at(plan, after(i, n)) - at(plan, i)), 0.0)
    left, picked = total * draw, int(0)
    for i in range(n):
        if plan[i].w == OPEN and left >= 0.0:
            left -= wp.length_sq(at(plan, after(i, n)) - at(plan, i))
            picked = i
    return picked


@wp.func
def _try_fold(
    state: wp.uint32, brief: Brief, a: wp.vec2, b: wp.vec2, side: float, plan: wp.array[wp.vec4]
) -> int:
    """A finger that leaves the edge from `a` to `b` and comes back. Returns its vertices."""
    length, along = wp.length(b - a), wp.normalize(b - a)
    mouth = wp.min(brief.gap * wp.randf(state, 1.2, 3.0) + wp.randf(state, 0.0, 0.05), length)
    start = wp.clamp(wp.randf(state, -0.35, 1.35), 0.0, 1.0) * (length - mouth)
    lean = wp.randf(state, -1.15, 1.15)
    axis = left_of(along) * (side * wp.cos(lean)) + along * wp.sin(lean)
    tip = a + along * (start + 0.5 * mouth) + axis * (brief.gap + wp.randf(state, 0.01, 0.17))
    added = int(0)
    if start > 1.5 * brief.gap:
        kind = wp.randf(state)
        plan[_TRIED] = _vertex(a + along * start, _radius(brief, kind, wp.randf(state)))
        added = 1
    if wp.randf(state) < 0.6 * brief.hairpins:
        plan[_TRIED + added] = _vertex(tip, brief.radius * wp.randf(state, 1.0, 1.8))
        added += 1
    else:
        width = brief.gap * wp.randf(state, 1.0, 1.5) + wp.randf(state, 0.0, 0.035)
        tilt = wp.randf(state, -0.5, 0.5)
        across = (left_of(axis) * -side + axis * tilt) * (0.5 * width)
        radius = -width * wp.randf(state, 0.2, 0.6)
        plan[_TRIED + added] = _vertex(tip - across, radius)
        plan[_TRIED + added + 1] = _vertex(tip + across, radius * wp.randf(state, 0.6, 1.4))
        added += 2
    if length - start - mouth > 1.5 * brief.gap:
        kind = wp.randf(state)
        point = a + along * (start + mouth)
        plan[_TRIED + added] = _vertex(point, _radius(brief, kind, wp.randf(state)))
        added += 1
    return added


@wp.func
def _try_shadow(
    state: wp.uint32, brief: Brief, a: wp.vec2, b: wp.vec2, plan: wp.array[wp.vec4]
) -> float:
    """Two vertices that run back beside the edge from `a` to `b`. Returns for how long."""
    aside = left_of(wp.normalize(b - a)) * wp.where(wp.randf(state) < 0.8, brief.gap, -brief.gap)
    start = wp.randf(state, 0.45, 1.0)
    end = start * wp.randf(state, 0.0, 0.6)
    for k in range(2):
        point = wp.lerp(a, b, wp.where(k == 0, start, end)) + aside * wp.randf(state, 1.05, 2.1)
        kind = wp.randf(state, 0.0, 0.8)
        plan[_TRIED + k] = _vertex(point, _radius(brief, kind, wp.randf(state)))
    return (start - end) * wp.length(b - a)


@wp.func
def _legs_apart(plan: wp.array[wp.vec4], n: int, edge: int, added: int, gap: float) -> bool:
    for k in range(added - 1):
        a, b = _chain_point(plan, n, edge, added, k - 1), _chain_point(plan, n, edge, added, k)
        for m in range(k + 2, added + 1):
            c, d = _chain_point(plan, n, edge, added, m - 1), _chain_point(plan, n, edge, added, m)
            if not _apart(a, b, c, d, 0.9 * gap):
                return False
    return True


@wp.func
def fold(state: wp.uint32, brief: Brief, plan: wp.array[wp.vec4], n: int) -> int:
    """Add the fold that best brings the lap to its length, and runs beside another section."""
    missing = 1.1 - plan_length(plan, n)
    best_edge, best_added, least_miss = int(0), int(0), float(missing)
    side = wp.where(wp.randf(state) < 0.85, 1.0, -1.0)  # mostly into the infield
    shadowing = wp.randf(state) < 0.7
    for _try in range(_FOLD_TRIES):
        edge = _pick_edge(plan, n, wp.randf(state))
        a, b = at(plan, edge), at(plan, after(edge, n))
        added, beside, branch = int(2), float(0.0), wp.rand_init(wp.randi(state))
        if shadowing and _try % 4 != 0:
            other = (edge + wp.randi(state, 1, n)) % n
            beside = _try_shadow(branch, brief, at(plan, other), at(plan, after(other, n)), plan)
        else:
            added = _try_fold(branch, brief, a, b, side, plan)
        gain = -wp.length(b - a)
        for k in range(added + 1):
            start = _chain_point(plan, n, edge, added, k - 1)
            gain += wp.length(_chain_point(plan, n, edge, added, k) - start)
        miss = wp.abs(missing - gain) - 1.5 * beside
        if miss < least_miss and _fits(plan, n, edge, added, brief):
            if _legs_apart(plan, n, edge, added, brief.gap):
                best_edge = edge
                best_added = added
                least_miss = miss
                for k in range(added):
                    plan[_BEST + k] = plan[_TRIED + k]
    return _splice(plan, n, best_edge, best_added, _BEST)


@wp.func
def _try_detail(
    state: wp.uint32, brief: Brief, a: wp.vec2, b: wp.vec2, most: int, plan: wp.array[wp.vec4]
) -> int:
    """A chicane, some esses or one bend, of at most that many vertices."""
    length, along = wp.length(b - a), wp.normalize(b - a)
    aside = left_of(along) * wp.where(wp.randf(state) < 0.5, 1.0, -1.0)
    kind, place = wp.randf(state), wp.randf(state, 0.15, 0.85)
    if kind < 0.35 * brief.chicanes and most >= 2:
        jog = aside * (brief.radius * wp.randf(state, 1.1, 2.2))
        jog -= along * (brief.radius * wp.randf(state, 0.2, 1.2))
        plan[_TRIED] = _vertex(wp.lerp(a, b, place) + jog, brief.radius * wp.randf(state, 1.0, 1.6))
        plan[_TRIED + 1] = _vertex(wp.lerp(a, b, place) - jog, -1.5 * brief.radius)
        return 2
    step = 2.0 * brief.radius + wp.randf(state, 0.014, 0.028)
    bends = wp.min(wp.min(wp.randi(state, 3, CHAIN + 1), most), int(length / step) - 1)
    if kind > 1.0 - 0.35 * brief.esses and bends >= 3:
        start = step + (length - step * float(bends + 1)) * wp.randf(state)
        for k in range(bends):
            swing = step * wp.randf(state, 0.15, 0.5) * float(1 - 2 * (k % 2))
            point = a + along * (start + step * (float(k) + wp.randf(state, -0.2, 0.2)))
            plan[_TRIED + k] = _vertex(point + aside * swing, step * wp.randf(state, 0.5, 1.2))
        return bends
    bulge = length * wp.min(place, 1.0 - place) * wp.randf(state, 0.25, 0.9)
    kind = wp.sqrt(wp.randf(state))
    radius = _radius(brief, kind, wp.randf(state))
    plan[_TRIED] = _vertex(
        wp.lerp(a, b, place) + aside * bulge, wp.where(radius < 0.0, 1.6 * radius, radius)
    )
    return 1


@wp.func
def _cut_main_straight(state: wp.uint32, brief: Brief, plan: wp.array[wp.vec4], n: int) -> int:
    """Bend away whatever the main straight has too much of."""
    main = int(0)
    for i in range(n):
        main = wp.where(plan[i].w == MAIN, i, main)
    a, b = at(plan, main), at(plan, after(main, n))
    kept = 1.1 * brief.main_straight + 0.02
    spare = wp.length(b - a) - kept
    for _try in range(wp.where(spare > brief.gap, 12, 0)):
        early, along = wp.randf(state) < 0.5, wp.normalize(b - a)
        point = wp.where(early, b - along * kept, a + along * kept)
        point += left_of(along) * (wp.min(spare, kept) * wp.randf(state, -0.6, 0.35))
        plan[_TRIED] = _vertex(point, -(brief.radius + wp.randf(state, 0.005, 0.03)))
        if _fits(plan, n, main, 1, brief):
            if early:
                plan[main] = _vertex(a, plan[main].z)
                plan[_TRIED] = plan[_TRIED] + wp.vec4(0.0, 0.0, 0.0, MAIN)
            return _splice(plan, n, main, 1, _TRIED)
    return n


@wp.func
def detail(state: wp.uint32, brief: Brief, plan: wp.array[wp.vec4], vertices: int) -> int:
    """Add corners until there are enough, and no straight rivals the main one."""
    n = _cut_main_straight(wp.rand_init(wp.randi(state)), brief, plan, vertices)
    for _try in range(_DETAIL_TRIES + 8 * brief.corners):
        longest, most = int(0), float(0.0)
        for i in range(n):
            if plan[i].w == OPEN and edge_length(plan, n, i) > most:
                longest = i
                most = edge_length(plan, n, i)
        rival = most > 1.15 * brief.main_straight + 0.03 and _try < _DETAIL_TRIES // 2
        if (n >= brief.corners and not rival) or n + CHAIN > MOST_VERTICES:
            break
        edge = wp.where(rival, longest, _pick_edge(plan, n, wp.randf(state)))
        a, b = at(plan, edge), at(plan, after(edge, n))
        added = _try_detail(wp.rand_init(wp.randi(state)), brief, a, b, brief.corners - n, plan)
        if _fits(plan, n, edge, added, brief):
            n = _splice(plan, n, edge, added, _TRIED)
    return n
