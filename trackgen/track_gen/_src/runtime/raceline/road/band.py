"""Symmetric positive definite equations on a ring, in which each unknown is tied to its neighbours.

Such a matrix is a band, but for the corners that close the ring. Its last rows are stored whole,
so that elimination fills in nothing else, and takes time in proportion to the size. The numbers
are doubles, since a long straight bends under almost no force.
"""

from typing import Any

import warp as wp

REACH = 6
"""No two unknowns that are further apart than this are tied."""
_LAST, VALUE = REACH + 1, 2 * REACH + 1
Column: Any = wp.types.vector(VALUE + 1, wp.float64)
"""The diagonal and the band below it, the last rows from `_LAST` on, and the right side."""
_NEGLIGIBLE = wp.float64(1.0e-40)


@wp.func
def add(columns: wp.array[Column], size: int, i: int, j: int, amount: wp.float64) -> None:
    """To the elements at `i`, `j` and at `j`, `i`."""
    column, row, tail = wp.min(i, j), wp.max(i, j), size - REACH
    slot = wp.where(row >= tail and column < tail, _LAST + row - tail, row - column)
    columns[column][slot] = columns[column][slot] + amount


@wp.func
def add_to_right_side(columns: wp.array[Column], i: int, amount: wp.float64) -> None:
    columns[i][VALUE] = columns[i][VALUE] + amount


@wp.func
def solve(columns: wp.array[Column], size: int) -> None:
    """Replace each right side with its unknown. `REACH` columns of zeros must follow the last."""
    tail = size - REACH
    for j in range(size):
        own = Column(columns[j])
        scaled = own * (wp.float64(1.0) / own[0])
        for a in range(_LAST, VALUE):
            if wp.abs(scaled[a]) < _NEGLIGIBLE:  # these ties fade, and denormal numbers are slow
                own[a] = wp.float64(0.0)
                scaled[a] = wp.float64(0.0)
        for a in range(REACH):
            later = Column(columns[j + a + 1])
            for b in range(a, REACH):
                later[b - a] = later[b - a] - scaled[a + 1] * own[b + 1]
            for b in range(_LAST, VALUE + 1):
                later[b] = later[b] - scaled[a + 1] * own[b]
            columns[j + a + 1] = later
            corner = Column(columns[tail + a])
            for b in range(a, REACH):
                corner[b - a] = corner[b - a] - scaled[_LAST + a] * own[_LAST + b]
            corner[VALUE] = corner[VALUE] - scaled[_LAST + a] * own[VALUE]
            columns[tail + a] = corner
        columns[j] = scaled
    for j in range(size - 1, -1, -1):
        own = Column(columns[j])
        value = wp.float64(own[VALUE])
        for a in range(REACH):
            value -= (
                own[a + 1] * columns[j + a + 1][VALUE] + own[_LAST + a] * columns[tail + a][VALUE]
            )
        columns[j][VALUE] = value
