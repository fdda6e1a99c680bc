"""The metrics of a gate course, flown in straight legs from gate to gate.

Where it has a guide, its turns and slopes are those of the legs by way of the via points. Without
one, the leg between two stacked gates goes by way of a point ahead of them.
"""

import warp as wp

from track_gen._src.geometry.planar import plan
from track_gen._src.study.metrics.stations import (
    CORNER_TURN,
    Sheet,
    Station,
    leave_blank,
    length_and_compactness,
    shared_scores,
    sign_shape,
    survey,
)

_STACKED = 0.01  # the most run, for its rise, of a leg between two gates on one spot


@wp.struct
class Gates:
    position: wp.array2d[wp.vec3]
    half_size: wp.array2d[float]
    forward: wp.array2d[wp.vec3]
    via: wp.array2d[wp.vec3]
    via_forward: wp.array2d[wp.vec3]
    """This and `via` are empty if the source has no guide."""
    count: wp.array[int]


@wp.func
def _longest_straight(stations: wp.array[Station], n: int) -> float:
    """Legs join where a gate is no corner. Twice round, so that the start cuts no run."""
    longest, run = float(0.0), float(0.0)
    for k in range(2 * n):
        here = stations[k % n]
        run = here.edge + wp.where(wp.abs(here.turn) < CORNER_TURN, run, 0.0)
        longest = wp.max(longest, run)
    return longest


@wp.func
def _narrowest_gap(centres: wp.array[wp.vec3], halves: wp.array[float], n: int) -> float:
    """Two passes of one frame have none."""
    least = float(wp.inf)
    for i in range(n):
        for j in range(i + 1, n):
            apart = wp.length(centres[i] - centres[j])
            if apart >= 1.0e-4 * halves[i]:
                least = wp.min(least, apart - halves[i] - halves[j])
    return least


@wp.kernel(enable_backward=False)
def measure_gates(first: int, gates: Gates, sheet: Sheet) -> None:
    e = first + wp.tid()
    n, stations = wp.clamp(gates.count[e], 0, gates.position.shape[1]), sheet.stations[e]
    outline = length_and_compactness(gates.position[e], n)
    if n < 3 or not wp.isfinite(outline):
        leave_blank(sheet, e)
        return
    m = int(0)
    for i in range(n):
        station = Station()
        station.point = gates.position[e, i]
        station.half_width = gates.half_size[e, i]
        stations[m] = station
        m += 1
        leg = gates.position[e, (i + 1) % n] - station.point
        if gates.via.shape[0] > 0 and wp.length_sq(gates.via_forward[e, i]) > 0.5:
            station.point = gates.via[e, i]
            stations[m] = station
            m += 1
        elif wp.length(plan(leg)) < _STACKED * wp.abs(leg.z):  # flown as a split-S
            station.point += 0.5 * (leg + gates.forward[e, i] * wp.abs(leg.z))
            stations[m] = station
            m += 1
    lap = survey(stations, m, False)
    scores = shared_scores(
        stations, m, wp.vec3(outline.x, outline.y, wp.where(m > n, lap, outline.z)), False
    )
    scores.gates = float(n)
    scores.clearance = _narrowest_gap(gates.position[e], gates.half_size[e], n)
    for i in range(m):
        scores.corners += wp.where(wp.abs(stations[i].turn) >= CORNER_TURN, 1.0, 0.0)
    scores.straight_frac = 1.0 - scores.corners / float(m)
    scores.longest_straight = wp.min(_longest_straight(stations, m), lap)
    sheet.scores[e] = scores
    sign_shape(stations, m, lap, outline.y, sheet.signature[e])
