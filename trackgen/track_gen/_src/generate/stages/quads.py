"""Exact tests on the quads of a road, each of which joins two cross-sections in plan view."""

import warp as wp

from track_gen._src.generate.plan import Loop
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.geometry.planar import cross2, plan, segment_distance_sq, segments_cross

_LEAST_WIDTH = 0.9002  # the promised 0.9, and room for rounding


@wp.struct
class Section:
    center: wp.vec2
    inner: wp.vec2
    outer: wp.vec2
    half_width: float


@wp.func
def section_at(loop: Loop, road: Road, e: int, i: int) -> Section:
    inner, outer = plan(road.inner[e, i]), plan(road.outer[e, i])
    return Section(loop.xy[e, i], inner, outer, loop.half_width[e, i])  # type: ignore[call-arg]


@wp.func
def lies_behind(a: Section, b: Section, side: float) -> bool:
    """Whether all of `a` lies behind the line through `b`. `side` is +1 if inner is left."""
    across = (b.inner - b.outer) * side
    return cross2(across, a.inner - b.outer) > 0.0 and cross2(across, a.outer - b.outer) > 0.0


@wp.func
def is_convex(a: Section, b: Section, side: float) -> bool:
    return lies_behind(a, b, side) and lies_behind(b, a, -side)


@wp.func
def borders_cross(a: Section, b: Section, c: Section, d: Section) -> bool:
    return (
        segments_cross(a.inner, b.inner, c.inner, d.inner)
        or segments_cross(a.inner, b.inner, c.outer, d.outer)
        or segments_cross(a.outer, b.outer, c.inner, d.inner)
        or segments_cross(a.outer, b.outer, c.outer, d.outer)
    )


@wp.func
def _room_from_border(point: wp.vec2, a: wp.vec2, b: wp.vec2, r_a: float, r_b: float) -> float:
    """The least of distance² - r² along a border's edge, as the radius r goes from end to end."""
    edge, offset, widening = b - a, point - a, r_b - r_a
    bend = wp.max(wp.length_sq(edge) - widening * widening, 1.0e-36)
    t = wp.clamp((wp.dot(offset, edge) + r_a * widening) / bend, 0.0, 1.0)
    radius = r_a + widening * t
    return wp.length_sq(offset - edge * t) - radius * radius


@wp.func
def narrows(point: Section, a: Section, b: Section) -> bool:
    """Whether a section and the quad from `a` to `b` bring a border too near the centerline."""
    radius, r_a = _LEAST_WIDTH * point.half_width, _LEAST_WIDTH * a.half_width
    r_b = _LEAST_WIDTH * b.half_width
    to_center = wp.min(
        segment_distance_sq(point.inner, a.center, b.center),
        segment_distance_sq(point.outer, a.center, b.center),
    )
    to_borders = wp.min(
        _room_from_border(point.center, a.inner, b.inner, r_a, r_b),
        _room_from_border(point.center, a.outer, b.outer, r_a, r_b),
    )
    return wp.min(to_center - radius * radius, to_borders) < 0.0


@wp.func
def keep_first(place: int, failed: bool, i: int) -> int:
    return wp.where(place < 0 and failed, i, place)
