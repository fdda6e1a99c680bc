"""The question about unsaved work, and the offer of work that another window lost."""

from collections.abc import Callable
from dataclasses import dataclass

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.project.autosave import Leftover
from workbench.project.session import Session
from workbench.theme import em, font

_MOST_OFFERED = 3


@dataclass
class UnsavedDialog:
    """`doing` completes "Save your work before ...?"."""

    doing: str
    save: Callable[[], object]
    go_on: Callable[[], object]
    title: str = "Unsaved work"

    def draw(self, desk: Desk) -> None:
        with font(1.1, bold=True):
            widgets.text(f"Save your work before {self.doing}?")
        widgets.text("What you changed since the last save is lost if you do not.", palette.MUTED)
        imgui.dummy((0, em(0.3)))
        enter = not imgui.is_window_appearing() and imgui.is_key_pressed(imgui.Key.enter, False)
        if widgets.button("Save", "dialog/save", primary=True) or enter:
            desk.dialog = None
            self.save()
        imgui.same_line()
        if widgets.button("Don't save", "dialog/discard"):
            desk.dialog = None
            self.go_on()
        imgui.same_line()
        if widgets.button("Cancel", "dialog/close"):
            desk.dialog = None


def offer(session: Session, restore: Callable[[Leftover], object]) -> None:
    """The contents of a card."""
    with font(bold=True):
        widgets.text(f"{icons.ICON_FA_LIFE_RING}  A window closed with unsaved work")
    for index, leftover in enumerate(session.offered[:_MOST_OFFERED]):
        widgets.text(f"{leftover.about}; {leftover.when}", palette.MUTED, wrap=True)
        if widgets.button("Restore", f"recover/{index}", primary=not index):
            restore(leftover)
        imgui.same_line()
        if widgets.button("Discard", f"recover/{index}/discard", "Delete it for good"):
            session.decline(leftover)
    imgui.same_line()
    widgets.align_right(imgui.calc_text_size("Later").x + 2 * imgui.get_style().frame_padding.x)
    if widgets.button("Later", "recover/later", "It stays under File, Recover", flat=True):
        session.shows_offer = False
