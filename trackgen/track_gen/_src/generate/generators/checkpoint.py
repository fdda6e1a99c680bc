"""The path of a walker that steers from waypoint to waypoint."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    MOST_CONTROL_POINTS,
    Canvas,
    finish_normalised,
    new_canvas,
    ring_anchors,
    trace,
)
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.crossings import self_crossings
from track_gen._src.geometry.loops import after, copy_points, mean_point, perimeter
from track_gen._src.geometry.planar import cross2, heading, left_of

_TRY_STREAMS = 1 << 16


@dataclass(kw_only=True)
class WaypointKnobs(KnobGroup, title="Checkpoint"):
    checkpoint_count: int = knob(
        12,
        "Waypoints.",
        label="Waypoints",
        low=3,
        high=MOST_CONTROL_POINTS,
        slider=(3, 30),
        structural=True,
    )
    checkpoint_radius_min_frac: float = knob(
        0.33,
        "Nearest that a waypoint comes to the middle.",
        label="Inner radius",
        low=0.0,
        below=1.0,
        slider=(0.0, 0.95),
        unit="radii",
        per_env=True,
    )
    checkpoint_angle_jitter: float = knob(
        0.55,
        "How far a waypoint may move round.",
        label="Angular jitter",
        low=0.0,
        high=1.0,
        unit="sectors",
        per_env=True,
    )


@dataclass(kw_only=True)
class WalkerKnobs(KnobGroup, title="Checkpoint"):
    checkpoint_turn_rate: float = knob(
        0.42,
        "Sharpest turn in one step.",
        label="Turn rate",
        low=0.0,
        high=wp.pi,
        slider=(0.03, 1.0),
        unit="rad",
        per_env=True,
    )
    checkpoint_steer_gain: float = knob(
        0.65,
        "Share of the bearing error corrected in one step.",
        label="Steering gain",
        low=0.0,
        slider=(0.02, 1.0),
    )
    checkpoint_lookahead_frac: float = knob(
        0.16,
        "Distance from a waypoint at which the walker turns to the next.",
        label="Look-ahead",
        low=0.0,
        slider=(0.02, 0.6),
        unit="radii",
    )
    checkpoint_best_of_k: int = knob(
        4,
        "Tries at a path that does not cross itself.",
        label="Path tries",
        low=1,
        high=1024,
        slider=(1, 12),
    )
    checkpoint_clip_fallback: bool = knob(
        False,
        "If every try crosses itself, cut the smaller loop off at one crossing.",
        label="Cut off loops",
    )


@wp.func
def _draw_waypoints(
    seed: int, attempt: int, knobs: Values[WaypointKnobs], waypoints_out: wp.array[wp.vec2]
) -> None:
    state = random_stream(seed, SHAPE_STREAM + attempt * _TRY_STREAMS)
    for i in range(knobs.checkpoint_count):
        sector = float(i) + knobs.checkpoint_angle_jitter * wp.randf(state, -1.0, 1.0)
        radius = wp.randf(state, knobs.checkpoint_radius_min_frac, 1.0)
        waypoints_out[i] = heading(wp.tau * sector / float(knobs.checkpoint_count)) * radius


@wp.func
def _steer(
    waypoints: wp.array[wp.vec2],
    count: int,
    knobs: Values[WalkerKnobs],
    n: int,
    turns_out: wp.array[float],
) -> float:
    """Walk `n` steps, the last of them straight home, and return the sum of the turns."""
    stride = perimeter(waypoints, count) / float(n)
    position = waypoints[0]
    facing = wp.normalize(waypoints[1] - position)
    target, total = int(1), float(0.0)
    for i in range(n - 1):
        if wp.length(waypoints[target] - position) < knobs.checkpoint_lookahead_frac:
            target = after(target, count)
        ahead = waypoints[target] - position
        turn = knobs.checkpoint_steer_gain * wp.atan2(cross2(facing, ahead), wp.dot(facing, ahead))
        turn = wp.clamp(turn, -knobs.checkpoint_turn_rate, knobs.checkpoint_turn_rate)
        facing = facing * wp.cos(turn) + left_of(facing) * wp.sin(turn)
        position += facing * stride
        turns_out[i] = turn
        total += turn
    home = waypoints[0] - position
    turns_out[n - 1] = wp.atan2(cross2(facing, home), wp.dot(facing, home))
    return total + turns_out[n - 1]


@wp.func
def _close(turns: wp.array[float], n: int, total: float, path_out: wp.array[wp.vec2]) -> None:
    """Rebuild the path from its turns, bent to turn once and sheared to end where it began."""
    extra = (wp.tau - total) / float(n)
    angle = float(0.0)
    for i in range(n):
        angle += turns[i] + extra
        path_out[i] = heading(angle)
    drift = mean_point(path_out, n)
    position = wp.vec2()
    for i in range(n):
        edge = path_out[i] - drift
        path_out[i] = position
        position += edge


@wp.func
def _clip(path: wp.array[wp.vec2], n: int, edges: wp.vec2i, loop_out: wp.array[wp.vec2]) -> int:
    """Keep the longer of the two loops that meet where these edges cross."""
    i, j = edges[0], edges[1]
    along, across = path[i + 1] - path[i], path[after(j, n)] - path[j]
    fraction = cross2(path[j] - path[i], across) / cross2(along, across)
    loop_out[0] = path[i] + along * wp.clamp(fraction, 0.0, 1.0)
    between = 2 * (j - i) > n
    start, kept = wp.where(between, i + 1, j + 1), wp.where(between, j - i, n - (j - i))
    for k in range(kept):
        loop_out[k + 1] = path[(start + k) % n]
    return kept + 1


@generation_kernel
def _checkpoint(
    first: int,
    active: wp.array[int],
    waypoint_knobs: KnobArray[WaypointKnobs],
    walker_knobs: KnobArray[WalkerKnobs],
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs = walker_knobs[e]
    n = canvas.raw.xy.shape[1]
    waypoints, path, turns = canvas.control.xy[e], canvas.scratch.points[e], canvas.scratch.reals[e]
    fewest = int(1 << 30)
    crossing = wp.vec2i()
    for attempt in range(knobs.checkpoint_best_of_k):
        _draw_waypoints(canvas.seed[e], attempt, waypoint_knobs[e], waypoints)
        total = _steer(waypoints, waypoint_knobs[e].checkpoint_count, knobs, n, turns)
        _close(turns, n, total, path)
        crossings, edges = self_crossings(path, n, fewest, canvas.scratch.indices[e])
        if crossings < fewest:
            fewest = crossings
            crossing = edges
            copy_points(path, n, canvas.raw.xy[e])
        if fewest == 0:
            break
    canvas.raw.count[e] = n
    # Closing the path moves it away from its waypoints, so they are no longer its control points.
    canvas.control.count[e] = 0
    if fewest > 0 and knobs.checkpoint_clip_fallback:
        trace(canvas, e, path, _clip(canvas.raw.xy[e], n, crossing, path))
    finish_normalised(canvas, e)


@generation_kernel
def _waypoints(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    knobs: KnobArray[WaypointKnobs],
    waypoints_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        _draw_waypoints(seed[e], 0, knobs[e], waypoints_out.xy[e])
        waypoints_out.count[e] = knobs[e].checkpoint_count


def _count(knobs: Knobs) -> int:
    return knobs.host(WaypointKnobs).checkpoint_count


def _draw(work: Workspace, knobs: Knobs, waypoints: Loop) -> Step:
    return work.job(_waypoints, work.seed, knobs.device(WaypointKnobs), waypoints)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    canvas = new_canvas(work, knobs, _count(knobs), 0)
    return [work.job(_checkpoint, knobs.device(WaypointKnobs), knobs.device(WalkerKnobs), canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="checkpoint",
        help="The path of a walker that steers from waypoint to waypoint.",
        groups=(*LOOP_GROUPS, WaypointKnobs, WalkerKnobs),
        plan=_plan,
    ),
    ring_anchors("checkpoint", WaypointKnobs, _count, _draw),
)
