"""Declare a setting once, and get its check, widget, file entry, reference row and kernel value."""

from track_gen._src.core.knobs.device import KnobArray, Values
from track_gen._src.core.knobs.group import ConfigWarning, KnobGroup, knob, unknown_name
from track_gen._src.core.knobs.knob import Knob

__all__ = ["ConfigWarning", "Knob", "KnobArray", "KnobGroup", "Values", "knob", "unknown_name"]
