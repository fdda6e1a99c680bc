"""Widgets that the panels for metrics, comparing, sweeping and tuning share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from imgui_bundle import imgui

from track_gen.metrics import METRICS
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.jobs.task import Task
from workbench.model.knobs.labels import metric_label
from workbench.model.policy.policies import NO_POLICY, OUTCOME_METRICS
from workbench.model.racing.timing import BEST_LAP
from workbench.palette import Colour
from workbench.theme import em, font, rgba


def columns(name: str, *shares: float) -> Iterator[int]:
    """Parts the room that is left, and yields inside each part."""
    gap = em(1.4)
    room = imgui.get_content_region_avail().x - gap * (len(shares) - 1)
    for index, share in enumerate(shares):
        if index:
            imgui.same_line(0, gap)
        imgui.begin_child(f"{name}/{index}", (max(room * share / sum(shares), 1), 0))
        yield index
        imgui.end_child()


def choose(
    name: str,
    shown: str,
    options: Sequence[str],
    width: float,
    label: Callable[[str], str] = str,
) -> str | None:
    """A dropdown. Returns the option that was just picked. Metrics explain themselves."""
    picked = None
    with widgets.dropdown(name, label(shown), width) as is_open:
        for option in options if is_open else ():
            tip = metric_tip(option) if option in METRICS else ""
            if widgets.option(label(option), f"{name}={option}", selected=option == shown, tip=tip):
                picked = option
    return picked


def metric_tip(metric: str) -> str:
    return f"{METRICS[metric].help}\nIn code: {metric}"


def choose_metric(desk: Desk, plot: str, width: float, *, per_batch: bool = False) -> str:
    """The metric of one of the study's plots, with a dropdown to change it."""
    batch = desk.bench.batch
    names = desk.study.metrics_for((batch or desk.bench).settings.kind, per_batch=per_batch)
    if picked := choose(f"metric/{plot}", desk.study.metric(plot), names, width, metric_label):
        desk.study.plotted[plot] = picked
    if desk.study.metric(plot) == BEST_LAP:
        widgets.tooltip(f"{desk.limits.in_words()}\nChange them under Overlays, Racing line.")
    return desk.study.metric(plot)


def awaits(desk: Desk, *metrics: str) -> bool:
    """Whether a plot of these must wait for laps to be timed or driven. If so, this says that."""
    laps = desk.study.laps
    if not set(metrics).isdisjoint(OUTCOME_METRICS) and 0 not in desk.policies.current:
        first = desk.policies.first
        words = NO_POLICY if first is None else first.problem or f"{first.title} is driving…"
        widgets.text(words, palette.MUTED, wrap=True)
        return True
    if laps.has_times or BEST_LAP not in metrics:
        return False
    share = f" {laps.task.share:.0%}" if laps.task and laps.task.share else ""
    colour = palette.BAD if laps.problem else palette.MUTED
    widgets.text(laps.problem or f"Timing the laps…{share}", colour, wrap=True)
    return True


def caption(words: str) -> None:
    """Muted text, level with the widget that follows it."""
    imgui.align_text_to_frame_padding()
    widgets.text(words, palette.MUTED)
    imgui.same_line()


def progress(task: Task[Any], name: str) -> None:
    """A bar to the end of the line, and a button that cancels."""
    if widgets.button("Cancel", f"{name}/cancel"):
        task.cancel()
    imgui.same_line()
    with widgets.coloured(plot_histogram=rgba(palette.ACCENT_MID)):
        imgui.progress_bar(task.share, (-1, 0), f"{task.share:.0%}" if task.share else "starting")


@contextmanager
def table(name: str, *heads: tuple[str, Colour]) -> Iterator[Callable[..., None]]:
    """Yields ``cell(text, colour)``, which fills the next cell. The first column stretches."""

    def cell(words: str, colour: Colour = palette.TEXT) -> None:
        if imgui.table_next_column():
            is_first = imgui.table_get_column_index() == 0
            room = imgui.get_content_region_avail().x
            widgets.text(widgets.elided(words, room) if is_first else words, colour)

    with font(0.9):
        imgui.push_style_var(imgui.StyleVar_.cell_padding, (em(0.35), em(0.1)))
        drawn = imgui.begin_table(name, len(heads), imgui.TableFlags_.no_saved_settings)
        if drawn:
            flags = imgui.TableColumnFlags_
            for index, (head, _) in enumerate(heads):
                imgui.table_setup_column(head, flags.width_fixed if index else flags.width_stretch)
            for head, colour in heads:
                cell(head, colour)
        try:
            yield cell
        finally:
            if drawn:
                imgui.end_table()
            imgui.pop_style_var()
