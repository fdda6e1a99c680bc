"""Rows of a measured road that are repeated, out of order, or far off."""

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.lines import Array

_BLUNDER = 12.0  # standard deviations of the noise
_MOST_NAMED = 5


def spaced_out(line: Array, width: float) -> Array:
    """The points that are left without those of a receiver that stood still."""
    return apart(line, float(np.clip(_usual(lines.steps(line)[:-1]) / 3, width / 50, width / 10)))


def _usual(steps: Array) -> float:
    """The step that half of the length is made in: repeated rows do not shorten it."""
    rising = np.sort(steps)
    return float(rising[np.searchsorted(np.cumsum(rising), rising.sum() / 2)])


def apart(line: Array, spacing: float) -> Array:
    """The points that are `spacing` from the last one taken, and at the end from the first."""
    if lines.steps(line).min() > 1.001 * spacing:
        return np.arange(len(line))
    places, taken = (line[:, 0] + 1j * line[:, 1]).tolist(), [0]
    for k, place in enumerate(places):
        if abs(place - places[taken[-1]]) > spacing:
            taken.append(k)
    while len(taken) > 1 and abs(places[taken[-1]] - places[0]) <= spacing:
        taken.pop()
    return np.array(taken)


def is_jumbled(middle: Array, width: float) -> bool:
    """Whether it jumps away and back again: smoothing would only hide which row is wrong."""
    steps = lines.steps(middle, closed=False)
    is_far = np.minimum(steps, lines.preceding(steps)) > width / 2
    return bool((is_far & (np.abs(lines.turns(middle, closed=False)) > np.radians(120))).any())


def blunders(border: Array, noise: float, width: float) -> Array:
    """Lone points that lie far off a line which is smooth without them, as no corner does."""

    ring = border.take(np.arange(-2, len(border) + 2), 0, mode="wrap")

    def miss(point: int, before: int, after: int) -> Array:
        spot, start, end = (ring[2 + k :][: len(border)] for k in (point, before, after))
        way = lines.unit(end - start)
        off = spot - start - way * ((spot - start) * way).sum(1, keepdims=True)
        return np.stack([lines.norm(off), np.abs(off[:, 2])])  # a bend must not hide a bump

    least, own = max(_BLUNDER * noise, width / 100), miss(0, -1, 1)
    if not (own > least).any():
        return np.zeros(len(border), bool)
    allowed = least + 4 * np.maximum(miss(-1, -2, 1), miss(1, -1, 2))
    return np.asarray(((own > allowed) & (miss(0, -2, 2) > allowed)).any(0))


def named(numbers: Array) -> str:
    return ", ".join(map(str, numbers[:_MOST_NAMED])) + ", ..." * (len(numbers) > _MOST_NAMED)
