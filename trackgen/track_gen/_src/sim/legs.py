"""The curve from each gate to the next, which meets both of them squarely."""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.guide import Arc, arc_between, arc_point, arc_velocity, cubic
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.shared.gates import has_via
from track_gen._src.runtime.shared.records import OnDevice

_SAMPLES = 12


@wp.func
def _run_up(forward: wp.vec3, half: float, chord: wp.vec3) -> wp.vec3:
    """A gate that stands edge-on to the leg needs a wider swing to clear its post."""
    askew = wp.min(1.0 - wp.dot(forward, wp.normalize(chord)), 1.0)
    return forward * (wp.length(chord) + 14.0 * half * askew * askew)


@wp.func
def leg_to(gates: OnDevice[GateSequence], base: int, n: int, gate: int) -> Arc:
    i, j = base + before(gate, n), base + gate
    chord = gates.position[j] - gates.position[i]
    leave = _run_up(gates.forward[i], gates.half_size[i], chord)
    arrive = _run_up(gates.forward[j], gates.half_size[j], chord)
    return cubic(gates.position[i], leave, gates.position[j], arrive)


@wp.func
def piece_to(gates: OnDevice[GateSequence], base: int, n: int, gate: int, last: bool) -> Arc:
    """The first or the `last` arc of the guide to `gate`; without a guide, the whole leg."""
    i, j = base + before(gate, n), base + gate
    if not has_via(gates, i):
        return leg_to(gates, base, n, gate)
    via, through = gates.via[i], gates.via_forward[i]  # type: ignore[index]
    if last:
        return arc_between(via, through, gates.position[j], gates.forward[j])
    return arc_between(gates.position[i], gates.forward[i], via, through)


@wp.func
def bend_of(leg: Arc, t: float) -> wp.vec3:
    """Towards the inside of the curve, as long as its curvature."""
    slope, change = arc_velocity(leg, t), 2.0 * leg.square + 6.0 * t * leg.cube
    speed_sq = wp.max(wp.length_sq(slope), 1.0e-20)
    return (change - slope * (wp.dot(change, slope) / speed_sq)) / speed_sq


@wp.func
def nearest_on(leg: Arc, point: wp.vec3) -> float:
    t, best, k = float(0.0), float(wp.inf), int(0)
    while k <= _SAMPLES:  # a for loop would be unrolled
        gap = wp.length_sq(arc_point(leg, float(k) / float(_SAMPLES)) - point)
        if gap < best:
            t, best = float(k) / float(_SAMPLES), float(gap)
        k += 1
    slope = arc_velocity(leg, t)
    shift = wp.dot(point - arc_point(leg, t), slope) / wp.max(wp.length_sq(slope), 1.0e-20)
    return wp.clamp(t + wp.clamp(shift * float(_SAMPLES), -0.5, 0.5) / float(_SAMPLES), 0.0, 1.0)
