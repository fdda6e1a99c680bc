"""Any two metrics as histograms and a scatter, and what sorts and colours the grid."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import awaits, caption, choose, choose_metric, columns
from workbench.kit.panel import Panel
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.knobs.labels import metric_label
from workbench.panels import metric_plots
from workbench.theme import em


class MetricsPanel(Panel):
    title, place = "Metrics", "bottom"

    def draw(self, desk: Desk) -> None:
        bench, batch = desk.bench, desk.bench.batch
        if batch is None:
            widgets.text("No batch yet.", palette.MUTED)
            return
        _arrangement(bench, batch, desk.study.metrics_for(batch.settings.kind))
        if not batch.valid.any() and bench.lens.partner(batch) is None:
            widgets.text(f"No {batch.noun} is valid, so there is nothing to plot.", palette.MUTED)
            return
        for column in columns("metrics", 1, 1, 1.25):
            if column < 2:
                plot = "xy"[column]
                metric = choose_metric(desk, plot, imgui.get_content_region_avail().x)
                if not awaits(desk, metric):
                    metric_plots.histogram(bench, f"histogram/{plot}", metric)
            elif not awaits(desk, *map(desk.study.metric, "xy")):
                metric_plots.scatter(bench, "scatter", *map(desk.study.metric, "xy"))


def _arrangement(bench: Bench, batch: Batch, names: list[str]) -> None:
    lens = bench.lens
    caption("Sort by")
    if picked := choose("sort", lens.sort_by or "number", ["number", *names], em(9), metric_label):
        bench.look(sort_by=picked if picked in names else None)
    imgui.same_line(0, em(0.15))
    icon = (
        icons.ICON_FA_ARROW_DOWN_WIDE_SHORT
        if lens.descending
        else icons.ICON_FA_ARROW_DOWN_SHORT_WIDE
    )
    imgui.begin_disabled(lens.sort_by is None)
    if widgets.button(icon, "sort/reverse", "Reverse the order"):
        bench.look(descending=not lens.descending)
    imgui.end_disabled()
    imgui.same_line(0, em(0.8))
    caption("Colour by")
    if picked := choose(
        "colour", lens.colour_by or "nothing", ["nothing", *names], em(9), metric_label
    ):
        bench.look(colour_by=picked if picked in names else None)
    imgui.same_line(0, em(0.8))
    if (brushed := lens.brushed(batch)) is None:
        widgets.text("Drag on a plot to highlight", palette.MUTED)
        return
    if widgets.button(f"{brushed.sum():,} highlighted", "brush/next", "Select the next of these"):
        bench.select_next_of(np.flatnonzero(brushed))
    imgui.same_line(0, em(0.15))
    if widgets.button(icons.ICON_FA_XMARK, "brush/clear", "Highlight nothing"):
        bench.look(brushes={})
