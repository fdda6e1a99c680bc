"""Where each env of a batch stands in the scene."""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.model.arrays import floats
from workbench.model.batches.batch import Batch
from workbench.model.viewing.lens import Lens

PAGE = 4096  # envs drawn at once; more would cost gigabytes and show nothing
DETAILED_ENVS = 256  # in a larger grid, only the envs near the camera are drawn in full
_SNUG, _LOOSE = 1.10, 1.30  # pitch over the largest env


class Grid:
    """One page of a batch, in square cells that read like text: left to right, then down.

    An env's own coordinates plus `offsets[env]` are scene coordinates. Only x and y move.
    An edited course has a grid that `is_boundless`: the course stays put, and its cell follows it.
    """

    def __init__(
        self, batch: Batch, page: int = 0, previous: "Grid | None" = None, lens: Lens | None = None
    ) -> None:
        self.page, self.lens, self.is_pinned = page, lens or Lens(), False
        self.envs = np.arange(page * PAGE, min((page + 1) * PAGE, len(batch)))
        self._order, pinned = self.lens.ordered(batch, self.envs), self.lens.partner(batch)
        # Side by side, an env has two cells: the pinned batch's, then its own.
        self.span = 2 if pinned and self.lens.side_by_side else 1
        self.columns = self.columns_for(self.lens.aspect)
        self.rows = math.ceil(self.span * len(self.envs) / self.columns)

        sizes = (batch.high - batch.low)[:, :2].max(1)
        largest = max(_largest(each) for each in (batch, pinned) if each) or 1.0
        # Keeping the pitch while it fits stops the grid from trembling under a dragged slider.
        pitch = previous.pitch if previous else 0.0
        self.pitch: float = min(max(pitch, _SNUG * largest), _LOOSE * largest)

        drawn = sizes > 0 if sizes.any() else slice(None)
        low, high = float(batch.low[drawn, 2].min()), float(batch.high[drawn, 2].max())
        self.heights = low, high
        lowest = min(low, float(pinned.low[:, 2].min())) if pinned else low
        self.is_level = not batch.is_gates and high - low < 1e-4 * self.pitch
        self.floor = lowest - min(
            0.004 * self.pitch, 0.02 * batch.width if self.is_level else np.inf
        )

        row, column = self._cells()
        self.centres: NDArray[np.float32] = np.zeros((len(batch), 3), np.float32)
        self.centres[self._order] = np.stack([column, -row, 0 * row], 1) * self.pitch
        self.offsets = self.centres - (batch.low + batch.high) * floats([0.5, 0.5, 0])
        self.is_boundless = batch.is_edited
        if self.is_boundless:
            self.centres, self.offsets = -self.offsets, 0 * self.offsets
        self.centres[:, 2] = self.floor
        self._low, self._high = batch.low, batch.high

    def columns_for(self, aspect: float) -> int:
        """Those that make the cells largest in a room of that shape, with the fewest left empty."""
        across = np.arange(1, len(self.envs) + 1)
        rows = -(-len(self.envs) // across)
        height = np.maximum(self.span * across / aspect, rows)
        return self.span * int(across[np.lexsort((across * rows, height))[0]])

    def of_pinned(self, pinned: Batch) -> "Grid":
        """The same grid for the pinned batch: in the same cells, or in those to their left."""
        grid = copy.copy(self)
        grid.is_pinned, grid._low, grid._high = True, pinned.low, pinned.high
        grid.is_level = self.is_level and float(np.ptp(pinned.high[:, 2])) < 1e-4 * self.pitch
        grid.centres = self.centres - floats([(self.span - 1) * self.pitch, 0, 0])
        grid.offsets = (grid.centres - 0.5 * (pinned.low + pinned.high)) * floats([1, 1, 0])
        return grid

    def box(self, env: int | None = None) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The corners of a box round one env, or round the whole grid."""
        beside = floats([(self.span - 1) * self.pitch, 0, 0])
        if env is None:
            centres, half = self.centres[self.envs], floats([0.5, 0.5, 0]) * self.pitch
            low, high = centres.min(0) - half, centres.max(0) + half
            high[2] = self.heights[1]
            return low - beside, high
        margin = floats([0.03, 0.03, 0]) * self.pitch
        low, high = self._low[env] - margin, self._high[env] + margin
        low[2] = self.floor
        return low + self.offsets[env] - beside, high + self.offsets[env]

    def env_at(self, point: ArrayLike) -> int | None:
        """The env whose cell holds a scene point."""
        if self.is_boundless:
            return 0
        x, y = np.round(np.asarray(point)[:2] / self.pitch)
        cell = (int(-y) * self.columns + int(x)) // self.span
        if 0 <= x < self.columns and 0 <= cell < len(self.envs):
            return int(self._order[cell])
        return None

    def env_near(self, point: ArrayLike, favoured: int | None) -> int:
        """The env nearest to a scene point. The `favoured` one has a start of one cell."""
        away = np.linalg.norm(self.centres[self.envs] - np.asarray(point), axis=1)
        away[self.envs == favoured] -= self.span * self.pitch
        return int(self.envs[away.argmin()])

    def envs_around(self, point: ArrayLike) -> tuple[int, ...]:
        """A block of up to 15 by 15 cells, which moves in steps so that it seldom changes."""
        x, y = (3 * np.round(np.asarray(point)[:2] / self.pitch / 3)).tolist()
        row, column = self._cells()
        return tuple(self._order[(np.abs(column - x) <= 7) & (np.abs(row + y) <= 7)].tolist())

    def _cells(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row and column of each env, in the order in which they are laid out."""
        return np.divmod(self.span * np.arange(1, len(self.envs) + 1) - 1, self.columns)


def _largest(batch: Batch) -> float:
    """An invalid env can be huge, and must not shrink all the others to dots."""
    sizes = (batch.high - batch.low)[:, :2].max(1)
    return float(max(sizes[batch.valid].max(initial=0), sizes[sizes <= 2 * np.median(sizes)].max()))
