"""The pinned batch, A: beside each course, or as a ghost over it."""

import numpy as np
from numpy.typing import NDArray

from workbench import palette
from workbench.model.arrays import floats
from workbench.view.gates import course_shape
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, joined, loop_slots, placed
from workbench.view.roads import road_shape
from workbench.view.shading import dimmed

_SECTIONS = 60_000
_GHOST_LINE = 0.0016  # of the pitch, in a grid of one; a larger grid needs thicker lines


class Pinned(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("pinned")

    def rebuild(self, showing: Showing) -> None:
        batch = showing.grid.lens.partner(showing.batch)
        if batch is None:
            self.mesh.show(None)
            return
        a = Showing(batch, showing.grid.of_pinned(batch), None)
        envs, detailed = a.grid.envs, len(a.close) > 0
        slots = min(max(int(batch.count[envs].max()), 3), _SECTIONS // len(envs))
        if batch.is_gates:
            self.mesh.show(course_shape(a, envs, detailed=detailed))
        elif a.grid.lens.side_by_side:
            self.mesh.show(road_shape(a, envs, slots, detailed=detailed))
        else:
            self.mesh.show(_ghosts(a, envs, slots))


def _ghosts(a: Showing, envs: NDArray[np.intp], slots: int) -> Shape:
    """Both borders as thin lines, just above the road that they are compared with."""
    batch, grid = a.batch, a.grid
    index = envs[:, None], loop_slots(batch.count[envs], slots)
    reach = batch["normal"][index] * _GHOST_LINE * grid.pitch * min(grid.columns, 12) ** 0.7
    lift = floats([0, 0, 0.004 * grid.pitch])
    colours = np.where(batch.valid[envs, None, None], palette.PINNED, palette.BAD)
    return joined(
        bands(
            placed(border - reach, grid.offsets[envs], grid.centres[envs]),
            placed(border + reach, grid.offsets[envs], grid.centres[envs]),
            dimmed(a, envs, colours),
        )
        for border in (batch["outer"][index] + lift, batch["inner"][index] + lift)
    )
