"""The racing line's time for a lap that begins at rest, or after a short run-up."""

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.physics import GRAVITY
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv

Numbers = NDArray[np.float64]


def line_times(env: CarEnv | DroneEnv, standing: bool) -> Numbers:
    """For each env, just after its reset; NaN where it has no line."""
    line = env.racing_line()
    times = np.where(line.valid.numpy() != 0, line.lap_time.numpy().astype(float), np.nan)
    if not standing:
        return times
    center, flying, bend = (
        array.numpy().astype(float).reshape(env.num_envs, line.layout.stride, -1)
        for array in (line.center, line.speed, line.curvature)
    )
    count, envs = line.count.numpy(), np.arange(env.num_envs)
    own = envs * env.num_agents
    if isinstance(env, CarEnv):
        assert env._lines is not None
        limits = env._lines.solver._table.numpy()
        grip, drive, power_speed = (limits[n] for n in ("grip", "acceleration", "power_speed"))
        speed = np.zeros(env.num_envs)
        if env.race is not None:  # it stands at the back of the grid
            speed = np.sqrt(2 * drive * env._episodes.current.numpy()["to_line"][own].clip(0))
    else:
        # What thrust is left while it holds its height. It starts before the first gate.
        grip = drive = GRAVITY * np.sqrt(env._planned()._table.numpy()["thrust"] ** 2 - 1)
        power_speed = np.full(env.num_envs, np.inf)
        run_up = np.linalg.norm(center[:, 0] - env.vehicle.state.position.numpy()[own], axis=1)
        speed = np.sqrt(2 * drive * run_up)
    behind = np.isfinite(times) & (speed < flying[:, 0, 0])
    if line.open is not None:  # such a line starts from rest
        behind &= line.open.numpy() == 0
    with np.errstate(invalid="ignore", divide="ignore"):
        for here in range(int(count.max())):
            if not (behind := behind & (here < count)).any():
                break
            there = (here + 1) % np.maximum(count, 1)
            step = np.linalg.norm(center[envs, there] - center[:, here], axis=1)
            spare = np.sqrt(np.maximum(grip**2 - (speed**2 * bend[:, here, 0]) ** 2, 0))
            push = np.minimum(drive * np.fmin(power_speed / speed, 1), spare)
            goal = flying[envs, there, 0]
            reached = np.minimum(np.sqrt(speed**2 + 2 * push * step), goal)
            lost = 2 * step * (1 / (speed + reached) - 1 / (flying[:, here, 0] + goal))
            times += np.where(behind, lost, 0)
            behind, speed = behind & (reached < goal), reached
    return times
