"""Measures of a line that may be open, which the stages of this folder share."""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobGroup
from track_gen._src.generate.plan import Knobs, Loop, PlanError, ahead, behind
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.geometry.loops import curvature_at, reverse_points, reverse_values
from track_gen._src.geometry.planar import plan, segment_distance_sq, segments_cross
from track_gen._src.geometry.road import RUN_OFF

_EASING = 4.0  # half-widths in which a slope may go from nothing to all of its steepness


def knobs_if_any(knobs: Knobs, group: type[KnobGroup]) -> Any:
    """The group's values on the device, or an empty array if no stage declares it."""
    try:
        return knobs.device(group)
    except PlanError:
        return None


@wp.func
def edge_count(loop: Loop, e: int) -> int:
    return loop.count[e] - loop.open


@wp.func
def edge_length(loop: Loop, e: int, i: int) -> float:
    return wp.length(loop.xy[e, ahead(loop, e, i)] - loop.xy[e, i])


@wp.func
def edges_apart(loop: Loop, e: int, i: int, j: int) -> int:
    """By the shorter way along the road."""
    steps = wp.abs(j - i)
    return wp.where(loop.open != 0, steps, wp.min(steps, loop.count[e] - steps))


@wp.func
def heading_at(loop: Loop, e: int, i: int) -> wp.vec2:
    return wp.normalize(loop.xy[e, ahead(loop, e, i)] - loop.xy[e, behind(loop, e, i)])


@wp.func
def bend_at(loop: Loop, e: int, i: int) -> float:
    """The curvature, which is 0 at the ends of an open road."""
    if loop.open != 0 and (i == 0 or i == loop.count[e] - 1):
        return 0.0
    return curvature_at(loop.xy[e], loop.count[e], i)


@wp.func
def segment_gap(a: wp.vec2, b: wp.vec2, c: wp.vec2, d: wp.vec2) -> float:
    if segments_cross(a, b, c, d):
        return 0.0
    ours = wp.min(segment_distance_sq(a, c, d), segment_distance_sq(b, c, d))
    theirs = wp.min(segment_distance_sq(c, a, b), segment_distance_sq(d, a, b))
    return wp.sqrt(wp.min(ours, theirs))


@wp.func
def apron_tip(end: wp.vec2, neighbour: wp.vec2, half_width: float) -> wp.vec2:
    """Where the run-off beyond an end of the road stops."""
    return end + wp.normalize(end - neighbour) * (2.0 * RUN_OFF * half_width)


@wp.func
def reverse(loop: Loop, e: int) -> None:
    """Drive it the other way. A closed loop keeps its point 0."""
    n, first = loop.count[e], 1 - loop.open
    reverse_points(loop.xy[e], n, first, n - 1)
    reverse_values(loop.z[e], first, n - 1)
    reverse_values(loop.half_width[e], first, n - 1)


@wp.func
def slope_runs(loop: Loop, road: Road, e: int, runs_out: wp.array[float]) -> None:
    """For each edge, a run that is no longer than its centerline or either border.

    Heights that rise evenly over these flatten out in tight corners, where the inside is short.
    """
    n, edges = loop.count[e], edge_count(loop, e)
    runs_out[n - 1] = 1.0
    for i in range(edges):
        j = ahead(loop, e, i)
        inner = wp.length(plan(road.inner[e, j] - road.inner[e, i]))
        outer = wp.length(plan(road.outer[e, j] - road.outer[e, i]))
        runs_out[i] = wp.min(wp.min(inner, outer) / wp.max(edge_length(loop, e, i), 1.0e-30), 1.0)
    for way in range(2):
        share = float(1.0)
        for k in range(edges * (2 - loop.open)):
            i = wp.where(way == 0, k % edges, edges - 1 - k % edges)
            share += edge_length(loop, e, i) / (_EASING * loop.half_width[e, i])
            share = wp.min(share, runs_out[i])
            runs_out[i] = share
    for i in range(n):
        runs_out[i] = runs_out[i] * edge_length(loop, e, i)
