"""How cleanly the built-in opponents race, and whether the faster ones get to the front."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measuring import Row, run_parts
from track_gen import sim


class Report(NamedTuple):
    clean: float
    """The share of the races in which nobody touched anything, or left the course."""
    finished: float
    """The share in which all finished."""
    overtakes: float
    """In a race."""
    correlation: float
    """Spearman's, of pace with finishing order, in the mean of the races."""


def race(
    build: Any, courses: Any, count: int, *, agents: int = 8, laps: int = 5, **options: Any
) -> Report:
    """Paces run evenly from 0.6 on pole to 0.95 at the back of the grid."""
    task, rules = {"start": "line", "max_laps": laps}, {"ends": "all", "shuffle_grid": False}
    options |= {"nearest_rivals": 1, "observe": "position"}  # nothing reads the observations
    env = build(courses, count, num_agents=agents, task=task, race=rules, **options)
    pilot, crashed = env.autopilot(np.linspace(0.6, 0.95, agents)), np.zeros(env.num_rows, bool)
    while not env.result.done.numpy().all():
        crashed |= env.step(pilot.act()).crashed.numpy() != 0
    table = {name: a.numpy().reshape(count, -1) for name, a in vars(env.race.standings).items()}
    return Report(
        float(1 - crashed.reshape(count, -1).any(1).mean()),
        float(table["finished"].all(1).mean()),
        float(table["overtakes"].sum(1).mean()),
        float(np.mean([np.corrcoef(-row, range(agents))[0, 1] for row in table["position"]])),
    )


def opponents(device: str) -> Iterator[Row]:
    yield "Courses", "Races", "Agents", "No contact", "All finish", "Overtakes", "Rank correlation"
    for build, courses, count, agents in (
        (sim.CarEnv, "f1tenth", 256, 8),
        (sim.DroneEnv, "drone-arena", 64, 4),
        (sim.DroneEnv, "drone-race", 64, 4),
    ):
        got = race(
            build, courses, count, agents=agents, seed=[*range(7000, 7000 + count)], device=device
        )
        shares = f"{got.clean:.1%}", f"{got.finished:.1%}"
        rest = f"{got.overtakes:.1f}", f"{got.correlation:.3f}"
        yield f"`{courses}`", str(count), str(agents), *shares, *rest


if __name__ == "__main__":
    run_parts(__doc__, opponents)
