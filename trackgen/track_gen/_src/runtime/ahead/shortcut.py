"""Work that follows from a course, such as its scene, taken from a spare that has had it done."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.runtime.ahead.spares import Ring, Spares, paired, slot_of
from track_gen._src.runtime.shared.copies import Pairs, row_comparison, row_copy
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.kernel(enable_backward=False)
def _look_up(first: int, ring: Ring, slots_out: wp.array[int], missed_out: wp.array[int]) -> None:
    e = first + wp.tid()
    slots_out[e] = slot_of(ring, e, ring.epoch[e])
    missed_out[e] = 0


@wp.kernel(enable_backward=False)
def _sort_out(
    first: int,
    mask: wp.array[int],
    missed: wp.array[int],
    found_out: wp.array[int],
    due_out: wp.array[int],
) -> None:
    e = first + wp.tid()
    found_out[e] = wp.where(mask[e] != 0 and missed[e] == 0, 1, 0)
    if missed[e] != 0 and due_out.shape[0] > 0:
        due_out[0] = 1  # every writer stores the same value


class Shortcut:
    """Copies a spare's `outputs` to an env whose course and `inputs` have the very same bits.

    Args:
        mends: Whether a miss calls for a refill, because that foresees the inputs afresh.
    """

    def __init__(
        self, spares: Spares, outputs: Pairs, inputs: Pairs = (), mends: bool = False
    ) -> None:
        count, device = len(spares.ring.epoch), spares.ring.epoch.device
        slots, self._found = (wp.zeros(count, int, device) for _ in range(2))
        self._missed: wp.array[int] = wp.zeros(count, int, device)
        inputs = [*paired(spares.live, spares.result), *inputs]
        self._look_up = loaded_job(_look_up, count, [spares.ring, slots, self._missed], device)
        self._compare = row_comparison(inputs, slots, spares.size, self._missed)
        args = [None, self._missed, self._found, spares.ring.due if mends else None]
        self._sort_out = loaded_job(_sort_out, count, args, device)
        self._copy = row_copy(outputs, slots, spares.size)

    def take(self, ctx: LaunchContext, mask: wp.array[int]) -> wp.array[int]:
        """Serve the envs in `mask` that it can, and return the mask of the others."""
        self._look_up(ctx)
        run_masked(self._compare, ctx, mask)
        run_masked(self._sort_out, ctx, mask)
        run_masked(self._copy, ctx, self._found)
        return self._missed
