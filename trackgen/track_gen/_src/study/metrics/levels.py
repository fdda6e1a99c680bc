"""What is measured otherwise on a road that is banked or crosses itself."""

import warp as wp

from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import cross2, plan
from track_gen._src.study.metrics.stations import Station

_ACROSS = 5  # points of each cross-section that look for a road above or below


@wp.func
def steepest_bank(stations: wp.array[Station], m: int) -> wp.vec2:
    """The greatest bank, and its greatest change for each metre, in degrees."""
    most = wp.vec2()
    for i in range(m):
        here, bank = stations[i], wp.atan(stations[i].cross_slope)
        change = wp.abs(wp.atan(stations[after(i, m)].cross_slope) - bank)
        most = wp.max(
            most, wp.vec2(wp.abs(bank), wp.where(here.edge > 0.0, change / here.edge, 0.0))
        )
    return wp.vec2(wp.degrees(most.x), wp.degrees(most.y))


@wp.func
def area_of_lobes(stations: wp.array[Station], m: int) -> float:
    """Every lobe counts, whichever way it is driven round. An open road is closed by a chord."""
    origin, twice = plan(stations[0].point), float(0.0)
    for i in range(m - 1):
        start, end = plan(stations[i].point), plan(stations[i + 1].point)
        middle, rightward = 0.5 * (start + end), wp.vec2(end.y - start.y, start.x - end.x)
        winding = int(0)  # of the road about a point just to the right of this edge
        for j in range(m):
            a, b = plan(stations[j].point) - middle, plan(stations[after(j, m)].point) - middle
            leftward = cross2(rightward, b) > 0.0
            if (
                j != i
                and (cross2(rightward, a) > 0.0) != leftward
                and (cross2(a, b) > 0.0) == leftward
            ):
                winding += wp.where(leftward, 1, -1)
        twice += wp.where(winding < 0, -1.0, 1.0) * cross2(start - origin, end - origin)
    return wp.abs(0.5 * twice)


@wp.func
def least_headroom(stations: wp.array[Station], m: int, way_round: float) -> float:
    """The least height between two surfaces at one place, or NaN. An open road has no way round."""
    least = float(wp.inf)
    for i in range(m):
        here = stations[i]
        for j in range(m):
            a, b = stations[j], stations[after(j, m)]
            reach, one_way = here.half_width + a.half_width + a.edge, wp.abs(a.arc - here.arc)
            if a.edge == 0.0 or wp.min(one_way, way_round - one_way) < 2.0 * reach:
                continue
            if wp.length(plan(a.point - here.point)) > reach:
                continue
            along = plan(b.point - a.point) / a.edge
            for k in range(_ACROSS):
                left = here.half_width * (2.0 * float(k) / float(_ACROSS - 1) - 1.0)
                offset = plan(here.point - a.point) + here.leftward * left
                t, aside = wp.dot(offset, along) / a.edge, cross2(along, offset)
                if (
                    t >= 0.0
                    and t <= 1.0
                    and wp.abs(aside) <= wp.lerp(a.half_width, b.half_width, t)
                ):
                    theirs = wp.lerp(a.point.z, b.point.z, t)
                    theirs += aside * wp.lerp(a.cross_slope, b.cross_slope, t)
                    least = wp.min(least, wp.abs(here.point.z + left * here.cross_slope - theirs))
    return wp.where(wp.isfinite(least), least, wp.nan)
