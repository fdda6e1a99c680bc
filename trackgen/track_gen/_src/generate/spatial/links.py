"""The new piece of road that joins two points of a line, with no jump in curvature."""

from typing import Any

import warp as wp

from track_gen._src.generate.plan import Loop
from track_gen._src.generate.spatial.lines import bend_at, heading_at
from track_gen._src.geometry.planar import cross2, left_of, segments_cross

_SAMPLES = 24
_Coefficients: Any = wp.types.matrix((6, 2), float)


@wp.struct
class Link:
    """A quintic, by its coefficients in rising order."""

    powers: _Coefficients
    length: float
    bend: float
    """Its greatest curvature."""


@wp.func
def point_on(link: Link, t: float) -> wp.vec2:
    point = wp.vec2()
    for k in range(6):
        point = point * t + link.powers[5 - k]
    return point


@wp.func
def _velocity(link: Link, t: float) -> wp.vec2:
    velocity = wp.vec2()
    for k in range(5):
        velocity = velocity * t + link.powers[5 - k] * float(5 - k)
    return velocity


@wp.func
def _acceleration(link: Link, t: float) -> wp.vec2:
    acceleration = wp.vec2()
    for k in range(4):
        acceleration = acceleration * t + link.powers[5 - k] * float((5 - k) * (4 - k))
    return acceleration


@wp.func
def link_between(loop: Loop, e: int, start: int, end: int, sense: float, pull: float) -> Link:
    """It leaves `start` along the line if `sense` is 1, and arrives against it; or the reverse.

    `pull` is its speed at both ends, in chords.
    """
    chord = loop.xy[e, end] - loop.xy[e, start]
    speed = pull * wp.length(chord)
    leaving, arriving = heading_at(loop, e, start), heading_at(loop, e, end)
    v0, v1 = leaving * (sense * speed), arriving * (-sense * speed)
    a0 = left_of(leaving) * (bend_at(loop, e, start) * speed * speed)
    a1 = left_of(arriving) * (bend_at(loop, e, end) * speed * speed)
    powers = _Coefficients()
    powers[0] = loop.xy[e, start]
    powers[1] = v0
    powers[2] = 0.5 * a0
    powers[3] = 10.0 * chord - 6.0 * v0 - 4.0 * v1 - 1.5 * a0 + 0.5 * a1
    powers[4] = -15.0 * chord + 8.0 * v0 + 7.0 * v1 + 1.5 * a0 - a1
    powers[5] = 6.0 * chord - 3.0 * v0 - 3.0 * v1 - 0.5 * a0 + 0.5 * a1
    link = Link()
    for k in range(12):
        link.powers[k // 2, k % 2] = powers[k // 2, k % 2]
    length, bend = float(0.0), float(0.0)
    for k in range(_SAMPLES):
        t = (float(k) + 0.5) / float(_SAMPLES)
        velocity = _velocity(link, t)
        pace = wp.max(wp.length(velocity), 1.0e-6 * speed)
        length += pace / float(_SAMPLES)
        bend = wp.max(bend, wp.abs(cross2(velocity / pace, _acceleration(link, t))) / (pace * pace))
    link.length = length
    link.bend = bend
    return link


@wp.func
def step_along(link: Link, t: float, distance: float) -> float:
    """The parameter that lies `distance` further on."""
    middle = t + 0.5 * distance / wp.length(_velocity(link, t))
    middle = t + 0.5 * distance / wp.length(_velocity(link, 0.5 * (t + middle)))
    return t + distance / wp.length(_velocity(link, middle))


@wp.func
def crossing_angle(ours: Link, theirs: Link) -> float:
    """In radians, up to a right angle. It is 0 unless they cross exactly once."""
    step, found, angle = 2.0 / float(_SAMPLES), int(0), float(0.0)
    for i in range(_SAMPLES // 2):
        a, b = point_on(ours, float(i) * step), point_on(ours, float(i + 1) * step)
        for j in range(_SAMPLES // 2):
            c, d = point_on(theirs, float(j) * step), point_on(theirs, float(j + 1) * step)
            if segments_cross(a, b, c, d):
                found += 1
                slant = cross2(b - a, d - c)
                one = _velocity(ours, (float(i) + cross2(c - a, d - c) / slant) * step)
                other = _velocity(theirs, (float(j) + cross2(c - a, b - a) / slant) * step)
                angle = wp.atan2(wp.abs(cross2(one, other)), wp.abs(wp.dot(one, other)))
    return wp.where(found == 1, angle, 0.0)
