"""Pure pursuit of the centerline, at a speed from which every corner ahead can be made."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import HasCenterline
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.geometry.road import (
    Place,
    Road,
    advance,
    center_at,
    next_section,
    place_on,
    span,
    turn_along,
)
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.agents import agents_in
from track_gen._src.sim.pilots.car_foresight import CarForesight
from track_gen._src.sim.pilots.controls import gravity_on, set_controls
from track_gen._src.sim.pilots.line_driving import drive_line
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import beat_of, tyre_slope
from track_gen._src.sim.vehicles.car_step import CarState
from track_gen._src.sim.vehicles.speed_control import ask_for_speed

# Shares of the tyres' grip. Harder braking unloads the rear, and the car may then spin.
_CORNERING, _BRAKING, _DRIVING = 0.5, 0.25, 0.4
_TOP_SPEED = 4.5
"""In units of sqrt(g * wheelbase)."""


@wp.func
def _top_speed(car: Values[CarParams]) -> float:
    return wp.min(_TOP_SPEED * GRAVITY * beat_of(car), car.max_speed)


@wp.func
def _cornering_speed_sq(road: Road, i: int, grip: float) -> float:
    return _CORNERING * grip * wp.max(span(road, i), 1.0e-9) / wp.max(turn_along(road, i), 1.0e-9)


@wp.func
def brisk_lap(road: Road, car: Values[CarParams]) -> float:
    """About how many seconds the autopilot takes for a lap."""
    grip, force = car.friction * GRAVITY, wp.max(car.drive_force - car.rolling_resistance, 1.0e-9)
    top = wp.min(_top_speed(car), wp.sqrt(force / wp.max(car.drag, 1.0e-20)))
    time = top / wp.min(_DRIVING * grip, force / car.mass)
    for i in range(road.n):
        speed = wp.min(wp.sqrt(_cornering_speed_sq(road, i, grip)), top)
        time += span(road, i) / speed
    return time


@wp.func
def _safe_speed(road: Road, here: Place, grip: float, top: float) -> float:
    braking, limit = 2.0 * _BRAKING * grip, float(top * top)
    i, distance = int(here.segment), float(-here.fraction * span(road, here.segment))
    for _ in range(road.n):
        allowed = _cornering_speed_sq(road, i, grip) + braking * wp.max(distance, 0.0)
        limit = wp.min(limit, allowed)
        distance += span(road, i)
        i = next_section(road, i)
        if braking * distance > limit:
            break
    return wp.sqrt(limit)


@wp.func
def _steering_for(car: Values[CarParams], bend: float, speed: float, yaw_rate: float) -> float:
    wheelbase, slope = car.front_axle + car.rear_axle, tyre_slope(car)
    understeer = (1.0 / slope.x - 1.0 / slope.y) * speed * speed / GRAVITY
    turning = yaw_rate / wp.max(speed, 0.5 * wp.sqrt(GRAVITY * wheelbase))
    return wp.atan(wheelbase * bend) + understeer * bend + 0.3 * wheelbase * (bend - turning)


@wp.kernel(enable_backward=False)
def _drive(
    first: int,
    pace: float,
    dt: float,
    roads: Roads,
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    actions: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    road, car, speed = road_of(roads, e), cars[e], state.speed[e]
    if road.n == 0:
        actions[e, 0] = 0.0
        actions[e, 1] = 0.0
        return
    wheelbase, grip, beat = car.front_axle + car.rear_axle, car.friction * GRAVITY, beat_of(car)
    here = follow(road, place_on(state.segment[e], 0.0), state.position[e])
    reach = 1.2 * wheelbase + wp.abs(speed) * (dt + 0.6 * beat)
    aim = plan(center_at(road, advance(road, here, reach)) - state.position[e])
    course = state.yaw[e] + 0.5 * state.slip[e]
    aside = wp.dot(aim, left_of(wp.vec2(wp.cos(course), wp.sin(course))))
    angle = _steering_for(car, 2.0 * aside / wp.length_sq(aim), speed, state.yaw_rate[e])
    wanted = pace * _safe_speed(road, here, grip, _top_speed(car))
    push = (wanted - speed) / wp.max(0.5 * beat, dt)
    push = wp.clamp(push, -1.3 * _BRAKING * grip * wp.max(pace * pace, 1.0), _DRIVING * grip)
    set_controls(actions, e, car, state, angle, push - gravity_on(state, e).x, dt)


class CarAutopilot(Autopilot):
    """Laps the car's track. At a `pace` of 1 it follows the centerline, corners on half the grip,
    and sees no obstacles.

    Args:
        line: Racing lines of the car's tracks, read in place, to follow at their own speeds
            instead. `CarParams.limits` gives limits for a line that it can hold.
    """

    def __init__(self, car: Car, pace: float = 1.0, line: RacingLine | None = None) -> None:
        if not isinstance(car, Car) or car.track is None:
            raise ValueError(f"car must be a Car that was given a track; got {car!r:.60}")
        super().__init__(car, pace)
        state = on_device(CarState, car.state)
        if car._delay:
            self._before.append(foresight := CarForesight(car, car._delay.queue))
            state = on_device(CarState, foresight.state)
        if car.parameters.control == "speed":
            self._after = [car._job(ask_for_speed, car._table.array, car.dt, state, self.actions)]
        seen = car._roads, car._table.array, state
        args = [self.pace, car.dt, *seen, self.actions]
        if line is not None:
            if not isinstance(line, RacingLine):
                raise TypeError(f"line must be a RacingLine or None; got {line!r:.60}")
            agents, tracks = agents_in(car.scene), len(car.track.length)
            if (layout := line.layout).num_envs != tracks or layout.device != car.device:
                raise ValueError(
                    f"line must have {tracks} envs on {car.device}; "
                    f"got {layout.num_envs} on {layout.device}"
                )
            args += [
                roads_of(line, layout, HasCenterline, agents=agents),
                on_device(RacingLine, line),
            ]
        self._act = loaded_job(
            _drive if line is None else drive_line, car.num_envs, args, car.device
        )
