"""Who is on the course, and who ran into whom."""

import warp as wp


@wp.struct
class Traffic:
    """The arrays have a row for each agent."""

    agents: int
    present: wp.array[int]
    """One that is present and does not move is a fixed obstacle."""
    hit: wp.array[int]
    hit_by: wp.array[int]
    crash: wp.array[int]
    """One value: what `state.contact` becomes after a meeting, or -1 to leave it."""


@wp.func
def _blame(traffic: Traffic, striker: int, struck: int) -> None:
    if traffic.hit[striker] < 0:
        traffic.hit[striker] = struck % traffic.agents
    if traffic.hit_by[struck] < 0:
        traffic.hit_by[struck] = striker % traffic.agents


@wp.func
def note_meeting(traffic: Traffic, a: int, b: int, towards_b: float, towards_a: float) -> None:
    """The faster towards the other hit it. So did the other, if it came at least half as fast."""
    if towards_b >= wp.min(towards_a, 0.5 * towards_a):
        _blame(traffic, a, b)
    if towards_a >= wp.min(towards_b, 0.5 * towards_b):
        _blame(traffic, b, a)


@wp.func
def contact_of(traffic: Traffic, row: int, solid: int) -> int:
    """What it ran into, given the `solid` that it did, or -1."""
    met = traffic.hit[row] >= 0 or traffic.hit_by[row] >= 0
    return wp.where(met and solid < 0, traffic.crash[0], solid)
