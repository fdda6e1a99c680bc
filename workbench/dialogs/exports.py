"""The dialogs that export picked courses, as files or as a gallery."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from imgui_bundle import imgui

from track_gen import io
from workbench import palette
from workbench.desk import Desk
from workbench.dialogs.files import FIELD_EMS, FileDialog, aside, label
from workbench.kit import widgets
from workbench.kit.controls import choose
from workbench.model.document.picks import SCOPES, Picks, Scope, picks
from workbench.model.filing.browser import Browser, FolderBrowser, unused_path
from workbench.model.filing.exports import exportable, is_folder
from workbench.theme import em

GALLERY_FORMATS = (".png", ".svg", ".pdf")


class _Choice:
    """The courses of each scope as they were when the dialog opened, and the chosen scope."""

    def __init__(self, desk: Desk, scope: Scope) -> None:
        self._offered = {name: picks(desk.bench, name) for name in SCOPES}
        chosen = self._offered[scope] or self._offered["all"]
        assert chosen is not None, "there is no batch"
        self.picks: Picks = chosen

    def draw(self) -> bool:
        """True if another was chosen."""
        before = self.picks
        label("Courses")
        for scope, offered in self._offered.items():
            words = scope.capitalize() + (f"  {len(offered.envs):,}" if offered else "")
            imgui.begin_disabled(offered is None)
            if widgets.button(words, f"scope/{scope}", primary=offered is before) and offered:
                self.picks = offered
            imgui.end_disabled()
            imgui.same_line(0, em(0.15))
        imgui.new_line()
        return self.picks is not before


class ExportDialog(FileDialog):
    """Asks which courses, a format, its options, and a file or folder."""

    def __init__(self, desk: Desk, scope: Scope) -> None:
        self._exports, self.choice = desk.exports, _Choice(desk, scope)
        batch = self.choice.picks.batch
        super().__init__(f"Export {batch.noun}s", Path("export"), self._export, saving=True)
        self._kind = batch.settings.kind
        self._formats = [name for name, entry in io.FORMATS.items() if self._kind in entry.kinds]
        limits = desk.bench.document.limits_of(self._kind)
        given = asdict(limits).items() if limits else ()
        self._typed = {name: f"{value:.12g}" for name, value in given if value is not None}
        self._choose(self._formats[0])

    def draw(self, desk: Desk) -> None:
        if self.choice.draw():
            self._choose(self.format)
        label("Format")
        if picked := choose("export/format", self.format, self._formats, em(FIELD_EMS)):
            self._choose(picked)
        aside(io.FORMATS[self.format].description)
        for name in self._option_names():
            self._option(name)
        chosen = self.choice.picks
        if left_out := len(chosen.envs) - len(exportable(chosen, self.format).envs):
            widgets.text(f"{left_out:,} invalid will be left out.", palette.MUTED)
        imgui.separator()
        super().draw(desk)

    def _choose(self, format: str) -> None:
        """The name follows the format and the courses, unless the user has typed one."""
        self.format, before, chosen = format, self.browser, self.choice.picks
        batch = chosen.batch
        suffix = "" if is_folder(chosen, format) else io.FORMATS[format].suffix
        stem = "starred" if chosen.scope == "starred" else self._kind
        if len(chosen.envs) == 1:
            name = batch.name(chosen.envs[0])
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
        usual = (
            knob.default
            if knob.choices
            else "auto"
            if knob.default is None
            else f"{knob.default:g}"
        )
        shown = self._typed.get(name, usual)
        label(f"{knob.label} ({knob.unit})" if knob.unit else knob.label)
        if knob.choices:
            typed = choose(f"export/{name}", shown, knob.choices, em(FIELD_EMS))
        else:
            typed = widgets.field(f"export/{name}", shown, em(FIELD_EMS))
        if typed is not None:
            self._typed[name] = typed
            self.ignore_enter()
        aside(knob.help)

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
        force, chosen = self.browser.would_replace, self.choice.picks
        return self._exports.courses(chosen, path, self.format, force=force, options=options)


class GalleryDialog(FileDialog):
    """`export` returns why not, if it cannot start. `remark` is about the chosen courses."""

    def __init__(
        self,
        desk: Desk,
        scope: Scope,
        stem: str,
        export: Callable[[Picks, Path], str | None],
        remark: Callable[[Picks], str] = lambda _: "",
    ) -> None:
        self.choice, self._remark = _Choice(desk, scope), remark
        super().__init__(
            "Export a gallery: PNG, SVG or PDF",
            unused_path(stem, GALLERY_FORMATS[0]),
            lambda path: export(self.choice.picks, path),
            saving=True,
            suffixes=GALLERY_FORMATS,
        )

    def draw(self, desk: Desk) -> None:
        self.choice.draw()
        if remark := self._remark(self.choice.picks):
            widgets.text(remark, palette.MUTED, wrap=True)
        imgui.separator()
        super().draw(desk)
