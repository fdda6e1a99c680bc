"""What the camera looks at."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from workbench.model.batches.edited import EditedBatch
from workbench.model.document.bench import Bench
from workbench.model.viewing.camera import TOP_DOWN, Camera
from workbench.model.viewing.grid import DETAILED_ENVS, Grid

_TILTED = math.radians(48)
_CLOSE_UP_CELLS = 2  # a view with room for more rows is of the grid, and not of one course


class Viewpoint:
    """Keeps the batch, or the selected env, framed until the user takes the camera."""

    def __init__(self, bench: Bench) -> None:
        self.camera = Camera()
        self.follows: Literal["batch", "selection"] | None = "batch"
        self._bench = bench
        self._was_level: bool | None = None
        self._framed: object = None
        self._fitted: object = None
        self._edited: str | None = None  # the key of the edited course on screen
        bench.at_rearrangement.append(self._stay_with_the_course)

    @property
    def is_top_down(self) -> bool:
        return self.camera.goal.pitch == TOP_DOWN

    def frame_batch(self) -> None:
        self.follows = "batch"

    def focus(self, env: int | None = None) -> None:
        """Zooms to `env`, or else to the selection."""
        self._bench.select((self._bench.selected or 0) if env is None else env)
        self.follows = "selection"

    def look_at(self, env: int, point: ArrayLike) -> None:
        """Closes in on a place of one course, which is given in its own coordinates."""
        batch, grid = self._bench.batch, self._bench.grid
        if batch is not None and grid is not None:
            middle, half = (
                np.add(grid.offsets[env], point),
                np.multiply([4, 4, 0], batch.width_of(env)),
            )
            self._bench.select(env)
            self.camera.frame(middle - half, middle + half)
            self.follows = None

    def look_from(self, *, top: bool) -> None:
        self.camera.turn_to(0.0, TOP_DOWN if top else _TILTED)

    def pan(self, dx: float, dy: float) -> None:
        self.follows = None
        self.camera.pan(dx, dy)

    def orbit(self, dx: float, dy: float) -> None:
        self.follows = None
        self.camera.orbit(dx, dy)

    def zoom(self, notches: float, pixel: ArrayLike) -> None:
        if (grid := self._bench.grid) is not None:
            self.follows = None
            limits = 0.001 * grid.pitch, 12 * max(grid.columns, grid.rows) * grid.pitch
            self.camera.zoom(0.8**notches, pixel, limits)

    def env_under(self, pixel: ArrayLike) -> int | None:
        if (grid := self._bench.grid) is None:
            return None
        point = self.camera.point_under(pixel, grid.floor)
        return None if point is None else grid.env_at(point)

    def near_envs(self) -> tuple[int, ...]:
        """In a large grid, the envs that the camera is close enough to for detail to show."""
        grid, camera = self._bench.grid, self.camera
        if grid is None or len(grid.envs) <= DETAILED_ENVS:
            return ()
        cells_across = max(camera.viewport[2:]) / camera.scale_of(camera.goal)
        return grid.envs_around(camera.goal.target) if cells_across < 14 * grid.pitch else ()

    def update(self, seconds: float) -> None:
        """Call once a frame, after setting the camera's window and viewport."""
        grid, selected = self._bench.grid, self._bench.selected
        if grid is None:
            return
        batch = self._bench.batch
        if self._edited != (key := batch.edited.key if isinstance(batch, EditedBatch) else None):
            self._edited, self.follows = key, "selection" if key else "batch"
            seconds = math.inf  # it stands elsewhere than its cell did
        if self._was_level is None:
            seconds = math.inf  # the first batch appears in place
        if grid.is_level != self._was_level:  # hills and gates do not show from above
            self._was_level = grid.is_level
            if self.follows or self.is_top_down:
                self.look_from(top=grid.is_level)
        if self.follows == "selection" and selected is None:
            self.follows = "batch"  # or the next click would fly into a course
        if self.follows == "batch":  # otherwise the courses would move from under the camera
            grid = self._fill_the_view(grid)
        if self.follows:
            self._frame(grid, selected if self.follows == "selection" else None)
        self.camera.glide(seconds)

    def _frame(self, grid: Grid, env: int | None) -> None:
        camera = self.camera
        if self._framed != (grid, env, camera.window, camera.clear, camera.goal):
            camera.frame(*grid.box(env), fill=0.97 if env is None else 0.9)
            self._framed = grid, env, camera.window, camera.clear, camera.goal

    def _stay_with_the_course(self, before: Grid, after: Grid) -> None:
        camera = self.camera
        in_view = min(camera.viewport[2:]) / camera.scale_of(camera.goal)
        if self.follows != "batch" and in_view < _CLOSE_UP_CELLS * before.pitch:
            env = before.env_near(camera.goal.target, self._bench.selected)
            camera.shift((after.offsets[env] - before.offsets[env]).astype(float))

    def _fill_the_view(self, grid: Grid) -> Grid:
        view = self.camera.viewport
        aspect = view.width / view.height * math.sin(self.camera.goal.pitch)
        if self._fitted != (fitted := (aspect, grid)):
            self._fitted = fitted
            if grid.columns_for(aspect) != grid.columns:
                self._bench.look(aspect=aspect)
        return self._bench.grid or grid
