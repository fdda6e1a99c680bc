"""Keeps Polyscope's scene in step with the model."""

from collections.abc import Sequence

import numpy as np
import polyscope as ps

from workbench import palette
from workbench.desk import Desk
from workbench.model.bench import Bench
from workbench.model.camera import FOV_DEGREES, Camera
from workbench.view.layer import Layer, Overlay, Showing
from workbench.view.painter import Painter


class Scene:
    """Make it after `polyscope.init`."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self._built_from: dict[Layer, object] = {}
        self.showing: Showing | None = None
        self._view = np.zeros((4, 4))
        ps.set_up_dir("z_up")
        ps.set_ground_plane_mode("none")
        ps.set_background_color(np.power(palette.SKY, 2.2))
        ps.set_vertical_fov_degrees(FOV_DEGREES)
        ps.set_automatically_compute_scene_extents(False)
        ps.set_do_default_mouse_interaction(False)  # its pick is slow, its centre the window's

    def rebuild(self, bench: Bench, near: tuple[int, ...] = ()) -> bool:
        """True if there was anything new to show."""
        if bench.batch is None or bench.grid is None:
            return False
        showing = self.showing = Showing(bench.batch, bench.grid, bench.selected, near)
        before, self._built_from = self._built_from, {}
        for layer in self.layers:
            if isinstance(layer, Overlay) and not layer.shown:
                if layer in before:
                    layer.clear()
                continue
            options = [o.values for o in layer.all_options] if isinstance(layer, Overlay) else None
            self._built_from[layer] = showing, options
            if before.get(layer) != self._built_from[layer]:
                layer.rebuild(showing)
        return before != self._built_from

    def follow(self, desk: Desk) -> bool:
        """True if anything has moved."""
        showing = self.showing
        return showing is not None and sum(x.follow(showing, desk) for x in self._built_from) > 0

    @property
    def is_ready(self) -> bool:
        return all(layer.is_ready for layer in self._built_from)

    def look_through(self, camera: Camera) -> bool:
        """True if the camera has moved."""
        view = camera.view_matrix()
        if np.array_equal(view, self._view):
            return False
        self._view = view
        ps.set_camera_view_matrix(view)
        ps.set_view_center_raw(camera.pose.target)
        ps.set_length_scale(4 * camera.pose.distance)  # the clipping planes follow these two
        ps.request_redraw()
        return True

    def annotate(self, painter: Painter) -> None:
        if self.showing is not None:
            for layer in self._built_from:
                layer.annotate(self.showing, painter)
