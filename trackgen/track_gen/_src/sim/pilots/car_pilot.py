"""Pure pursuit of the centerline, at a speed from which every corner ahead can be made."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import HasCenterline
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import cross2, left_of, plan
from track_gen._src.geometry.road import (
    Place,
    Road,
    advance,
    center_ahead,
    center_at,
    half_width_at,
    is_at_finish,
    next_section,
    overrun,
    place_on,
    segment_count,
    span,
    turn_along,
)
from track_gen._src.geometry.traction import center_slope, fastest_square, traction_on
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import agents_in
from track_gen._src.sim.pilots.car_foresight import CarForesight
from track_gen._src.sim.pilots.controls import gravity_on, set_controls
from track_gen._src.sim.pilots.line_driving import Detour, drive_line
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import beat_of, tyre_slope
from track_gen._src.sim.vehicles.car_step import CarState
from track_gen._src.sim.vehicles.prefetching import prefetch_coming
from track_gen._src.sim.vehicles.speed_control import ask_for_speed

# Shares of the tyres' grip. Harder braking unloads the rear, and the car may then spin.
_CORNERING, _BRAKING, _DRIVING = 0.5, 0.25, 0.4
_CREST_FEAR = 2.0  # a crest is taken as so much sharper, so that half of the load is left
_SLOWEST = 0.1  # of the grip: what it corners with where the camber leaves nothing
_TOP_SPEED = 4.5
"""In units of sqrt(g * wheelbase)."""


@wp.func
def _top_speed(car: Values[CarParams]) -> float:
    return wp.min(_TOP_SPEED * GRAVITY * beat_of(car), car.max_speed)


@wp.func
def _cornering_speed_sq(road: Road, i: int, grip: float) -> float:
    run, j = wp.max(span(road, i), 1.0e-9), next_section(road, i)
    on_the_level = _CORNERING * grip * run / wp.max(turn_along(road, i), 1.0e-9)
    rear, front = center_slope(road, i), center_slope(road, j)
    if rear == wp.vec2() and front == wp.vec2():
        return on_the_level
    first, second = wp.normalize(plan(road.tangent[i])), wp.normalize(plan(road.tangent[j]))
    bend = cross2(first, second) / (run * wp.max(wp.length(plan(road.tangent[i])), 0.1))
    ahead = wp.normalize(first + second)
    traction = traction_on(0.5 * (rear + front), (front - rear) / run, ahead, bend)
    hollow = traction.load[1]
    traction.load = wp.vec2(traction.load[0], wp.min(hollow, _CREST_FEAR * hollow))
    crawl = wp.min(_SLOWEST * on_the_level, _SLOWEST * GRAVITY / wp.max(-hollow, 1.0e-9))
    crawl = wp.min(crawl, grip * half_width_at(road, place_on(i, 0.5)))
    return wp.max(fastest_square(traction, _CORNERING * grip / GRAVITY, 0.0), crawl)


@wp.func
def brisk_lap(road: Road, car: Values[CarParams]) -> float:
    """About how many seconds the autopilot takes for a lap."""
    grip, force = car.friction * GRAVITY, wp.max(car.drive_force - car.rolling_resistance, 1.0e-9)
    top = wp.min(_top_speed(car), wp.sqrt(force / wp.max(car.drag, 1.0e-20)))
    time = top / wp.min(_DRIVING * grip, force / car.mass)
    for i in range(segment_count(road)):
        speed = wp.min(wp.sqrt(_cornering_speed_sq(road, i, grip)), top)
        time += span(road, i) / speed
    return time


@wp.func
def _safe_speed(road: Road, here: Place, grip: float, top: float) -> float:
    """0 beyond the finish, though it does not slow down for that."""
    if is_at_finish(road, here):
        return 0.0
    braking, limit, height = 2.0 * _BRAKING * grip, float(top * top), center_at(road, here).z
    i, distance = int(here.segment), float(-here.fraction * span(road, here.segment))
    for _ in range(segment_count(road) - wp.where(road.open, i, 0)):
        shed = braking * wp.max(distance, 0.0)
        shed -= wp.clamp(2.0 * GRAVITY * (height - road.center[i].z), 0.0, 0.8 * shed)
        if shed > limit:
            break
        limit = wp.min(limit, _cornering_speed_sq(road, i, grip) + shed)
        distance += span(road, i)
        i = next_section(road, i)
    return wp.sqrt(limit)


@wp.func
def _steering_for(
    car: Values[CarParams], bend: float, speed: float, yaw_rate: float, downhill: float
) -> float:
    """`downhill` is gravity's pull to the left."""
    wheelbase, slope = car.front_axle + car.rear_axle, tyre_slope(car)
    understeer = (1.0 / slope.x - 1.0 / slope.y) * speed * speed / GRAVITY
    turning = yaw_rate / wp.max(speed, 0.5 * wp.sqrt(GRAVITY * wheelbase))
    angle = wp.atan(wheelbase * bend) + understeer * bend + 0.3 * wheelbase * (bend - turning)
    return angle - (1.0 / slope.x - 1.0 / slope.y) * downhill / GRAVITY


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
    prefetch_coming(roads, e, state.segment, 16)
    road, car, speed = road_of(roads, e), cars[e], state.speed[e]
    if road.n == 0:
        actions[e, 0] = 0.0
        actions[e, 1] = 0.0
        return
    wheelbase, grip, beat = car.front_axle + car.rear_axle, car.friction * GRAVITY, beat_of(car)
    here = follow(road, place_on(state.segment[e], 0.0), state.position[e])
    spot, gravity = plan(state.position[e]), gravity_on(state, e)
    reach = 1.2 * wheelbase + wp.abs(speed) * (dt + 0.6 * beat)
    aim = center_ahead(road, here, advance(road, here, reach), reach + overrun(road, here, spot))
    aim -= spot
    course = state.yaw[e] + 0.5 * state.slip[e]
    aside = wp.dot(aim, left_of(wp.vec2(wp.cos(course), wp.sin(course))))
    bend = 2.0 * aside / wp.length_sq(aim)
    angle = _steering_for(car, bend, speed, state.yaw_rate[e], gravity.y)
    wanted = pace * _safe_speed(road, here, grip, _top_speed(car))
    push = (wanted - speed) / wp.max(0.5 * beat, dt)
    push = wp.clamp(push, -1.3 * _BRAKING * grip * wp.max(pace * pace, 1.0), _DRIVING * grip)
    set_controls(actions, e, car, state, angle, push - gravity.x, dt)


class CarAutopilot(Autopilot):
    """Laps the car's track. At a `pace` of 1 it follows the centerline, corners on half the grip,
    and sees no obstacles. It slows down for crests, and stops after an open road's finish.

    Args:
        line: Racing lines of the car's tracks, read in place, to follow at their own speeds
            instead. `CarParams.limits` gives limits for a line that it can hold.
    """

    _detours: wp.array[Detour] | None = None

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
        self._state = state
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
            paths = roads_of(line, layout, HasCenterline, agents=agents)
            self._line = paths, on_device(RacingLine, line)
            args += [*self._line, self._detours]
        self._act = loaded_job(
            _drive if line is None else drive_line, car.num_envs, args, car.device
        )
