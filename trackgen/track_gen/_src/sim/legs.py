"""The curve from each gate to the next, which meets both of them squarely."""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.shared.records import OnDevice

_SAMPLES = 12


@wp.struct
class Leg:
    """A cubic in t from 0 to 1, by its coefficients."""

    start: wp.vec3
    leave: wp.vec3
    square: wp.vec3
    cube: wp.vec3


@wp.func
def _run_up(forward: wp.vec3, half: float, chord: wp.vec3) -> wp.vec3:
    """A gate that stands edge-on to the leg needs a wider swing to clear its post."""
    askew = wp.min(1.0 - wp.dot(forward, wp.normalize(chord)), 1.0)
    return forward * (wp.length(chord) + 14.0 * half * askew * askew)


@wp.func
def leg_to(gates: OnDevice[GateSequence], base: int, n: int, gate: int) -> Leg:
    i, j = base + before(gate, n), base + gate
    chord = gates.position[j] - gates.position[i]
    arrive = _run_up(gates.forward[j], gates.half_size[j], chord)
    leg = Leg()
    leg.start = gates.position[i]
    leg.leave = _run_up(gates.forward[i], gates.half_size[i], chord)
    leg.square = 3.0 * chord - 2.0 * leg.leave - arrive
    leg.cube = leg.leave + arrive - 2.0 * chord
    return leg


@wp.func
def point_on(leg: Leg, t: float) -> wp.vec3:
    return leg.start + (leg.leave + (leg.square + leg.cube * t) * t) * t


@wp.func
def slope_of(leg: Leg, t: float) -> wp.vec3:
    return leg.leave + (2.0 * leg.square + 3.0 * t * leg.cube) * t


@wp.func
def bend_of(leg: Leg, t: float) -> wp.vec3:
    """Towards the inside of the curve, as long as its curvature."""
    slope, change = slope_of(leg, t), 2.0 * leg.square + 6.0 * t * leg.cube
    speed_sq = wp.max(wp.length_sq(slope), 1.0e-20)
    return (change - slope * (wp.dot(change, slope) / speed_sq)) / speed_sq


@wp.func
def nearest_on(leg: Leg, point: wp.vec3) -> float:
    t, best, k = float(0.0), float(wp.inf), int(0)
    while k <= _SAMPLES:  # a for loop would be unrolled
        gap = wp.length_sq(point_on(leg, float(k) / float(_SAMPLES)) - point)
        if gap < best:
            t, best = float(k) / float(_SAMPLES), float(gap)
        k += 1
    slope = slope_of(leg, t)
    shift = wp.dot(point - point_on(leg, t), slope) / wp.max(wp.length_sq(slope), 1.0e-20)
    return wp.clamp(t + wp.clamp(shift * float(_SAMPLES), -0.5, 0.5) / float(_SAMPLES), 0.0, 1.0)
