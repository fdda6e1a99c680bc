"""The checks and the ordering that turn a producer and some components into a course."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import Layout
from track_gen._src.runtime.ahead.spares import Spares
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.components.declaration import (
    check_declaration,
    check_fits,
    declared,
    listed,
    needs,
)
from track_gen._src.runtime.components.layouts import Checkpoints


def as_list(components: Any, argument: str) -> list[Any]:
    if isinstance(components, str) or not isinstance(components, Iterable):
        found = type(components).__name__
        raise TypeError(f"{argument} must be a sequence of components; got one {found}")
    return list(components)


def in_order(components: Iterable[Any]) -> dict[str, Any]:
    """The components by name, each after those it needs and otherwise as given."""
    waiting: dict[str, Any] = {}
    for component in components:
        check_declaration(component)
        check_fits(component, waiting)
        waiting[declared(component, "name")] = component
    for name, component in waiting.items():
        if missing := [other for other in needs(component) if other not in waiting]:
            raise ValueError(
                f"{name!r} depends on {listed(missing)}, but the components are {listed(waiting)}"
            )
    ordered: dict[str, Any] = {}
    while waiting:
        ready = (name for name in waiting if ordered.keys() >= set(needs(waiting[name])))
        if (first := next(ready, None)) is None:
            raise ValueError(f"the dependencies of {listed(waiting)} form a cycle")
        ordered[first] = waiting.pop(first)
    return ordered


def check_producer(producer: object) -> Layout:
    kind = type(producer).__name__
    missing = [name for name in ("result", "layout", "enqueue") if not hasattr(producer, name)]
    if missing:
        raise TypeError(
            f"Course needs a producer, and a {kind} has no {', '.join(missing)}. Give a config or "
            "a spec to Course.track() or Course.gates(), and wrap a result in FixedCourses"
        )
    layout = getattr(producer, "layout", None)
    if not isinstance(layout, Layout):
        raise TypeError(f"{kind}.layout must be a Layout; got {layout!r:.60}")
    return layout


def attach_all(
    producer: Any, components: dict[str, Any], ctx: LaunchContext, spares: Spares | None = None
) -> None:
    """Attach every component, or leave all of them free for another try."""
    for name, component in components.items():
        if shared := declared(component, "inputs").keys() & getattr(producer, "inputs", {}).keys():
            raise ValueError(
                f"the input {listed(shared)} belongs to both {name!r} and the generator"
            )
    capacity, bounds = getattr(producer, "capacity", None), getattr(producer, "bounds", None)
    cc = ComponentContext(producer.layout, capacity, ctx=ctx, bounds=bounds)
    cc._config = getattr(producer, "config", None)
    cc._spares = spares
    try:
        for component in components.values():
            cc.add(component, producer.result)
            if isinstance(component, Checkpoints) and component.defaulted:
                _warn_if_clipped(component)
    except BaseException:
        for component in components.values():
            component.layout = None
        raise


def _warn_if_clipped(component: Checkpoints) -> None:
    if clipped := int(np.count_nonzero(component.utility.truncated.numpy())):
        warn_caller(
            f"the default max_checkpoints={component.utility.max_checkpoints} is too few for "
            f"{clipped} envs, whose checkpoints lie further apart than asked: pass a larger one",
            UserWarning,
        )
