"""The cones of a cone file: so placed that the lines through them give the road back."""

from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.courses.cones import LARGEST_GAP
from track_gen._src.io.courses.records import FileCones, Road
from track_gen._src.io.errors import LIMITS, Fault
from track_gen._src.io.lines import Array

_USUAL_WIDTH = 3.5  # of a Formula Student track; on a narrower road, distances shrink with it
_STRAY = 0.03  # widths by which the line between two cones may leave the border


class Cones(NamedTuple):
    blue: Array
    yellow: Array
    orange: Array
    """A file's own; or left and right before the timing line, then left and right after it."""
    timing: Array
    """The left and right ends of the timing line, and on an open road of that at its finish."""
    small_orange: Array = np.zeros((0, 3))


def cone_gap(road: Road) -> float:
    return min(0.96 * LARGEST_GAP, 1.6 * road.width)


def place_cones(road: Road) -> Cones:
    """A road that came from cones keeps them."""
    size = min(road.width, _USUAL_WIDTH)
    gap = cone_gap(road)
    if 2 * road.length / gap > LIMITS["cones"]:
        raise Fault(f"a lap of {road.length:.0f} m needs over {LIMITS['cones']:,} cones, the limit")
    ahead = np.array([0.6, 1.0, 0.8]) * size  # the car stands at point 0, just behind the line
    own = road._file_cones if road.cones else None
    if not road.closed:
        return _open_cones(road, own, size)
    if own and len(own.orange):
        first = own.orange[lines.norm(own.orange - road.center[0]).argmin()]
        group = own.orange[lines.norm(own.orange - first) < 3 * road.width]
        ahead[2] = lines.nearest(road.center, group.mean(0)[None])[0][0]
    at = lines.stations(road.center)
    left, right = (lines.sample(side, at, ahead) for side in (road.left, road.right))
    aside = lines.unit(left - right) * (0.03 * road.width + 0.1 * size)
    pairs = np.stack([left + aside, right - aside], 1)
    orange, timing = pairs[:2].reshape(4, 3), pairs[2]
    if own:
        return Cones(own.blue, own.yellow, own.orange if len(own.orange) else orange, timing)
    blue, yellow = road.cones or _along_borders(road, gap)
    return Cones(_without_gaps(blue), _without_gaps(yellow), orange, timing)


def _open_cones(road: Road, own: FileCones | None, size: float) -> Cones:
    """With big orange cones and a timing line at both ends, unless the file had its own."""
    at = lines.stations(road.center, closed=False)
    ahead = np.array([0.6, 1.0, 0.8]) * size
    ahead = np.r_[ahead, at[-1] - ahead]
    if own and len(own.orange):
        along = lines.nearest(road.center, own.orange, closed=False)[0]
        ends = own.orange[[along.argmin(), along.argmax()]]
        groups = [own.orange[lines.norm(own.orange - end) < 3 * road.width] for end in ends]
        middles = np.array([group.mean(0) for group in groups])
        ahead[[2, 5]] = lines.nearest(road.center, middles, closed=False)[0]
    left, right = (lines.sample(side, at, ahead, closed=False) for side in (road.left, road.right))
    aside = lines.unit(left - right) * (0.03 * road.width + 0.1 * size)
    pairs = np.stack([left + aside, right - aside], 1)
    orange, timing = pairs[[0, 1, 3, 4]].reshape(8, 3), pairs[[2, 5]].reshape(4, 3)
    if own:
        is_one_line = lines.norm(timing[0] - timing[2]) < road.width
        orange = own.orange if len(own.orange) else orange[: 0 if road.crossings else 8]
        return Cones(own.blue, own.yellow, orange, timing[: 4 - 2 * is_one_line], own.small_orange)
    blue, yellow = road.cones or _along_borders(road, cone_gap(road))
    return Cones(_without_gaps(blue, False), _without_gaps(yellow, False), orange, timing)


def _along_borders(road: Road, gap: float) -> tuple[Array, Array]:
    """Where two stretches almost touch, it takes more cones to keep their lines apart."""
    for stray in _STRAY * road.width / 2.0 ** np.arange(5):
        blue = _along(road.left, 1, gap, stray, road.closed)
        yellow = _along(road.right, -1, gap, stray, road.closed)
        line = shapely.LinearRing if road.closed else shapely.LineString
        if not road.valid or shapely.MultiLineString([line(blue), line(yellow)]).is_simple:
            break
    return blue, yellow


def places_along(border: Array, gap: float, stray: float, closed: bool = True) -> Array:
    """Distances round a border, at most `gap` apart, whose chords stay near `stray` from it."""
    at = lines.stations(border, closed)
    legs = np.maximum(np.diff(at), 1e-12)
    bend = np.abs(lines.turns(border, closed)) / (legs + lines.preceding(legs)) * 2
    needed = np.maximum(np.sqrt((bend + lines.following(bend)) / (16 * stray)), 1 / gap) * legs
    total = np.concatenate([[0.0], np.cumsum(needed)])
    count = max(int(np.ceil(total[-1])), 8)
    places: Array = np.interp(np.arange(count + (not closed)) * (total[-1] / count), total, at)
    for _ in range(6):
        chord, beyond = _left_of_chords(border, places, closed)
        if not len(astray := np.flatnonzero(np.abs(beyond) > 1.5 * stray)):
            break
        astray = astray[np.argsort(-np.abs(beyond[astray]))]  # a cone on each chord's worst corner
        places = np.sort(np.r_[places, at[astray[np.unique(chord[astray], return_index=True)[1]]]])
    return places


def _left_of_chords(border: Array, places: Array, closed: bool) -> tuple[Array, Array]:
    """For each point of the border, its chord and how far to the left of that it lies."""
    at = lines.stations(border, closed)
    ends = lines.sample(border, at, places, closed)
    chord = np.searchsorted(places, at[:-1], "right") - 1
    ways = lines.unit((lines.following(ends, closed) - ends)[:, :2])
    return chord, lines.cross(ways[chord], border - ends[chord])


def _along(border: Array, side: int, gap: float, stray: float, closed: bool) -> Array:
    """Cones whose connecting lines stay within `stray` of the border, and never cut the road."""
    places = places_along(border, gap, stray, closed)
    cones = lines.sample(border, lines.stations(border, closed), places, closed)
    chord, beyond = _left_of_chords(border, places, closed)
    cut = np.zeros(len(cones))
    np.maximum.at(cut, chord, side * beyond)
    mitre = np.maximum(np.cos(lines.turns(cones, closed) / 2), 0.5)
    push = np.maximum(cut, lines.preceding(cut)) / mitre
    return np.asarray(cones + lines.normals(cones, closed) * (side * push)[:, None])


def _without_gaps(cones: Array, closed: bool = True) -> Array:
    legs = lines.following(cones, closed) - cones
    parts = np.ceil(np.linalg.norm(legs, axis=1) / (LARGEST_GAP - 1e-5)).astype(int).clip(1)
    source = np.repeat(np.arange(len(cones)), parts)
    within = np.arange(len(source)) - (np.cumsum(parts) - parts)[source]
    return np.asarray(cones[source] + legs[source] * (within / parts[source])[:, None])
