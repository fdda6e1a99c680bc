"""One declaration gives a menu item, its shortcut and its line in the help."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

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
    aside: str = ""
    """Shown in the place of `keys`."""
    items: Callable[[Desk], Sequence["Command"]] | None = None

    @classmethod
    def submenu(cls, menu: str, label: str, items: Callable[[Desk], Sequence["Command"]]) -> Self:
        return cls(menu, label, lambda _: None, enabled=lambda desk: bool(items(desk)), items=items)

    @property
    def works_while_typing(self) -> bool:
        """A text box keeps plain keys, and its own Ctrl+C, Ctrl+Z and the like."""
        return self.keys.startswith("Ctrl+") and self.keys.rpartition("+")[2] not in "ACVXYZ"

    @cached_property
    def chord(self) -> int:
        names = (_KEY_NAMES.get(name, name.lower()) for name in self.keys.split("+"))
        return sum(getattr(imgui.Key, "_" * name.isdigit() + name).value for name in names)

    def is_pressed(self) -> bool:
        flags = imgui.InputFlags_.route_always | imgui.InputFlags_.repeat * self.repeats
        return bool(self.keys) and imgui.shortcut(self.chord, flags)
