"""The racing line's speed along the lap, the time that an agent loses to it, and its limits."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from workbench import palette
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.knob_row import knob_row
from workbench.kit.panel import Panel
from workbench.kit.tool import Tool
from workbench.model.racing.limits import automatic_margin
from workbench.model.racing.line import Line
from workbench.model.racing.pursuit import Doubles, Stint
from workbench.model.words import lap_time, metres
from workbench.overlays.racing_line import RacingLine
from workbench.theme import em, font, packed
from workbench.view.solids import ramp

_MOST_SEGMENTS = 400


class RacingPanel(Panel, Tool):
    """It is open while the overlay is on, and comes forward when that first has a line to plot."""

    title, place, starts_open = "Racing line", "bottom", False
    own_gestures = (("Click a plot", "Go to that place of the agent's lap"),)

    def __init__(self, overlay: RacingLine) -> None:
        self._overlay, self._has_come = overlay, False

    def advance(self, desk: Desk, seconds: float) -> bool:
        if self._overlay.line is not None and not self._has_come:
            self._has_come = True
            self.open_everywhere(desk)
            desk.in_front.add(self.title)
        self._has_come &= self._overlay.shown
        return False

    def is_called_for(self, desk: Desk) -> bool:
        return self._overlay.shown and self._has_come

    def draw(self, desk: Desk) -> None:
        overlay = self._overlay
        if (line := overlay.line) is None:
            hint = "Select a valid course to plot the speed on its racing line."
            hint = hint if overlay.shown else "Switch on the Racing line overlay."
            widgets.note(icons.ICON_FA_FLAG_CHECKERED, hint, palette.MUTED)
            return
        pursuit, step = overlay.ghost.pursuit, overlay.ghost.step
        stint = pursuit.stint(step) if pursuit else None
        _headline(line, pursuit.lost(step) if pursuit else None)
        is_aligned, x_label = implot.begin_aligned_plots("racing"), "Along the line (m)"
        for name, y_label in [("speed", "Speed (m/s)"), *[("lost", "Lost (s)")] * bool(stint)]:
            is_last = name == "lost" or not stint
            with plots.plot(name, x_label * is_last, y_label, 1 if is_last else 0.44, 4.5) as drawn:
                if drawn:
                    implot.setup_axis_limits(implot.ImAxis_.x1, 0, line.length, implot.Cond_.always)
                    if name == "speed":
                        _speeds(line, overlay.speeds)
                    if stint:
                        _agent(stint, step, stint.speed if name == "speed" else stint.lost)
                    self._point(desk, line, stint)
            widgets.mark(f"racing/{name}")
        if is_aligned:
            implot.end_aligned_plots()

    def _point(self, desk: Desk, line: Line, stint: Stint | None) -> None:
        overlay = self._overlay
        if overlay.pointed_at is not None:
            plots.rule(float(line.arclen[overlay.pointed_at]), palette.MUTED)
        corner, size = implot.get_plot_pos(), implot.get_plot_size()
        if imgui.is_window_hovered() and imgui.is_mouse_hovering_rect(corner, corner + size):
            along = overlay.plotted = implot.pixels_to_plot(imgui.get_mouse_pos()).x
            if stint and overlay.ghost.pursuit and imgui.is_mouse_down(0):
                step = stint.steps[np.abs(stint.along - along).argmin()]
                desk.timeline.seek(float(overlay.ghost.pursuit.group.time[step]))


def _headline(line: Line, lost: float | None) -> None:
    if line.problem:
        widgets.note(icons.ICON_FA_CIRCLE_XMARK, line.problem, palette.BAD)
        return
    with font(bold=True):
        widgets.text(f"Best lap {lap_time(line.lap_time)}")
    imgui.same_line(0, em())
    mean = line.length / line.lap_time
    widgets.text(f"{metres(line.length)} at a mean of {mean:.3g} m/s", palette.MUTED)
    if lost is not None:
        imgui.same_line(0, em())
        verb = "lost" if lost >= 0 else "gained"
        widgets.text(f"The agent, in white, has {verb} {abs(lost):.2f} s on this lap")


def _speeds(line: Line, ends: tuple[float, float]) -> None:
    """In the colours that the line has in the view."""
    implot.plot_scatter(  # unseen, for the axis to fit
        "##ends", np.zeros(2), np.array([0, 1.08 * line.speed.max()]), implot.Spec(marker_size=0)
    )
    slots = np.unique(np.linspace(0, len(line.speed) - 1, _MOST_SEGMENTS).round().astype(int))
    origin, one = (np.array(tuple(implot.plot_to_pixels(*at))) for at in ((0, 0), (line.length, 1)))
    values = np.stack([line.arclen[slots] / line.length, line.speed[slots]], 1)
    pixels = (origin + (one - origin) * values).tolist()
    inks = (255 * ramp(palette.PACE, values[:, 1], *ends)).astype(np.int64) @ (1, 1 << 8, 1 << 16)
    canvas, width = implot.get_plot_draw_list(), em(0.2)
    implot.push_plot_clip_rect()
    for x in (
        origin[0] + (one - origin)[0] * line.arclen[line.braking[:, 0]] / line.length
    ).tolist():
        canvas.add_line((x, origin[1]), (x, origin[1] - em(0.6)), packed(palette.PAINT), em(0.15))
    for start, end, ink in zip(pixels, pixels[1:], (inks | 255 << 24).tolist(), strict=False):
        canvas.add_line(start, end, ink, width)
    implot.pop_plot_clip_rect()


def _agent(stint: Stint, step: int, values: Doubles) -> None:
    """What is yet to happen is muted."""
    now = step - int(stint.steps[0])
    plots.line(stint.along[now:], values[now:], palette.LINE)
    plots.line(stint.along[: now + 1], values[: now + 1], palette.TEXT)
    plots.rule(float(stint.along[now]), palette.SELECTED)


def limit_rows(desk: Desk) -> None:
    """The sliders of the vehicle that the document holds."""
    editor, batch = desk.limits, desk.bench.batch
    knobs = editor.knobs()
    widgets.heading(knobs[0].group)
    for knob in knobs:
        automatic = None
        if knob.name == "margin" and batch is not None:
            automatic = float(f"{automatic_margin(batch, desk.bench.selected):.3g}")
        knob_row(editor, knob, automatic=automatic)
    tip = "Go back to the vehicle that suits each course"
    if editor.chosen and widgets.button("Suit the course", "limits/reset", tip):
        editor.reset()
