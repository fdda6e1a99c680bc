"""A kernel launch that is prepared once, repeated cheaply, and shared between CPU cores."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution.context import LaunchContext
from track_gen._src.core.execution.threads import get_num_threads, run_together
from track_gen._src.core.warp_internals import direct_call

# Less work than this does not repay waking a thread.
_SECONDS_PER_THREAD = 400e-6
# A cheap masked run must not make the next full one look cheap.
_COST_MEMORY = 0.9
WARP = 32
"""The threads that a GPU runs in step, and so the smallest block that wastes none."""
_USUAL_BLOCK = 256
_blocks: dict[str, int] = {}


def set_block_size(module: str, threads: int) -> None:
    """Choose a GPU's block for the jobs of a module, which Warp compiles anew for each size.

    A block runs on one multiprocessor, so kernels with few, long threads want small ones.
    """
    _blocks[module] = threads


def block_size(module: wp.Module, device: wp.Device) -> int:
    return 1 if device.is_cpu else _blocks.get(module.name, _USUAL_BLOCK)


def lanes_on(device: wp.Device) -> int:
    """How many threads share a course, where the order of the work does not matter."""
    return 1 if device.is_cpu else WARP


class Job:
    """`kernel` over `items` independent items, on fixed arguments.

    The kernel's first parameter is `first: int`, which `args` leaves out, and its item is
    `first + wp.tid()`. Items must not write to the same memory: CPU atomics are not atomic.
    """

    def __init__(
        self, kernel: wp.Kernel, items: int, args: Sequence[Any], device: wp.Device
    ) -> None:
        self._kernel, self._items, self._args, self._device = kernel, items, list(args), device
        self._whole: wp.Launch | None = None
        self._direct: Callable[[], None] | None = None
        self._parts: list[wp.Launch] = []
        self._seconds = math.inf

    def load(self) -> wp.Launch:
        """Compile or load the kernel now, so that a later call can be captured."""
        if self._whole is None:
            self._whole = self._record()
        return self._whole

    def set_arg(self, index: int, value: object) -> None:
        """Replace `args[index]`."""
        if value is not self._args[index]:
            self._args[index] = value
            if not (value is None or isinstance(value, wp.array)):
                self._direct = None
            for launch in [self._whole, *self._parts]:
                if launch is not None:
                    launch.set_param_at_index(index + 1, value)

    def __call__(self, ctx: LaunchContext) -> None:
        """Launch it. On the CPU, threads share it if its last runs took long enough."""
        whole = self._whole or self.load()
        if self._items < 1 or not self._device.is_cpu or self._device.is_capturing:
            whole.launch(ctx.stream)
            return
        run = self._direct = self._direct or direct_call(whole)
        if self._items == 1:
            run()
            return
        worth = int(min(self._seconds / _SECONDS_PER_THREAD, self._items))
        threads = min(worth, get_num_threads()) if worth > 1 else 1
        if threads > 1:
            spent = self._share(threads, least=math.ceil(self._items / worth))
        else:
            spent = _timed(run)
        known = 0.0 if math.isinf(self._seconds) else _COST_MEMORY * self._seconds
        self._seconds = max(spent, known)

    def _record(self) -> wp.Launch:
        args, block = [0, *self._args], block_size(self._kernel.module, self._device)
        launch: wp.Launch = wp.launch(
            self._kernel, self._items, args, device=self._device, record_cmd=True, block_dim=block
        )
        return launch

    def _share(self, threads: int, least: int) -> float:
        """Returns the time inside launches. With the waits, sharing would justify itself."""
        self._parts += [self._record() for _ in range(threads - len(self._parts))]
        # Ever smaller slices: few launches, yet uneven items leave no thread idle for long.
        slices: deque[tuple[int, int]] = deque()
        first = 0
        while (left := self._items - first) > 0:
            slices.append((first, min(left, max(least, left // (2 * threads)))))
            first += slices[-1][1]

        times: list[float] = []

        def work(thread: int) -> None:
            launch = self._parts[thread]
            try:
                while True:
                    start, count = slices.popleft()
                    launch.set_dim(count)
                    launch.set_param_at_index(0, start)
                    times.append(_timed(launch.launch))
            except IndexError:
                return
            finally:
                slices.clear()  # on Ctrl+C the other threads stop too

        run_together(work, threads)
        return sum(times)


def _timed(launch: Callable[[], object]) -> float:
    start = time.perf_counter()
    launch()
    return time.perf_counter() - start
