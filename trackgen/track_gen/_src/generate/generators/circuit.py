"""Straights joined by real corners: a planned polygon, rounded with continuous curvature."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, STYLE_STREAM, random_stream
from track_gen._src.generate.generators.circuit_plan import (
    CHAIN,
    MAIN,
    MOST_VERTICES,
    Brief,
    at,
    detail,
    edge_length,
    fold,
    outline,
    plan_length,
)
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    RawKnobs,
    finish_normalised,
    new_canvas,
    trace,
)
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, heading

_MOST_FOLDS = 8
_RAMP = 0.25  # the share of a corner over which its curvature rises, and again falls
_FEWEST_SAMPLES = 8  # on a corner
_OVERSAMPLING = 6  # or the corners of the traced polygon would show as noise in the curvature


def _share(default: float, help: str) -> float:
    return knob(default, help, low=0.0, high=1.0, per_env=True)


@dataclass(kw_only=True)
class CircuitKnobs(KnobGroup, title="Circuit"):
    circuit_corners: int = knob(
        14,
        "Corners on a typical lap.",
        label="Corners",
        low=3,
        high=60,
        slider=(4, 30),
        per_env=True,
    )
    circuit_straight_share: float = knob(
        0.42,
        "Share of the lap to keep straight, as far as the corners allow. With the other knobs at "
        "their defaults, laps come out 0.35 to 0.74 straight; more or wider corners give less.",
        low=0.0,
        high=1.0,
        slider=(0.2, 0.75),
        per_env=True,
    )
    circuit_main_straight: float = knob(
        0.15,
        "Length of the main straight.",
        label="Main straight",
        low=0.02,
        high=0.4,
        unit="laps",
        per_env=True,
    )
    circuit_elongation: float = knob(
        2.0,
        "Length of the site over its width.",
        label="Elongation",
        low=1.0,
        high=10.0,
        slider=(1, 5),
        per_env=True,
    )
    circuit_folding: float = _share(
        0.45, "Length that folds add, as a share of the way round the site, where they fit."
    )
    circuit_tightest: float = knob(
        0.004,
        "Radius of the slowest corners. Sections keep further apart as it grows.",
        label="Slowest corner",
        low=0.001,
        high=0.05,
        log=True,
        unit="laps",
        per_env=True,
    )
    circuit_hairpins: float = _share(0.5, "How readily a corner is a slow one or a hairpin.")
    circuit_chicanes: float = _share(0.5, "How readily a straight is broken by a chicane.")
    circuit_esses: float = _share(0.5, "How readily a straight gives way to esses.")
    circuit_sweepers: float = _share(0.5, "How readily a corner is a long, fast one.")
    circuit_variety: float = _share(0.5, "How far each circuit strays from the figures above.")


@wp.func
def _stray(variety: float, spread: float, normal: float) -> float:
    return wp.exp(2.0 * variety * spread * wp.clamp(normal, -2.2, 2.2))


@wp.func
def _brief(seed: int, knobs: Values[CircuitKnobs]) -> Brief:
    state = random_stream(seed, STYLE_STREAM)
    variety = knobs.circuit_variety
    twisty = wp.randn(state)  # a circuit with many corners also folds more, and runs straight less
    brief = Brief()
    corners = float(knobs.circuit_corners) * _stray(variety, 0.25, twisty)
    brief.corners = int(1.25 * corners + 0.5)  # some vertices will be mere kinks
    share = knobs.circuit_straight_share * _stray(
        variety, 0.2, 0.6 * wp.randn(state) - 0.8 * twisty
    )
    brief.straight_share = share
    brief.main_straight = knobs.circuit_main_straight * _stray(variety, 0.24, wp.randn(state))
    stretch = (knobs.circuit_elongation - 1.0) * _stray(variety, 0.7, wp.randn(state))
    brief.elongation = 1.0 + 1.3 * stretch  # folds make a circuit look rounder than its site
    brief.folding = knobs.circuit_folding * _stray(
        variety, 0.4, 0.8 * wp.randn(state) + 0.6 * twisty
    )
    brief.radius = knobs.circuit_tightest * _stray(variety, 0.15, wp.randn(state) - 0.5)
    brief.gap = 0.008 + 1.8 * brief.radius
    brief.hairpins = knobs.circuit_hairpins
    brief.chicanes = knobs.circuit_chicanes
    brief.esses = knobs.circuit_esses
    brief.sweepers = knobs.circuit_sweepers
    return brief


@wp.func
def _turn(plan: wp.array[wp.vec4], n: int, i: int) -> float:
    arriving, leaving = at(plan, i) - at(plan, before(i, n)), at(plan, after(i, n)) - at(plan, i)
    return wp.abs(wp.atan2(cross2(arriving, leaving), wp.dot(arriving, leaving)))


@wp.func
def _free_reach(plan: wp.array[wp.vec4], n: int, i: int, gap: float) -> float:
    """How far along its edges a corner may begin before it cuts off another vertex."""
    back = wp.normalize(at(plan, before(i, n)) - at(plan, i))
    ahead = wp.normalize(at(plan, after(i, n)) - at(plan, i))
    sine = cross2(back, ahead)
    reach = float(1.0)
    for j in range(n):
        offset = at(plan, j) - at(plan, i)
        u, v = cross2(offset, ahead) * sine, cross2(back, offset) * sine
        if j != i and j != before(i, n) and j != after(i, n) and u > 0.0 and v > 0.0:
            reach = wp.min(
                reach, 1.3 * (u + v) / (sine * sine) * (1.0 - 0.7 * gap / wp.length(offset))
            )
    return reach


@wp.func
def _share_edges(
    plan: wp.array[wp.vec4], n: int, stretch: float, tightest: float, corners: wp.array[wp.vec4]
) -> float:
    """Give each corner its entry and exit, and return the share of the lap left straight.

    A corner is (entry, exit, tangent length for a unit radius, longest allowed).
    """
    for i in range(n):
        radius = wp.where(plan[i].z < 0.0, -stretch, wp.max(stretch / 6.0, 1.0)) * plan[i].z
        wanted = wp.min(wp.max(radius, tightest) * corners[i].z, corners[i].w)
        wanted = wp.max(wanted, tightest)  # a slight kink is still a curve, not a jolt
        corners[i] = wp.vec4(wanted, wanted, corners[i].z, corners[i].w)
    for i in range(n):
        j, room = after(i, n), edge_length(plan, n, i)
        leaving, arriving = wp.vec4(corners[i]), wp.vec4(corners[j])
        share = wp.clamp(leaving.y / (leaving.y + arriving.x), 0.25, 0.75)
        room *= wp.where(plan[i].w == MAIN, 0.22, 1.0)
        out = wp.min(leaving.y, wp.max(room * share, room - arriving.x))
        corners[i] = wp.vec4(leaving.x, out, leaving.z, leaving.w)
        corners[j] = wp.vec4(wp.min(arriving.x, room - out), arriving.y, arriving.z, arriving.w)
    for i in range(n):
        corner = corners[i]
        # Entry and exit may differ, but hardly in a hairpin, which that would make pointed.
        lopsided = 1.0 + wp.max(1.5, 0.3 * stretch) / (1.0 + corner.z * corner.z)
        entry, out = wp.min(corner.x, lopsided * corner.y), wp.min(corner.y, lopsided * corner.x)
        corners[i] = wp.vec4(entry, out, corner.z, corner.w)
    straight, lap = float(0.0), plan_length(plan, n)
    for i in range(n):
        tangent = corners[i].z
        lap -= (corners[i].x + corners[i].y) * tangent * tangent / (4.0 + 1.2 * tangent * tangent)
        left = edge_length(plan, n, i) - corners[i].y - corners[after(i, n)].x
        straight += wp.where(left > 0.025, left, 0.0)  # a shorter one is an inflection
    return straight / lap


@wp.func
def _size_corners(
    plan: wp.array[wp.vec4], n: int, brief: Brief, corners: wp.array[wp.vec4]
) -> None:
    for i in range(n):
        tangent = 1.25 * wp.tan(0.5 * wp.clamp(_turn(plan, n, i), 0.02, 3.0))
        longest = wp.max(_free_reach(plan, n, i, brief.gap), brief.radius * tangent)
        corners[i] = wp.vec4(0.0, 0.0, tangent, longest)
    stretch, step = float(2.0), float(3.5)
    for _halving in range(wp.min(n + 3, 7)):
        too_straight = _share_edges(plan, n, stretch, brief.radius, corners) > brief.straight_share
        stretch *= wp.where(too_straight, step, 1.0 / step)
        step = wp.sqrt(step)
    _share_edges(plan, n, stretch, brief.radius, corners)


@wp.func
def _turned(s: float) -> float:
    """The share of its turn that a corner has made: clothoid, arc, clothoid."""
    near = wp.min(s, 1.0 - s)
    part = wp.where(near < _RAMP, 0.5 * near * near / _RAMP, near - 0.5 * _RAMP) / (1.0 - _RAMP)
    return wp.where(s < 0.5, part, 1.0 - part)


@wp.func
def _round(
    plan: wp.array[wp.vec4],
    n: int,
    i: int,
    corner: wp.vec4,
    span: wp.vec2i,
    curve: wp.array[wp.vec2],
) -> None:
    """Trace a symmetric corner, then map it onto this one's tangents. Its ends stay flat."""
    slot, steps = span[0], span[1]
    turn, point = wp.clamp(_turn(plan, n, i), 0.05, 3.0), wp.vec2()
    for k in range(steps):
        curve[slot + k] = point
        point += heading(turn * _turned((float(k) + 0.5) / float(steps)))
    curve[slot + steps] = point
    apex = 0.5 * wp.length(point) / wp.cos(0.5 * turn)
    entry = wp.normalize(at(plan, i) - at(plan, before(i, n))) * corner.x
    out = wp.normalize(at(plan, after(i, n)) - at(plan, i)) * corner.y
    for k in range(steps + 1):
        beyond = curve[slot + k].y / point.y
        toward = (curve[slot + k].x - beyond * (point.x - apex)) / apex
        curve[slot + k] = at(plan, i) + entry * (toward - 1.0) + out * beyond


@generation_kernel
def _circuit(
    first: int,
    active: wp.array[int],
    knobs: KnobArray[CircuitKnobs],
    plans: wp.array2d[wp.vec4],
    corners: wp.array2d[wp.vec4],
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    plan, brief = plans[e], _brief(canvas.seed[e], knobs[e])
    state = random_stream(canvas.seed[e], SHAPE_STREAM)
    n = outline(wp.rand_init(wp.randi(state)), brief, plan)
    folds = int(0)
    while folds < _MOST_FOLDS and plan_length(plan, n) < 1.07 and n + 2 < brief.corners:
        n = fold(wp.rand_init(wp.randi(state)), brief, plan, n)
        folds += 1
    brief.corners = brief.corners + folds // 2  # the two vertices of a fold's tip are one corner
    n = detail(wp.rand_init(wp.randi(state)), brief, plan, n)
    _size_corners(plan, n, brief, corners[e])

    main = int(0)
    for i in range(n):
        canvas.control.xy[e, i] = at(plan, i)
        main = wp.where(plan[i].w == MAIN, i, main)
    canvas.control.count[e] = n
    curve, slot = canvas.scratch.points[e], int(1)
    per_length = float(_OVERSAMPLING) * float(canvas.raw.xy.shape[1]) / plan_length(plan, n)
    for k in range(n):
        i = (main + 1 + k) % n
        steps = _FEWEST_SAMPLES + int((corners[e, i].x + corners[e, i].y) * per_length)
        _round(plan, n, i, corners[e, i], wp.vec2i(slot, steps), curve)
        slot += steps + 1
    curve[0] = 0.5 * (curve[1] + curve[slot - 1])  # the start line, halfway along the main straight
    trace(canvas, e, curve, slot)
    finish_normalised(canvas, e)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    samples = (
        _OVERSAMPLING * knobs.host(RawKnobs).num_points + (_FEWEST_SAMPLES + 2) * MOST_VERTICES
    )
    plans = work.buffer(wp.vec4, MOST_VERTICES + 2 * CHAIN)
    corners, canvas = (
        work.buffer(wp.vec4, MOST_VERTICES),
        new_canvas(work, knobs, MOST_VERTICES, samples),
    )
    return [work.job(_circuit, knobs.device(CircuitKnobs), plans, corners, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="circuit",
        help="Straights joined by hairpins, chicanes, esses, sweepers and infield folds.",
        groups=(*LOOP_GROUPS, CircuitKnobs),
        plan=_plan,
    ),
)
