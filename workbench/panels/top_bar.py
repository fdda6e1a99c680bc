"""The menus, and the tool bar under them."""

import itertools

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.settings import PRESETS
from workbench import palette
from workbench.commands import edit, export, view
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.panel import Panel
from workbench.model.document.bench import Bench
from workbench.model.viewing.workspaces import WORKSPACES
from workbench.panels.editor import mode_buttons
from workbench.project.session import Session
from workbench.theme import em, font, packed, rgba


def menus(desk: Desk) -> None:
    commands = desk.all(Command)
    for menu in dict.fromkeys(command.menu for command in commands):
        is_open = imgui.begin_menu(menu)
        widgets.mark(f"menu/{menu}")
        if is_open:
            _items(desk, [command for command in commands if command.menu == menu])
            if menu == "Window":
                _panel_items(desk)
            imgui.end_menu()
    for session in desk.all(Session):
        _workspaces(desk)
        _project_name(session)


def _workspaces(desk: Desk) -> None:
    """Tabs in the middle of the menu bar."""
    imgui.set_cursor_pos_x(max(imgui.get_window_width() / 2 - em(11), imgui.get_cursor_pos_x()))
    for command in view.ENTER:
        is_here = command.checked(desk)
        with widgets.coloured(text=rgba(palette.TEXT if is_here else palette.MUTED)):
            tip = f"{WORKSPACES[command.label].purpose}  ({command.keys})"
            if widgets.button(command.label, f"workspace/{command.label}", tip, flat=True):
                command.run(desk)
        if is_here:
            low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
            imgui.get_window_draw_list().add_rect_filled(
                (low.x + em(0.4), high.y - em(0.15)),
                (high.x - em(0.4), high.y),
                packed(palette.ACCENT),
            )


def _project_name(session: Session) -> None:
    name = session.path.name if session.path else "Untitled"
    state = "  ·  not saved" * session.seems_unsaved
    room = imgui.get_content_region_avail().x - imgui.calc_text_size(state).x - em(1)
    words = widgets.elided(name, room) + state
    widgets.align_right(imgui.calc_text_size(words).x + em(0.5))
    widgets.text(words, palette.MUTED)


def tool_bar(desk: Desk) -> None:
    is_wide = imgui.get_content_region_avail().x > em(76 if desk.is_editing else 66)

    def captioned(icon: str, caption: str) -> str:
        return f"{icon}  {caption}" if is_wide else icon

    if desk.is_editing:
        mode_buttons(desk, is_wide=is_wide)
    else:
        _what_to_generate(desk, captioned(icons.ICON_FA_DICE, "Reroll"))
    for gap, command, label in (
        (1.2, edit.UNDO, icons.ICON_FA_ROTATE_LEFT),
        (0.1, edit.REDO, icons.ICON_FA_ROTATE_RIGHT),
        (1.2, view.SHOW_ALL, captioned(icons.ICON_FA_EXPAND, "Show all")),
        (0.1, view.TOP_DOWN, captioned(icons.ICON_FA_MAP, "From above")),
    ):
        imgui.same_line(0, em(gap))
        widgets.command_button(desk, command, label)

    imgui.same_line(0, em(0.1))
    widgets.command_button(desk, view.VIEW_ALONE, icons.ICON_FA_MAXIMIZE)

    label = captioned(icons.ICON_FA_FILE_EXPORT, "Export")
    imgui.same_line()
    widgets.align_right(
        imgui.calc_text_size(label).x + em(4.4) + 2 * imgui.get_style().frame_padding.x
    )
    widgets.command_button(desk, export.COPY_AS_PYTHON, icons.ICON_FA_CODE)
    imgui.same_line(0, em(0.1))
    widgets.command_button(desk, export.FILM, icons.ICON_FA_CAMERA)
    imgui.same_line(0, em(0.3))
    widgets.command_button(desk, export.COURSES, label, flat=False)


def _what_to_generate(desk: Desk, reroll: str) -> None:
    bench = desk.bench
    for kind, icon in (("tracks", icons.ICON_FA_ROAD), ("gates", icons.ICON_FA_VECTOR_SQUARE)):
        label, chosen = f"{icon}  {kind.capitalize()}", bench.settings.kind == kind
        if widgets.button(label, f"kind/{kind}", primary=chosen):
            bench.switch_kind(kind)
        imgui.same_line(0, em(0.15))
    imgui.same_line(0, em(1.2))
    _presets(bench)
    imgui.same_line(0, em(1.2))
    widgets.text("Seed", palette.MUTED)
    imgui.same_line()
    if (typed := widgets.field("seed", str(bench.settings.seed), em(4.5))) is not None:
        bench.set_seed(typed)
    imgui.same_line(0, em(0.3))
    widgets.command_button(desk, edit.REROLL, reroll, flat=False)


def _presets(bench: Bench) -> None:
    current = bench.preset
    changed = ", changed" * bool(bench.changed - {"num_envs", "device"})
    with widgets.dropdown("preset", f"{current or 'Your settings'}{changed}", em(13)) as is_open:
        for name, preset in PRESETS.items() if is_open else ():
            if widgets.option(name, f"preset={name}", selected=name == current):
                bench.apply_preset(name)
            imgui.same_line(em(8))
            with font(0.92):
                widgets.text(preset.description, palette.MUTED)


def _panel_items(desk: Desk) -> None:
    imgui.separator()
    for panel in desk.all(Panel):
        if imgui.menu_item(panel.title, "", panel.is_open(desk))[0]:
            panel.set_open(desk, not panel.is_open(desk))
        widgets.mark(f"item/{panel.title}")


def _items(desk: Desk, commands: list[Command]) -> None:
    sections = list(dict.fromkeys(command.section for command in commands))
    commands = sorted(commands, key=lambda command: sections.index(command.section))
    for section, members in itertools.groupby(commands, lambda command: command.section):
        if section != sections[0]:
            imgui.separator()
        for command in members:
            _item(desk, command)


def _item(desk: Desk, command: Command, number: int = 0) -> None:
    """`number` tells apart the items of a submenu, whose labels are the user's own text."""
    enabled = command.enabled(desk)
    if command.items is None:
        label = f"{widgets.printable(command.label).replace('##', '# #')}##{number}"
        aside = command.keys or widgets.elided(command.aside, em(22), keep_end=True)
        if imgui.menu_item(label, aside, command.checked(desk), enabled)[0]:
            command.run(desk)
        widgets.mark(f"item/{command.label}")
        return
    is_open = imgui.begin_menu(command.label, enabled)
    widgets.mark(f"item/{command.label}")
    if is_open:
        for index, item in enumerate(command.items(desk)):
            _item(desk, item, index)
        imgui.end_menu()
