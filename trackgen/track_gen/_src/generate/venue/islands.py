"""The keep-out areas that are too large for a growing lap to step over."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.venue import Venue
from track_gen._src.generate.venue.belt import MOST_PULLEYS

_LEAST_SPAN = 0.55  # in sides of a square as large as the floor
_TOLERANCES = (0.004, 0.015, 0.04)  # likewise


@functools.lru_cache(maxsize=4)
def islands_of(venue: Venue) -> NDArray[np.float32]:
    """`[k, MOST_PULLEYS, 2]`: outlines to drive round, anticlockwise and padded with NaN."""
    import shapely

    side, outlines = math.sqrt(venue.floor.area), []
    for part in shapely.get_parts(venue.floor):
        holes = [shapely.Polygon(ring) for ring in part.interiors]
        large = [h for h in holes if 2 * shapely.minimum_bounding_radius(h) > _LEAST_SPAN * side]
        outlines += [*large, *shapely.convex_hull(large), *shapely.oriented_envelope(large)]
        outlines += [shapely.MultiPolygon(large).convex_hull] if len(large) > 1 else []
    rings = [shape.simplify(t * side).exterior for shape in outlines for t in _TOLERANCES]
    rings = [ring for ring in rings if len(ring.coords) <= MOST_PULLEYS - 3]
    table = np.full((len(rings), MOST_PULLEYS, 2), np.nan, np.float32)
    for row, ring in zip(table, rings, strict=True):
        corners = shapely.get_coordinates(ring)[:-1]
        row[: len(corners)] = corners if ring.is_ccw else corners[::-1]
    return table
