"""The points that a track is made of."""

from dataclasses import dataclass

import numpy as np

from track_gen.knobs import KnobGroup, knob
from workbench import palette
from workbench.model.knobs.editing import Options
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh, placed, polygons

_ANGLES = np.linspace(0, 2 * np.pi, 8, endpoint=False)
_DOT = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, 0.6)], 1).astype(np.float32)


@dataclass(kw_only=True)
class PointKnobs(KnobGroup):
    dot_size: float = knob(
        0.12, "A dot's radius, as a share of the half-width.", label="Dot size", above=0.0, high=0.5
    )
    borders: bool = knob(True, "Mark the points of both borders too.", label="On the borders")


class Points(Overlay):
    name, title = "points", "Sample points"
    help = "The sampled points of the selected track, or else of all that are close."

    def __init__(self) -> None:
        self.options = Options(PointKnobs())
        self.mesh = Mesh("points")

    def rebuild(self, showing: Showing) -> None:
        batch, grid, knobs = showing.batch, showing.grid, self.options.values
        envs = showing.close if showing.selected is None else np.array([showing.selected])
        lines = ["center", "outer", "inner"] if knobs.borders else ["center"]
        if batch.is_gates:
            lines = [{"center": "position", "outer": "left", "inner": "right"}[n] for n in lines]
        points = np.stack([batch[line][envs] for line in lines], 2)
        radii = knobs.dot_size * batch["half_size" if batch.is_gates else "half_width"][envs]
        dots = points[..., None, :] + radii[..., None, None, None] * _DOT
        dots = placed(dots, grid.offsets[envs], grid.centres[envs])
        self.mesh.show(polygons(dots, palette.PAINT))

    def clear(self) -> None:
        self.mesh.show(None)
