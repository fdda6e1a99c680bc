"""Keeps a road visible from so far away that it is thinner than a pixel, as real circuits are."""

import math

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.grid import DETAILED_ENVS
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, by_state, loop_slots, placed
from workbench.view.shading import shaded

_PIXELS = 1.6  # the least width on screen
_SECTIONS, _MOST_SLOTS = 30_000, 1024
_COLOURS = (palette.ACCENT, palette.SELECTED, palette.BAD)


class Hairlines(Layer):
    """A wider ribbon just under each such road. It changes in steps as the camera zooms."""

    def __init__(self) -> None:
        self.mesh = Mesh("hairlines")
        self._drawn: tuple[Showing, float] | None = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        least = _PIXELS / 2 / desk.viewpoint.camera.pixels_per_unit
        wanted = showing, 2 ** (round(2 * math.log2(least)) / 2)
        if wanted == self._drawn:
            return False
        self._drawn, before = wanted, self.mesh.shape
        self.mesh.show(_ribbons(*wanted))
        return before is not self.mesh.shape


def _ribbons(showing: Showing, half_width: float) -> Shape | None:
    batch, grid, envs = showing.batch, showing.grid, showing.grid.envs
    if batch.is_gates or len(envs) > DETAILED_ENVS:
        return None
    envs = envs[batch["half_width"][envs, 0] < 0.8 * half_width]
    if not len(envs):
        return None
    slots = min(_SECTIONS // len(envs), _MOST_SLOTS)
    index = envs[:, None], loop_slots(batch.count[envs], slots)
    below = batch["center"][index] - floats([0, 0, 0.001 * grid.pitch])
    aside = half_width * batch["normal"][index]
    left, right = (
        placed(below + side * aside, grid.offsets[envs], grid.centres[envs]) for side in (1, -1)
    )
    colours = shaded(showing, envs, by_state(batch, envs, showing.selected, _COLOURS))
    return bands(left, right, colours)
