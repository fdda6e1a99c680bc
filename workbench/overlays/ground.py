"""The embankments that carry a road, as scenes and meshes have them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import scene
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.model.knobs.editing import Options
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.overlays.heightfield import Heightfield
from workbench.overlays.sdf import FieldOverlay
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import joined, polygons
from workbench.view.painter import Painter
from workbench.view.shading import dimmed
from workbench.view.solids import LIGHT, ramp

Hills = list[tuple[Floats, NDArray[Any]]]


class Ground(Derived[Hills]):
    name, title, shown = "ground", "Ground", True
    help = "The embankments of the selected track, if it is not level. A baked field hides them."

    def __init__(self) -> None:
        super().__init__()
        self.options = Options(ScopeKnobs())
        self._gives_way = False

    def rebuild(self, showing: Showing) -> None:
        is_asked = self.options.values.whole_batch or showing.selected is not None
        if is_asked and not (showing.batch.is_gates or showing.grid.is_level):
            super().rebuild(showing)
        else:
            self.clear()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        fields: list[Overlay] = [*desk.all(FieldOverlay), *desk.all(Heightfield)]
        has_picture = showing.batch.is_edited and desk.bench.document.backdrop is not None
        gives_way = desk.hides_course or has_picture or any(field.shown for field in fields)
        self._is_stale |= gives_way != self._gives_way
        self._gives_way = gives_way
        return super().follow(showing, desk)

    def compute(self, scope: Scope, *knobs: Any) -> Hills:
        scene.build_scene(scope.courses, [ground := scene.Ground()])
        return [ground.hills(row) for row in range(len(scope))]

    def draw(self, showing: Showing, scope: Scope, made: Hills) -> None:
        shapes = []
        for env, (vertices, faces) in zip(scope.chosen, made, strict=True):
            corners = floats(vertices[faces] + showing.grid.offsets[env])
            facing = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
            colours = ramp(palette.HEIGHTS, corners[..., 2], *showing.grid.heights)
            colours = (0.55 * colours + 0.45 * floats(palette.VERGE)) * (
                0.5 + 0.5 * np.maximum(facing @ LIGHT, 0)[:, None, None]
            )
            colours = dimmed(showing, np.array([env]), colours.reshape(1, -1, 3))
            shapes.append(polygons(corners, colours.reshape(corners.shape)))
        self.mesh.show(None if self._gives_way else joined(shapes))

    def annotate(self, showing: Showing, painter: Painter) -> None:
        """The key to heights is the legend's own, so only a failure needs a line."""
        if self._task.problem:
            super().annotate(showing, painter)
