"""The editor's panel, and its part of the tool bar."""

from collections.abc import Sequence
from dataclasses import replace

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen import edit
from track_gen.knobs import Knob
from workbench import palette
from workbench.commands import shaping
from workbench.desk import Desk
from workbench.editor.tool import Shaping
from workbench.kit import controls, widgets
from workbench.kit.command import Command
from workbench.kit.knob_row import knob_row
from workbench.kit.panel import Panel
from workbench.model.editing.editor import Editor, Mode
from workbench.model.editing.figures import OCCASIONAL, Figures
from workbench.panels.edited import edited_rows
from workbench.theme import em, font

_ICONS: dict[Mode, str] = {
    "shape": icons.ICON_FA_BEZIER_CURVE,
    "start": icons.ICON_FA_FLAG_CHECKERED,
    "lock": icons.ICON_FA_LOCK,
    "obstacles": icons.ICON_FA_CUBE,
    "measure": icons.ICON_FA_RULER,
    "sketch": icons.ICON_FA_PENCIL,
    "picture": icons.ICON_FA_IMAGE,
}


def mode_buttons(desk: Desk, *, is_wide: bool) -> None:
    """In the place of the preset and the seed, which do not bear on an edited course."""
    widgets.command_button(desk, shaping.BACK, icons.ICON_FA_ARROW_LEFT)
    for number, (mode, command) in enumerate(shaping.MODES.items()):
        imgui.same_line(0, em(0.15 if number else 0.6))
        label = _ICONS[mode] + f"  {mode.capitalize()}" * is_wide
        widgets.command_button(desk, command, label, flat=False)
    imgui.same_line(0, em(0.6))
    widgets.command_button(desk, shaping.SNAP, icons.ICON_FA_MAGNET)


class _WithFigures(Panel):
    _figures: Figures | None = None

    def figures(self, desk: Desk) -> Figures:
        self._figures = self._figures or Figures(desk.editor)
        return self._figures


class EditorPanel(_WithFigures):
    title, place = "Editor", "left"
    own_gestures = (
        ("Drag the road", "Move it; the wheel then sets the reach"),
        ("Ctrl+wheel", "Set the reach"),
        ("Click the road", "Set its radius, length, width, height or bank"),
        ("Double-click", "Add or remove a handle; add a gate"),
        ("Esc", "Take back the drag or the sketch under way"),
    )

    def draw(self, desk: Desk) -> None:
        editor = desk.editor
        if not desk.is_editing:
            _invitation(desk)
            return
        figures = self.figures(desk)
        with font(0.9):
            widgets.text(desk.the(Shaping).mode(desk).hint, palette.MUTED, wrap=True)
        imgui.dummy((0, em(0.1)))
        match editor.mode:
            case "shape":
                _shape(desk, figures)
            case "lock":
                _buttons(desk, shaping.REROLL, shaping.UNLOCK)
            case "obstacles":
                _option(editor, "obstacle_size", editor.obstacle_size, 0.05, 1)
                if editor.obstacle is not None:
                    _rows(figures, f"Obstacle {editor.obstacle}", figures.of_selection())
                    _buttons(desk, shaping.REMOVE)
            case "sketch":
                _option(
                    editor, "road_width", editor.sketch_width, 0.1 / editor.size, 20 / editor.size
                )
                _picture(desk, figures)
            case "picture":
                _picture(desk, figures)
        if editor.task is not None:
            widgets.note(icons.ICON_FA_HOURGLASS_HALF, "Working. Esc cancels.", palette.ACCENT)
        if editor.snaps:
            _option(editor, "grid", None, 0.05, 10)


class WholeCoursePanel(_WithFigures):
    title, place = "Course", "lower right"

    def draw(self, desk: Desk) -> None:
        if not desk.is_editing:
            hint = "Once a course is open, turn, scale and mirror it here, and set its rules."
            widgets.note(icons.ICON_FA_CIRCLE_INFO, hint, palette.MUTED)
            return
        figures = self.figures(desk)
        for knob in figures.of_whole():
            knob_row(figures, knob)
        _buttons(desk, shaping.REVERSE, shaping.MIRROR)
        _rows(figures, "Rules to keep", figures.of_limits())
        _walls(desk.editor)


def _invitation(desk: Desk) -> None:
    hint = "Double-click a course to shape a copy of it by hand, or draw a new one."
    widgets.note(icons.ICON_FA_BEZIER_CURVE, hint, palette.MUTED)
    _buttons(desk, shaping.EDIT, shaping.MODES["sketch"])
    if desk.bench.document.edited:
        _heading("Or go on with")
        edited_rows(desk, "resume")


def _shape(desk: Desk, figures: Figures) -> None:
    editor = desk.editor
    if editor.has_road:
        _option(editor, "reach", editor.reach, 1, editor.base.course.length / 2 / editor.size)
    title = "Selected place" if editor.has_road else f"Gate {editor.gate}"
    knobs = figures.of_selection()
    _rows(figures, title, [knob for knob in knobs if knob.name not in OCCASIONAL])
    if shaping.WHOLE_PART.enabled(desk):
        _option(editor, "stretch", None, 0, editor.base.course.length / 2 / editor.size)
    for knob in knobs:  # these come last, so that no other row moves when the selection does
        if knob.name in OCCASIONAL:
            knob_row(figures, knob)
    if shaping.WHOLE_PART.enabled(desk):
        _buttons(desk, shaping.WHOLE_PART)
    adding = shaping.HANDLES if editor.has_road else shaping.ADD_GATE
    if shaping.REMOVE.enabled(desk):
        _buttons(desk, adding, replace(shaping.REMOVE, label="Remove"))
    else:
        _buttons(desk, adding)


def _walls(editor: Editor) -> None:
    """Those that the course was made in, or else those of the knobs."""
    kept = editor.base.draft.limits.venue
    if (venue := kept or editor.bench.settings.config.venue_in_force()) is not None:
        is_changed, keeps = imgui.checkbox("Stay inside the walls", kept is not None)
        widgets.mark("walls")
        widgets.tooltip(str(venue))
        if is_changed:
            editor.apply(edit.Edit("set_limits", venue=venue if keeps else None))


def _picture(desk: Desk, figures: Figures) -> None:
    backdrop = desk.bench.document.backdrop
    if backdrop is None:
        _buttons(desk, shaping.PICTURE)
        return
    _heading(widgets.elided(backdrop.name, em(14)))
    for knob in figures.of_picture():
        if knob.name != "distance":
            knob_row(figures, knob)
            continue
        controls.caption("The two points are really")
        if (typed := widgets.field("distance", "", em(5), f"{knob.default:g}")) is not None:
            figures.type_in(knob.name, typed)
        widgets.tooltip(knob.help)
        imgui.same_line()
        widgets.text("m apart", palette.MUTED)
        if refusal := figures.refusals.get(knob.name):
            widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, refusal.message, palette.BAD)
    _buttons(desk, shaping.PICTURE, shaping.NO_PICTURE)


def _option(editor: Editor, name: str, automatic: float | None, low: float, high: float) -> None:
    """The slider goes from `low` to `high` widths of the road."""
    slider = low * editor.size, max(high, 2 * low) * editor.size
    knob = replace(editor.options.values.declared()[name], slider=slider)
    knob_row(editor.options, knob, automatic=automatic)


def _heading(words: str) -> None:
    imgui.dummy((0, em(0.1)))
    widgets.heading(words)


def _rows(figures: Figures, title: str, knobs: Sequence[Knob]) -> None:
    if knobs:
        _heading(title)
    for knob in knobs:
        knob_row(figures, knob)


def _buttons(desk: Desk, *commands: Command) -> None:
    for number, command in enumerate(commands):
        if number:
            imgui.same_line(0, em(0.3))
        widgets.command_button(desk, command, command.label, flat=False)
