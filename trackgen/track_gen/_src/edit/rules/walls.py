"""Questions about a venue's walls."""

from functools import lru_cache

import numpy as np
import shapely

from track_gen._src.core.venue import Venue
from track_gen._src.edit import plane
from track_gen._src.io.lines import Array


@lru_cache(maxsize=4)
def _tree(venue: Venue) -> shapely.STRtree:
    return shapely.STRtree(shapely.linestrings(venue.walls))


def on_floor(venue: Venue, points: Array) -> Array:
    return np.asarray(shapely.contains_xy(venue.floor, points.real, points.imag))


def intrudes(venue: Venue, shapes: Array, inside: Array, margin: float) -> Array:
    """Whether each shape, which holds its point of `inside`, is off the floor or near a wall."""
    flags = ~on_floor(venue, inside)
    flags[_tree(venue).query(shapes, "dwithin", margin * (1 - 1e-4))[0]] = True
    return flags


def walls_near(venue: Venue, points: Array, distance: float) -> tuple[Array, Array, Array]:
    """For each wall near a point: that point, the way to more room, and the room that it has.

    A point off the floor has less than no room, and answers only to its nearest wall.
    """
    shapes, is_on = shapely.points(plane.xy(points)), on_floor(venue, points)
    on, off = np.flatnonzero(is_on), np.flatnonzero(~is_on)
    near, wall = _tree(venue).query(shapes[on], "dwithin", distance)
    if len(venue.walls) and len(off):
        index, wall = np.r_[on[near], off], np.r_[wall, _tree(venue).nearest(shapes[off])]
    else:
        index = on[near]
    away, _ = plane.from_segments(points[index], *plane.flat(venue.walls[wall]).T)
    side = np.where(is_on[index], 1.0, -1.0)
    return index, side * plane.unit(away), side * np.abs(away)
