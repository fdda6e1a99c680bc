"""The dialog that exports the view as a picture or a film."""

import contextlib
from dataclasses import replace
from pathlib import Path

from imgui_bundle import imgui

from track_gen.knobs import Knob
from workbench import palette
from workbench.desk import Desk
from workbench.dialogs.files import FIELD_EMS, FileDialog, aside, label
from workbench.film import job
from workbench.film.brief import FILMS, Brief, Sweep, parse_size
from workbench.kit import widgets
from workbench.model.filing.browser import Browser, unused_path
from workbench.model.knobs.editing import as_text
from workbench.project.state import capture
from workbench.theme import em

_SUBJECTS = {"view": "The view", "run": "The drive or replay", "sweep": "A knob sweep"}
_SIZES = {".png": "3840x2160", ".mp4": "1280x720", ".gif": "800x450"}
_HELP = {
    "size": "Width and height, in pixels.",
    "from": "The time at which it begins, in seconds.",
    "seconds": "How long the film lasts.",
    "range": "The knob's first and last value.",
}


class FilmDialog(FileDialog):
    def __init__(self, desk: Desk) -> None:
        super().__init__("Export a picture or film", Path("view.png"), self._export, saving=True)
        self._desk, self._typed = desk, dict[str, str]()
        desk.timeline.playing = False  # a drive's recording is whole only while it rests
        knobs = () if desk.bench.shows_files else desk.bench.outline.knobs
        self._knobs = {knob.name: knob for knob in knobs if Sweep.can_move(knob)}
        wanted = (*desk.study.sweeping.knobs, "half_width", "gate_width", *self._knobs)
        self._knob = next((name for name in wanted if name in self._knobs), "")
        self._suggested = self.browser.name
        self._choose("view", ".png")

    def draw(self, desk: Desk) -> None:
        possible = {"view": True, "run": desk.timeline.recording is not None, "sweep": self._knobs}
        label("Of")
        for subject, words in _SUBJECTS.items():
            imgui.begin_disabled(not possible[subject])
            if widgets.button(words, f"film/{subject}", primary=subject == self.subject):
                self._choose(subject, ".png" if subject == "view" else FILMS[0])
            imgui.end_disabled()
            imgui.same_line(0, em(0.15))
        imgui.new_line()
        if self.subject != "view":
            label("Format")
            for suffix in FILMS:
                if widgets.button(
                    suffix[1:].upper(), f"film{suffix}", primary=suffix == self.suffix
                ):
                    self._choose(self.subject, suffix)
                imgui.same_line(0, em(0.15))
            imgui.new_line()
        if self.subject == "sweep":
            self._choose_knob()
        for name, shown in self._texts().items():
            label(name.capitalize())
            if (typed := widgets.field(f"film/{name}", shown, em(FIELD_EMS))) is not None:
                self._typed[name] = typed
                self.ignore_enter()
            aside(_HELP[name])
        widgets.text("It shows the present camera and overlays, without panels.", palette.MUTED)
        imgui.separator()
        super().draw(desk)

    def _choose(self, subject: str, suffix: str) -> None:
        """The name follows the choice, unless the user has typed one."""
        self.subject, self.suffix, before = subject, suffix, self.browser
        start = before.folder / unused_path(subject, suffix)
        self.browser = Browser(start, (suffix,), saving=True)
        if before.name != self._suggested:
            self.browser.name = before.name.removesuffix(before.suffixes[0]) + suffix
        self._suggested = start.name
        self._typed.pop("seconds", None)

    def _choose_knob(self) -> None:
        label("Knob")
        with widgets.dropdown("film/knob", self._knobs[self._knob].label, em(14)) as is_open:
            for name, knob in self._knobs.items() if is_open else ():
                words = f"{knob.group}: {knob.label}"
                if widgets.option(words, f"film/knob={name}", selected=name == self._knob):
                    self._knob = name
                    self._typed.pop("range", None)

    def _texts(self) -> dict[str, str]:
        """Each field of this subject, as typed or else as suggested."""
        texts, timeline = dict[str, str](), self._desk.timeline
        if self.subject == "sweep":
            sweep = Sweep.around(self._desk.bench.settings, self._knobs[self._knob])
            texts |= {"range": as_text((sweep.first, sweep.last)), "seconds": "4"}
        elif self.subject == "run":
            first, last = timeline.span
            start = timeline.time if timeline.time < last else first
            texts["from"] = f"{start:.6g}"
            with contextlib.suppress(ValueError):
                start = self._start(self._typed.get("from", texts["from"]))
            texts["seconds"] = f"{max((last - start) / timeline.speed, 0.05):.4g}"
        texts["size"] = _SIZES[self.suffix]
        return {name: self._typed.get(name, text) for name, text in texts.items()}

    def _start(self, text: str) -> float:
        first, last = self._desk.timeline.span
        slack = 1e-5 * max(abs(first), abs(last))  # what rounding the suggestion took
        return float(Knob(name="From", low=first - slack, high=last).parse(text))

    def _export(self, path: Path) -> str | None:
        desk, texts, project = self._desk, self._texts(), capture(self._desk)
        try:
            if self.subject == "run":
                project = replace(
                    project, view=replace(project.view, time=self._start(texts["from"]))
                )
            brief = Brief(path.absolute(), parse_size(texts["size"]))
            if self.subject != "view":
                brief = replace(brief, seconds=Brief.parse_seconds(texts["seconds"]))
            if self.subject == "sweep":
                sweep = Sweep.parse(desk.bench.settings, f"{self._knob}={texts['range']}")
                brief = replace(brief, sweep=sweep)
            brief.check()
        except ValueError as error:
            return str(error)
        allowed = [each.name for each in desk.policies.contenders if each.is_allowed]
        return desk.exports.start(lambda report: job.run(project, brief, report, allowed))
