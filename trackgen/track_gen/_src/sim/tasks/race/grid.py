"""What the grids of cars and of drones have in common."""

import warp as wp

from track_gen._src.sim.tasks.race.rules import Field


@wp.func
def draw_order(
    field: Field, start: int, state: wp.uint32, backwards: bool, order: wp.array[int]
) -> None:
    """Fill ``order[start:]`` with the rows of one race, from the pole on, or `backwards`."""
    rng, reverse = wp.uint32(state), int(backwards) != int(field.rules[0].reverse_grid)
    for slot in range(field.agents):
        swap = wp.where(int(field.rules[0].shuffle_grid) != 0, wp.randi(rng, 0, slot + 1), slot)
        order[start + slot] = order[start + swap]
        order[start + swap] = start + wp.where(reverse, field.agents - 1 - slot, slot)


@wp.func
def block_together(field: Field, start: int) -> None:
    """If one has no room to start, none starts."""
    blocked, episodes = int(0), field.episodes
    for row in range(start, start + field.agents):
        blocked = blocked | episodes.current[row].blocked
    for row in range(start, start + field.agents):
        episodes.current[row].blocked = blocked
