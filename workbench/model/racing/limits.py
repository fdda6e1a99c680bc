"""The vehicle's limits, which are part of the document."""

from dataclasses import replace
from typing import Any

from track_gen.knobs import Knob
from track_gen.raceline import CarLimits, DroneLimits
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.knobs.editing import Refusal, with_unit

Limits = CarLimits | DroneLimits


def limits_on(batch: Batch, env: int | None, chosen: Limits | None) -> Limits:
    """Those that were chosen, or else those that suit that course."""
    if not batch.is_loaded:
        return replace(batch.settings, limits=chosen).limits_in_force()
    limits = chosen or _suiting(batch, env)
    return replace(limits, margin=automatic_margin(batch, env)) if limits.margin is None else limits


def automatic_margin(batch: Batch, env: int | None) -> float:
    """A quarter of that course's smallest opening, or an eighth of its road's width."""
    if not batch.is_loaded:
        config = batch.settings.config
        return float(config.value("gate_width" if batch.is_gates else "half_width")) / 4
    if not batch.is_gates:
        return batch.width_of(env) / 8
    halves = batch["half_size"][slice(None) if env is None else env]
    return float(halves[halves > 0].min(initial=batch.width_of(env) / 2)) / 2


def _suiting(batch: Batch, env: int | None) -> Limits:
    if batch.is_gates:
        return DroneLimits()
    width = batch.width_of(env) if batch.is_loaded else 2 * batch.settings.config.half_width
    return CarLimits.suiting(width)


class LimitsEditor:
    """An `Editor`, whose changes can be undone. The baseline suits the course on screen."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.refusals: dict[str, Refusal] = {}
        self._suited: tuple[Batch, int | None, Limits] | None = None  # every slider asks for it

    @property
    def chosen(self) -> Limits | None:
        return self._bench.document.limits_of(self._kind)

    @property
    def values(self) -> Limits:
        return self.chosen or self._usual

    def knobs(self) -> list[Knob]:
        return list(self.values.declared().values())

    def in_words(self) -> str:
        return ", ".join(f"{k.label} {with_unit(k, self.value(k.name))}" for k in self.knobs())

    def value(self, name: str) -> Any:
        return getattr(self.values, name)

    def baseline(self, name: str) -> Any:
        return getattr(self._usual, name)

    def objection(self, name: str, value: Any) -> str | None:
        try:
            replace(self.values, **{name: value})
        except (ValueError, TypeError) as error:
            return str(error)
        return None

    def set(self, name: str, value: Any, *, dragging: bool = False) -> None:
        if (why := self.objection(name, value)) is not None:
            self.refusals[name] = Refusal(value, why)
            return
        self.refusals.pop(name, None)
        limits, gesture = replace(self.values, **{name: value}), f"limits.{name}"
        chosen = None if limits == self._usual else limits
        self._bench.set_limits(self._kind, chosen, gesture if dragging else None)

    def type_in(self, name: str, text: str) -> None:
        try:
            self.set(name, self.values.declared()[name].parse(text))
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(text, str(error))

    def end_drag(self) -> None:
        self._bench.end_drag()

    def reset(self) -> None:
        self.refusals.clear()
        self._bench.set_limits(self._kind, None)

    @property
    def _kind(self) -> str:
        return (self._bench.batch or self._bench).settings.kind

    @property
    def _usual(self) -> Limits:
        bench = self._bench
        if bench.batch is None:
            return replace(bench.settings, limits=None).limits_in_force()
        if self._suited is None or self._suited[:2] != (bench.batch, bench.selected):
            self._suited = bench.batch, bench.selected, _suiting(bench.batch, bench.selected)
        return self._suited[2]
