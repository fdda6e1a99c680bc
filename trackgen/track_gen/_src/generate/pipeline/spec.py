"""A pipeline as immutable data."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_flag
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.venue import Venue
from track_gen._src.generate.generators.common import ScaleKnobs
from track_gen._src.generate.pipeline.batch_knobs import BatchKnobs, GateSlotKnobs, SlotKnobs
from track_gen._src.generate.pipeline.removed_knobs import without_removed
from track_gen._src.generate.plan import PlanError

FORMAT = "track_gen.pipeline/2"
RANDOMIZE = "randomize"

_BATCH_FIELDS = {
    "num_envs": BatchKnobs.declared()["num_envs"],
    "n_max": dataclasses.replace(SlotKnobs.declared()["N_max"], name="n_max"),
    "closed": Knob(name="closed", kind="bool"),
    "scale": ScaleKnobs.declared()["scale"],
    "on_invalid": Knob(name="on_invalid", kind="choice", choices=("keep", "poison")),
    "max_gates": dataclasses.replace(GateSlotKnobs.declared()["max_gates"], optional=True),
    "retries": BatchKnobs.declared()["retries"],
}


def device_name(device: object) -> str:
    """Check a device's spelling. Whether it is present shows when the pipeline is built."""
    if isinstance(device, wp.Device):
        return device.alias
    name = str(device) if type(device).__name__ == "device" else device  # torch's
    if not isinstance(name, str) or not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f"device must be 'cpu', 'cuda' or 'cuda:N'; got {device!r:.60}")
    return name


class FrozenMap(Mapping[str, Any]):
    """A mapping that can be hashed and pickled."""

    def __init__(self, name: str, entries: Mapping[str, Any] | None) -> None:
        checked = Knob(name=name, kind="mapping", optional=True).check(entries) or {}
        self._entries = {key: _frozen(value) for key, value in checked.items()}

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        return repr(self._entries)


def _frozen(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _listed(value: object) -> object:
    if isinstance(value, Venue):
        return value.as_record()
    return list(map(_listed, value)) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class StageRef:
    """A registered stage and its knobs."""

    kind: str
    """Its job in the pipeline, such as "generator" or "relax"."""
    name: str
    """Which stage of that kind, from `registry.available(kind)`."""
    params: Mapping[str, Any] | None = None
    """Values of its knobs. The others keep their defaults."""
    id: str | None = None
    """Its name within the spec, which defaults to `kind`."""
    ports: Mapping[str, str] = field(default_factory=dict)
    """Must be empty, as no stage has ports to set."""
    capacity: Mapping[str, int] = field(default_factory=dict)
    """Must be empty, as no stage has capacities to set."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.kind if self.id is None else self.id)
        for name in ("kind", "name", "id"):
            Knob(name=name, kind="text").check(getattr(self, name))
        for name in ("params", "ports", "capacity"):
            object.__setattr__(self, name, FrozenMap(name, getattr(self, name)))


@dataclass(frozen=True)
class BatchSpec:
    """What all stages share."""

    num_envs: int
    device: str
    n_max: int
    """The slots for each track's points."""
    closed: bool = True
    """False for open roads, whose pipeline has a `cut` and a `climb` stage."""
    scale: float = 1.0
    """Multiplies x and y."""
    on_invalid: str = "keep"
    """"keep" leaves an invalid env its geometry, and "poison" empties it."""
    max_gates: int | None = None
    """The slots for each course's gates; None is 32."""
    retries: int = 0
    """How often an invalid env draws again."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "device", device_name(self.device))
        for name, entry in _BATCH_FIELDS.items():
            object.__setattr__(self, name, entry.check(getattr(self, name)))


@dataclass(frozen=True)
class PipelineSpec:
    """A batch and its stages, in order. Every edit returns a new spec."""

    batch: BatchSpec
    stages: Sequence[StageRef]
    require_caller_capturable: bool = False
    """Refuse at build time a stage that a graph could not hold."""
    registry: Any = field(default=None, compare=False, repr=False, kw_only=True)
    """Where its stages are looked up; None is the global registry."""

    def __post_init__(self) -> None:
        if not isinstance(self.stages, Iterable):
            raise TypeError(f"stages must be a sequence of StageRefs; got {self.stages!r:.60}")
        object.__setattr__(self, "stages", tuple(self.stages))
        required = check_flag("require_caller_capturable", self.require_caller_capturable)
        object.__setattr__(self, "require_caller_capturable", required)
        if not isinstance(self.batch, BatchSpec):
            raise TypeError(f"batch must be a BatchSpec; got {self.batch!r:.60}")
        for stage in self.stages:
            if not isinstance(stage, StageRef):
                raise TypeError(f"stages must all be StageRefs; got {stage!r:.60}")
        if twice := [id for id in self.ids if self.ids.count(id) > 1]:
            raise PlanError(f"two stages have the id {twice[0]!r}: give one another id=")

    @property
    def ids(self) -> tuple[str, ...]:
        """The ids of its stages, in order."""
        return tuple(str(stage.id) for stage in self.stages)

    @property
    def family(self) -> Literal["track", "gates"]:
        """What it makes."""
        return "gates" if any(stage.kind == "gate_frames" for stage in self.stages) else "track"

    def replace(self, id: str, ref: StageRef) -> Self:
        """Put `ref` in the place of a stage. Without an id of its own, it takes that stage's."""
        ref = dataclasses.replace(ref, id=id) if ref.id == ref.kind else ref
        return self._spliced(self._index(id), 1, ref)

    def insert_before(self, id: str, ref: StageRef) -> Self:
        """Add `ref` before the stage with this id."""
        return self._spliced(self._index(id), 0, ref)

    def insert_after(self, id: str, ref: StageRef) -> Self:
        """Add `ref` after the stage with this id."""
        return self._spliced(self._index(id) + 1, 0, ref)

    def remove(self, id: str) -> Self:
        """Take out the stage with this id."""
        return self._spliced(self._index(id), 1)

    def with_randomize(self, mapping: Mapping[str, tuple[float, float]] | None) -> Self:
        """Draw per-env knobs from ranges: `{"generator.rad": (0.2, 0.5)}`."""
        draws = {}
        for target, limits in FrozenMap(RANDOMIZE, mapping).items():
            try:
                lo, hi = Knob(name=f"randomize[{target!r}]", kind="range").check(limits)
            except (TypeError, ValueError) as error:
                raise PlanError(str(error)) from None
            id = f"{RANDOMIZE}.{target}"
            draws[id] = StageRef(RANDOMIZE, "uniform", {"lo": lo, "hi": hi}, id)
        kept = [stage for stage in self.stages if stage.id not in draws]
        return dataclasses.replace(self, stages=(*draws.values(), *kept))

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        stages = [
            {"kind": stage.kind, "name": stage.name, "id": stage.id}
            | {
                part: {key: _listed(value) for key, value in getattr(stage, part).items()}
                for part in ("params", "ports", "capacity")
            }
            for stage in self.stages
        ]
        return {
            "format": FORMAT,
            "batch": dataclasses.asdict(self.batch),
            "stages": stages,
            "require_caller_capturable": self.require_caller_capturable,
        }

    @classmethod
    def from_dict(cls, d: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        data = dict(FrozenMap("a pipeline spec", d))
        if (found := data.pop("format", None)) != FORMAT:
            raise PlanError(f"format must be {FORMAT!r}; got {found!r:.60}")
        _check_keys(cls, data, "the spec")
        if not isinstance(data["stages"], tuple):
            raise PlanError(f"stages must be a list; got {data['stages']!r:.60}")
        data["batch"] = _record(BatchSpec, data["batch"], "batch")
        data["stages"] = [
            _migrated(_record(StageRef, stage, f"stages[{index}]"))
            for index, stage in enumerate(data["stages"])
        ]
        return cls(**data)

    def _index(self, id: str) -> int:
        if id not in self.ids:
            raise PlanError(unknown_name(id, self.ids, "stage id"))
        return self.ids.index(id)

    def _spliced(self, start: int, dropped: int, *added: StageRef) -> Self:
        stages = (*self.stages[:start], *added, *self.stages[start + dropped :])
        return dataclasses.replace(self, stages=stages)


def _migrated(stage: StageRef) -> StageRef:
    if stage.kind == "generator":  # none had a removed knob, and a plugin may use any name
        return stage
    if isinstance(record := (stage.params or {}).get("venue"), Mapping):
        venue = Knob(name="venue", kind="venue").check(record)
        stage = dataclasses.replace(stage, params={**(stage.params or {}), "venue": venue})
    return dataclasses.replace(stage, params=without_removed(stage.params or {}))


def _record(record: type[Any], data: object, where: str) -> Any:
    fields = _check_keys(record, data, where)
    try:
        return record(**fields)
    except (TypeError, ValueError) as error:
        raise PlanError(f"{where}: {error}") from None


def _check_keys(record: type[Any], data: object, where: str) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise PlanError(f"{where} must be a mapping; got {data!r:.60}")
    fields = {entry.name: entry for entry in dataclasses.fields(record) if entry.compare}
    for key in data:
        if key not in fields:
            raise PlanError(f"{where}: {unknown_name(key, fields, 'key')}")
    for name, entry in fields.items():
        if name not in data and entry.default is entry.default_factory:
            raise PlanError(f"{where} lacks the key {name!r}")
    return data
