"""The dialogs that open track files and export them."""

import os
from pathlib import Path
from typing import Any

from imgui_bundle import imgui

from track_gen import io
from workbench import palette
from workbench.desk import Desk
from workbench.model.batch import Batch
from workbench.model.browser import Browser, FolderBrowser, unused_path
from workbench.model.files import exported, is_folder
from workbench.panels import widgets
from workbench.panels.controls import choose
from workbench.panels.file_dialog import FileDialog
from workbench.theme import em, font

_LABEL_EMS, _FIELD_EMS = 8.5, 8.0


class OpenDialog(FileDialog):
    def __init__(self, desk: Desk) -> None:
        last = desk.files.sources.paths[-1:] or (Path("tracks"),)
        suffixes = (*io.SUFFIXES, ".png", ".pgm")
        super().__init__(
            "Open tracks or gates", last[0], self._open, saving=False, suffixes=suffixes
        )
        self._files = desk.files

    def _open(self, path: Path) -> str | None:
        if not os.path.lexists(path):
            return f"There is no file {path}"
        self._files.open([path])
        return None

    def draw(self, desk: Desk) -> None:
        super().draw(desk)
        imgui.same_line()
        label = "Open this whole folder"
        widgets.align_right(imgui.calc_text_size(label).x + 2 * imgui.get_style().frame_padding.x)
        if widgets.button(label, "dialog/folder", "Every track file in it"):
            self._open(self.browser.folder)
            desk.dialog = None


class ExportDialog(FileDialog):
    """Asks for a format, its options, and a file or folder."""

    def __init__(self, desk: Desk, batch: Batch, env: int | None) -> None:
        what = f"{batch.noun}s" if env is None else f"{batch.noun} {batch.name(env)}"
        title = widgets.printable(f"Export {what}").replace("#", " ")
        super().__init__(title, Path("export"), self._export, saving=True)
        self._files, self._batch, self._env = desk.files, batch, env
        self._kind = batch.settings.kind
        self._formats = [name for name, entry in io.FORMATS.items() if self._kind in entry.kinds]
        self._typed: dict[str, str] = {}
        self._choose(self._formats[0])

    def draw(self, desk: Desk) -> None:
        _label("Format")
        if picked := choose("export/format", self.format, self._formats, em(_FIELD_EMS)):
            self._choose(picked)
        _aside(io.FORMATS[self.format].description)
        for name in self._option_names():
            self._option(name)
        count = len(exported(self._batch, self.format, self._env))
        if self._env is None and count < len(self._batch):
            widgets.text(f"{len(self._batch) - count:,} invalid will be left out.", palette.MUTED)
        imgui.separator()
        super().draw(desk)

    def _choose(self, format: str) -> None:
        """The name follows the format, unless the user has typed one."""
        self.format, before = format, self.browser
        batch, env = self._batch, self._env
        suffix = "" if is_folder(batch, format, env) else io.FORMATS[format].suffix
        stem = self._kind
        if env is not None or (batch.is_loaded and len(batch) == 1):
            name = batch.name(env or 0)
            stem = io.file_stem(name) if batch.is_loaded else f"{batch.noun}_{name}"
        start = before.folder / unused_path(stem, suffix)
        self.browser = (Browser if suffix else FolderBrowser)(start, (suffix,), saving=True)
        if before.name not in ("export", self._typed.get("name")):
            self.browser.name = before.name.removesuffix(before.suffixes[0]) + suffix
        self._typed["name"] = start.name

    def _option_names(self) -> list[str]:
        has_walls = self._typed.get("edges", "walls") == "walls"
        names = io.FORMATS[self.format].option_names(self._kind)
        return [name for name in names if has_walls or name != "wall_height"]

    def _option(self, name: str) -> None:
        knob = io.ExportOptions.declared()[name]
        shown = self._typed.get(name, knob.default if knob.choices else f"{knob.default:g}")
        _label(name)
        if knob.choices:
            typed = choose(f"export/{name}", shown, knob.choices, em(_FIELD_EMS))
        else:
            typed = widgets.field(f"export/{name}", shown, em(_FIELD_EMS))
        if typed is not None:
            self._typed[name] = typed
            self.ignore_enter()
        _aside(f"{knob.unit}  ·  {knob.help}" if knob.unit else knob.help)

    def _export(self, path: Path) -> str | None:
        declared = io.ExportOptions.declared()
        try:
            options: dict[str, Any] = {
                name: declared[name].parse(self._typed[name])
                for name in self._option_names()
                if name in self._typed
            }
            io.FORMATS[self.format].options_for(self._kind, options)
        except (ValueError, TypeError) as error:
            return str(error)
        force = self.browser.would_replace
        return self._files.export(path, self.format, self._env, force=force, options=options)


def _label(words: str) -> None:
    imgui.align_text_to_frame_padding()
    widgets.text(words, palette.MUTED)
    imgui.same_line(em(_LABEL_EMS))


def _aside(words: str) -> None:
    imgui.same_line()
    with font(0.85):
        widgets.text(widgets.elided(words, em(23)), palette.MUTED)
    widgets.tooltip(words)
