"""Takes vehicles that are stuck out of a race, so that it comes to an end."""

import warp as wp

from track_gen import sim

_PATIENCE = 10.0  # seconds
_QUEUE = 4.0  # lengths: a rival so near ahead holds a vehicle up


@wp.func
def _is_queueing(
    row: int, agents: int, reach: float, progress: wp.array[float], racing: wp.array[int]
) -> bool:
    start = row - row % agents
    for rival in range(start, start + agents):
        lead = progress[rival] - progress[row]
        if racing[rival] != 0 and lead > 0.0 and lead < reach:
            return True
    return False


@wp.kernel(enable_backward=False)
def _retire(
    now: sim.Moment,
    agents: int,
    stride: float,
    progress: wp.array[float],
    racing: wp.array[int],
    spared: wp.array[int],
    mark: wp.array[float],
    since: wp.array[int],
) -> None:
    row = wp.tid()
    excused = spared[row] != 0 or _is_queueing(row, agents, _QUEUE * stride, progress, racing)
    if excused or since[row] == 0 or progress[row] > mark[row] + stride:
        mark[row] = progress[row]
        since[row] = now.steps[row]
    elif float(now.steps[row] - since[row]) * now.dt > _PATIENCE:
        now.terminated[row] = 1


class Marshals(sim.Scenario):
    """One that gains less than its own length is stuck, unless it queues or its row is `spared`."""

    spared: wp.array[int]

    def setup(self, stage: sim.Stage) -> None:
        body, table = stage.env.vehicle.parameters, stage.env.race.standings
        stride = body.length if isinstance(body, sim.CarParams) else 2 * body.radius
        self.spared = stage.array("spared", int)
        own = stage.array("mark", float), stage.array("since", int)
        field = stage.env.num_agents, stride, table.progress, table.racing
        stage.after_step(_retire, *field, self.spared, *own)
