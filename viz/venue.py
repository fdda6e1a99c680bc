"""A venue in plan view, on axes of the caller's."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from track_gen.venue import Venue
from viz import style


def draw_venue(axes: Axes, venue: Venue, offset: ArrayLike = (0, 0)) -> None:
    """Its walls and keep-out areas, under whatever else is drawn."""
    outline = shapely.Polygon(venue.outline)
    wall = 0.012 * float(np.ptp(venue.outline, axis=0).max())
    solid = outline.buffer(wall, join_style="mitre").difference(venue.floor).normalize()
    rings = shapely.get_rings(shapely.get_parts(solid))
    path = Path.make_compound_path(
        *(Path(shapely.get_coordinates(ring) + offset, closed=True) for ring in rings)
    )
    axes.add_patch(PathPatch(path, facecolor=style.MUTED, linewidth=0, zorder=0.5))
    axes.autoscale_view()
    axes.set_aspect("equal")
