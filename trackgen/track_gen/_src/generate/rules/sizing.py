"""The first step toward the rules: turn and resize the raw loop, and choose its start line."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import LAP_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.common import RawKnobs
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.rules.knobs import (
    LAP_PER_ROOM,
    LAP_PER_START,
    ROOMY_LAP,
    FitKnobs,
    RuleKnobs,
    given,
    half_room,
    lap_limits,
)
from track_gen._src.generate.stages.resample import Sampling, sampling_of, spacing_of
from track_gen._src.geometry.loops import bounding_box, edges_within, perimeter, reverse_points
from track_gen._src.geometry.planar import cross2, heading
from track_gen._src.geometry.splines import b_spline_at

_TURNS_TRIED = 24
_MOST_SQUEEZE = 1.5  # of one axis against the other, to use a rectangle


@wp.struct
class Rules:
    rules: KnobArray[RuleKnobs]
    fit: KnobArray[FitKnobs]


def rules_of(knobs: Knobs) -> Rules:
    rules: Rules = filled(Rules, rules=knobs.device(RuleKnobs), fit=knobs.device(FitKnobs))
    return rules


@wp.func
def _in_frame(point: wp.vec2, axis: wp.vec2) -> wp.vec2:
    return wp.vec2(wp.dot(axis, point), cross2(axis, point))


@wp.func
def _best_axis(points: wp.array[wp.vec2], n: int, room: wp.vec2) -> wp.vec2:
    """The x axis with which the loop can be largest in the room."""
    best, largest = wp.vec2(1.0, 0.0), float(0.0)
    for k in range(wp.where(n > 0, _TURNS_TRIED, 0)):
        axis = heading(wp.pi * float(k) / float(_TURNS_TRIED))
        low, high = wp.vec2(wp.inf), wp.vec2(-wp.inf)
        for i in range(0, n, 1 + n // 128):
            low = wp.min(low, _in_frame(points[i], axis))
            high = wp.max(high, _in_frame(points[i], axis))
        zoom = wp.min(room.x / (high.x - low.x), room.y / (high.y - low.y))
        if zoom > largest:
            best = axis
            largest = zoom
    return best


@wp.struct
class Placement:
    axis: wp.vec2
    origin: wp.vec2
    zoom: wp.vec2


@wp.func
def place(points: wp.array[wp.vec2], n: int, placement: Placement) -> None:
    for i in range(n):
        points[i] = wp.cw_mul(
            _in_frame(points[i], placement.axis) - placement.origin, placement.zoom
        )


@wp.func
def fill_room(points: wp.array[wp.vec2], n: int, room: wp.vec2) -> Placement:
    """Turn, centre and stretch the points to fill a room with those half sides."""
    placement = Placement()
    placement.axis = _best_axis(points, n, room)
    placement.zoom = wp.vec2(1.0)
    place(points, n, placement)
    low, high = bounding_box(points, n)
    zoom = wp.cw_div(2.0 * room, wp.max(high - low, 1.0e-6 * wp.vec2(wp.length(high - low))))
    placement.origin = 0.5 * (low + high)
    placement.zoom = wp.min(zoom, wp.vec2(_MOST_SQUEEZE * wp.min(zoom.x, zoom.y)))
    for i in range(n):
        points[i] = wp.cw_mul(points[i] - placement.origin, placement.zoom)
    return placement


@wp.func
def _lap_within(limits: wp.vec2, lap: float, seed: int) -> float:
    """A lap outside the limits is drawn anew, so that a batch does not pile up at one of them."""
    inset = wp.min(0.02 * lap, 0.25 * (limits.y - limits.x))
    if lap > limits.x + inset and lap < limits.y - inset:
        return lap
    low, high = float(limits.x), wp.min(limits.y, 2.5 * limits.x)
    if lap >= limits.y - inset:
        low = wp.max(limits.x, 0.8 * limits.y)
        high = limits.y
    state = random_stream(seed, LAP_STREAM)
    return wp.lerp(low, high, wp.randf(state, 0.04, 0.96))


@wp.func
def start_at(points: wp.array[wp.vec2], n: int, index: int) -> None:
    reverse_points(points, n, 0, index - 1)
    reverse_points(points, n, index, n - 1)
    reverse_points(points, n, 0, n - 1)


@wp.func
def start_on_straightest(points: wp.array[wp.vec2], n: int, span: int) -> None:
    """Make point 0 the middle of the `span` edges whose ends are furthest apart."""
    middle = int(0)
    longest = 1.002 * wp.length(points[span // 2] - points[n - span // 2])
    for i in range(1, n):
        chord = wp.length(points[(i + span // 2) % n] - points[(i + n - span // 2) % n])
        if chord > longest:
            middle = i
            longest = chord
    start_at(points, n, middle)


@generation_kernel
def _resize(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    all_rules: Rules,
    sampling: Sampling,
    control: Loop,
    raw: Loop,
    loop_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    rules, points, n = all_rules.rules[e], raw.xy[e], raw.count[e]
    lap = perimeter(points, n)
    loop_out.count[e] = 0
    if not (lap > 0.0 and wp.isfinite(lap)):
        return
    half_width = sampling.width[e].half_width * (1.0 + sampling.width[e].width_variation)
    radius = wp.max(
        given(rules.min_corner_radius, 0.0), half_width + 0.5 * given(rules.min_gap, 0.0)
    )
    start, room = given(rules.start_straight, 0.0), half_room(all_rules.fit[e])
    roomy = wp.max(ROOMY_LAP * radius, LAP_PER_START * start)
    limits = lap_limits(rules)
    wanted = _lap_within(limits, wp.max(lap, roomy), seed[e])

    placement = Placement()
    placement.axis = wp.vec2(1.0, 0.0)
    placement.zoom = wp.vec2(1.0)
    zoom = wanted / lap
    if wp.min(room.x, room.y) < wp.inf:
        placement = fill_room(points, n, wp.max(room - wp.vec2(1.1 * half_width), wp.vec2(radius)))
        full = perimeter(points, n)
        sides = wp.where(room.x + room.y < wp.inf, room.x + room.y, 2.0 * wp.min(room.x, room.y))
        wanted = wp.where(limits.y < wp.inf, wanted, 0.95 * LAP_PER_ROOM * 2.0 * sides)
        # A lap that is too long for the room buckles against its walls when it is relaxed.
        zoom = wp.max(wp.min(wanted, full), wp.min(wanted, 1.02 * limits.x)) / full
        lap = full
    for i in range(n):
        points[i] = points[i] * zoom
    if control.count.shape[0] > 0:
        placement.zoom = placement.zoom * zoom
        place(control.xy[e], control.count[e], placement)
    lap *= zoom
    if start > 0.0:
        span = edges_within(start + 5.0 * radius, float(n) / lap, n // 3)
        start_on_straightest(points, n, wp.max(span, 2))

    # A long lap has more points than its raw loop, whose corners would show as kinks.
    count = wp.max(edges_within(lap, 1.0 / spacing_of(sampling, e), loop_out.xy.shape[1]), n)
    for i in range(count):
        loop_out.xy[e, i] = b_spline_at(points, n, float(i) * float(n) / float(count))
    loop_out.count[e] = count


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    raw, sampling = work.loop, sampling_of(work, knobs)
    work.loop = work.new_loop(max(work.n_max, knobs.host(RawKnobs).num_points))
    lines = work.control or Loop(), raw, work.loop
    return [work.job(_resize, work.seed, rules_of(knobs), sampling, *lines)]


STAGES = (
    Stage(
        kind="resize",
        name="rules",
        help="Turns and resizes the loop toward the rules, and picks its start line.",
        plan=_plan,
    ),
)
