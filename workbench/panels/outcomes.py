"""Every course with what came of it, in the grid's order."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.kit.thumbnails import beside, thumbnail
from workbench.model.batches.batch import Batch
from workbench.model.document import picks
from workbench.model.policy.contender import Results
from workbench.model.policy.policies import LETTERS
from workbench.model.policy.wording import in_words
from workbench.theme import em, font, rgba
from workbench.tools.contesting import replay
from workbench.view.outcomes import FAILED, FINISHED


class OutcomesPanel(Panel):
    title, place = "Outcomes", "lower right"

    def __init__(self) -> None:
        self._scrolled_to: tuple[int, int] | None = None

    def draw(self, desk: Desk) -> None:
        batch, current, selected = desk.bench.batch, desk.policies.current, desk.bench.selected
        if batch is None or not current:
            hint = "Once a policy has driven, each course is listed here with how it ended."
            widgets.note(icons.ICON_FA_FLAG_CHECKERED, hint, palette.MUTED)
            return
        envs = desk.bench.lens.ordered(batch, np.arange(len(batch)))
        imgui.begin_child("outcomes")
        height = round(em(2.9 if len(current) > 1 else 2.3)) + imgui.get_style().item_spacing.y
        if selected is not None:
            self._keep_in_sight(selected, int(np.argmax(envs == selected)), height)
        clipper = imgui.ListClipper()
        clipper.begin(len(envs), height)
        while clipper.step():
            for env in envs[clipper.display_start : clipper.display_end].tolist():
                top = imgui.get_cursor_pos_y()
                _row(desk, batch, env, current)
                imgui.set_cursor_pos_y(top + height - imgui.get_style().item_spacing.y)
                imgui.dummy((0, 0))
        imgui.end_child()

    def _keep_in_sight(self, env: int, row: int, height: float) -> None:
        if self._scrolled_to != (env, row):
            self._scrolled_to, least = (env, row), (row + 1) * height - imgui.get_window_height()
            imgui.set_scroll_y(min(max(imgui.get_scroll_y(), least), row * height))


def _row(desk: Desk, batch: Batch, env: int, current: dict[int, Results]) -> None:
    top, is_selected = imgui.get_cursor_pos_y(), env == desk.bench.selected
    loop = np.nan_to_num(batch.points[env, : batch.count[env]]).astype(np.float64)
    if thumbnail(
        loop, f"outcome/{env}", "Show it", is_lit=is_selected, closed=not batch.is_open[env]
    ):
        desk.viewpoint.focus(env)
    imgui.same_line(0, em(0.5))
    left, room = imgui.get_cursor_pos_x(), imgui.get_content_region_avail().x - em(4.1)
    line, first = (em(0.93), top - em(0.05)) if len(current) > 1 else (em(1.1), top + em(0.1))
    title = batch.name(env) if batch.is_loaded else f"{batch.noun.capitalize()} {env}"
    with font(0.9, bold=True):
        imgui.set_cursor_pos((left, first))
        widgets.text(widgets.elided(title, room), palette.SELECTED if is_selected else palette.TEXT)
    for number, (place, results) in enumerate(current.items(), 1):
        words = in_words(results.evaluation.courses[env])
        words = f"{LETTERS[place]}  " * (len(desk.policies.contenders) > 1) + words
        colour = (
            FAILED if results.failed[env] else FINISHED if results.driven[env] else palette.MUTED
        )
        with font(0.85):
            imgui.set_cursor_pos((left, first + number * line))
            widgets.text(widgets.elided(words, room), colour)
        widgets.tooltip(f"{words}\n{results.evaluation.courses[env].vehicle}".strip())
    beside(top, 0)
    imgui.set_cursor_pos_x(left + room + em(2))
    colour = palette.SELECTED if picks.is_starred(desk.bench, env) else palette.LINE
    with widgets.coloured(text=rgba(colour)):
        if widgets.button(icons.ICON_FA_STAR, f"outcome/{env}/star", "Star it", flat=True):
            desk.bench.select(env)
            picks.toggle_star(desk.bench)
    place = next((at for at, results in current.items() if results.failed[env]), min(current))
    if current[place].driven[env]:
        beside(top, 0)
        imgui.set_cursor_pos_x(left + room)
        tip = "Replay the seconds before" if current[place].failed[env] else "Replay the lap"
        if widgets.button(icons.ICON_FA_PLAY, f"outcome/{env}/replay", tip, flat=True):
            replay(desk, env, place)
