"""OpenDRIVE's reference line: circular arcs that run along a road's middle without a kink.

Arcs have an exact length, so all readers agree on where each distance along them lies.
"""

from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.lines import Array


class Arcs(NamedTuple):
    """One entry for each arc, in plan."""

    start: Array
    heading: Array
    curvature: Array
    stations: Array
    """The distance to each arc's start, and last to the end of the line."""

    def at(self, s: Array) -> tuple[Array, Array]:
        """The points at these distances, and the unit vectors to their left."""
        k = np.clip(np.searchsorted(self.stations, s, "right") - 1, 0, len(self.heading) - 1)
        run = s - self.stations[k]
        turn = self.curvature[k] * run
        chord = run * np.sinc(turn / (2 * np.pi))
        points = self.start[k] + chord[:, None] * _toward(self.heading[k] + turn / 2)
        return points, _toward(self.heading[k] + turn + np.pi / 2)


def _toward(angle: Array) -> Array:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _angle(vectors: Array) -> Array:
    return np.asarray(np.arctan2(vectors[:, 1], vectors[:, 0]))


def _wrapped(angle: Array) -> Array:
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def arcs_through(knots: Array, ends: Array | None) -> Arcs:
    """Two arcs from each knot to the next.

    `ends` are an open line's first and last direction. Without them the last knot is the first.
    """
    chords = np.diff(knots, axis=0)
    lengths, bearing = lines.norm(chords), _angle(chords)
    # The tangent of the circle through each knot and its two neighbours.
    before = np.roll(lengths, 1)
    heading = bearing - _wrapped(bearing - np.roll(bearing, 1)) * lengths / (before + lengths)
    heading = np.r_[heading, heading[0]]
    if ends is not None:
        heading[[0, -1]] = _angle(ends)
    leave, arrive = _wrapped(heading[:-1] - bearing), _wrapped(heading[1:] - bearing)
    # The arcs meet abreast of the chord's middle, where this makes their directions agree.
    bulge = (leave - arrive) / 4
    half = lengths / 2 / np.cos(bulge)
    joints = knots[:-1] + half[:, None] * _toward(bearing + bulge)
    joint_heading = -(leave + arrive) / 2
    turns = np.column_stack([joint_heading - leave, arrive - joint_heading]).ravel()
    runs = np.repeat(half, 2) / np.sinc(turns / (2 * np.pi))
    return Arcs(
        np.stack([knots[:-1], joints], 1).reshape(-1, 2),
        _wrapped(np.column_stack([bearing + leave, bearing + joint_heading]).ravel()),
        turns / runs,
        np.r_[0.0, np.cumsum(runs)],
    )
