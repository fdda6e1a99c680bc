"""The stages that a spec can name."""

import contextlib
from collections.abc import Iterator
from importlib.metadata import entry_points
from typing import Any, Self

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs import ConfigWarning, unknown_name
from track_gen._src.generate.generators import (
    bezier,
    checkpoint,
    circuit,
    hull,
    like,
    polar,
    repulsive,
    stadium,
    voronoi,
)
from track_gen._src.generate.pipeline.plugins import GeneratorSpec, generator_spec_of, stage_of
from track_gen._src.generate.plan import PlanError, Stage
from track_gen._src.generate.race import stages as race
from track_gen._src.generate.rules import checks, halls, sizing, steering
from track_gen._src.generate.spatial import banking, opening, ramps, splicing
from track_gen._src.generate.spatial import checks as spatial_checks
from track_gen._src.generate.stages import (
    elevation,
    external,
    gate_frames,
    gate_layout,
    gate_validity,
    inflate,
    relax,
    resample,
    uniform,
    validity,
    width,
)
from track_gen._src.generate.venue import checks as venue_checks
from track_gen._src.generate.venue import gate_checks, layout, relatives, walled
from track_gen._src.generate.venue import gate_layout as venue_gates

_BUILT_IN = (
    *(bezier, hull, polar, voronoi, checkpoint, repulsive, circuit, stadium, like, external),
    *(resample, width, relax, uniform, inflate, elevation, validity),
    *(opening, splicing, banking, ramps, spatial_checks),
    *(gate_layout, gate_frames, gate_validity, race),
    *(sizing, steering, checks, halls),
    *(layout, relatives, walled, venue_checks, venue_gates, gate_checks),
)

BUILT_IN_DEFAULTS = {
    name: entry.default
    for module in _BUILT_IN
    for stage in module.STAGES
    for name, entry in stage.declared().items()
}


class DuplicateSpecError(ValueError):
    """The name is already registered."""


class Registry:
    """Starts with the built-in stages. Installed plugins join it when it is first used."""

    def __init__(self) -> None:
        self._stages: dict[tuple[str, str], Stage] = {
            (stage.kind, stage.name): stage for module in _BUILT_IN for stage in module.STAGES
        }
        self._kinds = sorted({kind for kind, _ in self._stages})
        self._specs: dict[str, GeneratorSpec] = {}
        self._discovered = False

    def add(self, spec: GeneratorSpec, *, replace: bool = False) -> GeneratorSpec:
        """Register a generator."""
        if not isinstance(spec, GeneratorSpec):
            raise TypeError(f"spec must be a GeneratorSpec; got {spec!r:.60}")
        if spec.name in self.available("generator"):
            if not replace:
                raise DuplicateSpecError(
                    f"the generator {spec.name!r} exists: pick another name, or pass replace=True"
                )
            self.unregister("generator", spec.name)
        self._stages["generator", spec.name], self._specs[spec.name] = stage_of(spec), spec
        return spec

    def get(self, kind: str, name: str) -> Any:
        """A generator's `GeneratorSpec`; for another kind, a record of the stage."""
        stage = self._stage(kind, name)
        return (self._specs.get(name) or generator_spec_of(stage)) if kind == "generator" else stage

    def available(self, kind: str) -> list[str]:
        """The names of that kind, sorted."""
        self._discover()
        if kind not in self._kinds:
            raise PlanError(unknown_name(kind, self._kinds, "kind of stage"))
        return sorted(name for entry_kind, name in self._stages if entry_kind == kind)

    def describe(self, kind: str, name: str) -> dict[str, Any]:
        """A stage's `kind`, `name`, `help`, `capturable`, and `params` as knobs by name."""
        stage = self._stage(kind, name)
        facts = {key: getattr(stage, key) for key in ("kind", "name", "help", "capturable")}
        return facts | {"params": stage.declared()}

    def unregister(self, kind: str, name: str) -> None:
        """Remove a stage. A generator takes its gate anchors with it."""
        del self._stages[self._stage(kind, name).kind, name]
        if kind == "generator":
            self._specs.pop(name, None)
            self._stages.pop(("anchors", name), None)

    @contextlib.contextmanager
    def scoped(self) -> Iterator[Self]:
        """Undo, on leaving, whatever was added or removed inside."""
        self._discover()
        stages, specs = dict(self._stages), dict(self._specs)
        try:
            yield self
        finally:
            self._stages, self._specs = stages, specs

    def _stage(self, kind: str, name: str) -> Stage:
        self._discover()
        if (kind, name) in self._stages:
            return self._stages[kind, name]
        names = self.available(kind)
        message = unknown_name(name, names, kind if kind == "generator" else f"{kind} stage")
        raise PlanError(message + message.endswith("?") * f" There are {', '.join(names)}")

    def _discover(self) -> None:
        if self._discovered:
            return
        self._discovered = True
        for entry in entry_points(group="track_gen.plugins"):
            try:
                plugin = entry.load()
                getattr(plugin, "register", plugin)(self)
            except Exception as error:  # one broken package must not take the library down
                warn_caller(f"the plugin {entry.name!r} was left out: {error!r}", ConfigWarning)


registry = Registry()
"""The registry that configs use, and specs too unless they name another."""
