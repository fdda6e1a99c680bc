"""Lets the policies catch up in every frame, and replays a failure whose mark is clicked."""

import numpy as np
from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit.panel import panel_named
from workbench.kit.tool import Tool
from workbench.model.batches.hardest import HardestBatch
from workbench.model.policy.replays import SECONDS_BEFORE
from workbench.view.outcomes import OutcomeMarks


class Contesting(Tool):
    gestures = (("Click a failure", "Replay the seconds before it"),)

    def __init__(self) -> None:
        self._is_busy = self._was_busy = False

    def advance(self, desk: Desk, seconds: float) -> bool:
        before = desk.bench.batch
        desk.policies.poll(is_shown=desk.preferences.workspace == "Policy")
        if desk.bench.batch is not before and isinstance(desk.bench.batch, HardestBatch):
            desk.viewpoint.frame_batch()
        self._was_busy = self._is_busy  # the panels are drawn first, and so lag by a frame
        self._is_busy = desk.policies.is_busy or any(
            c.is_allowed and not (c.problem or c.results_on(desk.bench.batch))
            for c in desk.policies.contenders
            if desk.bench.batch is not None
        )
        return False

    def use_mouse(self, desk: Desk) -> bool:
        pointed, left = desk.the(OutcomeMarks).pointed, imgui.MouseButton_.left
        if pointed is None:
            return False
        if imgui.is_mouse_released(left) and imgui.get_mouse_drag_delta(left) == imgui.ImVec2():
            replay(desk, *pointed)
            return True
        return False

    @property
    def is_ready(self) -> bool:
        return not (self._is_busy or self._was_busy)


def replay(desk: Desk, env: int, place: int = 0) -> None:
    """Plays the seconds before a failure, or else the lap, and brings the camera there."""
    results, grid = desk.policies.current.get(place), desk.bench.grid
    if results is None or grid is None or not results.driven[env]:
        return
    desk.drive.stop()
    desk.policies.replay(env, place)
    desk.timeline.chasing = False
    panel_named(desk, "Timeline").come_forward(desk)
    if not results.failed[env] or env not in grid.envs:
        desk.viewpoint.focus(env)
        return
    outcome, camera = results.evaluation.courses[env], desk.viewpoint.camera
    points = results.ends[env, None]
    if (trace := outcome.trace) is not None:
        points = trace.position[trace.time >= outcome.time - SECONDS_BEFORE]
    margin = results.batch.width_of(env) * np.array([2.5, 2.5, 0])
    desk.viewpoint.follows = None
    camera.frame(*(np.array([points.min(0) - margin, points.max(0) + margin]) + grid.offsets[env]))
