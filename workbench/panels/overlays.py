"""A switch for each overlay, with its own knobs under it."""

from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.options import option_rows
from workbench.kit.panel import Panel
from workbench.overlays.racing_line import RacingLine
from workbench.panels.racing import limit_rows
from workbench.theme import em, font
from workbench.view.layer import Overlay


class OverlaysPanel(Panel):
    title, place, is_still = "Overlays", "left", True

    def draw(self, desk: Desk) -> None:
        for overlay in desk.all(Overlay):
            imgui.push_id(overlay.name)
            _, overlay.shown = imgui.checkbox(overlay.title, overlay.shown)
            widgets.mark(f"overlay/{overlay.name}")
            widgets.tooltip(overlay.help)
            imgui.same_line()
            with font(0.85):
                if (
                    width := imgui.calc_text_size(overlay.name).x
                ) < imgui.get_content_region_avail().x:
                    widgets.align_right(width)
                    widgets.text(overlay.name, palette.MUTED)
                    widgets.tooltip(f"On the command line: --show {overlay.name}")
                else:
                    imgui.new_line()
            if overlay.shown and overlay.options.active_knobs():
                imgui.indent(em(0.6))
                with font(0.88):
                    widgets.text(overlay.help, palette.MUTED, wrap=True)
                option_rows(desk, overlay.all_options, desk.bench.selected)
                if isinstance(overlay, RacingLine):
                    limit_rows(desk)
                imgui.unindent(em(0.6))
                imgui.dummy((0, em(0.3)))
            imgui.pop_id()
