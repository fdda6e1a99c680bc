"""A renderer's tier, look and ranges, which are checked against each other at every change."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.knobs.held import watched
from track_gen._src.core.seeds.draws import Draws
from track_gen._src.render.shading.looks import LookTable
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.looks.look import FIDELITIES, Look, Ranges, look_of

_LEAST_TIER = {"lamp_strength": "high", "occlusion": "veryhigh", "occlusion_reach": "veryhigh"}


def least_fidelity(look: object, randomize: object, lowest: str) -> str:
    """The first tier from `lowest` on that shows them."""
    checked = look_of(look)
    ranges = checked_ranges(checked.ranges() if randomize is True else randomize)
    needed = (_LEAST_TIER.get(name, "medium") for name in (*checked._changed(), *ranges))
    return max([lowest, *needed], key=FIDELITIES.index)


class Styling:
    """`table` is None where nothing reads a look: at the tier "low", and without colours."""

    def __init__(
        self, fidelity: str, look: object, randomize: object, has_rgb: bool, draws: Draws
    ) -> None:
        self.fidelity, self._has_rgb = check_choice("fidelity", fidelity, *FIDELITIES), has_rgb
        self.table: LookTable | None = None
        self.followers: list[Styling] = []
        """They take on each change of look and ranges."""
        self.look = watched(look_of(look), self._changed_to)
        self._take(self.look, randomize)
        if has_rgb and fidelity != "low":
            self.table = LookTable(draws)
            self.table.upload(self.look, self.ranges)

    def set_look(self, given: object) -> None:
        self._changed_to(look := look_of(given))
        watched(self.look, None)
        self.look = watched(look, self._changed_to)

    def set_ranges(self, given: object) -> None:
        self._take(self.look, given)

    def _changed_to(self, look: Look) -> None:
        self._take(look, self._follows_look or self.ranges)

    def _take(self, look: Look, randomize: object) -> None:
        ranges = checked_ranges(look.ranges() if randomize is True else randomize)
        for name in look._changed():
            self._check_use(f"look: {name}", name)
        for name in ranges:
            self._check_use("randomize" if randomize is True else f"randomize: {name}", name)
        if self.table:
            self.table.upload(look, ranges)
        self.ranges: Ranges = MappingProxyType(ranges)
        self._follows_look = randomize is True
        for follower in self.followers:
            follower.set_look(look)
            follower.set_ranges(randomize)

    def _check_use(self, typed: str, name: str) -> None:
        least = _LEAST_TIER.get(name, "medium")
        if not self._has_rgb:
            raise ValueError(f"{typed} acts on 'rgb' alone, so output must include it")
        if FIDELITIES.index(self.fidelity) < FIDELITIES.index(least):
            raise ValueError(
                f"{typed} has no effect with fidelity={self.fidelity!r}; it needs "
                f"{least!r}{' or above' * (least != FIDELITIES[-1])}"
            )


def checked_ranges(given: object) -> dict[str, tuple[Any, Any]]:
    ranges, knobs = {} if given is None or given is False else given, Look.declared()
    if not isinstance(ranges, Mapping):
        raise TypeError(f"randomize must be True, or map knobs to (low, high); got {given!r:.60}")
    for name in ranges:
        if name not in knobs:
            raise ValueError(f"randomize: {unknown_name(name, knobs, 'knob of Look')}")
    return {name: _ends(knobs[name], pair) for name, pair in ranges.items()}


def _ends(entry: Knob, pair: Any) -> tuple[Any, Any]:
    where = f"randomize[{entry.name!r}]"
    if entry.kind == "choice":
        raise ValueError(f"{where}: only numbers and colours can be drawn from a range")
    if entry.kind != "color":
        pair = Knob(name=where, kind="range").check(pair)
    elif not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"{where} must be a pair of colours; got {pair!r:.60}")
    return entry.check(pair[0]), entry.check(pair[1])
