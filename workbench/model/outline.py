"""What the panels ask of the settings in every frame, worked out once."""

from functools import cache, cached_property
from typing import Any

from track_gen.knobs import Knob
from track_gen.settings import PRESETS, Settings, preset


class Outline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def declared(self) -> dict[str, Knob]:
        return {knob.name: knob for knob in self.settings.config.knobs()}

    @cached_property
    def knobs(self) -> list[Knob]:
        """Those that matter as the others stand."""
        return self.settings.config.active_knobs()

    @cached_property
    def changed(self) -> set[str]:
        value = self.settings.config.value
        return {knob.name for knob in self.knobs if value(knob.name) != knob.default}

    @cached_property
    def preset(self) -> str | None:
        """The preset that the knobs are set to, if any."""
        design = _design(self.settings)
        return next((name for name in PRESETS if _design_of(name) == design), None)


def _design(settings: Settings) -> dict[str, Any]:
    return settings.values() | {"kind": settings.kind, "num_envs": None, "device": None}


@cache
def _design_of(name: str) -> dict[str, Any]:
    return _design(preset(name))
