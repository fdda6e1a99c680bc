"""The policies' runs as a recording on the timeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from track_gen.recording import Recording
from workbench.model.batches.batch import Batch
from workbench.model.driving.timeline import Timeline
from workbench.model.jobs.task import Report, Task
from workbench.model.policy.contender import Contender, Results
from workbench.model.policy.wording import CRASHES, ending_label

SECONDS_BEFORE = 4.0
_ROUNDING = 1e-3  # seconds: a trace's times are in single precision
_DRONE_BOX = np.array([0.7, 0.7, 0.15])  # in radii of the sphere round it
if TYPE_CHECKING:
    from track_gen.policy import Outcome, Trace

    Runs = Mapping[int, tuple[Outcome, Trace]]


@dataclass(frozen=True)
class _Cue:
    batch: Batch
    title: str
    failure: float | None
    versions: tuple[tuple[Contender, int], ...]


class Replays:
    """That of a failure begins a few seconds before it, and pauses on it."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._making: tuple[Task[Recording], _Cue] | None = None
        self._pause: tuple[Recording, float] | None = None

    @property
    def is_busy(self) -> bool:
        return self._making is not None

    def start(
        self,
        contenders: Sequence[Contender],
        entries: Mapping[str, tuple[Contender, Results]],
        envs: Sequence[int],
        title: str,
        failure: float | None = None,
    ) -> None:
        """`entries` are by the name of their group, and all of one batch."""
        batch = next(results.batch for _, results in entries.values())

        def record(report: Report) -> Recording:
            recording = Recording(batch.part())
            for name, (contender, results) in entries.items():
                traces = {env: contender.trace(results, env, report) for env in envs}
                outcomes = results.evaluation.courses
                runs = {env: (outcomes[env], trace) for env, trace in traces.items() if trace}
                if runs:
                    _add_group(recording, name, runs, is_drone=batch.is_gates)
                    _add_rivals(recording, name, runs, is_drone=batch.is_gates)
            return recording

        if self._making is not None:
            self._making[0].cancel()
        self._making = Task(record), _Cue(batch, title, failure, _versions(contenders))

    def poll(self, batch: Batch | None) -> str | None:
        """Returns what went wrong, if anything did."""
        timeline = self._timeline
        if self._pause is not None:
            recording, moment = self._pause
            if timeline.recording is not recording or not timeline.playing:
                self._pause = None
            elif timeline.time >= moment:
                timeline.seek(moment)
        if self._making is None or self._making[0].running:
            return None
        (task, cue), self._making = self._making, None
        if task.result is not None and task.result.groups and cue.batch is batch:
            timeline.show(task.result, cue.batch, cue.title, speed=1.0)
            timeline.maker = cue
            if cue.failure is not None:
                timeline.time = max(cue.failure - SECONDS_BEFORE, timeline.span[0])
                self._pause = task.result, cue.failure + _ROUNDING
        return task.problem

    def end_if_outdated(self, contenders: Sequence[Contender]) -> bool:
        """A replay lasts as long as the policies that drove it stay, unchanged, in their places."""
        cue = self._timeline.maker
        if not isinstance(cue, _Cue) or cue.versions == _versions(contenders[: len(cue.versions)]):
            return False
        self._timeline.close()
        self._timeline.chasing = False
        return True


def _versions(contenders: Sequence[Contender]) -> tuple[tuple[Contender, int], ...]:
    return tuple((contender, contender.version) for contender in contenders)


def _add_rivals(recording: Recording, name: str, runs: Runs, *, is_drone: bool) -> None:
    """The opponents of a policy that was trained in races. They stop when its run ends."""
    fields = {env: (t, t.rivals) for env, (_, t) in runs.items() if t.rivals is not None}
    if not fields:
        return
    traces, count = [trace for trace, _ in fields.values()], next(iter(fields.values()))[1].shape[1]
    sizes = np.array([t.half_extents for t in traces]) * (_DRONE_BOX if is_drone else 1)
    group = recording.add_group(
        f"opponents of {name}", np.repeat(list(fields), count), sizes.repeat(count, 0)
    )
    for time in max((trace.time for trace in traces), key=lambda time: time[-1]).tolist():
        poses = np.concatenate(
            [rows[np.searchsorted(t.time, time + 1e-6, "right") - 1] for t, rows in fields.values()]
        )
        group.append(time, poses[:, :3], poses[:, 3:])


def _add_group(recording: Recording, name: str, runs: Runs, *, is_drone: bool) -> None:
    """A body stays where its run ended, while the others go on."""
    outcomes, traces = zip(*runs.values(), strict=True)
    sizes = np.array([trace.half_extents for trace in traces])
    group = recording.add_group(name, list(runs), sizes * (_DRONE_BOX if is_drone else 1))
    clock = max((trace.time for trace in traces), key=lambda time: time[-1])
    steps = [np.searchsorted(t.time, clock + 1e-6, "right") - 1 for t in traces]
    position, orientation, speed = (
        np.stack([getattr(t, field)[at] for t, at in zip(traces, steps, strict=True)], 1)
        for field in ("position", "orientation", "speed")
    )
    lasts = np.array([at.argmax() for at in steps])
    crashes = np.array([outcome.ending in CRASHES for outcome in outcomes])
    # The last row of a crash is from after the impact, and an outcome tells the speed before it.
    speed[lasts[crashes], crashes] = np.array([outcome.speed for outcome in outcomes])[crashes]
    for step, time in enumerate(clock.tolist()):
        channels = {"speed": speed[step] * (step <= lasts), "colliding": crashes & (step >= lasts)}
        group.append(time, position[step], orientation[step], **channels)
        for body in np.flatnonzero(lasts == step).tolist():
            if outcomes[body].finished:
                group.mark("lap", body, 1)
            elif crashes[body]:
                group.mark("collision", body)
            else:
                group.mark(ending_label(outcomes[body].ending).lower(), body)
