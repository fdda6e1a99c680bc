"""The metrics of a gate course, flown in straight legs from gate to gate."""

import warp as wp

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


@wp.struct
class Gates:
    position: wp.array2d[wp.vec3]
    half_size: wp.array2d[float]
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


@wp.kernel(enable_backward=False)
def measure_gates(first: int, gates: Gates, sheet: Sheet) -> None:
    e = first + wp.tid()
    n, stations = wp.clamp(gates.count[e], 0, gates.position.shape[1]), sheet.stations[e]
    outline = length_and_compactness(gates.position[e], n)
    if n < 3 or not wp.isfinite(outline):
        leave_blank(sheet, e)
        return
    for i in range(n):
        station = Station()
        station.point = gates.position[e, i]
        station.half_width = gates.half_size[e, i]
        stations[i] = station
    lap = survey(stations, n)
    scores = shared_scores(stations, n, outline)
    scores.gates = float(n)
    scores.clearance = wp.inf
    for i in range(n):
        a = stations[i]
        scores.corners += wp.where(wp.abs(a.turn) >= CORNER_TURN, 1.0, 0.0)
        for j in range(i + 1, n):
            gap = wp.length(a.point - stations[j].point) - a.half_width - stations[j].half_width
            scores.clearance = wp.min(scores.clearance, gap)
    scores.straight_frac = 1.0 - scores.corners / float(n)
    scores.longest_straight = wp.min(_longest_straight(stations, n), lap)
    sheet.scores[e] = scores
    sign_shape(stations, n, lap, outline.y, sheet.signature[e])
