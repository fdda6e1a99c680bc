"""Where a multirotor will be once the actions that are on their way have reached it."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.geometry.gates import gate_axes, passage
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import live_count, row_start
from track_gen._src.sim.pilots.leg_flying import Circuit
from track_gen._src.sim.vehicles.action_delay import Queue, steps_late
from track_gen._src.sim.vehicles.flight_controller import fly_on
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import Flight, MultirotorParams
from track_gen._src.sim.vehicles.wind import air_at


@wp.kernel(enable_backward=False)
def foresee_flight(
    first: int,
    queue: Queue,
    drones: KnobArray[MultirotorParams],
    wind: wp.array[wp.vec3],
    circuit: Circuit,
    state: OnDevice[MultirotorState],
    targets: wp.array[int],
    soon: OnDevice[MultirotorState],
    targets_out: wp.array[int],
) -> None:
    e = first + wp.tid()
    now, motors = Flight(), wp.vec4(state.motor_command[e])
    now.orientation = state.orientation[e]
    now.velocity = state.velocity[e]
    now.spin = state.angular_velocity[e]
    whole, share = steps_late(queue, e)
    for age in range(whole, -1, -1):
        sent, time = queue.sent[e, age], queue.dt * wp.where(age == whole, share, 1.0)
        if time > 0.0:
            action = wp.vec4(sent[0], sent[1], sent[2], sent[3])
            later, spun = fly_on(drones[e], now, motors, action, air_at(wind, e), time)
            now = later
            motors = spun
    soon.position[e] = state.position[e] + now.moved
    soon.orientation[e] = now.orientation
    soon.velocity[e] = now.velocity
    soon.angular_velocity[e] = now.spin
    soon.motor_command[e] = motors
    targets_out[e] = targets[e]
    gates, n = circuit.gates, live_count(circuit.rows, e)
    if n > 0:
        due = wp.clamp(targets[e], 0, n - 1)
        i = row_start(circuit.rows, e) + due
        axes, half = gate_axes(gates.forward[i], gates.left[i], gates.right[i]), gates.half_size[i]
        start = axes @ (state.position[e] - gates.position[i])
        way, _share = passage(start, start + axes @ now.moved, 2.0 * half, half)
        if way == 1:
            targets_out[e] = after(due, n)
