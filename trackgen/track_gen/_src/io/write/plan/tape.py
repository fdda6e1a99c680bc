"""Which two references to measure each point from.

Two distances fix a point well only if the tapes meet at neither a sharp nor a flat angle, and if no
wall or pillar is in their way. One pair of corners seldom does that for a whole hall.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.core.venue import Venue
from track_gen._src.io import lines
from track_gen._src.io.lines import Array

LETTERS = "ABCDEFGHJKMN"
_SOUND = 0.5  # the sine of the angle between the tapes: from 30° to 150°
_SHORTEST = 0.5  # of a wall that makes a corner, in metres
_GRAZE = 0.05  # metres by which a tape may cut into a wall
_MOST_OF_A_KIND = 24
_MOST_WEIGHED = 300  # points, when references are chosen
_WORTH = {"corner": 1.0, "peg": 1.0, "keep-out corner": 0.4, "mark on the wall": 0.2}


class Reference(NamedTuple):
    place: Array
    kind: str


@dataclass(frozen=True)
class Taping:
    references: list[Reference]
    pairs: Array
    """`[points, 2]`: the two references of each point."""
    distances: Array
    """`[points, 2]`: level metres from each of the two."""
    is_left: Array
    """Whether the point lies to the left for someone at the first who looks at the second."""
    is_sound: Array
    in_sight: Array
    """`[references, references]`: whether a tape can run from one to the other."""


def taping_of(points: Array, venue: Venue | None, low: Array, high: Array) -> Taping:
    """Without a venue, the references are pegs round the rectangle from `low` to `high`."""
    offered = _on_walls(venue) if venue else _pegs(low, high)
    places = np.array([reference.place for reference in offered])
    some = points[:: 1 + len(points) // _MOST_WEIGHED]
    worth = np.array([_WORTH[reference.kind] for reference in offered])
    chosen = _fewest(_quality(some, places, venue) >= _SOUND, worth)
    references, places = [offered[k] for k in chosen], places[chosen]

    pairs = np.array(list(itertools.combinations(range(len(chosen)), 2)))
    quality = _quality(points, places, venue)[pairs[:, 0], pairs[:, 1]]
    used = _in_long_runs(quality)
    first, second = places[pairs[used].T]
    return Taping(
        references,
        pairs[used],
        np.column_stack([lines.norm(points - first), lines.norm(points - second)]),
        lines.cross(second - first, points - first) > 0,
        quality[used, np.arange(len(points))] >= _SOUND,
        _in_sight(places, places, venue),
    )


def _pegs(low: Array, high: Array) -> list[Reference]:
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return [Reference(corner, "peg") for corner in corners]


def _on_walls(venue: Venue) -> list[Reference]:
    """Corners that one can find in the hall, and other places on its walls in case none will do."""
    outline, found = shapely.Polygon(venue.outline), []
    for ring in shapely.get_rings(shapely.get_parts(venue.floor)):
        corners = shapely.get_coordinates(shapely.Polygon(ring).simplify(0.15))[:-1]
        legs = np.minimum(lines.steps(corners), lines.preceding(lines.steps(corners)))
        is_sharp = (np.abs(lines.turns(corners)) > np.radians(50)) & (legs > _SHORTEST / 2)
        for corner, leg in zip(corners[is_sharp], legs[is_sharp], strict=True):
            on_outline = outline.exterior.distance(shapely.Point(corner)) < 1e-6
            if leg > _SHORTEST or not on_outline:
                found.append(
                    (leg, Reference(corner, "corner" if on_outline else "keep-out corner"))
                )
    found.sort(key=lambda entry: (-_WORTH[entry[1].kind], -entry[0]))
    best = sorted(
        (reference for _, reference in found[: 2 * _MOST_OF_A_KIND]),
        key=lambda reference: tuple(reference.place[::-1].round()),
    )
    marks = lines.resampled(np.array(venue.outline), _MOST_OF_A_KIND).round(2)
    return best + [Reference(mark, "mark on the wall") for mark in marks]


def _quality(points: Array, places: Array, venue: Venue | None) -> Array:
    """`[place, place, point]`: the sine between the tapes, less 1 if something is in their way."""
    ways = lines.unit(points - places[:, None])
    sine = np.abs(lines.cross(ways[:, None], ways))
    is_clear = _in_sight(points, places, venue)
    return np.asarray(sine - ~(is_clear[:, None] & is_clear))


def _in_sight(points: Array, places: Array, venue: Venue | None) -> Array:
    if venue is None:
        return np.ones((len(places), len(points)), bool)
    shapely.prepare(floor := venue.floor.buffer(_GRAZE))
    tapes = shapely.linestrings(np.stack(np.broadcast_arrays(places[:, None], points), 2))
    return np.asarray(shapely.covers(floor, tapes))


def _fewest(is_sound: Array, worth: Array) -> list[int]:
    """Adds the one or two references that serve the most points, for the trouble that they are."""
    chosen, waiting = np.zeros(len(worth), bool), np.ones(is_sound.shape[2], bool)
    while chosen.sum() < len(LETTERS) - 1:
        trouble = ~chosen / worth
        gain = is_sound[..., waiting].sum(2) / np.maximum(trouble[:, None] + trouble, 1e-9)
        if not gain.any():
            break
        chosen[list(np.unravel_index(gain.argmax(), gain.shape))] = True
        waiting &= ~is_sound[chosen][:, chosen].any((0, 1))
    return np.flatnonzero(chosen).tolist() or [0, 1]


def _in_long_runs(quality: Array) -> Array:
    """A pair for each point, so that the tapes are seldom moved. `quality` is `[pair, point]`."""
    is_sound, count = quality >= _SOUND, quality.shape[1]
    run = np.zeros((len(quality), count + 1), int)
    for point in reversed(range(count)):
        run[:, point] = is_sound[:, point] * (run[:, point + 1] + 1)
    used, point = quality.argmax(0), 0
    while point < count:
        pair = (run[:, point] + quality[:, point] / 4).argmax()
        used[point : point + run[pair, point]] = pair
        point += max(run[pair, point], 1)
    return np.asarray(used)
