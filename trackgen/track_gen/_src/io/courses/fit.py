"""Whether a course lies within its venue."""

from typing import Any

import numpy as np
import shapely

from track_gen._src.io.courses.records import AnyCourse, Road

_ROUNDING = 2e-3  # metres, as files round their numbers


def footprint(course: AnyCourse) -> Any:
    """The road, or the gates' openings, from above and in the file's coordinates."""
    if isinstance(course, Road):
        return shapely.transform(course.outline(), lambda points: points + course.offset)
    middles = course.position[:, :2] + course.offset
    arms = course.axes[:, 1, :2] * course.half_size[:, None]
    return shapely.multilinestrings(np.stack([middles + arms, middles - arms], 1))


def misfits(course: AnyCourse) -> list[str]:
    """Sentences on where it leaves its venue, or else lacks the margin."""
    if (venue := course.venue) is None:
        return []
    covered, found = footprint(course), []
    hall = shapely.Polygon(venue.outline).buffer(_ROUNDING)
    if not hall.intersects(covered):
        found.append(
            f"it lies wholly outside the venue: it spans {_span(covered)}, "
            f"and the venue {_span(hall)}"
        )
    elif not hall.covers(covered):
        found.append(f"it goes through the venue's wall, at {_place(covered.difference(hall))}")
    areas = (shapely.Polygon(area).buffer(-_ROUNDING) for area in venue.keep_out)
    if met := [_place(area.intersection(covered)) for area in areas if area.intersects(covered)]:
        more = f" and {len(met) - 3} more" * (len(met) > 3)
        found.append(f"it crosses a pillar or keep-out area, at {', '.join(met[:3])}{more}")
    gap = shapely.shortest_line(covered, venue.floor.boundary)
    if not found and gap is not None and gap.length < venue.margin - _ROUNDING:
        found.append(
            f"it comes within {gap.length:.2f} m of a wall or pillar at {_place(gap)}, "
            f"and the venue's margin is {venue.margin:g} m"
        )
    tops = course.points[:, 2] + (0.0 if isinstance(course, Road) else course.half_size)
    if venue.ceiling is not None and tops.max() > venue.ceiling + _ROUNDING:
        found.append(f"it reaches {tops.max():.2f} m, above the ceiling of {venue.ceiling:g} m")
    return found


def _place(shape: Any) -> str:
    point = shape.representative_point()
    return f"({point.x:z.2f}, {point.y:z.2f})"


def _span(shape: Any) -> str:
    return "({:z.1f}, {:z.1f}) to ({:z.1f}, {:z.1f})".format(*shape.bounds)
