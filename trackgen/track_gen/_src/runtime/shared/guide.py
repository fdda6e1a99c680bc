"""The centerline that a road's checkpoints lie on, and an agent's place along it.

The planes that halve the line's corners cut space into one cell for each segment. A place within a
cell is the ratio of the distances to its two planes. Unlike the nearest point, that neither jumps
on the inside of a bend nor stands still on the outside.
"""

from typing import Any

import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.tree import Ring, direction_at, nearest_in_plan, plan_gap
from track_gen._src.runtime.shared.index import Rings

_ON_ROAD = 0.55
"""How far from the centerline the road may reach, as a share of its width."""


@wp.struct
class Guide:
    """A road's centerline, with its widths and with each checkpoint's segment plus fraction.

    Without a road, `centers.points` holds the checkpoints and everything else is empty.
    """

    centers: Rings
    width: wp.array2d[float]
    place: wp.array2d[float]


def copy_of(struct: Any) -> Any:
    """A struct of arrays and such structs, with every array cloned."""
    members = {name: getattr(struct, name) for name in struct._cls.vars}
    copies = {n: wp.clone(m) if isinstance(m, wp.array) else copy_of(m) for n, m in members.items()}
    return filled(struct._cls, **copies)


@wp.struct
class Mark:
    """`fraction` along `segment`, whose start is `behind` from where the count began."""

    segment: int
    fraction: float
    behind: wp.float64


@wp.func
def is_road(guide: Guide) -> bool:
    return guide.width.shape[0] > 0


@wp.func
def _span(line: Ring, i: int) -> float:
    return wp.length(line.points[after(i, line.n)] - line.points[i])


@wp.func
def _past_corner(line: Ring, i: int, point: wp.vec3) -> float:
    into = wp.normalize(plan(direction_at(line.points, line.n, i, -1)))
    onward = wp.normalize(plan(direction_at(line.points, line.n, i, 1)))
    return wp.dot(plan(point - line.points[i]), wp.normalize(into + onward))


@wp.func
def travelled(line: Ring, mark: Mark) -> wp.float64:
    return mark.behind + wp.float64(mark.fraction * _span(line, mark.segment))


@wp.func
def follow(line: Ring, mark: Mark, point: wp.vec3) -> Mark:
    """Move from cell to cell until one holds `point`."""
    i, behind = wp.min(mark.segment, line.n - 1), wp.float64(mark.behind)
    rear = _past_corner(line, i, point)
    front = _past_corner(line, after(i, line.n), point)
    moves = int(0)
    while front >= 0.0 and rear >= 0.0 and moves < line.n:
        behind += wp.float64(_span(line, i))
        i = after(i, line.n)
        rear = float(front)
        front = _past_corner(line, after(i, line.n), point)
        moves += 1
    while rear < 0.0 and front <= 0.0 and moves < line.n:
        i = before(i, line.n)
        behind -= wp.float64(_span(line, i))
        front = float(rear)  # a copy: Warp would read the name after it has changed
        rear = _past_corner(line, i, point)
        moves += 1
    moved = Mark()
    moved.segment = i
    moved.behind = behind
    moved.fraction = wp.clamp(rear / (rear - front), 0.0, 1.0)
    # Beyond the centre of a bend the planes have changed order, and tell nothing.
    if moves >= line.n or not (rear >= 0.0 and front <= 0.0 and rear > front):
        moved.segment = wp.min(mark.segment, line.n - 1)
        moved.behind = mark.behind
        moved.fraction = mark.fraction
    return moved


@wp.func
def beside(guide: Guide, line: Ring, e: int, i: int, point: wp.vec3) -> bool:
    """Whether `point` is on the road at segment `i`."""
    j = after(i, line.n)
    reach = _ON_ROAD * wp.max(guide.width[e, i], guide.width[e, j])
    return plan_gap(plan(point), line.points[i], line.points[j]) <= reach


@wp.func
def locate(line: Ring, point: wp.vec3, distance: wp.float64) -> Mark:
    """Find `point` afresh, and count on from `distance` there."""
    i, _gap = nearest_in_plan(line, plan(point), wp.inf, 0.0)
    mark = Mark()
    mark.segment = wp.max(i, 0)
    mark = follow(line, mark, point)
    mark.behind = distance - wp.float64(mark.fraction * _span(line, mark.segment))
    return mark


@wp.func
def first_beyond(guide: Guide, e: int, checkpoints: int, mark: Mark) -> int:
    """The first checkpoint that lies further along the line than `mark`."""
    for k in range(checkpoints):
        if guide.place[e, k] > float(mark.segment) + mark.fraction:
            return k
    return 0
