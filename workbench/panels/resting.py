"""While a run plays, panels that nobody is using are drawn less often than the view."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.viewing.camera import Rect

_DRAWS_PER_SECOND, _TURNS = 20, 3
_WAKEFUL_FRAMES = 6  # after input: ImGui takes several to lay out what that has changed
_KEEP_UNLESS_HOVERED = (
    imgui.internal.WindowRefreshFlags_.try_to_avoid_refresh
    | imgui.internal.WindowRefreshFlags_.refresh_on_hover
)


@dataclass
class _Drawn:
    turn: float
    """Panels take turns, so that frames cost the same."""
    period: int = -1
    places: dict[str, Rect] = field(default_factory=dict)


class Rest:
    """Any input, and any change of what the panels are about, has all of them drawn at once."""

    def __init__(self) -> None:
        self._drawn: dict[str, _Drawn] = {}
        self._about: object = None
        self._calm_frames = 0

    def begin_frame(self, desk: Desk, *, is_in_use: bool) -> None:
        bench, io = desk.bench, imgui.get_io()
        about = (
            (bench.document, bench.grid, bench.selected, bench.busy, bench.notice),
            (desk.timeline.recording, desk.drive.driver, desk.preferences.workspace),
            # What is kept holds places on the screen, and in the texture of the fonts.
            (*io.display_size, imgui.get_font_size(), io.fonts.tex_data.unique_id),
        )
        is_used = is_in_use or imgui.is_any_mouse_down()
        is_calm = desk.timeline.playing and not (is_used or desk.dialog or desk.in_front)
        self._calm_frames = self._calm_frames + 1 if is_calm and about == self._about else 0
        self._about = about

    @contextmanager
    def window(self, name: str, *, may_rest: bool = True) -> Iterator[None]:
        """Round a window, before it begins. ImGui calls one that rests hidden, yet shows it."""
        drawn = self._drawn.setdefault(name, _Drawn(len(self._drawn) % _TURNS / _TURNS))
        period = int(imgui.get_time() * _DRAWS_PER_SECOND + drawn.turn)
        rests = may_rest and self._calm_frames > _WAKEFUL_FRAMES and period == drawn.period
        if rests:
            imgui.internal.set_next_window_refresh_policy(_KEEP_UNLESS_HOVERED)
        before = len(widgets.places)
        yield
        if len(widgets.places) > before or not rests:
            drawn.period, drawn.places = period, dict(list(widgets.places.items())[before:])
        else:
            widgets.places.update(drawn.places)
        window = imgui.internal.find_window_by_name(name) if rests else None
        if window is not None and window.skip_refresh and window.parent_window is not None:
            # ImGui forgets to tell the dock of it, and would not draw it.
            window.parent_window.dc.child_windows.push_back(window)
