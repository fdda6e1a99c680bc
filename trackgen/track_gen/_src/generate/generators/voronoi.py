"""A wavy ring of targets, each snapped to the nearest site of a random field."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, STYLE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    MOST_CONTROL_POINTS,
    Canvas,
    SplineKnobs,
    finish_normalised,
    new_canvas,
    ring_anchors,
    trace_simple,
)
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.lanes.snippets import has_lanes, in_lanes
from track_gen._src.geometry.planar import heading
from track_gen._src.geometry.splines import sample_catmull_rom

_LAYOUTS = ("ring", "void_ring", "clustered", "mixed")
_CLUSTERED = _LAYOUTS.index("clustered")
# For each layout: the share of sites in the annulus, and a gain on the ring's waviness.
_ANNULUS_SHARE = wp.vec4(0.0, 1.0, 0.22, 0.65)
_WAVE_GAIN = wp.vec4(1.0, 1.1, 1.06, 1.16)
_INNER, _OUTER = 0.14, 0.52
_CLUSTERS = 6
_USED = 1.0e9


def _anchor_count(fewest: int) -> int:
    return knob(
        18,
        "Sites that the loop visits.",
        label="Sites visited",
        low=fewest,
        high=MOST_CONTROL_POINTS,
        at_most="voronoi_num_sites",
        slider=(6, 32),
        structural=True,
    )


@dataclass(kw_only=True)
class VoronoiKnobs(KnobGroup, title="Voronoi"):
    voronoi_num_sites: int = knob(
        256,
        "Sites to choose from. Fewer give a rougher loop.",
        label="Sites",
        low=3,
        high=1 << 20,
        slider=(32, 1024),
        log=True,
        structural=True,
    )
    voronoi_site_layout: str = knob(
        "void_ring",
        "Where sites lie: all over a square (ring), in an annulus (void_ring), "
        "in six clumps (clustered), or in annulus and square (mixed).",
        label="Site layout",
        choices=_LAYOUTS,
    )
    voronoi_control_points: int = _anchor_count(3)
    voronoi_radial_variation: float = knob(
        0.62, "How wavy the ring of targets is.", label="Waviness", low=0.0, high=0.85, per_env=True
    )
    voronoi_angular_jitter: float = knob(
        0.08,
        "How far a target may move round the ring.",
        label="Angular jitter",
        low=0.0,
        high=wp.pi,
        slider=(0.0, 0.5),
        unit="rad",
        per_env=True,
    )


@dataclass(kw_only=True)
class VoronoiLoopKnobs(VoronoiKnobs, title="Voronoi"):
    """A road needs more anchors than a gate course does."""

    voronoi_control_points: int = _anchor_count(6)


@wp.func
def _scatter(seed: int, layout: int, n: int, sites_out: wp.array[wp.vec2]) -> None:
    """Draw sites as (angle from -pi to pi, radius)."""
    state = random_stream(seed, SHAPE_STREAM)
    cluster_radius = wp.randf(state, 0.24, 0.34)
    cluster_turn = wp.randf(state, 0.0, wp.tau)
    share = _ANNULUS_SHARE[layout]
    for i in range(n):
        angle = wp.randf(state, -wp.pi, wp.pi)
        if share == 1.0 or wp.randf(state) < share:
            radius = wp.sqrt(wp.randf(state, _INNER * _INNER, _OUTER * _OUTER))
            sites_out[i] = wp.vec2(angle, radius)
            continue
        site = wp.vec2(angle / wp.tau, wp.randf(state, -0.5, 0.5))
        if layout == _CLUSTERED:
            cluster = float(wp.randi(state, 0, _CLUSTERS)) / float(_CLUSTERS)
            reach = cluster_radius * wp.randf(state, 0.82, 1.12)
            site = heading(cluster_turn + wp.tau * cluster) * reach
            site += heading(angle) * wp.randf(state, 0.025, 0.105)
        sites_out[i] = wp.vec2(wp.atan2(site.y, site.x), wp.length(site))


@wp.func
def _wave(angle: float, phase: wp.vec4) -> float:
    low = 0.62 * wp.sin(2.0 * angle + phase.x) + 0.44 * wp.cos(3.0 * angle + phase.y)
    high = 0.26 * wp.sin(5.0 * angle + phase.z) + 0.18 * wp.cos(7.0 * angle + phase.w)
    return (low + high) / 1.5


@wp.func
def _nearest_site(sites: wp.array[wp.vec2], n: int, target: wp.vec2, weight: wp.vec2) -> int:
    best, least = int(0), float(wp.inf)
    for i in range(n):
        offset = wp.abs(sites[i] - target)
        cost = wp.min(offset.x, wp.tau - offset.x) * weight.x + offset.y * weight.y
        if cost < least:
            best = i
            least = cost
    return best


@wp.func_native(
    in_lanes(__package__, "voronoi.h", "nearest_site(sites, n, target, weight)", TAU=wp.tau)
)
def _nearest_site_in_lanes(  # type: ignore[empty-body]
    sites: wp.array[wp.vec2], n: int, target: wp.vec2, weight: wp.vec2
) -> int: ...


@wp.func
def _take_nearest(sites: wp.array[wp.vec2], n: int, target: wp.vec2, sector: float) -> wp.vec2:
    weight = wp.vec2(1.0 / sector, 1.0 / 0.13)
    if has_lanes():
        best = _nearest_site_in_lanes(sites, n, target, weight)
    else:
        best = _nearest_site(sites, n, target, weight)
    site = sites[best]
    sites[best] = wp.vec2(site.x, _USED)
    return heading(site.x) * site.y


@wp.func
def _choose(
    seed: int,
    knobs: Values[VoronoiKnobs],
    sites: wp.array[wp.vec2],
    anchors_out: wp.array[wp.vec2],
) -> None:
    layout = int(knobs.voronoi_site_layout)
    _scatter(seed, layout, knobs.voronoi_num_sites, sites)
    state = random_stream(seed, STYLE_STREAM)
    start = wp.randf(state, 0.0, wp.tau)
    phase = wp.vec4()
    for axis in range(4):
        phase[axis] = wp.randf(state, 0.0, wp.tau)
    waviness = wp.min(0.85, _WAVE_GAIN[layout] * knobs.voronoi_radial_variation)
    sector = wp.tau / float(knobs.voronoi_control_points)
    for i in range(knobs.voronoi_control_points):
        angle = (
            start + sector * float(i) + knobs.voronoi_angular_jitter * wp.randf(state, -1.0, 1.0)
        )
        radius = wp.clamp(0.34 * (1.0 + waviness * _wave(angle, phase)), 0.16, _OUTER)
        target = wp.vec2(angle - wp.tau * wp.round(angle / wp.tau), radius)
        anchors_out[i] = _take_nearest(sites, knobs.voronoi_num_sites, target, sector)


@generation_kernel
def _anchors(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    knobs: KnobArray[VoronoiKnobs],
    sites: wp.array2d[wp.vec2],
    anchors_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        _choose(seed[e], knobs[e], sites[e], anchors_out.xy[e])
        anchors_out.count[e] = knobs[e].voronoi_control_points


@wp.func
def _cut_corners(loop: wp.array[wp.vec2], n: int) -> None:
    """Chaikin's cut, in place: backwards, so that no point is overwritten before it is read."""
    end = loop[0]
    for i in range(n - 1, -1, -1):
        start = loop[i]
        loop[2 * i + 1] = wp.lerp(start, end, 0.75)
        loop[2 * i] = wp.lerp(start, end, 0.25)
        end = start


@generation_kernel
def _voronoi(first: int, active: wp.array[int], samples: int, canvas: Canvas) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n = 2 * canvas.control.count[e]
    _cut_corners(canvas.control.xy[e], n // 2)
    canvas.control.count[e] = n
    sample_catmull_rom(canvas.control.xy[e], n, samples, canvas.scratch.points[e])
    trace_simple(canvas, e, n * samples)
    finish_normalised(canvas, e)


def _count(knobs: Knobs) -> int:
    return knobs.host(VoronoiKnobs).voronoi_control_points


def _draw(work: Workspace, knobs: Knobs, anchors: Loop) -> Step:
    sites = work.scratch(knobs.host(VoronoiKnobs).voronoi_num_sites).points
    return work.job(_anchors, work.seed, knobs.device(VoronoiKnobs), sites, anchors)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    samples = knobs.host(SplineKnobs).num_points_per_segment
    canvas = new_canvas(work, knobs, 2 * _count(knobs), 2 * _count(knobs) * samples)
    return [_draw(work, knobs, canvas.control), work.job(_voronoi, samples, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="voronoi",
        help="A wavy ring snapped to a field of random sites.",
        groups=(*LOOP_GROUPS, SplineKnobs, VoronoiLoopKnobs),
        plan=_plan,
    ),
    ring_anchors("voronoi", VoronoiKnobs, _count, _draw),
)
