"""Takes in the loop's glimpses, and moves the spy's camera."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from imgui_bundle import imgui

from workbench._spy.feed import Feed
from workbench._spy.glimpse import Glimpse
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.tools.playback import Playback
from workbench.view.layer import Layer, Overlay

_FLYING_SPEED, _HURRY = 0.3, 4.0  # in distances to the camera's target, each second


class Listening(Tool):
    """`receive` returns the glimpse that waits, if any, and raises EOFError after the last."""

    def __init__(self, receive: Callable[[], Glimpse | None]) -> None:
        self._receive = receive
        self._feed: Feed | None = None

    def feed(self, desk: Desk) -> Feed:
        self._feed = self._feed or Feed(desk.bench, desk.timeline)
        return self._feed

    def advance(self, desk: Desk, seconds: float) -> bool:
        try:
            glimpse = self._receive()
        except EOFError:
            desk.wants_to_quit = True
            return False
        if glimpse is not None:
            shown = [x for x in desk.all(Layer) if not isinstance(x, Overlay) or x.shown]
            self.feed(desk).take(glimpse, overlays_ready=all(layer.is_ready for layer in shown))
        return False


class Spectating(Playback):
    """Chases whichever agent is selected, until the user flies off."""

    gestures = (
        ("W, A, S, D", "Fly the camera; faster with Shift"),
        ("Q, E", "Fly down, and up"),
    )

    def __init__(self) -> None:
        super().__init__()
        self._selected: int | None = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        timeline, viewpoint, io = desk.timeline, desk.viewpoint, imgui.get_io()
        if self._selected != (selected := desk.bench.selected):
            self._selected, timeline.chasing = selected, selected is not None
            if selected is None:
                viewpoint.frame_batch()
            elif not timeline.groups:
                timeline.chasing = False
                viewpoint.focus()
        move = np.zeros(3)
        if not (io.want_text_input or io.key_ctrl or desk.dialog):
            down = [imgui.is_key_down(getattr(imgui.Key, key)) for key in "dweasq"]
            move = np.subtract(down[:3], down[3:], dtype=float)
        pans = desk.pointer is not None and imgui.is_mouse_dragging(imgui.MouseButton_.right)
        if move.any() or pans:
            timeline.chasing, self._was_chasing, viewpoint.follows = False, False, None
        if move.any():
            pose = viewpoint.camera.pose
            right = pose.axes()[0]
            move = move @ np.array([right, [-right[1], right[0], 0], [0, 0, 1]])
            move *= min(seconds, 0.25) * pose.distance * _FLYING_SPEED * _HURRY**io.key_shift
            target = tuple((pose.target + move).tolist())
            viewpoint.camera.pose = viewpoint.camera.goal = replace(pose, target=target)
        return super().advance(desk, seconds)
