"""The obstacles that came with a file: a map's boxes, and an lsy level's poles."""

import numpy as np

from workbench import palette
from workbench.model.arrays import floats
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh
from workbench.view.shading import dimmed
from workbench.view.solids import CUBE, copies, upright

_THINNEST = 0.002  # of the pitch, so that a pole or a speck still shows


class Obstacles(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("obstacles of files")

    def rebuild(self, showing: Showing) -> None:
        batch, grid = showing.batch, showing.grid
        if getattr(batch.result, "obstacles", None) is None:
            self.mesh.show(None)
            return
        on_page = batch["obstacles"][grid.envs]
        is_there = np.isfinite(on_page[..., 0])
        envs, boxes = grid.envs[np.nonzero(is_there)[0]], on_page[is_there]
        yaw, halves = boxes[:, 6], np.maximum(boxes[:, 3:6], _THINNEST * grid.pitch)
        axes = upright(floats(np.column_stack([np.cos(yaw), np.sin(yaw), 0 * yaw])))
        origins, colours = (
            boxes[:, :3] + grid.offsets[envs],
            dimmed(showing, envs, palette.OBSTACLE),
        )
        self.mesh.show(
            copies(CUBE, origins, axes * halves[..., None], colours) if len(envs) else None
        )
