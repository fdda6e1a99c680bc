"""What the spied env's curriculum has learned, and why each agent is on its course."""

import math

import numpy as np
from imgui_bundle import imgui, implot

from track_gen.sim import CurriculumReport
from workbench import palette
from workbench._spy.panels import feed_of
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.panel import Panel
from workbench.theme import em

_COLOURS = {"fresh": palette.MUTED, "replayed": palette.ACCENT, "varied": palette.PINNED}


def shares(report: CurriculumReport) -> list[tuple[str, str]]:
    total, success = sum(report.ended.values()), report.fresh_success
    return [
        ("Episodes ended", f"{total:,}"),
        *((f"On {name} courses", f"{n / max(total, 1):.0%}") for name, n in report.ended.items()),
        ("Success when fresh", "none yet" if math.isnan(success) else f"{success:.0%}"),
    ]


def record(report: CurriculumReport, env: int) -> str:
    """How the episodes on this env's course have gone."""
    if (index := report.present[env]) < 0 or not report.episodes[index]:
        return "first try"
    return f"{report.success[index]:.0%} of {report.episodes[index]:,}"


class CurriculumPanel(Panel):
    title, place = "Curriculum", "left"

    def draw(self, desk: Desk) -> None:
        glimpse = feed_of(desk).glimpse
        if glimpse is None or (report := glimpse.curriculum) is None:
            return
        widgets.facts(shares(report))
        imgui.spacing()
        widgets.heading("Remembered courses")
        with plots.plot("successes", "Success (%)", "Courses", 0.3) as drawn:
            if drawn:
                heights, edges = np.histogram(100 * report.success, 10, (0, 100))
                implot.setup_axis_ticks(implot.ImAxis_.x1, [0, 25, 50, 75, 100])
                plots.bars(edges[1:] - 5, heights, 9)
        widgets.heading("Each env's course, and its success")
        for shown, env in enumerate(glimpse.envs.tolist()):
            if imgui.selectable(f"env {env}##{shown}", desk.bench.selected == shown)[0]:
                desk.bench.select(shown)
                desk.timeline.chasing = True
            widgets.mark(f"curriculum/{shown}")
            imgui.same_line(em(5))
            widgets.text(origin := str(report.origins[env]), _COLOURS[origin])
            imgui.same_line()
            widgets.align_right(imgui.calc_text_size(words := record(report, env)).x)
            widgets.text(words)
