"""What a pilot in a race knows of the field."""

import warp as wp

_QUICKER = 1.005


@wp.struct
class Rivals:
    """The arrays have a row for each agent."""

    agents: int
    learners: int
    """So many agents of each race, from the first on, are not this pilot's, and may do anything."""
    present: wp.array[int]
    racing: wp.array[int]
    paces: wp.array[float]


@wp.func
def first_of_race(rivals: Rivals, row: int) -> int:
    return row - row % rivals.agents


@wp.func
def cooperates(rivals: Rivals, row: int) -> bool:
    return row % rivals.agents >= rivals.learners and rivals.racing[row] != 0


@wp.func
def is_quicker(rivals: Rivals, row: int, other: int) -> bool:
    return rivals.paces[row] > _QUICKER * rivals.paces[other]
