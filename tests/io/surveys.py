"""A mountain circuit in closed form, and surveys of it as untidy as real ones."""

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d

from tests.io.shapes import evenly, table

PAIRS = "right_bound_x,right_bound_y,right_bound_z,left_bound_x,left_bound_y,left_bound_z"
UTM = np.array([737_400.0, 6_296_100.0, 690.0])
STEP = 0.1


def mountain(size=1.0, radius=9.0):
    """Its left and right borders, every `STEP`. At size 1 it is 6 km long and climbs 170 m."""
    ridge = shapely.Point(0, 0).buffer(620 * size, 256) - shapely.Point(0, 700 * size).buffer(
        330 * size, 256
    )
    spur = shapely.LineString([(0, 0), (1150 * size, -150 * size)]).buffer(radius, 64)
    notch = shapely.LineString([(-700 * size, 0), (-250 * size, -60 * size)]).buffer(radius, 64)
    land = ((ridge | spur) - notch).buffer(0.99 * radius, 64).buffer(-1.98 * radius, 64)
    ring = shapely.geometry.polygon.orient(land.buffer(0.99 * radius, 64)).exterior
    plan = evenly(np.array(ring.coords)[:-1], round(ring.length / STEP))
    plan = gaussian_filter1d(plan, 1.5 / STEP, axis=0, mode="wrap")
    turn = np.arange(len(plan)) * (2 * np.pi / len(plan))

    def wave(metres):
        return np.sin(turn * round(ring.length / metres))

    z = 85 * size * (1 - np.cos(turn)) + 2 * wave(300) + 0.15 * wave(45)
    along = np.roll(plan, -1, 0) - np.roll(plan, 1, 0)
    across = np.c_[-along[:, 1], along[:, 0]] / np.hypot(*along.T)[:, None]
    across = np.c_[across, 0.1 * wave(170)] * (5 + wave(410))[:, None]
    return np.c_[plan, z] + across, np.c_[plan, z] - across


def surveyed(left, right, random, noise=0.02, skew=1.5, beyond=0.0, spacing=1.0):
    """Rows of right and left points. They go on for `beyond` metres past the start."""
    lap = len(left) * STEP
    at = np.cumsum(random.uniform(0.4, 1.6, int(1.5 * lap / spacing)) * spacing)
    at = at[at < lap + beyond]
    slant = skew * (
        np.sin(at * 2 * np.pi * round(lap / 90) / lap) + random.normal(0, 0.15, len(at))
    )
    index = np.rint(np.c_[at + slant, at - slant] / STEP).astype(int) % len(left)
    rows = np.c_[right[index[:, 0]], left[index[:, 1]]] + random.normal(0, noise, (len(at), 6))
    rows = np.repeat(rows, random.choice([1, 2, 9], len(rows), p=[0.95, 0.045, 0.005]), 0)
    return rows + random.normal(0, 0.002, rows.shape) * (random.random((len(rows), 1)) < 0.5)


def text_of(rows):
    return table(rows + np.tile(UTM, 2), PAIRS)


def misses(border, truth):
    """How far each point of `border` is from the true one, in plan and in height."""
    from scipy.spatial import KDTree

    k = KDTree(truth[:, :2]).query(border[:, :2])[1]
    run, off = truth[(k + 1) % len(truth)] - truth[k - 1], border - truth[k]
    off -= run * ((off * run)[:, :2].sum(1) / (run[:, :2] ** 2).sum(1))[:, None]
    return np.hypot(*off[:, :2].T), np.abs(off[:, 2])
