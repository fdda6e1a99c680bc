"""Which envs of a source have a course, and which of them a call is meant for."""

from typing import Any

import warp as wp

from track_gen._src.core.results import HasGeneration, HasValid, Layout
from track_gen._src.core.results.sources import HasTopology
from track_gen._src.core.structs import filled

STATUS = (HasValid, HasGeneration, HasTopology)
"""The protocols that are read wherever a source has them."""


@wp.struct
class Rows:
    """An array that the source lacks is empty."""

    count: wp.array[int]
    valid: wp.array[int]
    generation: wp.array[int]
    open: wp.array[int]
    crossings: wp.array[int]
    stride: int
    agents: int
    """If above 1, so many rows in turn share each course, and kernels ask by row."""


def rows_of(source: object, layout: Layout, agents: int = 1) -> Rows:
    names = "count", "valid", "generation", "open", "crossings"
    arrays = {name: getattr(source, name, None) for name in names}
    if arrays["open"] is None and not layout.closed:
        arrays["open"] = wp.ones(layout.num_envs, int, layout.device)
    rows: Rows = filled(Rows, stride=layout.stride, agents=agents, **arrays)
    return rows


def has_topology(rows: Rows) -> bool:
    """Whether the source can hold anything but plain loops."""
    return rows.open is not None or rows.crossings is not None


def by_env(array: wp.array[Any], layout: Layout) -> Any:
    """A flat per-point array, viewed with one row for each env."""
    return array.reshape((layout.num_envs, array.shape[0] // layout.num_envs))


@wp.func
def selected(mask: wp.array[int], e: int) -> bool:
    """Whether env `e` is set in `mask`. An empty one selects all."""
    if mask.shape[0] == 0:
        return True
    return mask[e] != 0


@wp.func
def course_of(rows: Rows, row: int) -> int:
    if rows.agents > 1:
        return row // rows.agents
    return row


@wp.func
def row_start(rows: Rows, row: int) -> int:
    """Where its course begins in the per-point arrays."""
    return course_of(rows, row) * rows.stride


@wp.func
def live_count(rows: Rows, row: int) -> int:
    """Its course's points, held within the stride; none if that is invalid."""
    e = course_of(rows, row)
    if not selected(rows.valid, e):
        return 0
    if rows.count.shape[0] == 0:
        return rows.stride
    return wp.clamp(rows.count[e], 0, rows.stride)


@wp.func
def loop_count(rows: Rows, e: int) -> int:
    """The same, but none if they are too few for a loop."""
    n = live_count(rows, e)
    return wp.where(n < 3, 0, n)


@wp.func
def generation_of(rows: Rows, e: int) -> int:
    if rows.generation.shape[0] == 0:
        return 0
    return rows.generation[e]


@wp.func
def is_open(rows: Rows, e: int) -> bool:
    if rows.open.shape[0] == 0:
        return False
    return rows.open[e] != 0


@wp.func
def crosses_itself(rows: Rows, e: int) -> bool:
    if rows.crossings.shape[0] == 0:
        return False
    return rows.crossings[e] > 0


@wp.func
def is_plain_loop(rows: Rows, row: int) -> bool:
    """Whether its road is closed, and never crosses itself."""
    return not (is_open(rows, row) or crosses_itself(rows, row))


@wp.func
def nowhere() -> wp.vec3:
    return wp.vec3(wp.nan, wp.nan, wp.nan)
