"""Where a drone is on its racing line, and what the line does from there on."""

import warp as wp

from track_gen._src.geometry.loops import before
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.shared.records import OnDevice

_REACTION = 0.15  # the seconds that turn a difference of velocity into one of position


@wp.struct
class Path:
    """One env's line. A place on it is a point's index plus a fraction, in any lap."""

    center: wp.array[wp.vec3]
    tangent: wp.array[wp.vec3]
    speed: wp.array[float]
    acceleration: wp.array[wp.vec3]
    last_gate: wp.array[int]
    base: int
    count: int
    interval: float
    """The seconds from one point to the next."""


@wp.struct
class Motion:
    position: wp.vec3
    velocity: wp.vec3
    acceleration: wp.vec3


@wp.func
def path_of(line: OnDevice[FlightLine], e: int) -> Path:
    path = Path()
    path.center = line.center
    path.tangent = line.tangent
    path.speed = line.speed
    path.acceleration = line.acceleration
    path.last_gate = line.last_gate
    path.base = e * (line.speed.shape[0] // line.count.shape[0])
    path.count = line.count[e]
    path.interval = line.lap_time[e] / float(path.count)
    return path


@wp.func
def motion_at(path: Path, place: float) -> Motion:
    whole = wp.floor(place)
    k = (int(whole) % path.count + path.count) % path.count
    i, j, u = path.base + k, path.base + (k + 1) % path.count, place - whole
    motion = Motion()
    motion.acceleration = wp.lerp(path.acceleration[i], path.acceleration[j], u)
    motion.velocity = wp.lerp(path.tangent[i] * path.speed[i], path.tangent[j] * path.speed[j], u)
    sag = motion.acceleration * (0.5 * u * (1.0 - u) * path.interval * path.interval)
    motion.position = wp.lerp(path.center[i], path.center[j], u) - sag
    return motion


@wp.func
def first_after(path: Path, gate: int) -> int:
    """The first point that is beyond `gate`, or `count`."""
    low, high = int(0), int(path.count)
    while low < high:
        middle = (low + high) // 2
        if path.last_gate[path.base + middle] < gate:
            low = middle + 1
        else:
            high = middle
    return low


@wp.func
def place_before(path: Path, gates: int, due: int, position: wp.vec3, velocity: wp.vec3) -> float:
    """The nearest place on the way to gate `due`.

    The heading counts too, to tell the way in from the way out where the line doubles back.
    """
    last = before(due, gates)
    start, end = first_after(path, last) - 1, first_after(path, last + 1)
    nearest, least = int(start), float(wp.inf)
    for k in range(start, end + 1):
        i = path.base + (k + path.count) % path.count
        along = wp.clamp(wp.dot(velocity, path.tangent[i]), 0.0, 1.5 * path.speed[i])
        astray = (velocity - path.tangent[i] * along) * _REACTION
        apart = wp.length_sq(position - path.center[i]) + wp.length_sq(astray)
        if apart < least:
            nearest, least = int(k), float(apart)
    # Where the line all but stops, only the velocity says how far along the drone is.
    at = motion_at(path, float(nearest))
    heed = (
        _REACTION
        * _REACTION
        * wp.exp(
            -wp.length_sq(at.velocity)
            / (wp.length_sq(at.acceleration) * _REACTION * _REACTION + 1.0e-20)
        )
    )
    lead = wp.dot(position - at.position, at.velocity) + heed * wp.dot(
        velocity - at.velocity, at.acceleration
    )
    lead /= wp.length_sq(at.velocity) + heed * wp.length_sq(at.acceleration) + 1.0e-20
    return float(nearest) + wp.clamp(lead / path.interval, -1.0, 1.0)
