"""Whether a line of points is a lap, or a road with two ends."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.gaps import gaps_in
from track_gen._src.io.lines import Array

_SMALL_GAP = 0.02  # of the length
_NARROW_GAP = 2.5  # widths: the run-offs of two ends need more
_SHORTEST_LAP = 6.0  # widths


@dataclass(frozen=True)
class Request:
    """What the caller says about the file."""

    width: float | None = None
    close: bool = False


class Ends(NamedTuple):
    count: int  # type: ignore[assignment]
    """How many of the points, from the first, make the road."""
    closed: bool
    notes: tuple[str, ...] = ()


def opened(gap: float) -> str:
    return f"read it as an open road, as its ends are {_metres(gap)} apart; --close joins them"


def joined(gap: float) -> str:
    return f"closed a gap of {_metres(gap)}"


def _metres(gap: float) -> str:
    return f"{gap:.{1 if gap > 1 else 2}f} m"


def ends_of(
    line: Array,
    width: float,
    request: Request,
    *,
    returns: bool = False,
    repeats_start: bool = False,
    says_open: bool = False,
) -> Ends:
    """`line` has no repeated points.

    Args:
        returns: The file ended on its first point.
        repeats_start: Its format has every lap do so, and so a long last step is a gap.
        says_open: The file states that it is open.
    """
    count, steps = len(line), lines.steps(line)
    gap = float(steps[-1])
    if says_open and not request.close:
        return Ends(count, False, (opened(gap),))
    if lap := _first_lap(line, width):
        beyond = float(steps[lap:-1].sum() + lines.norm(line[lap] - line[0]))
        note = f"left out the last {_metres(beyond)}, which go over the start of the lap again"
        return Ends(lap, True, (note,) * int(beyond > np.median(steps) / 2))
    corners = np.abs(lines.turns(line)[[0, -1]])
    usual = max(2.5 * np.median(steps[:-1]), 0.0 if repeats_start else 1.5 * steps[:-1].max())
    if gap <= usual and _ends_astray(line, width):  # a gap elsewhere does not make this one a step
        usual = 0.0
    runs_back = corners.min() > np.radians(160) and gap > steps[:-1].max()
    if returns or (gap <= usual and not runs_back):
        return Ends(count, True)
    length, rise = steps[:-1].sum(), abs(line[-1, 2] - line[0, 2])
    is_small = gap <= min(max(_SMALL_GAP * length, _NARROW_GAP * width), length / 10)
    if request.close or (is_small and _ends_face(line, width) and rise < max(gap, width) / 3):
        return Ends(count, True, (joined(gap),))
    return Ends(count, False, (opened(gap),))


def _ends_astray(line: Array, width: float) -> bool:
    """Whether a line of close points has a gap between its ends, which do not line up."""
    steps = lines.steps(line)
    if steps[-1] <= width or np.quantile(steps, 0.9) >= width:
        return False
    return any(g.before == len(line) - 1 and g.bends(width) for g in gaps_in(line, width, True))


def _heading(line: Array, width: float) -> Array:
    """From its first point, over enough of it for noise not to count."""
    onward = min(int(np.searchsorted(lines.stations(line), width / 2)), len(line) - 1)
    return lines.unit((line[onward] - line[0])[:2])


def _ends_face(line: Array, width: float) -> bool:
    across = line[0] - line[-1]
    first, last = _heading(line, width), -_heading(line[::-1], width)
    return bool(lines.dot(across, first) > 0 and lines.dot(across, last) > 0)


def _first_lap(line: Array, width: float) -> int:
    """The number of points before it passes its start and only goes the same way again, or 0."""
    heading, offsets = _heading(line, width), line - line[0]
    ahead = lines.dot(offsets, heading)
    passes = (ahead[:-1] < 0) & (ahead[1:] >= 0)
    passes &= lines.stations(line)[1:-1] > _SHORTEST_LAP * width
    for k in np.flatnonzero(passes) + 1:
        share = ahead[k] / (ahead[k] - ahead[k - 1])
        miss = offsets[k] + (offsets[k - 1] - offsets[k]) * share
        if k >= 3 and np.linalg.norm(miss) < width / 2:
            strays = lines.nearest(line[:k], line[k:])[1].max() > width / 2
            return 0 if strays else int(k)
    return 0
