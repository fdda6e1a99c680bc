"""The simulated vehicles of a drive or a race, and how the keys work them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import sim
from workbench.model.arrays import rotations
from workbench.model.batches.batch import Batch
from workbench.model.driving.drive import Hands
from workbench.model.driving.senses import parts_of

TO_SUIT = "to suit"
_GRAVITY = 9.81
_HAND_CORNERING, _HAND_POWER = 0.7, 0.3  # shares of the grip: a key is all or nothing
_HAND_TURN = 0.5  # in units of sqrt(g / opening)


def valid_courses(batch: Batch) -> Any:
    """An environment takes only valid courses. Stand-ins keep the numbers, and are not shown."""
    if not batch.valid.any():
        raise ValueError(f"no {batch.noun} is valid")
    return batch.part(np.where(batch.valid, np.arange(len(batch)), batch.valid.argmax()))


def new_env(
    batch: Batch, knobs: Any, laps: int | None = None, **arguments: Any
) -> sim.CarEnv | sim.DroneEnv:
    """For a car's or a drone's knobs. A `vehicle` among the `arguments` replaces their model."""
    courses, model = valid_courses(batch), "auto" if knobs.model == TO_SUIT else knobs.model
    vehicle = arguments.pop("vehicle", {"model": model})
    changes = {"action_delay": knobs.delay} if knobs.delay else {}
    if batch.is_gates:
        if knobs.wind or knobs.gusts:
            changes |= {"wind_speed": knobs.wind, "gust_speed": knobs.gusts}
        motion = {"sway": knobs.sway} if knobs.sway else None
        arguments |= {"parts": parts_of(batch), "gate_motion": motion}
    else:
        arguments["parts"] = parts_of(batch, knobs.edges)
    arguments["task"] = {
        "start": "line",
        "start_noise": 0.0,
        "end_on_contact": False,
        "max_laps": laps,
    }
    kind = sim.DroneEnv if batch.is_gates else sim.CarEnv
    return kind(courses, vehicle=vehicle | changes, new_courses=False, max_steps=None, **arguments)


def car_actions(env: sim.RaceEnv[Any], row: int, hands: Hands) -> tuple[float, float]:
    """The faster it goes, the less a key steers."""
    car, speed = env.vehicle.parameters, float(env.vehicle.state.speed.numpy()[row])
    grip, wheelbase = car.friction * _GRAVITY, car.front_axle + car.rear_axle
    safe = math.atan2(_HAND_CORNERING * grip * wheelbase, speed**2)
    steer = hands.steer * min(safe / car.max_steering, 1.0)
    if car.control == "speed":
        lag = car.braking_lag if hands.throttle * speed < 0 else car.speed_lag
        change = hands.throttle * _HAND_POWER * grip * max(lag, env.dt)
        return steer, (speed + change) / car.max_speed
    force = _HAND_POWER * grip * car.mass + car.rolling_resistance
    return steer, hands.throttle * force / car.drive_force


def drone_sticks(env: sim.RaceEnv[Any], row: int, hands: Hands, opening: float) -> NDArray[Any]:
    """The keys ask the autopilot for a velocity, as they would a camera drone."""
    x, y, _ = rotations(env.vehicle.state.orientation.numpy()[row])[0].tolist()
    speed = math.sqrt(_GRAVITY * opening)
    ahead = hands.throttle * speed / (math.hypot(x, y) or 1)
    turn = hands.steer * _HAND_TURN * speed / opening
    return np.array([ahead * x, ahead * y, 0.4 * hands.climb * speed, turn])
