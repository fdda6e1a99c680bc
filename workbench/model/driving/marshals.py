"""Takes vehicles that are stuck out of a race, so that it comes to an end."""

import warp as wp

from track_gen import sim

_PATIENCE = 10.0  # seconds


@wp.kernel(enable_backward=False)
def _retire(
    now: sim.Moment,
    stride: float,
    spared: wp.array[int],
    place: wp.array[wp.vec3],
    since: wp.array[int],
) -> None:
    row = wp.tid()
    if spared[row] != 0 or wp.length(now.position[row] - place[row]) > stride:
        place[row] = now.position[row]
        since[row] = now.steps[row]
    elif float(now.steps[row] - since[row]) * now.dt > _PATIENCE:
        now.terminated[row] = 1


class Marshals(sim.Scenario):
    """One that stays within its own length of a place is stuck, unless its row is `spared`."""

    spared: wp.array[int]

    def setup(self, stage: sim.Stage) -> None:
        body = stage.env.vehicle.parameters
        stride = body.length if isinstance(body, sim.CarParams) else 2 * body.radius
        self.spared = stage.array("spared", int)
        own = stage.array("place", wp.vec3), stage.array("since", int)
        stage.after_step(_retire, stride, self.spared, *own)
