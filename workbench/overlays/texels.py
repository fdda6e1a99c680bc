"""A grid of numbers for each env, shown as one texture."""

import itertools
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polyscope as ps
from PIL import Image

from workbench.model.arrays import Floats, floats
from workbench.overlays.derived import Scope
from workbench.palette import Colour
from workbench.view.layer import Showing
from workbench.view.mesh import bands, joined, polygons
from workbench.view.solids import ramp

_SQUARE = floats([[0, 0], [1, 0], [1, 1], [0, 1]])
_numbers = itertools.count()


class Texels:
    """`values` is `[env, y, x]`, between the plan corners `low` and `high`.

    On level tracks it lies over the road. Under hills it lies on the floor, and on the road too.
    """

    def __init__(self, name: str, colours: Sequence[Colour], level: float) -> None:
        self.name, self.colours, self._level = name, colours, level
        self.atlas: Floats | None = None
        self.vertices: Floats | None = None
        self.places: Floats | None = None  # of the vertices in the atlas, from 0 to 1
        self._colour_map: str | None = None

    def show(
        self,
        showing: Showing,
        scope: Scope,
        grids: tuple[Floats, Floats, Floats],
        ends: tuple[float, float],
        isolines: float | None = None,
    ) -> None:
        values, low, high = grids
        side, res = math.ceil(math.sqrt(len(scope))), values.shape[1]
        padded = np.zeros((side * side, res, res), np.float32)
        padded[: len(scope)] = np.nan_to_num(values)
        self.atlas = padded.reshape(side, side, res, res).swapaxes(1, 2).reshape(side * res, -1)

        # From the first texel's centre to the last's, and no further than the env's cell.
        grid, margin = showing.grid, (high - low) / res / 2
        middle = (grid.centres - grid.offsets)[scope.envs, :2]
        first = np.maximum(low + margin, middle - 0.47 * grid.pitch)
        last = np.minimum(high - margin, middle + 0.47 * grid.pitch)
        plan = first[:, None] + _SQUARE * (last - first)[:, None]
        height = grid.heights[1] if grid.is_level else grid.floor
        sheets = [np.concatenate([plan, np.full((len(scope), 4, 1), height, np.float32)], -1)]
        shapes = [polygons(sheets[0], self.colours[0])]
        if not grid.is_level:
            batch, envs = showing.batch, scope.envs
            sheets.append(np.stack([batch[border][envs] for border in ("outer", "inner")], 2))
            sheets[1] = scope.round_the_lap(sheets[1], batch.count[envs])
            outer, inner = sheets[1][:, :, 0], sheets[1][:, :, 1]
            shapes.append(bands(outer, inner, self.colours[0], scope.is_open))
        points, faces, _ = joined(shapes)
        rows = np.concatenate([np.arange(len(scope)).repeat(s[0].size // 3) for s in sheets])
        cells = np.stack([rows % side, rows // side], 1)
        self.places = (cells + (points[:, :2] - low[rows]) / (high - low)[rows]) / side
        self.vertices = points + grid.offsets[scope.envs[rows]] + scope.lift(self._level)

        mesh = ps.register_surface_mesh(
            self.name, self.vertices, faces, material="flat", back_face_policy="identical"
        )
        mesh.add_parameterization_quantity("plan", self.places)
        stripes = {"isoline_period": isolines, "isoline_period_relative": False}
        mesh.add_scalar_quantity(
            "value",
            self.atlas,
            defined_on="texture",
            param_name="plan",
            image_origin="lower_left",
            cmap=self._load_colours(),
            vminmax=ends,
            enabled=True,
            isolines_enabled=isolines is not None,
            **(stripes | {"isoline_darkness": 0.72} if isolines else {}),
        )
        ps.request_redraw()

    def hide(self) -> None:
        self.atlas = self.vertices = self.places = None
        ps.remove_surface_mesh(self.name, error_if_absent=False)

    def _load_colours(self) -> str:
        """Polyscope takes a colour map only from a file, and each name only once."""
        if self._colour_map is None:
            self._colour_map = f"{self.name} {next(_numbers)}"
            strip = 255 * ramp(self.colours, np.linspace(0, 1, 512), 0, 1)[None]
            with tempfile.TemporaryDirectory() as folder:
                Image.fromarray(strip.round().astype(np.uint8)).save(Path(folder, "map.png"))
                ps.load_color_map(self._colour_map, str(Path(folder, "map.png")))
        return self._colour_map
