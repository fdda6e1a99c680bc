"""A switch for each overlay, with its own knobs under it."""

from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.panels import widgets
from workbench.panels.knob_row import knob_row
from workbench.panels.panel import Panel
from workbench.theme import em, font
from workbench.view.layer import Overlay


class OverlaysPanel(Panel):
    title, place = "Overlays", "lower right"

    def draw(self, desk: Desk) -> None:
        for overlay in desk.all(Overlay):
            imgui.push_id(overlay.name)
            _, overlay.shown = imgui.checkbox(overlay.name, overlay.shown)
            widgets.mark(f"overlay/{overlay.name}")
            widgets.tooltip(overlay.help)
            imgui.same_line(em(8))
            with font(0.92):
                room = imgui.get_content_region_avail().x
                widgets.text(widgets.elided(overlay.help, room), palette.MUTED)
            widgets.tooltip(overlay.help)
            for options in overlay.all_options if overlay.shown else ():
                for knob in options.active_knobs():
                    knob_row(options, knob)
            if overlay.shown and overlay.options.active_knobs():
                imgui.dummy((0, em(0.3)))
            imgui.pop_id()
