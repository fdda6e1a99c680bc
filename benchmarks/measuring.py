"""What the benchmarks share: a stopwatch, Markdown tables and a command line of parts."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import psutil
import warp as wp

from track_gen._src.runtime.testing.memory import arrays_in
from track_gen.exec import set_num_threads
from track_gen.settings import start_warp_quietly

FAST_GENERATORS = ("bezier", "hull", "polar", "voronoi", "checkpoint")
REAL_SIZE = ("club", "grand-prix", "formula-student", "f1tenth", "f1tenth-hall", "drone-arena")
PRESETS_3D = ("oval", "figure-eight", "stage")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

Row = Sequence[str]
Part = Callable[[str], Iterable[Row]]
"""Given a device, yields the header of a table and then its rows."""


def seconds(call: Callable[[], object], device: str, budget: float = 0.25) -> float:
    """The shortest of repeated calls, which is the least disturbed by other programs."""
    times: list[float] = []
    wp.synchronize_device(device)
    # The first call may compile, so it is never the only one.
    while len(times) < 2 or sum(times) < budget * (6 if len(times) < 3 else 1):
        start = time.perf_counter()
        call()
        if device != "cpu":
            wp.synchronize_device(device)
        times.append(time.perf_counter() - start)
    return min(times)


def array_bytes(holder: object) -> int:
    """Of all that it has allocated. Views of one allocation count once."""
    spans = sorted((a.ptr, a.ptr + a.capacity) for a in arrays_in(holder, "").values() if a.ptr)
    total = reached = 0
    for start, end in spans:
        total, reached = total + max(end - max(start, reached), 0), max(end, reached)
    return total


def memory_in_use(device: str) -> int:
    """Only differences mean anything. On a GPU, other programs' memory counts too."""
    wp.synchronize_device(device)
    host = psutil.Process().memory_info().rss
    return int(host if device == "cpu" else -wp.get_device(device).free_memory)


def figure(value: float) -> str:
    """To three significant digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(time: float) -> str:
    unit, size = ("s", 1) if time >= 1 else ("ms", 1e-3) if time >= 1e-3 else ("µs", 1e-6)
    return f"{figure(time / size)} {unit}"


def cost_of_python(*arguments: str) -> Row:
    """The seconds, the CPU seconds and the peak MiB of a Python process of its own."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    took, process.returncode = time.perf_counter() - start, status
    if status:
        raise SystemExit(f"this failed: python {' '.join(arguments)}")
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT / 2**20
    return f"{took:.1f}", f"{cpu:.1f}", f"{peak:.0f}"


@contextmanager
def one_thread() -> Iterator[None]:
    set_num_threads(1)
    try:
        yield
    finally:
        set_num_threads(None)


def where(device: str) -> str:
    """For the title of a table that a CPU measures on one thread."""
    return "one thread" if device == "cpu" else device


def print_table(rows: Iterable[Row]) -> None:
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |" + f"\n|{'---|' * len(row)}" * (index == 0), flush=True)
    print()


def run_parts(description: str | None, *parts: Part) -> None:
    """Print the tables that the command line names, or all of them."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    parser.add_argument("--cuda", action="store_true", help="run on the first GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(named)}")
    start_warp_quietly()
    if arguments.cuda and not wp.is_cuda_available():
        parser.error("--cuda needs a CUDA device, and there is none")
    for name in arguments.parts or named:
        print_table(named[name]("cuda:0" if arguments.cuda else "cpu"))
