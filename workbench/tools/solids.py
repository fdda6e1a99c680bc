"""The solid scene of the selected course, and the base of what looks into it."""

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.probing.solids import ROAD, Solid, Solids
from workbench.model.viewing.camera import Vector
from workbench.view.facets import facets
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh, joined
from workbench.view.models import Models, Placed, shifted
from workbench.view.painter import Painter

_LOOKS = {
    "walls": (palette.SOLID, "wall segments"),
    "frames": (palette.SOLID, "bars"),
    "cones": (palette.CONE, "cones"),
    "obstacles": (palette.OBSTACLE, "obstacles"),
    "file obstacles": (palette.OBSTACLE, "boxes from the file"),
    "scenery": (palette.SCENERY, "triangles"),
}


class SolidOverlay(Overlay):
    """It draws from `follow`, because its scene arrives from the background."""

    def __init__(self, solids: Solids) -> None:
        self.solids = solids
        self.solid: Solid | None = None
        self.offset: Vector = np.zeros(3)
        self._drawn_from: object = None

    def draw(self, solid: Solid) -> None:
        """Called when the scene, its place or the options have changed."""

    def erase(self) -> None:
        """Called when there is nothing to draw."""

    @property
    def is_ready(self) -> bool:
        return not self.shown or (not self.solids.pending and self.solid is self.solids.result)

    def clear(self) -> None:
        self.solid = self._drawn_from = None
        self.erase()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        if self._drawn_from is None:  # just switched on
            desk.the(SolidScene).shown = True
        self.solid = self.solids.follow(showing.batch, showing.grid, showing.selected)
        if self._drawn_from == (source := (self.solid, showing.grid, self.options.values)):
            return False
        self._drawn_from = source
        if self.solid is None:
            self.erase()
        else:
            self.offset = showing.grid.offsets[self.solid.env].astype(float)
            self.draw(self.solid)
        return True


class SolidScene(SolidOverlay):
    name, title = "solids", "Solid scene"
    help = "What rays and bodies run into on the selected course."

    def __init__(self, solids: Solids) -> None:
        super().__init__(solids)
        self.options, self.mesh, self._key = solids.options, Mesh("solids"), Key(self.title)
        self.scenery = Models("scenery")

    def draw(self, solid: Solid) -> None:
        shapes, swatches = [], []
        for name, (vertices, faces) in solid.triangles.items():
            if name == ROAD:  # the roads are drawn already
                continue
            colour, noun = _LOOKS[name]
            swatches.append((colour, f"{solid.count(name):,} {noun}"))
            if name != "scenery":
                placed = floats(vertices + self.offset)
                shapes.append(facets(placed, faces, colour, 0.02 * solid.bar))
        pose = shifted(floats(self.offset))
        self.scenery.show([Placed(solid.scenery, pose)] if solid.scenery else [])
        self.mesh.show(joined(shapes) if shapes else None)
        self._key = Key(self.title, swatches, remark=f"on {solid.batch.noun} {solid.env}")

    def erase(self) -> None:
        self.mesh.show(None)
        self.scenery.show([])

    def annotate(self, showing: Showing, painter: Painter) -> None:
        problem = self.solids.problem
        waiting = Key(self.title, remark=problem or "building...", is_warning=bool(problem))
        painter.keys.append(waiting if self.solid is None else self._key)
