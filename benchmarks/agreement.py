"""Whether a GPU steps, senses and resets as the CPU does. Run it with ``--cuda``.

The exit status is 1 if it does not. `benchmarks.gpu` compares the courses themselves.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.course_speed import driven_course
from benchmarks.measuring import Row, run_parts
from track_gen import TrackGenConfig, sim, tools

Values = NDArray[Any]
_ENVS, _STEPS, _RESETS = 64, 10, 6
_CLOSE, _LEVELS, _LEAST_SHARE = 1e-3, 2, 0.98


def _course(device: str) -> Values:
    config = TrackGenConfig(num_envs=_ENVS, device=device)
    course = driven_course(config, "segments", tools.Localizer())
    course.step()
    frame, contacts = course.localizer.query(), course.collision.query()
    return np.stack([frame.s.numpy(), frame.n.numpy(), contacts.distance.numpy()])


def _driven(kind: Any, device: str, **options: Any) -> Any:
    """Only briefly, as a difference in the last bit grows along a rollout."""
    env, rng = kind(None, _ENVS, device=device, **options), np.random.default_rng(0)
    for _ in range(_STEPS):
        env.step(rng.uniform(0, 0.5, env.vehicle.actions.shape).astype(np.float32))
    return env


def _observed(kind: Any, device: str, **options: Any) -> Values:
    return np.array(_driven(kind, device, **options).observe().numpy())


def _picture(channel: str, fidelity: str, device: str) -> Values:
    env = _driven(sim.CarEnv, device, camera={"output": channel, "fidelity": fidelity})
    return np.array(env.images[channel].numpy())


def _after_resets(device: str, ahead: int) -> Values:
    env = sim.CarEnv(None, _ENVS, lidar=True, courses_ahead=ahead, device=device)
    masks = np.random.default_rng(0).random((_RESETS, _ENVS)) < 0.6
    seen = []
    for mask in masks:
        env.step(np.zeros((_ENVS, 2), np.float32))
        seen.append(env.reset(mask).numpy().copy())
    return np.stack(seen)


def simulation(device: str) -> Iterator[Row]:
    """Values are close within 0.1% plus 0.001, or 2 levels of a colour. Some rays graze an edge."""
    works: dict[str, Callable[[str], Values]] = {
        "`Course.step`: places and clearances": _course,
        f"`CarEnv` after {_STEPS} steps": partial(_observed, sim.CarEnv),
        f"`DroneEnv` after {_STEPS} steps": partial(_observed, sim.DroneEnv),
        "Lidar": partial(_observed, sim.CarEnv, lidar={"rays": 64}, observe="lidar"),
        "Camera: depth": partial(_picture, "depth", "low"),
        "Camera: flat colours": partial(_picture, "rgb", "low"),
        "Camera: textures and shadows": partial(_picture, "rgb", "high"),
        "Resets with courses made ahead": lambda on: _after_resets(on, 2),
    }
    yield f"{device} against the CPU, {_ENVS} envs", "Values", "Same bits", "Close", "Verdict"
    agrees = []
    for name, work in works.items():
        ours, theirs = work("cpu"), work(device)
        slack = _LEVELS if ours.dtype == np.uint8 else _CLOSE
        close = np.isclose(ours.astype(float), theirs, _CLOSE, slack).mean()
        agrees.append(close >= _LEAST_SHARE)
        shares = f"{np.mean(ours == theirs):.2%}", f"{close:.2%}"
        yield name, f"{ours.size:,}", *shares, "agrees" if agrees[-1] else "DIFFERS"
    same = _after_resets(device, 2) == _after_resets(device, 0)
    agrees.append(same.all())
    cells = f"{same.size:,}", f"{same.mean():.2%}", "", "agrees" if agrees[-1] else "DIFFERS"
    yield f"The same resets, against none made ahead on {device}", *cells
    if not all(agrees):
        sys.exit(f"{device} does not give the CPU's results")


if __name__ == "__main__":
    run_parts(__doc__, simulation)
