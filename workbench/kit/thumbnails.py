"""Rows of a list that begin with a small picture of a course."""

import numpy as np
from imgui_bundle import imgui
from numpy.typing import NDArray

from workbench import palette
from workbench.kit import widgets
from workbench.theme import em, packed

_ROW_EMS, _POINTS = 2.3, 64


def thumbnail(
    loop: NDArray[np.float64], name: str, tip: str, *, is_lit: bool, closed: bool
) -> bool:
    """A button with the plan of that loop on it. True if it was pressed."""
    side, corner = round(em(_ROW_EMS)), imgui.get_cursor_screen_pos()
    is_pressed = imgui.invisible_button(name, (side, side))
    is_lit |= imgui.is_item_hovered()
    widgets.mark(name)
    widgets.tooltip(tip)
    canvas, far = imgui.get_window_draw_list(), (corner.x + side, corner.y + side)
    canvas.add_rect_filled(corner, far, packed(palette.BAR), em(0.25))
    points = loop[:: max(len(loop) // _POINTS, 1), :2]
    if len(points) > 1 and (size := float((points.max(0) - points.min(0)).max())) > 0:
        unit = (points - (points.min(0) + points.max(0)) / 2) / size * (1, -1)
        pixels = (0.8 * unit + 0.5) * side + (corner.x, corner.y)
        canvas.add_polyline(
            [imgui.ImVec2(x, y) for x, y in pixels.tolist()],
            packed(palette.SELECTED if is_lit else palette.TEXT),
            flags=imgui.ImDrawFlags_.closed if closed else 0,
            thickness=em(0.1),
        )
    return is_pressed


def beside(top: float, gap: float) -> None:
    """Puts the next widget `gap` ems further along the row that began at `top`."""
    imgui.same_line(0, em(gap))
    imgui.set_cursor_pos_y(top + (round(em(_ROW_EMS)) - imgui.get_frame_height()) // 2)
