"""The outlines of what is solid in a map's picture. Lengths are pixels, and y runs up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.lines import Array
from track_gen._src.io.read.maps.free_space import FreeSpace

WALL = 128
"""And darker, as the F1TENTH gym has it."""

_PALEST_UNKNOWN = 229  # SLAM tools paint 205 where they never looked, and 254 where it is free
_MOST_EDGES = 2_000_000
_MOST_POINTS = 150_000
_MOST_WALLS = 50_000
_PINHOLE = 12  # points round a hole in a wall that nothing fits in


def without_unknown(grey: Array) -> Array | None:
    """With unexplored areas as walls, but not the streaks between beams. None if it has none."""
    from scipy.ndimage import maximum_filter, minimum_filter

    unknown = (grey > WALL) & (grey <= _PALEST_UNKNOWN)
    if np.count_nonzero(unknown) <= grey.size / 200:
        return None
    return np.where(maximum_filter(minimum_filter(unknown, 3), 3), 0, grey)


@dataclass(frozen=True)
class Walls:
    outlines: list[list[Array]]
    """Of each wall, the outer one and then those of its holes. The first wall is the outside."""

    @cached_property
    def specks(self) -> Array:
        """Whether each is no more than a few pixels, and no part of a dotted line."""
        from scipy.spatial import KDTree

        tiny = np.array([False] + [len(wall[0]) <= 10 for wall in self.outlines[1:]])
        if not tiny.any():
            return tiny
        places = np.array([self.outlines[k][0].mean(0) for k in np.flatnonzero(tiny)])
        sizes = [len(self.outlines[k][0]) + 4 for k in np.flatnonzero(tiny)]
        points = np.vstack([outline for wall in self.outlines for outline in wall])
        tiny[tiny] = KDTree(points).query_ball_point(places, 4.0, return_length=True) <= sizes
        return tiny

    def without(self, left_out: Array) -> "Walls":
        return Walls([self.outlines[k] for k in np.flatnonzero(~left_out)])

    def shapes(self, walls: Array) -> Array:
        """These walls as polygons with no holes."""
        return np.asarray(
            shapely.make_valid([shapely.Polygon(self.outlines[k][0]) for k in walls.tolist()])
        )

    def free_space(self) -> FreeSpace:
        outlines = [(k, line) for k, wall in enumerate(self.outlines) for line in wall]
        stride = 1 + sum(len(line) for _, line in outlines) // _MOST_POINTS
        # A blur takes the pixels' stairs out of a long wall, but would shrink a small one.
        parts = [
            (lines.smoothed(line, 0.8) if len(line) > 40 else line)[
                :: min(stride, len(line) // 4 or 1)
            ]
            for _, line in outlines
        ]
        points = np.vstack(parts)
        wall = np.repeat([k for k, _ in outlines], [len(part) for part in parts])
        # On a grid many points share a circle, which makes triangulating them slow.
        points += np.random.default_rng(0).uniform(-1e-3, 1e-3, points.shape)
        return FreeSpace(points, wall, 1.0 + 1.5 * stride)


def check_detail(free: Array) -> None:
    edges = np.count_nonzero(free[1:] != free[:-1]) + np.count_nonzero(free[:, 1:] != free[:, :-1])
    if edges > _MOST_EDGES:
        raise Fault(f"its image has over {_MOST_EDGES:,} pixels of wall edge, which is the limit")


def traced(grey: Array) -> Walls:
    """The end of the picture is a wall too."""
    import contourpy

    check_detail(grey > WALL)
    tracer = contourpy.contour_generator(z=np.pad(grey, 1), fill_type="OuterOffset")
    regions: list[list[Array]] = list(tracer.filled(-1, WALL + 0.5))  # type: ignore[arg-type]
    if len(regions[0]) > _MOST_WALLS:
        raise Fault(f"its image has over {_MOST_WALLS:,} separate dark patches, which is the limit")
    walls = [
        [
            loop[:-1] - 0.5
            for k, loop in enumerate(np.split(points, ends[1:-1]))
            if not k or len(loop) > _PINHOLE
        ]
        for points, ends in zip(*regions, strict=True)
    ]
    walls.sort(key=lambda wall: bool(wall[0].min() > -0.5))
    walls[0][0] = np.array([[-1, -1], [2, -1], [2, 2], [-1, 2]], float) * grey.shape[::-1]
    return Walls(walls)
