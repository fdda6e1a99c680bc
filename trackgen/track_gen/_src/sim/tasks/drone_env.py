"""Multirotors that fly through gates."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_flag
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.knobs.held import changed
from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.guide import arc_point
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.raceline.flight.site import hall_of
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.gates import guide_gap_sq, has_via
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import (
    Rows,
    live_count,
    row_start,
    rows_of,
    selected,
)
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.scene.solids.component import build_scene
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.sim.body import STATE_VALUES, put, put_state
from track_gen._src.sim.gates import GateEvents, GateMotion, MovingGates
from track_gen._src.sim.legs import leg_to, nearest_on
from track_gen._src.sim.pilots.drone_pilot import MultirotorAutopilot
from track_gen._src.sim.pilots.leg_flying import brisk_lap
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.scenarios.gate_run import GateRun
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.sensors.mount import Mount
from track_gen._src.sim.tasks.drone_lines import (
    LINE_VALUES,
    DroneLines,
    LinePilot,
    describe_lines,
)
from track_gen._src.sim.tasks.drone_starts import start_multirotors
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.episodes import Episodes, GateTask, Outcome, record_step
from track_gen._src.sim.tasks.fitting import (
    Room,
    check_multirotor,
    multirotor_for,
)
from track_gen._src.sim.tasks.observations import Block, blocks_in
from track_gen._src.sim.tasks.race.drone_racer import DroneRacer
from track_gen._src.sim.tasks.race.drones import DroneRace
from track_gen._src.sim.tasks.race.rules import RaceRules
from track_gen._src.sim.tasks.sources import Courses
from track_gen._src.sim.tasks.state.design import as_json
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MULTIROTOR_MODELS, MultirotorParams
from track_gen._src.sim.vehicles.parameters import Ranges

_GATES_AHEAD, _GATE_VALUES = 2, 10
_BLOCKS = {"state": STATE_VALUES, "motors": 4, "gates": _GATES_AHEAD * _GATE_VALUES}
_STEP = 0.02


@wp.struct
class _Circuit:
    gates: OnDevice[GateSequence]
    rows: Rows
    velocity: wp.array[wp.vec3]
    events: OnDevice[GateEvents]


@wp.kernel(enable_backward=False)
def _settle(
    first: int,
    mask: wp.array[int],
    circuit: _Circuit,
    position: wp.array[wp.vec3],
    drones: KnobArray[MultirotorParams],
    episodes: Episodes,
) -> None:
    """The first target ends the nearest leg, unless the start chose one."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n, base = live_count(circuit.rows, e), row_start(circuit.rows, e)
    target, best = int(0), float(wp.inf)
    for gate in range(n):
        leg = leg_to(circuit.gates, base, n, gate)
        gap = wp.length_sq(arc_point(leg, nearest_on(leg, position[e])) - position[e])
        if has_via(circuit.gates, base + before(gate, n)):
            gap = guide_gap_sq(circuit.gates, base, n, before(gate, n), position[e])
        if gap < best:
            target, best = int(gate), float(gap)
    episode = episodes.current[e]
    target = wp.where(episode.first_gate > 0, episode.first_gate - 1, target)
    episode.brisk_lap = brisk_lap(circuit.gates, base, n, drones[e], episodes.dt)
    episode.to_gate = wp.length(circuit.gates.position[base + target] - position[e])
    circuit.events.target[e] = target
    episodes.current[e] = episode


@wp.kernel(enable_backward=False)
def _judge(
    first: int,
    circuit: _Circuit,
    state: OnDevice[MultirotorState],
    due: wp.array[int],
    swept_frames: int,
    episodes: Episodes,
) -> None:
    e = first + wp.tid()
    n, base = live_count(circuit.rows, e), row_start(circuit.rows, e)
    episode, outcome = episodes.current[e], Outcome()
    if n > 0:
        centres, target, position = (
            circuit.gates.position,
            circuit.events.target[e],
            state.position[e],
        )
        passes = (target - due[e] + n) % n
        outcome.playable = True
        outcome.gained = episode.to_gate - wp.length(centres[base + due[e]] - position)
        outcome.gates = passes
        outcome.crossed_after = circuit.events.line_share[e]
        outcome.crossed = outcome.crossed_after >= 0.0
        episode.passes = episode.passes + passes
        episode.to_gate = wp.length(centres[base + target] - position)
        outcome.laps = episode.passes // n
        outcome.touched = state.contact[e] >= 0 or (
            swept_frames != 0 and circuit.events.hit[e] >= 0
        )
        leg = wp.length(centres[base + target] - centres[base + before(target, n)])
        opening = 2.0 * circuit.gates.half_size[base + target]
        outcome.lost = not episode.to_gate <= 2.0 * leg + 4.0 * opening
        if not wp.isfinite(state.angular_velocity[e]):
            outcome.lost = True
    record_step(episodes, e, episode, outcome)


@wp.kernel(enable_backward=False)
def _describe(
    first: int,
    mask: wp.array[int],
    circuit: _Circuit,
    state: OnDevice[MultirotorState],
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    row, n, body = out[e], live_count(circuit.rows, e), state.orientation[e]
    put_state(row, state.position[e], body, state.velocity[e], state.angular_velocity[e])
    for k in range(4):
        row[STATE_VALUES + k] = state.motor_command[e][k]
    for k in range(_GATES_AHEAD):
        i = row_start(circuit.rows, e) + (circuit.events.target[e] + k) % wp.max(n, 1)
        at = STATE_VALUES + 4 + k * _GATE_VALUES
        put(row, at, wp.quat_rotate_inv(body, circuit.gates.position[i] - state.position[e]))
        put(row, at + 3, wp.quat_rotate_inv(body, circuit.gates.forward[i]))
        put(row, at + 6, wp.quat_rotate_inv(body, circuit.velocity[i]))
        row[at + 9] = circuit.gates.half_size[i]


class DroneEnv(RaceEnv[Multirotor]):
    """A multirotor on each gate course, rewarded for nearing and passing the gate that is due.

    It is lost once it is too far from that gate: twice the gate's distance from the one before,
    plus four times the width of its opening. `RaceEnv` has the other arguments. The default
    courses are `"drone-arena"`, and `task` may be a `GateTask`.

    Args:
        gate_motion: A :class:`GateMotion` or a dict of changes to it; None for fixed gates.

    Attributes:
        gates: The gates as they are now, and in its `events` the one that is due.
    """

    _kind, _usual_courses, _usual_task = "gates", "drone-arena", GateTask
    _usual_blocks = ("state", "motors", "gates")
    _models, _fit_for = MULTIROTOR_MODELS, staticmethod(multirotor_for)

    def __init__(
        self,
        courses: Courses | None = None,
        num_envs: int | None = None,
        *,
        gate_motion: GateMotion | Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._lines: DroneLines | None = None
        self._moving = gate_motion is not None
        self._motion = changed(
            "gate_motion", GateMotion(), gate_motion if self._moving else {"sway": 0}
        )
        super().__init__(courses, num_envs, **options)
        own = {"gate_motion": copy.copy(self._motion) if self._moving else None}
        self._recipe |= own
        self._design |= as_json(own)

    def autopilot(
        self, pace: float | Sequence[float] = 1.0, *, line: bool | None = None
    ) -> MultirotorAutopilot:
        """A new autopilot for this environment: ``env.step(pilot.act())``.

        Args:
            pace: What its speeds are multiplied by. In a race, each agent may have its own.
            line: Whether it flies :meth:`racing_line`. By default it does, unless the gates move.
                Only on that line does it avoid rivals and overtake them.
        """
        on_line = not self.gates.moves if line is None else check_flag("line", line)
        if on_line and self.race and not self.gates.moves:
            return self._informed(self._new_racer(*self._field_at(pace)))
        pace = check_positive("pace", pace)
        if on_line:
            return LinePilot(self.vehicle, self.gates, pace, self._planned())
        return MultirotorAutopilot(self.vehicle, self.gates, pace=pace)

    def racing_line(self) -> FlightLine:
        """The live racing line of each env, for its own drone's `MultirotorParams.limits`.

        From the first call on, each reset solves the lines whose course or drone has changed. A
        line goes through the gates as they are at rest.
        """
        return self._planned().result

    def _planned(self) -> DroneLines:
        if self._lines is None:
            thickness, depth = self._frames[0]._given if self._frames else (None, None)
            hall = self.settings.config if self.settings else hall_of(self.course.generator.pool)[0]
            subjects = self.course.result, self.vehicle._table.array, self.vehicle.dt
            self._lines = DroneLines(*subjects, thickness=thickness, depth=depth, hall=hall)
            self._plan_lines_ahead()
        return self._lines

    def _suited(self, vehicle: Any, types: Any, rooms: Sequence[Room]) -> Any:
        if not all(room.least > 0 for room in rooms):
            raise ValueError("courses must have a gate_width above 0 to be flown through; got 0")
        return super()._suited(vehicle, types, rooms)

    def _build(
        self,
        rooms: Sequence[Room],
        vehicle: Any,
        randomize: Ranges | None,
        dt: float | None,
        parts: Any,
        scenery: Any,
    ) -> dict[str, Block]:
        home, count, device = self.course.result, self.num_rows, self.device
        bar = getattr(self.settings and self.settings.config, "gate_frame_thickness", None)
        parts = [Frames(bar or None)] if parts is None else list(parts)
        self._frames = [part for part in parts if isinstance(part, Frames)]
        thickness, depth = self._frames[0]._given if self._frames else (None, None)
        self.gates = gates = MovingGates(
            home,
            self._motion,
            thickness=thickness,
            depth=depth,
            seed=self._seeding.episode_seeds,
            num_agents=self.num_agents,
        )
        self.scene = build_scene(gates.result, parts, scenery=() if scenery is None else scenery)
        if scenery is None:
            ground = Ground(dip=self._motion.bob + self._motion.surge)
            ground._source = home  # it stays where it is while the gates swing
            self.scene.add(ground)
        self.vehicle = drone = Multirotor(
            count,
            vehicle,
            dt=_STEP * math.sqrt(self.scale) if dt is None else dt,
            seed=self._seeding.agent_seeds,
            randomize=randomize,
            scene=self._scene_for_agents(DroneRace.body),
        )
        for parameters in self._types or [drone.parameters]:
            check_multirotor(parameters, randomize, rooms)
        self._episodes.dt = drone.dt
        circuit = _Circuit()
        circuit.gates, circuit.rows = (
            on_device(GateSequence, gates.result),
            rows_of(home, home.layout, self.num_agents),
        )
        circuit.velocity, circuit.events = gates.velocity, on_device(GateEvents, gates.events)
        state, position = on_device(MultirotorState, drone.state), drone.state.position
        self._gate_run = GateRun(gates, self._moving)
        truth = wp.zeros((count, sum(_BLOCKS.values())), float, device)
        drones, poses = drone._table.array, on_device(SpawnPoses, self._poses)
        start = self._seeding.episode_seeds, self._episodes, self.scene.data, drones
        course = circuit.gates, circuit.rows, gates.velocity
        self._spawn = self._job(start_multirotors, None, *start, *course, poses)
        self._settle = self._job(_settle, None, circuit, position, drones, self._episodes)
        swept = int(self._moving and bool(self._frames))
        self._judge = self._job(_judge, circuit, state, self._gate_run.due, swept, self._episodes)
        self._describe = self._job(_describe, None, circuit, state, truth)
        blocks = blocks_in(truth, _BLOCKS)
        if "raceline" in self._wanted:
            ahead: wp.array2d[float] = wp.zeros((count, LINE_VALUES), float, device)
            line = on_device(FlightLine, self.racing_line()), circuit.rows, gates.events.target
            self._describe_line = self._job(describe_lines, None, *line, state, drone.dt, ahead)
            blocks["raceline"] = Block(ahead, 0, LINE_VALUES)
        return blocks

    def _new_race(self, rules: RaceRules, nearest: int) -> DroneRace:
        start = self._seeding.agent_seeds, on_device(SpawnPoses, self._poses)
        site = *start, self.course.result, self.gates
        return DroneRace(self.vehicle, self._episodes, rules, nearest, *site)

    def _new_racer(self, pace: float, rivals: Rivals) -> DroneRacer:
        if self.gates.moves:
            raise ValueError(
                "opponents need gates that stand still, as they fly the racing line: "
                f"gate_motion must be None; got {self._motion!r:.60}"
            )
        return DroneRacer(self.vehicle, self.gates, pace, self._planned(), rivals)

    def _update_lines(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if self._lines is not None:
            self._lines.update(ctx, None, self._ahead.lines if self._ahead else None)

    def _own_scenarios(self) -> Sequence[Scenario]:
        return [self._gate_run]

    def _show_new_courses(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """The `GateRun` does, in every reset."""

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        radius = self.vehicle.parameters.radius
        defaults: dict[str, dict[str, Any]] = {
            "lidar": {"rays": 64, "max_range": 30.0 * self.scale, "noise": 0.01 * self.scale},
            "landmarks": {"max_range": 20.0 * self.scale, "noise": 0.01 * self.scale},
            "probes": {"max_range": 30.0 * self.scale},
            "camera": {"mount": Mount((0.3 * radius, 0.0, 0.0)), "tile": 2.5 * radius},
            "pixels": {"depth_scale": 20 * radius},
        }
        return defaults.get(name, {})
