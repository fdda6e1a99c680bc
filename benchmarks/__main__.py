"""Prints the tables of ``docs/performance.md``, under a line that names the hardware."""

import argparse
import platform
import re
import subprocess
import sys
from pathlib import Path

import psutil
import warp as wp

from track_gen.exec import get_num_threads
from track_gen.settings import start_warp_quietly

# Each benchmark, and whether it takes --cuda.
_BENCHMARKS = {
    "scaling": True,
    "generation_speed": True,
    "compare_generators": True,
    "yields": True,
    "drivability": False,
    "drivability_3d": False,
    "course_speed": True,
    "scene_speed": True,
    "sim_speed": True,
    "cameras": True,
    "resets": True,
    "gpu_shape": False,
    "traffic": True,
    "opponents": False,
    "flight_lines": False,
    "racing_lines": True,
    "files_speed": True,
    "workbench_speed": False,
    "workbench_overlays": True,
    "workbench_edit": False,
    "edit_speed": False,
    "venues": False,
    "races": False,
    "tuning": False,
    "policies": True,
    "weaknesses": False,
}


def _hardware(cuda: bool) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    parts = [
        named[1] if named else platform.processor(),
        f"{get_num_threads()} threads",
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        wp.get_device("cuda:0").name if cuda else "on the CPU",
        platform.system(),
        f"Python {platform.python_version()}",
        f"Warp {wp.config.version}",
    ]
    return ", ".join(parts)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(_BENCHMARKS))
    parser.add_argument("--cuda", action="store_true", help="run those that can on the first GPU")
    arguments = parser.parse_args()
    offered = [name for name, on_gpu in _BENCHMARKS.items() if on_gpu or not arguments.cuda]
    offered += ["gpu"] * arguments.cuda
    if unknown := set(arguments.names) - set(offered):
        parser.error(f"cannot run {unknown.pop()!r}; choose from {', '.join(offered)}")
    start_warp_quietly()
    if arguments.cuda and not wp.is_cuda_available():
        parser.error("--cuda needs a CUDA device, and there is none")
    print(_hardware(arguments.cuda))
    failed = False
    for name in arguments.names or offered:
        print(f"\n## python -m benchmarks.{name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *["--cuda"] * arguments.cuda]
        failed |= subprocess.run(command).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
