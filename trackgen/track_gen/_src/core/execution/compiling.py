"""Compiling on several cores, which shortens the first start."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterable

import warp as wp

from track_gen._src.core.execution.job import block_size
from track_gen._src.core.execution.threads import get_num_threads
from track_gen._src.core.garbage import without_collections
from track_gen._src.core.warp_internals import is_loaded

# For CUDA, each thread first parses Warp's headers, which takes as long as several of our modules.
_MODULES_PER_CUDA_THREAD = 3


def compile_together(kernels: Iterable[wp.Kernel], device: wp.Device) -> None:
    """Compile or load the kernels' modules, on as many threads as pay.

    Warp's own pool would finish every module before it lets Ctrl+C or an exit through.
    """
    modules = dict.fromkeys(kernel.module for kernel in kernels)
    waiting = deque(module for module in modules if not is_loaded(module, device))
    if not waiting:
        return
    failures: list[Exception] = []

    def work() -> None:
        with contextlib.suppress(IndexError):
            while module := waiting.popleft():
                try:
                    block = block_size(module, device)
                    wp.force_load(device, [module], block_dim=block, max_workers=0)
                except Exception as failure:
                    failures.append(failure)
                    waiting.clear()

    worth = len(waiting) // (1 if device.is_cpu else _MODULES_PER_CUDA_THREAD)
    helpers: list[threading.Thread] = []
    with without_collections():
        try:
            for _ in range(1, min(get_num_threads(), worth)):
                helper = threading.Thread(target=work, name="track_gen_compiler")
                helper.start()  # it is a daemon if its caller is
                helpers.append(helper)
            work()
        finally:
            waiting.clear()
            for helper in helpers:
                helper.join()
    if failures:
        raise failures[0]
