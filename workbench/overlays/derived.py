"""What the overlays share: which envs they cover, and asking the library in the background."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from track_gen.knobs import KnobGroup, knob
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats
from workbench.model.batches.batch import Batch
from workbench.model.jobs.latest import LatestTask
from workbench.theme import em
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh, loop_slots
from workbench.view.painter import Painter

T = TypeVar("T")
_LEVEL = 0.004  # of the width, from one flat overlay to the next above it


@dataclass(kw_only=True)
class ScopeKnobs(KnobGroup):
    whole_batch: bool = knob(
        False, "Cover every course, even while one is selected.", label="Every course"
    )


@dataclass(frozen=True)
class Scope:
    """The valid envs that an overlay covers. The library's arrays for it have a row for each."""

    batch: Batch
    chosen: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def envs(self) -> NDArray[np.intp]:
        return np.array(self.chosen, np.intp)

    @cached_property
    def courses(self) -> Any:
        return self.batch.part(self.envs)

    @cached_property
    def width(self) -> float:
        """What automatic lengths suit."""
        return self.batch.width_of(self.chosen[0] if len(self) == 1 else None)

    def row_of(self, env: int | None) -> int | None:
        return self.chosen.index(env) if env in self.chosen else None

    def lift(self, level: float) -> Floats:
        """What raises a flat overlay clear of the road, and of those on lower levels."""
        return floats(
            [0, 0, level * _LEVEL * self.batch.width + self._twist * (1 + 0.4 * (level > 2))]
        )

    @cached_property
    def _twist(self) -> float:
        """In a steep bend the road's quads are not flat, so two meshes of them cross."""
        if self.batch.is_gates:
            return 0.0
        climbs = np.abs(np.diff(self.batch.points[self.envs, :, 2]))
        rolls = np.abs(
            np.diff(self.batch["outer"][self.envs, :, 2] - self.batch["inner"][self.envs, :, 2])
        )
        return float(np.nanmax(0.2 * climbs + 0.25 * rolls, initial=0))

    @property
    def is_open(self) -> NDArray[np.bool_]:
        return self.batch.is_open[self.envs]

    def round_the_lap(self, values: Floats, count: NDArray[np.int32]) -> Floats:
        """Per-point rows, with points repeated in place of the unused slots."""
        return values[np.arange(len(self))[:, None], loop_slots(count, int(count.max()))]


def zoom_for(least_ems: float, showing: Showing, desk: Desk) -> float:
    """How much wider the road must be drawn to look `least_ems` wide.

    It goes in steps, and by where the camera is going, so that little is redrawn.
    """
    camera = desk.viewpoint.camera
    least = em(least_ems) / camera.scale_of(camera.goal)
    short = min(least, least_ems * showing.grid.pitch / 10) / showing.batch.width
    return 2 ** (round(2 * math.log2(short)) / 2) if short > 1 else 1.0


class Derived(Overlay, Generic[T]):
    """`compute` asks the library, `draw` makes meshes of the answer, and `explain` words it."""

    needs_roads: ClassVar[bool] = False
    needs_one_level: ClassVar[bool] = False
    """It leaves out the roads that cross themselves."""
    least_ems: ClassVar[float] = 0.0
    """While the road looks narrower than this, `zoom` says how much larger to draw."""

    def __init__(self) -> None:
        self.mesh = Mesh(f"overlay {self.name}")
        self.scope: Scope | None = None
        self.made: T | None = None
        self._task = LatestTask[T]()
        self._excuse, self._is_stale = "", False
        self._left_out, self.zoom = 0, 1.0

    def compute(self, scope: Scope, *knobs: Any) -> T:
        """Runs in the background, with the values of `all_options`."""
        raise NotImplementedError

    def draw(self, showing: Showing, scope: Scope, made: T) -> None:
        raise NotImplementedError

    def explain(self, showing: Showing, scope: Scope, made: T, painter: Painter) -> Key:
        """Annotates, every frame, and returns the line for the legend."""
        raise NotImplementedError

    def erase(self) -> None:
        self.mesh.show(None)

    def rebuild(self, showing: Showing) -> None:
        batch, knobs = showing.batch, [options.values for options in self.all_options]
        whole = knobs[0].whole_batch or showing.selected is None
        envs = showing.close if whole else np.array([showing.selected])
        left_out = batch.valid[envs] & batch.crosses[envs] & self.needs_one_level
        scope = Scope(batch, tuple(envs[batch.valid[envs] & ~left_out].tolist()))
        self._left_out = int(left_out.sum())
        self.scope, self._excuse, self._is_stale = scope, "", True
        if self.needs_roads and batch.is_gates:
            self._excuse = "needs a road, and gate courses have none"
        elif not len(envs):
            self._excuse = f"select a {batch.noun}, or zoom in"
        elif not len(scope) and self._left_out:
            self._excuse = "one flat grid cannot show a road that crosses itself; use the probe"
        elif not len(scope):
            self._excuse = f"the library has none for an invalid {batch.noun}"
        if self._excuse:
            self._task.drop()
        else:
            self._task.ask((scope, knobs), lambda: self.compute(scope, *knobs))

    def follow(self, showing: Showing, desk: Desk) -> bool:
        made, zoom = self._task.result, zoom_for(self.least_ems, showing, desk)
        if made is self.made and zoom == self.zoom and not self._is_stale:
            return False
        self.made, self.zoom, self._is_stale = made, zoom, False
        if made is None or self.scope is None:
            self.erase()
        else:
            self.draw(showing, self.scope, made)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self.made is not None and self.scope is not None:
            key = self.explain(showing, self.scope, self.made, painter)
            more = f"; none for {self._left_out} with a crossing" * bool(self._left_out)
            painter.keys.append(replace(key, remark=key.remark + more))
        else:
            problem = self._task.problem
            remark = problem or self._excuse or "working"
            painter.keys.append(Key(self.title, remark=remark, is_warning=bool(problem)))

    def clear(self) -> None:
        self._task.drop()
        self.made = self.scope = None
        self.erase()

    @property
    def is_ready(self) -> bool:
        return not self._task.pending and self._task.result is self.made
