"""Cars that lap tracks."""

import math
from typing import Any

import numpy as np
import warp as wp

from track_gen._geometry.planar import left_of, plan
from track_gen._runtime.records import OnDevice, on_device
from track_gen._runtime.rows import loop_count, selected
from track_gen.knobs import KnobArray, Values
from track_gen.results import Track
from track_gen.scene import PlaneGeom, build_scene
from track_gen.seeds._hash import random_stream
from track_gen.sim._body import STATE_VALUES, put_state, turned_by, wrapped
from track_gen.sim._draws import START_STREAM
from track_gen.sim._envs.env import RaceEnv
from track_gen.sim._envs.episodes import AT_THE_LINE, Episode, Ledger, Outcome, Task, book
from track_gen.sim._envs.observations import Block, blocks_in
from track_gen.sim._lane import Lanes, advance, between, half_width, lanes_of, span, walk
from track_gen.sim._pilots.car_pilot import CarAutopilot
from track_gen.sim._sensors.mount import Mount
from track_gen.sim._settings import values_of
from track_gen.sim._vehicles.car import Car, CarState, above_ground
from track_gen.sim._vehicles.car_model import CAR_MODELS, CarParams
from track_gen.sim._vehicles.parameters import Ranges
from track_gen.spawn import SpawnPoses

_PREVIEW = 8
_BLOCKS = {"state": STATE_VALUES, "motion": 4, "lane": 4, "preview": 2 * _PREVIEW, "lap": 1}
_MOTION, _LANE, _AHEAD, _LAP = np.cumsum([*_BLOCKS.values()])[:-1].tolist()
_STEP = 0.05
_FULL_SIZE_ROAD, _SMALLEST_ROAD = 3.0, 1.2


@wp.struct
class _Place:
    segment: int
    fraction: float
    along: float
    left: float
    half_width: float
    direction: wp.vec2


@wp.func
def _place_of(lanes: Lanes, e: int, n: int, state: OnDevice[CarState]) -> _Place:
    i, t = walk(lanes, e, n, state.segment[e], state.position[e])
    place = _Place()
    place.segment = i
    place.fraction = t
    place.along = lanes.arclen[e, i] + t * span(lanes, e, n, i)
    place.direction = wp.normalize(plan(between(lanes.tangent, e, n, i, t)))
    middle = 0.5 * (between(lanes.inner, e, n, i, t) + between(lanes.outer, e, n, i, t))
    place.left = wp.dot(plan(state.position[e] - middle), left_of(place.direction))
    place.half_width = half_width(lanes, e, n, i, t)
    return place


@wp.kernel(enable_backward=False)
def _spawn(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    task: Values[Task],
    size: wp.vec2,
    lanes: Lanes,
    poses: OnDevice[SpawnPoses],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n, position, yaw = loop_count(lanes.rows, e), wp.vec3(), float(0.0)
    if n > 0:
        rng = random_stream(seeds[e], START_STREAM)
        share = wp.where(int(task.start) == AT_THE_LINE, 0.0, wp.randf(rng))
        i, t = advance(lanes, e, n, 0, 0.0, share * lanes.length[e])
        direction = wp.normalize(plan(between(lanes.tangent, e, n, i, t)))
        room = wp.max(half_width(lanes, e, n, i, t) - 0.5 * size.y - 0.25 * size.x, 0.0)
        aside = left_of(direction) * (room * task.start_noise * wp.randf(rng, -1.0, 1.0))
        position = 0.5 * (between(lanes.inner, e, n, i, t) + between(lanes.outer, e, n, i, t))
        position += wp.vec3(aside.x, aside.y, 0.0)
        yaw = wp.atan2(direction.y, direction.x) + task.start_noise * wp.randf(rng, -0.5, 0.5)
    poses.position[e] = position
    poses.orientation[e] = turned_by(yaw)


@wp.kernel(enable_backward=False)
def _settle(
    first: int, mask: wp.array[int], lanes: Lanes, state: OnDevice[CarState], ledger: Ledger
) -> None:
    e = first + wp.tid()
    n = loop_count(lanes.rows, e)
    if selected(mask, e) and n > 0:
        episode = Episode()
        episode.mark = _place_of(lanes, e, n, state).along
        ledger.episodes[e] = episode


@wp.kernel(enable_backward=False)
def _judge(first: int, lanes: Lanes, state: OnDevice[CarState], ledger: Ledger) -> None:
    e = first + wp.tid()
    n, episode, outcome = loop_count(lanes.rows, e), ledger.episodes[e], Outcome()
    if n > 0:
        place, lap = _place_of(lanes, e, n, state), lanes.length[e]
        outcome.playable = True
        outcome.gained = wrapped(place.along - episode.mark, lap)
        outcome.laps = int((float(episode.distance) + outcome.gained) / lap)
        outcome.touched = state.contact[e] >= 0
        outcome.lost = not wp.abs(place.left) <= place.half_width
        episode.mark = place.along
    book(ledger, e, episode, outcome)


@wp.kernel(enable_backward=False)
def _describe(
    first: int,
    mask: wp.array[int],
    lanes: Lanes,
    state: OnDevice[CarState],
    cars: KnobArray[CarParams],
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    row, n, position = out[e], loop_count(lanes.rows, e), state.position[e]
    put_state(row, position, state.orientation[e], state.velocity[e], state.angular_velocity[e])
    row[_MOTION] = state.speed[e]
    row[_MOTION + 1] = state.yaw_rate[e]
    row[_MOTION + 2] = state.slip[e]
    row[_MOTION + 3] = state.steering[e]
    if n == 0:
        for k in range(_LANE, row.shape[0]):
            row[k] = 0.0
        return
    place, heading = (
        _place_of(lanes, e, n, state),
        wp.vec2(wp.cos(state.yaw[e]), wp.sin(state.yaw[e])),
    )
    row[_LANE] = place.left
    row[_LANE + 1] = place.half_width
    row[_LANE + 2] = wp.dot(heading, place.direction)
    row[_LANE + 3] = wp.dot(heading, left_of(place.direction))
    row[_LAP] = place.along / lanes.length[e]
    i, t, k = int(place.segment), float(place.fraction), int(0)
    while k < _PREVIEW:  # a for loop would be unrolled
        i, t = advance(lanes, e, n, i, t, float(k + 1) * 0.5 * cars[e].length)
        offset = plan(between(lanes.center, e, n, i, t) - position)
        row[_AHEAD + 2 * k] = wp.dot(offset, heading)
        row[_AHEAD + 2 * k + 1] = wp.dot(offset, left_of(heading))
        k += 1


def road_width(track: Track) -> float:
    """The usual width of the valid roads."""
    across = (track.outer.numpy() - track.inner.numpy()).reshape(track.layout.num_envs, -1, 3)
    return float(np.nanmedian(np.linalg.norm(across[track.valid.numpy() != 0][:64], axis=2)))


def ground_at(height: float) -> PlaneGeom:
    pose = np.eye(4)
    pose[2, 3] = height
    return PlaneGeom(poses=pose[None], name="ground")


class CarEnv(RaceEnv[Car]):
    """A car on each track, rewarded for distance along it. It is lost once its centre is off the
    road. :class:`RaceEnv` has the arguments; the default courses are ``"f1tenth"``."""

    _kind, _usual_courses, _usual_task = "tracks", "f1tenth", Task
    _usual_blocks = ("motion", "lane", "preview")

    def autopilot(self, pace: float = 1.0) -> CarAutopilot:
        return CarAutopilot(self.vehicle, pace)

    def _build(
        self, vehicle: Any, randomize: Ranges | None, dt: float | None, parts: Any, scenery: Any
    ) -> dict[str, Block]:
        track = self.course.result
        width, self.scale = road_width(track), 1.0
        if vehicle is None:
            self.scale = 1.0 if width >= _SMALLEST_ROAD else width / 2.2
            model = "formula-student" if width >= _FULL_SIZE_ROAD else "f1tenth"
            vehicle = CAR_MODELS[model].scaled(self.scale)
        if scenery is None:
            lowest = min(0.0, float(np.nanmin(track.center.numpy()[:, 2])))
            scenery = [ground_at(lowest - 0.02 * width)]
        self.scene = build_scene(track, parts, scenery=scenery)
        self.vehicle = car = Car(
            self.num_envs,
            vehicle,
            dt=_STEP * math.sqrt(self.scale) if dt is None else dt,
            seed=self._episode_seeds,
            randomize=randomize,
            track=track,
            scene=self.scene,
        )
        size = wp.vec2(car.parameters.length, car.parameters.width)
        if size[1] >= width:
            raise ValueError(
                f"vehicle must be narrower than the road, {width:.3g}; got {size[1]:.3g}. "
                "Leave it out for one that fits, or use CarParams.scaled()"
            )
        lanes, state = lanes_of(track, "CarEnv"), on_device(CarState, car.state)
        truth = wp.zeros((self.num_envs, sum(_BLOCKS.values())), float, self.device)
        start = self._episode_seeds, values_of(self.task), size
        self._spawn = self._job(_spawn, None, *start, lanes, on_device(SpawnPoses, self._poses))
        self._settle = self._job(_settle, None, lanes, state, self._ledger)
        self._judge = self._job(_judge, lanes, state, self._ledger)
        self._describe = self._job(_describe, None, lanes, state, car._table.array, truth)
        return blocks_in(truth, _BLOCKS)

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        car = self.vehicle.parameters
        ranging = {
            "mount": Mount((0.0, 0.0, car.mass_height)),
            "max_range": 30.0 * self.scale,
            "geoms": above_ground(self.scene),
        }
        defaults: dict[str, dict[str, Any]] = {
            "lidar": ranging | {"rays": 64, "noise": 0.01 * self.scale},
            "probes": ranging,
            "camera": {
                "mount": Mount((0.2 * car.length, 0, 0.8 * car.width)),
                "tile": 2 * car.length,
            },
        }
        return defaults.get(name, {})
