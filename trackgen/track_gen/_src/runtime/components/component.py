"""The base of what a course keeps in step with its generator."""

from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.components.declaration import Declaration, accepted_names, listed, route


class Component(Declaration):
    """Reads a batch of courses, and keeps a result of its own in step with it.

    Declare what it needs in its class attributes, allocate in :meth:`attach`, and override the hot
    methods that apply: :meth:`on_generate`, :meth:`step` and :meth:`reset`. Those may be recorded
    into a graph, so they only launch, fill and copy through the `ctx` that they are given.
    :func:`track_gen.testing.check_component` tests all this.
    """

    def attach(self, source: Any, cc: ComponentContext) -> None:
        """Allocate, set `result`, load every kernel, and end with ``on_generate(cc.ctx, None)``."""
        self.on_generate(cc.ctx, None)

    def bind(self, **arrays: wp.array[Any] | None) -> None:
        """Check the arrays against `inputs`, and hand them to :meth:`on_bind`. Do not override."""
        if unknown := arrays.keys() - accepted_names(self):
            raise TypeError(
                f"{self.name!r} has no input {listed(sorted(unknown))}; "
                f"it takes {listed(sorted(accepted_names(self)))}"
            )
        self.on_bind(**route(self, arrays))

    def on_bind(self, **arrays: Any) -> None:
        """Keep the checked arrays, one for each name in `inputs`."""

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Follow the new courses of the envs in `mask` (None: all), and change no other env."""

    def step(self, ctx: LaunchContext) -> Any:
        """Read the bound inputs, as only this method may, and return `result`."""
        return self.result

    def reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """Clear the state of the envs in `mask`, reading nothing but that."""
