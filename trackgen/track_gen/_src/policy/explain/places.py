"""A lap as a row of places (corners, straights or gates), each with features that have words."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    """In the order of their starts. The last one runs on across the start line."""
    found = _of_road(course) if isinstance(course, Road) else _of_gates(course)
    return sorted(found, key=lambda place: place.start)


def _of_road(road: Road) -> list[Place]:
    bends, lap, found = corners(road), road.length, []
    slopes = 100 * (lines.following(road.center) - road.center)[:, 2]
    slopes /= np.maximum(lines.steps(road.center), 1e-9)

    def surface(start: float, length: float) -> dict[str, float]:
        inside = (road.arclen[:-1] - start) % lap <= length
        inside[int(np.searchsorted(road.arclen, start, "right")) - 1] = True
        width = 2 * float(road.half_width[inside].min())
        return {"width": width, "slope": float(slopes[inside].mean())}

    def between(first: Corner, second: Corner) -> float:
        return (second.start - first.end) % lap

    for k, corner in enumerate(bends):
        before, after = bends[k - 1], bends[(k + 1) % len(bends)]
        values = {
            "hand": corner.angle,
            "radius": corner.radius,
            "angle": float(np.degrees(abs(corner.angle))),
            "straight_before": between(before, corner),
            "radius_before": before.radius,
            "same_hand": before.angle * corner.angle,
        }
        values |= surface(corner.start, (corner.end - corner.start) % lap)
        found.append(Place("corners", corner.start, values))
        length, run_out = between(corner, after), _RUN_OUT * road.width
        if length > run_out + road.width:
            start = (corner.end + run_out) % lap
            values = {
                "length": length,
                "hand_after": after.angle,
                "radius_after": after.radius,
                "radius_before": corner.radius,
            }
            found.append(Place("straights", start, values | surface(start, length - run_out)))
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
