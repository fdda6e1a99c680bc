"""A racing line through gates, and how it is read off the solved spline."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import per_point
from track_gen._src.runtime.raceline.flight.costs import Lap
from track_gen._src.runtime.raceline.flight.spline import position_on, velocity_on
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import nowhere

POINTS_PER_SPAN = 3


@dataclass(eq=False)
class FlightLine(RacingLine):
    """A `RacingLine` through gates. Its points are evenly spaced in time, from gate 0 on."""

    acceleration: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` in m/s² in the world frame. The thrust gives this, less gravity."""
    last_gate: wp.array[int] = per_point(wp.int32, -1)
    """`[num_envs * stride]` the gate that was passed last at each point, and -1 in unused slots."""


@wp.func
def erase_from(line: OnDevice[FlightLine], start: int, end: int) -> None:
    for slot in range(start, end):
        line.center[slot] = nowhere()
        line.tangent[slot] = nowhere()
        line.acceleration[slot] = nowhere()
        line.arclen[slot] = wp.nan
        line.curvature[slot] = wp.nan
        line.speed[slot] = wp.nan
        line.time[slot] = wp.nan
        line.last_gate[slot] = -1


@wp.func
def nearest_point(line: OnDevice[FlightLine], base: int, count: int, point: wp.vec3) -> int:
    nearest, least = int(0), float(wp.inf)
    for k in range(count):
        apart = wp.length_sq(line.center[base + k] - point)
        if apart < least:
            nearest, least = int(k), float(apart)
    return nearest


@wp.func
def write_points(
    line: OnDevice[FlightLine], base: int, lap: Lap, gates: int, origin: wp.vec3
) -> float:
    """Returns the line's length."""
    total, gate, home, last = wp.float64(0.0), int(0), wp.vec3(), wp.vec3()
    for k in range(lap.n * POINTS_PER_SPAN):
        since = float(k) / float(POINTS_PER_SPAN)
        place = lap.passes[0] + since
        while gate + 1 < gates and lap.passes[gate + 1] <= place:
            gate += 1
        span, u = lap.spans[(int(wp.floor(place)) + 4 * lap.n) % lap.n], place - wp.floor(place)
        point, velocity = position_on(span, u), velocity_on(span, u) / lap.step
        acceleration = (span.acceleration + span.jerk * u) / (lap.step * lap.step)
        if k == 0:
            home, last = wp.vec3(point), wp.vec3(point)
        total += wp.float64(wp.length(point - last))
        last = point
        speed = wp.length(velocity)
        tangent = wp.normalize(wp.where(speed > 0.0, velocity, acceleration))
        line.center[base + k] = origin + point
        line.tangent[base + k] = tangent
        line.acceleration[base + k] = acceleration
        line.arclen[base + k] = float(total)
        line.curvature[base + k] = wp.length(wp.cross(tangent, acceleration)) / (
            speed * speed + 1.0e-12
        )
        line.speed[base + k] = speed
        line.time[base + k] = since * lap.step
        line.last_gate[base + k] = gate
    return float(total) + wp.length(home - last)
