"""The vehicle whose laps are timed on a batch."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from track_gen._src.core.knobs.knob import typed
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.road.limits import CarLimits

Limits = CarLimits | DroneLimits
LIMITS: Mapping[str, type[Limits]] = {"tracks": CarLimits, "gates": DroneLimits}
PREFIX = "limits."
"""Tells a limit from a plugin's knob of the same name."""


def suiting(config: TrackGenConfig | GateGenConfig) -> Limits:
    if isinstance(config, GateGenConfig):
        return DroneLimits()
    return CarLimits.suiting(2 * config.half_width)


def with_margin(limits: Limits, config: TrackGenConfig | GateGenConfig) -> Limits:
    """A copy. An automatic margin would be another vehicle on each width of road or gate."""
    usual = (config.gate_width if isinstance(config, GateGenConfig) else config.half_width) / 4
    return replace(limits, margin=(usual or None) if limits.margin is None else limits.margin)


def in_words(limits: Limits | Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    values = limits if isinstance(limits, Mapping) else asdict(limits)
    return ", ".join(f"{name}={typed(value)}" for name, value in values.items())
