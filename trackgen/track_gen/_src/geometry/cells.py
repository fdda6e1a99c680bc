"""A road as a row of cells, each of which lies between two cross-sections.

An open road's first and last cell are its run-offs. Collision and the solids share these corners.
"""

import warp as wp

from track_gen._src.geometry.road import Road, run_off


@wp.func
def cell_count(road: Road) -> int:
    """A cell lies between two cross-sections. An open road's first and last are its run-offs."""
    return wp.where(road.open and road.n > 0, road.n + 1, road.n)


@wp.func
def section_of(road: Road, k: int) -> int:
    """The point of the road that cell `k` starts at, or is the run-off of."""
    if road.open:
        return wp.clamp(k - 1, 0, road.n - 1)
    return wp.where(k < road.n, k, 0)


@wp.func
def moved_out(road: Road, k: int, point: wp.vec3) -> wp.vec3:
    """A point of `section_of(k)`, moved to the start of cell `k`."""
    if road.open and (k == 0 or k > road.n):
        return point + run_off(road, section_of(road, k))
    return point


@wp.func
def edge_of(road: Road, k: int) -> tuple[wp.vec3, wp.vec3]:
    """The inner and the outer corner at which cell `k` starts."""
    i = section_of(road, k)
    return moved_out(road, k, road.inner[i]), moved_out(road, k, road.outer[i])
