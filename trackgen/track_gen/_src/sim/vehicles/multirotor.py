"""A batch of multirotors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.knobs.held import model_of
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.seeds.draws import SPAWN_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.body import action_at
from track_gen._src.sim.vehicles.controlled_flight import advance_controlled, hover
from track_gen._src.sim.vehicles.multirotor_collisions import FreeMove, collision_job
from track_gen._src.sim.vehicles.multirotor_model import (
    ACTION_NAMES,
    MULTIROTOR_MODELS,
    Flight,
    MultirotorParams,
    fly,
    hover_command,
)
from track_gen._src.sim.vehicles.parameters import Ranges
from track_gen._src.sim.vehicles.vehicle import BodyState, Solids, Vehicle
from track_gen._src.sim.vehicles.wind import STRENGTHS, Wind, open_to_wind


@dataclass(eq=False)
class MultirotorState(BodyState):
    """Live ``[num_envs]`` arrays. The position is the centre of mass."""

    motor_command: wp.array[wp.vec4f] = per_env(wp.vec4f)
    """`[num_envs]`, from 0 to 1: the four rotors' commands after their lag.

    The order is front right, rear right, rear left and front left.
    """


@wp.kernel(enable_backward=False)
def _advance(
    first: int,
    mask: wp.array[int],
    actions: wp.array2d[float],
    drones: KnobArray[MultirotorParams],
    dt: float,
    state: OnDevice[MultirotorState],
    travels: wp.array[FreeMove],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    target = wp.vec4()
    for k in range(4):
        target[k] = 0.5 * (action_at(actions, e, k) + 1.0)
    start = Flight()
    start.orientation = state.orientation[e]
    start.velocity = state.velocity[e]
    start.spin = state.angular_velocity[e]
    end, motors = fly(drones[e], start, state.motor_command[e], target, dt)
    state.orientation[e] = end.orientation
    state.angular_velocity[e] = end.spin
    state.motor_command[e] = motors
    travel = FreeMove()
    travel.start = state.position[e]
    travel.end = travel.start + end.moved
    travel.radius = drones[e].radius
    travel.velocity = end.velocity
    travel.geom = -1
    travels[e] = travel


@wp.kernel(enable_backward=False)
def _arrive(
    first: int, mask: wp.array[int], travels: wp.array[FreeMove], state: OnDevice[MultirotorState]
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    state.position[e] = travels[e].end
    state.velocity[e] = travels[e].velocity
    state.contact[e] = travels[e].geom


@wp.kernel(enable_backward=False)
def _place(
    first: int,
    mask: wp.array[int],
    positions: wp.array[wp.vec3],
    orientations: wp.array[wp.quat],
    scatter: int,
    draws: Draws,
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    spawned: OnDevice[SpawnPoses],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    position, orientation = wp.vec3(positions[e]), wp.normalize(orientations[e])
    velocity, spin, radius = wp.vec3(), wp.vec3(), drones[e].radius
    rng = episode_stream(draws, e, SPAWN_STREAM)
    if scatter != 0:
        position += wp.sample_unit_sphere(rng) * radius
        axis = wp.sample_unit_sphere_surface(rng)
        orientation = orientation * wp.quat_from_axis_angle(axis, wp.randf(rng, 0.0, 0.5))
        velocity = wp.sample_unit_sphere(rng) * (0.5 * wp.sqrt(GRAVITY * radius))
        spin = wp.sample_unit_sphere(rng)
    state.position[e] = position
    state.orientation[e] = orientation
    state.velocity[e] = velocity
    state.angular_velocity[e] = spin
    state.motor_command[e] = wp.vec4(hover_command(drones[e]))
    state.contact[e] = -1
    spawned.position[e] = position
    spawned.orientation[e] = orientation


class Multirotor(Vehicle[MultirotorState, MultirotorParams]):
    """Rigid bodies with four lagging rotors. An action of -1 stops a rotor, and 1 is full speed.

    With `control` in the parameters, a flight controller takes the actions instead.
    A reset leaves the rotors at the speed for hovering.

    Args:
        parameters: A name in :data:`MULTIROTOR_MODELS`, a :class:`MultirotorParams`, or a dict
            of changes to the model under its key ``"model"``.
        seed: Of what resets draw.
        randomize: Parameters that each reset draws uniformly, as ``{"mass": (1.8, 2.2)}``.
        scene: With one scene for each env. Its solids stop a sphere round the body.
        solids: The geoms, or their names, that do so. By default all.
    """

    action_dim = 4

    def __init__(
        self,
        num_envs: int,
        parameters: str | MultirotorParams | Mapping[str, Any] = "x500",
        *,
        dt: float = 0.01,
        device: wp.Device | str | None = None,
        seed: Seed = 0,
        randomize: Ranges | None = None,
        scene: WarpScene | None = None,
        solids: Solids = None,
    ) -> None:
        nominal = model_of("parameters", MULTIROTOR_MODELS, parameters)
        nominal = open_to_wind(nominal, parameters, randomize)
        super().__init__(
            num_envs, MultirotorState, nominal, dt, device, seed, randomize, scene, solids
        )
        state, drones = on_device(MultirotorState, self.state), self._table.array
        travels: wp.array[FreeMove] = wp.zeros(self.num_envs, FreeMove, self.device)
        self._travels = travels
        self._stages = [
            *self._free_flight(seed, travels),
            *([collision_job(scene, solids, self.dt, travels)] if scene else []),
            self._job(_arrive, None, travels, state),
        ]
        spawned = on_device(SpawnPoses, self._spawned)
        self._place = self._job(_place, None, None, None, 0, self._draws, drones, state, spawned)
        self.reset()

    def _free_flight(self, seed: Seed, travels: wp.array[FreeMove]) -> list[Job]:
        """The stages from the actions to where the drones would go."""
        table, now, control = self._table, self.state, self.parameters.control
        actions, stages = self._arriving(hover, table.array)
        self.action_names, self._air = ACTION_NAMES[control], None
        if any(map(table.highest, STRENGTHS)):
            agents = max(self.scene.data.agents, 1) if self.scene else 1
            self._air = Wind(table, draws_of(seed, self.num_envs, self.device), self.dt, agents)
            self._restarts.append(self._air.begin)
        else:
            for name in STRENGTHS:
                table.cap(name)
        self.wind = self._air.velocity if self._air else None
        """`[num_envs]`, in m/s in the world frame: the air's velocity in the next step.

        It is None if the drones were built for still air.
        """
        given = None, actions, table.array, self.dt
        if control == "rotors" and not self._air:
            return [*stages, self._job(_advance, *given, on_device(MultirotorState, now), travels)]
        body = now.position, now.orientation, now.velocity, now.angular_velocity, now.motor_command
        stages.append(self._job(advance_controlled, *given, self.wind, *body, travels))
        return [*stages, self._air.blow] if self._air else stages
