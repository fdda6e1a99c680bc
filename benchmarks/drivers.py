"""Three unlike scripted drivers, which fail more often the more `daring` they are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import policy, sim

Rows = NDArray[Any]
_GRAVITY = 9.81
_RAYS, _FIELD = 31, 180.0


def preview(seen: Rows) -> Rows:
    """The eight points of the centerline ahead, as complex numbers in the car's frame."""
    return np.asarray(seen[:, 8:24:2] + 1j * seen[:, 9:24:2])


def bends(points: Rows) -> Rows:
    """The curvature at each of the six inner points."""
    legs = np.diff(points)
    spans = (abs(legs[:, 1:]) + abs(legs[:, :-1])) / 2
    return np.asarray(np.angle(legs[:, 1:] * legs[:, :-1].conj()) / np.maximum(spans, 1e-6))


def _corner_speed(car: sim.CarParams, seen: Rows, daring: float) -> Rows:
    points, grip = preview(seen), car.friction * _GRAVITY
    room = np.maximum(abs(points[:, 1:-1]) - 3 * car.length, 0)
    squares = daring * grip / np.maximum(abs(bends(points)), 1e-6) + 0.4 * grip * room
    return np.asarray(np.sqrt(np.minimum(squares.min(1), 12 * grip * car.length)))


def _controls(car: sim.CarParams, angle: Rows, wanted: Rows, speed: Rows) -> Rows:
    push = np.clip(4 * (wanted - speed) / (car.friction * _GRAVITY), -0.3, 0.3)
    throttle = push * car.friction * _GRAVITY * car.mass / car.drive_force
    return np.column_stack([angle / car.max_steering, throttle]).clip(-1, 1)


def pursuit(car: sim.CarParams, seen: Rows, daring: float) -> Rows:
    """Aims at a point ahead, and slows for the corners in its preview."""
    aim = preview(seen)[:, 2]
    angle = np.arctan((car.front_axle + car.rear_axle) * 2 * aim.imag / abs(aim) ** 2)
    return _controls(car, angle, _corner_speed(car, seen, daring), seen[:, 0])


def lane_keeper(car: sim.CarParams, seen: Rows, daring: float) -> Rows:
    """Steers by its offset and heading alone, and never slows."""
    wanted = np.full(len(seen), np.sqrt(4 * daring * car.friction * _GRAVITY * car.length))
    heading = np.arctan2(seen[:, 7], seen[:, 6])
    angle = -0.8 * heading - np.arctan(0.25 * seen[:, 4] / car.length)
    return _controls(car, angle, wanted, seen[:, 0])


def gap_follower(car: sim.CarParams, seen: Rows, daring: float) -> Rows:
    """Sees only its speed and a lidar, and heads for the open space."""
    ranges = np.minimum(seen[:, 4:], 10 * car.length)
    bearings = np.radians(np.linspace(-_FIELD / 2, _FIELD / 2, _RAYS))
    angle = 0.7 * (ranges**2 * bearings).sum(1) / (ranges**2).sum(1)
    ahead = ranges[:, _RAYS // 2]
    return _controls(car, angle, np.sqrt(daring * car.friction * _GRAVITY * ahead), seen[:, 0])


def driver(
    steer: Callable[[sim.CarParams, Rows, float], Rows], daring: float, vehicle: str
) -> policy.Policy:
    def act(seen: Rows) -> Rows:
        return steer(sim.CAR_MODELS[vehicle], seen, daring)

    act.__name__ = f"{steer.__name__} {daring:g}"
    env: dict[str, Any] = {"vehicle": vehicle}
    if steer is gap_follower:
        env |= {"observe": ("motion", "lidar"), "lidar": {"rays": _RAYS, "fov": _FIELD}}
    return policy.load_policy(act, env=env)
