"""The single-track car's parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import warp as wp

from track_gen._src.core.knobs import Values, knob
from track_gen._src.core.knobs.held import WatchedKnobs, similar, values_of
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.shared.utility import check_positive

LINEAR, ANGLE, SPEED = 0, 0, 1  # as kernels see the choices
# Shares of the tyres' grip. Braking unloads the rear, and much more of it would spin the car.
_GRIP, DRIVING, BRAKING = 0.75, 0.55, 0.38
_Limits: Any = wp.types.vector(len(CarLimits.declared()), wp.float32)


@dataclass(kw_only=True)
class CarParams(WatchedKnobs, title="Car"):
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
        "Side force grows in a straight line up to the grip (linear), or in a curve (pacejka).",
        choices=("linear", "pacejka"),
    )
    friction: float = knob(1.0489, "Grip: an axle's most force over its load.", above=0.0)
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
    control: str = knob(
        "throttle", "What the second action asks for.", choices=("throttle", "speed")
    )
    speed_lag: float = knob(
        0.21,
        "Time constant of gaining the speed that is asked for.",
        low=0.0,
        unit="s",
        when=lambda car: car.control == "speed",
    )
    braking_lag: float = knob(
        0.053, "The same in slowing.", low=0.0, unit="s", when=lambda car: car.control == "speed"
    )
    action_delay: float = knob(0.0, "From an action to its effect.", low=0.0, high=2.0, unit="s")
    sensor_latency: float = knob(
        0.0, "The age of an environment's observations.", low=0.0, high=2.0, unit="s"
    )

    @property
    def turning_radius(self) -> float:
        """Of the rear axle, at full lock and a crawl."""
        return (self.front_axle + self.rear_axle) / math.tan(self.max_steering)

    def limits(self, road_width: float | None = None) -> CarLimits:
        """Limits for a line that the autopilot can hold, with something left for corrections.

        Args:
            road_width: At its narrowest, if that leaves little room for a margin.
        """
        room = math.inf if road_width is None else check_positive("road_width", road_width)
        values = usable_limits(values_of(self), room)
        return CarLimits(**{name: values[k] for k, name in enumerate(CarLimits.declared())})

    def scaled(self, factor: float) -> Self:
        """The car that drives a track `factor` times the size in the same way."""
        return similar(self, factor)


@wp.func
def usable_limits(car: Values[CarParams], road_width: float) -> _Limits:
    """The values of `CarParams.limits`, in the order of their fields."""
    grip, drag = car.friction * GRAVITY, wp.max(car.drag, 1.0e-20)
    force = 0.95 * wp.max(car.drive_force - car.rolling_resistance, 1.0e-6 * car.drive_force)
    power = force * car.power_speed
    # Drag may take half of the force, or of the power.
    top = wp.min(wp.sqrt(0.5 * force / drag), wp.pow(0.5 * power / drag, 1.0 / 3.0))
    top = wp.min(top, car.max_speed)
    drive = wp.min(DRIVING * grip, (force - drag * top * top) / car.mass)
    return _Limits(
        0.5 * car.width + wp.clamp(0.25 * (road_width - car.width), 0.0, 0.3 * car.length),
        _GRIP * grip,
        drive,
        wp.min(BRAKING * grip, force / car.mass),
        top,
        (power - drag * top * top * top) / (car.mass * drive),
        1.3 * (car.front_axle + car.rear_axle) / wp.tan(car.max_steering),
    )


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
"""The parameters of the built-in cars, by name."""
