"""A lap as a row of places (corners, straights or gates), each with features that have words."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from track_gen._src.edit.roads.measures import Corner, corners
from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array

_RUN_OUT = 3.0  # road widths after a corner, in which a crash is still that corner's


@dataclass(frozen=True)
class Feature:
    """The words for places that are under and over a threshold, which stands for `{}`."""

    under: str
    over: str
    is_side: bool = False
    """Whether only its sign matters."""


_WIDTH = Feature("where the road is under {} m wide", "where the road is over {} m wide")
_SLOPE = Feature("on a slope under {}%", "on a slope over {}%")
FEATURES: Mapping[str, Mapping[str, Feature]] = {
    "corners": {
        "hand": Feature("right-handers", "left-handers", is_side=True),
        "radius": Feature("under {} m in radius", "over {} m in radius"),
        "angle": Feature("that turn less than {} degrees", "that turn more than {} degrees"),
        "straight_before": Feature(
            "that come within {} m of the last corner", "that follow a straight of over {} m"
        ),
        "radius_before": Feature(
            "after a corner under {} m in radius", "after a corner over {} m in radius"
        ),
        "same_hand": Feature(
            "after a corner to the other side", "after a corner to the same side", is_side=True
        ),
        "bank": Feature("banked inwards by under {} degrees", "banked inwards by over {} degrees"),
        "width": _WIDTH,
        "slope": _SLOPE,
    },
    "straights": {
        "length": Feature("under {} m long", "over {} m long"),
        "hand_after": Feature("before a right-hander", "before a left-hander", is_side=True),
        "radius_after": Feature(
            "before a corner under {} m in radius", "before a corner over {} m in radius"
        ),
        "radius_before": Feature(
            "after a corner under {} m in radius", "after a corner over {} m in radius"
        ),
        "width": _WIDTH,
        "slope": _SLOPE,
    },
    "gates": {
        "hand": Feature("in a right turn", "in a left turn", is_side=True),
        "angle": Feature(
            "where the course turns less than {} degrees",
            "where the course turns more than {} degrees",
        ),
        "hand_before": Feature("after a right turn", "after a left turn", is_side=True),
        "angle_before": Feature(
            "after a turn of under {} degrees", "after a turn of over {} degrees"
        ),
        "leg": Feature("within {} m of the last gate", "over {} m from the last gate"),
        "climb": Feature(
            "whose height changes by under {} m from the last gate's",
            "whose height changes by over {} m from the last gate's",
        ),
        "askew": Feature(
            "that face within {} degrees of the approach",
            "that face over {} degrees away from the approach",
        ),
        "opening": Feature("under {} m wide", "over {} m wide"),
        "height": Feature("under {} m high", "over {} m high"),
    },
}
"""For each kind of place, its features by name."""


@dataclass(frozen=True)
class Place:
    kind: str
    start: float
    """Metres along the lap. It reaches to the start of the next place."""
    values: Mapping[str, float]


def places_of(course: AnyCourse) -> list[Place]:
    """In the order of their starts. On a loop, the last one runs on across the start line."""
    found = _of_road(course) if isinstance(course, Road) else _of_gates(course)
    return sorted(found, key=lambda place: place.start)


def _of_road(road: Road) -> list[Place]:
    bends, lap, found = corners(road), road.length, []
    if road.closed:
        bends = [*bends[-1:], *bends, *bends[:1]]
    else:  # its ends stand in for corners that are as gentle as can be
        bends = [Corner(0.0, 0.0, 0.0, lap, 0.0), *bends, Corner(lap, lap, lap, lap, 0.0)]
    slopes, banks = lines.following(road.center, road.closed) - road.center, np.degrees(road.bank)
    slopes = 100 * slopes[:, 2] / np.maximum(lines.norm(slopes), 1e-9)

    def along(distance: float) -> float:
        return distance % lap if road.closed else max(distance, 0.0)

    def points(start: float, length: float) -> Array:
        inside = (road.arclen[:-1] - start) % (lap if road.closed else 2 * lap) <= length
        inside[np.searchsorted(road.arclen[:-1], start, "right") - 1] = True
        return np.asarray(inside)

    def surface(inside: Array) -> dict[str, float]:
        width = 2 * float(road.half_width[inside].min())
        return {"width": width, "slope": float(slopes[inside].mean())}

    for before, corner in pairwise(bends[:-1]):
        inside = points(corner.start, along(corner.end - corner.start))
        values = {
            "hand": corner.angle,
            "radius": corner.radius,
            "angle": float(np.degrees(abs(corner.angle))),
            "straight_before": along(corner.start - before.end),
            "radius_before": before.radius,
            "same_hand": before.angle * corner.angle,
            "bank": float(0.0 - np.sign(corner.angle) * banks[inside].mean()),
        }
        found.append(Place("corners", corner.start, values | surface(inside)))
    for corner, after in pairwise(bends[1:] if road.closed else bends):
        length, run_out = (
            along(after.start - corner.end),
            _RUN_OUT * road.width * bool(corner.angle),
        )
        is_first = not corner.angle and length > 0
        if is_first or length > run_out + road.width:
            start = along(corner.end + run_out)
            values = {
                "length": length,
                "hand_after": after.angle,
                "radius_after": after.radius,
                "radius_before": corner.radius,
            }
            found.append(
                Place("straights", start, values | surface(points(start, length - run_out)))
            )
    return found


def _of_gates(course: GateCourse) -> list[Place]:
    """A gate's place is the leg that leads to it, and the way out of its frame."""
    legs = course.position - lines.preceding(course.position)
    lengths, turns = np.linalg.norm(legs, axis=1), lines.turns(course.position)
    facing = (legs * course.forward).sum(1) / np.maximum(lengths, 1e-9)
    columns: dict[str, Array] = {
        "hand": turns,
        "angle": np.degrees(np.abs(turns)),
        "hand_before": np.roll(turns, 1),
        "angle_before": np.degrees(np.abs(np.roll(turns, 1))),
        "leg": lengths,
        "climb": legs[:, 2],
        "askew": np.degrees(np.arccos(facing.clip(-1, 1))),
        "opening": 2 * course.half_size,
        "height": course.position[:, 2],
    }
    starts = np.roll(course.arclen[:-1], 1) + np.minimum(np.roll(course.half_size, 1), lengths / 2)
    return [
        Place("gates", float(start), {name: float(column[k]) for name, column in columns.items()})
        for k, start in enumerate(starts)
    ]
