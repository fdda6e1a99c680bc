"""Runs the timeline's clock, and the camera that chases a body."""

import math

import numpy as np

from track_gen.recording import Event
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.arrays import rotations
from workbench.model.driving.timeline import Body
from workbench.model.viewing.camera import Pose

_CHASE_PITCH, _TURN_SECONDS = math.radians(25), 0.35
_CHASE_DISTANCE, _CLOSE_UP = 31, 120  # in the body's half-lengths
_GATE_CHASE = 9  # in openings: from nearer, the next gate is out of view
_SAME_SIZE = 0.25  # a body that differs by more is framed anew


class Playback(Tool):
    def __init__(self) -> None:
        self._was_chasing, self._suited = False, 0.0

    def advance(self, desk: Desk, seconds: float) -> bool:
        timeline = desk.timeline
        timeline.follow(desk.bench.batch)
        moved = timeline.advance(seconds)
        if self._was_chasing and desk.viewpoint.follows is not None:  # the user framed something
            timeline.chasing = False
        if timeline.chasing:
            self._chase(desk, seconds)
        elif self._was_chasing and desk.bench.grid is not None:
            self._was_chasing = False
            desk.viewpoint.look_from(top=desk.bench.grid.is_level)
            desk.viewpoint.follows = desk.viewpoint.follows or "selection"
        return moved

    def _chase(self, desk: Desk, seconds: float) -> None:
        """The wheel still sets the distance, and a drag the pitch."""
        if desk.bench.selected is None:
            desk.bench.select(0)
        followed, grid = desk.timeline.followed(desk.bench.selected), desk.bench.grid
        if followed is None or grid is None or (body := followed.last_seen()) is None:
            return
        camera, (x, y) = desk.viewpoint.camera, _heading(body)
        distance, pitch = camera.goal.distance, camera.goal.pitch
        turn = math.remainder(math.atan2(-x, y) - camera.pose.yaw, math.tau)
        suited = _CHASE_DISTANCE * _size(body, grid.pitch)
        if (batch := desk.timeline.batch) is not None and batch.is_gates:
            suited = max(suited, _GATE_CHASE * batch.width)
        if not (self._was_chasing and math.isclose(suited, self._suited, rel_tol=_SAME_SIZE)):
            distance, pitch, self._suited = suited, _CHASE_PITCH, suited
            distance *= min(0.85 * camera.window[1] / camera.viewport.height, 3)  # to see ahead
        elif desk.timeline.playing:
            turn *= 1 - math.exp(-seconds * desk.timeline.speed / _TURN_SECONDS)
        target = tuple((body["position"] + grid.offsets[body["env"]]).tolist())
        camera.pose = camera.goal = Pose(target, distance, camera.pose.yaw + turn, pitch)
        desk.viewpoint.follows, self._was_chasing = None, True


def go_to(desk: Desk, event: Event) -> None:
    """Pauses on an event, and brings the camera to it."""
    timeline, camera = desk.timeline, desk.viewpoint.camera
    timeline.jump_to(event)
    desk.bench.select(event.env)
    if timeline.chasing or timeline.recording is None or (grid := desk.bench.grid) is None:
        return
    body = Body(timeline.recording.groups[event.group], event.body, event.step)
    if np.isfinite(body["position"]).all():
        target = tuple((body["position"] + grid.offsets[event.env]).tolist())
        distance = min(camera.goal.distance, _CLOSE_UP * _size(body, grid.pitch))
        camera.goal = Pose(target, distance, camera.goal.yaw, camera.goal.pitch)
        desk.viewpoint.follows = None


def _size(body: Body, pitch: float) -> float:
    return max(float(body.group.half_extents[body.index].max()), 5e-4 * pitch)


def _heading(body: Body) -> tuple[float, float]:
    """A sphere's own orientation may mean nothing, so it is followed the way it moves."""
    if body.group.shape == "sphere" and body.step:
        move = (body["position"] - body.group["position"][body.step - 1, body.index])[:2]
        if np.linalg.norm(move) > 0:
            return float(move[0]), float(move[1])
    x, y, _ = rotations(body["orientation"])[0].tolist()
    return x, y
