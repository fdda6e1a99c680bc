"""The menus, and the tool bar under them."""

import itertools

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.settings import PRESETS
from workbench import palette
from workbench.commands import edit, file, view
from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.model.bench import Bench
from workbench.panels import widgets
from workbench.panels.panel import Panel
from workbench.theme import em, font


def menus(desk: Desk) -> None:
    commands = desk.all(Command)
    for menu in dict.fromkeys(command.menu for command in commands):
        is_open = imgui.begin_menu(menu)
        widgets.mark(f"menu/{menu}")
        if is_open:
            if menu == "Window":
                _panel_items(desk)
            _items(desk, [command for command in commands if command.menu == menu])
            imgui.end_menu()
    if (path := desk.bench.path) is not None:
        name = widgets.elided(path.name, em(30))
        widgets.align_right(imgui.calc_text_size(name).x + em(0.5))
        widgets.text(name, palette.MUTED)


def tool_bar(desk: Desk) -> None:
    bench, is_wide = desk.bench, imgui.get_content_region_avail().x > em(68)

    def captioned(icon: str, caption: str) -> str:
        return f"{icon}  {caption}" if is_wide else icon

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
    widgets.command_button(desk, edit.REROLL, captioned(icons.ICON_FA_DICE, "Reroll"), flat=False)
    for gap, command, label in (
        (1.2, edit.UNDO, icons.ICON_FA_ROTATE_LEFT),
        (0.1, edit.REDO, icons.ICON_FA_ROTATE_RIGHT),
        (1.2, view.SHOW_ALL, captioned(icons.ICON_FA_EXPAND, "Show all")),
        (0.1, view.TOP_DOWN, captioned(icons.ICON_FA_MAP, "From above")),
    ):
        imgui.same_line(0, em(gap))
        widgets.command_button(desk, command, label)

    copy = captioned(icons.ICON_FA_CODE, "Copy as Python")
    imgui.same_line()
    widgets.align_right(
        imgui.calc_text_size(copy).x + em(2.3) + 2 * imgui.get_style().frame_padding.x
    )
    widgets.command_button(desk, file.SCREENSHOT, icons.ICON_FA_CAMERA)
    imgui.same_line(0, em(0.3))
    widgets.command_button(desk, file.COPY_AS_PYTHON, copy, flat=False)


def _presets(bench: Bench) -> None:
    current = bench.outline.preset
    with widgets.dropdown("preset", f"Preset: {current or 'custom'}", em(11)) as is_open:
        for name, preset in PRESETS.items() if is_open else ():
            if widgets.option(name, f"preset={name}", selected=name == current):
                bench.apply_preset(name)
            imgui.same_line(em(8))
            with font(0.92):
                widgets.text(preset.description, palette.MUTED)


def _panel_items(desk: Desk) -> None:
    for panel in desk.all(Panel):
        if imgui.menu_item(panel.title, "", panel.is_open(desk))[0]:
            panel.set_open(desk, not panel.is_open(desk))
        widgets.mark(f"item/{panel.title}")
    imgui.separator()


def _items(desk: Desk, commands: list[Command]) -> None:
    sections = list(dict.fromkeys(command.section for command in commands))
    commands = sorted(commands, key=lambda command: sections.index(command.section))
    for section, members in itertools.groupby(commands, lambda command: command.section):
        if section != sections[0]:
            imgui.separator()
        for command in members:
            checked, enabled = command.checked(desk), command.enabled(desk)
            if imgui.menu_item(command.label, command.keys, checked, enabled)[0]:
                command.run(desk)
            widgets.mark(f"item/{command.label}")
