"""The batch as a whole: its yield, why envs failed, and how long the laps are."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from workbench import palette
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.panel import Panel
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.knobs.labels import in_labels
from workbench.model.viewing.grid import PAGE
from workbench.model.words import metres
from workbench.panels import reference
from workbench.panels.remedies import remedies
from workbench.theme import em, font, packed, rgba


class BatchPanel(Panel):
    title, place, is_still = "Batch", "upper right", True

    def draw(self, desk: Desk) -> None:
        bench, batch = desk.bench, desk.bench.batch
        if batch is None:
            widgets.text("No batch yet.", palette.MUTED)
            return
        _yield(batch)
        if len(batch) > PAGE:
            _pages(bench, batch)
        for sentence in batch.advice:
            widgets.note(icons.ICON_FA_TRIANGLE_EXCLAMATION, in_labels(sentence), palette.CHANGED)
        remedies(desk)
        _failures(bench, batch)
        imgui.dummy((0, em(0.2)))
        _lengths(bench, batch)


def _yield(batch: Batch) -> None:
    valid, top = int(batch.valid.sum()), imgui.get_cursor_pos_y()
    with font(1.9, bold=True):
        widgets.text(batch.yield_text, palette.GOOD if valid == len(batch) else palette.TEXT)
    imgui.same_line()
    imgui.set_cursor_pos_y(top + em(0.7))
    widgets.text(f"{valid:,} of {len(batch):,} valid", palette.MUTED)
    corner, width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail().x
    for share, colour in ((1.0, palette.BAD), (valid / len(batch), palette.GOOD)):
        end = corner.x + share * width, corner.y + em(0.3)
        imgui.get_window_draw_list().add_rect_filled(corner, end, packed(colour), em(0.15))
    imgui.dummy((width, em(0.5)))


def _pages(bench: Bench, batch: Batch) -> None:
    assert bench.grid is not None
    envs, pages = bench.grid.envs, -(-len(batch) // PAGE)
    for icon, step in ((icons.ICON_FA_CHEVRON_LEFT, -1), (icons.ICON_FA_CHEVRON_RIGHT, 1)):
        if widgets.button(icon, f"page/{step}"):
            bench.select((bench.grid.page + step) % pages * PAGE)
        imgui.same_line()
    widgets.text(f"Showing {envs[0]:,} to {envs[-1]:,}", palette.MUTED)


def _failures(bench: Bench, batch: Batch) -> None:
    for failure in batch.failures:
        reason = failure.reason
        label = f"{icons.ICON_FA_CIRCLE_XMARK}  {len(failure.envs):,}  {reason.title}"
        with widgets.coloured(text=rgba(palette.BAD)):
            if widgets.button(label, f"failure/{reason.name}", "Select the next of these"):
                bench.select_next_of(failure.envs)
        with font(0.92):
            widgets.text(in_labels(f"{reason.text[0].upper()}{reason.text[1:]}."), wrap=True)
            if batch.is_loaded:  # knobs get remedies that were tried
                widgets.text(f"To fix it, {reason.advice}.", palette.MUTED, wrap=True)


def _lengths(bench: Bench, batch: Batch) -> None:
    lengths = batch.lengths[batch.valid].astype(np.float64)
    if not len(lengths):
        return
    widgets.heading("Lap length")
    imgui.same_line()
    with font(0.82):
        summary = f"mean {metres(lengths.mean())}"
        widgets.align_right(imgui.calc_text_size(summary).x)
        widgets.text(summary, palette.MUTED)
    shown = np.concatenate([lengths, reference.values(bench, "length")])
    low, high, bins = 0.99 * shown.min(), 1.01 * shown.max(), 12 + 12 * (len(lengths) > 256)
    counts, edges = np.histogram(lengths, bins, (low, high))
    marks = plots.round_ticks((low, high), max(imgui.get_content_region_avail().x / em(3.5), 3))
    with plots.plot("lengths", "length (m)", f"{batch.noun}s") as drawn:
        if drawn:
            implot.setup_axes_limits(low, high, 0, 1.1 * counts.max(), implot.Cond_.always)
            implot.setup_axis_ticks(implot.ImAxis_.x1, marks, [f"{mark:.6g}" for mark in marks])
            ticks = list(range(0, counts.max() + 1, _tick_step(int(counts.max()))))
            implot.setup_axis_ticks(
                implot.ImAxis_.y1, list(map(float, ticks)), list(map(str, ticks))
            )
            plots.bars((edges[:-1] + edges[1:]) / 2, counts, 0.86 * (edges[1] - edges[0]))
            reference.in_histogram(bench, "length", edges, 1.1 * counts.max())
            if bench.selected is not None:
                plots.rule(float(batch.lengths[bench.selected]), palette.SELECTED)


def _tick_step(most: int) -> int:
    """Counts are whole, which ImPlot's own ticks do not know."""
    steps = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    return int(next(step for step in steps if most < 5 * step))
