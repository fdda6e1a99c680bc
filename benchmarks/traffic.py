"""What several agents on one course cost, in time and in memory."""

import time
from collections.abc import Iterator
from typing import Any

import warp as wp

from benchmarks.measuring import Row, array_bytes, one_thread, run_parts, where
from track_gen import sim

_ROWS, _COURSES = 256, 64
_STEPS, _ROUNDS = 20, 8


def race(kind: Any, envs: int, agents: int, device: str, **options: Any) -> sim.RaceEnv[Any]:
    rules = {"race": {"bumping": True}} if agents > 1 else {}
    usual = {"num_agents": agents, "new_courses": False, "device": device}
    env: sim.RaceEnv[Any] = kind(None, envs, **usual, **rules, **options)
    return env


def rates(envs: list[sim.RaceEnv[Any]]) -> list[float]:
    """Over whole runs, resets included. The envs take turns, so that a drift meets them alike."""
    pilots, spent = [env.autopilot(line=False) for env in envs], [0.0] * len(envs)
    clock = time.process_time if envs[0].device.is_cpu else time.perf_counter
    for env, pilot in zip(envs, pilots, strict=True):
        env.reset(env.step(pilot.act()).done)  # which loads the kernels
    wp.synchronize_device(envs[0].device)
    for _ in range(_ROUNDS):
        for k, (env, pilot) in enumerate(zip(envs, pilots, strict=True)):
            start = clock()
            for _ in range(_STEPS):
                env.reset(env.step(pilot.act()).done)
            wp.synchronize_device(env.device)
            spent[k] += clock() - start
    return [_ROWS * _STEPS * _ROUNDS / seconds for seconds in spent]


def speed(device: str) -> Iterator[Row]:
    yield (
        f"Steps a second of {_ROWS} agents, on {where(device)}",
        "Alone",
        "4 to a course",
        "8 to a course",
    )
    kinds: list[tuple[str, Any, dict[str, Any]]] = [
        ("Cars with a 64-ray lidar", sim.CarEnv, {"lidar": True}),
        ("Cars", sim.CarEnv, {}),
        ("Drones", sim.DroneEnv, {}),
    ]
    for name, kind, options in kinds:
        with one_thread():
            alone, *others = rates(
                [race(kind, _ROWS // k, k, device, **options) for k in (1, 4, 8)]
            )
        shares = (f"{float(f'{rate:.3g}'):,.0f} ({rate / alone:.0%})" for rate in others)
        yield name, f"{float(f'{alone:.3g}'):,.0f}", *shares


def memory(device: str) -> Iterator[Row]:
    counts = 1, 4, 8, 16, 32
    yield "Agents to a course", *map(str, counts)
    for name, kind in (("cars", sim.CarEnv), ("drones", sim.DroneEnv)):
        sizes = (array_bytes(race(kind, _COURSES, k, device, lidar=True)) for k in counts)
        yield (
            f"kB for each course, {name} with a lidar",
            *(f"{s / _COURSES / 1e3:.1f}" for s in sizes),
        )


if __name__ == "__main__":
    run_parts(__doc__, speed, memory)
