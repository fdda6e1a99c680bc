"""How much of the drone's thrust, body rate and top speed a span uses."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.raceline.flight.banded import Equations, Term, add_term
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.spline import Span


@wp.struct
class Effort:
    """Vectors that are each within their limit while they are shorter than 1."""

    thrust: wp.vec3
    """At the span's start. It is linear in between, so it is greatest at one of the ends."""
    turning: wp.vec3
    """The thrust's change, over the least thrust of the span."""
    speed: wp.vec3
    """A side of the control polygon. No velocity is longer than the longest of those."""
    weakest: float
    least: wp.vec3
    """Where the thrust is least, and what it is there in m/s²."""


@wp.func
def effort_of(span: Span, step: float, limits: Values[DroneLimits]) -> Effort:
    """If the span takes `step` seconds."""
    thrust = span.acceleration / (step * step) + wp.vec3(0.0, 0.0, GRAVITY)
    change = span.jerk / (step * step)
    effort = Effort()
    effort.weakest = wp.clamp(-wp.dot(thrust, change) / (wp.length_sq(change) + 1.0e-20), 0.0, 1.0)
    effort.least = thrust + change * effort.weakest
    effort.thrust = thrust / (limits.thrust * GRAVITY)
    effort.turning = change / (step * limits.body_rate * wp.length(effort.least))
    effort.speed = (span.velocity + 0.5 * span.acceleration) / (step * limits.top_speed)
    return effort


@wp.func
def room_in(effort: Effort) -> wp.vec3:
    """For each of the three: 1 at rest, and 0 at the limit."""
    used = wp.vec3(
        wp.length_sq(effort.thrust), wp.length_sq(effort.turning), wp.length_sq(effort.speed)
    )
    return wp.vec3(1.0) - used


@wp.func
def _barrier_on(used: wp.vec3, stencil: wp.vec4, stretch: wp.vec3, weights: wp.vec2) -> Term:
    """The term for minus the logarithm of the room that `used` leaves."""
    room, term = 1.0 - wp.length_sq(used), Term()
    term.by_points = wp.outer(stencil, -2.0 * used)
    term.by_duration = -2.0 * wp.dot(used, stretch)
    term.slope = -weights.x / room
    term.stiffness = weights.y / (room * room)
    term.stencil = stencil
    term.stretch = stretch
    term.roundness = 2.0 * weights.y / room
    return term


@wp.func
def add_effort(
    equations: Equations,
    n: int,
    i: int,
    effort: Effort,
    step: float,
    limits: Values[DroneLimits],
    weights: wp.vec2,
) -> None:
    """The barriers of span `i`. `weights` are those of their slope and of their stiffness."""
    second = wp.vec4(1.0, -2.0, 1.0, 0.0) / (step * step)
    third = wp.vec4(-1.0, 3.0, -3.0, 1.0) / (step * step)
    hover, least = wp.vec3(0.0, 0.0, GRAVITY), wp.length(effort.least)
    most = limits.thrust * GRAVITY
    term = _barrier_on(effort.thrust, second / most, hover / most - effort.thrust, weights)
    add_term(equations, n, i, term)

    stencil = third / (step * limits.body_rate * least)
    term = _barrier_on(effort.turning, stencil, -1.5 * effort.turning, weights)
    easing = effort.least * (2.0 * wp.length_sq(effort.turning) / (least * least))
    term.by_points = term.by_points + wp.outer(second + third * effort.weakest, easing)
    term.by_duration = term.by_duration + wp.dot(easing, hover - effort.least)
    add_term(equations, n, i, term)

    stencil = wp.vec4(0.0, -1.0, 1.0, 0.0) / (step * limits.top_speed)
    add_term(equations, n, i, _barrier_on(effort.speed, stencil, -0.5 * effort.speed, weights))
