"""The floor of a hall from an occupancy map. It never covers a wall's pixel."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.files.tree import Node
from track_gen._src.io import lines
from track_gen._src.io.lines import Array
from track_gen._src.io.read.maps.picture import picture_of
from track_gen._src.io.read.maps.walls import WALL, check_detail, without_unknown

_GAPS = (0.5, 1.2, 2.6)  # metres: beams leak through cracks, doors and double doors
_SPECK = 0.006  # m²: less than a post of 10 x 10 cm
_MOST_IN_A_SPECK = 3  # pixels
_LONELY = 0.15  # metres from a speck to anything else that is dark
_PILLAR = 1.5  # metres across what is taken to be convex
_RAGGED = 0.08  # metres, or a few pixels, by which a straight wall may seem to waver


def map_floor(root: Node, path: Path) -> tuple[Any, list[Any], list[str]]:
    """The outline as a polygon, the polygons that stand in it, and what was assumed."""
    grey, origin, turn = picture_of(root, path)
    pixel, known = float(lines.norm(turn[0])), without_unknown(grey)
    free = (grey if known is None or not (known > WALL).any() else known) > WALL
    if not free.any():
        raise Fault("its image has no free space. If its floor is black, set negate: 1")
    check_detail(free)
    rows, columns = np.flatnonzero(free.any(1)), np.flatnonzero(free.any(0))
    is_cropped = free[[0, -1]].any() or free[:, [0, -1]].any()
    free = np.pad(free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
    specks = _specks(~free, pixel)
    hall, gap, is_open = _hall(free | specks, pixel, bool(is_cropped))
    count = np.count_nonzero(specks & hall)
    notes = [f"took {count:,} lone dark pixel(s) for noise: check that none is a post"] * bool(
        count
    )
    notes += ["no wall closes the hall, so the edge of the picture does"] * is_open

    floor, tolerance = _opened(_polygon(hall), 1.25), max(3.5, _RAGGED / pixel)
    outline = _straightened(shapely.Polygon(floor.exterior), tolerance, -1)
    outline = shapely.Polygon(_opened(outline, gap / 2 / pixel).exterior).simplify(1e-3)
    pillars = [
        hole.convex_hull
        if pixel * np.ptp(hole.exterior.coords, axis=0).max() < _PILLAR
        else _straightened(hole, tolerance, 1)
        for hole in map(shapely.Polygon, floor.interiors)
    ]
    corner = np.array([columns[0], rows[0]]) - 1
    outline, *pillars = shapely.transform(
        [outline, *pillars], lambda p: (p + corner) @ turn + origin
    )
    return outline, pillars, notes


def _specks(dark: Array, pixel: float) -> Array:
    """Lone dark pixels. Those near others may be all that a scan caught of a pillar or a wall."""
    from scipy.ndimage import label, maximum_filter

    groups, _ = label(maximum_filter(dark, max(round(_LONELY / pixel), 2) + 1))
    most = min(round(_SPECK / pixel**2), _MOST_IN_A_SPECK)
    specks = np.zeros_like(dark)
    specks[dark] = np.bincount(groups[dark])[groups[dark]] <= most
    return specks


def _hall(free: Array, pixel: float, is_cropped: bool) -> tuple[Array, float, bool]:
    """The largest space within walls, the gaps closed for it, and whether it is open after all."""
    from scipy.ndimage import binary_dilation, distance_transform_edt, label

    walls = ~free[1:-1, 1:-1]
    built = np.count_nonzero(walls.any(0)) * np.count_nonzero(walls.any(1))
    # Beyond the picture's edge, the outside goes on.
    beyond = np.pad(free[1:-1, 1:-1], 1, "edge") if is_cropped else free
    room = distance_transform_edt(beyond) if not beyond.all() else np.full(free.shape, np.inf)
    readings = []
    for gap in _GAPS:
        spaces, _ = label(room > gap / 2 / pixel + 0.5)
        sizes = np.bincount(spaces.ravel())
        sizes[0] = 0
        if sizes.any():
            readings.append((spaces == sizes.argmax(), gap, True))
        sizes[np.r_[spaces[[0, -1]].ravel(), spaces[:, [0, -1]].ravel()]] = 0
        if sizes.any() and (not is_cropped or sizes.max() > 0.15 * built):
            readings = [(spaces == sizes.argmax(), gap, False)]
            break
    if not readings:
        raise Fault(
            f"its image has no free space {_GAPS[0]:g} m wide, at a resolution of {pixel:g} m. "
            "If its floor is black, set negate: 1"
        )
    core, gap, is_open = readings[0]
    reach = gap / 2 / pixel + 1.5
    near = free & (distance_transform_edt(~core) <= 1.42 * reach)  # as far as into a corner
    return binary_dilation(core & free, iterations=int(2 * reach) + 1, mask=near), gap, is_open


def _polygon(pixels: Array) -> Any:
    """Along the edges of the pixels."""
    rows, columns = np.nonzero(np.diff(pixels, axis=1, prepend=False, append=False))
    runs = shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)
    return _largest(shapely.union_all(runs)).simplify(0)


def _straightened(shape: Any, tolerance: float, side: int) -> Any:
    """With fewer corners, and wholly round `shape` if `side` is 1, or within it if that is -1."""
    ring = shape.normalize().exterior  # clockwise, so that the outside is to the left
    points = shapely.get_coordinates(ring.segmentize(1))[:-1]
    kept = shapely.get_coordinates(shapely.Polygon(points).simplify(tolerance))[:-1]
    ends = np.sort([lines.norm(points - corner).argmin() for corner in kept])
    walls = [
        _wall(points.take(range(first, last + 1), 0, mode="wrap"), int(tolerance), side)
        for first, last in itertools.pairwise([*ends, ends[0] + len(points)])
    ]
    corners = []
    for (a, b), (c, d) in itertools.pairwise([*walls, walls[0]]):
        slant = lines.cross(b - a, d - c)
        meeting = a + (b - a) * lines.cross(c - a, d - c) / (slant or 1e-12)
        corners += [meeting] if slant and lines.norm(meeting - b) < 3 * tolerance else [b, c]
    simple = shapely.Polygon(corners).buffer(0)
    simple = simple.union(shape) if side > 0 else simple.intersection(shape)
    return shapely.Polygon(_largest(simple).exterior)


def _wall(points: Array, spare: int, side: int) -> Array:
    """The ends of a line along these points, which touches those furthest to one side."""
    middle = points[spare:-spare] if len(points) > 4 * spare else points
    centre = middle.mean(0)
    way = np.linalg.svd(middle - centre, full_matrices=False)[2][0]
    way *= np.sign(way @ (points[-1] - points[0])) or 1
    aside = side * np.array([-way[1], way[0]])
    along = (points[[0, -1]] - centre) @ way
    return np.asarray(centre + aside * ((middle - centre) @ aside).max() + np.outer(along, way))


def _opened(shape: Any, radius: float) -> Any:
    """Without the nooks and necks that are narrower than twice `radius`."""
    return _largest(_grown(_largest(_grown(shape, -radius)), radius).intersection(shape))


def _grown(shape: Any, distance: float) -> Any:
    return shape.buffer(distance, join_style="mitre")


def _largest(shapes: Any) -> Any:
    parts = shapely.get_parts(shapes)
    if not shapely.area(parts).any():
        raise Fault("its image has too few pixels across the hall")
    return parts[shapely.area(parts).argmax()]
