"""The contact lab's target, its variants, and the knobs of the chosen one."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import playback
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.knob_row import knob_row
from workbench.kit.panel import Panel
from workbench.model.knobs.editing import Options
from workbench.model.probing.contact_lab import CLASSIC, MOST_VARIANTS
from workbench.model.probing.rig import RigKnobs
from workbench.theme import em, font
from workbench.tools.contact_lab import TITLE, ContactLab

_SLOW = 0.1
_CLASSIC_TIP = "A 2 cm ball at 40 m/s and 240 Hz, a 1 cm wall, and four ways to find the contact"


def _open(desk: Desk) -> None:
    desk.the(ContactLabPanel).come_forward(desk)
    desk.the(ContactLab).fire(desk, _SLOW)


FIRE = Command("Run", TITLE, _open, "L", "lab", lambda desk: desk.bench.batch is not None)


class ContactLabPanel(Panel):
    title, place, starts_open = TITLE, "left", False

    def __init__(self) -> None:
        self.chosen = 0

    def draw(self, desk: Desk) -> None:
        lab = desk.the(ContactLab)
        _buttons(desk, lab)
        if lab.task.problem:
            widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, lab.task.problem, palette.BAD)
            widgets.mark("lab/problem")
        imgui.dummy((0, em(0.2)))
        widgets.heading("Variants")
        self._variants(lab)
        self.chosen = min(self.chosen, len(lab.variants) - 1)
        for heading, options in (
            (f"Ball {self.chosen + 1}", lab.variants[self.chosen]),
            ("For all", lab.rig),
        ):
            imgui.dummy((0, em(0.2)))
            widgets.heading(heading)
            imgui.push_id(heading)
            for knob in options.active_knobs():
                knob_row(options, knob)
            imgui.pop_id()

    def _variants(self, lab: ContactLab) -> None:
        shots = lab.trial.shots if lab.trial and not lab.task.problem else []
        left, width = imgui.get_cursor_pos_x(), imgui.get_content_region_avail().x
        for index, options in enumerate(lab.variants):
            if imgui.selectable(f"##variant/{index}", index == self.chosen)[0]:
                self.chosen = index
            widgets.mark(f"lab/variant/{index}")
            outcome, colour = "firing..." * lab.task.pending, palette.MUTED
            if index < len(shots):
                outcome = shots[index].outcome
                colour = palette.BAD if shots[index].tunnelled.any() else palette.MUTED
            widgets.tooltip(f"{options.values.label}\n{outcome}".strip())
            with font(0.92):
                room = imgui.calc_text_size(outcome).x
                imgui.same_line(left)
                label = widgets.elided(f"{index + 1}  {options.values.label}", width - room - em())
                widgets.text(label, palette.GHOSTS[index % len(palette.GHOSTS)])
                imgui.same_line(left + width - room)
                widgets.text(outcome, colour)
        imgui.begin_disabled(len(lab.variants) >= MOST_VARIANTS)
        if widgets.button("Add", "lab/add", "A copy of the chosen variant"):
            lab.variants.append(Options(lab.variants[self.chosen].values))
            self.chosen = len(lab.variants) - 1
        imgui.end_disabled()
        imgui.same_line()
        imgui.begin_disabled(len(lab.variants) == 1)
        if widgets.button("Remove", "lab/remove", "The chosen variant"):
            del lab.variants[self.chosen]
        imgui.end_disabled()


def _buttons(desk: Desk, lab: ContactLab) -> None:
    imgui.begin_disabled(not FIRE.enabled(desk))
    if widgets.button(f"Fire at {_SLOW:g}x", "lab/slow", "Play every variant slowly", primary=True):
        lab.fire(desk, _SLOW)
    imgui.same_line()
    if widgets.button("Fire", "lab/fire", "Play every variant in real time"):
        lab.fire(desk, 1.0)
    imgui.same_line()
    if widgets.button("Preset: thin wall", "lab/preset", _CLASSIC_TIP):
        lab.take_up(RigKnobs(), CLASSIC)
        lab.fire(desk, _SLOW)
    imgui.end_disabled()
    imgui.same_line()
    imgui.begin_disabled(lab.trial is None)
    if widgets.button(icons.ICON_FA_FLOPPY_DISK, "lab/save", "Save all variants as one recording"):
        playback.SAVE.run(desk)
    imgui.end_disabled()
