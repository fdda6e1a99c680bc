"""A lap as a belt round pulleys: each pulley is a corner, and the belt between two a straight.

A change to one pulley moves only the road beside it, so only that is checked again.
"""

import warp as wp

from track_gen._src.generate.venue.floor import Floor, probe
from track_gen._src.geometry.loops import after, before, edges_within
from track_gen._src.geometry.planar import cross2, left_of, plan

MOST_PULLEYS = 64
_LEAST_SWEEP, _MOST_SWEEP = 0.3, 4.0  # radians
_PITCH = 0.45  # of the points that find stretches too close, in gaps
_BETWEEN_POINTS = 1.05


@wp.struct
class Pulley:
    center: wp.vec2
    radius: float
    """Positive in a left turn."""
    moved: int
    sweep: float
    """The angle that the road turns round it."""
    onward: wp.vec2
    """The direction of the straight that leaves it."""
    run: float
    """The length of that straight."""


@wp.func
def pulley(center: wp.vec2, radius: float) -> Pulley:
    made = Pulley()
    made.center = center
    made.radius = radius
    made.moved = 1
    return made


@wp.func
def _turned(direction: wp.vec2, angle: float) -> wp.vec2:
    return direction * wp.cos(angle) + left_of(direction) * wp.sin(angle)


@wp.func
def on_arc(corner: Pulley, back: float) -> wp.vec2:
    """The point of the road that lies `back` metres before the corner's end."""
    return corner.center - left_of(_turned(corner.onward, -back / corner.radius)) * corner.radius


@wp.func
def exit_of(corner: Pulley) -> wp.vec2:
    return corner.center - left_of(corner.onward) * corner.radius


@wp.func
def arc_length(corner: Pulley) -> float:
    return corner.sweep * wp.abs(corner.radius)


@wp.func
def apex_of(corner: Pulley) -> wp.vec2:
    return on_arc(corner, 0.5 * arc_length(corner))


@wp.func
def insert(belt: wp.array[Pulley], n: int, index: int, new: Pulley) -> int:
    for i in range(n, index, -1):
        belt[i] = belt[i - 1]
    belt[index] = new
    return n + 1


@wp.func
def remove(belt: wp.array[Pulley], n: int, index: int) -> int:
    for i in range(index, n - 1):
        belt[i] = belt[i + 1]
    following = belt[index % (n - 1)]
    belt[index % (n - 1)] = pulley(following.center, following.radius)
    return n - 1


@wp.func
def _straight_moved(belt: wp.array[Pulley], n: int, i: int) -> bool:
    return belt[i].moved + belt[after(i, n)].moved > 0


@wp.func
def _arc_moved(belt: wp.array[Pulley], n: int, i: int) -> bool:
    return belt[before(i, n)].moved + belt[i].moved + belt[after(i, n)].moved > 0


@wp.func
def tighten(belt: wp.array[Pulley], n: int) -> int:
    """Work out the straights and sweeps. Returns a pulley that the belt cannot follow, or -1."""
    for i in range(n):
        if _straight_moved(belt, n, i):
            here = belt[i]
            following = belt[after(i, n)]
            offset, step = following.center - here.center, following.radius - here.radius
            square = wp.length_sq(offset)
            if not square > 1.01 * step * step:
                return wp.where(here.moved == 0, i, after(i, n))
            here.run = wp.sqrt(square - step * step)
            here.onward = (offset * here.run - left_of(offset) * step) / square
            belt[i] = here
    for i in range(n):
        if _arc_moved(belt, n, i):
            here = belt[i]
            last = belt[before(i, n)]
            turn = wp.atan2(cross2(last.onward, here.onward), wp.dot(last.onward, here.onward))
            turn *= wp.sign(here.radius)
            here.sweep = wp.where(turn < 0.0, turn + wp.tau, turn)
            if here.sweep < _LEAST_SWEEP or here.sweep > _MOST_SWEEP:
                return i
            belt[i] = here
    return -1


@wp.func
def clears_walls(floor: Floor, belt: wp.array[Pulley], n: int, clearance: float) -> bool:
    for i in range(n):
        corner = belt[i]
        if _arc_moved(belt, n, i):
            along = wp.where(_straight_moved(belt, n, i), corner.run, 0.0)
            start, end = exit_of(corner), -arc_length(corner)
            while along > end:  # backward, with the corner's end at 0
                point = start + corner.onward * along
                if along < 0.0:
                    point = on_arc(corner, -along)
                lack, step = probe(floor, point, clearance)
                if lack > 0.0:
                    return False
                along -= step
    return True


@wp.func
def trace(
    belt: wp.array[Pulley], n: int, pitch: float, count: int, lead: float, out: wp.array[wp.vec3]
) -> None:
    """Points from `lead` metres before the first corner, with a z of 1 where the road has moved."""
    k, along = int(0), belt[n - 1].run - lead
    for step in range(n + 1):
        i = (step + n - 1) % n
        corner = belt[i]
        start, arc_moved = exit_of(corner), float(_arc_moved(belt, n, i))
        straight_moved = float(_straight_moved(belt, n, i))
        if step > 0:
            along -= arc_length(corner)
        while k < count and (along < corner.run or step == n):
            point = start + corner.onward * along
            if along < 0.0:
                point = on_arc(corner, -along)
            out[k] = wp.vec3(point.x, point.y, wp.where(along < 0.0, arc_moved, straight_moved))
            along += pitch
            k += 1
        along -= corner.run


@wp.func
def keeps_gap(
    belt: wp.array[Pulley], n: int, lap: float, gap: float, points: wp.array[wp.vec3]
) -> bool:
    """Whether different stretches are `gap` apart. No radius may be under 0.54 gaps."""
    count = edges_within(lap, 1.0 / (_PITCH * gap), points.shape[0] - 1) + 1
    pitch = lap / float(count)
    trace(belt, n, pitch, count, 0.0, points)
    least, per_point = _BETWEEN_POINTS * gap, 1.0 / pitch
    half_turn = edges_within(0.5 * wp.pi * least, per_point, count) + 1
    for middle in range(1, count + 1, 3):  # three points share one search
        i = wp.min(middle, count - 2)
        k = wp.where(
            points[i - 1].z + points[i].z + points[i + 1].z > 0.0, half_turn - 1, count + 1
        )
        here = plan(points[i])
        while k <= count - half_turn + 1:
            other = plan(points[wp.where(i + k < count, i + k, i + k - count)])
            spare = wp.length(other - here) - least - pitch
            if spare < 0.0:
                for side in range(-1, 2):
                    if k - side >= half_turn and k - side <= count - half_turn:
                        if wp.length_sq(other - plan(points[i + side])) < least * least:
                            return False
            k += 1 + int(wp.max(spare, 0.0) * per_point)
    return True
