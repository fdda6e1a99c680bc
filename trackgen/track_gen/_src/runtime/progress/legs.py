"""An agent's place between checkpoints that have no road: gates, and rings built by hand.

It is on the leg from the last opening that it went through to the next. Its share of that leg is
the ratio of its distances to the two openings, which is 1 and 0 exactly where the leg changes. So
the distance has no jumps however sharp the course, and flying in circles earns nothing. On an
open course, the leg from the finish back to the start has no length.
"""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.gates import Opening, in_line, past, seen_from
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.tree import Ring, space_gap, vertex
from track_gen._src.runtime.localize.line import spline_at
from track_gen._src.runtime.progress.openings import opening_of, stands_at
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.runtime.shared.records import OnDevice

_PIECES = 8


@wp.struct
class Mark:
    """The `leg` that an agent is on, whose start is `behind` from where the count began."""

    leg: int
    behind: wp.float64


@wp.func
def _gap(opening: Opening, point: wp.vec3) -> float:
    local = seen_from(opening, point)
    beside, above = wp.abs(local.y) - 0.5 * opening.width, wp.abs(local.z) - opening.half_height
    return wp.length(wp.vec3(local.x, wp.max(beside, 0.0), wp.max(above, 0.0)))


@wp.func
def _changes_side(opening: Opening, start: wp.vec3, end: wp.vec3) -> int:
    """As `crossing`, but the plane itself counts as past it from either side."""
    was, now = seen_from(opening, start), seen_from(opening, end)
    if (was.x < 0.0) != (now.x < 0.0):
        through = was + (now - was) * (was.x / (was.x - now.x))
        if in_line(through, opening.width, opening.half_height, 1.0e-5):
            return wp.where(was.x < 0.0, 1, -1)
    return 0


@wp.func
def _length(centres: Ring, leg: int) -> wp.float64:
    return wp.float64(wp.length(vertex(centres, leg + 1) - centres.points[leg]))


@wp.func
def legs_length(centres: Ring, first: int, legs: int) -> wp.float64:
    total = wp.float64(0.0)
    for k in range(legs):
        total += _length(centres, (first + k) % centres.n)
    return total


@wp.func
def nearest_leg(
    ring: OnDevice[CheckpointSet],
    base: int,
    gates: OnDevice[GateSequence],
    centres: Ring,
    point: wp.vec3,
) -> int:
    """By the line through the centres; but close to an opening, by its side of that."""
    n = centres.n
    leg, best = int(0), float(wp.inf)
    for piece in range(wp.where(centres.end == 0, n, n - 1) * _PIECES):
        i, t = piece // _PIECES, float(piece % _PIECES) / float(_PIECES)
        a, _along = spline_at(gates, base, n, i, t)
        b, _onward = spline_at(gates, base, n, i, t + 1.0 / float(_PIECES))
        if space_gap(point, a, b) < best:
            leg, best = i, space_gap(point, a, b)
    rear, front = opening_of(ring, base + leg), opening_of(ring, base + after(leg, n))
    if past(rear, point) < 0.0 and stands_at(rear, point, -0.5, 0.0, 0.0):
        return before(leg, n)
    if stands_at(front, point, 0.0, 0.5, 0.0):
        return after(leg, n)
    return leg


@wp.func
def along_leg(
    ring: OnDevice[CheckpointSet],
    base: int,
    centres: Ring,
    leg: int,
    point: wp.vec3,
) -> wp.float64:
    rear = _gap(opening_of(ring, base + leg), point)
    front = _gap(opening_of(ring, base + after(leg, centres.n)), point)
    share = wp.where(rear > 0.0, rear / (rear + front), 0.0)
    return _length(centres, leg) * wp.float64(wp.where(wp.isfinite(share), share, 0.5))


@wp.func
def change_legs(
    ring: OnDevice[CheckpointSet],
    base: int,
    centres: Ring,
    mark: Mark,
    start: wp.vec3,
    end: wp.vec3,
) -> Mark:
    n = centres.n
    leg, behind = wp.min(mark.leg, n - 1), wp.float64(mark.behind)
    moves = int(0)
    while moves < n and _changes_side(opening_of(ring, base + after(leg, n)), start, end) > 0:
        behind += _length(centres, leg)
        leg = after(leg, n)
        moves += 1
    while moves < n and _changes_side(opening_of(ring, base + leg), start, end) < 0:
        leg = before(leg, n)
        behind -= _length(centres, leg)
        moves += 1
    moved = Mark()
    moved.leg = leg
    moved.behind = behind
    return moved


@wp.func
def doubled_back(
    ring: OnDevice[CheckpointSet],
    base: int,
    centres: Ring,
    gate: int,
    point: wp.vec3,
) -> bool:
    """Whether an agent that came back out of `gate` is making for the next, as at a hairpin."""
    n = centres.n
    opening, here = opening_of(ring, base + gate), wp.length(point - centres.points[gate])
    to_next = wp.length(point - centres.points[after(gate, n)])
    to_last = wp.length(point - centres.points[before(gate, n)])
    if to_next < wp.min(0.25 * wp.min(here, to_last), opening.width):  # even if the legs coincide
        return True
    behind, onward = here + to_last, here + to_next
    behind -= float(_length(centres, before(gate, n)))
    onward -= float(_length(centres, gate))
    return _gap(opening, point) > 0.25 * opening.width and onward < 0.5 * behind
