"""A lap of length 1 as a chain of circular arcs: closing it, and measuring its character."""

from typing import Any

import warp as wp

from track_gen._src.generate.generators.like_parents import STRAIGHT_CURVATURE
from track_gen._src.geometry.loops import mean_point, signed_area, zoom_points
from track_gen._src.geometry.planar import cross2, heading, left_of, segment_distance_sq

MARKS = 64
"""Points at equal distances, on which whole shapes are compared. A power of two."""

_NEWTON_STEPS, _CLOSED = 7, 3e-4
_CORNER_GIVE = 0.25  # against a straight's, when the gap is shared out
_NEAR, _FAR_MARKS = 0.03, 6  # stretches this near, but this many marks apart, run side by side

Character: Any = wp.types.vector(7, float)


@wp.struct
class Arc:
    length: float
    curvature: float
    inherited: wp.vec2
    """The parent's length and curvature."""
    piece: int
    """The corner or straight. Its arcs grow and shrink together."""


@wp.func
def is_straight(arc: Arc) -> bool:
    return wp.abs(arc.inherited[1]) < STRAIGHT_CURVATURE


@wp.func
def _chord(arc: Arc, bearing: float, length: float) -> wp.vec2:
    turn = length * arc.curvature
    return heading(bearing + 0.5 * turn) * (length * (1.0 - turn * turn / 24.0))


@wp.func
def _walk(arcs: wp.array[Arc], n: int, joints_out: wp.array[wp.vec2]) -> wp.vec4:
    """Lay out the `n + 1` joints. Returns the end's x and y, the whole turn and the length."""
    at, bearing, length = wp.vec2(), float(0.0), float(0.0)
    joints_out[0] = at
    for i in range(n):
        arc = arcs[i]
        at += _chord(arc, bearing, arc.length)
        bearing += arc.length * arc.curvature
        length += arc.length
        joints_out[i + 1] = at
    return wp.vec4(at.x, at.y, bearing, length)


@wp.func
def piece_end(arcs: wp.array[Arc], n: int, first: int) -> int:
    end = first + 1
    while end < n and arcs[wp.min(end, n - 1)].piece == arcs[first].piece:
        end += 1
    return end


@wp.func
def _leverage(
    arcs: wp.array[Arc], joints: wp.array[wp.vec2], n: int, first: int, end: int
) -> wp.vec4:
    """How `_walk`'s result moves as these arcs get longer, at the radii that they have."""
    total = wp.vec4()
    for i in range(first, end):
        turn = arcs[i].length * arcs[i].curvature
        swing = left_of(joints[n] - 0.5 * (joints[i] + joints[i + 1])) * turn
        move = joints[i + 1] - joints[i] + swing
        total += wp.vec4(move.x, move.y, turn, arcs[i].length)
    return total


@wp.func
def close_chain(arcs: wp.array[Arc], n: int, joints_out: wp.array[wp.vec2]) -> bool:
    """Stretch the pieces as little as will close the lap, by Newton's method."""
    for _step in range(_NEWTON_STEPS):
        walked = _walk(arcs, n, joints_out)
        error = walked - wp.vec4(0.0, 0.0, wp.sign(walked[2]) * wp.tau, 1.0)
        if wp.length(error) < _CLOSED:
            return True
        normal, first = wp.diag(wp.vec4(1.0e-6)), int(0)
        while first < n:
            end = piece_end(arcs, n, first)
            lever = _leverage(arcs, joints_out, n, first, end)
            normal += wp.outer(lever, lever) * wp.where(is_straight(arcs[first]), 1.0, _CORNER_GIVE)
            first = end
        pull = wp.inverse(normal * 100.0) * error * 100.0  # scaled, or the determinant underflows
        first = int(0)
        while first < n:
            end = piece_end(arcs, n, first)
            give = wp.where(is_straight(arcs[first]), 1.0, _CORNER_GIVE)
            growth = -give * wp.dot(_leverage(arcs, joints_out, n, first, end), pull)
            factor = wp.exp(wp.clamp(growth, -0.5, 0.5))
            for i in range(first, end):
                arcs[i].length = arcs[i].length * factor
            first = end
    return False


@wp.func
def sample_chain(
    arcs: wp.array[Arc], n: int, joints: wp.array[wp.vec2], count: int, out: wp.array[wp.vec2]
) -> None:
    """`count` points at equal distances. What is left of the gap is spread over all of them.

    Their mean is at the origin.
    """
    lap = float(0.0)
    for j in range(n):
        lap += arcs[j].length
    i, start, bearing = int(0), float(0.0), float(0.0)
    for k in range(count):
        share = float(k) / float(count)
        while i < n - 1 and start + arcs[i].length < share * lap:
            start += arcs[i].length
            bearing += arcs[i].length * arcs[i].curvature
            i += 1
        out[k] = joints[i] + _chord(arcs[i], bearing, share * lap - start) - joints[n] * share
    zoom_points(out, count, mean_point(out, count), 1.0)


@wp.func
def character_of(arcs: wp.array[Arc], n: int, marks: wp.array[wp.vec2]) -> Character:
    """Seven measures, each in units of a difference that one would just notice."""
    turning, straights, run, longest = float(0.0), float(0.0), float(0.0), float(0.0)
    for i in range(2 * n):  # twice round, for the straight that the start is on
        arc = arcs[i % n]
        flat = wp.abs(arc.curvature) < STRAIGHT_CURVATURE
        run = wp.where(flat, run + arc.length, 0.0)
        longest = wp.max(longest, run)
        straights += wp.where(flat, 0.5 * arc.length, 0.0)
        turning += 0.5 * wp.abs(arc.curvature) * arc.length / wp.tau
    spread, beside = wp.vec3(), int(0)
    for a in range(MARKS):
        arm = marks[a]
        spread += wp.vec3(arm.x * arm.x, arm.y * arm.y, arm.x * arm.y)
        nearest = float(1.0)
        for lag in range(_FAR_MARKS, MARKS - _FAR_MARKS + 1):
            nearest = wp.min(nearest, wp.length_sq(marks[(a + lag) % MARKS] - marks[a]))
        beside += wp.where(nearest < _NEAR * _NEAR, 1, 0)
    size, skew = spread.x + spread.y, wp.length(wp.vec2(spread.x - spread.y, 2.0 * spread.z))
    elongation = 0.5 * wp.log((size + skew) / wp.max(size - skew, 1.0e-6 * size))
    compactness = 2.0 * wp.tau * wp.abs(signed_area(marks, MARKS))
    return Character(
        compactness / 0.03,
        elongation / 0.1,
        wp.log(size) / 0.2,
        turning / 0.15,
        straights / 0.035,
        longest / 0.015,
        float(beside) / float(MARKS) / 0.07,
    )


@wp.func
def narrowest_gap(marks: wp.array[wp.vec2]) -> float:
    """Between stretches that are not neighbours along the lap."""
    least = float(1.0)
    for a in range(MARKS):
        for lag in range(_FAR_MARKS - 2, MARKS - _FAR_MARKS + 2):
            start, end = marks[(a + lag) % MARKS], marks[(a + lag + 1) % MARKS]
            least = wp.min(least, segment_distance_sq(marks[a], start, end))
    return wp.sqrt(least)


@wp.func
def overlap(marks: wp.array[wp.vec2], others: wp.array[wp.vec2], shift: int, way: int) -> wp.vec2:
    """Points the way to turn `marks` onto `others`. Both must have their mean at the origin.

    `others` start at `shift`. If `way` is -1 they are mirrored, and taken backwards.
    """
    total = wp.vec2()
    for k in range(MARKS):
        other = others[(shift + way * k) & (MARKS - 1)]
        a, b = marks[k], wp.vec2(other.x, float(way) * other.y)
        total += wp.vec2(wp.dot(a, b), cross2(a, b))
    return total


@wp.func
def unlikeness(marks: wp.array[wp.vec2], others: wp.array[wp.vec2]) -> float:
    """The distance between two shapes after the best alignment, in radii. Both are RMS."""
    best = float(0.0)
    for shift in range(MARKS):
        best = wp.max(best, wp.length_sq(overlap(marks, others, shift, 1)))
        best = wp.max(best, wp.length_sq(overlap(marks, others, shift, -1)))
    sizes = overlap(marks, marks, 0, 1).x * overlap(others, others, 0, 1).x
    return wp.sqrt(wp.max(1.0 - best / sizes, 0.0))
