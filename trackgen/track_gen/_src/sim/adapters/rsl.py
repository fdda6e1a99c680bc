"""A whole batch as one rsl_rl ``VecEnv``, whose tensors stay on the batch's device."""

from typing import Any

import numpy as np
import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from track_gen._src.runtime.torch import views
from track_gen._src.sim.adapters.agent_rows import (
    check_rows_end_together,
    learner_count,
    of_learners,
)
from track_gen._src.sim.sensors.pixels import Feed
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.sights import entries_of

_LOGGED = ("distance", "laps", "crashed")


class RslVecEnv(VecEnv):  # type: ignore[misc]
    """`native` is the batch itself."""

    def __init__(self, native: RaceEnv[Any]) -> None:
        check_rows_end_together(native)
        self.native, self.num_envs, self.num_actions = (
            native,
            learner_count(native),
            native.action_dim,
        )
        self.device, self.step_dt = native.device.alias, native.dt
        self.cfg = dict(native._design)
        self._stream: Any = "torch" if native.device.is_cuda else None
        self._result = views(native.result)
        self._privileged = views(native.observe_privileged())
        learners = of_learners(native, np.arange(native.num_rows))
        self._entries = {
            name: (views(live), torch.as_tensor(rows, device=self.device), feed)
            for name, (live, rows, feed) in entries_of(
                native._sensors, native.observe(), learners
            ).items()
        }

    @property
    def unwrapped(self) -> "RslVecEnv":
        return self

    @property
    def max_episode_length(self) -> Any:
        return self._own(views(self.native.step_limits(self._stream))).clone()

    @property
    def episode_length_buf(self) -> Any:
        """Assigning to it ages the episodes, so that they do not all run out of time together."""
        steps = self._own(self.native._episodes.current.numpy()["steps"])
        return torch.tensor(steps.astype(np.int64), device=self.device)

    @episode_length_buf.setter
    def episode_length_buf(self, steps: Any) -> None:
        live = self.native._episodes.current
        episodes = live.numpy().copy()
        native, wanted = self.native, steps.cpu().numpy()
        # Opponents age with their first learner, so that a race's clocks agree.
        by_race = (wanted - self._own(episodes["steps"])).reshape(native.num_envs, -1)
        agents = np.arange(native.num_agents)
        older = by_race[:, np.where(agents < native.num_learners, agents, 0)].ravel()
        episodes["steps"] += older
        episodes["crossed_at"] += older  # lap times stay true
        live.assign(episodes)

    def get_observations(self) -> Any:
        """Copies, because rsl_rl stores an observation only after the next step."""
        self.native.observe_privileged(self._stream)
        groups = {"privileged": self._own(self._privileged).clone()}
        for name, (live, rows, feed) in self._entries.items():
            if name == "vector":
                groups["policy"] = live[rows]
            else:
                groups[name] = _planes(live, feed)[rows] if feed else live[rows] / 255
        return TensorDict(groups, batch_size=[self.num_envs])

    def step(self, actions: Any) -> tuple[Any, Any, Any, dict[str, Any]]:
        check_rows_end_together(self.native)
        done = self.native.step(actions, self._stream).done
        result = {name: self._own(values) for name, values in self._result.items()}
        observations = self.get_observations()
        extras = {"time_outs": result["truncated"] != 0, "final_obs": observations}
        if (ended := result["done"] != 0).any():
            extras["log"] = {f"Episode/{name}": result[name][ended].float() for name in _LOGGED}
            self.native.reset(done, stream=self._stream)
            observations = self.get_observations()
        return observations, result["reward"], result["done"], extras

    def _own(self, rows: Any) -> Any:
        return of_learners(self.native, rows)


def _planes(image: Any, feed: Feed) -> Any:
    """Finite floats, with the channels first."""
    planes = image.reshape(*image.shape[:3], -1).permute(0, 3, 1, 2).float()
    return (
        planes / 255 if feed.channel == "rgb" else planes.nan_to_num(posinf=feed.camera.max_depth)
    )
