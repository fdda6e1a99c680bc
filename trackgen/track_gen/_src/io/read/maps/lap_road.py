"""The centerline, borders and obstacles of one lap of a map. Lengths are pixels."""

from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import count_for
from track_gen._src.io.lines import Array
from track_gen._src.io.read.maps.free_space import OUTSIDE, FreeSpace, Strip
from track_gen._src.io.read.maps.laps import Lap

_LARGEST_OBSTACLE = 1.5  # road widths across; anything larger is a wall
_BLUR = 0.3  # road widths
_ROUNDS = 60


class Plan(NamedTuple):
    """The lines run counter-clockwise."""

    center: Array
    inner: Array
    outer: Array
    loose: Array
    """Whether each wall is an obstacle, here or elsewhere."""


def plan_of(lap: Lap) -> Plan:
    strip, space = lap.strip, lap.strip.space
    center = _eased(strip, lap.sheet.passage(strip.width))
    room = space.tree.query(center)[0]
    loose = _loose(lap)
    for last in False, False, False, True:
        loose &= not last
        borders = _borders(_past_walls_only(lap, loose) or strip, center)
        cramped = np.ones(len(center), bool)
        if borders:
            road = shapely.Polygon(borders[1], [borders[0]])
            cramped = ~shapely.contains_xy(road, *center.T)
            for border in borders:
                cramped |= lines.nearest(border, center)[1] < 0.4 * room
            if not cramped.any() or not loose.any():
                return Plan(center, *borders, loose)
        # Without them the border takes a short cut, so the things beside the line are its wall.
        for near in space.tree.query_ball_point(center[cramped], 2 * room[cramped]):
            loose[space.wall[near]] = False
    x, y = center[room.argmin()]
    raise Fault(f"its road is all but blocked in column {x:.0f}, {y:.0f} rows from the bottom")


def _eased(strip: Strip, passage: float) -> Array:
    """The strip's middle, smoothed. No point gives up more than a share of its room to spare."""
    middle = lines.resampled(strip.middle, count_for(strip.length, strip.width, 2))
    room = strip.space.tree.query(middle)[0]
    leash = np.maximum(0.4 * (room - passage / 2), 0.05 * room)[:, None]
    blur = _BLUR * strip.width * len(middle) / strip.length / np.sqrt(_ROUNDS)
    line = middle
    for _ in range(_ROUNDS):
        away = lines.smoothed(line, blur) - middle
        line = middle + away * np.minimum(1, leash / np.maximum(lines.norm(away), 1e-9)[:, None])
    return lines.smoothed(line, blur)


def _loose(lap: Lap) -> Array:
    """Small things that a car could pass on any side, unless they stand in a row, as cones do."""
    space, width = lap.strip.space, lap.strip.width
    tails, heads, gaps = space.gaps

    def are_small(joined: Array) -> Array:
        group = space.groups(joined)
        bounds = space.bounds(group)[group]
        return lines.norm(bounds[:, 2:] - bounds[:, :2]) < _LARGEST_OBSTACLE * width

    shut = gaps < max(lap.sheet.passage(width), space.grain)
    small = are_small(shut)
    in_a_row = small[space.wall[tails]] & small[space.wall[heads]] & (gaps < 0.5 * width)
    loose = are_small(shut | in_a_row)
    loose[OUTSIDE] = False
    if loose[space.wall[lap.strip.inner]].all():
        loose &= ~lap.infield
    return loose


def _past_walls_only(lap: Lap, loose: Array) -> Strip | None:
    """The lap as it would be without these obstacles; None if there are none beside it."""
    strip, space = lap.strip, lap.strip.space
    if not loose[space.wall[np.r_[strip.inner, strip.outer]]].any():
        return None
    kept = ~loose[space.wall]
    return FreeSpace(space.points[kept], space.wall[kept], space.grain).strip(lap.infield)


def _borders(strip: Strip, center: Array) -> tuple[Array, Array] | None:
    """The inner and the outer one, which stay apart even where a wall has no thickness."""
    chains = [shapely.LinearRing(chain) for chain in _with_corners(strip)]
    walls = shapely.buffer(shapely.simplify(chains, 0.25), 0.05, join_style="bevel")
    spaces = shapely.get_parts(shapely.envelope(walls[1]).difference(shapely.union_all(walls)))
    rings = [space for space in spaces if space.interiors]
    if not rings:
        return None
    road = max(rings, key=lambda ring: shapely.contains_xy(ring, *center.T).sum())
    road = shapely.Polygon(road.exterior, [max(road.interiors, key=lambda hole: hole.length)])
    inner, outer = (
        shapely.get_coordinates(ring)[:-1]
        for ring in shapely.get_rings(shapely.simplify(road, 0.1))[::-1]
    )
    return inner[:: int(np.sign(lines.area(inner)))], outer[:: int(np.sign(lines.area(outer)))]


def _with_corners(strip: Strip) -> list[Array]:
    """The strip's two sides. They cut across every opening, so corners and bays are put back."""
    space = strip.space
    on_strip = np.zeros(len(space.beyond), bool)
    on_strip[strip.triangles] = True
    is_open = (space.lengths > space.grain) & (space.beyond >= 0)
    room = space.rooms(is_open & ~on_strip[:, None] & ~on_strip[space.beyond])
    a, b, c = space.points[space.tails.T]
    areas = np.bincount(room, lines.cross(b - a, c - a) / 2)
    doors = np.bincount(room, (is_open & on_strip[space.beyond]).sum(1))

    def behind(triangle: int, edge: int) -> list[int]:
        """The points that replace an edge, from its tail to its head."""
        found, seen, waiting = [], set(), [(triangle, edge)]
        while waiting:
            triangle, edge = waiting.pop()
            onward = int(space.beyond[triangle, edge])
            if is_open[triangle, edge] and not on_strip[onward] and onward not in seen:
                seen.add(onward)
                back = space.beyond[onward].tolist().index(triangle)
                waiting += [(onward, (back + 2) % 3), (onward, (back + 1) % 3)]
            else:
                found.append(int(space.heads[triangle, edge]))
        return found[:-1]

    sides = []
    for side, order in (strip.inner, -1), (strip.outer, 1):
        moves = np.flatnonzero(side != lines.preceding(side))
        triangles = strip.triangles[moves]
        tails = (side if order < 0 else lines.preceding(side))[moves]
        edges = (space.tails[triangles] == tails[:, None]).argmax(1)
        mouth, bay = space.lengths[triangles, edges], room[space.beyond[triangles, edges]]
        is_corner = (doors[bay] == 1) & (areas[bay] > 0.2 * mouth) & (areas[bay] < 0.5 * mouth**2)
        chain = [[point] for point in side[moves].tolist()]
        for k in np.flatnonzero(is_corner):
            corner = behind(triangles[k], edges[k])[::order]
            way = lines.steps(space.points[[side[moves[k] - 1], *corner, *chain[k]]])[:-1].sum()
            # The notches of a ragged wall are shallow, yet a long way round.
            if way < 1.1 * mouth[k] or areas[bay[k]] > 3 * mouth[k]:
                chain[k][:0] = corner
        points = [point for run in chain for point in run]
        sides.append(space.points[(points * 3)[: max(len(points), 3)]])
    return sides
