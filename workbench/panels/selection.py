"""The selected track or course."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import shaping, stars, view
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.command import Command
from workbench.kit.panel import Panel
from workbench.kit.tool import Tool
from workbench.model.batches.batch import Batch
from workbench.theme import em, font


class SelectionPanel(Panel, Tool):
    """It comes forward when a course is clicked, as it may share its dock."""

    title, place, is_still = "Selection", "lower right", True

    def __init__(self) -> None:
        self._selected: int | None = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        before, self._selected = self._selected, desk.bench.selected
        if before is None and self._selected is not None and self._selected == desk.hovered:
            desk.in_front.add(self.title)
        return False

    def draw(self, desk: Desk) -> None:
        batch, env = desk.bench.batch, desk.bench.selected
        if batch is None or env is None:
            noun = batch.noun if batch else "track"
            hint = f"Click a {noun} to select it, or double-click to focus on it."
            widgets.note(icons.ICON_FA_ARROW_POINTER, hint, palette.MUTED)
            return
        with font(1.25, bold=True):
            title = batch.name(env) if batch.is_loaded else f"{batch.noun.capitalize()} {env}"
            room = imgui.get_content_region_avail().x - em(8.8)
            widgets.text(widgets.elided(title, room), palette.SELECTED)
        imgui.same_line()
        can_edit = shaping.EDIT in desk.all(Command)
        widgets.align_right(em(8 + 2 * can_edit))
        for command, icon in (
            *[(shaping.EDIT, icons.ICON_FA_PENCIL)] * can_edit,
            (stars.STAR, icons.ICON_FA_STAR),
            (view.PREVIOUS, icons.ICON_FA_CHEVRON_LEFT),
            (view.NEXT, icons.ICON_FA_CHEVRON_RIGHT),
            (view.FOCUS, icons.ICON_FA_CROSSHAIRS),
        ):
            widgets.command_button(desk, command, icon)
            imgui.same_line(0, 0)
        imgui.new_line()
        if batch.valid[env]:
            widgets.note(icons.ICON_FA_CIRCLE_CHECK, "Valid", palette.GOOD)
        for fault in batch.faults(env):
            widgets.note(icons.ICON_FA_CIRCLE_XMARK, fault, palette.BAD)
        for remark in batch.remarks(env):
            widgets.note(icons.ICON_FA_CIRCLE_INFO, remark, palette.MUTED)
        widgets.facts(batch.describe(env))
        _profiles(batch, env)


def _profiles(batch: Batch, env: int) -> None:
    """Plots what varies along the lap, except a road's height, which the Profile panel has."""
    count = batch.count[env]
    if batch.is_gates:
        x_label, x, series = "gate", np.arange(count), {"height (m)": batch.points[env, :count, 2]}
    else:
        x_label, x = "along the lap (m)", batch["arclen"][env, :count]
        series = {"width (m)": 2 * batch["half_width"][env, :count]}
    varying = {label: y for label, y in series.items() if count and np.ptp(y) > 0}
    for left, (label, y) in zip(range(len(varying), 0, -1), varying.items(), strict=True):
        with plots.plot(label, x_label, label, 1 / left) as drawn:
            if drawn:
                plots.line(x, y)
                if 0 <= (index := batch["fail_index"][env]) < count:
                    plots.rule(float(x[index]), palette.BAD)
