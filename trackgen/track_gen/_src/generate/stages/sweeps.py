"""The solver that makes room: Gauss-Seidel sweeps with momentum, until the loop has enough.

Corners are pushed toward a wider radius than they need. That lets most loops finish in under ten
sweeps, and leaves the curvature smooth rather than pinned at its limit.
"""

import warp as wp

from track_gen._src.geometry.crossings import untangle
from track_gen._src.geometry.lanes.snippets import has_lanes, in_lanes
from track_gen._src.geometry.loops import (
    after,
    before,
    copy_points,
    edges_within,
    longest_edge,
    mean_point,
    perimeter,
)
from track_gen._src.geometry.planar import left_of

# These five were searched for together: fewest sweeps, with the published lengths and shapes.
_MOMENTUM = 0.75
_CORNER_AIM = 1.3  # radii that a corner is flattened toward
_ARC_AIM = 1.5  # radii that an arc is opened toward
_ARC_SPAN = 2.6  # the length of that arc, in radii
_GAIN = 0.83  # what a gain of 1 amounts to, momentum being so strong

_MOST_GAIN = 1.8  # from 2 on, each sweep would overshoot further
# Chord over radius at a turn of 42 degrees. From 52 on, a border would cut its corner too closely.
_SHARPEST_CHORD = 0.72
_SCAN_EVERY = 4  # sweeps between searches for stretches near each other
_BLOCK = 3  # points that share one search
_SKIN = 0.3  # how much further than needed a search looks, in radii
_PATIENCE = 24  # sweeps before a loop counts as cramped
_GROWTH, _GROWING_SWEEPS = 1.01, 100


@wp.struct
class Effort:
    sweeps: int
    tolerance: float
    """The share of the radius or gap that may still be missing."""
    gains: wp.vec3
    """For separation, edge length and bending."""


@wp.struct
class Demands:
    radius: float
    """Of the tightest corner."""
    gap: float
    """Between stretches, centerline to centerline."""
    half_turn: float
    """Points further apart than this along the loop belong to different stretches, in gaps."""
    start: float
    """The length about point 0 that must be straight."""
    room: wp.vec2
    """Half the sides of the rectangle to stay in."""
    lap: wp.vec2
    """How far a cramped loop may shrink and grow."""


@wp.func
def room_for(clearance: float) -> Demands:
    """What a road alone demands."""
    demands = Demands()
    demands.radius = clearance
    demands.gap = 2.0 * clearance
    demands.half_turn = 0.5 * wp.pi
    demands.room = wp.vec2(wp.inf)
    demands.lap = wp.vec2(0.0, wp.inf)
    return demands


@wp.struct
class _Goal:
    pitch: float
    radius: float
    gap: float
    half_turn: int
    """In points."""


@wp.func
def _goal(pitch: float, demands: Demands, n: int) -> _Goal:
    """The demands, and what coarse points add to them."""
    clearance = 0.5 * demands.gap
    goal = _Goal()
    goal.pitch = pitch
    goal.radius = wp.max(demands.radius, pitch * wp.min(1.0 / _SHARPEST_CHORD, float(n) / wp.tau))
    goal.gap = 2.0 * wp.max(clearance, 0.5 * pitch) + 0.2 * wp.max(pitch - clearance, 0.0)
    goal.half_turn = wp.max(edges_within(demands.half_turn * goal.gap, 1.0 / pitch, n) + 1, 2)
    return goal


def _twin(call: str) -> str:
    return in_lanes(__package__, "sweeps.h", call, BLOCK=float(_BLOCK))


@wp.func_native(_twin("is_tangled(x, n, longest)"))
def _is_tangled(x: wp.array[wp.vec2], n: int, longest: float) -> bool: ...  # type: ignore[empty-body]


@wp.func_native(_twin("find_neighbours(x, n, half_turn, reach, per_edge, out)"))
def _find_neighbours_in_lanes(  # type: ignore[empty-body]
    x: wp.array[wp.vec2], n: int, half_turn: int, reach: float, per_edge: float, out: wp.array[int]
) -> int: ...


@wp.func_native(_twin("separate(x, n, half_turn, gap, gain, windows)"))
def _separate_in_lanes(  # type: ignore[empty-body]
    x: wp.array[wp.vec2], n: int, half_turn: int, gap: float, gain: float, windows: wp.array[int]
) -> float: ...


@wp.func
def _find_neighbours(
    x: wp.array[wp.vec2], n: int, half_turn: int, reach: float, per_edge: float, out: wp.array[int]
) -> None:
    """For each block of points, the first and last later point of another stretch nearby."""
    for block in range((n + _BLOCK - 1) // _BLOCK):
        start = block * _BLOCK
        middle = x[wp.min(start + 1, n - 1)]
        j = start + half_turn
        end = wp.min(n, start + _BLOCK + n - half_turn)
        low, high = int(n), int(-1)
        while j < end:
            spare = wp.length(x[j] - middle) - reach
            if spare < 0.0:
                low = wp.min(low, j)
                high = j
            j += 1 + edges_within(spare, per_edge, n)
        out[2 * block] = low
        out[2 * block + 1] = high


@wp.func
def _scan(
    x: wp.array[wp.vec2], n: int, goal: _Goal, previous: wp.array[wp.vec2], windows: wp.array[int]
) -> None:
    """Undo any crossings, and note which stretches are near each other."""
    longest, suspect = longest_edge(x, n), bool(True)
    if has_lanes():
        suspect = _is_tangled(x, n, longest)
    if suspect:
        if untangle(x, n, windows):
            copy_points(x, n, previous)
            longest = longest_edge(x, n)
    reach = goal.gap * (1.0 + 0.5 * _SKIN) + longest
    if has_lanes():
        _find_neighbours_in_lanes(x, n, goal.half_turn, reach, 1.0 / longest, windows)
    else:
        _find_neighbours(x, n, goal.half_turn, reach, 1.0 / longest, windows)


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
    x: wp.array[wp.vec2], n: int, half_turn: int, gap: float, gain: float, windows: wp.array[int]
) -> float:
    worst = float(0.0)
    for i in range(n):
        block = i // _BLOCK
        last = wp.min(windows[2 * block + 1], i + n - half_turn)
        for j in range(wp.max(windows[2 * block], i + half_turn), last + 1):
            worst = wp.max(worst, _part(x, i, j, gap, gain))
    return worst


@wp.func
def _open_arcs(x: wp.array[wp.vec2], n: int, goal: _Goal, gain: float) -> None:
    """Part the ends of every short arc. This reaches further than bending at one point can."""
    span = edges_within(_ARC_SPAN * goal.radius + 0.5 * goal.pitch, 1.0 / goal.pitch, n // 3)
    radius = wp.clamp(goal.pitch * float(n) / wp.tau, goal.radius, _ARC_AIM * goal.radius)
    chord = 2.0 * radius * wp.sin(0.5 * float(span) * goal.pitch / radius)
    for i in range(n):
        _part(x, i, wp.where(i + span >= n, i + span - n, i + span), chord, gain)


@wp.func
def _bend(x: wp.array[wp.vec2], n: int, goal: _Goal, gain: float) -> float:
    """Flatten each tight corner, moving its neighbours out as it moves in."""
    worst = float(0.0)
    per_square = 0.5 / (_CORNER_AIM * goal.radius)
    for i in range(n):
        h, j = before(i, n), after(i, n)
        arriving, leaving = x[i] - x[h], x[j] - x[i]
        kink = leaving - arriving
        aim = (wp.length_sq(arriving) + wp.length_sq(leaving)) * per_square
        if wp.length_sq(kink) > aim * aim:
            share = aim / wp.length(kink)
            move = kink * (wp.min(gain * (1.0 - share), 1.0) / 6.0)
            x[h] = x[h] - move
            x[i] = x[i] + 2.0 * move
            x[j] = x[j] - move
            worst = wp.max(worst, 1.0 - _CORNER_AIM * share)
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
def _coast(x: wp.array[wp.vec2], n: int, previous: wp.array[wp.vec2]) -> None:
    for i in range(n):
        here = x[i]
        x[i] = here + (here - previous[i]) * _MOMENTUM
        previous[i] = here


@wp.func
def straight_points(demands: Demands, pitch: float, n: int) -> int:
    """How many points on either side of point 0 are held straight. Smoothing bends the last few."""
    return wp.where(
        demands.start > 0.0,
        edges_within(0.5 * demands.start, 1.0 / pitch, n // 4) + wp.min(3, n // 5),
        0,
    )


@wp.func
def straighten(x: wp.array[wp.vec2], n: int, points: int) -> None:
    """Put the points about point 0 on their best line."""
    middle, along = wp.vec2(), wp.vec2()
    for k in range(-points, points + 1):
        middle += x[(n + k) % n] / float(2 * points + 1)
        along += (x[(n + k) % n] - x[0]) * float(k)
    aside = left_of(wp.normalize(along))
    for k in range(-points, points + 1):
        offset = wp.dot(x[(n + k) % n] - middle, aside)
        x[(n + k) % n] = x[(n + k) % n] - aside * offset


@wp.func
def _confine(x: wp.array[wp.vec2], n: int, room: wp.vec2, radius: float) -> float:
    """Returns the largest move, in radii."""
    worst = float(0.0)
    for i in range(n):
        inside = wp.max(-room, wp.min(room, x[i]))
        worst = wp.max(worst, wp.length_sq(inside - x[i]))
        x[i] = inside
    return wp.sqrt(worst) / radius


@wp.func
def make_room(
    x: wp.array[wp.vec2],
    n: int,
    demands: Demands,
    effort: Effort,
    previous: wp.array[wp.vec2],
    windows: wp.array[int],
) -> None:
    """Meet the demands. A cramped loop grows, or shortens if walls cramp it.

    `previous` and `windows` are scratch space.
    """
    circle = 1.05 * wp.tau * wp.max(demands.radius, 0.5 * demands.gap)
    length = perimeter(x, n)
    if effort.sweeps > 0 and length < circle:
        _grow(x, n, circle / length)
        length = perimeter(x, n)
    goal = _goal(length / float(n), demands, n)
    gains = wp.min(effort.gains * _GAIN, wp.vec3(_MOST_GAIN))
    walled = wp.min(demands.room.x, demands.room.y) < wp.inf
    scan_at = int(0)
    for sweep in range(effort.sweeps):
        if sweep < 2:  # the first moves are large, and not worth repeating
            copy_points(x, n, previous)
        else:
            _coast(x, n, previous)
        scanned = sweep == scan_at
        if scanned:
            _scan(x, n, goal, previous, windows)
            scan_at += _SCAN_EVERY
        if has_lanes():
            worst = _separate_in_lanes(x, n, goal.half_turn, goal.gap, gains.x, windows)
        else:
            worst = _separate(x, n, goal.half_turn, goal.gap, gains.x, windows)
        _open_arcs(x, n, goal, wp.min(1.45 * gains.z, _MOST_GAIN))
        _keep_pitch(x, n, goal.pitch, gains.y)
        if walled:
            worst = wp.max(worst, _confine(x, n, demands.room, goal.radius))
        if demands.start > 0.0:
            straighten(x, n, straight_points(demands, goal.pitch, n))
        worst = wp.max(worst, _bend(x, n, goal, gains.z))
        lap = goal.pitch * float(n)
        if walled or demands.lap.y < wp.inf:  # nothing else asks for it
            length = perimeter(x, n)
        if walled and sweep > 2 and length < demands.lap.x:
            goal = _goal(goal.pitch * _GROWTH, demands, n)  # until it buckles against the walls
            continue
        if worst < effort.tolerance:
            if scanned:
                return
            scan_at = sweep + 1
        elif walled or length > demands.lap.y:
            if sweep >= _PATIENCE // 2 and lap > 1.03 * wp.max(demands.lap.x, circle):
                goal = _goal(goal.pitch / _GROWTH, demands, n)
        elif sweep >= _PATIENCE and sweep < _PATIENCE + _GROWING_SWEEPS:
            if lap * _GROWTH < demands.lap.y:
                _grow(x, n, _GROWTH)
                _grow(previous, n, _GROWTH)
                goal = _goal(goal.pitch * _GROWTH, demands, n)
