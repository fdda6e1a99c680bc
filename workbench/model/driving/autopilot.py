"""Agents without dynamics, which follow the speed profile along a line that may stray."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen.knobs import KnobGroup, knob
from track_gen.recording import Referee
from track_gen.spawn import Spawner
from workbench.model.arrays import Floats, floats, on_cpu
from workbench.model.batches.batch import Batch
from workbench.model.driving.drive import Driver, Hands
from workbench.model.driving.lines import Limits, Lines
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import check_spacing, size_of, sized

_WANDER_SECONDS = 1.2  # how long the noise takes to change its mind
_HAND_TURN, _HAND_CLIMB, _HAND_DRAG = 1.8, 1.0, 0.4  # rad/s, widths/s, and 1/s
_MOST_CHECKPOINTS = 20_000_000
_HAND_POWER = 2.0  # of the autopilot's acceleration


@dataclass(kw_only=True)
class AutopilotKnobs(KnobGroup):
    offset: float | None = sized("Offset", "To the right of the line.", 0.0, (-1, 1))
    noise: float | None = sized("Wander", "How far agents typically stray.", 0.15, (0, 1))
    step: float = knob(
        0.02,
        "The length of a step.",
        label="Time step",
        low=1e-3,
        high=60.0,
        slider=(0.005, 4),
        log=True,
        unit="s",
    )
    direction: str = knob(
        "forwards", "The way round.", label="Direction", choices=("forwards", "backwards")
    )
    size: float | None = sized(
        "Length",
        "A car's; the sphere round a drone is three quarters of this across.",
        0.4,
        (0.05, 1.5),
        structural=True,
    )
    checkpoints: float | None = sized(
        "Checkpoints", "The distance between them on a road.", 3.0, (0.5, 20), structural=True
    )
    warm_window: int | None = knob(
        8,
        "The segments either side that the localizer searches; all if empty.",
        label="Search window",
        low=1,
        slider=(1, 64),
        structural=True,
    )


class Autopilot(Driver):
    name, title = "autopilot", "Line follower"
    help = "Follows the speed profile, with no physics. Its knobs provoke faults."

    def __init__(self, limits: Options[Any]) -> None:
        self.options, self.limits = Options(AutopilotKnobs()), limits

    @property
    def all_options(self) -> tuple[Options[Any], ...]:
        return self.options, self.limits

    def start(self, batch: Batch) -> "AutopilotRun":
        return AutopilotRun(batch, self)


class AutopilotRun:
    def __init__(self, batch: Batch, driver: Autopilot) -> None:
        courses, knobs, width = batch.part(), driver.options.values, batch.width
        length, spacing = (size_of(knobs, name, width) for name in ("size", "checkpoints"))
        sizes: dict[str, Any] = {
            "half_extents": np.multiply([0.5, 0.25], length),
            "checkpoint_spacing": spacing,
        }
        if batch.is_gates:
            sizes = {"half_extents": 0.375 * length, "frame_thickness": batch.bar}
        else:
            road = float(batch.lengths[batch.valid].sum())
            check_spacing(spacing, road, _MOST_CHECKPOINTS, "checkpoints")
        self._referee = Referee(courses, warm_window=knobs.warm_window, **sizes)
        self.recording = self._referee.recording
        self._driver, self._width, self._flies = driver, width, batch.is_gates
        self._lines = Lines(courses)
        ends = np.arange(len(batch)), batch.count - 1
        self._last_width = 0 if batch.is_gates else 2 * batch["half_width"][ends]
        self._spawner = Spawner(self._lines.source)
        self._amounts = [on_cpu(np.zeros(len(batch))) for _ in range(3)]  # for the spawner
        self._limits, self._profile = Limits(), self._lines.speeds(Limits(), width)
        self._random = np.random.default_rng(0)
        # Half a width before the line, so that the first steps cross it.
        self._distance: Floats = np.full(len(batch), -0.5 * width)
        if knobs.direction != "forwards":
            self._distance = np.where(self._lines.is_open, self._lines.length, self._distance)
        self._speed: Floats = np.zeros(len(batch))
        self._pull, self._stray = np.zeros((2, 2, len(batch)))  # each to the right, and up
        self._time: float | None = None
        self._held: tuple[int, Floats, float] | None = None  # env, position and yaw

    def step(self, hands: Hands) -> None:
        knobs = self._driver.options.values
        seconds = 0.0 if self._time is None else knobs.step
        sign = 1 if knobs.direction == "forwards" else -1
        self._time = round((self._time or 0.0) + seconds, 9)
        speed_before = self._speed
        self._advance(seconds, sign)
        right, up = size_of(knobs, "noise", self._width) * self._stray
        amounts = self._distance, right + size_of(knobs, "offset", self._width), up * self._flies
        for array, amount in zip(self._amounts, amounts, strict=True):
            array.numpy()[:] = amount
        poses = self._spawner.place(*self._amounts)
        position, orientation = poses.position.numpy(), poses.orientation.numpy()
        if self._lines.is_open.any():
            self._run_on(position)
        if sign < 0:  # half a turn about the agent's own z
            orientation = orientation[:, [1, 0, 3, 2]] * floats([1, -1, 1, -1])
        env = (
            hands.env if hands.env is not None and np.isfinite(position[hands.env]).all() else None
        )
        if env is None:
            self._held = None
        else:
            self._speed[env] = speed_before[env]
            position[env], orientation[env] = self._steer(env, hands, seconds)
        frame = self._referee.step(self._time, position, orientation, speed=self._speed).frame
        if env is not None and frame is not None:  # from where the autopilot would take over
            self._distance[env] = np.nan_to_num(frame.s.numpy()[env])

    def _advance(self, seconds: float, sign: int) -> None:
        lines, limits = self._lines, self._driver.limits.values
        if limits is not self._limits:
            self._limits, self._profile = limits, lines.speeds(limits, self._width)
        slots = lines.slots_at(self._distance)
        slots = np.maximum(slots, lines.is_open)  # at an open road's start, the speed is 0
        self._speed = np.nan_to_num(self._profile[np.arange(len(slots)), slots])
        moved = self._distance + sign * self._speed * seconds
        held = moved.clip(-self._width / 2, lines.length + self._width / 2)
        self._speed = self._speed * (~lines.is_open | (held == moved))
        lapped = moved % np.where(lines.length > 0, lines.length, 1)
        self._distance = np.where(lines.is_open, held, lapped)
        # White noise through two filters is smooth enough to drive, and has a variance of 1.
        kept = math.exp(-seconds / _WANDER_SECONDS)
        kicks = self._random.standard_normal(self._pull.shape)
        self._pull = kept * self._pull + math.sqrt(1 + kept**2) * math.sqrt(1 - kept**2) * kicks
        self._stray = kept * self._stray + (1 - kept) * self._pull

    def _run_on(self, position: Floats) -> None:
        """The spawner stops a width short of a finish, so this moves agents the rest of the way."""
        lines, envs = self._lines, np.arange(len(position))

        def place(s: Floats) -> Floats:
            at = envs, lines.slots_at(s)
            return np.asarray(
                lines.center[at] + lines.tangent[at] * (s - lines.arclen[at])[:, None]
            )

        stops = np.minimum(self._distance, lines.length - self._last_width)
        position += np.where(lines.is_open[:, None], place(self._distance) - place(stops), 0)

    def _steer(self, env: int, hands: Hands, seconds: float) -> tuple[Floats, NDArray[Any]]:
        group = self.recording.groups["agents"]
        if self._held is None or self._held[0] != env:
            x, y, z, w = group["orientation"][-1, env].tolist()
            yaw = math.atan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))
            self._held = env, group["position"][-1, env].astype(float), yaw
        _, position, yaw = self._held
        limits, width, speed = self._limits, self._width, self._speed[env]
        push = size_of(limits, "brake" if hands.throttle * speed < 0 else "accelerate", width)
        speed += _HAND_POWER * push * hands.throttle * seconds
        speed *= math.exp(-_HAND_DRAG * seconds * (not hands.throttle))
        top_speed = size_of(limits, "top_speed", width)
        self._speed[env] = speed = min(max(speed, -top_speed), top_speed)
        yaw += (
            hands.steer
            * seconds
            * _HAND_TURN
            * (1 if self._flies else np.clip(speed / width, -1, 1))
        )
        move = speed * math.cos(yaw), speed * math.sin(yaw), _HAND_CLIMB * width * hands.climb
        position = position + seconds * np.array(move)
        if not self._flies:
            position[2] = self._lines.at(self._lines.center, env, self._distance[env])[2]
        self._held = env, position, yaw
        return position, np.array([0, 0, math.sin(yaw / 2), math.cos(yaw / 2)])
