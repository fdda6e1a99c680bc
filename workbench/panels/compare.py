"""A against B: the knobs that differ, and what that does to each metric."""

import math

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.metrics import METRICS
from workbench import palette
from workbench.commands import compare
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import awaits, columns, metric_tip, table
from workbench.kit.panel import Panel
from workbench.model.batches.batch import Batch
from workbench.model.racing.timing import BEST_LAP
from workbench.model.words import number
from workbench.panels import metric_plots
from workbench.theme import em

_HEADS = (("A", palette.PINNED), ("B", palette.ACCENT))


class ComparePanel(Panel):
    title, place = "Compare", "bottom"

    def draw(self, desk: Desk) -> None:
        bench, comparison = desk.bench, desk.study.comparison
        widgets.command_button(
            desk, compare.PIN, f"{icons.ICON_FA_THUMBTACK}  Pin as A", flat=False
        )
        if comparison.pinned is None or bench.batch is None:
            hint = (
                "Pin these settings as A, go on changing them as B, and see both on the same seeds."
            )
            widgets.text(hint, palette.MUTED, wrap=True)
            return
        for command, label in ((compare.SWAP, "Swap"), (compare.UNPIN, "Unpin")):
            imgui.same_line()
            widgets.command_button(desk, command, label, flat=False)
        for label, beside, gap in (("Side by side", True, 1.2), ("Ghosts", False, 0.15)):
            imgui.same_line(0, em(gap))
            if widgets.button(label, f"compare/{label}", primary=bench.lens.side_by_side == beside):
                bench.look(side_by_side=beside)
        imgui.same_line(0, em(1.2))
        if widgets.button(f"{icons.ICON_FA_IMAGES}  Export...", "compare/export", "As a gallery"):
            compare.EXPORT.run(desk)
        for column in columns("compare", 1, 1.15, 0.9):
            if column == 0:
                _knobs(desk)
            elif bench.lens.partner(bench.batch) is None:
                widgets.text("Making A on these seeds…" * (column == 1), palette.MUTED)
            elif column == 1:
                _means(desk, comparison.pinned, bench.batch)
            elif not awaits(desk, desk.study.metric("compared")):
                metric_plots.histogram(bench, "histogram/compared", desk.study.metric("compared"))


def _knobs(desk: Desk) -> None:
    if (a := desk.study.comparison.pinned) is not None and a.is_loaded:
        widgets.text(f"A is {a.title}, and B is what the knobs make.", palette.MUTED, wrap=True)
        return
    if not (differences := desk.study.comparison.differences()):
        widgets.text("No knob differs yet. Change one, and that is B.", palette.MUTED, wrap=True)
        return
    with table("differences", ("knob", palette.MUTED), *_HEADS) as cell:
        for difference in differences:
            cell(desk.bench.outline.label(difference.knob))
            widgets.tooltip(difference.knob)
            widgets.mark(f"difference/{difference.knob}")
            cell(difference.a)
            cell(difference.b)


def _means(desk: Desk, a: Batch, b: Batch) -> None:
    """The largest change first, after the yield."""
    before, after = a.means, b.means | {BEST_LAP: b.means.get(BEST_LAP, math.nan)}
    changes = {name: _change(before.get(name, math.nan), after[name]) for name in after}
    order = sorted(changes, key=lambda name: (name != "yield", -abs(changes[name])))
    with table("means", ("mean", palette.MUTED), *_HEADS, ("change", palette.MUTED)) as cell:
        for name in order:
            if METRICS[name].per_batch:
                cell(METRICS[name].label)
                widgets.tooltip(metric_tip(name))
            else:
                imgui.table_next_column()
                shown = name == desk.study.metric("compared")
                if widgets.option(
                    METRICS[name].label, f"compare/{name}", selected=shown, tip=metric_tip(name)
                ):
                    desk.study.plotted["compared"] = name
            cell(number(before.get(name, math.nan)))
            cell(number(after[name]))
            percent = f"{changes[name]:+.0%}" if math.isfinite(changes[name]) else "from 0"
            cell(percent * (abs(changes[name]) >= 0.005), palette.CHANGED)


def _change(before: float, after: float) -> float:
    if before == after or math.isnan(after - before):
        return 0.0
    return (after - before) / abs(before) if before else math.inf
