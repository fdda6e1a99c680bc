"""One body's speed, steering and distance to the wall, over the whole of its recording."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import Group
from workbench.model.arrays import Floats, rotations
from workbench.model.batches.batch import Batch
from workbench.model.driving.walls import Walls

_STEPS_AT_ONCE = 2000  # of what is derived: a long recording fills in over a few frames
_TURN_SECONDS, _TURN_STEPS = 0.2, 10  # the most either side that a turn is measured over
_WHEELBASE = 0.6  # of a car's length
_TITLES = {
    "speed": ("Speed", "m/s"),
    "steering": ("Steering", "°"),
    "slip": ("Slip angle", "°"),
    "distance": ("To the wall", "m"),
    "clearance": ("To the wall", "m"),
    "depth": ("Collision depth", "m"),
    "s": ("Along the lap (s)", "m"),
    "n": ("To the right (n)", "m"),
    "n_up": ("Above the line", "m"),
    "lap_distance": ("Lap progress", "m"),
    "next_checkpoint": ("Next checkpoint", ""),
    "progress": ("Checkpoints passed", ""),
    "laps": ("Laps", ""),
    "travelled": ("Distance covered", "m"),
    "episode_distance": ("Distance covered", "m"),
    "race_position": ("Position", ""),
    "overtakes": ("Overtakes", ""),
    "overtaken": ("Overtaken", ""),
    "contacts": ("Contacts with rivals", ""),
    "reward": ("Reward", ""),
    "return": ("Return", ""),
    "steps": ("Steps", ""),
}


def in_words(channel: str) -> tuple[str, str, float]:
    """Its title and unit, and what its values are multiplied by. A user's own keeps its name."""
    title, unit = _TITLES.get(channel, (channel, ""))
    return title, unit, float(np.degrees(1)) if unit == "°" else 1.0


@dataclass
class Trace:
    """`values` has one for each step so far. `source` says what it is derived from, if it is."""

    title: str
    unit: str
    source: str
    read: Callable[[NDArray[np.intp]], Floats]
    values: Floats = field(default_factory=lambda: np.empty(0))


class Telemetry:
    def __init__(self, batch: Batch, group: Group, body: int) -> None:
        self.batch, self.group, self.body = batch, group, body
        self._walls: Walls | None = None
        turning = Trace("Steering", "°", "from the path", self._steering)
        wall = Trace("To the wall", "m", "from the poses", self._to_the_border)
        if batch.is_gates or group.shape == "sphere":
            turning = Trace("Turn rate", "°/s", "from the path", self._turn_rate)
        if batch.is_gates:
            wall = Trace("To a gate", "m", "from the poses", self._to_a_frame)
        self.traces = (
            self._recorded("speed") or Trace("Speed", "m/s", "from the path", self._speed),
            self._recorded("steering") or turning,
            self._recorded("distance") or self._recorded("clearance") or wall,
        )

    def catch_up(self) -> None:
        """The last steps are read again, as those after them tell which way it turned."""
        for trace in self.traces:
            if (known := len(trace.values)) < len(self.group):
                end = known + _STEPS_AT_ONCE if trace.source else len(self.group)
                steps = np.arange(max(known - _TURN_STEPS, 0), min(end, len(self.group)))
                with np.errstate(all="ignore"):
                    values = trace.read(steps)
                is_there = np.isfinite(self._own("position", steps)).all(1) & np.isfinite(values)
                trace.values = np.append(
                    trace.values[: steps[0]], np.where(is_there, values, np.nan)
                )

    def _own(self, channel: str, steps: NDArray[np.intp]) -> Floats:
        return np.asarray(self.group[channel][steps, self.body], float)

    def _recorded(self, channel: str) -> Trace | None:
        if channel not in self.group or self.group[channel].ndim != 2:
            return None
        title, unit, factor = in_words(channel)
        return Trace(title, unit, "", lambda steps: factor * self._own(channel, steps))

    def _velocity(self, before: NDArray[np.intp], after: NDArray[np.intp]) -> Floats:
        """Between those steps. A move to another course is no motion."""
        seconds = self.group.time[after] - self.group.time[before]
        stays = self._own("env", after) == self._own("env", before)
        moves = self._own("position", after) - self._own("position", before)
        return np.asarray(moves / np.where(stays, seconds, np.nan)[:, None])

    def _speed(self, steps: NDArray[np.intp]) -> Floats:
        after = np.minimum(np.maximum(steps, 1), len(self.group) - 1)
        return np.asarray(np.linalg.norm(self._velocity(np.maximum(after - 1, 0), after), axis=1))

    def _turn_rate(self, steps: NDArray[np.intp]) -> Floats:
        """To the left, in degrees a second. From step to step it would be mostly noise."""
        time, last = self.group.time, len(self.group) - 1
        if last < 2:
            return np.full(len(steps), np.nan)
        reach = int(np.clip(_TURN_SECONDS / (time[1] - time[0]), 1, _TURN_STEPS))
        steps = np.clip(steps, 1, last - 1)
        before, after = np.maximum(steps - reach, 0), np.minimum(steps + reach, last)
        first, then = (
            self._velocity(*ends) @ (1, 1j, 0) for ends in ((before, steps), (steps, after))
        )
        return np.asarray(
            2 * np.angle(then * first.conj(), deg=True) / (time[after] - time[before])
        )

    def _steering(self, steps: NDArray[np.intp]) -> Floats:
        """That with which a car of its size would follow its path without slipping."""
        wheelbase = 2 * _WHEELBASE * float(self.group.half_extents[self.body, 0])
        turn = wheelbase * np.radians(self._turn_rate(steps))
        return np.asarray(np.degrees(np.arctan2(turn, self._speed(steps))))

    def _to_the_border(self, steps: NDArray[np.intp]) -> Floats:
        """From its box or its sphere; below 0 off the road."""
        half, radius = self.group.half_extents[self.body, :2], 0.0
        positions, turns = self._own("position", steps), self._own("orientation", steps)
        if self.group.shape == "sphere":
            half, radius, turns = 0 * half, float(half[0]), np.tile([0.0, 0, 0, 1], (len(steps), 1))
        envs, found = self.group["env"][steps, self.body], np.full(len(steps), np.nan)
        for env in np.unique(envs[self.batch.valid[envs]]).tolist():
            if self._walls is None or self._walls.env != env:
                self._walls = Walls(self.batch, env)
            own = envs == env
            found[own] = self._walls.distances(positions[own], turns[own], half)
        return np.asarray(found - radius)

    def _to_a_frame(self, steps: NDArray[np.intp]) -> Floats:
        """From the sphere round it to the nearest bar or pole."""
        batch, group, envs = self.batch, self.group, self.group["env"][steps, self.body]
        centres, turns = batch["position"][envs], batch["orientation"][envs]
        if "gate_position" in group and "gate_orientation" in group:
            moved = self._own("gate_position", steps), self._own("gate_orientation", steps)
            if (moved[0].shape, moved[1].shape) == (centres.shape, turns.shape):
                centres, turns = moved
        away = self._own("position", steps)[:, None] - centres
        signed = np.einsum("sgij,sgj->sgi", rotations(turns), away)
        local, flags = np.abs(signed), batch["flag"][envs]
        middle = batch["half_size"][envs] + batch.bar / 2  # of the bars
        far, near = local[..., 1:].max(-1), local[..., 1:].min(-1)
        beyond = np.stack([local[..., 0], np.abs(far - middle), near - middle], -1) - batch.bar / 2
        pole = [local[..., 0], np.abs(signed[..., 1] - flags * middle), signed[..., 2] - middle]
        beyond = np.where(flags[..., None] != 0, np.stack(pole, -1) - batch.bar / 2, beyond)
        distances = np.linalg.norm(np.maximum(beyond, 0), axis=-1)
        x, y, _ = group.half_extents[self.body].tolist()
        radius = x if group.shape == "sphere" else np.hypot(x, y)
        return np.asarray(np.fmin.reduce(distances, 1) - radius)
