"""The walls and keep-out areas of the venue, under each course."""

import itertools
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from track_gen.venue import Venue
from workbench import palette
from workbench.model.arrays import Floats, floats
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, polygons
from workbench.view.painter import Painter

_SOLID = (0.42, 0.46, 0.54)
_WALL = 0.012  # of the venue's size
_MOST_QUADS = 200_000


class VenueWalls(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("venue")

    def rebuild(self, showing: Showing) -> None:
        if (venue := showing.batch.venue) is None:
            self.mesh.show(None)
            return
        grid, quads = showing.grid, _solid(venue)
        envs = grid.envs if len(grid.envs) * len(quads) <= _MOST_QUADS else showing.close
        height = grid.floor + 0.006 * grid.pitch  # over the verges
        corners = quads + grid.offsets[envs, None, None] + floats([0, 0, height])
        self.mesh.show(polygons(corners, _SOLID) if len(envs) else None)

    def annotate(self, showing: Showing, painter: Painter) -> None:
        """The ceiling, as a line that hides nothing."""
        venue, grid = showing.batch.venue, showing.grid
        if venue and venue.ceiling and showing.batch.is_gates:
            ring = np.pad(venue.outline, ((0, 0), (0, 1)), constant_values=venue.ceiling)
            for env in painter.cells_in_view(grid, at_least=14):
                pixels = painter.camera.project(ring + grid.offsets[env])
                painter.line(pixels, palette.LINE, 0.08, closed=True)


@lru_cache(4)
def _solid(venue: Venue) -> Floats:
    wall = _WALL * float(np.ptp(venue.outline, axis=0).max())
    building = shapely.Polygon(venue.outline).buffer(wall, join_style="mitre")
    return trapezoids(building.difference(venue.floor))


def trapezoids(shape: Any) -> Floats:
    """`[n, 4, 3]`: level quads that fill polygons, cut at the y of each of their corners."""
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))
    (x0, y0), (x1, y1) = np.concatenate([np.stack([r[:-1], r[1:]], 1) for r in rings]).transpose(
        1, 2, 0
    )
    quads = []
    for low, high in itertools.pairwise(np.unique(y0)):
        k = np.flatnonzero((np.minimum(y0, y1) <= low) & (np.maximum(y0, y1) >= high))
        x = x0[k] + (x1 - x0)[k] * (np.array([[low], [high]]) - y0[k]) / (y1 - y0)[k]
        for (a, d), (b, c) in x.T[np.argsort(x.sum(0))].reshape(-1, 2, 2):
            quads.append([(a, low, 0), (b, low, 0), (c, high, 0), (d, high, 0)])
    return floats(quads)
