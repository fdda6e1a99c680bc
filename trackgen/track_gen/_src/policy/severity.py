"""A measure of a road's worst place, to rank where drivers fail."""

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.io import lines
from track_gen._src.io.courses.batches import courses_of
from track_gen._src.io.courses.records import Road
from track_gen._src.policy.courses import AnyCourses, generated, resolved
from track_gen._src.study.settings.settings import Settings

# Fitted to the pursuit and lane-keeping drivers of benchmarks/weaknesses.py, and to no others.
_WINDOW, _SUDDENNESS, _POWER = 1.5, 0.5, 8
_STEP = 0.125  # road widths


def severity(courses: AnyCourses) -> NDArray[np.float64]:
    """`[n]`, in radians: how sharply and suddenly each road turns at its worst, for its width.

    It does not depend on a road's size or place. An invalid road gets NaN.

    Args:
        courses: Tracks, as `evaluate` takes them.
    """
    source = resolved(courses)
    if isinstance(source, Settings):
        source = generated(source, None, lambda: None)
    listed = courses_of(source) if isinstance(source, Track | GateSequence) else source
    roads = [course for course in listed if isinstance(course, Road)]
    if len(roads) < len(listed):
        raise ValueError("severity is a measure of tracks; got gate courses")
    return np.array([_of_road(road) if road.valid else np.nan for road in roads])


def _of_road(road: Road) -> float:
    steps = lines.steps(road.center, road.closed)
    steps /= road.half_width + lines.following(road.half_width)
    lap, middles = steps.sum(), np.cumsum(steps) - steps / 2
    headings = np.cumsum(lines.turns(road.center, road.closed))
    whole_turn, count = headings[-1] * road.closed, int(np.clip(lap / _STEP, 64, 100_000))
    at = lap * np.arange(count) / count + _WINDOW * np.array([[-1], [0], [1]])
    period = lap if road.closed else None
    swing = np.interp(at, middles, headings - whole_turn * middles / lap, period=period)
    before, after = np.diff(swing + whole_turn * at / lap, axis=0)
    squares = after**2 + _SUDDENNESS * (after - before) ** 2
    return float(((squares ** (_POWER / 2)).sum() * lap / count) ** (1 / _POWER))
