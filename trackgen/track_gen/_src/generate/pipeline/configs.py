"""The flat configs: every stage's knobs as the fields of one dataclass."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs import ConfigWarning, Knob, KnobGroup, knob
from track_gen._src.core.knobs.group import no_effect, unmentioned, why_idle
from track_gen._src.generate.generators.bezier import BezierKnobs
from track_gen._src.generate.generators.checkpoint import WalkerKnobs, WaypointKnobs
from track_gen._src.generate.generators.circuit import CircuitKnobs
from track_gen._src.generate.generators.common import (
    Anchors,
    RawKnobs,
    ScaleKnobs,
    SizeKnobs,
    SplineKnobs,
)
from track_gen._src.generate.generators.corners import CornerKnobs
from track_gen._src.generate.generators.hull import HullKnobs
from track_gen._src.generate.generators.like import LikeKnobs
from track_gen._src.generate.generators.polar import PolarKnobs
from track_gen._src.generate.generators.repulsive import RepulsiveKnobs
from track_gen._src.generate.generators.stadium import StadiumKnobs
from track_gen._src.generate.generators.voronoi import VoronoiKnobs, VoronoiLoopKnobs
from track_gen._src.generate.pipeline.batch_knobs import (
    AUTO_SLOTS,
    AutoSlots,
    BatchKnobs,
    GateSlotKnobs,
    SlotKnobs,
)
from track_gen._src.generate.pipeline.registry import registry
from track_gen._src.generate.pipeline.removed_knobs import unknown_knob
from track_gen._src.generate.pipeline.slots import slots_for
from track_gen._src.generate.pipeline.spec import device_name
from track_gen._src.generate.plan import Stage
from track_gen._src.generate.race.knobs import RACE, RaceKnobs
from track_gen._src.generate.race.stages import refuse_unflyable
from track_gen._src.generate.rules.knobs import FitKnobs, RuleKnobs, refuse_contradictions
from track_gen._src.generate.spatial.fitting import refuse_misfits
from track_gen._src.generate.spatial.knobs import BankKnobs, BridgeKnobs, ClosedKnobs, OpenKnobs
from track_gen._src.generate.stages.direction import DirectionKnobs
from track_gen._src.generate.stages.elevation import ElevationKnobs, GradeKnobs
from track_gen._src.generate.stages.gate_frames import FrameKnobs
from track_gen._src.generate.stages.gate_layout import OrderKnobs, SeparationKnobs, StationKnobs
from track_gen._src.generate.stages.gate_validity import GateValidityKnobs
from track_gen._src.generate.stages.relax import RelaxKnobs
from track_gen._src.generate.stages.resample import AUTO_SPACING, SpacingKnobs
from track_gen._src.generate.stages.validity_knobs import ValidityKnobs
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.generate.venue.gate_checks import refuse_cramped_gates
from track_gen._src.generate.venue.knobs import SupplyKnobs, VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.room import refuse_cramped_track

_LAST_GROUPS = (
    "Venue",
    "Rules",
    "Sampling",
    "Relaxation",
    "Elevation",
    "Banking",
    "Bridges",
    "Open road",
    "Validity",
)


class _AutoSpacing(float):
    """Reads as a number, but stays automatic when it is copied into another config."""


@dataclass(kw_only=True)
class _RelaxSwitch(KnobGroup, title="Relaxation"):
    relax_enable: bool = knob(
        True,
        "Open tight corners and part close stretches, so that the road fits.",
        label="Make room",
        structural=True,
    )


# Dataclasses take their fields from the last base first.
@dataclass(kw_only=True)
class _Config(
    GradeKnobs,
    ElevationKnobs,
    RelaxKnobs,
    _RelaxSwitch,
    SplineKnobs,
    RawKnobs,
    SlotKnobs,
    SpacingKnobs,
    FitKnobs,
    VenueKnobs,
    LikeKnobs,
    StadiumKnobs,
    CircuitKnobs,
    RepulsiveKnobs,
    WalkerKnobs,
    WaypointKnobs,
    PolarKnobs,
    HullKnobs,
    BezierKnobs,
    CornerKnobs,
    WidthKnobs,
    DirectionKnobs,
    SizeKnobs,
    ScaleKnobs,
    BatchKnobs,
):
    # Slots, so that vars(config) holds the settings and nothing else.
    __slots__ = ("_left_over", "_warned_of")

    _yardstick: ClassVar[str] = "half_width"
    """The knob that tells a model's size from a real one's."""

    def __new__(cls, *_: object, **values: object) -> Self:
        for name in values:
            if name not in cls.declared():
                raise TypeError(unknown_knob(name, cls.declared()))
        return super().__new__(cls)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self.declared() and not name.startswith("_"):
            raise AttributeError(unknown_knob(name, self.declared()))
        super().__setattr__(name, value)
        if name in ("spacing", "half_width") and "spacing" in vars(self):
            if self._auto_spacing() and isinstance(self.half_width, numbers.Real):
                super().__setattr__("spacing", _AutoSpacing(AUTO_SPACING * float(self.half_width)))

    def check(self) -> None:
        """Check every field, in use or not. Making a config or a generator does this."""
        self.device = device_name(self.device)
        self.half_width = self.declared()["half_width"].check(self.half_width)
        super().check()
        stage = self._generator_stage()
        for name in self.generator_params or {}:
            if name not in stage.declared() and not stage.open_params:
                what = f"knob of {self.generator}"
                raise ValueError(f"generator_params: {unknown_knob(name, stage.declared(), what)}")
        if self.generator_params:
            self._generator_groups()
        unused = self._unused()
        if unused != getattr(self, "_warned_of", []):
            self._warned_of = unused
            for sentence in unused:
                warn_caller(sentence, ConfigWarning)

    def knobs(self) -> list[Knob]:
        """Every setting, the chosen generator's own included, group by group."""
        known = {**self.declared(), **self._foreign_knobs()}
        names = tuple(registry.available("generator"))
        if not isinstance(self, RaceKnobs):
            names = tuple(name for name in names if name != RACE)
        known["generator"] = dataclasses.replace(known["generator"], kind="choice", choices=names)
        groups = dict.fromkeys(["Batch", "Gates", *(entry.group for entry in known.values())])
        order = [*(group for group in groups if group not in _LAST_GROUPS), *_LAST_GROUPS]
        entries = _at_scale(
            list(known.values()), known[self._yardstick], getattr(self, self._yardstick)
        )
        return sorted(entries, key=lambda entry: order.index(entry.group))

    def active_knobs(self) -> list[Knob]:
        """The settings that matter as the others stand."""
        used = self._used() - self._overruled()
        owners = {n: g for g in self._generator_groups() for n in g.declared()}
        return [
            entry
            for entry in self.knobs()
            if entry.name in used
            and (entry.when is None or entry.when(owners.get(entry.name, self)))
        ]

    def value(self, name: str) -> Any:
        """A setting as it takes effect: through `generator_params`, and None if automatic."""
        if self.generator_params and name in self.generator_params:
            return self.generator_params[name]
        if self.venue and name in FitKnobs.declared():
            return None
        if name in self.declared():
            return None if name == "spacing" and self._auto_spacing() else getattr(self, name)
        if name in self._foreign_knobs():
            return self._foreign_knobs()[name].default
        raise ValueError(unknown_knob(name, [entry.name for entry in self.knobs()]))

    def with_values(self, **changes: Any) -> Self:
        """A checked copy with these settings changed. A plugin's knobs go by their own names."""
        generator = self.declared()["generator"].check(changes.get("generator", self.generator))
        theirs = registry._stage("generator", generator).declared()
        kept = self.generator_params if generator == self.generator else None
        given = changes.pop("generator_params", kept)
        params = self.declared()["generator_params"].check(given) or {}
        fields = {}
        for name, value in changes.items():
            params.pop(name, None)
            if name in self.declared():
                fields[name] = value
            elif name not in theirs:
                raise ValueError(unknown_knob(name, [*self.declared(), *theirs]))
            elif (checked := theirs[name].check(value)) != theirs[name].default:
                params[name] = checked
        copy = dataclasses.replace(self, **fields, generator_params=params or None)
        # Knobs that were in use until a switch among `changes` are no mistake of the caller's.
        left_over = dict(getattr(self, "_left_over", {}))
        if any(value is None or isinstance(value, str | bool) for value in changes.values()):
            left_over |= {n: getattr(self, n) for n in {*self._changed()} - {*self._idle()}}
        copy._left_over = {name: left_over[name] for name in left_over.keys() - changes.keys()}
        return copy

    def changes(self) -> dict[str, Any]:
        """The fields that differ from their defaults: `type(c)(**c.changes()) == c`."""
        return {name: getattr(self, name) for name in self._changed()}

    def advice(self) -> list[str]:
        """Sentences about settings that are valid, but will not do what they seem to."""
        used, sentences = self._used(), self._unused()
        groups = [*self._generator_groups(), *self._stage_groups()]
        for group in groups:
            if used.issuperset(group.declared()):
                sentences += [line for line in group.advice() if line not in sentences]
        return sentences + self._idle_advice(sentences)

    def _idle(self) -> list[str]:
        """The knobs that are set, but that nothing reads as the others stand."""
        if self._generator_stage().foreign:  # a plugin may read any field
            return []
        given = dict.fromkeys([*self._changed(), *(self.generator_params or {})])
        active = {"generator_params", *(entry.name for entry in self.active_knobs())}
        if self.venue:  # a preset's own room and random direction give way without a word
            active |= _names(FitKnobs) | ({"direction"} if self.direction == "random" else set())
        return [name for name in given if name not in active and name in self.declared()]

    def _idle_advice(self, said: list[str]) -> list[str]:
        """Sentences on the idle knobs that neither `said` nor `check` has mentioned."""
        left_over = getattr(self, "_left_over", {})
        names = [n for n in self._idle() if (n, getattr(self, n)) not in left_over.items()]
        by_cause: dict[str, list[str]] = {}
        for name in unmentioned(names, [*said, *self._unused()]):
            by_cause.setdefault(self._why_idle(name), []).append(name)
        return [line for cause, idle in by_cause.items() for line in no_effect(idle, cause)]

    def _why_idle(self, name: str) -> str:
        entry = self.declared()[name]
        if entry.group == "Venue" and self.venue is None:
            return "without a venue"
        if self._laid_out() and name in _names(_RelaxSwitch, RelaxKnobs):
            return "in a venue, whose layout leaves room for the road"
        if self.generator == RACE and name not in self._used():
            return f"with generator={RACE!r}"
        if name == "direction":
            return "where the venue's start gives the heading"
        if entry.group == "Bridges":
            return "with bridges=0"
        if name == "turning_tol":
            return "on a road that is open or has bridges"
        if name in self._used():
            return why_idle(self, entry)
        source = f" and gate_source={self.gate_source!r}" if isinstance(self, GateGenConfig) else ""
        return f"with generator={self.generator!r}{source}"

    def _changed(self) -> list[str]:
        automatic = _AutoSpacing, AutoSlots
        return [
            name for name in super()._changed() if not isinstance(getattr(self, name), automatic)
        ]

    def _ruled(self) -> bool:
        return False

    def _laid_out(self) -> bool:
        """Whether the venue's own layout takes the place of the relaxation."""
        return False

    def _start_is_fixed(self) -> bool:
        return bool(self.venue and self.venue.start)

    def _auto_spacing(self) -> bool:
        return self.spacing is None or isinstance(self.spacing, _AutoSpacing)

    def _generator_stage(self) -> Stage:
        return registry._stage("generator", self.generator)

    def _foreign_knobs(self) -> dict[str, Knob]:
        declared = self._generator_stage().declared()
        return {name: entry for name, entry in declared.items() if name not in self.declared()}

    def _values_for(self, group: type[KnobGroup]) -> dict[str, Any]:
        return {name: self.value(name) for name in group.declared()}

    def _generator_groups(self) -> list[KnobGroup]:
        groups = self._source_stage().groups
        return [group(**self._values_for(group)) for group in groups]

    def _stage_groups(self) -> list[KnobGroup]:
        groups = (
            group
            for group in (ElevationKnobs, BankKnobs, FrameKnobs, RuleKnobs)
            if isinstance(self, group)
        )
        return [group(**self._values_for(group)) for group in groups]

    def _source_stage(self) -> Stage:
        return self._generator_stage()

    def _unused(self) -> list[str]:
        resized = [name for name in self._changed() if name in self._overruled()]
        room = "the venue" if self.venue else "fit_width and fit_height"
        return no_effect(resized, f"while courses fill {room}")

    def _overruled(self) -> set[str]:
        walled = self.fit_width is not None or self.fit_height is not None
        fills = self.venue or (walled and not getattr(self, "lap_length_range", None))
        return _names(ScaleKnobs, SizeKnobs) if fills and self.generator != "external" else set()

    def _used(self) -> set[str]:
        """The names of the knobs that this config's stages read."""
        shared = _names(BatchKnobs, DirectionKnobs, ElevationKnobs, GradeKnobs, FitKnobs)
        shared |= _names(VenueKnobs)
        shared -= _names(*[FitKnobs] * bool(self.venue), *[DirectionKnobs] * self._start_is_fixed())
        return (shared - {"generator_params"}) | self._source_stage().declared().keys()


def _at_scale(entries: list[Knob], yardstick: Knob, size: float) -> list[Knob]:
    """Stretch the sliders of lengths by the power of ten that holds `size`.

    The yardstick's own slider stays within that power, so that dragging it never moves the scale.
    """
    top = yardstick.slider[1]
    if size <= top:
        return entries
    factor = 10.0 ** math.ceil(math.log10(size / top) - 1e-9)
    # A venue is at its real size, whatever the road's.
    lengths = [k for k in entries if (k.unit == "m" and k.group != "Venue") or k.name == "scale"]
    sliders = {k.name: (k.slider[0] * factor, k.slider[1] * factor) for k in lengths}
    sliders[yardstick.name] = 0.104 * top * factor, top * factor
    return [dataclasses.replace(k, slider=sliders.get(k.name, k.slider)) for k in entries]


_LINE_GROUPS = (WidthKnobs, SpacingKnobs, SlotKnobs, _RelaxSwitch, RelaxKnobs)


def _names(*groups: type[KnobGroup]) -> set[str]:
    return {name for group in groups for name in group.declared()}


@dataclass(kw_only=True)
class TrackGenConfig(
    ValidityKnobs,
    OpenKnobs,
    ClosedKnobs,
    BridgeKnobs,
    BankKnobs,
    RuleKnobs,
    SupplyKnobs,
    VoronoiLoopKnobs,
    _Config,
):
    """The settings of a batch of tracks. `docs/knobs.md` lists the fields."""

    def check(self) -> None:
        """Check every field and the rules between them. Making a config does this."""
        if self.generator == RACE:
            raise ValueError(
                "the generator 'race' makes gate courses, not tracks: start from a GateGenConfig "
                "or the preset drone-race"
            )
        super().check()
        in_force = [
            name for name in ("venue", *_names(RuleKnobs)) if getattr(self, name) is not None
        ]
        refuse_misfits(self.closed, self.bridges, self.banking, self.generator, in_force)
        if self._ruled():
            narrowest = self.half_width * (1.0 - self.width_variation)
            refuse_contradictions(self, FitKnobs() if self.venue else self, narrowest)
            if self.venue:
                refuse_cramped_track(*venue_and_margin(self), self, self, narrowest)
            zoom = 0.0 if self.generator == "external" else self.value("scale") * self.value("size")
            self.N_max = slots_for(_ConfigAsGroups(self), self.N_max, zoom, self.venue)
        elif isinstance(self.N_max, AutoSlots):
            self.N_max = AUTO_SLOTS

    def _ruled(self) -> bool:
        rules = "venue", *_names(RuleKnobs, FitKnobs)
        return any(getattr(self, name) is not None for name in rules)

    def _laid_out(self) -> bool:
        return bool(self.venue) and self.generator not in ("external", "like")

    def _used(self) -> set[str]:
        # Even a generator that takes no scale has its w_floor multiplied by it.
        used = super()._used() | _names(*_LINE_GROUPS, ValidityKnobs, RuleKnobs, ScaleKnobs)
        used |= _names(ClosedKnobs, OpenKnobs, BridgeKnobs, BankKnobs)
        used -= {"turning_tol"} if self.bridges or not self.closed else set()
        used |= _names(*[SupplyKnobs] * bool(self.venue))
        used -= {"venue_effort"} if self.generator == "external" else set()
        return used - _names(*(_RelaxSwitch, RelaxKnobs) * self._laid_out())


@dataclass(frozen=True)
class _ConfigAsGroups:
    """A config is an instance of every group."""

    config: TrackGenConfig

    def host(self, group: Any) -> Any:
        return self.config


@dataclass(kw_only=True)
class GateGenConfig(
    GateValidityKnobs,
    SeparationKnobs,
    FrameKnobs,
    OrderKnobs,
    StationKnobs,
    GateSlotKnobs,
    RaceKnobs,
    VoronoiKnobs,
    _Config,
):
    """The settings of a batch of gate courses. `docs/knobs.md` lists the fields."""

    _yardstick = "gate_width"

    def check(self) -> None:
        """Check every field and the rules between them. Making a config does this."""
        super().check()
        if self.min_gates > self.max_gates:
            raise ValueError(
                f"min_gates must be <= max_gates ({self.max_gates}); got {self.min_gates}"
            )
        if self.generator == RACE and self.gate_width:  # which may be set after the generator
            refuse_unflyable(RaceKnobs(**self._values_for(RaceKnobs)), self, self)
        elif self.venue:
            refuse_cramped_gates(self, self, self)

    def _source_stage(self) -> Stage:
        anchored = self.gate_source == "anchors" and self.generator in registry.available("anchors")
        return registry._stage("anchors" if anchored else "generator", self.generator)

    def _used(self) -> set[str]:
        if self.generator == RACE:
            used = super()._used() | _names(FrameKnobs) | {"max_gates"}
            used -= _names(DirectionKnobs, ElevationKnobs, GradeKnobs)
            return used - {"gate_align", "venue_effort"}
        used = super()._used() | _names(GateSlotKnobs, SeparationKnobs, FrameKnobs)
        used |= _names(GateValidityKnobs, ScaleKnobs)
        if isinstance(self._source_stage(), Anchors):
            used |= _names(OrderKnobs, SizeKnobs)
        else:
            used |= _names(StationKnobs, *_LINE_GROUPS * (self.gate_source == "relaxed_stations"))
            used |= _names(*[OrderKnobs] * (self.gate_ordering == "random_pairs"))
        return used - {"z_control_points"}

    def _unused(self) -> list[str]:
        curves = (
            SplineKnobs,
            RawKnobs,
            BezierKnobs,
            HullKnobs,
            WalkerKnobs,
            CircuitKnobs,
            StadiumKnobs,
            StationKnobs,
        )
        idle = (_names(*curves, *_LINE_GROUPS) | {"z_control_points"}) - self._used()
        given = dict.fromkeys([*self._changed(), *(self.generator_params or {})])
        names = [name for name in given if name in idle]
        why = f"on {self.generator} gates with gate_source={self.gate_source!r}"
        return super()._unused() + no_effect(names, why)


Config = TrackGenConfig | GateGenConfig


def picked(config: Config, *groups: type[KnobGroup]) -> Mapping[str, Any]:
    """The config's values for these groups' knobs."""
    return {name: value for group in groups for name, value in config._values_for(group).items()}
