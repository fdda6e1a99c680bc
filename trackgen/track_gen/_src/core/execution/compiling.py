"""Compiling for the CPU on several cores, which shortens the first start."""

from collections import deque
from collections.abc import Iterable

import warp as wp

from track_gen._src.core.execution.threads import get_num_threads, run_together

# Each thread first parses Warp's headers, which takes as long as several of our modules.
_MODULES_PER_THREAD = 3


def compile_together(kernels: Iterable[wp.Kernel], device: wp.Device) -> None:
    """Load the kernels' modules now if threads would pay. Otherwise each loads at its launch."""
    modules = dict.fromkeys(kernel.module for kernel in kernels)
    waiting = deque(module for module in modules if not module.execs)
    threads = min(get_num_threads(), len(waiting) // _MODULES_PER_THREAD)
    if device.is_cuda or threads < 2:
        return

    def work(_thread: int) -> None:
        try:
            while True:
                try:
                    module = waiting.popleft()
                except IndexError:
                    return
                wp.force_load(device, [module], max_workers=1)
        finally:
            waiting.clear()  # on an error or Ctrl+C the other threads stop too

    run_together(work, threads)
