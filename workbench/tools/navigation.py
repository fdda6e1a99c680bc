"""Selecting, and moving the camera."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit.tool import Tool


class Navigation(Tool):
    gestures = (
        ("Click", "Select"),
        ("Double-click", "Focus; on the background, show everything"),
        ("Drag", "Orbit"),
        ("Right or Shift drag", "Pan"),
        ("Wheel", "Zoom to the pointer"),
    )

    def use_mouse(self, desk: Desk) -> bool:
        io, viewpoint = imgui.get_io(), desk.viewpoint
        pixel, left = (io.mouse_pos.x, io.mouse_pos.y), imgui.MouseButton_.left
        dragging = [imgui.is_mouse_dragging(button) for button in range(3)]
        if any(dragging):
            pans = io.key_shift or not dragging[left]
            (viewpoint.pan if pans else viewpoint.orbit)(io.mouse_delta.x, io.mouse_delta.y)
            return True
        if io.mouse_wheel:
            viewpoint.zoom(io.mouse_wheel, pixel)
        env = desk.hovered = viewpoint.env_under(pixel)
        if imgui.is_mouse_released(left) and imgui.get_mouse_drag_delta(left) == imgui.ImVec2():
            if io.mouse_clicked_last_count[left] < 2:
                if env is not None or viewpoint.follows != "selection":
                    desk.bench.select(env)
            elif env is None:
                viewpoint.frame_batch()
            else:
                viewpoint.focus(env)
        return True
