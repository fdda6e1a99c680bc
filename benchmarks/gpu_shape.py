"""What generating 4,096 tracks asks of a GPU, as far as that can be counted without one."""

import struct
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import warp as wp

from benchmarks.measuring import Row, run_parts
from track_gen._src.core.execution.job import WARP, Job, block_size
from track_gen._src.generate import plan
from track_gen.settings import preset

_TRACKS, _TIMED, _REPEATS = 4096, 64, 5
_PRESETS = "default", "f1tenth"
_GPU: Any = SimpleNamespace(is_cpu=False)
_REGISTER_COUNT = b"\x04\x2f\x08\x00"  # how that attribute begins in a cubin's .nv.info


def _timed_jobs(name: str) -> list[tuple[Job, float]]:
    """Each launch that a GPU would get, and the seconds of its slowest thread on a CPU core."""
    with mock.patch.object(plan, "lanes_on", lambda _: WARP):
        generator = preset(name).with_values(num_envs=_TIMED, retries=0, device="cpu").build()
    runs: dict[Job, list[list[float]]] = {}

    def thread_by_thread(job: Job, _: object) -> None:
        launch, active = job._record(), job._args[0].numpy()
        launch.set_dim(1)

        def seconds(thread: int) -> float:
            launch.set_param_at_index(0, thread)
            start = time.perf_counter()
            launch.launch()
            return time.perf_counter() - start

        active[:] = 0
        idle = min(seconds(0) for _ in range(20))
        active[:] = 1
        runs.setdefault(job, []).append([seconds(thread) - idle for thread in range(job._items)])

    with mock.patch.object(Job, "__call__", thread_by_thread):
        for _ in range(_REPEATS):
            generator.generate()
    return [(job, np.median(times, axis=0).max()) for job, times in runs.items()]


def launches(_: str) -> Iterator[Row]:
    """The chain is the slowest thread of 64 tracks, in the plain code that a GPU runs."""
    title = f"{_TRACKS:,} tracks (untested on a GPU)"
    yield title, "Launch", "Threads", "Block", "Blocks", "Longest chain, µs"
    for name in _PRESETS:
        jobs, total = _timed_jobs(name), 0
        for job, chain in jobs:
            threads, block = job._items * _TRACKS // _TIMED, block_size(job._kernel.module, _GPU)
            total += threads
            if chain > 5e-6 or threads > _TRACKS:
                figures = threads, block, threads // block, round(1e6 * chain)
                yield f"`{name}`", job._kernel.key.strip("_"), *(f"{n:,}" for n in figures)
        chain = sum(chain for _, chain in jobs)
        yield f"`{name}`", f"all {len(jobs)}", f"{total:,}", "", "", f"{1e6 * chain:,.0f}"


@cache
def _registers(module: wp.Module) -> dict[bytes, int]:
    """Of each kernel, by its symbol, as read from the ELF file that is a cubin."""
    folder = Path(str(wp.config.kernel_cache_dir), f"registers_{module.get_module_hash().hex()}")
    if not any(folder.rglob("*.cubin")):
        wp.compile_aot_module(module, arch=90, module_dir=folder, use_ptx=False)
    cubin = next(folder.rglob("*.cubin")).read_bytes()
    table, size, count, names = struct.unpack_from("<40xQ10xHHH", cubin)
    headers = [struct.unpack_from("<I20xQQ", cubin, table + k * size) for k in range(count)]

    def text(start: int) -> bytes:
        return cubin[start : cubin.index(0, start)]

    starts = {text(headers[names][1] + name): (at, at + length) for name, at, length in headers}
    found = {}
    for entry in cubin[slice(*starts[b".nv.info"])].split(_REGISTER_COUNT)[1:]:
        symbol, registers = struct.unpack_from("<II", entry)
        (name,) = struct.unpack_from("<I", cubin, starts[b".symtab"][0] + 24 * symbol)
        found[text(starts[b".strtab"][0] + name)] = registers
    return found


def registers(_: str) -> Iterator[Row]:
    """The first run compiles each module for CUDA, which takes about a minute."""
    yield "Kernel, compiled for sm_90", "Registers a thread"
    for kernel in dict.fromkeys(job._kernel for name in _PRESETS for job, _ in _timed_jobs(name)):
        counts = _registers(kernel.module).items()
        most = max(n for symbol, n in counts if symbol.startswith(f"{kernel.key}_".encode()))
        yield kernel.key.strip("_"), str(most)


if __name__ == "__main__":
    wp.config.cpu_compiler_flags = f"{wp.config.cpu_compiler_flags or ''} -DTRACK_GEN_PLAIN"
    run_parts(__doc__, launches, registers)
