"""A road from a loop that was drawn by hand."""

import numpy as np
from numpy.typing import ArrayLike

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import LARGEST, EditError, positive
from track_gen._src.edit.roads.solver import finished, least_radius, solve
from track_gen._src.edit.roads.stretch import Stretch
from track_gen._src.edit.rules.limits import Limits, limits_for
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_SPACING = 0.3  # widths between points
_SHORTEST, _LONGEST = 4, 5_000  # widths in a lap
_ROUNDS = 60
_MOST_STROKES = 200_000
_TREMOR = 1 / 250  # of the lap: a hand cannot mean anything smaller
_SLIP = 0.08  # of the lap: a smaller loop is a slip of the hand, and a larger one a crossing


def sketch(points: ArrayLike, width: float, *, limits: Limits | None = None) -> Road:
    """A level road, `width` metres wide, along a loop of (x, y) points in the order of drawing.

    They may be shaky and unevenly spaced, and may stop short of the first or run past it. Without
    `limits`, the road keeps a radius of its width and a gap of half of that.
    """
    width = positive("width", width)
    loop = _without_overrun(_strokes(points), width)
    # Shaking makes a line longer, so the first blur is sized by the drawing's extent.
    extent = np.pi * float(np.ptp(loop, axis=0).max())
    loop = _blurred(loop, extent * _TREMOR, extent / 2_000)
    lap = float(lines.steps(loop).sum())
    if not _SHORTEST * width <= lap <= _LONGEST * width:
        raise EditError(
            f"a sketch must be from {_SHORTEST} to {_LONGEST:,} widths long; "
            f"got {lap:.4g} m for a road {width:.4g} m wide"
        )
    loop = _without_slips(loop)
    limits = limits or Limits(min_radius=width, min_gap=width / 2)
    limits = limits_for(_road_along(loop, width), limits)
    radius = float(least_radius(limits, np.array(width / 2)))
    loop = _blurred(loop, max(lap * _TREMOR, radius / 2), min(_SPACING * width, lap / 64))
    road = _road_along(_without_slips(loop), width)
    # The solver works between two fixed ends, so those go where the road is calm, and then move.
    for attempt in range(4):
        n, bend = len(road.center), lines.smoothed(np.abs(lines.turns(road.center)), 4.0)
        for problem in road.problems:
            away = lines.norm(road.center - road.center[problem.index])
            bend += plane.bump(away / (8 * radius))
        choice = (np.arange(n // 2) + attempt * n // 2) % n
        stretch = Stretch(road, np.roll(np.arange(n), -choice[bend[choice].argmin()]))
        line = solve(stretch, stretch.line, limits, _ROUNDS)
        if (road := finished(stretch.replaced(line), limits)).valid:
            break
    return road


def _strokes(points: ArrayLike) -> Array:
    try:
        drawn = np.array(points, float)
    except (TypeError, ValueError):
        drawn = np.zeros(0)
    if drawn.ndim != 2 or drawn.shape[1] != 2 or not (np.abs(drawn) <= LARGEST).all():
        raise EditError(f"points must be a list of (x, y) within {LARGEST:g} m; got {points!r:.60}")
    if not 3 <= (count := len(np.unique(drawn, axis=0))) <= _MOST_STROKES:
        raise EditError(f"a sketch needs 3 to {_MOST_STROKES:,} different points; got {count:,}")
    return np.asarray(drawn[np.r_[True, np.diff(drawn, axis=0).any(1)]])


def _without_overrun(drawn: Array, width: float) -> Array:
    """Cut the end of a stroke off where it passes its own beginning."""
    line = plane.flat(drawn)
    along = plane.stations(line)
    late = np.flatnonzero(along[:-1] > 0.75 * along[-1])
    if not len(late):
        return drawn
    away, _ = plane.from_segments(line[0], line[late], line[late + 1])
    nearest = int(np.abs(away).argmin())
    if abs(away[nearest]) > max(3 * width, 0.1 * np.ptp(drawn, axis=0).max()):
        return drawn
    return drawn[: max(late[nearest] + 1, 3)]


def _blurred(loop: Array, sigma: float, spacing: float) -> Array:
    """Evenly spaced, and smoothed over `sigma` metres with next to no shrinking."""
    for _ in range(2):
        lap = lines.steps(loop).sum()
        loop = lines.resampled(loop, int(np.clip(lap / spacing, 16, _MOST_STROKES)))
        once = lines.smoothed(loop, sigma * len(loop) / lap)
        loop = 2 * once - lines.smoothed(once, sigma * len(loop) / lap)
    return lines.resampled(loop, len(loop))


def _without_slips(loop: Array) -> Array:
    n, keep = len(loop), np.ones(len(loop), bool)
    for i, j in zip(*lines.crossings(loop)[:2], strict=True):
        first, last = (i, j) if j - i < n / 2 else (j, i + n)
        if last - first < _SLIP * n:
            keep[np.arange(first + 1, last + 1) % n] = False
    return loop[keep] if keep.sum() > n / 2 else loop


def _road_along(loop: Array, width: float) -> Road:
    center = np.column_stack([loop, np.zeros(len(loop))])
    across = lines.normals(center) * (width / 2)
    return Road(
        name="sketch",
        center=center,
        left=center + across,
        right=center - across,
        half_width=np.full(len(loop), width / 2),
    )
