"""The via point of each leg between two elements, which takes the guide round any obstacle."""

import warp as wp

from track_gen._src.generate.race.checks import CLEAR, half_leg, leg_fault
from track_gen._src.generate.race.elements import SLACK, Element, has_leads, lead_in
from track_gen._src.generate.race.layout import Brief, legs_cross
from track_gen._src.generate.stages.gate_frames import Gates
from track_gen._src.generate.venue.floor import Floor
from track_gen._src.geometry.guide import arc_between, arc_curvature, arc_point, arc_velocity
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import raised

_TRIES, _LOOKS = 40, 12
_TIGHTEST = 0.45  # the least radius of a leg's turns, in openings


@wp.func
def _goes_over(elements: wp.array[Element], n: int, i: int) -> bool:
    """Of two legs that cross, the later one climbs, unless an element sets its via point."""
    for j in range(n):
        is_set = has_leads(elements[j]) or has_leads(elements[after(j, n)])
        if j != i and (j < i or is_set) and legs_cross(elements, n, i, j):
            return True
    return False


@wp.func
def _is_gentle(gates: Gates, e: int, n: int, i: int, width: float) -> bool:
    """Also between two looks, where a cusp shows as a large turn over a short way."""
    half, tightest = int(0), _TIGHTEST * width
    while half < 2:  # for loops would be unrolled
        arc, look = half_leg(gates, e, n, i, half), int(0)
        point, along = wp.vec3(arc.start), wp.normalize(arc.leave)
        while look <= _LOOKS:
            t = float(look) / float(_LOOKS)
            here, onward = arc_point(arc, t), wp.normalize(arc_velocity(arc, t))
            if arc_curvature(arc, t) * tightest > 1.0:
                return False
            if wp.length(onward - along) * tightest > wp.length(here - point):
                return False
            point = here
            along = onward
            look += 1
        half += 1
    return True


@wp.func
def route(
    gates: Gates,
    e: int,
    n: int,
    i: int,
    floor: Floor,
    brief: Brief,
    elements: wp.array[Element],
    source: int,
    seed: int,
) -> bool:
    """Find the via point after gate `i`, the last of element `source`. Tells whether it did."""
    state, sizes, j = wp.rand_init(seed), brief.sizes, after(i, n)
    start, end = gates.position[e, i], gates.position[e, j]
    direct = arc_between(start, gates.forward[e, i], end, gates.forward[e, j])
    via, onward = arc_point(direct, 0.5), wp.normalize(arc_velocity(direct, 0.5))
    behind, ahead = elements[source], elements[after(source, brief.count)]
    lift, stray = float(0.0), 0.3 * wp.length(end - start) + sizes.width
    if has_leads(behind):
        via, onward = raised(behind.exit, behind.height), raised(behind.outward, 0.0)
        stray = 1.2 * sizes.width
    elif has_leads(ahead):
        via, onward, stray = lead_in(ahead), raised(ahead.ahead, 0.0), 1.2 * sizes.width
    elif _goes_over(elements, brief.count, source):
        lift = wp.min(1.4 * sizes.width, 0.25 * wp.length(end - start))
    clearance = 1.1 * SLACK * sizes.radius
    for attempt in range(_TRIES):
        boldness = wp.sqrt(float(attempt) / float(_TRIES))
        point = via + wp.sample_unit_sphere(state) * (stray * boldness)
        point.z = wp.clamp(point.z + lift * (1.0 - boldness), clearance, sizes.top - clearance)
        gates.via[e, i] = point
        gates.via_forward[e, i] = wp.normalize(
            onward + wp.sample_unit_sphere(state) * (0.4 * boldness)
        )
        if _is_gentle(gates, e, n, i, sizes.width):
            if leg_fault(gates, e, n, i, floor, brief.hall, sizes, SLACK * sizes.radius) == CLEAR:
                return True
    return False
