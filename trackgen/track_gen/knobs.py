"""Declare a setting once, and get its check, widget, file entry, reference row and kernel value."""

from track_gen._src.core.knobs import (
    ConfigWarning,
    Knob,
    KnobArray,
    KnobGroup,
    Values,
    knob,
    unknown_name,
)

__all__ = ["ConfigWarning", "Knob", "KnobArray", "KnobGroup", "Values", "knob", "unknown_name"]
