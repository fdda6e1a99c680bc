"""What can be wrong with a road."""

from dataclasses import replace

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.courses.levels import Overlay
from track_gen._src.io.courses.records import Problem, Road
from track_gen._src.io.lines import Array

_MOST_REPORTED = 20
_REVERSAL = np.radians(160)
_STEEPEST_GRADE = 1.0  # a car with a grip of 1 g could only just stand on it
_LEAST_HEADROOM = 0.25  # widths, the usual height of a wall
_AMPLE_HEADROOM = 4.0  # metres, however wide the road is


def inspected(road: Road) -> Road:
    """`road` with its problems."""
    is_clear = lines.are_clear(road.center, road.left, road.right, closed=road.closed)
    if not is_clear or len(reversals(road)) or (np.ptp(road.center[:, 2]) and road._overlays):
        problems = _overlaps(road) or astray(road)
    elif road.closed:  # a line that meets neither border is between them everywhere or nowhere
        x, y, _ = road.center[0]
        inside = [shapely.contains_xy(_within_ring(side), x, y) for side in (road.left, road.right)]
        problems = astray(road) if inside[0] == inside[1] else ()
    else:
        problems = astray(road)
    return replace(road, problems=problems + _cliffs(road))


def _within_ring(border: Array) -> "shapely.Geometry":
    return shapely.Polygon(border[:, :2])


def least_headroom(road: Road) -> float:
    return min(_LEAST_HEADROOM * road.width, _AMPLE_HEADROOM)


def reversals(road: Road) -> Array:
    """The points at which it doubles back."""
    return np.flatnonzero(np.abs(lines.turns(road.center, road.closed)) > _REVERSAL)


def _overlaps(road: Road) -> tuple[Problem, ...]:
    """One problem for each place; a crossing also makes the borders cross four times."""
    back, closed = reversals(road), road.closed
    overlap = "overlap", "the road overlaps itself"
    found = [
        ("crossing", "the road crosses itself", lines.crossings(road.center, None, closed)),
        ("reversal", "the road doubles back", (back, back, road.center[back])),
        (*overlap, lines.crossings(road.left, None, closed)),
        (*overlap, lines.crossings(road.right, None, closed)),
        (*overlap, lines.crossings(road.left, road.right, closed)),
    ]
    layered = road._overlays if np.ptp(road.center[:, 2]) else []
    needed = least_headroom(road)
    problems: list[Problem] = []
    taken: list[Array] = []
    apart = 4 * road.width
    for overlay in [o for o in layered if 0 < o.headroom < needed][:_MOST_REPORTED]:
        message = (
            f"the road passes over itself with {overlay.headroom:.3g} m of headroom, "
            f"and needs {needed:.3g} m"
        )
        problems.append(road.problem_at("crossing", message, overlay.points[0], overlay.place))
        taken.append(overlay.place)
    for kind, message, (edges, others, places) in found:
        fresh = np.ones(len(edges), bool)
        for overlay in layered:
            if overlay.headroom > 0:
                fresh &= ~_within(road, overlay, edges, others)
        for place in taken:
            fresh &= lines.norm(places[:, :2] - place) > apart
        while fresh.any() and len(problems) < _MOST_REPORTED:
            k = int(fresh.argmax())
            problems.append(road.problem_at(kind, message, edges[k], places[k]))
            taken.append(places[k, :2])
            fresh &= lines.norm(places - places[k]) > apart
    return tuple(problems)


def _cliffs(road: Road) -> tuple[Problem, ...]:
    """The steepest place of each stretch that no car could climb."""
    line = road._drawn[0] if road._drawn else road.center  # a trimmed corner has next to no run
    rise = np.abs(lines.following(line, road.closed) - line)[:, 2]
    if not rise.any():
        return ()
    grade = rise / np.maximum(lines.steps(line, road.closed), 1e-6 * road.width)
    problems: list[Problem] = []
    while grade.max() > _STEEPEST_GRADE and len(problems) < _MOST_REPORTED:
        k = int(grade.argmax())
        message = (
            f"the height changes by {rise[k]:.3g} m at a grade of {grade[k]:.0%}, "
            f"and at most {_STEEPEST_GRADE:.0%} can be driven"
        )
        problems.append(road.problem_at("grade", message, k))
        grade[lines.norm(line - line[k]) < 4 * road.width] = 0
    return tuple(problems)


def _within(road: Road, overlay: Overlay, edges: Array, others: Array) -> Array:
    """Which pairs of edges are one of each of the overlay's stretches."""
    at = road.arclen

    def near(indices: Array, covered: Array) -> Array:
        places = at[covered]
        after = np.searchsorted(places, at[indices])
        gaps = [np.abs(places[k % len(places)] - at[indices]) for k in (after - 1, after)]
        return np.asarray(np.minimum(*gaps) < road.width / 2)

    first, second = overlay.covered
    one_way = near(edges, first) & near(others, second)
    return np.asarray((one_way | (near(edges, second) & near(others, first))) & (edges != others))


def astray(road: Road) -> tuple[Problem, ...]:
    """The first place where the centerline is not between the borders, if there is one."""
    if road.closed and not road.crossings:
        sides = [_within_ring(side) for side in (road.left, road.right)]
        in_left, in_right = (shapely.contains_xy(side, *road.center.T[:2]) for side in sides)
        edges = [lines.crossings(road.center, side)[0] for side in (road.left, road.right)]
        off = np.concatenate([np.flatnonzero(in_left == in_right), *edges])
    else:  # its borders enclose nothing, so each cross-section speaks for itself
        normals = lines.normals(road.center, road.closed)
        reach = lines.dot(np.stack([road.left - road.center, road.center - road.right]), normals)
        off = np.flatnonzero((reach <= 0).any(0))
    if not len(off):
        return ()
    return (road.problem_at("astray", "the centerline is not between the borders", off.min()),)
