"""The single-track car: its parameters, and its equations of motion."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Self

import warp as wp

from track_gen.knobs import KnobGroup, Values, knob
from track_gen.sim._body import GRAVITY
from track_gen.sim._settings import similar

SLIP_SPEED = 0.5
"""Slower than this, and in reverse, the wheels roll where they point."""
_LINEAR, ANGLE = 0, 0  # as kernels see the choices
_LONGEST_STEP, _MOST_STIFFNESS = 0.01, 1.5  # Runge-Kutta is stable up to 2.78
_MOST_SUBSTEPS = 64.0


@dataclass(kw_only=True)
class CarParams(KnobGroup, title="Car"):
    """A car in SI units; by default the F1TENTH one."""

    mass: float = knob(3.74, "Mass.", above=0.0, unit="kg")
    inertia: float = knob(0.04712, "Moment of inertia in yaw.", above=0.0, unit="kg m²")
    front_axle: float = knob(0.15875, "From the centre of mass forwards.", above=0.0, unit="m")
    rear_axle: float = knob(0.17145, "From the centre of mass backwards.", above=0.0, unit="m")
    mass_height: float = knob(0.074, "Height of the centre of mass.", low=0.0, unit="m")
    length: float = knob(0.58, "Length of the body.", above=0.0, unit="m")
    width: float = knob(0.31, "Width of the body.", above=0.0, unit="m")
    tyres: str = knob(
        "linear",
        "Side force grows without limit (linear), or saturates (pacejka).",
        choices=("linear", "pacejka"),
    )
    friction: float = knob(1.0489, "Grip: μ of linear tyres, and Pacejka's D.", above=0.0)
    front_stiffness: float = knob(4.718, "C of a linear front tyre, or Pacejka's B.", above=0.0)
    rear_stiffness: float = knob(5.4562, "The same at the rear.", above=0.0)
    tyre_shape: float = knob(
        1.38, "Pacejka's C.", above=0.0, high=2.0, when=lambda car: car.tyres == "pacejka"
    )
    tyre_curvature: float = knob(
        -0.58, "Pacejka's E.", low=-10.0, high=1.0, when=lambda car: car.tyres == "pacejka"
    )
    steering_input: str = knob(
        "angle", "What the first action asks for.", choices=("angle", "rate")
    )
    max_steering: float = knob(0.4189, "Steering lock.", above=0.0, high=1.2, unit="rad")
    max_steering_rate: float = knob(3.2, "Speed of the steering.", above=0.0, unit="rad/s")
    drive_force: float = knob(9.51 * 3.74, "Full throttle, and full brake.", above=0.0, unit="N")
    power_speed: float = knob(7.319, "Above it, drive falls as 1/speed.", above=0.0, unit="m/s")
    max_speed: float = knob(20.0, "Top speed.", above=0.0, unit="m/s")
    max_reverse_speed: float = knob(5.0, "Top speed backwards.", low=0.0, unit="m/s")
    rolling_resistance: float = knob(0.0, "Force against any motion.", low=0.0, unit="N")
    drag: float = knob(0.0, "Drag over speed squared.", low=0.0, unit="kg/m")
    downforce: float = knob(0.0, "Downforce over speed squared.", low=0.0, unit="kg/m")

    @property
    def turning_radius(self) -> float:
        """Of the rear axle, at full lock and a crawl."""
        return (self.front_axle + self.rear_axle) / math.tan(self.max_steering)

    def scaled(self, factor: float) -> Self:
        """The car that drives a track `factor` times the size in the same way."""
        return similar(self, factor)


CAR_MODELS: Mapping[str, CarParams] = MappingProxyType(
    {
        "f1tenth": CarParams(),
        # AMZ Racing's sample car in fssim. Its body, steering and speed limits are our choice.
        "formula-student": CarParams(
            mass=190.0,
            inertia=110.0,
            front_axle=0.765,
            rear_axle=0.765,
            mass_height=0.262,
            length=2.8,
            width=1.4,
            tyres="pacejka",
            friction=1.6,
            front_stiffness=12.56,
            rear_stiffness=12.56,
            max_steering=0.52,
            max_steering_rate=2.5,
            drive_force=5000.0,
            power_speed=40.0,
            max_speed=40.0,
            rolling_resistance=180.0,
            drag=0.7,
            downforce=1.9,
        ),
    }
)


@wp.struct
class Motion:
    """What is integrated. `moved` is along the ground, from where the step began."""

    moved: wp.vec2
    yaw: float
    yaw_rate: float
    slip: float
    speed: float
    steering: float


@wp.func
def tyre_slope(car: Values[CarParams]) -> wp.vec2:
    """Side force for a unit of load and of slip angle, front and rear, at small angles."""
    gain = car.friction * wp.where(int(car.tyres) == _LINEAR, 1.0, car.tyre_shape)
    return wp.vec2(car.front_stiffness, car.rear_stiffness) * gain


@wp.func
def _grip(car: Values[CarParams], stiffness: float, angle: float) -> float:
    x = stiffness * angle
    if int(car.tyres) == _LINEAR:
        return car.friction * x
    bent = x + car.tyre_curvature * (wp.atan(x) - x)
    return car.friction * wp.sin(car.tyre_shape * wp.atan(bent))


@wp.func
def axle_loads(car: Values[CarParams], speed: float, acceleration: float) -> wp.vec2:
    weight = car.mass * GRAVITY + car.downforce * speed * speed
    front = weight * car.rear_axle - car.mass * acceleration * car.mass_height
    front = wp.clamp(front / (car.front_axle + car.rear_axle), 0.0, weight)
    return wp.vec2(front, weight - front)


@wp.func
def _speed_after(
    car: Values[CarParams], speed: float, throttle: float, pull: float, h: float
) -> float:
    """`pull` is gravity's along the heading. Resistance stops a car, and never reverses it."""
    drive = throttle * car.drive_force
    if speed > car.power_speed:
        drive = wp.min(drive, car.drive_force * car.power_speed / speed)
    free = speed + h * (drive / car.mass + pull)
    loss = h * (car.rolling_resistance + car.drag * speed * speed) / car.mass
    slowed = wp.sign(free) * wp.max(wp.abs(free) - loss, 0.0)
    return wp.clamp(slowed, -car.max_reverse_speed, car.max_speed)


@wp.func
def _rates(
    car: Values[CarParams], loads: wp.vec2, speed: float, steering: float, turning: wp.vec3
) -> wp.vec3:
    """The derivative of `turning`: yaw, yaw rate and slip angle."""
    bend = turning.y / speed
    front = loads.x * _grip(car, car.front_stiffness, steering - turning.z - car.front_axle * bend)
    rear = loads.y * _grip(car, car.rear_stiffness, car.rear_axle * bend - turning.z)
    torque = car.front_axle * front - car.rear_axle * rear
    return wp.vec3(turning.y, torque / car.inertia, (front + rear) / (car.mass * speed) - turning.y)


@wp.func
def _substep(
    car: Values[CarParams], was: Motion, action: wp.vec2, pull: float, h: float, slipping: bool
) -> Motion:
    now = Motion()
    turn = car.max_steering_rate * h
    change = action.x * turn
    if int(car.steering_input) == ANGLE:
        change = wp.clamp(action.x * car.max_steering - was.steering, -turn, turn)
    now.steering = wp.clamp(was.steering + change, -car.max_steering, car.max_steering)
    halfway = _speed_after(car, was.speed, action.y, pull, 0.5 * h)
    now.speed = _speed_after(car, was.speed, action.y, pull, h)
    if car.drag > 0.0 or was.speed > car.power_speed:  # then the force depends on the speed
        gained = _speed_after(car, halfway, action.y, pull, h) - halfway
        if was.speed * now.speed > 0.0 and now.speed < car.max_speed:
            now.speed = wp.clamp(was.speed + gained, -car.max_reverse_speed, car.max_speed)
    speed, steering = 0.5 * (was.speed + now.speed), 0.5 * (was.steering + now.steering)
    wheelbase = car.front_axle + car.rear_axle
    course = float(0.0)
    if slipping and now.speed > 0.5 * SLIP_SPEED:
        loads = axle_loads(car, speed, (now.speed - was.speed) / h - pull)
        start = wp.vec3(was.yaw, was.yaw_rate, was.slip)
        k1 = _rates(car, loads, was.speed, was.steering, start)
        k2 = _rates(car, loads, speed, steering, start + k1 * (0.5 * h))
        k3 = _rates(car, loads, speed, steering, start + k2 * (0.5 * h))
        k4 = _rates(car, loads, now.speed, now.steering, start + k3 * h)
        end = start + (k1 + (k2 + k3) * 2.0 + k4) * (h / 6.0)
        now.yaw = end.x
        now.yaw_rate = end.y
        # Linear tyres never let go, so in a spin the angle would grow without bound.
        now.slip = wp.clamp(end.z, -0.5 * wp.pi, 0.5 * wp.pi)
        course = 0.5 * (was.yaw + was.slip + now.yaw + now.slip)
    else:
        bend, final = wp.tan(steering) / wheelbase, wp.tan(now.steering) / wheelbase
        now.yaw = was.yaw + speed * bend * h
        now.yaw_rate = now.speed * final
        now.slip = wp.atan(car.rear_axle * final)
        course = 0.5 * (was.yaw + now.yaw) + wp.atan(car.rear_axle * bend)
    now.moved = was.moved + wp.vec2(wp.cos(course), wp.sin(course)) * (speed * h)
    return now


@wp.func
def drive(car: Values[CarParams], start: Motion, action: wp.vec2, pull: float, dt: float) -> Motion:
    """`dt` later. Slip settles ever faster as a car slows, so the substeps shorten to match."""
    now = start
    steps = wp.ceil(dt / _LONGEST_STEP - 1.0e-3)
    h = dt / wp.max(steps, 1.0)
    slope = tyre_slope(car)
    arm = wp.max(car.front_axle, car.rear_axle)
    mobility = wp.max(slope.x, slope.y) * wp.max(1.0 / car.mass, arm * arm / car.inertia)
    for _ in range(wp.max(int(steps), 1)):
        weight = car.mass * GRAVITY + car.downforce * now.speed * now.speed
        slowest = wp.max(now.speed - h * car.drive_force / car.mass, 0.5 * SLIP_SPEED)
        parts = wp.ceil(h * mobility * weight / (slowest * _MOST_STIFFNESS))
        # Tyres too stiff to integrate hardly slip at all.
        slipping = now.speed >= SLIP_SPEED and parts <= _MOST_SUBSTEPS
        parts = wp.where(slipping, wp.max(parts, 1.0), 1.0)
        for _part in range(int(parts)):
            now = _substep(car, now, action, pull, h / parts, slipping)
    return now
