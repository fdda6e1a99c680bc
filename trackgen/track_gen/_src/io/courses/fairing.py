"""The smooth curve behind measured points: as stiff as their noise allows, place by place."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.lines import Array

FEWEST_TO_FAIR = 24
"""Fewer points are a drawing, and their corners are meant."""
QUIET = 0.004
"""Of a step: less noise than this makes no kink that a car could feel."""

_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_MOST_KNOTS = 20_000
_WINDOWS = (6, 18, 54)  # points, over which a bias is looked for
_SIGNIFICANT = 3.7  # standard errors
_ZIGZAG = 0.65  # of the points: noise changes its side at 0.8 of them, and a road's shape at few
_LIMPEST = 0.05
_SLACK = 10.0
_ROUNDS = 24


@dataclass(frozen=True)
class Knots:
    """Evenly spaced, for a cubic B-spline over the distances from 0 to `length`."""

    length: float
    spans: int
    closed: bool

    @property
    def count(self) -> int:
        return self.spans if self.closed else self.spans + 3

    def basis(self, at: Array, slope: bool = False) -> Any:
        """The sparse matrix from coefficients to values at `at`, or to derivatives."""
        from scipy.sparse import csr_array

        t = at * (self.spans / self.length)
        span = np.floor(t) if self.closed else np.floor(t).clip(0, self.spans - 1)
        powers = np.vander(t - span, 4, increasing=True)
        if slope:
            powers = np.roll(powers, 1, 1) * np.arange(4) * (self.spans / self.length)
        elif not self.closed:  # straight on beyond the ends
            inside = np.vander((t - span).clip(0, 1), 4, increasing=True)
            beyond = (t - span - inside[:, 1])[:, None]
            powers = inside + beyond * np.roll(inside, 1, 1) * np.arange(4)
        columns = (span.astype(int)[:, None] + np.arange(4)) % self.count
        entries = (powers @ _CUBIC).ravel(), columns.ravel(), np.arange(len(t) + 1) * 4
        return csr_array(entries, shape=(len(t), self.count))

    def jerk(self) -> Any:
        """The sparse matrix from coefficients to each span's third difference."""
        from scipy.sparse import csr_array

        columns = (np.arange(self.spans)[:, None] + np.arange(4)) % self.count
        weights = np.tile([-1.0, 3.0, -3.0, 1.0], self.spans)
        entries = weights, columns.ravel(), np.arange(self.spans + 1) * 4
        return csr_array(entries, shape=(self.spans, self.count))


@dataclass(frozen=True)
class Curve:
    """A function of the distance along a line."""

    knots: Knots
    coefficients: Array
    places: Array
    """The distance of each point that it was fitted to."""

    def __call__(self, at: Array) -> Array:
        return np.asarray(self.knots.basis(at) @ self.coefficients)

    def heading(self, at: Array) -> Array:
        return lines.unit(self.knots.basis(at, slope=True) @ self.coefficients)


def noise_of(points: Array, closed: bool) -> tuple[float, float]:
    """The standard deviations across the line and in height. Corners are too few to count."""
    across, up = 1.4826 * np.median(np.abs(_roughness(points, closed)), axis=0)
    return float(across), float(up)


def zigzags(points: Array, closed: bool) -> Array:
    """Whether it goes from side to side as noise does, in plan and in height."""
    rough = _roughness(points, closed)
    return np.asarray((rough[1:] * rough[:-1] < 0).mean(0) > _ZIGZAG)


def _roughness(points: Array, closed: bool) -> Array:
    """Across the line and in height, `[n - 4, 2]`, scaled to be as large as the noise is."""
    at, headings, _ = _rough_places(points, closed)
    runs = np.argsort(at)[np.arange(len(at) - 4)[:, None] + np.arange(5)]
    # Fourth divided differences cancel any cubic, however unevenly the points lie.
    apart = (places := at[runs])[:, :, None] - places[:, None]
    factors = np.where(apart == 0, 1, apart).transpose(2, 0, 1)
    weights = lines.unit(1 / functools.reduce(np.multiply, factors))
    rough = np.einsum("nk,nkd->nd", weights, points[runs])
    return np.column_stack([lines.cross(headings[runs[:, 2]], rough), rough[:, 2]])


def faired(points: Array, closed: bool, width: float, noise: float) -> Curve:
    """In plan. `points` are roughly in order, along a road of this `width`."""
    points = points[:, :2]
    at, _, length = _rough_places(points, closed)
    step = min(length / len(points), width / 4)
    knots = Knots(length, int(np.clip(length / step, 8, _MOST_KNOTS)), closed)
    for _ in range(2):  # noise along the line must end up in the distances, and not in the curve
        limp = np.full(knots.spans, 0.3)
        curve = Curve(knots, _solved(knots, knots.basis(at), points, limp), at)
        grid = np.linspace(0, knots.length, 4 * knots.spans + 1)
        along = lines.stations(curve(grid), closed=False)[:-1]
        feet = np.interp(at, grid, along) + (at - at.clip(0, knots.length))
        at = feet + lines.dot(points - curve(at), curve.heading(at))
        knots = Knots(float(along[-1]), knots.spans, closed)
    return fitted(knots, at, points, noise, width)


def fitted(knots: Knots, at: Array, values: Array, noise: float, width: float) -> Curve:
    """Through `values`, which stand at the distances `at`, and have this much `noise`."""
    stiffest = min(width * knots.spans / knots.length, 30.0) ** 6
    return Curve(knots, _stiffest_fit(knots, at, values, max(noise, 1e-4 * width), stiffest), at)


def smoothing_note(noise: Array, misses: Array, file_lines: Array | None, more: str = "") -> str:
    """`misses` are how far each point was moved."""
    worst = misses.argmax()
    name = f"point {worst}" if file_lines is None else f"line {file_lines[worst]}"
    return (
        f"smoothed noise of about {noise[0]:.3f} m in plan and {noise[1]:.3f} m in height{more}; "
        f"{name} moved the most, {misses.max():.3f} m"
    )


def _rough_places(points: Array, closed: bool) -> tuple[Array, Array, float]:
    """Each point's distance along a blurred copy, the heading there, and the whole length."""
    rough = lines.smoothed(points, 1.5, closed)
    headings = lines.normals(rough, closed)[:, 1::-1] * [1, -1]
    at = lines.stations(rough, closed)
    return at[:-1] + lines.dot(points - rough, headings), headings, float(at[-1])


def _solved(knots: Knots, basis: Any, values: Array, stiffness: Array) -> Array:
    from scipy.sparse.linalg import splu

    jerk, middle = knots.jerk(), values.mean(0)
    system = basis.T @ basis + jerk.T @ jerk.multiply(stiffness[:, None])
    solver = splu(system.tocsc(), "NATURAL", diag_pivot_thresh=0.0)
    fit = solver.solve(basis.T @ (values - middle)) + middle
    # Once more on what is left, as stiff spans cost the first solution many digits.
    unmet = basis.T @ (values - basis @ fit) - jerk.T @ (stiffness[:, None] * (jerk @ fit))
    return np.asarray(fit + solver.solve(unmet))


def _stiffest_fit(knots: Knots, at: Array, values: Array, noise: float, stiffest: float) -> Array:
    """Starts stiff, and yields wherever a run of points lies to one side by more than chance."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    basis, mode = knots.basis(at), "wrap" if knots.closed else "constant"
    middles = (np.arange(knots.spans) + 0.5) * (knots.length / knots.spans)
    nearest = np.rint(np.interp(middles, np.maximum.accumulate(at), np.arange(len(at)))).astype(int)
    exponent = np.full(knots.spans, np.log(stiffest))
    for _ in range(_ROUNDS):
        fit = _solved(knots, basis, values, np.exp(exponent))
        misses = (values - basis @ fit) / noise
        is_biased = np.zeros(len(at), bool)
        for size in _WINDOWS:
            bias = np.linalg.norm(uniform_filter1d(misses, size, axis=0, mode=mode), axis=1)
            is_biased |= maximum_filter1d(bias * np.sqrt(size) > _SIGNIFICANT, size + 6, mode=mode)
        yields = is_biased[nearest] & (exponent > np.log(_LIMPEST))
        if not yields.any():
            break
        exponent -= 1.5 * uniform_filter1d(yields * 1.0, 5, mode=mode)
    # A bias just short of proof is still a bias, so it is a little limper than it need be.
    return _solved(knots, basis, values, np.maximum(np.exp(exponent) / _SLACK, _LIMPEST))
