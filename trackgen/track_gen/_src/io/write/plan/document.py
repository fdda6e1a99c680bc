"""A plan as a whole: the drawing with its title block, and then the tables."""

from pathlib import PurePath

import numpy as np
import shapely

from track_gen._src.core.version import __version__
from track_gen._src.io.courses.fit import footprint
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.text.spelling import file_stem, printable
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.plan import paper
from track_gen._src.io.write.plan.drawing import BLOCK, View, draw_plan
from track_gen._src.io.write.plan.marks import Layout, layout_of
from track_gen._src.io.write.plan.paper import EDGE, GREY, INK, MM, Sheet, shortened
from track_gen._src.io.write.plan.tables import point_tables, reference_table, table_sheets
from track_gen._src.io.write.plan.tape import taping_of

_DIRECTIONS = {1: "counter-clockwise", -1: "clockwise", 0: "both ways round"}
_METHOD = (
    "Hold a tape at each of a point's two references, and mark where the distances meet. "
    "All lengths are metres, and tapes are level.",
    "Side: stand at the first reference and look at the second. "
    "Headings run counter-clockwise from +x.",
)
_UNSOUND = " * Check by x and y: the tapes meet badly, or are blocked."


def plan(course: AnyCourse, entry: str, options: ExportOptions) -> list[bytes]:
    """The PDF and the SVG."""
    name, stem = printable(course.name), printable(PurePath(entry).stem)
    name = name if stem == file_stem(course.name) else f"{stem} ({name})"
    layout, size = layout_of(course, options), paper.PAPERS[options.paper]
    points = np.vstack([marks.places for marks in layout.marks])
    view = View.fitting(*_extent(course, points[:, :2]), size)
    taping = taping_of(points[:, :2], course.venue, view.low, view.high)
    drawing, has_all_numbers = draw_plan(view, course, layout.marks, taping.references)
    with_height = isinstance(course, Road) and bool(course.center[:, 2].round(2).any())
    tables = [reference_table(taping), *point_tables(layout.marks, taping, with_height)]
    sheets = [drawing, *table_sheets([*tables, *layout.tables], size, 19 * MM)]

    _title_block(drawing, view, name, _facts(course, layout, has_all_numbers))
    _scale(drawing, view, f"1:{view.scale} on {options.paper}", f"Sheet 1 of {len(sheets)}")
    for number, sheet in enumerate(sheets[1:], 2):
        method = _METHOD[0], _METHOD[1] + _UNSOUND * (not taping.is_sound.all())
        _heading(sheet, name, method, f"Sheet {number} of {len(sheets)}")
    return [paper.pdf_of(sheets, name), paper.svg_of(sheets, name)]


def _extent(course: AnyCourse, points: Array) -> tuple[Array, Array]:
    """Without a venue, a rectangle of round figures that leaves room for sound triangles."""
    if course.venue:
        points = np.vstack([points, course.venue.outline])
        return points.min(0), points.max(0)
    if isinstance(course, GateCourse) and course.guided.any():
        points = np.vstack([points, course.guide()[..., :2].reshape(-1, 2) + course.offset])
    size = float(np.ptp(points, axis=0).max())
    step = 10 ** np.floor(np.log10(size / 15))
    low, high = points.min(0) - size / 30, points.max(0) + size / 30
    return np.floor(low / step) * step, np.ceil(high / step) * step


def _facts(course: AnyCourse, layout: Layout, has_all_numbers: bool) -> list[str]:
    lap = f"Lap {course.length:.1f} m, {_DIRECTIONS[course.winding]}"
    if isinstance(course, Road):
        lap = lap if course.closed else f"Open road of {course.length:.1f} m"
        ends = (f"{2 * half:.2f}" for half in (course.half_width.min(), course.half_width.max()))
        lap += f", {' to '.join(dict.fromkeys(ends))} m wide"
    facts = [f"{lap}. Needs {layout.needs}."]
    if venue := course.venue:
        covered = footprint(course)
        least = np.floor(100 * covered.distance(venue.floor.boundary) + 0.01) / 100
        is_within = venue.floor.covers(covered)
        room = f"{least:.2f} m or more from its walls" if is_within else "NOT WITHIN IT"
        facts.append(f"Venue {venue}; the course is {room}.")
    facts.append("L and R points are on the left and right as one goes along.")
    if not has_all_numbers:
        facts[-1] += " Every fifth is filled: count on from it."
    return facts + [f"NOT VALID: {problem}" for problem in course.problems[:1]]


def _title_block(sheet: Sheet, view: View, name: str, facts: list[str]) -> None:
    x, room = EDGE + 3 * MM, _scale_cell(view) - EDGE - 6 * MM
    sheet.line([(EDGE, EDGE + BLOCK), (sheet.width - EDGE, EDGE + BLOCK)], INK, 0.9)
    sheet.text(x, EDGE + BLOCK - 16, shortened(name, room, 12, True), 12, bold=True)
    for row, fact in enumerate(facts):
        sheet.text(x, EDGE + BLOCK - 28 - 9.5 * row, shortened(fact, room, 7.5), 7.5)


def _scale_cell(view: View) -> float:
    return view.size[0] - EDGE - 66 * MM


def _scale(sheet: Sheet, view: View, scale: str, page: str) -> None:
    """With a bar by which to check that the print has its true size."""
    edge, right = _scale_cell(view), sheet.width - EDGE - 3 * MM
    x, y, step = edge + 4 * MM, EDGE + 30, view.step * view.per_metre
    sheet.line([(edge, EDGE), (edge, EDGE + BLOCK)], INK, 0.9)
    sheet.text(x, EDGE + BLOCK - 16, scale, 12, bold=True)
    sheet.text(right, EDGE + BLOCK - 16, page, 7.5, anchor="end")
    divisions = int(51 * MM // step)
    for k in range(divisions + 1):
        text = f"{k * view.step:.6g}" + " m" * (k == divisions)
        sheet.text(x + k * step, y - 8, text, 6, anchor="middle")
        if k % 2:
            sheet.area(shapely.box(x + (k - 1) * step, y, x + k * step, y + 4), INK)
    sheet.line(shapely.get_coordinates(shapely.box(x, y, x + divisions * step, y + 4)))
    small_print = f"Grid {view.step:g} m. Print at 100%. TrackGen {__version__}"
    sheet.text(x, EDGE + 7, small_print, 6.5, GREY)


def _heading(sheet: Sheet, name: str, method: tuple[str, str], page: str) -> None:
    x, y, right = EDGE + 5 * MM, sheet.height - EDGE - 18, sheet.width - EDGE - 5 * MM
    sheet.text(x, y, shortened(name, right - x - 30 * MM, 12, True), 12, bold=True)
    sheet.text(right, y, page, 7.5, anchor="end")
    for row, text in enumerate(method):
        sheet.text(x, y - 13 - 9.5 * row, text, 7.5)
    sheet.line([(EDGE, y - 30), (sheet.width - EDGE, y - 30)], INK, 0.9)
