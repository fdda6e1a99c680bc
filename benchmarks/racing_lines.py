"""How long a road's racing line takes to find, and how well the simulated car holds it.

TUMFTM's minimum curvature solver is timed too where it is installed:
pip install --no-deps trajectory_planning_helpers quadprog
"""

import importlib
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Row, figure, one_thread, run_parts, seconds, where
from track_gen import io, sim
from track_gen.raceline import CarLimits, solver_for
from track_gen.settings import preset

_TOURING = CarLimits(margin=0.6, grip=12, acceleration=6, braking=12, top_speed=70)
_TRACKS, _LAPPED, _LAPS = 8, 512, 3


def scaling(device: str) -> Iterator[Row]:
    yield f"`grand-prix`, {where(device)}", "Points", "ms for a line", "µs for a point"
    for lap in 1500, 6000, 24000:
        sizes = {"lap_length_range": (0.9 * lap, 1.1 * lap), "N_max": lap // 4}
        tracks = preset("grand-prix").with_values(num_envs=_TRACKS, device=device, **sizes)
        solver = solver_for(tracks.build().result, _TOURING)
        with one_thread():
            spent = seconds(solver.solve, device)
        counts = solver.result.count.numpy()
        points, each = counts[counts > 0].mean(), spent / (counts > 0).sum()
        yield (
            f"{lap / 1000:g} km",
            f"{points:,.0f}",
            f"{1e3 * each:.1f}",
            f"{1e6 * each / points:.1f}",
        )


def presets(device: str) -> Iterator[Row]:
    size = 64 if device == "cpu" else 4096
    yield f"Racing lines, {size:,} at once", "Lines a second"
    for name in "f1tenth", "club", "grand-prix", "drone-race", "drone-arena", "lsy":
        settings = preset(name).with_values(num_envs=size, device=device)
        solver = solver_for(settings.build().result, config=settings.config)
        yield f"`{name}`", figure(size / seconds(solver.solve, device))


def peer(device: str) -> Iterator[Row]:
    """Its one pass finds the least curvature, where ours goes on to the least time."""
    yield f"One `grand-prix` track, {where(device)}", "Points", "Time"
    tracks = preset("grand-prix").with_values(num_envs=2, device=device).build().result.view(1, 2)
    (road,) = io.courses_of(tracks)
    assert isinstance(road, io.Road)
    solver, points = solver_for(tracks, _TOURING), f"{len(road.center):,}"
    yield "`RacingLineSolver`", points, f"{1e3 * seconds(solver.solve, device):.0f} ms"
    try:
        theirs = importlib.import_module("trajectory_planning_helpers")
    except ImportError:
        yield "trajectory_planning_helpers", points, "not installed"
        return
    start, center = time.perf_counter(), road.center[:, :2]
    *_, equations, normals = theirs.calc_splines.calc_splines(np.vstack([center, center[:1]]))
    widths = np.column_stack([center, road.half_width, road.half_width])
    theirs.opt_min_curv.opt_min_curv(widths, normals, equations, kappa_bound=0.4, w_veh=1.2)
    yield "trajectory_planning_helpers", points, f"{time.perf_counter() - start:.1f} s"


def laps(device: str) -> Iterator[Row]:
    yield (
        "Autopilot on the line",
        f"{_LAPS} laps without a touch",
        "Last lap, against the line's time",
    )
    for name in "f1tenth", "f1tenth-hall", "formula-student", "club":
        env = sim.CarEnv(name, _LAPPED, task={"max_laps": _LAPS}, max_steps=None, device=device)
        pilot, times = env.autopilot(line=True), np.full(_LAPPED, np.nan)
        going = np.ones(_LAPPED, bool)
        while going.any():
            result = env.step(pilot.act())
            ended = going & (result.done.numpy() > 0)
            clean = ended & (result.crashed.numpy() == 0)
            times[clean] = result.lap_time.numpy()[clean]
            going &= ~ended
        lost = times / env.racing_line().lap_time.numpy() - 1
        span = f"{np.nanmin(lost):+.1%} to {np.nanmax(lost):+.1%}"
        yield f"`{name}`", f"{np.isfinite(times).sum()} of {_LAPPED}", span


if __name__ == "__main__":
    run_parts(__doc__, presets, scaling, peer, laps)
