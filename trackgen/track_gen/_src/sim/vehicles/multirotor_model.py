"""The multirotor: its parameters, and its equations of motion."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Self

import warp as wp

from track_gen._src.core.knobs import Values, knob
from track_gen._src.core.knobs.held import WatchedKnobs, similar, values_of
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.shared.utility import check_positive

_LONGEST_STEP = 0.01
_USED = 0.62  # of the thrust beyond hovering, by a racing line
ACTION_NAMES = {
    "rotors": ("rotor 0", "rotor 1", "rotor 2", "rotor 3"),
    "rates": ("thrust", "roll rate", "pitch rate", "yaw rate"),
    "attitude": ("thrust", "roll", "pitch", "yaw rate"),
    "velocity": ("forward speed", "leftward speed", "upward speed", "yaw rate"),
}
ROTORS, RATES, ATTITUDE, VELOCITY = range(4)  # as kernels see the choices


@dataclass(kw_only=True)
class MultirotorParams(WatchedKnobs, title="Multirotor"):
    """Four rotors in an X, in SI units; by default the X500 of RLtools' l2f simulator."""

    mass: float = knob(2.0, "Mass.", above=0.0, unit="kg")
    inertia_x: float = knob(0.021667, "Moment of inertia in roll.", above=0.0, unit="kg m²")
    inertia_y: float = knob(0.021667, "Moment of inertia in pitch.", above=0.0, unit="kg m²")
    inertia_z: float = knob(0.04, "Moment of inertia in yaw.", above=0.0, unit="kg m²")
    arm: float = knob(0.17678, "Each rotor's offset in x and in y.", above=0.0, unit="m")
    max_thrust: float = knob(8.74, "One rotor's thrust at full command.", above=0.0, unit="N")
    torque_ratio: float = knob(0.11698, "A rotor's twist over its thrust.", above=0.0, unit="m")
    motor_lag: float = knob(0.03, "Time constant of the motors.", low=0.0, unit="s")
    drag: float = knob(0.0, "Drag over speed.", low=0.0, unit="kg/s")
    radius: float = knob(0.38, "Of the sphere that collides.", above=0.0, unit="m")
    control: str = knob("rotors", "What the actions ask for.", choices=tuple(ACTION_NAMES))
    max_body_rate: float = knob(
        10.0,
        "The flight controller's fastest roll and pitch.",
        above=0.0,
        high=50.0,
        unit="rad/s",
        when=lambda drone: drone.control != "rotors",
    )
    max_yaw_rate: float = knob(
        3.0,
        "Its fastest yaw.",
        above=0.0,
        high=50.0,
        unit="rad/s",
        when=lambda drone: drone.control != "rotors",
    )
    max_tilt: float = knob(
        1.1,
        "Its steepest roll and pitch.",
        above=0.0,
        high=1.4,
        unit="rad",
        when=lambda drone: drone.control in ("attitude", "velocity"),
    )
    max_velocity: float = knob(
        15.0,
        "Its highest speed along each axis.",
        above=0.0,
        unit="m/s",
        when=lambda drone: drone.control == "velocity",
    )
    action_delay: float = knob(0.0, "From an action to its effect.", low=0.0, high=2.0, unit="s")
    sensor_latency: float = knob(
        0.0, "The age of an environment's observations.", low=0.0, high=2.0, unit="s"
    )
    wind_speed: float = knob(0.0, "Of the steady wind. It acts by drag.", low=0.0, unit="m/s")
    wind_direction: float = knob(0.0, "Where it blows to, from the world's x.", unit="rad")
    gust_speed: float = knob(0.0, "Standard deviation along each axis.", low=0.0, unit="m/s")
    gust_time: float = knob(1.0, "Correlation time of the gusts.", above=0.0, unit="s")

    @property
    def hover_action(self) -> float:
        """The action, on all four rotors, that just carries the weight.

        With a flight controller it is the first action, and the others are 0.
        """
        share = 0.25 * self.mass * GRAVITY / self.max_thrust
        if self.control == "velocity":
            return 0.0
        return float(2.0 * (share**0.5 if self.control == "rotors" else share) - 1.0)

    def limits(self, opening: float | None = None, dt: float = 0.02) -> DroneLimits:
        """Limits for a line that the autopilot can hold, with something left for corrections.

        Args:
            opening: The side of the smallest gate. By default the margin is two radii.
            dt: The time from one action to the next.
        """
        half = 3.0 * self.radius if opening is None else 0.5 * check_positive("opening", opening)
        values = usable_limits(values_of(self), half, check_positive("dt", dt))
        return DroneLimits(**{name: values[k] for k, name in enumerate(DroneLimits.declared())})

    def scaled(self, factor: float) -> Self:
        """The multirotor that flies a course `factor` times the size in the same way."""
        return similar(self, factor)


# The radii, which reach the tips of the propellers, are our choice.
MULTIROTOR_MODELS: Mapping[str, MultirotorParams] = MappingProxyType(
    {
        "x500": MultirotorParams(),
        "crazyflie": MultirotorParams(
            mass=0.027,
            inertia_x=1.029e-5,
            inertia_y=1.105e-5,
            inertia_z=2.005e-5,
            arm=0.028,
            max_thrust=0.1302,
            torque_ratio=0.004665,
            motor_lag=0.072,
            radius=0.065,
        ),
    }
)
"""The parameters of the built-in multirotors, by name."""


@wp.struct
class Flight:
    """What is integrated, or its derivative. `moved` is from where the step began."""

    moved: wp.vec3
    orientation: wp.quat
    velocity: wp.vec3
    spin: wp.vec3


@wp.func
def inertia_of(drone: Values[MultirotorParams]) -> wp.vec3:
    return wp.vec3(drone.inertia_x, drone.inertia_y, drone.inertia_z)


@wp.func
def hover_command(drone: Values[MultirotorParams]) -> float:
    return wp.min(wp.sqrt(0.25 * drone.mass * GRAVITY / drone.max_thrust), 1.0)


@wp.func
def agility_of(drone: Values[MultirotorParams], dt: float) -> float:
    """The natural frequency that an attitude loop can have, if it acts every `dt`."""
    return 1.0 / (0.6 * drone.motor_lag + 3.0 * dt)


@wp.func
def racing_agility(drone: Values[MultirotorParams], dt: float) -> float:
    """The same if it drives the motors hard, as far as their torque and their lag allow."""
    torque = 2.6 * wp.sqrt(drone.arm * drone.max_thrust / wp.max(drone.inertia_x, drone.inertia_y))
    return wp.min(1.0 / wp.max(0.2 * drone.motor_lag + 2.0 * dt, 0.7 * drone.motor_lag), torque)


@wp.func
def lift_with(drone: Values[MultirotorParams], share: float) -> float:
    """The thrust over the mass, with this share of what the rotors have beyond hovering."""
    return wp.lerp(GRAVITY, 4.0 * drone.max_thrust / drone.mass, share)


@wp.func
def leeway_for(radius: float, half: float) -> float:
    """How far the autopilot may stray from its line, through openings of this half size."""
    return wp.clamp(0.5 * (half - radius), 0.0, wp.max(radius, 0.2 * half))


@wp.func
def usable_limits(drone: Values[MultirotorParams], half: float, dt: float) -> wp.vec4:
    """The fields of `DroneLimits`, in their order. Drag may take half of the thrust's reserve."""
    spare = wp.max(4.0 * drone.max_thrust / (drone.mass * GRAVITY) - 1.0, 0.0)
    top_speed = 0.5 * (1.0 - _USED) * spare * drone.mass * GRAVITY / (drone.drag + 1.0e-12)
    control, thrust = int(drone.control), 1.0 + _USED * spare
    body_rate = wp.min(0.22 * agility_of(drone, dt), 0.13 * racing_agility(drone, dt))
    # A flight controller has to be asked for more than is wanted, to make up for its lag.
    if control != ROTORS:
        body_rate = wp.min(body_rate, 0.4 * drone.max_body_rate)
    if control >= ATTITUDE:
        thrust = wp.min(thrust, 1.0 / wp.cos(0.65 * drone.max_tilt))
    if control == VELOCITY:
        top_speed = wp.min(top_speed, 0.6 * drone.max_velocity)
    return wp.vec4(
        drone.radius + leeway_for(drone.radius, half),
        wp.clamp(thrust, 1.02, 100.0),
        body_rate,
        wp.clamp(top_speed, 0.1, 100.0),
    )


@wp.func
def thrusts_for(drone: Values[MultirotorParams], total: float, torque: wp.vec3) -> wp.vec4:
    """The inverse of what `rates_of` does with the four thrusts."""
    roll, pitch, yaw = torque.x / drone.arm, torque.y / drone.arm, torque.z / drone.torque_ratio
    return 0.25 * wp.vec4(
        total - roll - pitch - yaw,
        total - roll + pitch + yaw,
        total + roll + pitch - yaw,
        total + roll - pitch + yaw,
    )


@wp.func
def rates_of(drone: Values[MultirotorParams], now: Flight, motors: wp.vec4) -> Flight:
    """The rotors are front right, rear right, rear left and front left."""
    f = wp.cw_mul(motors, motors) * drone.max_thrust
    torque = wp.vec3(
        drone.arm * ((f[2] + f[3]) - (f[0] + f[1])),
        drone.arm * ((f[1] + f[2]) - (f[0] + f[3])),
        drone.torque_ratio * ((f[1] + f[3]) - (f[0] + f[2])),
    )
    thrust = wp.vec3(0.0, 0.0, f[0] + f[1] + f[2] + f[3])
    force = wp.quat_rotate(wp.normalize(now.orientation), thrust) - now.velocity * drone.drag
    inertia = inertia_of(drone)
    rate = Flight()
    rate.moved = now.velocity
    rate.orientation = now.orientation * wp.quat(now.spin.x, now.spin.y, now.spin.z, 0.0) * 0.5
    rate.velocity = force / drone.mass - wp.vec3(0.0, 0.0, GRAVITY)
    rate.spin = wp.cw_div(torque - wp.cross(now.spin, wp.cw_mul(inertia, now.spin)), inertia)
    return rate


@wp.func
def _plus(start: Flight, rate: Flight, h: float) -> Flight:
    end = Flight()
    end.moved = start.moved + rate.moved * h
    end.orientation = start.orientation + rate.orientation * h
    end.velocity = start.velocity + rate.velocity * h
    end.spin = start.spin + rate.spin * h
    return end


@wp.func
def _limited(spin: wp.vec3, h: float) -> wp.vec3:
    """Nothing brakes a tumble, and past about two radians a step the integration would diverge."""
    return spin * wp.min(1.0, 1.5 / (h * wp.length(spin) + 1.0e-20))


@wp.func
def fly(
    drone: Values[MultirotorParams], start: Flight, motors: wp.vec4, target: wp.vec4, dt: float
) -> tuple[Flight, wp.vec4]:
    """The body and the motors `dt` later: Runge-Kutta for the one, and exactly for the other."""
    steps = wp.max(wp.ceil(dt / _LONGEST_STEP - 1.0e-3), 1.0)
    h = dt / steps
    decay, lag = float(0.0), wp.vec4()
    if drone.motor_lag > 0.0:
        decay = wp.exp(-0.5 * h / drone.motor_lag)
        lag = motors - target
    now = start
    for _ in range(int(steps)):
        k1 = rates_of(drone, now, target + lag)
        k2 = rates_of(drone, _plus(now, k1, 0.5 * h), target + lag * decay)
        k3 = rates_of(drone, _plus(now, k2, 0.5 * h), target + lag * decay)
        lag = lag * (decay * decay)
        k4 = rates_of(drone, _plus(now, k3, h), target + lag)
        now = _plus(now, _plus(_plus(k1, k4, 1.0), _plus(k2, k3, 1.0), 2.0), h / 6.0)
        now.orientation = wp.normalize(now.orientation)
        now.spin = _limited(now.spin, h)
    return now, target + lag
