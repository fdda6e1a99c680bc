"""What every drawn thing has in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen.knobs import KnobGroup
from workbench.desk import Desk
from workbench.model.batches.batch import Batch
from workbench.model.knobs.editing import Options
from workbench.model.named import Named
from workbench.model.viewing.grid import DETAILED_ENVS, Grid
from workbench.view.painter import Painter


@dataclass(frozen=True)
class Showing:
    """What the view is of. Layers rebuild when, and only when, this changes."""

    batch: Batch
    grid: Grid
    selected: int | None
    near: tuple[int, ...] = ()

    @cached_property
    def close(self) -> NDArray[np.intp]:
        """The envs worth drawing in full: all of a small grid, else the near and the selected."""
        envs = self.grid.envs
        if len(envs) <= DETAILED_ENVS:
            return envs
        return np.asarray(envs[np.isin(envs, self.near) | (envs == self.selected)])


class Layer:
    """One kind of thing in the view. Override any method, and list it in `parts`."""

    def rebuild(self, showing: Showing) -> None:
        """Brings this layer's Polyscope structures up to date."""

    def follow(self, showing: Showing, desk: Desk) -> bool:
        """Keeps up with what moves between rebuilds, every frame. True if the scene changed."""
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        """Draws text and marks over the scene, every frame."""

    @property
    def is_ready(self) -> bool:
        """False while it waits for work in the background. ``--frames`` counts from then on."""
        return True

    def give_way(self, seconds: float) -> None:
        """Lets its thread run for at most so long: a frame holds the interpreter as it is drawn."""


class Overlay(Layer, Named):
    """A layer that the user switches on: in the Overlays panel, or with ``--show NAME``.

    Give it `options` of its own and they get sliders; it is rebuilt when they change.
    """

    shown = False
    options: Options[Any] = Options(KnobGroup())

    @property
    def all_options(self) -> tuple[Options[Any], ...]:
        """`options`, and any that it shares with other parts."""
        return (self.options,)

    def clear(self) -> None:
        """Removes this overlay's Polyscope structures, as it is switched off."""
