"""Numbered cross-sections or gates, as an agent has passed them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen.checkpoints import CheckpointSampler, CheckpointSet
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.timeline import Timeline
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import check_spacing, size_of, sized
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.theme import em
from workbench.view.gates import number_places
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import polygons
from workbench.view.painter import Painter

AHEAD, NEXT, PASSED = range(3)
_COLOURS = (palette.TEXT, palette.PINNED, palette.GOOD)
_THICKNESS = floats([0.012, 0.045, 0.025])  # of the width, so that colour is not the only sign
_MOST_NUMBERS, _MOST_CHECKPOINTS = 150, 300_000
Numbers = list[tuple[Floats, int, int]]  # each with its pixel and its state


@dataclass(kw_only=True)
class CheckpointKnobs(ScopeKnobs):
    spacing: float | None = sized(
        "Spacing", "Between a road's checkpoints, unless a run has its own.", 3.0, (0.5, 20)
    )


@dataclass(frozen=True)
class Openings:
    """The checkpoints of all the scope's envs, one after the other."""

    rows: NDArray[np.intp]
    numbers: NDArray[np.intp]
    count: NDArray[np.int32]
    left: Floats
    right: Floats
    tangent: Floats

    @classmethod
    def of(cls, checkpoints: CheckpointSet, envs: NDArray[np.intp]) -> "Openings":
        count, stride = checkpoints.count.numpy()[envs], checkpoints.layout.stride
        rows, numbers = np.nonzero(np.arange(stride) < count[:, None])
        arrays = checkpoints.left, checkpoints.right, checkpoints.tangent
        return cls(
            rows, numbers, count, *(a.numpy()[envs[rows] * stride + numbers] for a in arrays)
        )


class Checkpoints(Derived[Openings]):
    """`openings` are those of the run on the timeline, if any. `states` go with them."""

    name, title, least_ems = "checkpoints", "Checkpoints", 2.5
    help = "Numbered cross-sections or gates, and which of them the agent has passed this lap."

    def __init__(self) -> None:
        super().__init__()
        self.options = Options(CheckpointKnobs())
        self.openings: Openings | None = None
        self.states = np.empty(0, np.intp)
        self._recorded: CheckpointSet | None = None
        self._numbered: tuple[object, Numbers] | None = None

    def compute(self, scope: Scope, *knobs: Any) -> Openings:
        if scope.batch.is_gates:
            checkpoints = CheckpointSet.from_gates(scope.courses)
        else:
            spacing = size_of(knobs[0], "spacing", scope.width)
            length = float(scope.batch.lengths[scope.envs].sum())
            check_spacing(spacing, length, _MOST_CHECKPOINTS, "checkpoints")
            checkpoints = CheckpointSampler(scope.courses, spacing).result
        return Openings.of(checkpoints, np.arange(len(scope)))

    def draw(self, showing: Showing, scope: Scope, made: Openings) -> None:
        self.openings = None  # `follow` draws, as it knows the agents

    def follow(self, showing: Showing, desk: Desk) -> bool:
        changed, timeline = super().follow(showing, desk), desk.timeline
        if self.made is None or self.scope is None:
            return changed
        recording = timeline.recording if timeline.batch is showing.batch else None
        recorded = recording.checkpoints if recording else None
        if self.openings is None or recorded is not self._recorded:
            self.openings = Openings.of(recorded, self.scope.envs) if recorded else self.made
            self._recorded, self.states = recorded, np.empty(0, np.intp)
        states = _states(self.openings, self.scope, timeline if recorded else None)
        if np.array_equal(states, self.states):
            return changed
        self.states, self._numbered = states, None
        self._show(showing, self.scope, self.openings)
        return True

    def explain(self, showing: Showing, scope: Scope, made: Openings, painter: Painter) -> Key:
        asked = showing, painter.camera.state, em()
        if self._numbered is None or self._numbered[0] != asked:
            self._numbered = asked, self._numbers(showing, scope, self.openings or made, painter)
        for pixel, number, state in self._numbered[1]:
            painter.number(pixel, number, _COLOURS[state])
        swatches = [
            (_COLOURS[PASSED], "passed"),
            (_COLOURS[NEXT], "next"),
            (_COLOURS[AHEAD], "ahead"),
        ]
        return Key(self.title, swatches, remark="as the run has them" if self._recorded else "")

    def _numbers(
        self, showing: Showing, scope: Scope, openings: Openings, painter: Painter
    ) -> Numbers:
        large = np.isin(scope.envs, painter.cells_in_view(showing.grid, 13))
        chosen = np.flatnonzero(large[openings.rows])
        if showing.batch.is_gates:  # whose numbers are there already, and only change colour
            chosen = chosen[self.states[chosen] != AHEAD]
        left, right = openings.left[chosen], openings.right[chosen]
        offsets = showing.grid.offsets[scope.envs[openings.rows[chosen]]]
        inside, outside = painter.camera.project(np.stack([left, right]) + offsets)
        pixels = outside + em(0.85) * unit(outside - inside)
        states, numbers = self.states[chosen], openings.numbers[chosen]
        envs = scope.envs[openings.rows[chosen]]
        for env in set(envs.tolist()) if showing.batch.is_gates else ():
            pixels[envs == env] = number_places(showing, env, painter)[numbers[envs == env]]
        # Where numbers would overlap, the next one wins, and then the round ones.
        order = np.lexsort((numbers % 5 != 0, numbers % 10 != 0, states != NEXT))
        apart = np.linalg.norm(np.diff(inside, axis=0), axis=1)
        if len(apart) and np.median(apart) < em(1.5) and not showing.batch.is_gates:
            order = order[((numbers % 5 == 0) | (states == NEXT))[order]]
        order = order[painter.camera.viewport.holds(pixels[order])][:_MOST_NUMBERS]
        return [(pixels[i], int(numbers[i]), int(states[i])) for i in order.tolist()]

    def _show(self, showing: Showing, scope: Scope, openings: Openings) -> None:
        offsets = showing.grid.offsets[scope.envs[openings.rows]]
        left, right = openings.left + offsets, openings.right + offsets
        thick = _THICKNESS[self.states, None] * scope.width * self.zoom
        if showing.batch.is_gates:  # a line round the inside of the opening
            middle, side = (left + right)[:, None] / 2, (left - right)[:, None] / 2
            up = np.cross(unit(openings.tangent)[:, None], side)
            ring = floats([[1], [-1], [-1], [1]]) * side + floats([[1], [1], [-1], [-1]]) * up
            inner = ring * (1 - 4 * _THICKNESS[self.states, None, None])
            corners = [ring, np.roll(ring, -1, 1), np.roll(inner, -1, 1), inner]
            quads = np.stack(corners, 2) + middle[:, None]
        else:
            along = openings.tangent * thick
            quads = np.stack([left - along, right - along, right + along, left + along], 1)
            quads = quads[:, None] + scope.lift(4)
        self.mesh.show(polygons(quads, floats(_COLOURS)[self.states, None, None]))


def _states(openings: Openings, scope: Scope, timeline: Timeline | None) -> NDArray[np.intp]:
    """From the progress of each course's agent; without one, checkpoint 0 is next."""
    target, passed, laps = np.zeros((3, len(scope.batch)), np.intp)
    for group in reversed(timeline.groups) if timeline else ():
        if timeline and "next_checkpoint" in group and "progress" in group:
            step = group.step_at(timeline.time)
            envs = group["env"][step]
            target[envs], passed[envs] = group["next_checkpoint"][step], group["progress"][step]
            laps[envs] = group["laps"][step] if "laps" in group else 0
    envs, count = scope.envs[openings.rows], openings.count[openings.rows]
    behind = (target[envs] - openings.numbers) % count
    states = np.where(behind == 0, NEXT, np.where(behind <= passed[envs] % count, PASSED, AHEAD))
    return np.where(scope.batch.is_open[envs] & (laps[envs] > 0), PASSED, states)
