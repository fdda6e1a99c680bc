"""What the panels ask of the settings in every frame, worked out once."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from track_gen.knobs import Knob
from track_gen.pipeline import check_memory
from track_gen.settings import PRESETS, Settings, preset
from workbench.model.knobs.labels import KNOB_LABELS


class Outline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._objections: dict[tuple[str, object], str | None] = {}

    @cached_property
    def declared(self) -> dict[str, Knob]:
        return {knob.name: knob for knob in self.settings.config.knobs()}

    @cached_property
    def knobs(self) -> list[Knob]:
        """Those that matter as the others stand."""
        return self.settings.config.active_knobs()

    @cached_property
    def shaping(self) -> dict[str, Any]:
        """All that shapes a seed's course."""
        return _design(self.settings)

    @cached_property
    def preset(self) -> str | None:
        """The preset that the knobs are set to, if any."""
        return next((name for name in PRESETS if _design_of(name) == self.shaping), None)

    def label(self, name: str) -> str:
        """Also of a knob that only other settings have."""
        known = self.declared.get(name)
        return known.label if known else KNOB_LABELS.get(name, name.capitalize())

    def objection(self, name: str, value: object) -> str | None:
        """Why that value would be refused, if it would."""
        if (name, value) not in self._objections:
            try:
                check_memory(self.settings.config.with_values(**{name: value}))
                self._objections[name, value] = None
            except (ValueError, TypeError) as error:
                self._objections[name, value] = str(error)
        return self._objections[name, value]


class Sliders:
    """Sliders that stay as the preset has them, and only stretch to take in a typed size."""

    def __init__(self) -> None:
        self._made_for: tuple[Outline | None, Settings | None] = None, None
        self._spans: dict[str, tuple[float, float]] = {}
        self._base_spans: dict[str, tuple[float, float]] = {}
        self._knobs: list[Knob] = []
        self._held = False

    def knobs(self, outline: Outline, base: Settings, *, held: bool) -> list[Knob]:
        """The knobs in use. While `held`, as under a drag, no slider's ends move."""
        if outline is self._made_for[0] and base is self._made_for[1] and held >= self._held:
            return self._knobs
        if base is not self._made_for[1]:
            self._base_spans = {knob.name: knob.slider for knob in base.config.knobs()}
        self._made_for, self._held = (outline, base), held
        if not held:
            self._spans.clear()
        for knob in outline.knobs:
            ends = *knob.slider, *self._base_spans.get(knob.name, ())
            self._spans.setdefault(knob.name, (min(ends), max(ends)))
        self._knobs = [
            knob if knob.slider == (span := self._spans[knob.name]) else replace(knob, slider=span)
            for knob in outline.knobs
        ]
        return self._knobs


def _design(settings: Settings) -> dict[str, Any]:
    return settings.values() | {"kind": settings.kind, "num_envs": None, "device": None}


@cache
def _design_of(name: str) -> dict[str, Any]:
    return _design(preset(name))
