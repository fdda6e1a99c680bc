"""From a spec to checked stages with their knob values."""

import dataclasses
import itertools
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from track_gen._src.core.knobs import Knob, KnobGroup
from track_gen._src.core.knobs.group import no_effect, unmentioned, why_idle
from track_gen._src.generate.generators.common import Anchors
from track_gen._src.generate.pipeline.batch_knobs import GateSlotKnobs
from track_gen._src.generate.pipeline.registry import BUILT_IN_DEFAULTS, Registry, registry
from track_gen._src.generate.pipeline.removed_knobs import unknown_knob
from track_gen._src.generate.pipeline.spec import RANDOMIZE, PipelineSpec, StageRef
from track_gen._src.generate.plan import PlanError, Stage
from track_gen._src.generate.race.knobs import MOST_IN_ELEMENTS, RACE, RaceKnobs
from track_gen._src.generate.spatial.fitting import SPATIAL_KINDS, refuse_misfits
from track_gen._src.generate.stages.gate_layout import OrderKnobs, StationKnobs
from track_gen._src.generate.stages.gate_validity import GateValidityKnobs
from track_gen._src.generate.stages.resample import AUTO_SPACING

G = TypeVar("G", bound=KnobGroup)

# The kinds of stage in their order. `?` is optional, `*` may also repeat, and `+` only repeat.
_LINE = "resample width relax* uniform?"
_ROAD = "cut? splice? frames offset elevation* climb? bank? ramps?"
_GATES = "order? fit? separate elevation? ceiling? gate_frames validity+ hall?"
_GRAMMARS = {
    "track": f"generator resize? {_LINE} {_ROAD} validity+ rules? venue? lift",
    "anchors": f"anchors normalize? {_GATES}",
    "stations": f"generator stations {_GATES}",
    "relaxed_stations": f"generator {_LINE} stations {_GATES}",
    RACE: "generator gate_frames hall",
}


@dataclass(frozen=True)
class BoundStage:
    id: str
    stage: Stage
    groups: tuple[KnobGroup, ...]

    def values(self) -> dict[str, Any]:
        return {name: getattr(group, name) for group in self.groups for name in group.declared()}


@dataclass(frozen=True)
class Draw:
    """A per-env knob that is drawn from a range."""

    id: str
    stage_id: str
    knob: Knob
    lo: float
    hi: float


@dataclass(frozen=True)
class Resolved:
    spec: PipelineSpec
    stages: tuple[BoundStage, ...]
    draws: tuple[Draw, ...]

    @property
    def stride(self) -> int:
        batch = self.spec.batch
        return (
            batch.n_max
            if self.spec.family == "track"
            else batch.max_gates or GateSlotKnobs.max_gates
        )

    def find(self, group: type[G], near: BoundStage | None = None) -> tuple[BoundStage, G]:
        """The values of `group` in the stage `near`, or else in the first stage that has them."""
        for bound in (near, *self.stages) if near else self.stages:
            for values in bound.groups:
                if isinstance(values, group):
                    return bound, values
        raise PlanError(f"no stage declares {', '.join(group.declared())}")

    def host(self, group: type[G]) -> G:
        return self.find(group)[1]

    def device(self, group: type[G]) -> Any:
        """Nothing is on a device yet."""
        return None

    def of_kind(self, kind: str) -> list[BoundStage]:
        return [bound for bound in self.stages if bound.stage.kind == kind]

    def plugin_config(self) -> types.SimpleNamespace:
        """For a plugin generator, every knob as an attribute. Absent stages give their defaults."""
        batch, source = self.spec.batch, next(s for s in self.spec.stages if s.kind == "generator")
        own = {k: v for k, v in (source.params or {}).items() if k not in BUILT_IN_DEFAULTS}
        values = BUILT_IN_DEFAULTS | dataclasses.asdict(batch) | {"N_max": batch.n_max}
        for bound in self.stages:
            values |= bound.values()
        values |= dict(source.params or {}, generator=source.name, generator_params=own or None)
        values["spacing"] = values["spacing"] or AUTO_SPACING * values["half_width"]
        return types.SimpleNamespace(**values)

    def idle_advice(self, said: list[str]) -> list[str]:
        """Sentences on the knobs that are set or drawn but idle, unless `said` mentions them."""
        sentences = []
        for bound in self.stages:
            drawn = [draw.knob.name for draw in self.draws if draw.stage_id == bound.id]
            for group in bound.groups:
                for name in unmentioned(dict.fromkeys([*group._changed(), *drawn]), said):
                    entry = group.declared().get(name)
                    if entry and entry.when and not entry.when(group):
                        sentences += no_effect([name], why_idle(group, entry))
        return sentences

    def advice(self) -> list[str]:
        """A drawn knob is judged at the end of its range that leaves the most room."""
        sentences = []
        for bound in self.stages:
            for group in bound.groups:
                drawn = {
                    draw.knob.name: draw.lo if draw.knob.at_most else draw.hi
                    for draw in self.draws
                    if draw.stage_id == bound.id and draw.knob.name in group.declared()
                }
                try:
                    sentences += (dataclasses.replace(group, **drawn) if drawn else group).advice()
                except ValueError as error:
                    raise PlanError(f"randomize: {error}") from None
        return sentences

    def shape(self) -> object:
        """What two pipelines must share for one to take over the other's buffers."""
        stages = [
            (
                bound.id,
                bound.stage.plan,
                [bound.values()[k.name] for k in bound.stage.declared().values() if k.structural],
            )
            for bound in self.stages
        ]
        batch = dataclasses.replace(self.spec.batch, scale=1.0)
        return batch, stages, [draw.id for draw in self.draws]


def resolve(spec: PipelineSpec) -> Resolved:
    """Check everything that can be checked without a device."""
    if not isinstance(spec, PipelineSpec):
        raise TypeError(f"spec must be a PipelineSpec; got {type(spec).__name__}")
    stages = tuple(_bind(spec, ref) for ref in spec.stages if ref.kind != RANDOMIZE)
    _check_order(spec, stages)
    draws = tuple(_draw(ref, stages) for ref in spec.stages if ref.kind == RANDOMIZE)
    resolved = Resolved(spec, stages, draws)
    _check_shape(resolved)
    for bound in stages:
        if bound.stage.check:
            bound.stage.check(resolved)
        if spec.require_caller_capturable and not bound.stage.capturable:
            raise PlanError(
                f"require_caller_capturable is set, but {bound.stage.name!r} cannot be captured"
            )
    if spec.family == "gates":
        _check_gates(resolved)
    return resolved


def find_stage(kind: str, name: str, family: str, source: Registry | None = None) -> Stage:
    """In a gate pipeline without stations, a generator stands for its anchors."""
    source = source or registry
    stage = source._stage(kind, name)
    if kind != "generator" or family != "anchors":
        return stage
    if name not in source.available("anchors"):
        raise PlanError(
            f"the generator {name!r} has no anchors to put gates on: choose from "
            f"{', '.join(source.available('anchors'))}, or set gate_source to 'stations'"
        )
    return source._stage("anchors", name)


def _grammar_name(spec: PipelineSpec) -> str:
    kinds = {ref.kind for ref in spec.stages}
    if spec.family == "track":
        return "track"
    if any((ref.kind, ref.name) == ("generator", RACE) for ref in spec.stages):
        return RACE
    if "stations" not in kinds:
        return "anchors"
    return "relaxed_stations" if "resample" in kinds else "stations"


def _bind(spec: PipelineSpec, ref: StageRef) -> BoundStage:
    stage = find_stage(ref.kind, ref.name, _grammar_name(spec), spec.registry)
    for part in ("ports", "capacity"):
        if given := getattr(ref, part):
            raise PlanError(f"stage {ref.id!r} has no {part} to set; got {given}")
    params, declared = ref.params or {}, stage.declared()
    fixed = {"scale": spec.batch.scale, **stage.implied}
    for name, value in params.items():
        if name not in declared and not stage.open_params:
            raise PlanError(f"stage {ref.id!r}: {unknown_knob(name, declared, 'knob')}")
        if fixed.get(name, value) != value:
            owner = "the stage's name" if name in stage.implied else "the BatchSpec"
            raise PlanError(
                f"stage {ref.id!r}: {name} is {fixed[name]!r}, by {owner}; got {value!r}"
            )
    values = {**params, **fixed}
    groups = tuple(group(**_among(values, group.declared())) for group in stage.groups)
    return BoundStage(str(ref.id), stage, groups)


def _among(values: Mapping[str, Any], names: Mapping[str, Knob]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _check_order(spec: PipelineSpec, stages: Sequence[BoundStage]) -> None:
    rules = {rule.rstrip("?*+"): rule[-1] for rule in _GRAMMARS[_grammar_name(spec)].split()}
    order, kinds = list(rules), [bound.stage.kind for bound in stages]
    for bound in stages:
        gate_check = bound.stage.name == "gate_default"
        wrong_check = bound.stage.kind == "validity" and gate_check != (spec.family == "gates")
        wrong_check |= (bound.stage.name == RACE) != (_grammar_name(spec) == RACE)
        if bound.stage.kind not in rules or wrong_check:
            raise PlanError(
                f"stage {bound.id!r} ({bound.stage.name}) does not belong in this {spec.family} "
                f"pipeline, whose kinds are {', '.join(order)}"
            )
    for earlier, later in itertools.pairwise(stages):
        if order.index(earlier.stage.kind) > order.index(later.stage.kind):
            raise PlanError(f"stage {later.id!r} must come before {earlier.id!r}")
    for kind, rule in rules.items():
        if kind not in kinds and rule not in "?*":
            raise PlanError(f"a {spec.family} pipeline needs a {kind} stage")
        if kinds.count(kind) > 1 and rule not in "*+":
            raise PlanError(f"a pipeline takes one {kind} stage; got {kinds.count(kind)}")


def _check_shape(resolved: Resolved) -> None:
    """The stages of an open, banked or bridged road need one another."""
    closed, kinds = resolved.spec.batch.closed, {bound.stage.kind for bound in resolved.stages}
    if not closed and resolved.spec.family == "gates":
        raise PlanError("closed must be True for gate courses; got False")
    for kind in ("cut", "climb"):
        if (kind in kinds) == closed:
            need = f"False with a {kind} stage" if closed else f"True without a {kind} stage"
            raise PlanError(
                f"closed must be {need}; got {closed}. presets.track(closed=False) makes open roads"
            )
    if "splice" in kinds and "ramps" not in kinds:
        raise PlanError("a pipeline with a splice stage needs a ramps stage")
    if not kinds & SPATIAL_KINDS:
        return
    for bound in resolved.of_kind("validity"):
        if bound.stage.name != "spatial":
            raise PlanError(
                f"stage {bound.id!r} must be 'spatial' to check a road that is open, banked or "
                f"bridged; got {bound.stage.name!r}"
            )
    values = {name: value for bound in resolved.stages for name, value in bound.values().items()}
    in_force = {name for name, value in values.items() if value is not None}
    shape = closed, values.get("bridges", 0), values.get("banking", "none")
    refuse_misfits(*shape, resolved.stages[0].stage.name, in_force)


def _draw(ref: StageRef, stages: Sequence[BoundStage]) -> Draw:
    target = str(ref.id).removeprefix(f"{RANDOMIZE}.")
    drawable = {
        f"{bound.id}.{entry.name}": (bound.id, entry)
        for bound in stages
        for entry in bound.stage.declared().values()
        if entry.per_env and entry.kind == "float"
    }
    if target not in drawable:
        raise PlanError(f"randomize takes one of {', '.join(drawable)}; got {target!r}")
    stage_id, entry = drawable[target]
    params = ref.params or {}
    try:
        if ref.name != "uniform" or params.keys() != {"lo", "hi"}:
            raise ValueError(f"the stage must be 'uniform' with lo and hi; got {ref}")
        lo, hi = dataclasses.replace(entry, kind="range").check((params["lo"], params["hi"]))
    except (TypeError, ValueError) as error:
        raise PlanError(f"randomize {target}: {error}") from None
    return Draw(str(ref.id), stage_id, entry, lo, hi)


def _check_gates(resolved: Resolved) -> None:
    source = resolved.stages[0].stage
    if source.name == RACE:
        if (most := max(resolved.host(RaceKnobs).race_gates, MOST_IN_ELEMENTS)) > resolved.stride:
            raise ValueError(
                f"max_gates must be >= {most}, as the race generator gives; got {resolved.stride}"
            )
        return
    allowed: Sequence[str] = ("ccw", "raw")
    if isinstance(source, Anchors):
        most, allowed, what = (
            source.most(resolved),
            source.orderings,
            f"the {source.name} generator",
        )
    else:
        most, what = resolved.host(StationKnobs).gate_count, "gate_count"
    fewest = resolved.host(GateValidityKnobs).min_gates
    if most > resolved.stride:
        raise ValueError(f"max_gates must be >= {most}, as {what} gives; got {resolved.stride}")
    if most < fewest:
        raise ValueError(f"min_gates must be <= {most}, as {what} gives; got {fewest}")
    if resolved.of_kind("order"):
        ordering = resolved.host(OrderKnobs).gate_ordering or "ccw"
        if ordering not in allowed:
            choices = " or ".join(map(repr, allowed))
            where = source.name if isinstance(source, Anchors) else "stations"
            raise ValueError(f"gate_ordering must be {choices} for {where}; got {ordering!r}")
