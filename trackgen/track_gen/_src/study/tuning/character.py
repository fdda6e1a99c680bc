"""Whether making room for the road has rounded the tracks off into ovals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import varied

# A loop's bends are its `turning` beyond the one turn that closes it. An oval has none.
_FEW_BENDS = 0.5
_LOST_BELOW, _KEPT_ABOVE = 0.25, 0.4  # shares of the bends that the generator drew
_OUTLINE_POINTS = 256


@dataclass(frozen=True)
class LostCharacter:
    """The medians of two metrics: of the valid tracks, and of the loops as they were drawn."""

    turning: float
    corners: float
    drawn_turning: float
    drawn_corners: float

    def __str__(self) -> str:
        return (
            "The valid tracks are little more than ovals. Making room for the road leaves "
            f"{self.corners:.0f} of the {self.drawn_corners:.0f} corners that the generator draws."
        )

    def spared(self, found: Measurements) -> NDArray[np.bool_]:
        """Which of some other tracks are valid, and have a fair part of the drawn bends."""
        return found.valid & (found["turning"] - 1 >= _KEPT_ABOVE * (self.drawn_turning - 1))


def looks_oval(found: Measurements) -> bool:
    """Whether the valid tracks have few bends, be that by design or not."""
    return found.kind == "tracks" and found.percentile("turning", 50) - 1 < _FEW_BENDS


def lost_character(
    settings: Settings, found: Measurements, measure: Callable[[Settings], Measurements]
) -> LostCharacter | None:
    """Compares `found` with unrelaxed loops, so that ovals that were asked for raise no alarm."""
    is_loop = getattr(settings.config, "closed", True)
    if not (is_loop and looks_oval(found) and settings.config.relax_enable):
        return None
    lap = found.percentile("length", 50)
    for _ in range(3):  # a loop may have grown many times over, and then needs finer points
        step = lap / _OUTLINE_POINTS
        points = {"spacing": step, "half_width": step, "N_max": 8 * _OUTLINE_POINTS}
        unrelaxed = varied(settings, points | {"relax_enable": False, "retries": 0})
        if isinstance(unrelaxed, str):
            return None
        drawn = measure(unrelaxed)
        before, lap = lap, _median(drawn, "length")
        if not 0 < lap < before / 2:
            break
    turning, drawn_turning = found.percentile("turning", 50), _median(drawn, "turning")
    if drawn_turning - 1 >= _FEW_BENDS and turning - 1 < _LOST_BELOW * (drawn_turning - 1):
        corners = found.percentile("corners", 50)
        return LostCharacter(turning, corners, drawn_turning, _median(drawn, "corners"))
    return None


def _median(found: Measurements, metric: str) -> float:
    """Of the invalid loops too: without room, hardly any is valid."""
    values = found[metric][np.isfinite(found[metric])]
    return float(np.median(values)) if len(values) else 0.0
