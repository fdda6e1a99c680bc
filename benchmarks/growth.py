"""CPU time and peak memory of each feature at one size, and at ten times that size.

A job that is ten times as large should cost about ten times as much, or less. The time is that of
the work alone, on one thread. The peak is what the process grew by, the work's input included, and
needs Linux. Name some rows, by their first words, to run only those.
"""

import argparse
import ctypes
import gc
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.growing import JOBS, Call
from benchmarks.measuring import Row, duration, one_thread, print_table
from track_gen.settings import start_warp_quietly

_ENOUGH_SECONDS, _MOST_RUNS, _LEAST_MB = 0.3, 3, 1.0
_HAS_PEAKS = sys.platform == "linux"


def _peak_mb(*, anew: bool = False) -> float:
    if not _HAS_PEAKS:
        return 0.0
    if anew:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # or what an earlier row freed would be used unseen
        Path("/proc/self/clear_refs").write_text("5")
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3


def _cost(prepare: Callable[[], Call], runs: int = _MOST_RUNS) -> tuple[float, float]:
    """Seconds, and megabytes."""
    before, times = _peak_mb(anew=True), list[float]()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        call = prepare()
        while len(times) < runs and sum(times) < _ENOUGH_SECONDS:
            start = time.process_time()
            call()
            times.append(time.process_time() - start)
            if len(times) == 1:
                peak = _peak_mb() - before
    return min(times), peak


def tenfold(names: list[str]) -> Iterator[Row]:
    yield "Work", "From a size of", "CPU time", "Tenfold", "Peak memory", "Tenfold"
    for name in names:
        job, size, unit = JOBS[name]
        _cost(partial(job, size), runs=1)  # which imports, and loads the kernels
        gc.freeze()  # or each collection would walk through all that earlier rows imported
        (brief, low), (long, high) = (_cost(partial(job, n)) for n in (size, 10 * size))
        low, high = max(low, _LEAST_MB), max(high, _LEAST_MB)
        memory = (f"{low:.0f} MB", f"{high / low:.1f}x") if _HAS_PEAKS else ("", "")
        yield name, f"{size:,} {unit}", duration(brief), f"{long / brief:.1f}x", *memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    starts = parser.parse_args().rows or [""]
    if unknown := [row for row in starts if not any(name.startswith(row) for name in JOBS)]:
        parser.error(f"no row starts with {unknown[0]!r}; choose from {'; '.join(JOBS)}")
    start_warp_quietly()
    with one_thread():
        print_table(tenfold([name for name in JOBS if name.startswith(tuple(starts))]))


if __name__ == "__main__":
    main()
