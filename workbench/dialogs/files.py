"""Asks for a file. It is the app's own, because native dialogs are missing on many Linuxes."""

from collections.abc import Callable
from pathlib import Path

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.filing.browser import Browser
from workbench.theme import em, font

FIELD_EMS = 8.0
_WIDTH_EMS, _LABEL_EMS = 40, 9.5
_ENTER_KEYS = imgui.Key.enter, imgui.Key.keypad_enter


class FileDialog:
    """`act(path)` returns None, or what went wrong: then the dialog shows that and stays."""

    def __init__(
        self,
        title: str,
        start: Path,
        act: Callable[[Path], str | None],
        *,
        saving: bool,
        suffixes: tuple[str, ...] = (),
    ) -> None:
        self.title, self._act = title, act
        self.browser = Browser(start, suffixes or (start.suffix,), saving=saving)
        self._wants_focus = True
        self._enter_is_taken = False

    def ignore_enter(self) -> None:
        """For this frame, in which it finished another field."""
        self._enter_is_taken = True

    def draw(self, desk: Desk) -> None:
        browser = self.browser
        if widgets.button(icons.ICON_FA_ARROW_UP, "dialog/up", "The folder above"):
            browser.enter(browser.folder.parent)
        imgui.same_line()
        widgets.text(widgets.elided(str(browser.folder), em(_WIDTH_EMS - 3), keep_end=True))
        confirmed = self._listing()

        if self._wants_focus:
            imgui.set_keyboard_focus_here()
            self._wants_focus = False
        imgui.set_next_item_width(em(_WIDTH_EMS))
        flags = imgui.InputTextFlags_.auto_select_all
        hint = "File name, or a whole path"
        _, browser.name = imgui.input_text_with_hint("##name", hint, browser.name, flags)
        widgets.mark("dialog/name")
        if not self._enter_is_taken:
            confirmed |= any(imgui.is_key_pressed(key, repeat=False) for key in _ENTER_KEYS)
        self._enter_is_taken = False
        if browser.message:
            widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, browser.message, palette.BAD)

        verb = "Replace" if browser.would_replace else "Save" if browser.saving else "Open"
        confirmed |= widgets.button(verb, "dialog/confirm", primary=True)
        imgui.same_line()
        if widgets.button("Cancel", "dialog/close"):
            desk.dialog = None
        elif confirmed:
            self._wants_focus = True
            if (path := browser.choose()) is not None:
                browser.message = self._act(path) or ""
                if browser.message:
                    desk.bench.notice = None  # it is said here already
                elif desk.dialog is self:
                    desk.dialog = None

    def _listing(self) -> bool:
        """True if a file was double-clicked."""
        browser, confirmed = self.browser, False
        spare = imgui.get_main_viewport().size.y - imgui.get_cursor_pos_y() - em(10)
        height = min(max(spare, em(4)), em(15))
        imgui.begin_child("files", (em(_WIDTH_EMS), height), imgui.ChildFlags_.borders)
        for name in browser.folders:
            if widgets.option(f"{icons.ICON_FA_FOLDER}  {name}", f"folder/{name}"):
                browser.enter(browser.folder / name)
        for name in browser.files:
            chosen = name == browser.name
            if widgets.option(f"{icons.ICON_FA_FILE}  {name}", f"file/{name}", selected=chosen):
                confirmed = chosen and imgui.get_io().mouse_clicked_last_count[0] == 2
                browser.name = name
        imgui.end_child()
        return bool(confirmed)


def label(words: str) -> None:
    """The start of a row of options."""
    imgui.align_text_to_frame_padding()
    widgets.text(words, palette.MUTED)
    imgui.same_line(em(_LABEL_EMS))


def aside(words: str) -> None:
    """The end of one."""
    imgui.same_line()
    # Not at the dialog's edge: that is unknown in its first frame, which would be very tall.
    edge = imgui.get_style().window_padding.x + em(_WIDTH_EMS)
    with font(0.85):
        widgets.text(words, palette.MUTED, wrap=True, edge=edge)
