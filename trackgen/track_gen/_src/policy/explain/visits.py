"""Which places each run reached, and at which one it failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array
from track_gen._src.policy.explain.places import FEATURES, Place, places_of
from track_gen._src.policy.explain.rules import Visits
from track_gen._src.policy.outcomes import Outcome

NOT_DRIVEN = ("invalid", "no_room")
NO_PLACE_TO_BLAME = ("rival", "finished", "timeout", *NOT_DRIVEN)
_INSTANT = 1e-9


class _Visit(NamedTuple):
    place: Place
    course: int
    failed: bool
    entered: Array
    left: Array


def visits_by_kind(outcomes: Sequence[Outcome]) -> dict[str, Visits]:
    """The clocks are seconds, metres, laps, and the number of places of the same kind."""
    rows: dict[str, list[_Visit]] = defaultdict(list)
    for index, outcome in enumerate(outcomes):
        if outcome.ending not in NOT_DRIVEN:
            for visit in _visits(outcome, index):
                rows[visit.place.kind].append(visit)
    return {
        kind: Visits(
            {name: np.array([v.place.values[name] for v in visits]) for name in FEATURES[kind]},
            np.array([visit.failed for visit in visits]),
            np.array([visit.course for visit in visits]),
            np.array([visit.entered for visit in visits]),
            np.array([visit.left for visit in visits]),
        )
        for kind, visits in rows.items()
    }


def _visits(outcome: Outcome, index: int) -> Iterator[_Visit]:
    trace, lap, places = outcome.trace, outcome.course.length, places_of(outcome.course)
    if trace is None:
        raise ValueError("explaining needs the way that was driven: evaluate with trace=True")
    if not places:
        return
    along = np.unwrap(np.nan_to_num(trace.distance).astype(float), period=lap)
    along = np.maximum.accumulate(along - lap * round(along[0] / lap))
    laps = np.arange(-2, along[-1] // lap + 2)
    if isinstance(outcome.course, Road) and not outcome.course.closed:
        along, laps = along.clip(0, lap), np.zeros(1)
    starts = (lap * laps[:, None] + [place.start for place in places]).ravel()
    first, last = np.searchsorted(starts, along[[0, -1]], "right") - 1
    marks = np.r_[along[0], starts[first + 1 : last + 1], along[-1]]
    times = np.r_[0.0, trace.time[np.searchsorted(along, marks[1:-1])], outcome.time]
    clocks = np.column_stack([times, marks - along[0], (marks - along[0]) / lap])
    seen: dict[str, int] = defaultdict(int)
    for k in range(last - first + 1):
        place = places[(first + k) % len(places)]
        entered = np.append(clocks[k], seen[place.kind])
        seen[place.kind] += 1
        left = np.maximum(np.append(clocks[k + 1], seen[place.kind]), entered + _INSTANT)
        failed = bool(first + k == last) and outcome.ending not in NO_PLACE_TO_BLAME
        yield _Visit(place, index, failed, entered, left)
