"""Roads in three dimensions with closed forms, built with NumPy alone."""

import numpy as np

from track_gen import io


def ribbon(center, half_width, bank=0.0, closed=True):
    """`bank` is in radians, and raises the left side. Widths are in plan."""
    center = np.asarray(center, float)
    along = (
        np.roll(center, -1, 0) - np.roll(center, 1, 0) if closed else np.gradient(center, axis=0)
    )
    left = np.cross([0, 0, 1], along)
    left /= np.linalg.norm(left, axis=1, keepdims=True)
    left[:, 2] = np.tan(bank)
    half_width = np.full(len(center), half_width, float)
    across = left * half_width[:, None]
    return io.Road(
        center=center,
        left=center + across,
        right=center - across,
        half_width=half_width,
        closed=closed,
    )


def banked_circle(radius=20.0, half_width=2.0, bank=0.3, n=256):
    """Counter-clockwise, with the outside raised by the angle `bank`."""
    t = np.arange(n) * (2 * np.pi / n)
    return ribbon(np.column_stack([np.cos(t), np.sin(t), 0 * t]) * radius, half_width, -bank)


def figure_eight(size=20.0, half_width=1.1, headroom=1.0, n=400, bank=0.0):
    """It crosses at the origin at a right angle: low a quarter of the way round, then high."""
    t = (np.arange(n) + 0.25) * (2 * np.pi / n)
    z = 0.5 * headroom * (1 - np.sin(t))
    center = np.column_stack([size * np.cos(t), 0.5 * size * np.sin(2 * t), z])
    return ribbon(center, half_width, -bank * np.cos(t))


def stage(length=60.0, half_width=1.1, climb=4.0, n=200, bank=0.0):
    """An open road that snakes along +x, and climbs."""
    t = np.linspace(0, 1, n)
    center = np.column_stack(
        [length * t, 0.08 * length * np.sin(4 * np.pi * t), climb * t * t * (3 - 2 * t)]
    )
    return ribbon(center, half_width, bank * np.sin(4 * np.pi * t), closed=False)


def skidpad(radius=9.125, half_width=1.5, n=61):
    """Formula Student's: in along +y, twice round to the right, twice to the left, and out.

    All of it is on one level, and no two laps share a point.
    """
    t = np.arange(2 * n + 1) * (4 * np.pi / (2 * n + 1))
    right = radius * np.column_stack([1 - np.cos(t), np.sin(t), 0 * t])
    straight = np.arange(15.0)[:, None] * [0, 1, 0]
    center = np.vstack([straight - [0, 15, 0], right, right * [-1, 1, 1], straight])
    return ribbon(center, half_width, closed=False)


def switchback():
    """It climbs 3 m round a hairpin whose legs are 0.8 m apart."""
    t, leg = np.linspace(-np.pi / 2, np.pi / 2, 14)[1:-1], np.linspace(-15, 0, 25)
    bend = 1.4 * np.column_stack([np.cos(t), np.sin(t)])
    plan = np.vstack([np.c_[leg, 0 * leg - 1.4], bend, np.c_[leg[::-1], 0 * leg + 1.4]])
    run = np.r_[0, np.linalg.norm(np.diff(plan, axis=0), axis=1).cumsum()]
    return ribbon(np.c_[plan, 400 + 3 * run / run[-1]], 1.0, closed=False)


def on_road(road, n=600, inset=0.02):
    """Random points of the surface, between the cross-sections' own corners."""
    rng = np.random.default_rng(0)
    i = rng.integers(len(road.center) - (not road.closed), size=n)
    j, along = (i + 1) % len(road.center), rng.random((n, 1))
    left, right = (side[i] + (side[j] - side[i]) * along for side in (road.left, road.right))
    return left + (right - left) * rng.uniform(inset, 1 - inset, (n, 1))


def twist_of(road):
    """The most by which two flat triangles can miss the twisted surface of a cell."""
    across = (road.left - road.right)[:, 2]
    sides = [
        np.linalg.norm(np.diff(side[:, :2], axis=0), axis=1) for side in (road.left, road.right)
    ]
    fanned = abs(np.diff(road.center[:, 2]) * (sides[0] - sides[1]) / (sides[0] + sides[1]))
    return (abs(np.diff(across)) / 4 + fanned / 2).max()
