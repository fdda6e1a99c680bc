"""Compiling on several cores, which shortens the first start."""

from collections.abc import Iterable

import warp as wp

from track_gen._src.core.execution.threads import get_num_threads
from track_gen._src.core.warp_internals import is_loaded

# Each thread first parses Warp's headers, which takes as long as several of our modules.
_MODULES_PER_THREAD = 3


def compile_together(kernels: Iterable[wp.Kernel], device: wp.Device) -> None:
    """Compile or load the kernels' modules, on as many threads as pay."""
    modules = dict.fromkeys(kernel.module for kernel in kernels)
    if waiting := [module for module in modules if not is_loaded(module, device)]:
        threads = min(get_num_threads(), len(waiting) // _MODULES_PER_THREAD)
        block_dim = 1 if device.is_cpu else None  # else Warp 1.17 builds what no launch uses
        wp.force_load(device, waiting, block_dim=block_dim, max_workers=threads)
