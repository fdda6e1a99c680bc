"""Keeps Polyscope's scene in step with the model."""

import json
import math
from collections.abc import Sequence

import numpy as np
import polyscope as ps

from workbench import palette
from workbench.desk import Desk
from workbench.model.document.bench import Bench
from workbench.model.viewing.camera import Camera
from workbench.view.layer import Layer, Overlay, Showing
from workbench.view.painter import Painter

_NEAR, _FAR = 0.1, 400.0  # clipping planes in perspective, in distances from the eye to the target


class Scene:
    """Make it after `polyscope.init`."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self._built_from: dict[Layer, object] = {}
        self.showing: Showing | None = None
        self._view: object = None
        ps.set_up_dir("z_up")
        ps.set_ground_plane_mode("none")
        ps.set_background_color(np.power(palette.SKY, 2.2))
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
        pose, half_height = camera.pose, camera.window[1] / 2 / camera.pixels_per_unit
        if pose.perspective:
            away = scale = pose.distance / pose.perspective
            mode, tangent, clips = "perspective", half_height / away, (_NEAR, _FAR)
        else:  # Polyscope's half-height is then twice its length scale times this tangent
            away, scale = pose.distance + self._depth_about(pose.target[2]), pose.distance
            mode, tangent, clips = "orthographic", half_height / scale / 2, (0, 2 * away / scale)
        matrix = camera.view_matrix(away)
        if self._view == (view := (matrix.tobytes(), mode, scale, tangent)):
            return False
        self._view = view
        ps.set_view_from_json(json.dumps(dict(zip(("nearClip", "farClip"), clips, strict=True))))
        ps.set_view_projection_mode(mode)
        ps.set_vertical_fov_degrees(2 * math.degrees(math.atan(tangent)))
        ps.set_camera_view_matrix(matrix)
        ps.set_view_center_raw(pose.target)
        ps.set_length_scale(scale)
        ps.request_redraw()
        return True

    def _depth_about(self, height: float) -> float:
        """How far above or below that height anything may be drawn."""
        if self.showing is None:
            return 0.0
        grid = self.showing.grid
        return grid.pitch + max(abs(end - height) for end in grid.heights)

    def annotate(self, painter: Painter) -> None:
        if self.showing is not None:
            for layer in self._built_from:
                layer.annotate(self.showing, painter)
            painter.finish()
