"""A plane through the solid scene, coloured by signed distance."""

import time
from dataclasses import dataclass

import numpy as np
import polyscope as ps
from PIL import Image

from track_gen.knobs import knob
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats
from workbench.model.probing.solids import Solid, Solids
from workbench.model.viewing.camera import Vector
from workbench.model.viewing.slicing import Plane, Window, contour_step
from workbench.theme import font
from workbench.tools.handle import Handle, PlaceKnobs
from workbench.view.key import Key, Scale
from workbench.view.layer import Showing
from workbench.view.painter import Painter

_SAMPLES, _PIXELS_PER_SAMPLE = 200 * 200, 4
_CONTOURS, _SHADES_PER_CONTOUR = 16, 64
_SECONDS_TO_SETTLE = 0.15
_SQUARE = floats([[0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(kw_only=True)
class SliceKnobs(PlaceKnobs):
    tilt: float = knob(
        0.0, "0 is level, and 90 upright.", label="Tilt", low=0.0, high=90.0, unit="°"
    )
    heading: float = knob(
        -90.0,
        "The way that a tilted plane faces, from the x axis.",
        label="Heading",
        low=-180.0,
        high=180.0,
        unit="°",
        when=lambda k: k.tilt > 0,
    )
    road: bool = knob(False, "Count the road's surface too.", label="Include road")


class Slice(Handle):
    """Only what is in view is sampled, so zooming in sharpens it."""

    name, title = "slice", "Distance slice"
    help = "A movable plane through the distance field of the solids."

    def __init__(self, solids: Solids) -> None:
        super().__init__(solids, SliceKnobs())
        self.plane = Plane.through(self.place, 0, 0)
        self.window: Window | None = None
        self.distances: Floats | None = None
        self._whole: Window = (0, 0, 1, 1)
        self._wanted: Window | None = None
        self._stale, self._settles_at = False, 0.0

    @property
    def only_rises(self) -> bool:
        return bool(self.options.values.tilt == 0)

    @property
    def is_ready(self) -> bool:
        return super().is_ready and self._wanted == self.window

    def home(self, solid: Solid) -> Vector:
        if solid.batch.is_gates:
            return solid.start
        return np.asarray(solid.start + np.array([0, 0, 0.08 * solid.width]))

    def draw(self, solid: Solid) -> None:
        super().draw(solid)
        knobs = self.options.values
        self.plane = Plane.through(self.place, knobs.tilt, knobs.heading if knobs.tilt else -90)
        self._whole, self._stale = self.plane.window_over(solid.low, solid.high), True

    def erase(self) -> None:
        self.window = self._wanted = self.distances = None
        ps.remove_surface_mesh(self.name, error_if_absent=False)

    def follow(self, showing: Showing, desk: Desk) -> bool:
        changed = super().follow(showing, desk)
        if self.solid is None:
            return changed
        wanted = self.plane.seen_part(self._whole, desk.viewpoint.camera, self.offset)
        if wanted != self._wanted:
            self._wanted, self._settles_at = wanted, time.monotonic() + _SECONDS_TO_SETTLE
        if self._stale or (wanted != self.window and time.monotonic() >= self._settles_at):
            self._stale = False
            self._sample(self.solid, wanted)
            return True
        return wanted != self.window

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self.solid is None:
            return
        outline = painter.camera.project(self.plane.corners(self._whole) + self.offset)
        painter.line(outline, palette.ACCENT, 0.07, closed=True)
        with font(0.85):
            self.grip(painter, "S", palette.ACCENT)
        if self.window is not None:
            step = contour_step(self.window)
            shades = _SHADES[3 * _SHADES_PER_CONTOUR // 2 :: 3 * _SHADES_PER_CONTOUR]
            scale = Scale(
                "0", [(r, g, b) for r, g, b in shades.tolist()], f"{_CONTOURS * step:g} m"
            )
            inside = [(palette.BAD, "inside")]
            painter.keys.append(Key(self.title, inside, scale, f"a line every {step:g} m"))

    def _sample(self, solid: Solid, window: Window | None) -> None:
        if window is None:
            self.erase()
            return
        points = self.plane.samples(window, _SAMPLES)
        self.window, self.distances = window, solid.distances(points, road=self.options.values.road)
        corners = self.plane.corners(window) + self.offset
        faces = np.array([(0, 1, 2), (0, 2, 3)])
        mesh = ps.register_surface_mesh(
            self.name, corners, faces, material="flat", back_face_policy="identical"
        )
        mesh.add_parameterization_quantity("uv", _SQUARE, enabled=False)
        mesh.add_color_quantity(
            "distance",
            painted(self.distances / contour_step(window)),
            defined_on="texture",
            param_name="uv",
            image_origin="lower_left",
            enabled=True,
        )
        ps.request_redraw()


def _shades() -> Floats:
    """From one contour inside a solid to `_CONTOURS` outside, where the lines have faded."""
    level = np.arange(-_SHADES_PER_CONTOUR, _CONTOURS * _SHADES_PER_CONTOUR)[:, None] + 0.5
    level = level / _SHADES_PER_CONTOUR
    near = (1 - level / _CONTOURS) ** 3
    outside = palette.TILE + near * np.subtract(palette.ACCENT_MID, palette.TILE)
    line = np.exp(-(((level - level.round()) / 0.06) ** 2)) * (1 - level / _CONTOURS)
    outside += 0.55 * line * (palette.CONTOUR - outside)
    return floats(np.where(level < 0, palette.BAD, outside))


_SHADES = _shades()


def painted(levels: Floats) -> Floats:
    """Colours for distances in contours. They are enlarged first, which keeps the lines thin."""
    size = _PIXELS_PER_SAMPLE * levels.shape[1], _PIXELS_PER_SAMPLE * levels.shape[0]
    shade = Image.fromarray(floats((np.clip(levels, -1, _CONTOURS) + 1) * _SHADES_PER_CONTOUR))
    index = np.asarray(shade.resize(size, Image.Resampling.BILINEAR)).astype(np.intp)
    return _SHADES.take(index, 0, mode="clip")
