"""An accelerometer and a gyroscope at a body's origin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Values, knob
from track_gen._src.core.knobs.held import WatchedKnobs, changed, frozen, values_of
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.seeds.draws import IMU_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.sim.body import Batched, HasMotion, Mask, check_pose, mean_spin, put


@dataclass(kw_only=True)
class ImuErrors(WatchedKnobs, title="IMU"):
    """Standard deviations, for each axis. The defaults are our choice of a cheap MEMS unit."""

    accel_noise: float = knob(2e-3, "Density of white noise.", low=0.0, unit="m/s²/√Hz")
    accel_bias: float = knob(0.05, "Bias at a reset.", low=0.0, unit="m/s²")
    accel_drift: float = knob(3e-3, "Random walk of the bias.", low=0.0, unit="m/s²/√s")
    gyro_noise: float = knob(2e-4, "Density of white noise.", low=0.0, unit="rad/s/√Hz")
    gyro_bias: float = knob(5e-3, "Bias at a reset.", low=0.0, unit="rad/s")
    gyro_drift: float = knob(2e-5, "Random walk of the bias.", low=0.0, unit="rad/s/√s")


@wp.struct
class _Bodies:
    orientation: wp.array[wp.quat]
    velocity: wp.array[wp.vec3]
    spin: wp.array[wp.vec3]


@wp.struct
class _Memory:
    orientation: wp.quat
    velocity: wp.vec3
    rng: wp.uint32


@wp.kernel(enable_backward=False)
def _sample(
    first: int,
    mask: wp.array[int],
    anew: int,
    bodies: _Bodies,
    errors: Values[ImuErrors],
    dt: float,
    draws: Draws,
    memories: wp.array[_Memory],
    bias: wp.array2d[float],
    readings: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    last, now = memories[e], _Memory()
    now.orientation = bodies.orientation[e]
    now.velocity = bodies.velocity[e]
    rng, up = wp.uint32(last.rng), wp.vec3(0.0, 0.0, GRAVITY)
    if anew != 0:
        rng = episode_stream(draws, e, IMU_STREAM)
        put(readings[e], 0, wp.quat_rotate_inv(now.orientation, up))
        put(readings[e], 3, bodies.spin[e])
    else:
        end = now.orientation * wp.sign(wp.dot(last.orientation, now.orientation))
        halfway = wp.normalize(last.orientation + end)
        put(readings[e], 0, wp.quat_rotate_inv(halfway, (now.velocity - last.velocity) / dt + up))
        put(readings[e], 3, mean_spin(last.orientation, now.orientation, dt))
    for k in range(readings.shape[1]):
        if anew != 0:
            bias[e, k] = wp.randn(rng) * wp.where(k < 3, errors.accel_bias, errors.gyro_bias)
        else:
            drift = wp.where(k < 3, errors.accel_drift, errors.gyro_drift)
            bias[e, k] = bias[e, k] + wp.randn(rng) * drift * wp.sqrt(dt)
        noise = wp.where(k < 3, errors.accel_noise, errors.gyro_noise) / wp.sqrt(dt)
        readings[e, k] = readings[e, k] + bias[e, k] + wp.randn(rng) * noise
    now.rng = rng
    memories[e] = now


class Imu(Batched):
    """Reads the mean specific force and angular velocity since its last sample, contacts included.

    Args:
        body: Read in place, such as a vehicle's `state`.
        dt: The time from one :meth:`sample` to the next.
        errors: An :class:`ImuErrors`, a dict of changes to it, or None for a perfect unit.
    """

    def __init__(
        self,
        body: HasMotion,
        dt: float,
        errors: ImuErrors | Mapping[str, Any] | None = ImuErrors(),  # noqa: B008
        *,
        seed: Seed = 0,
    ) -> None:
        if not isinstance(getattr(body, "position", None), wp.array):
            raise TypeError(f"body must be a vehicle's state, or have its arrays; got {body!r:.60}")
        super().__init__(len(body.position), body.position.device)
        count, device = self.num_envs, self.device
        check_pose("body", body, count, device)
        for name in ("velocity", "angular_velocity"):
            check_array(f"body.{name}", getattr(body, name, None), wp.vec3f, count, device)
        errors = dict.fromkeys(ImuErrors.declared(), 0.0) if errors is None else errors
        self.errors = frozen(changed("errors", ImuErrors(), errors), "errors")
        self.dt = check_positive("dt", dt)
        self.readings: wp.array2d[float] = wp.zeros((count, 6), float, device)
        """`[num_envs, 6]`: the accelerometer in m/s², then the gyroscope in rad/s.

        They are in the body's frame as it was halfway through the interval. At rest the
        accelerometer reads g upwards.
        """
        self.bias: wp.array2d[float] = wp.zeros((count, 6), float, device)
        """`[num_envs, 6]`: the part of `readings` that is bias, in the same units and frame."""
        bodies = filled(
            _Bodies,
            orientation=body.orientation,
            velocity=body.velocity,
            spin=body.angular_velocity,
        )
        args = [bodies, values_of(self.errors), self.dt, draws_of(seed, count, device)]
        self._memory = wp.zeros(count, _Memory, device)
        args += [self._memory, self.bias, self.readings]
        self._sample = loaded_job(_sample, count, [None, 0, *args], device)
        self._restart = loaded_job(_sample, count, [None, 1, *args], device)
        self.reset()

    def sample(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Call this once every `dt`."""
        self._sample(self._context(stream, ctx))
        return self.readings

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """After the bodies were set down: draw new biases, and read as if they coasted."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._restart, ctx, self._masks(mask, ctx))
