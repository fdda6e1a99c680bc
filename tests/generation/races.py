"""Races judged from their arrays alone, in NumPy. It shares no code with the library."""

import functools

import numpy as np
import shapely

from track_gen import io
from track_gen.settings import preset

ELEMENTS = "slalom", "hairpin", "split_s", "ladder", "dive", "tunnel", "crossover", "twice"
EVERYTHING = {f"race_{name}": 1.0 for name in ELEMENTS}
UP = np.array([0.0, 0.0, 1.0])


@functools.cache
def races(num_envs, name="drone-race", **knobs):
    """The settings, the batch and its courses. Do not change them."""
    settings = preset(name).with_values(num_envs=num_envs, **knobs)
    batch = settings.build().result
    return settings, batch, io.courses_of(batch)


def bezier(a, leave, b, arrive, samples):
    chord = np.linalg.norm(b - a)
    out, back = (2 * chord / 3 / (1 + max(way @ (b - a) / chord, 0)) for way in (leave, arrive))
    t = np.arange(samples)[:, None] / samples
    corners = a, a + out * leave, b - back * arrive, b
    return sum(w * t**k * (1 - t) ** (3 - k) * corners[k] for k, w in enumerate((1, 3, 3, 1)))


def guide(course, samples=100):
    """`[n, 2 * samples, 3]`"""
    gates = list(zip(course.position, course.forward, strict=True))
    vias = zip(course.via, course.via_forward, strict=True)
    return np.array(
        [
            np.vstack([bezier(*here, *via, samples), bezier(*via, *there, samples)])
            for here, via, there in zip(gates, vias, gates[1:] + gates[:1], strict=True)
        ]
    )


def axes_of(forward):
    left = np.cross(UP, forward)
    left /= np.linalg.norm(left)
    return np.array([forward, left, np.cross(forward, left)])


def solids(course, bar):
    """Each bar and pole: its gate's centre and axes, and its two corners in those."""
    for centre, forward, half, flag in zip(
        course.position, course.forward, course.half_size, course.flag, strict=True
    ):
        out = half + bar
        sides = {1: (half, out), -1: (-out, -half)}
        boxes = [(side, (-out, out)) for side in sides.values()]
        boxes += [box[::-1] for box in boxes]
        for y, z in [(sides[flag], (-centre[2], out))] if flag else boxes:
            yield centre, axes_of(forward), *np.array([(-bar / 2, bar / 2), y, z]).T


def gaps(course, bar, points):
    """From each point to the nearest solid."""
    least = np.inf
    for centre, axes, low, high in solids(course, bar):
        local = (points - centre) @ axes.T
        least = np.minimum(least, np.linalg.norm(local - local.clip(low, high), axis=-1))
    return least


def corners(course, bar):
    """Of every solid, `[k, 8, 3]`."""
    picks = np.array(np.meshgrid(*[[False, True]] * 3)).reshape(3, 8).T
    return np.array([c + np.where(picks, hi, lo) @ axes for c, axes, lo, hi in solids(course, bar)])


def openings_passed(course, line):
    """The gates that a closed line goes through forwards, in its order."""
    found = []
    for gate, (centre, forward) in enumerate(zip(course.position, course.forward, strict=True)):
        here = (line - centre) @ axes_of(forward).T
        inside = np.abs(here[:, 1:]).max(1) < course.half_size[gate]
        steps = np.flatnonzero((np.roll(here[:, 0], 1) < -1e-9) & (here[:, 0] >= -1e-9) & inside)
        found += [(step, gate) for step in steps]
    return found


def elements_of(course):
    """The names of those that it has, told from its shape."""
    position, forward, n = course.position, course.forward, len(course.position)
    legs, width = np.roll(position, -1, 0) - position, course.min_width
    stacked = np.hypot(*legs[:, :2].T) < 1e-4
    same_way = (forward * np.roll(forward, -1, 0)).sum(1)
    in_line = (same_way > 0.9999) & ~stacked & (np.linalg.norm(legs, axis=1) < 3 * width)
    is_flag, next_flag = course.flag != 0, np.roll(course.flag, -1)
    weaves = in_line & (course.flag * next_flag == -1)
    plan = guide(course, 8)[..., :2]
    lone = is_flag & ~weaves & ~np.roll(weaves, 1)
    turned = (np.roll(course.via_forward, 1, 0) * course.via_forward).sum(1) < -0.5
    chords = shapely.linestrings(np.stack([position + 0.1 * legs, position + 0.9 * legs], 1))
    found = {
        "slalom": (weaves & np.roll(weaves, 1)).any(),
        "hairpin": (lone & turned).any(),
        "split_s": (stacked & (legs[:, 2] < 0) & (same_way < -0.99)).any(),
        "ladder": (stacked & (legs[:, 2] > 0) & (same_way > 0.99)).any(),
        "dive": (forward[:, 2] < -0.999).any(),
        "tunnel": (in_line & np.roll(in_line, 1) & ~is_flag).any(),
        "crossover": shapely.crosses(chords[:, None], chords).any(),
        "twice": len(np.unique(position, axis=0)) < n,
        "stacked": stacked.any(),
        "crossing": not shapely.LinearRing(plan.reshape(-1, 2)).is_simple,
    }
    return {name for name, is_there in found.items() if is_there}
