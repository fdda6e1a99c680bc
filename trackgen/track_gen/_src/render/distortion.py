"""OpenCV's two models of distortion, as one map of the complex plane, and its inverse.

A direction is a complex number `z`, whose argument is its bearing in the picture. Its size is the
tangent of its angle from the axis for a pinhole, and the angle itself for a fisheye.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

Plane = NDArray[np.complex128]

_STEPS, _BEARINGS, _NEWTON_STEPS = 4096, 32, 40
_STEEPEST = 1e6  # tangent, for a pinhole


@dataclass(frozen=True)
class Distortion:
    """`z * above(s) / below(s) + 2 p s + conj(p) z^2`, where `s` is `|z|^2`."""

    above: tuple[float, ...]
    below: tuple[float, ...]
    p: complex
    fisheye: bool

    @classmethod
    def of(cls, coefficients: tuple[float, ...], fisheye: bool) -> Self:
        k = (*coefficients, *[0.0] * 8)
        if fisheye:
            return cls((1.0, *k[:4]), (1.0, 0.0, 0.0, 0.0), 0j, True)
        return cls((1.0, k[0], k[1], k[4], 0.0), (1.0, *k[5:8]), complex(k[3], k[2]), False)

    @property
    def is_none(self) -> bool:
        return not any([*self.above[1:], *self.below[1:], self.p])

    @cached_property
    def radii(self) -> NDArray[np.float64]:
        """Sizes of `z` from 0 to where the map first folds over, or the view ends."""
        angles = np.linspace(0, math.pi if self.fisheye else math.atan(_STEEPEST), _STEPS + 1)
        radii = angles if self.fisheye else np.tan(angles)
        if self.is_none:
            return radii
        bearings: Any = np.exp(2j * np.pi * np.arange(_BEARINGS if self.p else 1) / _BEARINGS)
        with np.errstate(all="ignore"):
            _, stretch, shear = self._with_slopes(radii[:, None] * bearings)
        sound = (stretch > np.abs(shear)).all(1) & (polyval(radii**2, self.below) > 0)
        return radii[: np.argmin([*sound, False])]

    @property
    def reach(self) -> float:
        """Beyond this size of `z`, the polynomial would draw things back into the picture."""
        return float(self.radii[-1])

    def apply(self, z: Plane) -> Plane:
        """NaN beyond the reach."""
        with np.errstate(all="ignore"):
            return np.where(np.abs(z) <= self.reach, self._with_slopes(z)[0], np.nan)

    def undo(self, w: Plane) -> tuple[Plane, NDArray[np.bool_]]:
        """The `z` within reach that comes nearest to giving each `w`, and whether it does."""
        shape, w = w.shape, w.ravel()
        if self.is_none:
            return self._within_reach(w).reshape(shape), (np.abs(w) <= self.reach).reshape(shape)
        s = self.radii**2
        drawn = self.radii * polyval(s, self.above) / polyval(s, self.below)
        guess = np.interp(np.abs(w), drawn, self.radii) * np.exp(1j * np.angle(w))
        z, left = guess.copy(), np.flatnonzero(np.isfinite(w))
        found = np.zeros(len(w), bool)
        for _ in range(_NEWTON_STEPS):
            reached, stretch, shear = self._with_slopes(z[left])
            error = w[left] - reached
            found[left] = done = np.abs(error) <= 1e-10 * (1 + np.abs(w[left]))
            step = (stretch * error - shear * error.conj()) / (stretch**2 - np.abs(shear) ** 2)
            moved = self._within_reach(z[left] + step)
            going = ~done & (np.abs(moved - z[left]) > 1e-14)
            left = left[going]
            z[left] = moved[going]
            if not len(left):
                break
        return np.where(found, z, guess).reshape(shape), found.reshape(shape)

    def _within_reach(self, z: Plane) -> Plane:
        return np.asarray(z * (self.reach / np.maximum(np.abs(z), self.reach)))

    def _with_slopes(self, z: Plane) -> tuple[Plane, NDArray[np.float64], Plane]:
        """The map, and its derivatives by `z`, which is real, and by the conjugate of `z`."""
        s: Any = z.real**2 + z.imag**2
        below = polyval(s, self.below)
        gain = polyval(s, self.above) / below
        slope = (polyval(s, polyder(self.above)) - gain * polyval(s, polyder(self.below))) / below
        p, q = self.p, self.p.conjugate()
        return (
            z * gain + 2 * p * s + q * z**2,
            gain + s * slope + 4 * (q * z).real,
            z**2 * slope + 2 * p * z,
        )
