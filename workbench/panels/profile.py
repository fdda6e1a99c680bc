"""The height and the bank along the selected road, with one cursor for the plots and the view."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from workbench import palette
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.panel import Panel
from workbench.model.arrays import Floats
from workbench.model.probing.solids import course_in_question
from workbench.model.viewing.relief import Relief, relief_of
from workbench.model.words import metres
from workbench.overlays.pointing import nearest_on_screen
from workbench.theme import em, font, packed
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_NAMED_FROM_EMS, _MOST_NAMED = 22, 6


class ProfilePanel(Panel, Layer):
    """`cursor` is how far along the road the pointer is, in a plot or in the view."""

    title, place = "Profile", "bottom"
    own_gestures = (
        ("Click a plot", "Look at that place; in Edit, select it"),
        ("Drag in a plot", "In Edit, select that stretch"),
    )

    def __init__(self) -> None:
        self.env = 0
        self.relief: Relief | None = None
        self.cursor: float | None = None
        self._plotted: float | None = None
        self._dragged_from: float | None = None
        self._was_drawn = self._is_named = self._is_due = False

    def is_called_for(self, desk: Desk) -> bool:
        batch, grid = desk.bench.batch, desk.bench.grid
        if not desk.editor.gesture:  # the view must keep its size under a drag
            self._is_due = not (batch is None or grid is None or batch.is_gates or grid.is_level)
        return self._is_due

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch, grid = showing.batch, showing.grid
        self.env = course_in_question(batch, grid, showing.selected)
        is_wanted = self._was_drawn or not grid.is_level or batch.is_open[self.env]
        self.relief = relief_of(batch, self.env) if is_wanted else None
        self._is_named = not (desk.hides_course or desk.timeline.batch is batch)
        self.cursor, self._plotted = self._plotted, None
        is_pointed_at = desk.hovered == self.env and self._was_drawn
        if self.relief and self.cursor is None and desk.pointer and is_pointed_at:
            camera, line = desk.viewpoint.camera, self.relief.center + grid.offsets[self.env]
            slot, away = nearest_on_screen(camera, line, desk.pointer)
            if away < max(em(1.5), batch.width * camera.pixels_per_unit):
                self.cursor = float(self.relief.along[slot])
        self._was_drawn = False
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if (relief := self.relief) is None:
            return
        places = [(span.over, f"Bridge, {metres(span.headroom)} high") for span in relief.bridges]
        places += [(0.0, "Start"), (float(relief.along[-1]), "Finish")] * relief.is_open
        if not (
            self._is_named and self.env in painter.cells_in_view(showing.grid, _NAMED_FROM_EMS)
        ):
            places = []
        camera, offset = painter.camera, showing.grid.offsets[self.env]
        room = min(1.2 * showing.batch.width_of(self.env) * camera.pixels_per_unit, em(6))
        with font(0.85):
            for along, words in places[-_MOST_NAMED:]:
                if camera.viewport.holds(pixel := camera.project(relief.points_at(along) + offset)):
                    painter.labels.keep_clear(pixel, max(room, em(0.8)))
                    painter.tag(pixel, words, palette.TEXT)
        if self.cursor is not None:
            pixel = camera.project(relief.points_at(self.cursor) + offset)
            painter.dots(pixel, palette.SKY, 0.42, ring=0.3)
            painter.dots(pixel, palette.PAINT, 0.42, ring=0.14)

    def draw(self, desk: Desk) -> None:
        self._was_drawn, batch = True, desk.bench.batch
        if (relief := self.relief) is None or batch is None or self.env >= len(batch):
            hint = "Select a track to see its height and its bank from start to end."
            widgets.note(icons.ICON_FA_CHART_LINE, hint, palette.MUTED)
            return
        name = batch.name(self.env) if batch.is_loaded else f"track {self.env}"
        x_label = widgets.printable(
            f"Along the {'road' if relief.is_open else 'lap'} of {name} (m)"
        )
        is_banked, least = bool(np.abs(relief.bank).max() > 0.01), batch.width_of(self.env) / 10
        self._caption(relief, is_banked=is_banked)
        is_aligned = implot.begin_aligned_plots("profile")
        labels = x_label * (not is_banked), "Height (m)"
        with plots.plot("height", *labels, 0.48 if is_banked else 1, 4) as drawn:
            if drawn:
                _axes(relief, np.append(relief.left, relief.right), least, has_ticks=not is_banked)
                if is_banked:
                    plots.line(relief.along, relief.left, palette.AXES[1], 0.08)
                    plots.line(relief.along, relief.right, palette.GOOD, 0.08)
                plots.line(relief.along, relief.center[:, 2])
                _bridges(relief)
                self._cursors(desk, relief)
        widgets.mark("profile/height")
        if is_banked:
            with plots.plot("bank", x_label, "Bank (°)", 1, 4) as drawn:
                if drawn:
                    _axes(relief, np.append(relief.bank, 0), 2, has_ticks=True)
                    plots.line(relief.along, relief.bank, palette.CONE)
                    self._cursors(desk, relief)
            widgets.mark("profile/bank")
        if is_aligned:
            implot.end_aligned_plots()

    def _caption(self, relief: Relief, *, is_banked: bool) -> None:
        parts = [(palette.ACCENT, "centerline")]
        parts += [(palette.AXES[1], "left border"), (palette.GOOD, "right border")] * is_banked
        parts += [(palette.CONE, "bank, left side up") if is_banked else (palette.MUTED, "no bank")]
        if self.cursor is not None:
            parts = [(palette.TEXT, f"At {metres(self.cursor)}:  {relief.words_at(self.cursor)}")]
        with font(0.82):
            for number, (colour, words) in enumerate(parts):
                if number:
                    imgui.same_line(0, em(1.2))
                widgets.text(words, colour)

    def _cursors(self, desk: Desk, relief: Relief) -> None:
        if (body := desk.timeline.body_on(self.env)) and "s" in body:
            plots.rule(float(body["s"]), palette.SELECTED)
        if self.cursor is not None:
            plots.rule(self.cursor, palette.PAINT)
        corner, size = implot.get_plot_pos(), implot.get_plot_size()
        along = float(np.clip(implot.pixels_to_plot(imgui.get_mouse_pos()).x, 0, relief.along[-1]))
        if imgui.is_window_hovered() and imgui.is_mouse_hovering_rect(corner, corner + size):
            self._plotted = along
            if imgui.is_mouse_clicked(0) and desk.is_editing:
                self._dragged_from = along
                desk.editor.use("shape")
            elif imgui.is_mouse_clicked(0):
                desk.viewpoint.look_at(self.env, relief.points_at(along))
        if not (desk.is_editing and desk.editor.has_road and imgui.is_mouse_down(0)):
            self._dragged_from = None
        if (first := self._dragged_from) is not None:
            last = along if imgui.is_mouse_dragging(0, 3) else first
            desk.editor.select_stretch(min(first, last), max(first, last))
        if desk.is_editing and desk.editor.spot is not None and (edited := desk.editor.edited):
            _selection(relief, *desk.editor.stretch_on(edited.course))


def _axes(relief: Relief, values: Floats, least: float, *, has_ticks: bool) -> None:
    """The range is never under `least`, so that rounding does not look like hills."""
    middle, half = float(values.max() + values.min()) / 2, 0.62 * max(float(np.ptp(values)), least)
    ends = middle - half, middle + half * (1.6 if relief.bridges else 1)  # with room for words
    plots.fix_axes((0, float(relief.along[-1])), ends, has_ticks=has_ticks)


def _selection(relief: Relief, start: float, end: float) -> None:
    """In two parts, if it passes the start line."""
    canvas, top = implot.get_plot_draw_list(), implot.get_plot_pos().y
    bottom, lap = top + implot.get_plot_size().y, float(relief.along[-1])
    for part in [(start, end)] if start <= end else [(0.0, end), (start, lap)]:
        left, right = (implot.plot_to_pixels(along, 0).x for along in part)
        canvas.add_rect_filled((left, top), (right, bottom), packed(palette.SELECTED, 0.16))
    for along in start, end:
        plots.rule(along, palette.SELECTED)


def _bridges(relief: Relief) -> None:
    canvas = implot.get_plot_draw_list()
    for number, span in enumerate(relief.bridges, 1):
        for along, word in (span.under, "under"), (span.over, "over"):
            at = implot.plot_to_pixels(along, relief.at(relief.center[:, 2], along))
            words = f"{word} bridge {number}" if len(relief.bridges) > 1 else f"{word} the bridge"
            size, share = imgui.calc_text_size(words), along / float(relief.along[-1])
            y = at.y - em(0.35) - size.y
            x = at.x - size.x * (0 if share < 0.1 else 1 if share > 0.9 else 0.5)
            canvas.add_circle_filled(at, em(0.3), packed(palette.PAINT))
            canvas.add_text((round(x), round(y)), packed(palette.TEXT), words)
