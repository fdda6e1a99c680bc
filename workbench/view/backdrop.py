"""The picture under an edited course."""

import numpy as np
import polyscope as ps

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.view.detail import Detail
from workbench.view.layer import Layer, Showing

_NAME = "backdrop"
_SQUARE = floats([[0, 0], [1, 0], [1, 1], [0, 1]])


class BackdropLayer(Layer):
    """It fades into the ground, so that the road and its marks stand out on any picture."""

    def __init__(self) -> None:
        self._painted: object = None
        self._placed: object = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        backdrop = desk.bench.document.backdrop
        if backdrop is None or not (strength := backdrop.strength) or not showing.batch.is_edited:
            was_shown, self._painted = self._painted is not None, None
            ps.remove_surface_mesh(_NAME, error_if_absent=False)
            return was_shown
        depth = 0.2 if desk.editor.snaps else 0.05  # in pixels: under the grid's lines, or over
        height = showing.grid.floor - depth * Detail.seen_by(desk.viewpoint.camera).pixel
        painted, placed = (backdrop.pixels, strength), (backdrop, height)
        if (painted, placed) == (self._painted, self._placed):
            return False
        low, high = backdrop.box
        corners = np.column_stack([low + _SQUARE * (high - low), np.full(4, height)])
        if painted != self._painted:
            faces = np.array([[0, 1, 2], [0, 2, 3]])
            mesh = ps.register_surface_mesh(_NAME, corners, faces, material="flat")
            mesh.add_parameterization_quantity("plan", _SQUARE)
            colours = backdrop.pixels.rgb * np.float32(strength / 255)
            colours += (1 - strength) * floats(palette.TILE)
            mesh.add_color_quantity(
                "picture", colours, defined_on="texture", param_name="plan", enabled=True
            )
        ps.get_surface_mesh(_NAME).update_vertex_positions(corners)
        self._painted, self._placed = painted, placed
        ps.request_redraw()
        return True
