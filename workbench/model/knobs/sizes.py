"""Knobs in metres whose automatic value follows the width of the road or gate."""

import dataclasses
from typing import Any, cast

from track_gen.knobs import Knob, KnobGroup, knob
from workbench.model.words import metres

_IN_WIDTHS = "automatic value, in widths"
_SMALLEST, _LARGEST = 1e-9, 1e12


def sized(
    label: str, help: str, automatic: float, slider: tuple[float, float], **more: Any
) -> float | None:
    """`automatic` and `slider` are in widths. It can be 0 or less only if the slider can."""
    low = _SMALLEST if slider[0] > 0 else _LARGEST * slider[0]
    help += " If empty, it suits the width of the road or gate." * bool(automatic)
    given: dict[str, Any] = {"unit": "m", "low": low, "high": _LARGEST, "log": low > 0} | more
    declared = cast(Any, knob(None, help, label=label, slider=slider, **given))
    return dataclasses.field(default=None, metadata={**declared.metadata, _IN_WIDTHS: automatic})


def size_of(knobs: KnobGroup, name: str, width: float) -> float:
    """The value of a `sized` knob, on courses of that width."""
    value = getattr(knobs, name)
    return float(_metadata(knobs, name)[_IN_WIDTHS] * width if value is None else value)


def suited(knobs: KnobGroup, declared: Knob, width: float) -> tuple[Knob, float | None]:
    """A knob with its slider in metres, and its automatic value if it is `sized`."""
    if (automatic := _metadata(knobs, declared.name).get(_IN_WIDTHS)) is None:
        return declared, None
    low, high = (float(f"{end * width:.2g}") for end in declared.slider)
    return dataclasses.replace(declared, slider=(low, high)), float(f"{automatic * width:.3g}")


def check_spacing(spacing: float, length: float, most: int, noun: str) -> None:
    """Raises ValueError if more than `most` would fit on that much road."""
    if length > most * spacing:
        raise ValueError(
            f"{noun} every {metres(spacing)} are too many: "
            f"the spacing must be at least {metres(1.01 * length / most)}"
        )


def _metadata(knobs: KnobGroup, name: str) -> Any:
    return knobs.__dataclass_fields__[name].metadata
