"""Finds room for labels: clear of each other, and of what they are about."""

import math

import numpy as np
from numpy.typing import ArrayLike

from workbench.model.viewing.camera import Rect, Vector

_GAP = 3  # pixels
# Above is tried first, then below, the sides and the corners; then the same further out.
_WAYS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])
_REACHES = np.array([0, 0.6, 1.2, 1.8, 2.5, 3.5, 4.5, 6, 8, 11])  # in heights of a line
_NEAREST = [(way, far) for far in _REACHES[:5].tolist() for way in _WAYS.tolist()]


class Labels:
    """The parts of the view that are taken, in one frame."""

    def __init__(self, view: Rect) -> None:
        self._view = view
        self._taken: list[tuple[float, float, float, float]] = []  # left, top, right and bottom
        self._spared: Vector = np.empty((0, 1, 2))

    def take(self, place: Rect) -> None:
        x, y, width, height = place
        self._taken.append((x, y, x + width, y + height))

    def keep_clear(self, pixel: ArrayLike, radius: float) -> None:
        x, y = np.asarray(pixel).tolist()
        if math.isfinite(x + y + radius):
            self.take(Rect(x - radius, y - radius, 2 * radius, 2 * radius))

    def spare(self, pixels: Vector) -> None:
        """Of corners that are equally free, the one with the fewest of these in it is taken."""
        self._spared = pixels[:, None]

    def is_free(self, pixel: tuple[float, float], radius: float) -> bool:
        x, y = pixel
        return self._is_clear(x - radius, y - radius, x + radius, y + radius)

    def place_near(self, at: ArrayLike, width: float, height: float) -> Rect:
        """Takes the nearest free room in the view, or else that which covers least."""
        (x, y), view = np.asarray(at).tolist(), self._view
        step = min(height, width)
        for (across, down), far in _NEAREST:  # most find room here, without a look at the rest
            left = x + across * (width / 2 + step * far) - width / 2
            top = y + down * (height / 2 + step * far) - height / 2
            left = max(min(left, view.x + view.width - width - _GAP), view.x + _GAP)
            top = max(min(top, view.y + view.height - height - _GAP), view.y + _GAP)
            if self._is_clear(left - _GAP, top - _GAP, left + width + _GAP, top + height + _GAP):
                self.take(place := Rect(left, top, width, height))
                return place
        size = np.array([width, height])
        reach = size / 2 + (min(height, width) * _REACHES)[:, None, None]
        return self._best((np.asarray(at) + _WAYS * reach - size / 2).reshape(-1, 2), size)

    def place_in_a_corner(self, width: float, height: float, margin: float) -> Rect:
        """Takes the first free corner of the view, from the upper right."""
        size, view = np.array([width, height]), self._view
        corners = np.array([(1, 0), (0, 0), (1, 1), (0, 1)])
        corners = np.add(view[:2], margin) + corners * (view[2:] - size - 2 * margin)
        hidden = ((corners < self._spared) & (self._spared < corners + size)).all(-1).sum(0)
        return self._best(corners[hidden.argsort(kind="stable")], size)

    def _is_clear(self, x0: float, y0: float, x1: float, y1: float) -> bool:
        for left, top, right, bottom in reversed(self._taken):
            if left < x1 and x0 < right and top < y1 and y0 < bottom:
                return False
        return True

    def _best(self, corners: Vector, size: Vector) -> Rect:
        first = np.add(self._view[:2], _GAP)
        corners = np.maximum(np.minimum(corners, first + self._view[2:] - size - 2 * _GAP), first)
        taken = np.reshape(self._taken, (-1, 1, 4))
        low = np.maximum(taken[..., :2] - _GAP, corners)
        high = np.minimum(taken[..., 2:] + _GAP, corners + size)
        covered = np.maximum(high - low, 0).prod(-1).sum(0)
        place = Rect(*corners[covered.argmin()].tolist(), *size.tolist())
        self.take(place)
        return place
