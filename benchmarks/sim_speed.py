"""Steps a second of the vehicles and their environments, and how often the autopilots lap.

Gymnasium's CarRacing is timed too where it runs: pip install 'gymnasium[box2d]'.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
import warp as wp
from numpy.typing import NDArray

import track_gen.gym  # noqa: F401
from benchmarks.measuring import PRESETS_3D, REAL_SIZE, Row, array_bytes, figure, run_parts, seconds
from track_gen import sim
from track_gen.settings import PRESETS

ENVS, EPISODE = 1024, 512
_STEPS_TIMED, _STEPS_TO_SPEED = 8, 60
_LAPPED_COURSES = 512


def rate(step: Callable[[], object], envs: int, device: str) -> str:
    """Of steps that are timed a few at once, so that each timing has its share of resets."""
    # A GPU makes up to eight episodes' courses at once, and the best timing must not miss that.
    timed = _STEPS_TIMED if device == "cpu" else 8 * EPISODE

    def several(count: int = timed) -> None:
        for _ in range(count):
            step()

    several(_STEPS_TO_SPEED)
    return figure(envs * timed / seconds(several, device, 0.5))


def dynamics(vehicle: sim.Vehicle[Any, Any], low: Any, high: Any) -> Callable[[], object]:
    vehicle.actions.assign(np.random.default_rng(0).uniform(low, high, vehicle.actions.shape))
    return vehicle.step


def racing(env: sim.CarEnv | sim.DroneEnv) -> Callable[[], object]:
    """The autopilot's action, a step, and a reset of the envs whose turn it is."""
    pilot = env.autopilot(line=False)
    turns = np.arange(ENVS) % EPISODE == np.arange(EPISODE)[:, None]
    arrays: list[wp.array[int]] = [wp.array(row, dtype=int, device=env.device) for row in turns]
    masks = itertools.cycle(arrays)

    def step() -> None:
        env.step(pilot.act())
        env.reset(next(masks))

    return step


def through_gymnasium(device: str, *, new_courses: bool) -> Callable[[], object]:
    envs: Any = gymnasium.make_vec("TrackGen/Car-v0", ENVS, device=device, new_courses=new_courses)
    envs.reset(seed=0)
    pilot, turns = envs.unwrapped.native.autopilot(), itertools.cycle(range(EPISODE))

    def step() -> None:
        envs.step(pilot.act().numpy())
        envs.reset(options={"reset_mask": np.arange(ENVS) % EPISODE == next(turns)})

    return step


def car_racing() -> str:
    try:
        env = gymnasium.make("CarRacing-v3")
        env.reset(seed=0)
    except gymnasium.error.DependencyNotInstalled:
        return "not installed"

    def step() -> None:
        if any(env.step(np.array([0.0, 0.1, 0.0], np.float32))[2:4]):
            env.reset()

    return rate(step, 1, "cpu")


def speed(device: str) -> Iterator[Row]:
    episodes = f"A new course every {EPISODE} steps"
    yield f"Steps a second, {ENVS:,} envs", "Fixed courses", episodes, "kB an env"
    for name, vehicle, low, high in (
        ("Car, dynamics alone", sim.Car(ENVS, device=device), (-0.3, 0.05), (0.3, 0.3)),
        ("Multirotor, dynamics alone", sim.Multirotor(ENVS, device=device), 0.49, 0.51),
    ):
        yield name, rate(dynamics(vehicle, low, high), ENVS, device), "", ""
    yield "`CarEnv`", *_fixed_and_new(sim.CarEnv, None, device)
    yield "`CarEnv`, a 64-ray lidar", *_fixed_and_new(sim.CarEnv, None, device, lidar={"rays": 64})
    yield "`DroneEnv`", *_fixed_and_new(sim.DroneEnv, None, device)
    steps = (through_gymnasium(device, new_courses=renewed) for renewed in (False, True))
    yield "`TrackGen/Car-v0`", *(rate(step, ENVS, device) for step in steps), ""


def _fixed_and_new(kind: Any, courses: str | None, device: str, **options: Any) -> Row:
    rates = []
    for renewed in (False, True):
        env = kind(courses, ENVS, device=device, new_courses=renewed, **options)
        rates.append(rate(racing(env), ENVS, device))
    return *rates, figure(array_bytes(env) / ENVS / 1e3)


def roads_3d(device: str) -> Iterator[Row]:
    episodes = f"A new course every {EPISODE} steps"
    yield f"`CarEnv` steps a second, {ENVS:,} envs", "Fixed courses", episodes, "kB an env"
    for name in PRESETS_3D:
        yield f"`{name}`", *_fixed_and_new(sim.CarEnv, name, device)


def peer(_: str) -> Iterator[Row]:
    yield "On the CPU", "Steps a second"
    yield "`CarRacing-v3`: one env, which draws 96 x 96 pixels", car_racing()


def lap_times(env: sim.RaceEnv[Any]) -> NDArray[np.float64]:
    """The autopilot's in each env; NaN where it touches something, or runs out of time."""
    env.task = {"start": "line", "max_laps": 1}
    env.reset()
    pilot, times = env.autopilot(), np.full(env.num_envs, np.nan)
    going = np.ones(env.num_envs, bool)
    while going.any():
        result = env.step(pilot.act())
        lapped = going & (result.lap_time.numpy() > 0) & (result.crashed.numpy() == 0)
        times[lapped] = result.lap_time.numpy()[lapped]
        going &= result.done.numpy() == 0
    return times


def laps(device: str) -> Iterator[Row]:
    yield "Autopilot, from the line", "Laps without a touch", "Median time"
    for name in (*REAL_SIZE, "lsy", *PRESETS_3D):
        kind: Any = sim.CarEnv if PRESETS[name].kind == "tracks" else sim.DroneEnv
        times = lap_times(kind(name, _LAPPED_COURSES, device=device))
        lapped = f"{np.isfinite(times).sum()} of {_LAPPED_COURSES}"
        yield f"`{name}`", lapped, f"{np.nanmedian(times):.1f} s"


if __name__ == "__main__":
    run_parts(__doc__, speed, roads_3d, peer, laps)
