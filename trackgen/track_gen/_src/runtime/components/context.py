"""The setting in which components are attached."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self, TypeVar

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.results import Layout, check_source
from track_gen._src.runtime.ahead.spares import Spares
from track_gen._src.runtime.components.declaration import (
    check_declaration,
    check_fits,
    declared,
    listed,
    needs,
)
from track_gen._src.runtime.shared.utility import call_context

C = TypeVar("C")


class ComponentContext:
    """Attaches components to one batch, and tells them what they may size their buffers by.

    Args:
        layout: The batch's.
        capacity: Limits that hold for every generation; see :attr:`capacity`.
        ctx: Where attaching launches its kernels. Allocations go to Warp's current stream, so this
            should be that stream, as it is by default.
        bounds: What the generator declares; see :attr:`bounds`.
    """

    def __init__(
        self,
        layout: Layout,
        capacity: Mapping[str, float] | None = None,
        *,
        ctx: LaunchContext | None = None,
        bounds: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(layout, Layout):
            raise TypeError(f"layout must be a Layout; got {layout!r:.60}")
        self._layout = layout
        self._capacity = MappingProxyType(dict(capacity or {}))
        self._bounds = MappingProxyType(dict(bounds or {}))
        self._ctx = call_context(layout.device, None, ctx)
        self._components: dict[str, Any] = {}
        self._config: Any = None
        """The generator's, if it has one."""
        self._spares: Spares | None = None
        """The courses that are made ahead, if any are."""

    @classmethod
    def for_producer(cls, producer: object, *, ctx: LaunchContext | None = None) -> Self:
        """The context for a generator, a program, a course, or anything that declares as much."""
        producer = (
            producer if hasattr(producer, "layout") else getattr(producer, "generator", producer)
        )
        capacity, bounds = getattr(producer, "capacity", None), getattr(producer, "bounds", None)
        layout = getattr(producer, "layout", None)
        if (capacity is None and bounds is None) or not isinstance(layout, Layout):
            raise TypeError(
                "for_producer() needs a producer with a layout and a capacity or bounds; got a "
                f"{type(producer).__name__}. For a result, use ComponentContext(result.layout, ...)"
            )
        context = cls(layout, capacity, ctx=ctx, bounds=bounds)
        context._config = getattr(producer, "config", None)
        return context

    @property
    def layout(self) -> Layout:
        """The batch's."""
        return self._layout

    @property
    def capacity(self) -> Mapping[str, float]:
        """``max_loop_length``, if known: no valid centerline or border is longer."""
        return self._capacity

    @property
    def bounds(self) -> Mapping[str, float]:
        """``size_hi``, if known: the largest `size` that the generator was built to draw."""
        return self._bounds

    @property
    def ctx(self) -> LaunchContext:
        """For the launches of ``attach``."""
        return self._ctx

    @property
    def names(self) -> tuple[str, ...]:
        """Of the components attached so far, in order."""
        return tuple(self._components)

    def component(self, name: str) -> Any:
        """An attached component."""
        if name not in self._components:
            raise KeyError(f"no component {name!r} is attached; there are {listed(self.names)}")
        return self._components[name]

    def add(self, component: C, source: object) -> C:
        """Check and attach `component`. `source` is the generator's result."""
        check_declaration(component)
        check_fits(component, self._components)
        name, reads = declared(component, "name"), declared(component, "source")
        if missing := [other for other in needs(component) if other not in self._components]:
            raise ValueError(
                f"{name!r} needs {listed(missing)} to be attached first; "
                f"there are {listed(self.names)}"
            )
        refuse_capture(self._layout.device, f"attaching {name!r}")
        target = source if reads is None else declared(self._components[reads], "result")
        layout = self._layout_of(component, target)
        batch, ours = (layout.num_envs, layout.device), (self._layout.num_envs, self._layout.device)
        if reads is None and batch != ours:
            raise ValueError(
                f"{name!r} needs a source of {ours[0]} envs on {ours[1]}, as this context has; "
                f"got {batch[0]} on {batch[1]}"
            )
        attached: Any = component
        attached.layout = layout
        try:
            with self._ctx.scope():
                attached.attach(target, self)
        except BaseException:
            attached.layout = None
            raise
        self._components[name] = component
        return component

    def _layout_of(self, component: object, target: object) -> Layout:
        requires, optional = declared(component, "requires"), declared(component, "optional")
        if not (requires or optional):
            return self._layout
        layout = check_source(
            target,
            *requires,
            optional=optional,
            consumer=repr(declared(component, "name")),
            topology=declared(component, "topology"),
            fallback=self._layout,
        )
        flags = getattr(target, "open", None)
        if declared(component, "topology") == "closed" and isinstance(flags, wp.array):
            with self._ctx.scope():
                envs = flags.numpy().nonzero()[0]
            if len(envs):
                raise ValueError(
                    f"{declared(component, 'name')!r} has topology='closed', and needs closed "
                    f"loops; got an open road in env {envs[0]}. If it reads the source's `open`, "
                    "declare topology='any'"
                )
        return layout
