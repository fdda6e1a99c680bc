"""The collection of starred courses."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import stars as commands
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.kit.thumbnails import beside, thumbnail
from workbench.model.batches.loaded import is_loop
from workbench.model.batches.stars import Star
from workbench.model.document import picks
from workbench.model.document.bench import Bench
from workbench.model.words import counted
from workbench.theme import em


class StarredPanel(Panel):
    title, place = "Starred", "lower right"

    def draw(self, desk: Desk) -> None:
        bench, stars = desk.bench, picks.stars_of_kind(desk.bench)
        if others := len(bench.document.stars) - len(stars):
            noun = "track" if bench.settings.kind == "gates" else "gate course"
            widgets.text(f"Also starred: {counted(others, noun)}.", palette.MUTED, wrap=True)
        if not stars:
            hint = "Select a course and press S to keep it here, whatever the knobs do next."
            widgets.note(icons.ICON_FA_STAR, hint, palette.MUTED)
            return
        show = f"{icons.ICON_FA_TABLE_CELLS}  Show {len(stars):,}"
        widgets.command_button(desk, commands.SHOW, show, flat=False)
        imgui.same_line(0, em(0.2))
        export = f"{icons.ICON_FA_FILE_EXPORT}  Export"
        widgets.command_button(desk, commands.EXPORT, export, flat=False)
        imgui.begin_child("stars")
        clipper = imgui.ListClipper()
        clipper.begin(len(stars))
        while clipper.step():
            for index in range(clipper.display_start, clipper.display_end):
                _row(desk, stars[index], index)
        imgui.end_child()


def _row(desk: Desk, star: Star, index: int) -> None:
    bench, name, top = desk.bench, f"star/{star.fingerprint}", imgui.get_cursor_pos_y()
    points, closed = star.course.points, is_loop(star.course)
    if thumbnail(points, name, "Show it", is_lit=_is_selected(bench, star), closed=closed):
        picks.show_stars(bench)
        desk.viewpoint.focus(index)
    beside(top, 0.4)
    width = imgui.get_content_region_avail().x - em(4.2)
    if (typed := widgets.field(f"{name}/name", widgets.printable(star.name), width)) is not None:
        picks.rename_star(bench, star.fingerprint, typed)
    widgets.tooltip("Its name, which its exported file gets")
    beside(top, 0.2)
    imgui.begin_disabled(star.settings is None)
    tip = "Go back to the knobs and the seed that made it"
    if widgets.button(icons.ICON_FA_SLIDERS, f"{name}/settings", tip, flat=True):
        picks.return_to(bench, star)
    imgui.end_disabled()
    beside(top, 0)
    if widgets.button(icons.ICON_FA_XMARK, f"{name}/remove", "Remove its star", flat=True):
        picks.unstar(bench, star.fingerprint)


def _is_selected(bench: Bench, star: Star) -> bool:
    batch, env = bench.batch, bench.selected
    return batch is not None and env is not None and batch.fingerprints[env] == star.fingerprint
