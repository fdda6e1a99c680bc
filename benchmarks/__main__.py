"""Prints the tables of ``docs/performance.md``, under a line that names the hardware.

A NAME is a benchmark, or one table of it, such as ``cameras`` or ``cameras.peer``. The audits of
yield, drivability, laps and tuning take long, and run only when they are named.
"""

import argparse
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import warp as wp

from benchmarks import page
from track_gen.exec import get_num_threads
from track_gen.settings import start_warp_quietly

_CPU_WORK = {
    *("curriculum", "drivability", "drivability_3d", "edit_speed", "flight_lines", "gpu_shape"),
    *("growth", "resets.chain", "tuning", "venues", "weaknesses", "workbench_edit"),
    *("workbench_speed", "files_speed.formats", "sim_speed.peer"),
}
_ONLY_BY_NAME = ("promise",)
_FIRST_ON_A_GPU = "gpu.agreement", "agreement.simulation", "gpu.speed"


def _programs() -> list[str]:
    files = Path(__file__).parent.glob("[!_]*.py")
    runnable = {file.stem for file in files if '"__main__"' in file.read_text("utf-8")}
    return sorted(runnable - {"against", "workloads"})


def _hardware(cuda: bool) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    parts = [
        named[1] if named else platform.processor(),
        f"{get_num_threads()} threads",
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        wp.get_device("cuda:0").name if cuda else "no GPU",
        platform.system(),
        f"Python {platform.python_version()}",
        f"Warp {wp.config.version}",
    ]
    return ", ".join(parts)


def _run(name: str, cuda: bool) -> str | None:
    """What it prints, which is also shown as it comes, or None if it fails."""
    module, *part = name.split(".")
    on_gpu = cuda and not {name, module} & _CPU_WORK
    words = ["-m", f"benchmarks.{module}", *part, *["--cuda"] * on_gpu]
    note = " (CPU work)" * (cuda and not on_gpu)
    print(f"\n## python {' '.join(words)}{note}\n", flush=True)
    lines = []
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return None if process.returncode else "".join(lines)


def _write(name: str, printed: str, machine: str) -> bool:
    if table := page.table_in(printed):
        text = page.with_table(page.PAGE.read_text("utf-8"), name, table, machine)
        page.PAGE.write_text(text, "utf-8")
    return bool(table)


def main() -> int:
    modules = _programs()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(modules))
    parser.add_argument("--cuda", action="store_true", help="use the first GPU, and check it too")
    parser.add_argument("--write", action="store_true", help="replace the tables in the page")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name.split(".")[0] not in modules]:
        parser.error(f"cannot run {unknown[0]!r}; choose from {', '.join(modules)}")
    if arguments.write and arguments.cuda:
        parser.error("--write cannot go with --cuda, as the page's tables are for a CPU")
    start_warp_quietly()
    if arguments.cuda and not wp.is_cuda_available():
        parser.error("--cuda needs a CUDA device, and there is none")
    machine, text = _hardware(arguments.cuda), page.PAGE.read_text("utf-8")
    shown, names = page.names_in(text), arguments.names
    if not names:
        names = [*_FIRST_ON_A_GPU] * arguments.cuda
        names += [name for name in shown if name not in _ONLY_BY_NAME]
    elif arguments.write:
        if page.machine_of(text) != machine:
            parser.error("the page is from another machine; first run --write with no NAME")
        chosen = {given: [n for n in shown if given in (n, n.split(".")[0])] for given in names}
        if absent := [given for given, found in chosen.items() if not found]:
            parser.error(f"the page has no table of {absent[0]!r}; it has {', '.join(shown)}")
        names = [name for found in chosen.values() for name in found]
    print(machine)
    failed = []
    for name in names:
        start, printed = time.perf_counter(), _run(name, arguments.cuda)
        if printed is None or (arguments.write and not _write(name, printed, machine)):
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        print(f"These failed: {' '.join(failed)}", file=sys.stderr)
    if arguments.write and (empty := page.empty_in(page.PAGE.read_text("utf-8"))):
        print(f"Still to measure: python -m benchmarks --write {' '.join(empty)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
