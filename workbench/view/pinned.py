"""The pinned batch, A: beside each course, or as a ghost over it."""

import numpy as np
from numpy.typing import NDArray

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.viewing.grid import DETAILED_ENVS
from workbench.view.gates import course_shape
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, joined, loop_slots, placed
from workbench.view.roads import Roads
from workbench.view.shading import dimmed

_SECTIONS = 60_000
_GHOST_LINE = 0.0016  # of the pitch, in a grid of one; a larger grid needs thicker lines


class Pinned(Layer):
    def __init__(self) -> None:
        self.mesh, self.roads = Mesh("pinned"), Roads("pinned roads")
        self._beside: Showing | None = None

    def rebuild(self, showing: Showing) -> None:
        batch, shape, self._beside = showing.grid.lens.partner(showing.batch), None, None
        if batch is not None:
            a = Showing(batch, showing.grid.of_pinned(batch), None, showing.near)
            envs = a.grid.envs
            if batch.is_gates:
                shape = course_shape(a, envs, detailed=len(envs) <= DETAILED_ENVS)
            elif a.grid.lens.side_by_side:
                self._beside = a
            else:
                slots = min(max(int(batch.count[envs].max()), 3), _SECTIONS // len(envs))
                shape = _ghosts(a, envs, slots)
        self.mesh.show(shape)
        if self._beside is None:
            self.roads.hide()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        return self._beside is not None and self.roads.follow(self._beside, desk)


def _ghosts(a: Showing, envs: NDArray[np.intp], slots: int) -> Shape:
    """Both borders as thin lines, just above the road that they are compared with."""
    batch, grid = a.batch, a.grid
    index = envs[:, None], loop_slots(batch.count[envs], slots)
    reach = batch["normal"][index] * _GHOST_LINE * grid.pitch * min(len(envs) ** 0.5, 12) ** 0.7
    lift = floats([0, 0, 0.004 * grid.pitch])
    colours = np.where(batch.valid[envs, None, None], palette.PINNED, palette.BAD)
    return joined(
        bands(
            placed(border - reach, grid.offsets[envs], grid.centres[envs]),
            placed(border + reach, grid.offsets[envs], grid.centres[envs]),
            dimmed(a, envs, colours),
            batch.is_open[envs],
        )
        for border in (batch["outer"][index] + lift, batch["inner"][index] + lift)
    )
