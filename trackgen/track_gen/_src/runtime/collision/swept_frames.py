"""A sphere that moves in a straight line among gate frames."""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.tree import space_gap
from track_gen._src.runtime.collision.sweeps import Sweep, Trail, move_to, no_touch, report
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import live_count

_MOST_STEPS = 40


@wp.func
def _touch_bar(start: wp.vec3, shift: wp.vec3, half: wp.vec3, radius: float) -> float:
    """When the sphere first touches a box about the origin, by steps to its tangent planes."""
    time = float(0.0)
    tolerance = 1.0e-6 * (wp.length(start) + wp.length(shift))
    for _ in range(_MOST_STEPS):
        x = start + shift * time
        apart = x - wp.min(wp.max(x, -half), half)
        gap = wp.length(apart) - radius
        if gap <= tolerance:
            break
        closing = -wp.dot(shift, wp.normalize(apart))
        if gap - tolerance > closing * (1.0 - time):
            return wp.inf
        time = wp.min(time + gap / closing, 1.0)
    return time


@wp.kernel(enable_backward=False)
def sweep_frames(
    first: int,
    position: wp.array[wp.vec3],
    gates: OnDevice[GateSequence],
    radius: float,
    bars: wp.vec2,
    trail: Trail,
    out: OnDevice[Sweep],
) -> None:
    e = first + wp.tid()
    end = position[e]
    before, touch = move_to(trail, e, end, wp.vec2(), wp.isfinite(end)), no_touch()
    for gate in range(wp.where(before.known != 0, live_count(trail.rows, e), 0)):
        i = e * trail.rows.stride + gate
        centre, forward, opening = gates.position[i], gates.forward[i], gates.half_size[i]
        reach = radius + 1.5 * (opening + bars.x) + bars.y
        if space_gap(centre, before.position, end) <= reach and wp.isfinite(forward):
            side = gates.left[i] - gates.right[i]
            if wp.length_sq(side) == 0.0:
                side = wp.cross(wp.vec3(0.0, 0.0, 1.0), forward)
            side = wp.normalize(side)
            axes = wp.matrix_from_rows(forward, side, wp.cross(forward, side))
            start, shift = axes @ (before.position - centre), axes @ (end - before.position)
            for bar in range(4):
                middle, half = wp.vec3(), wp.vec3(0.5 * bars.y, opening + bars.x, opening + bars.x)
                middle[1 + bar // 2] = (opening + 0.5 * bars.x) * wp.where(bar % 2 == 0, 1.0, -1.0)
                half[1 + bar // 2] = 0.5 * bars.x
                time = _touch_bar(start - middle, shift, half, radius)
                if time < touch.time:
                    on_bar = wp.min(wp.max(start + shift * time - middle, -half), half)
                    touch.time = time
                    touch.point = centre + (middle + on_bar) @ axes
                    touch.index = gate
    report(out, e, touch)
