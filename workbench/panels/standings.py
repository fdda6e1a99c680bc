"""The order of the race on the selected course."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.model.driving import standings
from workbench.model.driving.standings import Line
from workbench.theme import em, font, packed, rgba

_COLUMNS = (  # each with its width in ems, and a tooltip
    ("Pos", 1.7, "Its position in the race"),
    ("Driver", 0.0, "Click one to follow it"),
    ("Lap", 2.3, "The lap that it is on"),
    ("Gap", 4.1, "Metres behind the leader. After the finish, seconds behind the winner."),
    ("Hits", 1.9, "Its contacts with rivals. Those with walls and gates do not count."),
)


class StandingsPanel(Panel):
    """It opens by itself, in any workspace, while a race is on the timeline."""

    title, place, starts_open = "Standings", "lower right", False
    own_gestures = (("Click a driver", "Follow that vehicle"),)

    def __init__(self) -> None:
        self._has_come = False
        self._scrolled_for: object = None

    def is_called_for(self, desk: Desk) -> bool:
        driver = desk.drive.driver  # between two batches, its race is not on the timeline
        has_race = standings.has_race(desk.timeline)
        stays = self._has_come and driver is not None and driver.is_race
        if has_race and not self._has_come and not desk.in_front:
            self.open_everywhere(desk)
            desk.in_front.add(self.title)
            stays = True
        self._has_come = stays or (has_race and self._has_come)
        return self._has_come

    def draw(self, desk: Desk) -> None:
        if not (lines := standings.table(desk.timeline, desk.bench.selected)):
            hint = "Select a course that has a race on it, to see who leads."
            widgets.note(icons.ICON_FA_FLAG_CHECKERED, hint, palette.MUTED)
            return
        flags, followed = (
            imgui.TableColumnFlags_,
            standings.followed(desk.timeline, desk.bench.selected),
        )
        scrolling = imgui.TableFlags_.no_saved_settings | imgui.TableFlags_.scroll_y
        imgui.push_style_var(imgui.StyleVar_.cell_padding, (em(0.2), em(0.2)))
        with font(0.9):
            if imgui.begin_table("standings", len(_COLUMNS), scrolling):
                imgui.table_setup_scroll_freeze(0, 1)
                for head, width, _ in _COLUMNS:
                    sizing = flags.width_fixed if width else flags.width_stretch
                    imgui.table_setup_column(head, sizing, em(width))
                for index, (head, _, tip) in enumerate(_COLUMNS):
                    _cell(head, palette.MUTED, is_number=index > 1)
                    widgets.tooltip(tip)
                for line in lines:
                    is_followed = (
                        followed is not None and line.standing.body == followed.standing.body
                    )
                    _row(desk, line, is_followed=is_followed)
                    if is_followed:
                        self._keep_in_view(line)
                imgui.end_table()
        imgui.pop_style_var()

    def _keep_in_view(self, line: Line) -> None:
        """Only when the row or the room changes, so that the user can scroll away."""
        state = line.standing.body, line.standing.position, imgui.get_scroll_max_y()
        if state != self._scrolled_for:
            self._scrolled_for = state
            imgui.internal.scroll_to_item(imgui.internal.ScrollFlags_.keep_visible_center_y)


def _cell(words: str, colour: palette.Colour, *, is_number: bool = True) -> None:
    imgui.table_next_column()
    if is_number:
        widgets.align_right(imgui.calc_text_size(words).x)
    widgets.text(words, colour)


def _row(desk: Desk, line: Line, *, is_followed: bool) -> None:
    own, timeline = line.standing, desk.timeline
    ink = palette.MUTED if own.status == "out" else palette.TEXT
    imgui.table_next_column()
    across = imgui.SelectableFlags_.span_all_columns
    with widgets.coloured(header=rgba(palette.FIELD)):
        if imgui.selectable(f"{own.position}###{own.agent}", is_followed, across)[0]:
            timeline.agent = own.agent
    widgets.mark(f"standings/{own.agent}")
    widgets.tooltip(f"{line.driver}\nOvertakes: {own.overtakes}")
    imgui.table_next_column()
    corner, height = imgui.get_cursor_screen_pos(), imgui.get_text_line_height()
    canvas, x, y = imgui.get_window_draw_list(), corner.x + 0.6 * height, corner.y + height / 2
    canvas.add_circle_filled((x, y), 0.58 * height, packed(palette.livery(own.agent)))
    with font(0.75, bold=True):
        size = imgui.calc_text_size(str(own.agent))
        at = round(x - size.x / 2), round(y - size.y / 2)
        canvas.add_text(at, packed(palette.SKY), str(own.agent))
    imgui.set_cursor_screen_pos((corner.x + 1.5 * height, corner.y))
    widgets.text(widgets.elided(line.driver, imgui.get_content_region_avail().x), ink)
    _cell(line.lap, palette.GOOD if own.status == "finished" else ink)
    _cell(line.gap, ink)
    _cell(str(own.contacts), palette.BAD if own.contacts else palette.MUTED)
