"""Knob values on the device.

Users write per-env knobs into `live`. When an env is generated, its values are clamped or drawn
and latched into its row of `effect`, which kernels read as one struct for each group of knobs.
"""

import dataclasses
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.knobs import Knob, KnobGroup
from track_gen._src.core.knobs.device import device_knobs, struct_of, words_of
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.generate.pipeline.resolve import BoundStage, Resolved

Key = tuple[str, str]
"""A stage's id and a knob's name."""


@wp.struct
class _Rule:
    """Where one 32-bit word of `effect` comes from."""

    word: int
    """The constant, or what stands in for a live NaN."""
    live_row: int
    is_real: int
    low: float
    high: float
    at_most: int
    """The word that this one may not exceed, or -1."""
    range_at: int
    """The first of the two words that it is drawn between, or -1."""
    stream: int


@wp.struct
class DeviceTable:
    rules: wp.array[_Rule]
    live: wp.array2d[int]
    effect: wp.array2d[int]


@wp.func
def _real(word: int) -> float:
    return wp.cast(word, wp.float32)


@wp.func
def latch(table: DeviceTable, e: int, seed: int) -> None:
    effect = table.effect[e]
    for w in range(effect.shape[0]):
        rule = table.rules[w]
        word = int(rule.word)
        if rule.live_row >= 0 and rule.is_real == 0:
            word = int(wp.clamp(float(table.live[rule.live_row, e]), rule.low, rule.high))
        elif rule.live_row >= 0:
            value = _real(table.live[rule.live_row, e])
            if rule.range_at >= 0:
                state = random_stream(seed, rule.stream)
                value = wp.randf(
                    state, _real(effect[rule.range_at]), _real(effect[rule.range_at + 1])
                )
            if not wp.isnan(value):
                word = wp.cast(wp.clamp(value, rule.low, rule.high), wp.int32)
        effect[w] = word
    for w in range(effect.shape[0]):
        limit = table.rules[w].at_most
        if limit >= 0 and _real(effect[w]) > _real(effect[limit]):
            effect[w] = effect[limit]


@dataclass(frozen=True)
class Slot:
    """One knob of one stage."""

    knob: Knob
    value: Any
    word: int
    live_row: int


def slots_of(resolved: Resolved) -> dict[Key, Slot]:
    """Ranges come first, so that they are latched before the knobs drawn from them."""
    entries: list[tuple[str, Knob, Any]] = [
        (draw.id, dataclasses.replace(draw.knob, name=end, at_most=None), getattr(draw, end))
        for draw in resolved.draws
        for end in ("lo", "hi")
    ]
    for bound in resolved.stages:
        for group in bound.groups:
            for entry in device_knobs(type(group)):
                entries.append((bound.id, _capped(entry, group), getattr(group, entry.name)))
    slots, word, live_row = {}, 0, 0
    for stage_id, entry, value in entries:
        slots[stage_id, entry.name] = Slot(entry, value, word, live_row if entry.per_env else -1)
        word, live_row = word + (2 if entry.kind == "range" else 1), live_row + entry.per_env
    return slots


def _capped(entry: Knob, group: KnobGroup) -> Knob:
    """A partner that all envs share is just an upper bound."""
    if entry.per_env and entry.at_most and not group.declared()[entry.at_most].per_env:
        return dataclasses.replace(entry, high=getattr(group, entry.at_most), at_most=None)
    return entry


def _limit(bound: float | None, excluded: bool, inward: float) -> float:
    if bound is None:
        return math.copysign(1e9, -inward)
    return float(np.nextafter(np.float32(bound), np.float32(inward))) if excluded else bound


class KnobTable:
    def __init__(self, resolved: Resolved, device: wp.Device) -> None:
        self.slots = slots_of(resolved)
        self.drawn = {(draw.stage_id, draw.knob.name): draw.id for draw in resolved.draws}
        rules, num_envs = self._rules(), resolved.spec.batch.num_envs
        per_env = {key: slot for key, slot in self.slots.items() if slot.knob.per_env}
        self.on_device: DeviceTable = filled(
            DeviceTable,
            rules=wp.array(rules, dtype=_Rule, device=device),
            live=wp.zeros((max(len(per_env), 1), num_envs), int, device),
            effect=wp.zeros((num_envs, len(rules)), int, device),
        )
        self.positive: set[Key] = set()
        """The knobs that a course needs to be above 0."""
        self.live: dict[Key, wp.array[Any]] = {}
        for key, slot in per_env.items():
            self.live[key] = self.on_device.live[slot.live_row].view(_dtype(slot.knob))
            self._fill(key)

    def retune(self, resolved: Resolved) -> None:
        """Take the values of a pipeline of the same shape. Unchanged live arrays stay."""
        slots = slots_of(resolved)
        for key in self.positive:
            self.check_sign(key, slots[key].value)
        before, self.slots = self.slots, slots
        self.on_device.rules.assign(self._rules())
        for key in self.live:
            if self.slots[key].value != before[key].value:
                self._fill(key)

    def check_sign(self, key: Key, number: float) -> None:
        if key in self.positive and not number > 0:
            raise ValueError(f"{'.'.join(key)} must be > 0 while a course uses it; got {number}")

    def structs(self, bound: BoundStage, group: type[KnobGroup]) -> Any:
        """A group's latched values, as an array of its struct."""
        first = device_knobs(group)[0]
        return self._strided(self.slots[bound.id, first.name], struct_of(group))

    def in_effect(self, key: Key) -> wp.array[Any]:
        return self._strided(self.slots[key], _dtype(self.slots[key].knob))

    def _fill(self, key: Key) -> None:
        slot = self.slots[key]
        self.on_device.live[slot.live_row].fill_(words_of(slot.knob, slot.value)[0])

    def _strided(self, slot: Slot, dtype: Any) -> wp.array[Any]:
        effect, offset = self.on_device.effect, 4 * slot.word
        view: wp.array[Any] = view_of(effect, dtype, effect.shape[:1], effect.strides[:1], offset)
        return view

    def _rules(self) -> Any:
        rules: Any = []
        for key, slot in self.slots.items():
            entry, is_real = slot.knob, slot.knob.kind == "float"
            low = _limit(entry.low, entry.low_excluded, math.inf)
            high = _limit(entry.high, entry.high_excluded, -math.inf)
            capped = entry.per_env and is_real and entry.at_most
            at_most = self.slots[key[0], str(entry.at_most)].word if capped else -1
            range_at = self.slots[self.drawn[key], "lo"].word if key in self.drawn else -1
            stream = zlib.crc32(".".join(key).encode()) >> 1
            for word in words_of(entry, slot.value):
                rules.append((word, slot.live_row, is_real, low, high, at_most, range_at, stream))
        return np.array(rules, dtype=_Rule.numpy_dtype())  # type: ignore[attr-defined]


def _dtype(entry: Knob) -> Any:
    return wp.float32 if entry.kind == "float" else wp.int32
