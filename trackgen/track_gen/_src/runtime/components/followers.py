"""The components that follow an agent from step to step."""

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import HasCenterline, HasCheckpoints
from track_gen._src.runtime.components.adapter import Adapter
from track_gen._src.runtime.components.collisions import POSITION
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.localize.frame import TrackLocalizer
from track_gen._src.runtime.progress.tracker import FIRST_TARGETS, ProgressTracker
from track_gen._src.runtime.shared.utility import check_choice


class Progress(Adapter[ProgressTracker]):
    """Checkpoints and laps, by a :class:`~track_gen.progress.ProgressTracker`.

    It reads the component named `source`, by default ``"checkpoints"``. `checkpoints` is an older
    name for that argument.
    """

    requires = (HasCheckpoints,)
    stateful = True
    inputs = POSITION

    def __init__(
        self,
        *,
        source: str | None = None,
        checkpoints: str | None = None,
        name: str = "progress",
        first_target: str = "start",
    ) -> None:
        if source is not None and checkpoints not in (None, source):
            raise TypeError(f"pass source or checkpoints; got both {source!r} and {checkpoints!r}")
        self.name, self.source = name, source or checkpoints or "checkpoints"
        self.first_target = check_choice("first_target", first_target, *FIRST_TARGETS)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self._wrap(ProgressTracker(source, first_target=self.first_target))

    def on_bind(self, **arrays: Any) -> None:
        self.utility.bind(arrays["position"])

    def step(self, ctx: LaunchContext) -> Any:
        return self.utility.update(ctx=ctx)

    def reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        self.utility.reset(mask, ctx=ctx)


class Localizer(Adapter[TrackLocalizer]):
    """Track coordinates, by a :class:`~track_gen.localize.TrackLocalizer`.

    It reads the generator's result, or that of the component named `source`.
    """

    requires = (HasCenterline,)
    stateful = True
    inputs = POSITION

    def __init__(
        self, *, warm_window: int | None = None, source: str | None = None, name: str = "localizer"
    ) -> None:
        self.name, self.source = name, source
        self.warm_window = None if warm_window is None else check_count("warm_window", warm_window)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self._wrap(TrackLocalizer(source, self.warm_window))

    def on_bind(self, **arrays: Any) -> None:
        self.utility.bind(arrays["position"])

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility._refresh(self.utility._masked_context(None, ctx, mask), mask)

    def step(self, ctx: LaunchContext) -> Any:
        return self.utility._query_unchanged(ctx)

    def reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        self.utility.reset(mask, ctx=ctx)
