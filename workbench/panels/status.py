"""The status line, and the card that reports on slow work."""

import time

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import edit, project
from workbench.desk import Desk
from workbench.dialogs.project import offer
from workbench.kit import controls, widgets
from workbench.model.batches.worker import Progress
from workbench.model.document.bench import Bench, Notice
from workbench.project.session import Session
from workbench.theme import em, font, rgba

_PATIENCE_SECONDS = 0.4  # quicker work would only make the card flicker
_NOTICE_SECONDS, _ERROR_SECONDS = 4.0, 12.0
_CARD_EMS = 26
_CARD_FLAGS = (
    imgui.WindowFlags_.no_decoration
    | imgui.WindowFlags_.no_docking
    | imgui.WindowFlags_.no_move
    | imgui.WindowFlags_.no_saved_settings
    | imgui.WindowFlags_.no_focus_on_appearing
)


def status_line(desk: Desk) -> None:
    bench, batch = desk.bench, desk.bench.batch
    with font(0.92):
        if batch is not None:
            good = batch.valid.all()
            icon = icons.ICON_FA_CIRCLE_CHECK if good else icons.ICON_FA_CIRCLE_XMARK
            widgets.text(icon, palette.GOOD if good else palette.BAD)
            imgui.same_line()
            widgets.text(batch.summary)
            widgets.mark("status/summary")
            if imgui.is_item_clicked():
                desk.in_front.add("Batch")
            widgets.tooltip("" if good else "Click for the reasons, and what helps")
            imgui.same_line(0, em(2))
        notice = bench.notice
        if notice and not notice.is_error and time.monotonic() - notice.time < _NOTICE_SECONDS:
            words, colour = notice.text, palette.ACCENT
        else:
            words, colour = "F1 lists the keys and gestures", palette.MUTED
        words = widgets.elided(words, imgui.get_content_region_avail().x)
        widgets.align_right(imgui.calc_text_size(words).x)
        widgets.text(words, colour)


def card(desk: Desk) -> None:
    """Over the view: progress, an error, lost work to restore, or why there is no batch."""
    bench, view, now = desk.bench, desk.viewpoint.camera.viewport, time.monotonic()
    progress, notice = bench.progress, bench.notice
    if progress and bench.batch and now - progress.started < _PATIENCE_SECONDS:
        progress = None
    if notice is not None and (desk.dialog or not _is_for_the_card(notice, desk.view_alone)):
        notice = None
    session = next(iter(desk.all(Session)), None)
    is_opening = session is not None and not session.is_ready
    offers = session is not None and session.shows_offer and session.offered and not is_opening
    if not (progress or notice or bench.problem or offers or is_opening or desk.exports.task):
        return
    y = view.y + em(1) if bench.batch else view.centre[1] - em(4)
    imgui.set_next_window_pos((view.centre[0], y), pivot=(0.5, 0))
    imgui.set_next_window_size((em(_CARD_EMS), 0))
    imgui.push_style_var(imgui.StyleVar_.window_border_size, 1.0)
    imgui.begin("##card", None, _CARD_FLAGS)
    imgui.pop_style_var()
    if session is not None and offers:
        offer(session, lambda leftover: project.replace_work(desk, leftover))
    if is_opening and not progress:
        widgets.text("Opening the project…")
    if desk.exports.task is not None:
        controls.caption("Exporting")
        controls.progress(desk.exports.task, "export")
    if notice and not notice.is_error:
        widgets.text(notice.text, wrap=True)
    elif notice:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, notice.text, palette.BAD)
        if widgets.button("Dismiss", "dismiss"):
            bench.notice = None
    if bench.problem:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, bench.problem, palette.BAD)
        if widgets.button("Try again", "retry", primary=True):
            bench.regenerate()
    if progress:
        _progress(bench, progress, now - progress.started)
        imgui.same_line()
        widgets.align_right(
            imgui.calc_text_size("Cancel").x + 2 * imgui.get_style().frame_padding.x
        )
        widgets.command_button(desk, edit.CANCEL, "Cancel", flat=False)
    imgui.end()


def _is_for_the_card(notice: Notice, view_alone: bool) -> bool:
    """Errors are, and other news while there is no status line."""
    seconds = _ERROR_SECONDS if notice.is_error else _NOTICE_SECONDS * view_alone
    return time.monotonic() - notice.time < seconds


def _progress(bench: Bench, progress: Progress, seconds: float) -> None:
    generator = bench.settings.config.generator
    if progress.done is None:
        title, detail = f"Preparing {generator}", "Kernels compile once, on first use"
    else:
        title, detail = f"Generating {generator}", f"{progress.done:,} of {progress.total:,}"
    with font(bold=True):
        widgets.text(title)
    share = progress.done / progress.total if progress.done else -0.5 * imgui.get_time()
    with widgets.coloured(frame_bg=rgba(palette.HOVERED)):
        imgui.progress_bar(share, (-1, em(0.4)), "")  # a negative share sweeps to and fro
    imgui.align_text_to_frame_padding()
    widgets.text(f"{detail}  ·  {seconds:.0f} s", palette.MUTED)
