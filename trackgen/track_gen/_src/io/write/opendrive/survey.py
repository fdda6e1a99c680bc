"""A road in OpenDRIVE's terms: heights, bank and widths, square to a reference line."""

from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.errors import Fault
from track_gen._src.io.lines import Array
from track_gen._src.io.write.opendrive.reference import Arcs, arcs_through

_SAMPLES = 24  # for each arc
_FEWEST_KNOTS = 8


class Survey(NamedTuple):
    """One entry for each distance `s` along the arcs, in plan. They include each arc's ends."""

    arcs: Arcs
    s: Array
    elevation: Array
    bank: Array
    left: Array
    """From the reference line to the left border, along the banked surface."""
    right: Array


def survey(road: Road) -> Survey:
    """Measure the road's own borders, so that the file has them wherever its arcs run."""
    sections = _sections(road)
    middle = sections.mean(1)[:, :2]
    along = lines.stations(middle, closed=False)[:-1]
    widths = lines.norm(sections[:, 0] - sections[:, 1])
    if not (along[-1] > 0 and widths.min() > 0):
        raise Fault("the road has no width or no length")
    ends = None
    if not road.closed:  # square to the start line and to the finish line
        ends = (sections[[0, -1], 0] - sections[[0, -1], 1])[:, [1, 0]] * (1, -1)
    at_knots = _knots(along, widths)
    arcs = arcs_through(np.column_stack([np.interp(at_knots, along, xy) for xy in middle.T]), ends)
    numbers = np.arange(len(arcs.stations))
    s = np.interp(np.arange(numbers[-1] * _SAMPLES + 1) / _SAMPLES, numbers, arcs.stations)
    abreast = np.interp(s, arcs.stations[::2], at_knots)
    points, to_left = arcs.at(s)
    reach = 1.5 * np.interp(abreast, along, widths)
    found = []
    for side, way in enumerate((to_left, -to_left)):
        border = sections[:, side]
        tips = points + way * reach[:, None]
        ray, edge, share = lines.meetings(points, tips, border[:, :2], closed=False)
        # Only this pass counts, and of it the nearest place.
        apart = np.abs((along + lines.following(along, False))[edge] / 2 - abreast[ray])
        apart = np.minimum(apart, along[-1] - apart) if road.closed else apart
        own = np.flatnonzero(apart < reach[ray] + np.diff(along, append=along[-1])[edge])
        own = own[np.lexsort((share[own], ray[own]))]
        own = own[np.unique(ray[own], return_index=True)[1]]
        ray, edge, aside = ray[own], edge[own], share[own] * reach[ray[own]]
        if len(ray) < len(s) / 2:
            raise Fault("the road's borders do not run beside its centerline")
        step, hit = border[edge + 1] - border[edge], points[ray] + way[ray] * aside[:, None]
        fraction = lines.dot(hit - border[edge, :2], step) / lines.dot(step, step)
        height = border[edge, 2] + fraction * step[:, 2]
        found += [np.interp(s, s[ray], values) for values in (aside, height)]
    left, left_height, right, right_height = found
    slope = (left_height - right_height) / (left + right)
    stretch = np.hypot(1, slope)
    elevation = right_height + slope * right
    return Survey(arcs, s, elevation, np.arctan(slope), left * stretch, right * stretch)


def _sections(road: Road) -> Array:
    """`[n, 2, 3]`: the left and right ends, without repeats. A loop ends with its first again."""
    sections = np.stack([road.left, road.right], 1)
    sections = np.concatenate([sections, sections[:1]]) if road.closed else sections
    return np.asarray(sections[np.r_[True, lines.norm(np.diff(sections.mean(1), axis=0)) > 0]])


def _knots(along: Array, widths: Array) -> Array:
    """Distances about half a width apart, which leaves a survey's noise to the lane's width.

    Each is moved to a point of the road if one is near, because chords cut the corners.
    """
    halves = np.r_[0.0, np.cumsum(np.diff(along) / (widths[1:] + widths[:-1]) * 4)]
    wanted = np.linspace(0, halves[-1], max(round(halves[-1]), _FEWEST_KNOTS) + 1)
    nearest = np.rint(np.interp(wanted, halves, np.arange(len(halves)))).astype(int)
    is_near = np.abs(halves[nearest] - wanted) < 0.8 * wanted[1]
    return np.unique(np.where(is_near, along[nearest], np.interp(wanted, halves, along)))
