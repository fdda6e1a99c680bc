"""One declaration gives a menu item, its shortcut and its line in the help."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from imgui_bundle import imgui

from workbench.desk import Desk

_KEY_NAMES = {"Ctrl": "mod_ctrl", "Shift": "mod_shift", "Alt": "mod_alt", "Esc": "escape"}
_KEY_NAMES |= {"Left": "left_arrow", "Right": "right_arrow", "=": "equal", "-": "minus"}
_KEY_NAMES |= {",": "comma", ".": "period"}


@dataclass(frozen=True)
class Command:
    """`keys` reads like "Ctrl+Shift+S". A line parts the menu wherever `section` changes."""

    menu: str
    label: str
    run: Callable[[Desk], object]
    keys: str = ""
    section: str = ""
    enabled: Callable[[Desk], bool] = lambda _: True
    checked: Callable[[Desk], bool] = lambda _: False
    repeats: bool = False

    @cached_property
    def chord(self) -> int:
        names = (_KEY_NAMES.get(name, name.lower()) for name in self.keys.split("+"))
        return sum(getattr(imgui.Key, "_" * name.isdigit() + name).value for name in names)

    def is_pressed(self) -> bool:
        flags = imgui.InputFlags_.route_always | imgui.InputFlags_.repeat * self.repeats
        return bool(self.keys) and imgui.shortcut(self.chord, flags)
