"""Why the policies fail, their laps against the racing line's, and the search for the hardest."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot
from numpy.typing import NDArray

from workbench import palette
from workbench.commands import export
from workbench.commands import policy as commands
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import choose, columns
from workbench.kit.panel import Panel
from workbench.model.document.picks import add_stars
from workbench.model.policy.contender import Results
from workbench.model.policy.hunt import COUNTS
from workbench.model.words import counted
from workbench.panels.findings import findings
from workbench.panels.metric_plots import chart, padded
from workbench.theme import em, font, rgba
from workbench.view.outcomes import FINISHED, policy_colour

_MOST_DOTS = 1024


class WeaknessesPanel(Panel):
    title, place = "Weaknesses", "bottom"

    def draw(self, desk: Desk) -> None:
        if not any(contender.is_allowed for contender in desk.policies.contenders):
            hint = "Run a policy, and this says what it fails on, and finds more such courses."
            widgets.note(icons.ICON_FA_MAGNIFYING_GLASS, hint, palette.MUTED)
            return
        for column in columns("weaknesses", 1.7, 1.1, 1):
            (findings, _laps, _hardest)[column](desk)


def _laps(desk: Desk) -> None:
    widgets.heading("Laps against the racing line")
    timed = {at: each for at, each in desk.policies.current.items() if len(_timed_envs(each))}
    if not timed:
        widgets.text("No lap is finished yet.", palette.MUTED, wrap=True)
        return
    dots = {place: _dots(results, _timed_envs(results)) for place, results in timed.items()}
    pooled = np.concatenate(list(dots.values()), 1)
    x, y = padded(pooled[0].min(), pooled[0].max()), padded(pooled.min(), pooled.max())
    with chart("laps", x, y, x_label="racing line (s)", y_label="policy (s)") as made:
        if made is None:
            return
        implot.plot_line(
            "##line", np.array(x), np.array(x), implot.Spec(line_color=rgba(palette.MUTED))
        )
        for place, results in timed.items():
            is_pair = len(desk.policies.contenders) > 1
            _scatter(f"##{place}", dots[place], policy_colour(place) if is_pair else FINISHED, 0.23)
            if desk.bench.selected is not None:
                chosen = _dots(results, np.array([desk.bench.selected]))
                _scatter(f"##selected{place}", chosen, palette.PAINT, 0.34)
    widgets.tooltip("A lap on the grey line is as fast as the racing line. Click one to select it.")
    if imgui.is_item_clicked():
        pixels = np.array([made.pixel(*dot) for dot in pooled.T.tolist()])
        away = np.linalg.norm(pixels - tuple(imgui.get_mouse_pos()), axis=1)
        if away.min() < em(0.8):
            envs = np.concatenate([_timed_envs(results) for results in timed.values()])
            desk.bench.select(int(envs[away.argmin()]))


def _timed_envs(results: Results) -> NDArray[np.intp]:
    return np.flatnonzero(np.isfinite(results.behind))[:_MOST_DOTS]


def _dots(results: Results, envs: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.ascontiguousarray(results.times[:, envs])


def _scatter(name: str, dots: NDArray[np.float64], colour: palette.Colour, size: float) -> None:
    spec = implot.Spec(marker=implot.Marker_.circle, marker_size=em(size))
    spec.marker_fill_color, spec.marker_line_color = rgba(colour), rgba(colour, 0)
    implot.plot_scatter(name, dots[0], dots[1], spec)


def _hardest(desk: Desk) -> None:
    bench, hunt = desk.bench, desk.policies.hunt
    widgets.heading("The hardest")
    if hunt.task is not None:
        if widgets.button("Cancel", "hardest/cancel"):
            hunt.cancel()
            return
        imgui.same_line()
        with widgets.coloured(plot_histogram=rgba(palette.ACCENT_MID)):
            found = f"{round(hunt.task.share * hunt.count)} of {hunt.count}"
            imgui.progress_bar(hunt.task.share, (-1, 0), found)
    else:
        imgui.begin_disabled(not commands.HARDEST.enabled(desk))
        if widgets.button(f"{icons.ICON_FA_FIRE}  Find the hardest", "hardest/start", primary=True):
            commands.HARDEST.run(desk)
        imgui.end_disabled()
        imgui.same_line(0, em(0.2))
        if picked := choose("hardest/count", str(hunt.count), list(map(str, COUNTS)), em(3.4)):
            hunt.count = int(picked)
        widgets.tooltip("How many to find")
    who = "A" if len(desk.policies.contenders) > 1 else "the policy"
    about = (
        f"Searches near your knobs for valid courses that {who} fails and the autopilot finishes."
    )
    with font(0.9):
        widgets.text(hunt.verdict or about, palette.MUTED, wrap=True)
    if hunt.problem:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, hunt.problem, palette.BAD)
    if hunt.found is not None and bench.batch is hunt.found:
        if widgets.button(f"{icons.ICON_FA_STAR}  Star all", "hardest/star"):
            add_stars(bench, "all")
        imgui.same_line(0, em(0.2))
        if widgets.button(f"{icons.ICON_FA_FILE_EXPORT}  Export", "hardest/export"):
            export.ask_for_files(desk, "all")
    elif hunt.found is not None:
        if widgets.button(f"Show the {counted(len(hunt.found), hunt.found.noun)}", "hardest/show"):
            hunt.show()
            desk.viewpoint.frame_batch()
    if bench.document.shown is not None and widgets.button(
        f"{icons.ICON_FA_ARROW_LEFT}  Back to the knobs' batch", "hardest/back", flat=True
    ):
        desk.editor.leave()
        bench.show_generated()
        desk.viewpoint.frame_batch()
