"""What the contact lab fires at, and from where."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from track_gen import scene as scenes
from track_gen.knobs import KnobGroup, knob
from workbench.model.probing.solids import Solid
from workbench.model.viewing.camera import Vector

WALL, FRAME, COURSE = "wall", "gate frame", "course"
RUN_UP, RUN_OUT, LANE = 1.4, 0.9, 0.6
"""From the ball to the target, from there to where the shot ends, and between two variants."""
_HEIGHT, _HALF_SIDE, _BAR = 0.3, 0.25, 0.06


@dataclass(kw_only=True)
class RigKnobs(KnobGroup):
    target: str = knob(
        WALL,
        "A test wall, a test gate, or the selected course's own outer wall or first gate.",
        label="Target",
        choices=(WALL, FRAME, COURSE),
    )
    radius: float = knob(
        0.02,
        "The ball's.",
        label="Ball radius",
        low=0.001,
        high=0.25,
        slider=(0.005, 0.25),
        log=True,
        unit="m",
    )
    thickness: float = knob(
        0.01,
        "The target's, along the shot.",
        label="Thickness",
        low=0.0001,
        high=0.5,
        slider=(0.002, 0.5),
        log=True,
        unit="m",
        when=lambda k: k.target != COURSE,
    )
    aim: float = knob(
        0.0,
        "At a gate, 0 is the top bar and 1 the middle of the opening. At a course's wall, 0 is "
        "head-on and 1 is 60 degrees off that.",
        label="Aim",
        low=0.0,
        high=1.0,
        when=lambda k: k.target != WALL,
    )


@dataclass(frozen=True)
class Range:
    """A scene, and the straight line along which a ball is sent into it."""

    scene: scenes.WarpScene
    start: Vector
    heading: Vector
    reach: float


def rig_boxes(knobs: RigKnobs) -> tuple[Vector, Vector]:
    """The centres and half extents of a test target, whose foot is under the origin."""
    deep, middle = knobs.thickness / 2, np.array([0.0, 0.0, _HEIGHT])
    if knobs.target == WALL:
        return middle[None], np.array([[deep, _HALF_SIDE, _HALF_SIDE]])
    ways = np.array([[0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
    halves = np.where(ways != 0, _BAR / 2, [deep, _HALF_SIDE, _HALF_SIDE])
    return middle + ways * (_HALF_SIDE - _BAR / 2), halves


def rig_range(knobs: RigKnobs) -> Range:
    centres, halves = rig_boxes(knobs)
    poses = np.tile(np.eye(4), (len(centres), 1, 1))
    poses[:, :3, 3] = centres
    scene = scenes.WarpScene(1, "cpu").add(scenes.BoxGeom(halves, poses=poses))
    rise = (1 - knobs.aim) * (_HALF_SIDE - _BAR / 2) * (knobs.target == FRAME)
    start = np.array([-RUN_UP, 0.0, _HEIGHT + rise])
    return Range(scene, start, np.array([1.0, 0.0, 0.0]), RUN_UP + RUN_OUT)


def course_range(knobs: RigKnobs, solid: Solid, wall_height: float) -> Range:
    """At the start of the course. `wall_height` is in road widths."""
    batch, env, up = solid.batch, solid.env, np.array([0.0, 0.0, 1.0])
    if batch.is_gates:
        heading = batch["forward"][env, 0].astype(float)
        side = batch["left"][env, 0] - batch["right"][env, 0]
        top = _unit(np.cross(heading, side if side.any() else np.cross(up, heading)))
        rise = (1 - knobs.aim) * (batch["half_size"][env, 0] + solid.bar / 2)
        mark, run_up = solid.start + rise * top, min(RUN_UP, 2 * solid.width)
    else:
        border = batch["outer"][env, 0].astype(float)
        outward, angle = _unit((border - solid.start) * (1, 1, 0)), np.radians(60 * knobs.aim)
        heading = np.cos(angle) * outward + np.sin(angle) * _unit(batch["tangent"][env, 0])
        mark = border + up * 0.5 * wall_height * solid.width
        run_up = min(RUN_UP, 1.4 * float(batch["half_width"][env, 0]))
    reach = run_up * (1 + RUN_OUT / RUN_UP) + 0.1 * solid.width
    return Range(solid.scene, mark - run_up * heading, _unit(heading), reach)


def _unit(vector: Vector) -> Vector:
    return np.asarray(vector / np.linalg.norm(vector), float)
