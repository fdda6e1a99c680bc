"""How long ``trackgen tune`` takes, and how well its results hold: ``python -m benchmarks.tuning``.

Each result is judged again on a batch of another seed. The exit status is 1 if one misses there.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from track_gen import settings, tuning
from track_gen.metrics import Meter

_GOALS = (
    ("bezier", "compactness=0.55", "yield>=0.99"),
    ("hull", "length=8", "yield>=0.99"),
    ("polar", "corners=14", "compactness=0.4"),
    ("voronoi", "turning=3", "clearance>=0.08"),
    ("checkpoint", "min_radius=0.2", "length<=7"),
    ("bezier", "longest_straight=1.2", "chicanes>=8"),
    ("polar", "difficulty=0.3", "length=6"),
)
_IMPOSSIBLE = ("bezier", "compactness=0.9", "turning=4")
_OTHER_SEED, _FRESH = 12345, 4096


def _tune(generator: str, goals: list[str], out: Path) -> tuple[int, str]:
    """The exit status, and the time that it took, start-up included."""
    command = [sys.executable, "-m", "track_gen", "tune", "--set", f"generator={generator}"]
    start, before = time.perf_counter(), _cpu_seconds()
    options = [f"--target={goal}" for goal in goals]
    done = subprocess.run(
        [*command, *options, "--force", "--out", str(out)], stdout=subprocess.DEVNULL
    )
    return done.returncode, f"{time.perf_counter() - start:.1f} | {_cpu_seconds() - before:.1f}"


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _time_metrics() -> None:
    meter = Meter(tuning.generate(settings.preset("default"), _FRESH))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        meter.update()
        times.append(time.perf_counter() - start)
    print(f"All metrics of {_FRESH:,} default tracks: {1e3 * min(times):.0f} ms\n")


def main() -> int:
    settings.start_warp_quietly()
    _time_metrics()
    print("| generator | goal | exit | s | CPU s | on another seed |\n" + "|---" * 6 + "|")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for generator, *goals in (*_GOALS, _IMPOSSIBLE):
            out, possible = Path(folder, "best.toml"), (generator, *goals) != _IMPOSSIBLE
            tuning.evaluate(settings.preset("default").with_values(generator=generator))  # compiles
            status, seconds = _tune(generator, goals, out)
            fresh = tuning.evaluate(replace(settings.load(out), seed=_OTHER_SEED), _FRESH)
            targets = [tuning.Target.parse(goal) for goal in goals]
            failed |= status != (not possible) or possible != all(t.met_by(fresh) for t in targets)
            found = ", ".join(f"{target.measured(fresh):.4g}" for target in targets)
            cells = generator, ", ".join(goals), str(status), seconds, found
            print(f"| {' | '.join(cells)} |", flush=True)

    start = time.perf_counter()
    levels = tuning.curriculum(settings.preset("default")).levels
    took = time.perf_counter() - start
    again = [tuning.evaluate(replace(each.settings, seed=_OTHER_SEED), _FRESH) for each in levels]
    rising = [found.mean("difficulty") for found in again]
    print(f"\nA curriculum in {took:.1f} s; difficulty {', '.join(f'{d:.3f}' for d in rising)}")
    return int(failed or rising != sorted(set(rising)))


if __name__ == "__main__":
    sys.exit(main())
