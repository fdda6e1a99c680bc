"""The autopilot of multirotors."""

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import GateSequence
from track_gen._src.core.structs import filled
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_points
from track_gen._src.runtime.shared.records import OnDevice, allocate, no_arrays, on_device
from track_gen._src.runtime.shared.rows import course_of, live_count, row_start, rows_of
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import agents_in
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.on_line import first_after, path_of, place_before
from track_gen._src.sim.pilots.attitude import rotors_for
from track_gen._src.sim.pilots.drone_foresight import foresee_flight
from track_gen._src.sim.pilots.flight_commands import commands_for
from track_gen._src.sim.pilots.leg_flying import Circuit, demand_for, fly_leg
from track_gen._src.sim.pilots.line_flying import Sidestep, follow
from track_gen._src.sim.pilots.lookout import look_out
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import (
    ROTORS,
    MultirotorParams,
    leeway_for,
)
from track_gen._src.sim.vehicles.wind import air_at


@wp.kernel(enable_backward=False)
def _fly(
    first: int,
    all_pace: float,
    dt: float,
    circuit: Circuit,
    line: OnDevice[FlightLine],
    warnings: wp.array[wp.vec3],
    targets: wp.array[int],
    wind: wp.array[wp.vec3],
    sticks: wp.array[wp.vec4],
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    actions: wp.array2d[float],
    sidesteps: wp.array[Sidestep],
) -> None:
    e, pace, sidestep = first + wp.tid(), float(all_pace), Sidestep()
    sidestep.share = 1.0
    coming = coming_row(e, targets.shape[0])
    around = row_start(circuit.rows, coming) + wp.max(targets[coming] - 1, 0)
    prefetch_points(circuit.gates.position, around, 6)
    prefetch_points(circuit.gates.forward, around, 6)
    if sidesteps.shape[0] > 0:
        sidestep = sidesteps[e]
        pace *= sidestep.pace
    n, drone, stick = live_count(circuit.rows, e), drones[e], sticks[e]
    position, velocity, due = state.position[e], state.velocity[e], wp.clamp(targets[e], 0, n - 1)
    if not wp.isnan(stick.x):
        wanted = wp.vec3(stick.x, stick.y, stick.z)
        demand = demand_for(wanted, wp.vec3(), stick.w, drone, velocity, dt)
    elif n == 0:
        demand = demand_for(wp.vec3(), wp.vec3(), 0.0, drone, velocity, dt)
    elif line.count.shape[0] == 0 or line.count[course_of(circuit.rows, e)] == 0:
        demand = fly_leg(circuit, due, pace, drone, state, e, dt)
    else:
        path, gate = path_of(line, course_of(circuit.rows, e)), row_start(circuit.rows, e) + due
        place, speed = place_before(path, n, due, position, velocity), float(pace)
        start, end = first_after(path, before(due, n)), first_after(path, before(due, n) + 1)
        past = wp.dot(position - circuit.gates.position[gate], circuit.gates.forward[gate])
        if place > float(end) - 1.0 and past > 0.0:  # it has missed: back to the approach
            place, speed = wp.lerp(float(start), float(end), 0.7), float(0.0)
        leeway = wp.max(leeway_for(drone.radius, circuit.gates.half_size[gate]), 0.1 * drone.radius)
        demand = follow(path, place, speed, sidestep, leeway, warnings[e], drone, state, e, dt)
    air = air_at(wind, e)
    demand.thrust = demand.thrust - air * (drone.drag / drone.mass)
    if int(drone.control) == ROTORS:
        chosen = rotors_for(drone, state, e, demand, dt)
    else:
        chosen = commands_for(drone, state, e, demand, air, dt)
    for k in range(4):
        actions[e, k] = wp.clamp(chosen[k], -1.0, 1.0)


class MultirotorAutopilot(Autopilot):
    """Flies through the gates in turn, nose first.

    Args:
        gates: Read in place.
        target: The live ``[num_envs]`` gate that is due, such as a `ProgressTracker`'s
            `next_checkpoint_state`. Moving gates have their own.
        line: A racing line through `gates` to follow, read in place. Solve it for
            `MultirotorParams.limits`. Without one, the drone follows the course's guide or a plain
            curve at a cautious speed, and steers round nothing.
    """

    _sidesteps: wp.array[Sidestep] | None = None

    def __init__(
        self,
        drone: Multirotor,
        gates: GateSequence | MovingGates,
        target: wp.array[int] | None = None,
        pace: float = 1.0,
        *,
        line: FlightLine | None = None,
    ) -> None:
        if not isinstance(drone, Multirotor):
            raise TypeError(f"drone must be a Multirotor; got {drone!r:.60}")
        super().__init__(drone, pace)
        drift: tuple[wp.array[wp.vec3] | None, ...] = None, None
        if isinstance(gates, MovingGates):
            if line is not None and gates.moves:
                raise ValueError("line must be None for gates that move, as a line stands still")
            drift = gates.velocity, gates.acceleration
            target = gates.events.target if target is None else target
            gates = gates.result
        if not isinstance(gates, GateSequence):
            raise TypeError(f"gates must be a GateSequence or MovingGates; got {gates!r:.60}")
        agents = agents_in(drone.scene)
        check_array("gates.count", gates.count, wp.int32, self.num_envs // agents, self.device)
        check_array("target", target, wp.int32, self.num_envs, self.device)
        if line is not None:
            if not isinstance(line, FlightLine):
                raise TypeError(f"line must be a FlightLine or None; got {line!r:.60}")
            check_array("line.count", line.count, wp.int32, self.num_envs // agents, self.device)
        self.sticks: wp.array[wp.vec4] = wp.full(self.num_envs, wp.nan, wp.vec4, self.device)
        """`[num_envs]`: a velocity in m/s in the world frame, then a yaw rate in rad/s.

        It is NaN at first. Where you write numbers, the autopilot flies them and ignores the gates.
        """
        circuit = filled(Circuit, drift=drift[0], drift_rate=drift[1])
        circuit.gates = on_device(GateSequence, gates)
        circuit.rows = rows_of(gates, gates.layout, agents)
        lines = on_device(FlightLine, line) if line else no_arrays(FlightLine)
        state = on_device(MultirotorState, drone.state)
        if drone._delay:
            known = drone._delay.queue, drone._table.array, drone.wind, circuit, state, target
            self._soon = allocate(MultirotorState, self.num_envs, 1, self.device)
            state = on_device(MultirotorState, self._soon)
            target = wp.zeros(self.num_envs, int, self.device)
            self._before.append(drone._job(foresee_flight, *known, state, target))
        self._circuit, self._line, self._target, self._state = circuit, lines, target, state
        own = self.sticks, drone._table.array, state
        warnings: wp.array[wp.vec3] = wp.zeros(self.num_envs, wp.vec3, self.device)
        if line is not None and drone.scene is not None:
            looking = [drone.scene.data, *own[1:], warnings]
            self._before.append(loaded_job(look_out, self.num_envs, looking, self.device))
        args = [
            self.pace,
            drone.dt,
            circuit,
            lines,
            warnings,
            target,
            drone.wind,
            *own,
            self.actions,
            self._sidesteps,
        ]
        self._act = loaded_job(_fly, self.num_envs, args, self.device)
