"""What a layer says about its colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.palette import Colour


class Scale(NamedTuple):
    low: str
    colours: Sequence[Colour]
    high: str


@dataclass(frozen=True)
class Key:
    """One line of the legend: a title, then a colour scale, swatches and a remark."""

    title: str
    swatches: Sequence[tuple[Colour, str]] = ()
    scale: Scale | None = None
    remark: str = ""
    is_warning: bool = False
