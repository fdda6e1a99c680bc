"""Outcomes as the window spells them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from workbench.model.words import lap_time, metres, number

if TYPE_CHECKING:
    from track_gen.policy import Outcome

CRASHES = ("wall", "obstacle", "gate", "ground", "rival")
_LABELS = {
    "wall": "Hit the wall",
    "obstacle": "Hit an obstacle",
    "rival": "Hit a rival",
    "off_road": "Left the road",
    "gate": "Hit a gate",
    "ground": "Hit the ground",
    "missed_gate": "Missed a gate",
    "timeout": "Out of time",
    "no_room": "No room to start",
    "invalid": "Not driven",
}


def ending_label(ending: str) -> str:
    return _LABELS.get(ending, ending.replace("_", " ").capitalize())


def gap(share: float) -> str:
    """To the racing line's time."""
    return "-" if math.isnan(share) else f"{share:+.0%}"


def finish_rate(finished: int, driven: int) -> str:
    """To the nearest per cent, but only a clean sheet reads 100%, and only no finish 0%."""
    if not driven:
        return "-"
    share = finished / driven
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def in_words(outcome: Outcome) -> str:
    if outcome.ending == "invalid":
        return "Not driven, as it is invalid"
    if outcome.lap_time is None:
        where = (
            f"at {metres(outcome.distance)}" if outcome.gate is None else f"at gate {outcome.gate}"
        )
        if outcome.short_of_start:
            where = f"{metres(outcome.short_of_start)} before the start"
        return f"{ending_label(outcome.ending)} {where}, {number(outcome.speed)} m/s"
    line = outcome.line_time
    against = f", {gap(outcome.lap_time / line - 1)} on {lap_time(line)}" if line else ""
    return f"{lap_time(outcome.lap_time)}{against}"
