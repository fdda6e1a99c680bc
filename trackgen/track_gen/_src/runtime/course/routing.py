"""One ``bind`` call, shared out among the components."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

import warp as wp

from track_gen._src.runtime.components.declaration import accepted_names, declared, listed, route
from track_gen._src.runtime.shared.binding import Binding, Rebinding

Arrays = Mapping[str, wp.array[Any] | None]
_ALWAYS_ACCEPTED = {"position", "orientation", "half_extents", "box_position"}


class Router(Binding):
    """Binds all of a course's components, or none."""

    def __init__(self, components: Mapping[str, Any], generator_inputs: Collection[str]) -> None:
        super().__init__("Course")
        self._takers = [c for c in components.values() if declared(c, "inputs")]
        self._generator_inputs = generator_inputs
        self._routes: list[Arrays] = []
        self.named: dict[str, wp.array[Any]] = {}
        specs = [item for c in self._takers for item in declared(c, "inputs").items()]
        self.required = sorted({name for name, spec in specs if spec.required})
        """The inputs without which the course cannot step."""

    def bind(self, arrays: Arrays) -> None:
        known = _ALWAYS_ACCEPTED.union(*map(accepted_names, self._takers))
        if theirs := [name for name in arrays if name in self._generator_inputs]:
            raise TypeError(
                f"{theirs[0]!r} is an input of the generator, and is not bound: write into "
                f"course.generator.inputs[{theirs[0]!r}], then regenerate"
            )
        if unknown := sorted(arrays.keys() - known):
            raise TypeError(f"bind() takes {listed(sorted(known))}; got {listed(unknown)}")
        routes: list[Arrays] = [route(component, arrays) for component in self._takers]
        with Rebinding(self.owner):
            for done, (component, routed) in enumerate(zip(self._takers, routes, strict=True)):
                try:
                    component.bind(**routed)
                except Exception:
                    self._restore(done + 1)
                    raise
            self.replace([array for routed in routes for array in routed.values()])
            self._routes = routes
            self.named = {name: array for name, array in arrays.items() if array is not None}

    def _restore(self, count: int) -> None:
        for component, routed in zip(self._takers[:count], self._routes, strict=False):
            with contextlib.suppress(Exception):  # the first error is the one to report
                component.bind(**routed)
