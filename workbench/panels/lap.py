"""Curvature and speed along the lap."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from workbench import palette
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.panel import Panel
from workbench.kit.tool import Tool
from workbench.overlays.profiles import LapCursor, Profile, Series


class LapPanel(Panel, Tool):
    """It is open while a profile is on, and comes forward as one is switched on."""

    title, place, starts_open = "Lap", "bottom", False

    def __init__(self, cursor: LapCursor) -> None:
        self._cursor, self._profiles = cursor, 0
        self._pointed_at: tuple[int, float] | None = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        before, self._profiles = self._profiles, sum(p.shown for p in desk.all(Profile))
        if self._profiles > before:
            self.open_everywhere(desk)
            if desk.timeline.recording is None:
                desk.in_front.add(self.title)
        self._cursor.plotted, self._pointed_at = self._pointed_at, None
        return False

    def is_called_for(self, desk: Desk) -> bool:
        return self._profiles > 0

    def draw(self, desk: Desk) -> None:
        plotted = []
        for profile in desk.all(Profile):
            if profile.scope is not None and profile.made is not None:
                row = profile.scope.row_of(desk.bench.selected) or 0
                plotted.append((profile, profile.made, row, profile.scope.chosen[row]))
        if not plotted:
            hint = "Switch on the Curvature or Speed profile overlay, and select a valid course."
            widgets.note(icons.ICON_FA_CHART_LINE, hint, palette.MUTED)
        is_aligned = implot.begin_aligned_plots("lap")
        for left, (profile, series, row, env) in zip(
            range(len(plotted), 0, -1), plotted, strict=True
        ):
            batch, name = desk.bench.batch, f"course {env}"
            if batch is not None and env < len(batch):
                name = batch.name(env) if batch.is_loaded else f"{batch.noun} {env}"
            x_label = widgets.printable(f"Along the lap of {name} (m)") if left == 1 else ""
            y_label = f"{profile.name.capitalize()} ({profile.unit})"
            with plots.plot(profile.name, x_label, y_label, 0.44 if left > 1 else 1) as drawn:
                if drawn:
                    self._series(desk, series, row, env)
            widgets.mark(f"lap/{profile.name}")
        if is_aligned:
            implot.end_aligned_plots()

    def _series(self, desk: Desk, series: Series, row: int, env: int) -> None:
        lines = series.lines
        plots.line(lines.arclen[row, : lines.count[row]], series.values[row, : lines.count[row]])
        if (body := desk.timeline.body_on(env)) and "s" in body:
            plots.rule(float(body["s"]), palette.SELECTED)
        if (place := self._cursor.place) and place[0] == env:
            plots.rule(place[1], palette.PAINT)
        corner, size = implot.get_plot_pos(), implot.get_plot_size()
        if imgui.is_window_hovered() and imgui.is_mouse_hovering_rect(corner, corner + size):
            s = implot.pixels_to_plot(imgui.get_mouse_pos()).x
            self._pointed_at = env, min(max(s, 0), float(lines.length[row]))
