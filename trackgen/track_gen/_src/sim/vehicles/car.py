"""A batch of cars."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.knobs.held import model_of
from track_gen._src.core.results import HasBand, HasCenterline, Track, check_source
from track_gen._src.core.seeds.draws import SPAWN_STREAM, Draws, Seed, episode_stream
from track_gen._src.core.structs import filled
from track_gen._src.geometry.locating import locate
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import STATUS, selected
from track_gen._src.scene.agents import agents_in, without_agents
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road
from track_gen._src.sim.body import heading_of
from track_gen._src.sim.vehicles.car_collisions import Surroundings, advance_among_solids
from track_gen._src.sim.vehicles.car_model import CAR_MODELS, CarParams
from track_gen._src.sim.vehicles.car_step import CarState, advance_freely, stand
from track_gen._src.sim.vehicles.parameters import Ranges
from track_gen._src.sim.vehicles.speed_control import hold_speed, roll_on
from track_gen._src.sim.vehicles.vehicle import Solids, Vehicle

_STEEPEST_GROUND = 0.7  # the cosine of its slope


@wp.kernel(enable_backward=False)
def _place(
    first: int,
    mask: wp.array[int],
    positions: wp.array[wp.vec3],
    orientations: wp.array[wp.quat],
    scatter: int,
    draws: Draws,
    cars: KnobArray[CarParams],
    roads: Roads,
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
    state.segment[e] = 0
    road = road_of(roads, e)
    if road.n > 0:
        state.segment[e] = locate(road, position).segment
    state.angular_velocity[e] = wp.vec3()
    stand(road, e, position, state)
    spawned.position[e] = state.position[e]
    spawned.orientation[e] = state.orientation[e]


def _is_ground(geom: Geom) -> bool:
    if isinstance(geom, PlaneGeom):
        return bool((geom.poses.numpy()[:, 2, 2] > _STEEPEST_GROUND).all())
    return isinstance(geom, Road | Ground)


class Car(Vehicle[CarState, CarParams]):
    """Single-track cars with tyre slip. The actions are steering, left positive, and throttle.

    Negative throttle brakes, and then reverses. Each axle's force stays within its grip.
    With ``control="speed"`` in the parameters, the second action is a share of `max_speed`.

    Args:
        parameters: A name in :data:`CAR_MODELS`, a :class:`CarParams`, or a dict of changes to
            the model under its key ``"model"``.
        seed: Of what resets draw.
        randomize: Parameters that each reset draws uniformly, as ``{"friction": (0.8, 1.1)}``.
        track: With one track for each env, whose hills and banks the car feels. It is read in
            place; reset the cars whose tracks change. Without one the ground is level.
        scene: With one scene for each env. Its solids stop the body, which is a box.
        solids: The geoms, or their names, that do so. By default all but roads, the ground
            and planes that slope by less than 45°.
    """

    action_dim = 2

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
        self._roads = roads = Roads()
        agents = agents_in(scene)
        if track is not None:
            layout = check_source(track, HasBand, HasCenterline, optional=STATUS, consumer="Car")
            self._roads = roads = roads_of(track, layout, HasBand, HasCenterline, agents=agents)
        device = track.center.device if track is not None and device is None else device
        super().__init__(num_envs, CarState, nominal, dt, device, seed, randomize, scene, solids)
        if track is not None and (len(track.length) * agents, track.length.device) != (
            num_envs,
            self.device,
        ):
            raise ValueError(
                f"track must have {num_envs // agents} envs on {self.device}; "
                f"got {len(track.length)} on {track.length.device}"
            )
        self.track = track
        state, cars = on_device(CarState, self.state), self._table.array
        controls, before = self._controls()
        self._driven_by = controls
        args = controls, cars, self.dt, roads, state
        if scene is None:
            self._stages = [self._job(advance_freely, *args)]
        else:
            usual = ~scene.select(geom for geom in scene.geoms if _is_ground(geom))
            chosen = without_agents(scene, usual if solids is None else scene.select(solids))
            self._surroundings = filled(Surroundings, scene=scene.data, solids=chosen)
            self._stages = [self._job(advance_among_solids, None, self._surroundings, *args)]
        self._stages[:0] = before
        outputs = state, on_device(SpawnPoses, self._spawned)
        self._place = self._job(_place, None, None, None, 0, self._draws, cars, roads, *outputs)
        self.reset()

    def _controls(self) -> tuple[wp.array2d[float], list[Job]]:
        """The steering and throttle that reach the wheels, and the stages that work them out."""
        state, cars = on_device(CarState, self.state), self._table.array
        actions, stages = self._arriving(roll_on, cars, state)
        self.action_names = "steering", self.parameters.control
        if self.parameters.control == "throttle":
            return actions, stages
        self._throttled: wp.array2d[float] = wp.zeros(actions.shape, float, self.device)
        hold = self._job(hold_speed, None, actions, cars, self.dt, state, self._throttled)
        return self._throttled, [*stages, hold]
