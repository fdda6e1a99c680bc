"""The rules measured with NumPy, SciPy and shapely, sharing no code with the library."""

import csv

import numpy as np
import shapely
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from tests.generation.helpers import area, edges, length


def curvature(loop):
    ahead = edges(loop[:, :2]) @ [1, 1j]
    behind = np.roll(ahead, 1)
    return 2 * np.sin(np.angle(ahead / behind)) / np.abs(ahead + behind)


def longest_run(mask):
    if mask.all():
        return len(mask)
    breaks = np.flatnonzero(~np.r_[mask, mask])
    return np.diff(breaks).max() - 1


def widest_constant_turn(bend, pitch):
    """The largest mean radius of a quarter turn whose radius stays within 10%."""
    if not (steps := int(np.pi / 2 / pitch / max(np.abs(bend).min(), 0.005))):
        return 0.0
    runs = (
        np.sign(bend)[:, None]
        * bend[(np.arange(len(bend))[:, None] + np.arange(steps + 2)) % len(bend)]
    )
    steady = np.maximum.accumulate(runs, 1) * 0.9 < np.minimum.accumulate(runs, 1) * 1.1
    turned = runs.cumsum(1) * pitch
    start, last = np.nonzero(steady & (turned >= np.pi / 2) & (turned - runs * pitch < np.pi / 2))
    return ((last + 1) * pitch / turned[start, last]).max(initial=0.0)


def gap(loop, half_width, least):
    pitch, i = length(loop) / len(loop), np.arange(len(loop))
    lag = np.abs(i[:, None] - i)
    far = np.minimum(lag, len(loop) - lag) * pitch > np.pi * (half_width + least / 2)
    return np.linalg.norm(loop[:, None] - loop, axis=2)[far].min(initial=np.inf) - 2 * half_width


def keeps(config, center, outer):
    """Whether a track of one width keeps the rules of `config`."""
    lap, bend = length(center), curvature(center)
    pitch, flat = lap / len(center), np.abs(bend) < 1 / (config.straight_radius or 0.2 * lap)
    from_start = np.minimum(np.arange(len(center)), len(center) - np.arange(len(center))) * pitch
    low, high = config.lap_length_range or (0, np.inf)
    room = [config.fit_width or np.inf, config.fit_height or np.inf]
    return (
        low <= lap <= high
        and (2 * np.abs(outer[:, :2]) <= room).all()
        and np.abs(bend).max() * (config.min_corner_radius or 0) <= 1
        and longest_run(flat) * pitch <= (config.max_straight or np.inf)
        and flat[from_start < (config.start_straight or 0) / 2].all()
        and (not config.min_gap or gap(center, config.half_width, config.min_gap) >= config.min_gap)
    )


def resampled(loop, pitch):
    closed = np.vstack([loop, loop[:1]])
    along = np.r_[0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()]
    places = np.linspace(0, along[-1], round(along[-1] / pitch), endpoint=False)
    return CubicSpline(along, closed, bc_type="periodic")(places)


def formula_student_breaches(path):
    """The layout rules that an FSDS cone file breaks, and the way round that it is driven."""
    with path.open() as file:
        cones = list(csv.reader(file))
    left, right, orange = (
        np.array([row[1:3] for row in cones if row[0] == tag], float)
        for tag in ("blue", "yellow", "big_orange")
    )
    one, other = resampled(left, 0.5), resampled(right, 0.05)
    middle = resampled(resampled((one + other[KDTree(other).query(one)[1]]) / 2, 1.0), 0.5)
    pitch = length(middle) / len(middle)
    bend = gaussian_filter1d(curvature(middle), 1.0 / pitch, mode="wrap")
    beside = [side[np.linalg.norm(side, axis=1).argmin(), 1] for side in (left, right)]
    kept = {
        "width": shapely.LinearRing(left).distance(shapely.LinearRing(right)) >= 3,
        "straight": longest_run(np.abs(bend) < 1 / 100) * pitch <= 80,
        "constant turn": widest_constant_turn(bend, pitch) <= 25,
        "hairpin": 1 / np.abs(bend).max() + 1.5 >= 4.5,
        "lap": 200 <= length(middle) <= 500,
        "cone gap": max(np.linalg.norm(edges(side), axis=1).max() for side in (left, right)) <= 5,
        "colours": len(orange) == 4 and beside[0] > 0 > beside[1],
    }
    return [rule for rule, ok in kept.items() if not ok], np.sign(area(middle))
