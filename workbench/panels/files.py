"""The track files that are open, and what is assumed about them."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen import io
from workbench import palette
from workbench.commands import export, tracks
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.controls import caption
from workbench.kit.panel import Panel
from workbench.model.document.bench import Bench
from workbench.model.words import number
from workbench.theme import em


class FilesPanel(Panel):
    title, place = "Files", "upper right"

    def draw(self, desk: Desk) -> None:
        bench, files = desk.bench, desk.files
        for command, label in (
            (tracks.OPEN_TRACKS, f"{icons.ICON_FA_FOLDER_OPEN}  Open"),
            (export.COURSES, f"{icons.ICON_FA_FILE_EXPORT}  Export"),
            (tracks.RELOAD, icons.ICON_FA_ARROWS_ROTATE),
            (tracks.CLOSE_TRACKS, icons.ICON_FA_XMARK),
        ):
            widgets.command_button(desk, command, label, flat=False)
            imgui.same_line(0, em(0.2))
        imgui.new_line()
        for path in files.missing:
            words = f"{path} could not be read. F5 tries again."
            widgets.note(icons.ICON_FA_TRIANGLE_EXCLAMATION, words, palette.CHANGED)
        if files.reading is not None:
            widgets.text("Reading…", palette.MUTED)
        if not bench.loaded:
            hint = "Open real circuits, cone layouts, maps or gate courses, or drop them here."
            widgets.text(hint, palette.MUTED, wrap=True)
            return
        _switch(desk, tracks.SHOW_FILES, "Show them in the grid")
        _switch(desk, tracks.REFERENCE, "Mark them in histograms")
        _assumptions(desk)
        imgui.begin_child("courses")
        for kind in bench.loaded:
            _courses(bench, kind)
        imgui.end_child()


def _switch(desk: Desk, command: Command, label: str) -> None:
    if imgui.checkbox(label, command.checked(desk))[0]:
        command.run(desk)
    widgets.mark(f"files/{label}")


def _assumptions(desk: Desk) -> None:
    """Only those that some file leaves room for."""
    files, sources = desk.files, desk.files.sources
    batches = desk.bench.loaded.values()
    courses = (course for batch in batches for course in batch.courses)
    if sources.close or any(isinstance(c, io.Road) and not c.closed for c in courses):
        if imgui.checkbox("Join the ends of open roads", sources.close)[0]:
            files.assume(close=not sources.close)
        widgets.mark("files/close")
    if sources.width or any(batch.advice for batch in batches):
        caption("Width if none is given")
        shown = f"{sources.width:g}" if sources.width else ""
        if (typed := widgets.field("files/width", shown, em(4.5), "metres")) is not None:
            files.type_width(typed)


def _courses(bench: Bench, kind: str) -> None:
    batch = bench.loaded[kind]
    if len(bench.loaded) > 1:
        widgets.heading(kind)
    clipper = imgui.ListClipper()
    clipper.begin(len(batch))
    while clipper.step():
        for env in range(clipper.display_start, clipper.display_end):
            length = f"{number(float(batch.lengths[env]))} m"
            room = imgui.get_content_region_avail().x - imgui.calc_text_size(length).x - em(0.6)
            cross = f"{icons.ICON_FA_CIRCLE_XMARK}  " * (not batch.valid[env])
            label = widgets.elided(cross + batch.name(env), room)
            selected = bench.batch is batch and bench.selected == env
            if widgets.option(label, f"files/{kind}/{env}", selected=selected):
                bench.show_loaded(kind)
                bench.select(env)
            imgui.same_line()
            widgets.align_right(imgui.calc_text_size(length).x)
            widgets.text(length, palette.MUTED)
