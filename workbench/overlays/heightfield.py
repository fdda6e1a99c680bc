"""The baked surface."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from track_gen.heightfield import HeightField, HeightFieldBaker
from track_gen.knobs import knob
from workbench import palette
from workbench.model.arrays import floats, unit
from workbench.model.batches.batch import ends
from workbench.model.knobs.editing import Options
from workbench.model.probing import fields
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.view.key import Key, Scale
from workbench.view.layer import Showing
from workbench.view.mesh import Shape
from workbench.view.painter import Painter
from workbench.view.solids import ramp

_MOST_TEXELS, _MOST_IN_ONE = 1.5e5, 128**2
_LIGHT = unit(floats([-0.5, -0.35, 0.8]))


@dataclass(kw_only=True)
class SurfaceKnobs(ScopeKnobs):
    resolution: int | None = fields.resolution_knob(512)
    level: str = knob(
        "lower",
        "Which road a texel at a bridge has the height of.",
        label="At a bridge",
        choices=("lower", "upper"),
    )


class Heightfield(Derived[HeightField]):
    """A vertex at the centre of each texel, a little low so that the road shows."""

    name, title, needs_roads = "heightfield", "Height field", True
    help = "The baked surface, with a vertex for each texel."

    def __init__(self) -> None:
        super().__init__()
        self.options = Options(SurfaceKnobs())

    def compute(self, scope: Scope, *knobs: Any) -> HeightField:
        asked = knobs[0].resolution
        most = _MOST_TEXELS if asked else min(_MOST_TEXELS, _MOST_IN_ONE * len(scope))
        res = fields.resolution_for(scope.courses, scope.width, asked, most)
        return HeightFieldBaker(scope.courses, res, level=knobs[0].level).result

    def draw(self, showing: Showing, scope: Scope, made: HeightField) -> None:
        res, low, high = made.res, made.lo.numpy()[:, None, None], made.hi.numpy()[:, None, None]
        shares = (np.stack(np.meshgrid(np.arange(res), np.arange(res)), -1) + 0.5) / res
        heights = made.height.numpy().reshape(-1, res, res, 1)
        points = floats(np.concatenate([low + shares * (high - low), heights], -1))
        normals = unit(np.cross(np.gradient(points, axis=2), np.gradient(points, axis=1)))
        checks = 0.03 * (np.indices((res, res)).sum(0) % 2)  # shows the texels
        colours = ramp(palette.HEIGHTS, heights[..., 0], *showing.grid.heights)
        colours = colours * (0.3 + checks + 0.42 * np.maximum(normals @ _LIGHT, 0))[..., None]
        index = np.arange(heights.size, dtype=np.int32).reshape(-1, res, res)
        a, b, c, d = index[:, :-1, :-1], index[:, :-1, 1:], index[:, 1:, 1:], index[:, 1:, :-1]
        faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        points = points + showing.grid.offsets[scope.envs, None, None] - scope.lift(1)
        away = np.abs(points - showing.grid.centres[scope.envs, None, None])[..., :2].max(-1)
        faces = faces[(away.ravel() < 0.475 * showing.grid.pitch)[faces].all(1)]  # its own cell
        self.mesh.show(Shape(points.reshape(-1, 3), faces, floats(colours).reshape(-1, 3)))

    def explain(self, showing: Showing, scope: Scope, made: HeightField, painter: Painter) -> Key:
        low, high = ends(*showing.grid.heights)
        if showing.grid.is_level:
            return Key(self.title, remark=f"{made.res}² texels, level at {low} m")
        scale = Scale(low, palette.HEIGHTS, f"{high} m")
        level = f", the {self.options.values.level} road at a bridge"
        level *= bool(scope.batch.crosses[scope.envs].any())
        return Key(self.title, scale=scale, remark=f"{made.res}² texels{level}")
