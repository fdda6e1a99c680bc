"""Which ways round the walls of a map are its roads. Lengths are pixels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.lines import Array
from track_gen._src.io.read.maps.free_space import OUTSIDE, FreeSpace, Strip

_MOST_TRIED = 120
_THINNEST_ROAD = 3.0
_SHORTEST_LAP = 4.7  # widths; anything less is a room with a pillar
_SHORTEST_FURTHER_LAP = 6.0


@dataclass(frozen=True)
class Sheet:
    """What is known of a map besides its walls."""

    free: Array
    """`[row, column]`, bottom row first."""
    car: float
    """The car's width."""

    @cached_property
    def patches(self) -> Array:
        """For each pixel, the number of its patch of free ones; 0 in a wall."""
        from scipy.ndimage import label

        return np.asarray(label(self.free)[0])

    def passage(self, width: float) -> float:
        """The least gap to drive through. A model road gets a model car."""
        return min(self.car, 0.3 * width)


@dataclass(frozen=True, eq=False)
class Lap:
    strip: Strip
    infield: Array
    """Whether each wall is on its left."""
    sheet: Sheet

    @cached_property
    def is_passable(self) -> bool:
        return bool(self.strip.rungs.min() >= self.sheet.passage(self.strip.width))

    @cached_property
    def slenderness(self) -> float:
        return self.strip.length / float(self.strip.rungs[self.strip.even].mean())

    @cached_property
    def unevenness(self) -> float:
        narrow, wide = np.percentile(self.strip.rungs[self.strip.even], [20, 80])
        return float(wide / narrow)

    @cached_property
    def follows_edge(self) -> bool:
        """Whether most of its outer wall is only the end of the picture."""
        outer = self.strip.space.points[self.strip.outer[self.strip.even]]
        size = np.array(self.sheet.free.shape[::-1])
        return bool((np.minimum(outer, size - outer).min(1) < 0.5).mean() > 0.5)

    @cached_property
    def enclosed(self) -> "shapely.Polygon":
        return shapely.Polygon(self.strip.ring)

    @property
    def is_margin(self) -> bool:
        """Whether it is the blank paper round a drawing."""
        if self.unevenness < 1.3 or not (
            self.follows_edge or (self.unevenness > 2 and self.slenderness < 20)
        ):
            return False
        inner = self.strip.space.points[self.strip.inner]
        x, y = np.meshgrid(*(np.linspace(v.min(), v.max(), 42)[1:-1] for v in inner.T))
        within = shapely.contains_xy(shapely.Polygon(inner), x, y)
        patches = self.sheet.patches[y.astype(int), x.astype(int)][within]
        shares = np.bincount(patches, minlength=1)[1:] / max(len(patches), 1)
        # Within a frame, an empty island is an infield, and one with a road in it is a drawing.
        return bool(shares.sum() > 0.5 and (self.follows_edge or (shares > 0.1).sum() > 1))

    @cached_property
    def merit(self) -> tuple[int, float]:
        """A road is long for its width. So is the slit in a double wall, so room counts first."""
        roominess = sum(self.strip.width > cars * self.sheet.car for cars in (1.5, 3))
        # A loop that goes out by one door and in by another is tight there, and uneven.
        tightness = np.clip(0.25 * self.strip.width / self.strip.rungs.min(), 1, 3)
        doubt = float(np.sqrt(tightness * self.unevenness)) * (4 if self.follows_edge else 1)
        return roominess, self.slenderness / doubt

    def yields_to(self, other: "Lap") -> bool:
        """Whether it is only the paper round `other`, or a way off it through cracks in a wall."""
        is_road = other.is_passable and other.slenderness > _SHORTEST_FURTHER_LAP
        if not is_road or other.merit[0] < self.merit[0]:
            return False
        if not self.is_passable and self.unevenness > other.unevenness and self.shared_with(other):
            if other.strip.length > self.strip.length / 3:
                return True
        behind = self.infield[other.strip.space.wall[other.strip.outer[other.strip.even]]]
        return bool(self.unevenness > max(1.3, other.unevenness) and behind.mean() > 0.9)

    def shared_with(self, other: "Lap") -> float:
        """How much of its length is on the same road as `other`."""
        return float(np.isin(self.strip.triangles[self.strip.even], other.strip.triangles).mean())


@dataclass
class Survey:
    """The roads of a map, longest first."""

    laps: list[Lap] = field(default_factory=list)
    crossings: list[Array] = field(default_factory=list)
    short_cuts: list[Array] = field(default_factory=list)
    """The places where one was closed."""
    branches: list[Array] = field(default_factory=list)
    """A place on each loop that is part of no lap."""


def survey(space: FreeSpace, sheet: Sheet) -> Survey:
    """Two infields with a junction or a short cut between them are joined, for the whole lap."""
    found = Survey()
    for last in False, False, False, True:
        loops = sorted(_loops(space, sheet), key=lambda lap: lap.merit, reverse=True)
        loops = [lap for lap in loops if not any(lap.yields_to(other) for other in loops)]
        found.laps, found.branches = _roads_among(loops)
        bridges = [bridge for lap in found.laps for bridge in _bridges(lap, loops)]
        if last or not bridges:
            break
        points, wall = [space.points], [space.wall]
        for ends, is_crossing, joined_to in bridges:
            (found.crossings if is_crossing else found.short_cuts).append(ends.mean(0))
            points.append(
                np.linspace(ends[0], ends[1], int(lines.norm(ends[1] - ends[0])) + 3)[1:-1]
            )
            wall.append(np.full(len(points[-1]), joined_to))
        space = FreeSpace(np.vstack(points), np.concatenate(wall), space.grain)
    found.laps.sort(key=lambda lap: -lap.strip.length)
    return found


def _loops(space: FreeSpace, sheet: Sheet) -> Iterator[Lap]:
    """The widest way round each island, of those that could be roads."""
    bounds = space.bounds(np.arange(space.wall_count))
    sizes = (bounds[:, 2:] - bounds[:, :2]).sum(1)
    for size, walls, ours, theirs in _islands(space, bounds.tolist()):
        # Only what is small beside the island may become part of its infield.
        others = np.setdiff1d(np.flatnonzero(sizes > size / 3), walls).tolist()
        infield = space.infield(walls, [OUTSIDE, int(space.wall[theirs]), *others])
        strip = space.strip(infield, ours)
        if not strip or np.ptp(space.points[strip.inner], axis=0).sum() > 2 * size:
            continue
        lap = Lap(strip, infield, sheet)
        # Too narrow for the car, it is a model road if it fills the picture, and else mere noise.
        is_road = strip.width >= _THINNEST_ROAD and (
            lap.merit[0] or size > sum(sheet.free.shape) / 4
        )
        if is_road and lap.slenderness > _SHORTEST_LAP and not lap.is_margin:
            yield lap


def _islands(
    space: FreeSpace, bounds: list[list[float]]
) -> list[tuple[float, list[int], int, int]]:
    """Closes the gaps, narrowest first. Each ends the last way round the smaller of its two sides.

    Returns the largest such sides: the size and walls of each, and the gap's two points.
    """
    count = space.wall_count
    bounds[OUTSIDE] = [-np.inf, -np.inf, np.inf, np.inf]
    group, members, ended = list(range(count)), [[wall] for wall in range(count)], []

    def size(of: int) -> float:
        x0, y0, x1, y1 = bounds[of]
        return float(x1 - x0 + y1 - y0)

    for a, b, gap in zip(*(column.tolist() for column in space.gaps), strict=True):
        ours, theirs = group[space.wall[a]], group[space.wall[b]]
        if ours == theirs:
            continue
        if size(ours) > size(theirs):
            a, b, ours, theirs = b, a, theirs, ours
        if size(ours) > max(gap / 2, 2 * _THINNEST_ROAD):
            # A piece of a broken wall is large too, but only a crack parts it from the rest.
            ended.append((size(ours) * min(gap, 10.0), size(ours), members[ours].copy(), a, b))
        one, other = bounds[ours], bounds[theirs]
        if len(members[ours]) > len(members[theirs]):
            ours, theirs = theirs, ours
        bounds[theirs] = [*map(min, one[:2], other[:2]), *map(max, one[2:], other[2:])]
        for wall in members[ours]:
            group[wall] = theirs
        members[theirs] += members[ours]
    return [island[1:] for island in sorted(ended, reverse=True)[:_MOST_TRIED]]


def _roads_among(loops: list[Lap]) -> tuple[list[Lap], list[Array]]:
    """The first, and each other that is a track of its own; and a place on each that branches."""
    roads, others = loops[:1], list[Lap]()
    if len(loops) < 2:
        return roads, []
    best, space = loops[0], loops[0].strip.space
    room = space.rooms(space.lengths > max(best.sheet.passage(best.strip.width), space.grain))

    def reach(lap: Lap) -> set[int]:
        return set(room[lap.strip.triangles].tolist())

    for lap in loops[1:]:
        if lap.slenderness < _SHORTEST_FURTHER_LAP or (best.merit[0] and not lap.merit[0]):
            continue
        if lap.follows_edge or lap.unevenness > 1.3 or lap.merit[0] < best.merit[0]:
            # Round or within a road that is drawn in outline, there is paper and hollow wall.
            if any(lap.enclosed.intersects(road.enclosed) for road in roads):
                continue
        shared = max(lap.shared_with(other) for other in roads)
        is_annex = lap.strip.length < best.strip.length / 2 and (
            lap.unevenness > 1.8 or any(reach(lap) & reach(road) for road in roads)
        )
        if not shared and not is_annex and lap.is_passable:
            roads.append(lap)
        elif not shared or lap.is_passable:
            others.append(lap)
    branches = list[Lap]()
    for lap in others:
        if max(lap.shared_with(other) for other in roads + branches) < 0.4:
            branches.append(lap)
    return roads, [lap.strip.middle.mean(0) for lap in branches]


def _bridges(lap: Lap, loops: list[Lap]) -> Iterator[tuple[Array, bool, int]]:
    """Walls that would join its infield to another: their ends, if at a crossing, and whose."""
    from scipy.spatial import KDTree

    space, width = lap.strip.space, lap.strip.width
    taken = [lap]
    for other in loops:
        is_alike = 0.5 < other.strip.width / width < 2 and other.slenderness > _SHORTEST_FURTHER_LAP
        if not is_alike or not other.is_passable or other.strip.rungs.min() < 0.25 * width:
            continue
        if any(other.shared_with(known) > 0.25 for known in taken):
            continue
        sides = [space.points[one.strip.inner] for one in (lap, other)]
        if lap.enclosed.intersects(shapely.Point(sides[1][0])) or other.enclosed.intersects(
            shapely.Point(sides[0][0])
        ):
            continue
        near = KDTree(sides[0]).query(sides[1])
        k = int(near[0].argmin())
        ends, span = np.array([sides[0][near[1][k]], sides[1][k]]), float(near[0][k])
        rest = space.points[~(lap.infield | other.infield)[space.wall]] - ends.mean(0)
        way = (ends[1] - ends[0]) / max(span, 1e-9)
        aside = lines.cross(way, rest)
        off_bridge = np.hypot(aside, np.maximum(np.abs(lines.dot(way, rest)) - span / 2, 0))
        beside = [off_bridge[side].min(initial=np.inf) for side in (aside > 0, aside <= 0)]
        is_crossing = 0.7 * width < span < 6 * width and sum(beside) < 1.7 * width
        is_crossing &= other.slenderness > 10 and min(beside) > 0.4 * width
        if is_crossing or (other.shared_with(lap) and min(beside) > 0.25 * width):
            taken.append(other)
            yield ends, bool(is_crossing), int(space.wall[lap.strip.inner[near[1][k]]])
