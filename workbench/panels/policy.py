"""Which policies drive, and how each fares on the batch as a whole."""

import os
from pathlib import Path

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import policy as commands
from workbench.desk import Desk
from workbench.dialogs.files import FileDialog
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.model.policy.contender import Contender, Results
from workbench.model.policy.policies import LETTERS
from workbench.model.policy.wording import ending_label, finish_rate, gap
from workbench.theme import em, font, packed
from workbench.view.outcomes import DISPUTED, FAILED, FINISHED, policy_colour

_SUFFIXES = ".onnx", ".zip"
_MOST_ENDINGS = 4


class PolicyPanel(Panel):
    title, place = "Policies", "upper right"

    def draw(self, desk: Desk) -> None:
        policies = desk.policies
        if not policies.contenders:
            _welcome(desk)
            return
        for place, contender in enumerate(list(policies.contenders)):
            _name(desk, place, contender)
            _state(desk, place, contender)
        if shown := {at: c.results for at, c in enumerate(policies.contenders) if c.results}:
            imgui.dummy((0, em(0.1)))
            _scores(desk, shown)
        if len(policies.contenders) == 1:
            imgui.dummy((0, em(0.1)))
            widgets.heading("Compare with")
            _name(desk, 1, None)


def _welcome(desk: Desk) -> None:
    with font(1.25, bold=True):
        widgets.text("Bring a policy")
    about = "It drives every course, and shows you where it fails and why."
    widgets.text(about, palette.MUTED, wrap=True)
    imgui.dummy((0, em(0.2)))
    _name(desk, 0, None)
    with font(0.9):
        for form, meaning in (
            ("module:function", "NumPy in and out"),
            ("policy.onnx", "ONNX"),
            ("model.zip", "Stable-Baselines3"),
            ("autopilot:2", "ours, at twice the pace"),
        ):
            widgets.text(form)
            imgui.same_line(em(9.5))
            widgets.text(meaning, palette.MUTED)
    imgui.dummy((0, em(0.2)))
    if widgets.button(f"{icons.ICON_FA_ROBOT}  Try the autopilot", "policy/try", primary=True):
        desk.policies.choose(0, "autopilot")


def _name(desk: Desk, place: int, contender: Contender | None) -> None:
    name, key = widgets.printable(contender.name) if contender else "", f"policy/{place}"
    if len(desk.policies.contenders) > 1:
        with font(bold=True):
            imgui.align_text_to_frame_padding()
            widgets.text(LETTERS[place], policy_colour(place))
        imgui.same_line(em(1.9))
    width = imgui.get_content_region_avail().x - em(4.1 if contender else 2.1)
    hint = "another policy" if place else "module:function, or a file"
    if (typed := widgets.field(f"{key}/name", name, width, hint)) is not None:
        desk.policies.choose(place, typed)
    widgets.tooltip(name)
    imgui.same_line(0, em(0.1))
    if widgets.button(icons.ICON_FA_FOLDER_OPEN, f"{key}/browse", "Choose a file", flat=True):
        _browse(desk, place)
    if contender is not None:
        imgui.same_line(0, 0)
        if widgets.button(icons.ICON_FA_XMARK, f"{key}/remove", "Remove it", flat=True):
            desk.policies.choose(place, "")


def _browse(desk: Desk, place: int) -> None:
    def act(path: Path) -> str | None:
        if not os.path.lexists(path) and ":" not in path.name:
            return f"There is no file {path}"
        desk.policies.choose(place, str(path))
        return None

    desk.dialog = FileDialog("Run a policy", Path("policy"), act, saving=False, suffixes=_SUFFIXES)


def _state(desk: Desk, place: int, contender: Contender) -> None:
    if not contender.is_allowed:
        warning = "The project names this policy. It can run any code, so trust it first."
        widgets.note(icons.ICON_FA_SHIELD_HALVED, warning, palette.CHANGED)
        if widgets.button("Run it", f"policy/{place}/allow", primary=True):
            contender.is_allowed = True
    elif contender.problem and contender.task is None:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, contender.problem, palette.BAD)
        if widgets.button("Try again", f"policy/{place}/retry"):
            contender.reload()
    elif contender.results is None:
        share = contender.task.share if contender.task else 0
        with font(0.9):
            words = f"Driving… {share:.0%}" if share else "Loading. Kernels compile on first use."
            widgets.text(words, palette.MUTED, wrap=True)
        imgui.progress_bar(share or -0.5 * imgui.get_time(), (-1, em(0.3)), "")
    elif contender.reload_problem:
        words = (
            f"Its new files do not run, so this is the version before. {contender.reload_problem}"
        )
        widgets.note(icons.ICON_FA_TRIANGLE_EXCLAMATION, words, palette.CHANGED)
    elif contender.reloaded_at:
        widgets.note(icons.ICON_FA_ROTATE, f"Reloaded at {contender.reloaded_at}", palette.MUTED)


def _scores(desk: Desk, shown: dict[int, Results]) -> None:
    """A column for each policy. The last figures stay, faint, while the next are made."""
    current, corner = desk.policies.current, imgui.get_cursor_pos()
    width = (imgui.get_content_region_avail().x + em(0.8)) / len(shown) - em(0.8)
    for column, (place, results) in enumerate(shown.items()):
        imgui.set_cursor_pos((corner.x + column * (width + em(0.8)), corner.y))
        imgui.begin_group()
        _headline(desk, place, results, width, is_fresh=place in current)
        imgui.end_group()
    imgui.begin_disabled(len(current) < len(shown))
    with font(0.92):
        widgets.text("Over the racing line", palette.MUTED)
        widgets.tooltip("The median of the laps that it finished, in the same vehicle")
        _columns([_median_gap(results) for results in shown.values()], palette.TEXT)
        _endings(desk, shown)
        if len(current) > 1:
            _disputes(desk, current[0], current[1])
    imgui.end_disabled()
    imgui.dummy((0, em(0.1)))
    widgets.command_button(desk, commands.WATCH, f"{icons.ICON_FA_PLAY}  Watch", flat=False)
    imgui.same_line(0, em(0.6))
    desk.policies.worst_first = imgui.checkbox("Worst first", desk.policies.worst_first)[1]
    widgets.mark("policy/sort")
    if len(desk.policies.contenders) > 1:
        imgui.same_line()
        widgets.align_right(em(2))
        tip = "Swap A and B. Searches and metrics are about A"
        if widgets.button(icons.ICON_FA_RIGHT_LEFT, "policy/swap", tip, flat=True):
            desk.policies.swap()


def _headline(desk: Desk, place: int, results: Results, width: float, *, is_fresh: bool) -> None:
    driven, is_pair = int(results.driven.sum()), len(desk.policies.contenders) > 1
    finished, top = driven - int(results.failed.sum()), imgui.get_cursor_pos_y()
    colour = policy_colour(place) if is_pair else FINISHED if finished == driven else palette.TEXT
    with font(2.1, bold=True):
        widgets.text(finish_rate(finished, driven), colour if is_fresh else palette.LINE)
    if not is_pair:
        imgui.same_line()
    imgui.set_cursor_pos_y(top + em(2.15 if is_pair else 0.9))
    task = desk.policies.contenders[place].task
    words = f"driving… {task.share:.0%}" if task else f"{finished:,} of {driven:,} finished"
    with font(0.92):
        widgets.text(words, palette.MUTED)
    corner, canvas = imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
    for share, ink in ((1.0, FAILED), (finished / max(driven, 1), FINISHED)):
        if share and driven:
            end = corner.x + share * width, corner.y + em(0.35)
            canvas.add_rect_filled(corner, end, packed(ink if is_fresh else palette.LINE), em(0.2))
    imgui.dummy((width, em(0.6)))


def _median_gap(results: Results) -> str:
    behind = results.behind[np.isfinite(results.behind)]
    return gap(float(np.median(behind))) if len(behind) else "-"


def _columns(values: list[str], colour: palette.Colour) -> None:
    for left, value in zip(range(len(values) - 1, -1, -1), values, strict=True):
        imgui.same_line()
        widgets.align_right(imgui.calc_text_size(value).x + left * em(4))
        widgets.text(value, colour)


def _endings(desk: Desk, shown: dict[int, Results]) -> None:
    names = dict.fromkeys(name for each in shown.values() for name in each.endings)
    for ending in [name for name in names if name != "finished"][:_MOST_ENDINGS]:
        envs = [each.endings.get(ending, np.empty(0, np.intp)) for each in shown.values()]
        if widgets.option(ending_label(ending), f"ending/{ending}", tip="Select the next of these"):
            desk.bench.select_next_of(np.unique(np.concatenate(envs)))
        _columns([f"{len(some):,}" for some in envs], FAILED)


def _disputes(desk: Desk, a: Results, b: Results) -> None:
    only = [a.failed & ~b.failed, b.failed & ~a.failed]
    if widgets.option("Fails alone", "ending/alone", tip="Select the next that only one fails"):
        desk.bench.select_next_of(np.flatnonzero(only[0] | only[1]))
    _columns([f"{some.sum():,}" for some in only], DISPUTED)
