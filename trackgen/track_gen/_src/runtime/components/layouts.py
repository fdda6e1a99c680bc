"""The components that lay something out along a course, once for each generation."""

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import HasBand, HasGateFrames, HasGates
from track_gen._src.runtime.components.adapter import Adapter, GridAdvice
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.localize.line import CourseLine
from track_gen._src.runtime.samplers.checkpoints import CheckpointSampler, CheckpointSet
from track_gen._src.runtime.samplers.heightfield import HeightFieldBaker, check_level
from track_gen._src.runtime.samplers.props import PropSampler
from track_gen._src.runtime.shared.grids import check_grid
from track_gen._src.runtime.shared.resample import slots_for
from track_gen._src.runtime.shared.rows import STATUS
from track_gen._src.runtime.shared.utility import check_choice, check_positive


def _planned_slots(cc: ComponentContext, spacing: float, owner: str, argument: str) -> int:
    if "max_loop_length" not in cc.capacity:
        raise ValueError(
            f"{owner!r} needs {argument}: the generator declares no max_loop_length, as happens "
            "with hills, a varying width or a stage of your own"
        )
    return slots_for(cc.capacity["max_loop_length"], spacing)


class Props(Adapter[PropSampler]):
    """Poses along a border, by a :class:`~track_gen.props.PropSampler`.

    By default `max_props` fits the longest border that the generator can make.
    """

    requires = (HasBand,)

    def __init__(
        self,
        spacing: float,
        *,
        boundary: str = "outer",
        mode: str = "points",
        max_props: int | None = None,
        name: str = "props",
    ) -> None:
        self.name, self.spacing = name, check_positive("spacing", spacing)
        self.boundary = check_choice("boundary", boundary, "inner", "outer")
        self.mode = check_choice("mode", mode, "points", "segments")
        self.max_props = None if max_props is None else check_count("max_props", max_props, 3)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        slots = self.max_props or _planned_slots(cc, self.spacing, self.name, "max_props")
        self._wrap(PropSampler(source, self.spacing, self.boundary, self.mode, slots))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility.sample(ctx=ctx, mask=mask)


class Checkpoints(Adapter[CheckpointSampler]):
    """Cross-sections of the road, by a :class:`~track_gen.checkpoints.CheckpointSampler`.

    By default `max_checkpoints` fits the longest track that the generator can make. ``"auto"``
    does the same where that is known, and otherwise goes by the present batch.
    """

    requires = (HasBand,)
    defaulted: str | None = None
    """Where the capacity came from, unless it was given: ``"plan"`` or ``"readback"``."""

    def __init__(
        self, spacing: float, *, max_checkpoints: int | str | None = None, name: str = "checkpoints"
    ) -> None:
        self.name, self.spacing = name, check_positive("spacing", spacing)
        if isinstance(max_checkpoints, str):
            check_choice("max_checkpoints, unless an integer,", max_checkpoints, "auto")
        elif max_checkpoints is not None:
            max_checkpoints = check_count("max_checkpoints", max_checkpoints, 3)
        self.max_checkpoints = max_checkpoints

    def attach(self, source: Any, cc: ComponentContext) -> None:
        slots: int | None
        if isinstance(self.max_checkpoints, int):
            slots = self.max_checkpoints
        elif self.max_checkpoints == "auto" and "max_loop_length" not in cc.capacity:
            slots, self.defaulted = None, "readback"
        else:
            slots = _planned_slots(cc, self.spacing, self.name, "max_checkpoints")
            self.defaulted = "plan"
        self._wrap(CheckpointSampler(source, self.spacing, slots))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility.sample(ctx=ctx, mask=mask)


class GateCheckpoints(Component):
    """The gates themselves as checkpoints, with no copy and no work."""

    requires = (HasGateFrames,)
    optional = STATUS
    utility = None

    def __init__(self, *, name: str = "checkpoints") -> None:
        self.name = name

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self.result = CheckpointSet.from_gates(source)


class HeightFieldBake(Adapter[HeightFieldBaker]):
    """The road's height as a grid, by a :class:`~track_gen.heightfield.HeightFieldBaker`.

    `size_hi` and `reference_resolution` warn of a coarse grid as :class:`BandCollision`'s do.
    """

    requires = (HasBand,)

    def __init__(
        self,
        resolution: int,
        *,
        padding: float | None = None,
        level: str | None = None,
        size_hi: float | str | None = "auto",
        reference_resolution: int = 128,
        name: str = "heightfield",
    ) -> None:
        self.name = name
        self.resolution, self.padding = check_grid(resolution, padding)
        self.level = check_level(level)
        self._advice = GridAdvice(size_hi, reference_resolution)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self._advice.warn(self.name, "resolution", self.resolution, cc)
        self._wrap(HeightFieldBaker(source, self.resolution, self.padding, level=self.level))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility.bake(ctx=ctx, mask=mask)


class CenterlineFromGates(Adapter[CourseLine]):
    """A spline through the gates, by a :class:`~track_gen.localize.CourseLine`."""

    requires = (HasGates,)

    def __init__(self, samples_per_gate: int = 8, *, name: str = "centerline") -> None:
        self.name = name
        self.samples_per_gate = check_count("samples_per_gate", samples_per_gate, 2)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self._wrap(CourseLine(source, self.samples_per_gate))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility.refresh(ctx=ctx, mask=mask)
