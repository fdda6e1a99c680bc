"""Racing lines through gates: the time to find them, and how well the autopilot flies them."""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.measuring import Row, one_thread, print_table
from track_gen import GateSequence, io, sim
from track_gen.raceline import FlightLineSolver
from track_gen.settings import preset, start_warp_quietly

_PRESETS = "drone-race", "drone-arena", "lsy", "gates", "gates-3d"


def _course(position: NDArray[np.float64], forward: NDArray[np.float64]) -> GateSequence:
    gates = io.GateCourse(position=position, forward=forward, half_size=np.full(len(forward), 0.75))
    batch = io.batch_of([gates])
    assert isinstance(batch, GateSequence)
    return batch


def there_and_back() -> GateSequence:
    """Three gates on a line, each flown in both directions."""
    position = np.array([[x, 0.0, 1.5] for x in (0, 6, 12, 12, 6, 0)])
    return _course(position, np.repeat([[1.0, 0, 0], [-1.0, 0, 0]], 3, 0))


def slalom(count: int) -> GateSequence:
    """Gates 6 m apart round a circle, which weave in and out by 2 m."""
    turn = np.arange(count) * 2 * np.pi / count
    out = np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    radius = 3 * count / np.pi + (-1.0) ** np.arange(count)
    return _course(out * radius[:, None] + [0, 0, 2], np.cross([0, 0, 1], out))


def _milliseconds(solver: FlightLineSolver) -> float:
    start = time.process_time()
    solver.solve()
    return 1e3 * (time.process_time() - start) / len(solver.result.count)


def solving() -> Iterator[Row]:
    yield "On one core", "Valid lines", "Milliseconds a course", "Median lap"
    with one_thread():
        for name in _PRESETS:
            settings: Any = preset(name).with_values(num_envs=512)
            solver = FlightLineSolver(gates := settings.build().result, hall=settings.config)
            valid = f"{solver.result.valid.numpy().sum()} of {gates.valid.numpy().sum()}"
            lap = np.nanmedian(solver.result.lap_time.numpy())
            yield f"`{name}`", valid, f"{_milliseconds(solver):.1f}", f"{lap:.1f} s"
        for count in (16, 64, 256):
            solver = FlightLineSolver(slalom(count))
            valid, lap = solver.result.valid.numpy()[0], solver.result.lap_time.numpy()[0]
            cost = min(_milliseconds(solver) for _ in range(3))
            yield f"A slalom of {count} gates", f"{valid} of 1", f"{cost:.1f}", f"{lap:.1f} s"


def lap_times(env: sim.DroneEnv, line: bool) -> NDArray[np.float64]:
    """The second timed lap after a start from anywhere; NaN after any touch, or out of time."""
    env.reset(seed=0)
    pilot, times = env.autopilot(line=line), np.full(env.num_envs, np.nan)
    going = np.ones(env.num_envs, bool)
    while going.any():
        result = env.step(pilot.act())
        lapped = going & (result.terminated.numpy() > 0) & (result.crashed.numpy() == 0)
        times[lapped] = result.lap_time.numpy()[lapped]
        going &= result.done.numpy() == 0
    return times


def flying(files: Sequence[Path]) -> Iterator[Row]:
    yield "Autopilot", "Untouched", "Median lap", "Flown over predicted", "With `line=False`"
    sources: dict[str, tuple[Any, int]] = {f"`{name}`": (name, 512) for name in _PRESETS}
    sources |= {"There and back": (there_and_back(), 128)}
    sources |= {f"`{file.name}`": (file, 128) for file in files}
    for name, (courses, count) in sources.items():
        env = sim.DroneEnv(courses, count, task={"max_laps": 2})
        plain, times = lap_times(env, False), lap_times(env, True)
        ratio = times / env.racing_line().lap_time.numpy()
        lapped = np.isfinite(plain).sum()
        yield (
            name,
            f"{np.isfinite(times).sum()} of {count}",
            f"{np.nanmedian(times):.1f} s",
            f"{np.nanmin(ratio):.3f} to {np.nanmax(ratio):.3f}",
            f"{lapped}" + (f", in {np.nanmedian(plain):.1f} s" if lapped else ""),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="gate courses to fly as well")
    files = parser.parse_args().files
    start_warp_quietly()
    print_table(solving())
    print_table(flying(files))


if __name__ == "__main__":
    main()
