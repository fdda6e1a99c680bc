"""How much faster this checkout is than another: ``python -m benchmarks.against FOLDER``.

Each has a process of its own, and they take turns, so that a drift of the machine meets them alike.
A figure is the best of its turns. The other checkout may be as old as release 0.2.0.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean

from benchmarks import workloads
from benchmarks.measuring import FAST_GENERATORS, Row, duration, print_table
from benchmarks.workloads import WORKLOADS
from track_gen.cli import positive_int


class Checkout:
    def __init__(self, folder: Path, preferences: str, by_cpu_time: bool) -> None:
        self._command = [sys.executable, "-P", workloads.__file__, str(folder)]
        self._command += ["--cpu-time"] * by_cpu_time
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(folder / "trackgen"), str(folder)]),
            "PYTHONDONTWRITEBYTECODE": "",
            "XDG_CONFIG_HOME": preferences,
        }
        self._environment |= {"TRACK_GEN_THREADS": "1"} if by_cpu_time else {}
        self._folder = folder
        self._process: subprocess.Popen[str] | None = None

    def turn(self, name: str) -> float:
        """Seconds, or NaN if the work fails. The next turn then gets a new process."""
        self._process = process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            cwd=self._folder,
            text=True,
        )
        assert process.stdin and process.stdout
        print(name, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            self.close()
        return float(answer or "nan")

    def close(self) -> None:
        if self._process:
            self._process.communicate()
        self._process = None


def _best(name: str, checkouts: tuple[Checkout, Checkout], turns: int) -> list[float] | None:
    times: list[list[float]] = [[], []]
    for _ in range(min(turns, WORKLOADS[name].most_turns)):
        for checkout, taken in zip(checkouts, times, strict=True):
            taken.append(checkout.turn(name))
            if not taken[-1] > 0:
                return None
    return [min(taken) for taken in times]


def _rows(
    names: list[str], checkouts: tuple[Checkout, Checkout], turns: int, failed: list[str]
) -> Iterator[Row]:
    yield "Name", "Work", "The other", "This one", "Speed"
    gains = {}
    for name in names:
        if best := _best(name, checkouts, turns):
            gains[name] = best[0] / best[1]
            yield name, WORKLOADS[name].title, *map(duration, best), f"{gains[name]:.2f}x"
        else:
            failed.append(name)
            yield name, WORKLOADS[name].title, "", "", "failed"
        if name == FAST_GENERATORS[-1] and gains.keys() >= set(FAST_GENERATORS):
            mean = geometric_mean(gains[generator] for generator in FAST_GENERATORS)
            yield "", "The geometric mean of the five fast generators", "", "", f"{mean:.2f}x"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.against", description=__doc__)
    parser.add_argument("folder", type=Path, help="the other checkout")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--turns", type=positive_int, default=4, help="at most (default: 4)")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine: CPU time, on one thread"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"unknown work {unknown.pop()!r}; choose from {', '.join(WORKLOADS)}")
    if not (arguments.folder / "trackgen/track_gen").is_dir():
        parser.error(f"{arguments.folder} is no checkout, as it has no trackgen/track_gen")
    failed: list[str] = []
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        other = Checkout(arguments.folder.resolve(), first, arguments.cpu_time)
        this = Checkout(Path(__file__).resolve().parents[1], second, arguments.cpu_time)
        with closing(other), closing(this):
            names = arguments.names or list(WORKLOADS)
            print_table(_rows(names, (other, this), arguments.turns, failed))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
