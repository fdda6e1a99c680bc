"""From one command to cars on the racing lines of a large file: ``python -m benchmarks.promise``.

Each half is a process of its own, so start-up is included and its peak memory is its own. A small
run first compiles the kernels. The file goes into the folder for temporary files.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Row, cost_of_python, print_table

_DRIVING = """
import sys
from track_gen import sim

env = sim.CarEnv(sys.argv[1], 256, device=sys.argv[2], max_steps=100)
pilot = env.autopilot(line=True)
for _ in range(300):
    env.reset(env.step(pilot.act()).done)
assert env.racing_line().valid.numpy().all()
"""


def _halves(count: int, device: str) -> Iterator[Row]:
    yield f"{count:,} `f1tenth` tracks with racing lines", "s", "CPU s", "peak MiB"
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "track_gen", "generate", "--preset", "f1tenth", "-n", str(count)]
        command += ["--format", "npz", "--racing-lines", "--device", device, "--out", out]
        writing = cost_of_python(*command)
        size = Path(out, "batch.npz").stat().st_size
        yield f"`trackgen generate` writes {size / 1e6:,.0f} MB", *writing
        driving = cost_of_python("-c", _DRIVING, out, device)
        yield "`CarEnv` loads it, and 256 cars drive three episodes", *driving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=100_000, help="of the tracks")
    parser.add_argument("--cuda", action="store_true", help="run on the first GPU")
    arguments = parser.parse_args()
    device = "cuda:0" if arguments.cuda else "cpu"
    list(_halves(8, device))
    print_table(_halves(arguments.count, device))


if __name__ == "__main__":
    main()
