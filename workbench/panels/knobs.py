"""Every knob that matters for the present settings, in groups."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.knobs import Knob
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.knob_row import knob_row
from workbench.kit.panel import Panel
from workbench.model.document.bench import Bench
from workbench.model.knobs.editing import matching
from workbench.model.knobs.outline import Sliders
from workbench.panels.sweep import sweep_button
from workbench.theme import em, font, packed

_MOST_NAMED = 8


class KnobsPanel(Panel):
    title, place, is_still = "Knobs", "left", True

    def __init__(self) -> None:
        self.search = ""
        self.changed_only = False
        self._folded: set[str] = set()
        self._changed: set[str] = set()
        self._wants_focus = False
        self._sliders = Sliders()

    def find(self, desk: Desk) -> None:
        """Puts the caret in the search box."""
        self.set_open(desk, True)
        imgui.set_window_focus(self.title)
        self._wants_focus = True

    def draw(self, desk: Desk) -> None:
        bench = desk.bench
        self._filters()
        held = imgui.is_any_item_active()
        active = self._sliders.knobs(bench.outline, bench.document.design.base, held=held)
        if not held:  # a row must not vanish while it is dragged
            self._changed.clear()
        self._changed |= bench.changed | bench.refusals.keys()
        groups: dict[str, list[Knob]] = {}
        for knob in matching(active, self.search):
            if not self.changed_only or knob.name in self._changed:
                groups.setdefault(knob.group, []).append(knob)

        imgui.begin_child("list")
        for group, knobs in groups.items():
            if self._header(group, sum(knob.name in self._changed for knob in knobs)):
                for knob in knobs:
                    knob_row(bench, knob)
                    sweep_button(desk, knob.name)
                imgui.dummy((0, em(0.2)))
        if not groups:
            widgets.text("No knob in use matches.", palette.MUTED, wrap=True)
        if self.search.strip():
            _name_unused(bench, active, self.search)
        imgui.end_child()
        widgets.mark("knobs/list")

    def _filters(self) -> None:
        if self._wants_focus:
            imgui.set_keyboard_focus_here()
            self._wants_focus = False
        imgui.set_next_item_width(-em(2) - imgui.get_style().item_spacing.x)
        hint = f"{icons.ICON_FA_MAGNIFYING_GLASS}  Search knobs"
        flags = imgui.InputTextFlags_.escape_clears_all | imgui.InputTextFlags_.auto_select_all
        _, self.search = imgui.input_text_with_hint("##search", hint, self.search, flags)
        widgets.mark("knobs/search")
        imgui.same_line()
        tip = "Show only the knobs that you have changed"
        if widgets.button(icons.ICON_FA_FILTER, "knobs/changed", tip, primary=self.changed_only):
            self.changed_only = not self.changed_only

    def _header(self, group: str, changes: int) -> bool:
        """Whether the group is open. A search looks into folded groups too."""
        is_open = group not in self._folded or bool(self.search.strip())
        corner, canvas = imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
        width, height = max(imgui.get_content_region_avail().x, 1), imgui.get_frame_height()
        if imgui.invisible_button(f"group/{group}", (width, height)):
            self._folded ^= {group}
        widgets.mark(f"group/{group}")
        colour = packed(palette.TEXT if imgui.is_item_hovered() else palette.MUTED)
        with font(0.82, bold=True):
            icon = icons.ICON_FA_CHEVRON_DOWN if is_open else icons.ICON_FA_CHEVRON_RIGHT
            top, title = round(corner.y + (height - em()) / 2), group.upper()
            canvas.add_text((corner.x, top), colour, icon)
            canvas.add_text((corner.x + em(1.3), top), colour, title)
            start, end = (
                corner.x + em(2) + imgui.calc_text_size(title).x,
                corner.x + width - em(0.5),
            )
            if changes and not is_open:
                end -= imgui.calc_text_size(words := f"  {changes} changed").x
                canvas.add_text((end, top), packed(palette.CHANGED), words)
        y = round(corner.y + height / 2)
        canvas.add_line((start, y), (max(end, start), y), packed(palette.HOVERED))
        return is_open


def _name_unused(bench: Bench, active: list[Knob], search: str) -> None:
    """Someone who searches for a hidden knob should learn that it exists."""
    in_use = {knob.name for knob in active}
    found = matching(bench.settings.config.knobs(), search)
    names = [knob.label for knob in found if knob.name not in in_use]
    if names:
        listed = ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
        words = f"For other generators or settings: {listed}"
        widgets.note(icons.ICON_FA_EYE_SLASH, words, palette.MUTED)


FIND = Command("Edit", "Find a knob", lambda d: d.the(KnobsPanel).find(d), "Ctrl+F", "knobs")
