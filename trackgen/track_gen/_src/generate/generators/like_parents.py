"""The tracks that `like` starts from, as settings store them: chains of circular arcs.

The text of one is its heading at the start, then `length,turn` for each arc, in metres and degrees
to the left, with spaces between. Semicolons separate tracks. The heading may be followed by `@x,y`,
the mean point of the lap, by which a venue knows where the track lies.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MOST_PARENTS, MOST_ARCS = 200, 2048
STRAIGHT_CURVATURE = 5.0
"""In radians a lap. Anything flatter is a straight."""

_ARC_TURN, _ARC_LENGTH = np.radians(12.0), 1 / 64  # an arc has about this much of either
_SAMPLES, _BLUR = 4096, 1 / 1500  # the blur, in laps, hides a survey's noise and its vertices
_LONGEST_PIECE = 0.125  # in laps, so that even a plain oval has pieces to move
_FORM = "a heading and then length,turn for each arc, as settings_like writes them"


class Parent(NamedTuple):
    heading: float
    lap: float
    arcs: Array
    """`[n, 2]`: length in laps, and curvature in radians a lap."""
    middle: tuple[float, float]
    """The mean point of the lap, or NaN."""

    def extent(self) -> float:
        """The longer side of its bounding box."""
        turns = self.arcs.prod(1)
        steps = self.arcs[:, 0] * np.exp(1j * (self.heading + np.cumsum(turns) - turns / 2))
        return self.lap * float(max(np.ptp(np.cumsum(side)) for side in (steps.real, steps.imag)))

    def pieces(self) -> NDArray[np.intp]:
        """For each arc, the number of the corner or straight that it is part of."""
        lengths, curvatures = self.arcs.T
        hand = np.sign(curvatures) * (np.abs(curvatures) > STRAIGHT_CURVATURE)
        numbers, piece, so_far = np.zeros(len(hand), np.intp), 0, 0.0
        for i, length in enumerate(lengths):
            if i and (hand[i] != hand[i - 1] or so_far > _LONGEST_PIECE):
                piece, so_far = piece + 1, 0.0
            numbers[i], so_far = piece, so_far + length
        return numbers


def text_of(loops: Iterable[Array]) -> str:
    """The text for closed lines of the shape `[n, 2]`."""
    return "; ".join(map(_text_of_one, loops))


def _text_of_one(loop: Array) -> str:
    points = np.append(loop, loop[:1], axis=0) @ [1, 1j]
    along = np.r_[0, np.cumsum(np.abs(np.diff(points)))]
    even = np.interp(np.linspace(0, along[-1], _SAMPLES, endpoint=False), along, points)
    blur = max(_BLUR, 0.5 / len(loop))
    gauss = np.exp(-2 * (np.pi * blur * np.fft.fftfreq(_SAMPLES, 1 / _SAMPLES)) ** 2)
    even = np.fft.ifft(np.fft.fft(even) * gauss)
    tangents = np.roll(even, -1) - np.roll(even, 1)
    heading = np.unwrap(np.angle(np.append(tangents, tangents[0])))
    along = np.r_[0, np.cumsum(np.abs(np.roll(even, -1) - even))]
    effort = np.r_[0, np.cumsum(np.abs(np.diff(heading)))] / _ARC_TURN
    effort += along / along[-1] / _ARC_LENGTH
    cuts = np.linspace(0, effort[-1], min(int(effort[-1]), MOST_ARCS) + 1)
    lengths, turns = (np.diff(np.interp(cuts, effort, values)) for values in (along, heading))
    arcs = (f"{s:.5g},{turn:.3f}" for s, turn in zip(lengths, np.degrees(turns), strict=True))
    middle = even.mean()
    return f"{np.degrees(heading[0]):.2f}@{middle.real:.6g},{middle.imag:.6g} " + " ".join(arcs)


@lru_cache(maxsize=8)
def parents_in(text: str | None) -> tuple[Parent, ...]:
    """Without a text, one built-in circuit."""
    if text is None:
        angle = np.linspace(0, 2 * np.pi, 256, endpoint=False)
        radius = 1 + 0.3 * np.sin(2 * angle) + 0.25 * np.cos(3 * angle + 1)
        return parents_in(text_of([(radius * [np.cos(angle), np.sin(angle)]).T]))
    if (count := text.count(";") + 1) > MOST_PARENTS:
        raise ValueError(f"like_tracks must hold at most {MOST_PARENTS} tracks; got {count:,}")
    return tuple(_parent(one, number) for number, one in enumerate(text.split(";"), 1))


def _parent(text: str, number: int) -> Parent:
    what = f"like_tracks: track {number}"
    try:
        first, *rest = text.split()
        bearing, is_placed, place = first.partition("@")
        heading = np.radians(float(bearing))
        x, y = map(float, place.split(",")) if is_placed else (np.nan, np.nan)
        lengths, degrees = np.array([arc.split(",") for arc in rest], float).T
    except ValueError:
        raise ValueError(f"{what} must be {_FORM}; got {text.strip()!r:.60}") from None
    if not (len(lengths) <= MOST_ARCS and np.isfinite(heading + lengths.sum() + degrees.sum())):
        raise ValueError(f"{what} must have at most {MOST_ARCS:,} arcs, of finite numbers")
    if lengths.min() <= 0:
        raise ValueError(f"{what} must have lengths above 0; got {lengths.min():g}")
    if abs(abs(degrees.sum()) - 360) > 1:
        raise ValueError(f"{what} must turn by 360° in all; got {degrees.sum():.1f}°")
    shares = lengths / lengths.sum()
    arcs = np.column_stack([shares, np.radians(degrees) / shares])
    return Parent(heading, lengths.sum(), arcs, (x, y))
