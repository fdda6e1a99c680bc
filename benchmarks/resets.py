"""What a reset costs with and without courses made ahead, in what can be counted with no GPU."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import warp as wp

from benchmarks.measuring import Row, run_parts
from track_gen import sim
from track_gen._src.core.execution.job import Job
from track_gen._src.runtime.ahead.spares import Spares
from track_gen._src.runtime.shared import copies
from track_gen._src.runtime.testing.memory import arrays_in

_ENVS, _REPEATS = 8, 3
_STEPS = 120
_KINDS: dict[str, Callable[..., sim.RaceEnv[Any]]] = {
    "`f1tenth`": partial(sim.CarEnv, "f1tenth"),
    "`f1tenth`, racing line": partial(sim.CarEnv, "f1tenth", observe="raceline"),
    "`drone-arena`": partial(sim.DroneEnv, "drone-arena"),
}


@contextmanager
def _thread_by_thread() -> Iterator[list[tuple[int, list[float]]]]:
    """Gives each launch's number of threads, and the seconds of each that may be the slowest."""
    launches: list[tuple[int, list[float]]] = []

    def run(job: Job, _: object) -> None:
        # Of the threads that share a row, the first has the most words.
        lanes = job._args[2] if job._kernel.module.name == copies.__name__ else 1
        launch, times = job._record(), []
        for first in range(0, job._items, lanes):
            launch.set_dim(1)
            launch.set_param_at_index(0, first)
            start = time.perf_counter()
            launch.launch()
            times.append(time.perf_counter() - start)
            if lanes > 1:
                launch.set_dim(lanes - 1)
                launch.set_param_at_index(0, first + 1)
                launch.launch()
        launches.append((job._items, times))

    with mock.patch.object(Job, "__call__", run):
        yield launches


def _counted(runs: list[list[tuple[int, list[float]]]]) -> Row:
    """Each thread counts with its best run, less the cost of a launch that does nothing."""
    best = [np.min([times for _, times in same], axis=0) for same in zip(*runs, strict=True)]
    idle = min(times.min() for times in best)
    chain = sum(times.max() - idle for times in best)
    return str(len(best)), f"{sum(n for n, _ in runs[0]) // _ENVS:,}", f"{1e6 * chain:,.0f}"


def _kilobytes(env: sim.RaceEnv[Any]) -> str:
    arrays = arrays_in(env, "env").values()
    return f"{sum(array.capacity for array in arrays) / 1e3 / env.num_envs:,.0f}"


def chain(_: str) -> Iterator[Row]:
    """The chain is the sum over the launches of their slowest thread's time, on a CPU core."""
    title = f"A step of {_ENVS} envs (counted on the CPU)"
    yield title, "Reset", "Launches", "Threads an env", "Longest chain, µs", "kB an env"
    lanes_for, gpu = copies.lanes_for, SimpleNamespace(is_cpu=False)
    first = np.arange(_ENVS) == 0
    for name in "`f1tenth`", "`f1tenth`, racing line":
        build = _KINDS[name]
        for depth, cases in ((0, ["none", "on the spot"]), (2, ["dealt", "with a refill"])):
            runs: dict[str, list[Any]] = {case: [] for case in cases}
            with mock.patch.object(copies, "lanes_for", lambda n, w, _: lanes_for(n, w, gpu)):  # type: ignore[arg-type]
                env = build(_ENVS, courses_ahead=depth, device="cpu")
            for _repeat in range(_REPEATS):
                env.reset(seed=1)
                env.step()
                env.reset()  # this refills, and leaves each env one spare
                for case in cases:
                    with _thread_by_thread() as launches:
                        env.step()
                        env.reset(first & (case != "none"))
                    runs[case].append(launches)
            for case in cases:
                yield name, case, *_counted(runs[case]), _kilobytes(env)


def misses(device: str) -> Iterator[Row]:
    """A refill is as long as a reset on the spot, so the share of steps with one is what counts."""
    depths = 2, 8
    title = f"Steps that wait for a course, of {_STEPS} with random actions"
    yield title, "Resets a step", "None ahead", *(f"{depth} ahead" for depth in depths)
    cases: list[tuple[str, int, float]] = [
        ("`f1tenth`", 192, 0.0),
        ("`drone-arena`", 4096, 0.0),
        ("`drone-arena`", 512, 0.2),
    ]
    for name, count, sudden in cases:
        refills = []
        for depth in depths:
            env = _KINDS[name](count, courses_ahead=depth, device=device)
            rng, resets, waits = np.random.default_rng(0), [], 0
            spares: Spares = env._ahead.spares  # type: ignore[union-attr]
            for _ in range(_STEPS):
                actions = rng.uniform(-1, 1, env.vehicle.actions.shape).astype(np.float32)
                done = (env.step(actions).done.numpy() != 0) | (rng.random(count) < sudden)
                before = spares.ring.slot_epoch.numpy().copy()
                env.reset(done)
                wp.synchronize_device(device)
                resets.append(done.sum())
                waits += not np.array_equal(before, spares.ring.slot_epoch.numpy())
            refills.append(str(waits))
        label = f"{name}, {count:,} envs" + f", {sudden:.0%} cut short at random" * bool(sudden)
        yield label, f"{np.mean(resets):.0f}", str(np.count_nonzero(resets)), *refills


if __name__ == "__main__":
    run_parts(__doc__, chain, misses)
