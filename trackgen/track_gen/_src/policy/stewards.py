"""How far each vehicle has come, and why its run ended: for cars, and for drones."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.scene.agents import AgentBodies
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Walls
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv

Numbers = NDArray[np.float64]
_HITS = {Walls: "wall", Frames: "gate", Ground: "ground", AgentBodies: "rival"}
_WRONG_WAY = 10.0  # car lengths behind the furthest that it has been
_QUEUE = 4.0  # strides: a rival so near ahead holds a vehicle up


class Steward:
    """A run has stalled once it has gained less than `stride` metres in `patience` seconds."""

    patience: float
    stride: float
    half_extents: tuple[float, float, float]
    lost: str
    """The ending of a vehicle that crashed without a touch."""

    def __init__(self, env: CarEnv | DroneEnv, courses: Sequence[AnyCourse]) -> None:
        self._env, self.lengths = env, np.array([course.length for course in courses])

    def covered(self) -> Numbers:
        """Metres past the start line, over all laps. Before the line they are negative."""
        raise NotImplementedError

    def excused(self, moved_at: Numbers) -> Numbers:
        """When each last gained a stride. One in a queue counts as moving while the queue does."""
        if (race := self._env.race) is None:
            return moved_at
        shape, table = (-1, 1, self._env.num_agents), race.standings
        progress = table.progress.numpy().reshape(shape)
        lead = progress - progress.transpose(0, 2, 1)
        holds = (lead > 0) & (lead < _QUEUE * self.stride)
        holds &= table.racing.numpy().reshape(shape) != 0
        queue_moved_at = (holds * moved_at.reshape(shape)).max(2).ravel()
        return np.asarray(np.maximum(moved_at, queue_moved_at))

    def gate(self, e: int) -> int | None:
        return None

    def turned_back(self, behind: Numbers) -> NDArray[np.bool_]:
        return np.zeros(len(behind), bool)

    def crash(self, e: int) -> str:
        touched = int(self._env.vehicle.state.contact.numpy()[e])
        if touched < 0 or not self._env.task.end_on_contact:
            return self.lost
        return _HITS.get(type(self._env.scene.geoms[touched]), "obstacle")

    def stall(self, e: int) -> str:
        return "stalled"


class CarSteward(Steward):
    patience, lost = 5.0, "off_road"

    def __init__(self, env: CarEnv, courses: Sequence[AnyCourse]) -> None:
        super().__init__(env, courses)
        car = env.vehicle.parameters
        self.stride, self.half_extents = car.length, (car.length / 2, car.width / 2, car.width / 4)
        self._to_line = env._episodes.current.numpy()["to_line"].astype(float)

    def covered(self) -> Numbers:
        return np.asarray(self._env._episodes.current.numpy()["distance"] - self._to_line)

    def turned_back(self, behind: Numbers) -> NDArray[np.bool_]:
        return behind > _WRONG_WAY * self.stride


class DroneSteward(Steward):
    patience, lost = 10.0, "missed_gate"  # a ladder or a split-S leads away from its gate at first

    def __init__(self, env: DroneEnv, courses: Sequence[AnyCourse]) -> None:
        super().__init__(env, courses)
        self.stride, self._gates = 2 * env.vehicle.parameters.radius, env.gates
        self.half_extents = (env.vehicle.parameters.radius,) * 3
        self._counts = np.array([len(course.points) for course in courses])
        self._arclen = np.zeros((len(courses), self._counts.max() + 1))
        for row, course in zip(self._arclen, courses, strict=True):
            row[: len(course.arclen)] = course.arclen

    def covered(self) -> Numbers:
        """Along the straight legs: up to the gate that is due, less the way that is left to it."""
        episodes, envs = self._env._episodes.current.numpy(), np.arange(len(self._counts))
        laps, last = np.divmod(episodes["passes"] - 1, self._counts)
        passed, due = self._arclen[envs, last], self._arclen[envs, last + 1]
        return np.asarray(laps * self.lengths + np.fmax(due - episodes["to_gate"], passed))

    def gate(self, e: int) -> int:
        return int(self._gates.events.target.numpy()[e])

    def crash(self, e: int) -> str:
        swept = self._gates.moves and self._gates.events.hit.numpy()[e] >= 0
        return "gate" if swept and self._env.task.end_on_contact else super().crash(e)

    def stall(self, e: int) -> str:
        """One that still flies has gone past its gate, and on."""
        speed = math.hypot(*self._env.vehicle.state.velocity.numpy()[e])
        return "missed_gate" if speed > self.stride else "stalled"
