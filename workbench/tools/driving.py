"""Keeps the drive going, and hands it the keyboard."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit.tool import Tool


class Driving(Tool):
    gestures = (
        ("Arrow keys", "Driving by hand: throttle, brake and steer"),
        ("Page Up, Down", "Flying by hand: climb and dive"),
    )

    def __init__(self) -> None:
        self._is_starting = False

    def advance(self, desk: Desk, seconds: float) -> bool:
        hands, key = desk.drive.hands, imgui.Key
        listens = desk.dialog is None and not imgui.get_io().want_text_input

        def axis(more: imgui.Key, less: imgui.Key) -> float:
            return listens * float(imgui.is_key_down(more) - imgui.is_key_down(less))

        hands.throttle = axis(key.up_arrow, key.down_arrow)
        hands.steer = axis(key.left_arrow, key.right_arrow)
        hands.climb = axis(key.page_up, key.page_down)
        desk.drive.poll()
        self._is_starting = desk.drive.is_starting
        return False

    @property
    def is_ready(self) -> bool:
        return not self._is_starting
