"""A recording, and the moment of it that is on screen."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import numpy as np

from track_gen import recording as recordings
from track_gen.recording import Event, Group, Recording, RecordingError, is_race
from workbench.model.batches.batch import Batch
from workbench.model.driving.log import Log

SLOWEST, FASTEST = 0.1, 10.0
_LIVE_SECONDS = 0.02  # of one frame; a source that needs more plays slower than asked
_LONGEST_FRAME = 0.25
_WORTH_KEEPING = 1.0  # seconds
_MOST_PUT_ASIDE, _MOST_BYTES_ASIDE = 8, 512 << 20


class Source(Protocol):
    """Something that is still adding to the recording."""

    def step(self) -> bool:
        """Adds one step. False if there will be no more."""


@dataclass(frozen=True)
class Body:
    """One body at one step. `body["laps"]` is its value in that channel."""

    group: Group
    index: int
    step: int

    def __getitem__(self, channel: str) -> Any:
        return self.group[channel][self.step, self.index]

    def __contains__(self, channel: str) -> bool:
        return channel in self.group

    @property
    def is_there(self) -> bool:
        return bool(np.isfinite(self["position"]).all())

    def last_seen(self) -> "Body | None":
        """At the latest step so far at which it was on this course."""
        if self.is_there:
            return self
        places, envs = (self.group[name][: self.step, self.index] for name in ("position", "env"))
        steps = np.flatnonzero(np.isfinite(places).all(1) & (envs == self["env"]))
        return Body(self.group, self.index, int(steps[-1])) if len(steps) else None


@dataclass(frozen=True, eq=False)
class _PutAside:
    """A recording whose batch has left the screen."""

    recording: Recording
    batch: Batch
    title: str
    time: float
    playing: bool
    maker: object


class Timeline:
    """Plays the groups of a recording side by side, each by its own clock.

    It belongs to the `batch` that it was shown with, whose envs are the recording's courses.
    With a `source`, playing past the end records more. When another batch comes, the recording
    is put aside, and it returns with its own.
    """

    def __init__(self) -> None:
        self.recording: Recording | None = None
        self.batch: Batch | None = None
        self.source: Source | None = None
        self.maker: object = (
            None  # a note by whatever made the recording, which is put aside with it
        )
        self.title = ""
        self.time, self.speed, self.playing = 0.0, 1.0, False
        self.hidden: set[str] = set()  # groups
        self.hidden_kinds: set[str] = set()
        self.chasing = False  # whether the camera follows the body on the selected course
        self.agent = 0  # of a race, the one that is followed
        self._logs: dict[int | None, tuple[object, Log]] = {}
        self._aside: list[_PutAside] = []

    def show(
        self,
        recording: Recording,
        batch: Batch,
        title: str,
        *,
        source: Source | None = None,
        speed: float | None = None,
        playing: bool = True,
    ) -> None:
        self._put_aside_unless_of(batch)
        self.recording, self.batch, self.title, self.source = recording, batch, title, source
        self.maker = None
        self.time, self.playing, self.hidden = recording.span[0], playing, set()
        self.set_speed(self.speed if speed is None else speed)

    def follow(self, batch: Batch | None) -> bool:
        """Keeps up with the batch on screen. True if an earlier recording has come back."""
        self._put_aside_unless_of(batch)
        found = [old for old in self._aside if batch is not None and batch.equals(old.batch)]
        self._aside = [old for old in self._aside if old not in found]
        if not found or batch is None or self.recording is not None:
            return False
        old = found[-1]
        self.show(old.recording, batch, old.title, playing=old.playing)
        self.time, self.maker = old.time, old.maker
        return True

    @property
    def held(self) -> list[tuple[Recording, Batch, str]]:
        """Those put aside and then the present one, each with its batch and its title."""
        held = [(old.recording, old.batch, old.title) for old in self._aside]
        if self.recording is not None and self.batch is not None:
            held.append((self.recording, self.batch, self.title))
        return held

    def close(self) -> None:
        self.recording = self.batch = self.source = self.maker = None
        self.playing, self._logs = False, {}

    def forget(self) -> None:
        """Drops those put aside too."""
        self.close()
        self._aside = []

    def _put_aside_unless_of(self, batch: Batch | None) -> None:
        if self.recording is None or self.batch is None or self.batch is batch:
            return
        # Under a dragged slider, drives begin and end many times a second.
        if self.source is None or self.span[1] - self.span[0] >= _WORTH_KEEPING:
            kept = self.recording, self.batch, self.title, self.time, self.playing, self.maker
            self._aside = [*self._aside, _PutAside(*kept)][-_MOST_PUT_ASIDE:]
        while sum(bytes_of(old.recording) for old in self._aside[:-1]) > _MOST_BYTES_ASIDE:
            self._aside.pop(0)
        self.close()

    def save(self, path: Path) -> str | None:
        """Returns what went wrong, if anything did."""
        if self.recording is None:
            return "There is no recording to save: drive first."
        try:
            recordings.save(self.recording, path)
        except RecordingError as error:
            return str(error)
        return None

    @property
    def span(self) -> tuple[float, float]:
        return self.recording.span if self.recording else (0.0, 0.0)

    @property
    def groups(self) -> list[Group]:
        """Those that have steps, and are not hidden."""
        groups = self.recording.groups.values() if self.recording else ()
        return [group for group in groups if len(group) and group.name not in self.hidden]

    @property
    def is_live(self) -> bool:
        """Whether the moment on screen is the newest of a run that goes on."""
        return self.source is not None and self.time >= self.span[1]

    def bodies_on(self, env: int | None) -> Iterator[Body]:
        """Those that are on that course now. Of a race, the followed agent comes first."""
        return (body for body in self._bodies_of(env) if body.is_there)

    def followed(self, env: int | None) -> Body | None:
        """The one whose figures are shown. It stays the same after it has left its race."""
        return next((b for b in self._bodies_of(env) if b.is_there or is_race(b.group)), None)

    def body_on(self, env: int | None) -> Body | None:
        """The followed one, while it is on the course."""
        body = self.followed(env)
        return body if body is not None and body.is_there else None

    def _bodies_of(self, env: int | None) -> Iterator[Body]:
        for group in self.groups if env is not None else ():
            step = group.step_at(self.time)
            bodies = np.flatnonzero(group["env"][step] == env)
            if is_race(group):
                bodies = bodies[
                    np.argsort(group["agent"][step, bodies] != self.agent, kind="stable")
                ]
            yield from (Body(group, index, step) for index in bodies.tolist())

    def log(self, env: int | None) -> Log:
        """The events on one course, or on any, without the hidden groups and kinds."""
        groups = self.groups
        state = env, set(self.hidden_kinds), [(group, len(group.event_table)) for group in groups]
        if env not in self._logs or self._logs[env][0] != state:
            self._logs = {None: self._logs[None]} if None in self._logs else {}
            self._logs[env] = state, Log(groups, env, self.hidden_kinds)
        return self._logs[env][1]

    def set_speed(self, speed: float) -> None:
        self.speed = min(max(speed, SLOWEST), FASTEST)

    def toggle(self) -> None:
        """Plays or pauses. A finished replay starts again."""
        self.playing = not self.playing and self.recording is not None
        if self.playing and self.source is None and self.time >= self.span[1]:
            self.time = self.span[0]

    def seek(self, time: float) -> None:
        self.time, self.playing = min(max(time, self.span[0]), self.span[1]), False

    def jump_to(self, event: Event) -> None:
        self.hidden.discard(event.group)
        self.seek(event.time)

    def step(self, direction: int) -> None:
        """Pauses on the next or the previous step of any group."""
        if direction > 0 and self.is_live:
            self._record()
        times = []
        for group in self.groups:
            now = group.step_at(self.time)
            near = group.time[max(now - 1, 0) : now + 2].tolist()
            times += [time for time in near if (time - self.time) * direction > 0]
        self.seek((min if direction > 0 else max)(times, default=self.time))

    def advance(self, seconds: float) -> bool:
        """Call once a frame. True while it plays."""
        if not self.playing:
            return False
        before = self.time
        goal = before + self.speed * min(seconds, _LONGEST_FRAME)
        deadline = perf_counter() + _LIVE_SECONDS
        while self.source is not None and self.span[1] < goal and perf_counter() < deadline:
            if not self._record():
                break
        self.time = min(goal, self.span[1])
        self.playing = self.source is not None or self.time < self.span[1]
        return True

    def _record(self) -> bool:
        """False if no step was added, as when the source waits for something."""
        before = self.span
        if self.source is not None and not self.source.step():
            self.source = None
        return self.span != before


def bytes_of(recording: Recording) -> int:
    return sum(group.nbytes for group in recording.groups.values())
