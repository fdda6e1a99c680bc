"""Goals on the left; the search and its best result on the right."""

import math

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.tuning import Trial, Tuned
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import choose, columns, progress, table
from workbench.kit.panel import Panel
from workbench.model.knobs.editing import as_text
from workbench.model.knobs.labels import in_labels, metric_label
from workbench.model.knobs.outline import Outline
from workbench.model.study.autotune import AutoTune
from workbench.model.words import number
from workbench.theme import em, font

_RELATIONS = ("=", ">=", "<=")


class AutoTunePanel(Panel):
    title, place = "Auto-tune", "bottom"

    def draw(self, desk: Desk) -> None:
        for column in columns("autotune", 1, 1):
            (_search if column else _goals)(desk, desk.study.autotune)


def _goals(desk: Desk, tuner: AutoTune) -> None:
    names = desk.study.metrics_for(desk.bench.settings.kind, per_batch=True)
    now = desk.bench.batch.means if desk.bench.batch else {}
    for index, target in enumerate(list(tuner.targets)):
        if picked := choose(f"goal/{index}/metric", target.metric, names, em(9), metric_label):
            tuner.set_metric(index, picked)
        imgui.same_line(0, em(0.2))
        if picked := choose(f"goal/{index}/relation", target.relation, _RELATIONS, em(3.2)):
            tuner.set_relation(index, picked)
        imgui.same_line(0, em(0.2))
        typed = widgets.field(f"goal/{index}/value", as_text(target.value), em(3.6))
        if typed is not None:
            tuner.type_value(index, typed)
        imgui.same_line(0, em(0.1))
        if widgets.button(icons.ICON_FA_XMARK, f"goal/{index}/remove", "Drop this goal", flat=True):
            del tuner.targets[index]
            break
        imgui.same_line(0, em(0.1))
        with font(0.9):
            widgets.text(f"now {number(now.get(target.metric, math.nan))}", palette.MUTED)
    if widgets.button(f"{icons.ICON_FA_PLUS}  Goal", "goal/add"):
        tuner.add_target()
    imgui.same_line()
    with widgets.dropdown("tune/knobs", "Knobs to search", em(10)) as is_open:
        for name, searched in tuner.knobs().items() if is_open else ():
            if imgui.checkbox(f"{desk.bench.outline.label(name)}###{name}", searched)[0]:
                tuner.searched[name] = not searched
            widgets.mark(f"tune/knobs={name}")
    with font(0.9):
        widgets.text("A goal is for the batch's mean; = allows 5%.", palette.MUTED, wrap=True)


def _search(desk: Desk, tuner: AutoTune) -> None:
    task, best = tuner.task, tuner.best
    imgui.begin_disabled(best is None)
    if widgets.button("Apply", "tune/apply", "Set the knobs; undo goes back", primary=bool(best)):
        tuner.apply()
    imgui.end_disabled()
    imgui.same_line()
    if task is not None and task.running:
        progress(task, "tune")
    elif widgets.button("Search", "tune/start", primary=best is None):
        tuner.start()
    if task is not None and task.problem:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, in_labels(task.problem), palette.BAD)
    elif best is not None:
        imgui.begin_child("result")
        _result(tuner, best, desk.bench.outline)
        imgui.end_child()


def _result(tuner: AutoTune, best: Trial | Tuned, outline: Outline) -> None:
    found, muted = best.measurements, palette.MUTED
    if not isinstance(best, Tuned):
        widgets.note(icons.ICON_FA_HOURGLASS_HALF, "Best so far, not yet checked", muted)
    elif best.met:
        widgets.note(icons.ICON_FA_CIRCLE_CHECK, f"Met on {len(found):,} fresh seeds", palette.GOOD)
    else:
        widgets.note(icons.ICON_FA_CIRCLE_XMARK, "Not met. This came nearest", palette.BAD)
    with table("tuned", ("goal", muted), ("wanted", muted), ("found", muted)) as cell:
        for target in tuner.pursued:
            cell(metric_label(target.metric))
            cell(f"{target.relation} {target.value:g}")
            cell(
                number(target.measured(found)),
                palette.GOOD if target.met_by(found) else palette.BAD,
            )
        for head in ("knob", "was", "found") if best.changes else ():
            cell(head, muted)
        for name, value in best.changes.items():
            cell(outline.label(name))
            cell(as_text(tuner.started_from.config.value(name)) or "auto")
            cell(as_text(value), palette.CHANGED)
    with font(0.9):
        for sentence in best.notes if isinstance(best, Tuned) else ():
            widgets.text(in_labels(sentence), muted, wrap=True)
