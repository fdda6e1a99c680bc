"""A batch of cars."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._geometry.planar import plan
from track_gen._plan import filled
from track_gen._runtime.records import OnDevice, on_device
from track_gen._runtime.rows import loop_count, selected
from track_gen.knobs import KnobArray, Values
from track_gen.results import Track
from track_gen.results._batch import per_env
from track_gen.scene import PlaneGeom, Road, WarpScene
from track_gen.sim._body import GRAVITY, action_at, heading_of, turned_by, wrapped
from track_gen.sim._draws import SPAWN_STREAM, Draws, Seed, episode_stream
from track_gen.sim._lane import Lanes, between, lanes_of, nearest_section, walk
from track_gen.sim._settings import model_of
from track_gen.sim._vehicles.car_model import CAR_MODELS, CarParams, Motion, drive
from track_gen.sim._vehicles.collisions import Solids, Travel
from track_gen.sim._vehicles.parameters import Ranges
from track_gen.sim._vehicles.vehicle import BodyState, Vehicle
from track_gen.spawn import SpawnPoses


@dataclass(eq=False)
class CarState(BodyState):
    """Live ``[num_envs]`` arrays. The position is on the ground, below the centre of mass.

    A step starts from the position and the five numbers here. The body's other arrays follow.
    """

    yaw: wp.array[float] = per_env(wp.float32)
    yaw_rate: wp.array[float] = per_env(wp.float32)
    slip: wp.array[float] = per_env(wp.float32)
    """From the heading to the direction of travel."""
    speed: wp.array[float] = per_env(wp.float32)
    """Negative in reverse."""
    steering: wp.array[float] = per_env(wp.float32)
    """Positive to the left."""
    segment: wp.array[int] = per_env(wp.int32)
    """The last point of its track's centerline that it is past."""


@wp.func
def _points_of(lanes: Lanes, e: int) -> int:
    if lanes.center.shape[0] == 0:
        return 0
    return loop_count(lanes.rows, e)


@wp.func
def _stand(lanes: Lanes, e: int, at: wp.vec3, state: OnDevice[CarState]) -> None:
    """Put the car on its road at `at`, seen from above, and derive the body's pose and motion."""
    position, orientation = wp.vec3(at), turned_by(state.yaw[e])
    n = _points_of(lanes, e)
    if n > 0:
        i, t = walk(lanes, e, n, state.segment[e], position)
        state.segment[e] = i
        position.z = between(lanes.center, e, n, i, t).z
        tangent = between(lanes.tangent, e, n, i, t)
        rise = plan(tangent) * (tangent.z / wp.max(wp.length_sq(plan(tangent)), 1.0e-6))
        ahead = wp.vec2(wp.cos(state.yaw[e]), wp.sin(state.yaw[e]))
        climb, bank = wp.dot(rise, ahead), rise.y * ahead.x - rise.x * ahead.y
        pitch = wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), -wp.atan(climb))
        roll = wp.atan(bank / wp.sqrt(1.0 + climb * climb))
        orientation = orientation * pitch * wp.quat_from_axis_angle(wp.vec3(1.0, 0.0, 0.0), roll)
    course = wp.vec3(wp.cos(state.slip[e]), wp.sin(state.slip[e]), 0.0)
    state.position[e] = position
    state.orientation[e] = orientation
    state.velocity[e] = wp.quat_rotate(orientation, course * state.speed[e])
    state.angular_velocity[e] = wp.vec3(0.0, 0.0, state.yaw_rate[e])


@wp.func
def _arm(car: Values[CarParams], yaw: float, forward: wp.vec3) -> wp.vec3:
    level = wp.length(plan(forward))
    axis = wp.vec3(wp.cos(yaw) * level, wp.sin(yaw) * level, forward.z)
    return axis * (0.5 * wp.max(car.length - car.width, 0.01 * car.width))


@wp.kernel(enable_backward=False)
def _advance(
    first: int,
    actions: wp.array2d[float],
    cars: KnobArray[CarParams],
    dt: float,
    state: OnDevice[CarState],
    travels: wp.array[Travel],
) -> None:
    e = first + wp.tid()
    car, start = cars[e], Motion()
    start.yaw = state.yaw[e]
    start.yaw_rate = state.yaw_rate[e]
    start.slip = state.slip[e]
    start.speed = state.speed[e]
    start.steering = state.steering[e]
    forward = wp.quat_rotate(state.orientation[e], wp.vec3(1.0, 0.0, 0.0))
    action = wp.vec2(action_at(actions, e, 0), action_at(actions, e, 1))
    end = drive(car, start, action, -GRAVITY * forward.z, dt)
    state.yaw[e] = wrapped(end.yaw, wp.tau)
    state.yaw_rate[e] = end.yaw_rate
    state.slip[e] = end.slip
    state.speed[e] = end.speed
    state.steering[e] = end.steering
    level, course = wp.length(plan(forward)), end.yaw + end.slip
    climbed = forward.z * wp.dot(end.moved, wp.normalize(plan(forward)))
    travel = Travel()
    travel.start = state.position[e] + wp.vec3(0.0, 0.0, car.mass_height)
    travel.end = travel.start + wp.vec3(end.moved.x * level, end.moved.y * level, climbed)
    travel.start_arm = _arm(car, start.yaw, forward)
    travel.end_arm = _arm(car, end.yaw, forward)
    travel.radius = 0.5 * car.width
    travel.velocity = wp.vec3(wp.cos(course), wp.sin(course), 0.0) * end.speed
    travel.geom = -1
    travels[e] = travel


@wp.kernel(enable_backward=False)
def _arrive(first: int, travels: wp.array[Travel], lanes: Lanes, state: OnDevice[CarState]) -> None:
    e = first + wp.tid()
    travel = travels[e]
    if travel.geom >= 0:
        ahead = wp.normalize(plan(travel.end_arm))
        state.yaw[e] = wp.atan2(ahead.y, ahead.x)
        state.speed[e] = wp.dot(plan(travel.velocity), ahead)
        state.yaw_rate[e] = 0.0
        state.slip[e] = 0.0
    state.contact[e] = travel.geom
    _stand(lanes, e, wp.vec3(travel.end.x, travel.end.y, state.position[e].z), state)


@wp.kernel(enable_backward=False)
def _place(
    first: int,
    mask: wp.array[int],
    positions: wp.array[wp.vec3],
    orientations: wp.array[wp.quat],
    scatter: int,
    draws: Draws,
    cars: KnobArray[CarParams],
    lanes: Lanes,
    state: OnDevice[CarState],
    spawned: OnDevice[SpawnPoses],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    position, yaw, speed = wp.vec3(positions[e]), heading_of(orientations[e]), float(0.0)
    rng = episode_stream(draws, e, SPAWN_STREAM)
    if scatter != 0:
        shift = wp.sample_unit_disk(rng) * (0.5 * cars[e].width)
        position += wp.vec3(shift.x, shift.y, 0.0)
        yaw += wp.randf(rng, -0.25, 0.25)
        speed = wp.randf(rng, 0.0, 0.1) * cars[e].max_speed
    state.yaw[e] = yaw
    state.yaw_rate[e] = 0.0
    state.slip[e] = 0.0
    state.speed[e] = speed
    state.steering[e] = 0.0
    state.contact[e] = -1
    state.segment[e] = nearest_section(lanes, e, _points_of(lanes, e), position)
    _stand(lanes, e, position, state)
    spawned.position[e] = state.position[e]
    spawned.orientation[e] = state.orientation[e]


def above_ground(scene: WarpScene) -> list[Any]:
    """The geoms that a car can hit, as it does not stand on them."""
    return [geom for geom in scene.geoms if not isinstance(geom, Road | PlaneGeom)]


class Car(Vehicle[CarState, CarParams]):
    """Single-track cars with tyre slip. The actions are steering, left positive, and throttle.

    Negative throttle brakes, and then reverses.

    Args:
        parameters: A name in :data:`CAR_MODELS`, a :class:`CarParams`, or a dict of changes to
            the model under its key ``"model"``.
        seed: Of what resets draw.
        randomize: Parameters that each reset draws uniformly, as ``{"friction": (0.8, 1.1)}``.
        track: With one track for each env, whose height and slope the car follows. It is read in
            place; reset the cars whose tracks change. Without one the ground is level.
        scene: With one scene for each env. Its solids stop a sphere at either end of the body.
        solids: The geoms, or their names, that do so. By default all but roads and planes.
    """

    action_dim, _friction = 2, 0.3

    def __init__(
        self,
        num_envs: int,
        parameters: str | CarParams | Mapping[str, Any] = "f1tenth",
        *,
        dt: float = 0.01,
        device: wp.Device | str | None = None,
        seed: Seed = 0,
        randomize: Ranges | None = None,
        track: Track | None = None,
        scene: WarpScene | None = None,
        solids: Solids = None,
    ) -> None:
        nominal = model_of("parameters", CAR_MODELS, parameters)
        lanes = filled(Lanes) if track is None else lanes_of(track, "Car")
        device = track.center.device if track is not None and device is None else device
        super().__init__(num_envs, CarState, nominal, dt, device, seed, randomize, scene)
        if track is not None and (len(track.length), track.length.device) != (
            num_envs,
            self.device,
        ):
            raise ValueError(
                f"track must have {num_envs} envs on {self.device}; "
                f"got {len(track.length)} on {track.length.device}"
            )
        self.track = track
        state, cars = on_device(CarState, self.state), self._table.array
        self._stages = [
            self._job(_advance, self.actions, cars, self.dt, state, self._travels),
            *self._collisions(above_ground(scene) if scene and solids is None else solids),
            self._job(_arrive, self._travels, lanes, state),
        ]
        outputs = state, on_device(SpawnPoses, self._spawned)
        self._place = self._job(_place, None, None, None, 0, self._draws, cars, lanes, *outputs)
        self.reset()
