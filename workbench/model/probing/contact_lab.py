"""Variants of one shot, and the recording that holds them all."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from track_gen.recording import Recording
from workbench.model.batches.batch import Batch
from workbench.model.probing import rig as rigs
from workbench.model.probing.rig import COURSE, LANE, RigKnobs
from workbench.model.probing.shots import Shot, ShotKnobs, fire
from workbench.model.probing.solids import Solid, SolidKnobs, bar_of
from workbench.model.viewing.camera import Vector
from workbench.model.viewing.grid import Grid

MOST_VARIANTS = 6
TUNNELLED = "tunnelled"
CLASSIC = (
    ShotKnobs(gap=0.005),
    ShotKnobs(gap=0.2),
    ShotKnobs(gap=0.2, scale=0.0),
    ShotKnobs(gap=0.2, gated=True, gate=0.01),
)
_NOTE = "contact_lab"
_ROOMY_PITCH, _CLEAR_OF_GRID = 100.0, 6.0


@dataclass(frozen=True)
class Setup:
    """All that decides a trial. It travels in the recording's notes."""

    rig: RigKnobs
    variants: tuple[ShotKnobs, ...]
    env: int
    origin: tuple[float, float, float]
    """Where a test target stands, in its course's frame."""
    solids: SolidKnobs

    @classmethod
    def of(cls, recording: Recording | None) -> "Setup | None":
        """None for a recording that the lab did not make, or whose note is damaged."""
        if recording is None:
            return None
        try:
            note: Any = recording.notes[_NOTE]
            variants = tuple(ShotKnobs(**values) for values in note["variants"])
            (x, y, z), env = map(float, note["origin"]), int(note["env"])
            rig, solids = RigKnobs(**note["rig"]), SolidKnobs(**note["solids"])
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        sound = 0 < len(variants) <= MOST_VARIANTS and 0 <= env < len(recording.courses.count)
        return cls(rig, variants, env, (x, y, z), solids) if sound else None

    @property
    def lanes(self) -> Vector:
        """What is added to each variant's path. Each has a test target of its own."""
        count = len(self.variants)
        if self.rig.target == COURSE:
            return np.zeros((count, 3))
        return np.asarray(self.origin + np.outer((count - 1) / 2 - np.arange(count), (0, LANE, 0)))


@dataclass(frozen=True)
class Trial:
    setup: Setup
    batch: Batch
    recording: Recording
    shots: list[Shot]


def origin_on(batch: Batch, grid: Grid, env: int) -> tuple[float, float, float]:
    """Over the middle of a large course. It would dwarf small ones, so there it is beyond them."""
    x, y, _ = (0.5 * (batch.low[env] + batch.high[env])).tolist()
    if grid.pitch < _ROOMY_PITCH:
        y += grid.pitch / 2 - float(grid.centres[env, 1]) + _CLEAR_OF_GRID
    return x, y, grid.heights[1] + 0.05


def run_trial(setup: Setup, batch: Batch, grid: Grid) -> Trial:
    """Raises ValueError for a shot that cannot be fired."""
    if setup.rig.target == COURSE:
        solid = Solid(batch, setup.env, setup.solids, bar_of(batch, grid))
        line = rigs.course_range(setup.rig, solid, setup.solids.wall_height)
    else:
        line = rigs.rig_range(setup.rig)
    notes = {_NOTE: asdict(setup)}
    recording, radius, shots = Recording(batch.result, notes=notes), setup.rig.radius, []
    if batch.is_gates:
        recording.notes["frame_thickness"] = bar_of(batch, grid)
    for number, (knobs, lane) in enumerate(zip(setup.variants, setup.lanes, strict=True), 1):
        shot = fire(line.scene, radius, line.start, line.heading, line.reach, knobs)
        group = recording.add_group(f"ball {number}", [setup.env], radius, "sphere")
        for step, time in enumerate(shot.time.tolist()):
            speed, clearance = np.linalg.norm(shot.velocity[step]), shot.clearance[step]
            group.append(time, shot.position[step] + lane, speed=[speed], clearance=[clearance])
            if shot.blocked[step] and not shot.blocked[step - 1]:
                group.mark("contact")
            if shot.tunnelled[step]:
                group.mark(TUNNELLED)
        shots.append(shot)
    return Trial(setup, batch, recording, shots)
