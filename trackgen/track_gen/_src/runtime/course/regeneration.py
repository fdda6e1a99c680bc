"""The launches that renew courses and respawn agents."""

from typing import Any

import warp as wp

from track_gen._src.core.execution import CaptureError, LaunchContext
from track_gen._src.runtime.ahead.spares import Spares
from track_gen._src.runtime.components.declaration import listed
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.kernel(enable_backward=False)
def _copy_mask(
    first: int, mask: wp.array[int], mask_out: wp.array[int], any_out: wp.array[int]
) -> None:
    e = first + wp.tid()
    mask_out[e] = wp.where(mask[e] != 0, 1, 0)
    if mask[e] != 0:
        any_out[0] = 1  # every writer stores the same value


@wp.kernel(enable_backward=False)
def _lower(first: int, flag_out: wp.array[int]) -> None:
    flag_out[first] = 0


@wp.kernel(enable_backward=False)
def _count(first: int, mask: wp.array[int], renewals: wp.array[int]) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        renewals[e] = renewals[e] + 1


class Regeneration:
    """Emits the work of a producer and its components, in their order."""

    spares: Spares | None = None
    """If there are any, they stand in for the producer when some envs advance."""

    def __init__(self, producer: Any, components: dict[str, Any]) -> None:
        self._producer, self._components = producer, components
        num_envs, device = producer.layout.num_envs, producer.layout.device
        self.everyone: wp.array[int] = wp.ones(num_envs, int, device)
        # A copy, because the caller's mask may be an array that regeneration rewrites: fail_mask.
        self._mask: wp.array[int] = wp.zeros(num_envs, int, device)
        self._any: wp.array[int] = wp.zeros(1, int, device)
        self._lower = loaded_job(_lower, 1, [self._any], device)
        self._copy = loaded_job(_copy_mask, num_envs, [None, self._mask, self._any], device)
        self.renewals: wp.array[int] = wp.zeros(num_envs, int, device)
        """How often each env has been regenerated, whether or not that changed its course."""
        self._count = loaded_job(_count, num_envs, [None, self.renewals], device)

    def emit(self, ctx: LaunchContext, mask: wp.array[int] | None, advance: bool) -> None:
        if mask is None:
            self._renew(ctx, None, advance)
            return
        self._lower(ctx)
        run_masked(self._copy, ctx, mask)
        emitted = False

        def body() -> None:
            nonlocal emitted
            self._renew(ctx, self._mask, advance)
            emitted = True

        try:
            ctx.skip_unless(self._any, body)
        except RuntimeError as error:
            if not emitted:  # a component's own error, not a refusal of what it recorded
                raise
            raise CaptureError(
                f"on_generate or reset of {listed(self._components)} recorded more than kernels, "
                f"fills and device copies, so it cannot be skipped conditionally: {error}"
            ) from error

    def rehearse(self, ctx: LaunchContext) -> None:
        """Make every launch once, for no env."""
        ctx.fill(self._mask, 0)
        self._renew(ctx, self._mask, advance=True)

    def reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        for component in reversed(self._components.values()):
            component.reset(ctx, mask)

    def _renew(self, ctx: LaunchContext, mask: wp.array[int] | None, advance: bool) -> None:
        if self.spares and advance and mask is not None:
            self.spares.advance(ctx, mask)
        else:
            self._producer.enqueue(ctx, advance=advance, mask=mask)
        run_masked(self._count, ctx, mask)
        for component in self._components.values():
            component.on_generate(ctx, mask)
        self.reset(ctx, self.everyone if mask is None else mask)
