"""A point in space, with the surface that is closest to it."""

from dataclasses import dataclass

import numpy as np

from track_gen.knobs import knob
from workbench import palette
from workbench.model.probing.solids import Nearest, Solid, Solids
from workbench.model.viewing.camera import Vector
from workbench.theme import em, font
from workbench.tools.handle import Handle, PlaceKnobs
from workbench.view.layer import Showing
from workbench.view.painter import Painter


@dataclass(kw_only=True)
class SolidProbeKnobs(PlaceKnobs):
    road: bool = knob(False, "Count the road's surface too.", label="Include road")


class SolidProbe(Handle):
    name, title = "probe-3d", "Point probe"
    help = "A point to drag, with its signed distance, closest point and normal."
    gestures = (("Drag P or S", "Move the 3D probe or the slice; with Shift, up and down"),)

    def __init__(self, solids: Solids) -> None:
        super().__init__(solids, SolidProbeKnobs())
        self.nearest: Nearest | None = None

    def home(self, solid: Solid) -> Vector:
        """Half-way to the second gate; on a track, off the centre a little way along."""
        batch, env = solid.batch, solid.env
        if batch.is_gates:
            return np.asarray(batch.points[env, :2].mean(0), float)
        at = batch.count[env] // 12
        between = 0.7 * batch.points[env, at] + 0.3 * batch["outer"][env, at]
        return np.asarray(between + np.array([0, 0, 0.15 * solid.width]))

    def draw(self, solid: Solid) -> None:
        super().draw(solid)
        self.nearest = solid.nearest(self.place, road=self.options.values.road)

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self.solid is None:
            return
        camera, found = painter.camera, self.nearest
        at, text, colour = self.place + self.offset, "Nothing is solid", palette.MUTED
        pixel = camera.project(at)
        foot = camera.project([at[0], at[1], showing.grid.floor])
        painter.line([pixel, foot], palette.MUTED, 0.06)
        if found is not None:
            colour = palette.BAD if found.distance < 0 else palette.GOOD
            closest = found.point + self.offset
            reach = em(2.6) / camera.pixels_per_unit
            touch, tip = camera.project([closest, closest + reach * found.normal])
            painter.line([pixel, touch], colour, 0.12)
            painter.arrow(touch, tip, palette.PAINT)
            painter.dots(touch, palette.PAINT, 0.25)
            painter.labels.keep_clear((touch + tip) / 2, em(1.5))
            normal = ", ".join(f"{round(float(part), 2) + 0:.2f}" for part in found.normal)
            point = ", ".join(f"{part:.4g}" for part in found.point)
            text = f"{found.distance:+.4g} m from {found.what}"
            text += f"\nClosest point  {point} m\nNormal  {normal}"
        with font(0.85):
            self.grip(painter, "P", colour)
            if camera.viewport.holds(pixel):
                painter.tag(pixel - (0, em(0.8)), text, colour)
