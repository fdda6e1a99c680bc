"""Actions that reach a vehicle some time after they were chosen."""

import math

import warp as wp

from track_gen._src.core.checks import check_room
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.body import action_at
from track_gen._src.sim.vehicles.parameters import ParameterTable

_SNAP = 1.0e-4  # of a step


@wp.struct
class Queue:
    sent: wp.array3d[float]
    """`[env, age, action]`, where the age is in steps."""
    parameters: wp.array2d[float]
    column: int
    dt: float


@wp.func
def steps_late(queue: Queue, e: int) -> tuple[int, float]:
    """The delay in whole steps, and the share of one more."""
    steps = queue.parameters[e, queue.column] / queue.dt
    steps = wp.where(wp.abs(steps - wp.round(steps)) < _SNAP, wp.round(steps), steps)
    whole = wp.min(int(steps), queue.sent.shape[1] - 2)
    return whole, wp.min(steps - float(whole), 1.0)


@wp.kernel(enable_backward=False)
def _pass_on(
    first: int,
    mask: wp.array[int],
    actions: wp.array2d[float],
    queue: Queue,
    arrived_out: wp.array2d[float],
) -> None:
    """Where one action gives way to the next within a step, the step gets their mean over time."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    sent = queue.sent[e]
    whole, share = steps_late(queue, e)
    for k in range(sent.shape[1]):
        for age in range(sent.shape[0] - 1, 0, -1):
            sent[age, k] = sent[age - 1, k]
        sent[0, k] = action_at(actions, e, k)
        arrived_out[e, k] = wp.lerp(sent[whole, k], sent[whole + 1, k], share)


@wp.kernel(enable_backward=False)
def _forget(first: int, mask: wp.array[int], arrived: wp.array2d[float], queue: Queue) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        for age in range(queue.sent.shape[1]):
            for k in range(queue.sent.shape[2]):
                queue.sent[e, age, k] = arrived[e, k]


class ActionDelay:
    """`pass_on` fills `arrived`. `forget` makes it all that was ever sent, after a reset."""

    def __init__(self, actions: wp.array2d[float], table: ParameterTable, dt: float) -> None:
        (count, width), device = actions.shape, actions.device
        longest = table.highest("action_delay")
        ages = math.floor(longest / dt + 2 * _SNAP) + 2
        values = count * ages * width
        check_room(f"action_delay={longest:g} at dt={dt:g}", values, 4 * values, device)
        self.arrived: wp.array2d[float] = wp.zeros(actions.shape, float, device)
        self.queue = queue = Queue()
        queue.sent, queue.dt = wp.zeros((count, ages, width), float, device), dt
        queue.parameters, queue.column = table.column("action_delay")
        self.pass_on = loaded_job(_pass_on, count, [None, actions, queue, self.arrived], device)
        self.forget = loaded_job(_forget, count, [None, self.arrived, queue], device)
