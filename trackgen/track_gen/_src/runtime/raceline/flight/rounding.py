"""Whether a leg goes round the gates at its two ends as the course's guide does.

It would often be quicker to dip backwards into an opening and fly out again, or to pass a flag on
the wrong side and reach for its opening. No pilot would call that the course.
"""

import warp as wp

from track_gen._src.geometry.gates import passage
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.raceline.flight.airspace import Airspace


@wp.func
def _round_gate(air: Airspace, gate: int, start: wp.vec3, end: wp.vec3) -> wp.vec2:
    opening, pole, turn = air.gates[gate], air.vias[gate].pole, float(0.0)
    a, b = opening.axes @ (start - opening.middle), opening.axes @ (end - opening.middle)
    way, _share = passage(a, b, opening.width, opening.half_height)
    if pole != 0.0:
        before, behind = a.y - pole, b.y - pole
        turn = wp.atan2(a.x * behind - before * b.x, a.x * b.x + before * behind)
    return wp.vec2(wp.where(way < 0, 1.0, 0.0), turn)


@wp.func
def rounding_of(air: Airspace, leg: int, start: wp.vec3, end: wp.vec3) -> wp.vec4:
    """For a straight piece of a leg, and each of the leg's gates: 1 if it goes backwards through
    the opening, and the angle that it sweeps round a flag's pole. A leg's pieces add up."""
    left = _round_gate(air, leg, start, end)
    due = _round_gate(air, after(leg, air.gate_count), start, end)
    return wp.vec4(left.x, left.y, due.x, due.y)


@wp.func
def is_guided(air: Airspace, leg: int) -> bool:
    return wp.length_sq(air.vias[leg].forward) > 0.0


@wp.func
def cuts_in(air: Airspace, leg: int, rounding: wp.vec4) -> int:
    """The ways in which a guided leg, from one gate's middle to the next, is unlike its guide."""
    extra, cuts = rounding - air.vias[leg].rounding, int(0)
    for end in range(2):
        cuts += wp.where(extra[2 * end] > 0.5, 1, 0)
        cuts += wp.where(wp.abs(extra[2 * end + 1]) > wp.pi, 1, 0)
    return cuts
