"""From glimpses to the batch and the timeline."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import GateSequence, Track
from track_gen.checkpoints import CheckpointSet
from track_gen.recording import Group, Recording
from workbench._spy.glimpse import Glimpse, batch_of
from workbench.model.arrays import floats
from workbench.model.document.bench import Bench
from workbench.model.driving.replay import GivenBatch
from workbench.model.driving.timeline import Timeline

TITLE = "your training loop"
KEPT_STEPS = 200
_SECONDS_PER_BATCH, _SECONDS_IF_SELECTED = 1.0, 0.25


class SpiedBatch(GivenBatch):
    def __init__(self, glimpse: Glimpse) -> None:
        courses = batch_of(GateSequence if glimpse.is_gates else Track, glimpse.courses)
        super().__init__(courses, TITLE, glimpse.notes.get("frame_thickness"))
        self.envs, self.prints, self.scenes = glimpse.envs, _prints(glimpse), glimpse.scenes
        if self.scenes:
            self.low = floats([scene.low for scene in self.scenes])
            self.high = floats([scene.high for scene in self.scenes])

    def describe(self, env: int) -> list[tuple[str, str]]:
        if not self.scenes:
            return super().describe(env)
        size = " x ".join(f"{side:.3g}" for side in self.high[env] - self.low[env])
        return [("Scene", self.scenes[env].name), ("Size", f"{size} m")]

    def name(self, env: int) -> str:
        return f"env {self.envs[env]}"


class Feed:
    """`glimpse` is the newest that was taken. While `paused`, later ones are dropped.

    Every new batch makes the overlays start over, and episodes can end many times a second. So
    new courses wait their turn, and until then the agent that has moved on stays where it was.
    """

    def __init__(self, bench: Bench, timeline: Timeline) -> None:
        self.glimpse: Glimpse | None = None
        self.models: dict[int, Any] = {}  # all that glimpses have brought
        self.paused = False
        self.moved_on = np.zeros(0, bool)  # the envs whose new courses wait
        self.rate = 0.0  # of the loop's updates, each second
        self._bench, self._timeline = bench, timeline
        self._batch_time, self._counted = -math.inf, (0, 0.0)

    def take(self, glimpse: Glimpse, *, overlays_ready: bool = True) -> None:
        bench, timeline, (updates, since) = self._bench, self._timeline, self._counted
        if glimpse.time - since >= 1:
            self.rate = (glimpse.updates - updates) / (glimpse.time - since)
            self._counted = glimpse.updates, glimpse.time
        self.models |= glimpse.models
        if self.paused:
            return
        self.glimpse, batch = glimpse, bench.batch
        assert isinstance(batch, SpiedBatch)
        moved_on = np.array([*map(operator.ne, _prints(glimpse), batch.prints)])
        is_urgent = bench.selected is not None and moved_on[bench.selected]
        patience = _SECONDS_IF_SELECTED if is_urgent else _SECONDS_PER_BATCH
        group = timeline.recording.groups.get("agents") if timeline.recording else None
        if moved_on.any() and overlays_ready and glimpse.time - self._batch_time >= patience:
            batch, self._batch_time = SpiedBatch(glimpse), glimpse.time
            bench.show_given(batch, "spying")  # as one undo step, or all would be kept
            group = self._start_over(glimpse, batch, group, moved_on)
            moved_on[:] = False
        elif group is None or len(group) >= 2 * KEPT_STEPS or not _suits(group, glimpse):
            group = self._start_over(glimpse, batch, group, np.zeros(len(batch), bool))
        self.moved_on = moved_on
        if group is not None:
            _append(group, glimpse, moved_on.repeat(glimpse.agents))
            timeline.time = glimpse.time

    def _start_over(
        self, glimpse: Glimpse, batch: SpiedBatch, old: Group | None, renewed: NDArray[np.bool_]
    ) -> Group | None:
        """A new recording, with the recent past of the agents whose courses stay."""
        timeline, group = self._timeline, None
        checkpoints = glimpse.checkpoints and batch_of(CheckpointSet, glimpse.checkpoints)
        if timeline.recording is not None and timeline.batch is batch:
            checkpoints = timeline.recording.checkpoints  # the glimpse's may be of later courses
        recording = Recording(batch.result, checkpoints or None, glimpse.notes)
        if glimpse.channels:
            envs = np.arange(len(batch)).repeat(glimpse.agents)
            group = recording.add_group("agents", envs, glimpse.half_extents, glimpse.shape)
        if group is not None and old is not None and _suits(old, glimpse):
            for step in range(max(len(old) - KEPT_STEPS, 0), len(old)):
                past = {name: old[name][step].copy() for name in glimpse.channels}
                past["position"][renewed.repeat(glimpse.agents)] = np.nan
                _record(group, float(old.time[step]), past)
        timeline.close()  # courses never come back, so there is nothing to put aside
        timeline.show(recording, batch, TITLE, playing=False)
        return group


def _prints(glimpse: Glimpse) -> list[bytes]:
    if glimpse.scenes:
        return [b"%d" % scene.number for scene in glimpse.scenes]
    points, counts = (
        glimpse.courses[n] for n in ("left" if glimpse.is_gates else "outer", "count")
    )
    return [row[:count].tobytes() for row, count in zip(points, counts, strict=True)]


def _suits(group: Group, glimpse: Glimpse) -> bool:
    """A `Course` has some channels only after its first step."""
    return {*group.channels} == {*glimpse.channels, "env"}


def _append(group: Group, glimpse: Glimpse, held: NDArray[np.bool_]) -> None:
    channels = {name: values.copy() for name, values in glimpse.channels.items()}
    for name, values in channels.items() if len(group) else ():
        values[held] = group[name][-1][held]
    if not len(group):
        channels["position"][held] = np.nan
    _record(group, glimpse.time, channels)


def _record(group: Group, time: float, channels: dict[str, NDArray[Any]]) -> None:
    """Only what two glimpses prove becomes an event: most steps are never seen."""
    group.append(time, **channels)
    if len(group) > 1 and "steps" in group:  # a new episode begins a new trail
        group["position"][-2, group["steps"][-1] < group["steps"][-2]] = np.nan
    if len(group) > 1 and "laps" in group:
        there, (before, now) = np.isfinite(group["position"][-2:]).all((0, 2)), group["laps"][-2:]
        group.mark("lap", there & (now > before), now)
