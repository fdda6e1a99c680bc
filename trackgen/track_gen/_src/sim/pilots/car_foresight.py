"""Where a car will be once the actions that are on their way have reached it."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results.batch import columns_of
from track_gen._src.runtime.shared.records import OnDevice, allocate, on_device
from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.sim.vehicles.action_delay import Queue, steps_late
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_step import CarState, step_freely
from track_gen._src.sim.vehicles.speed_control import throttle_for


@wp.kernel(enable_backward=False)
def _foresee(
    first: int,
    queue: Queue,
    cars: KnobArray[CarParams],
    roads: Roads,
    controls: wp.array2d[float],
    soon: OnDevice[CarState],
) -> None:
    e = first + wp.tid()
    whole, share = steps_late(queue, e)
    for age in range(whole, -1, -1):
        time = queue.dt * wp.where(age == whole, share, 1.0)
        if time > 0.0:
            controls[e, 0] = queue.sent[e, age, 0]
            controls[e, 1] = throttle_for(cars[e], soon, e, queue.sent[e, age, 1], queue.dt)
            step_freely(e, 0, controls, cars, time, roads, soon)


class CarForesight:
    """Each call overwrites `state`. It foresees no contact."""

    def __init__(self, car: Car, queue: Queue) -> None:
        self.state = allocate(CarState, car.num_envs, 1, car.device)
        self._copies = [(vars(self.state)[n], vars(car.state)[n]) for n in columns_of(CarState)]
        controls = wp.zeros(car.actions.shape, float, car.device)
        soon = on_device(CarState, self.state)
        self._drive = car._job(_foresee, queue, car._table.array, car._roads, controls, soon)

    def __call__(self, ctx: LaunchContext) -> None:
        for soon, now in self._copies:
            ctx.copy(soon, now)
        self._drive(ctx)
