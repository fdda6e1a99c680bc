"""Takes vehicles that are stuck out of a race, so that it comes to an end."""

import warp as wp

from track_gen import sim

_PATIENCE = 10.0  # seconds


@wp.kernel(enable_backward=False)
def _retire(
    now: sim.Moment,
    stride: float,
    progress: wp.array[float],
    spared: wp.array[int],
    mark: wp.array[float],
    since: wp.array[int],
) -> None:
    row = wp.tid()
    if spared[row] != 0 or since[row] == 0 or progress[row] > mark[row] + stride:
        mark[row] = progress[row]
        since[row] = now.steps[row]
    elif float(now.steps[row] - since[row]) * now.dt > _PATIENCE:
        now.terminated[row] = 1


class Marshals(sim.Scenario):
    """One that gains less than its own length is stuck, unless its row is `spared`."""

    spared: wp.array[int]

    def setup(self, stage: sim.Stage) -> None:
        body, progress = stage.env.vehicle.parameters, stage.env.race.standings.progress
        stride = body.length if isinstance(body, sim.CarParams) else 2 * body.radius
        self.spared = stage.array("spared", int)
        own = stage.array("mark", float), stage.array("since", int)
        stage.after_step(_retire, stride, progress, self.spared, *own)
