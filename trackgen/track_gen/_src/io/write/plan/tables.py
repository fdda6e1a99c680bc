"""The sheets of figures, whose tables flow down columns as in a newspaper."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.write.plan.marks import Marks, Table, metres
from track_gen._src.io.write.plan.paper import EDGE, GREY, INK, MM, Sheet, width_of
from track_gen._src.io.write.plan.tape import LETTERS, Taping

_SIZE, _ROW, _GUTTER = 7.5, 10.0, 5 * MM
_STRIPE = "#F1F3F5"
_TITLES = {
    "L": "Left points",
    "R": "Right points",
    "F": "Flags' poles",
    "O": "Centres of obstacles",
}


def reference_table(taping: Taping) -> Table:
    """With two distances to earlier ones in sight, by which to check or to find each."""
    places, rows = np.array([reference.place for reference in taping.references]), []
    for k, (place, kind) in enumerate(taping.references):
        apart = lines.norm(places[:k] - place)
        seen = np.flatnonzero(taping.in_sight[k, :k])[:2]
        checks = [f"{LETTERS[j]} {metres(apart[j])}" for j in seen]
        rows.append([LETTERS[k], kind, *map(metres, place), *checks, "", ""][:6])
    return Table("References", ("", "What", "x", "y", "From", "From"), rows)


def point_tables(groups: Sequence[Marks], taping: Taping, with_height: bool) -> Iterator[Table]:
    heads, point = ["Point", "From", "From", "Side", "x", "y", "z"][: 6 + with_height], 0
    for marks in groups:
        rows = []
        for name, place in zip(marks.names, marks.places, strict=True):
            tapes = zip(taping.pairs[point], taping.distances[point], strict=True)
            rows.append(
                [
                    name + "*" * (not taping.is_sound[point]),
                    *(f"{LETTERS[k]} {metres(distance)}" for k, distance in tapes),
                    "left" if taping.is_left[point] else "right",
                    *map(metres, place[: 2 + with_height]),
                ]
            )
            point += 1
        yield Table(_TITLES[marks.letter], heads, rows)


def table_sheets(tables: Sequence[Table], size: tuple[float, float], top: float) -> list[Sheet]:
    """`top` is the room left free at the head of each sheet."""
    needed = [_column_widths(table) for table in tables]
    room = size[0] - 2 * EDGE - _GUTTER
    columns = max(int(room // (max(map(sum, needed)) + _GUTTER)), 1)
    pitch, depth = room / columns, int((size[1] - 2 * EDGE - top - 3 * MM) // _ROW)
    sheets: list[Sheet] = []
    column, row = 0, 0
    for table, widths in zip(tables, needed, strict=True):
        ends = np.cumsum(widths) * (pitch - _GUTTER) / sum(widths)
        waiting, title = list(table.rows), table.title
        while waiting:
            if depth - row - 2 < min(len(waiting), 4):
                column, row = column + 1, 0
            if column // columns == len(sheets):
                sheets.append(Sheet(*size))
            fitting, waiting = waiting[: depth - row - 2], waiting[depth - row - 2 :]
            x, y = EDGE + _GUTTER + column % columns * pitch, size[1] - EDGE - top - row * _ROW
            _draw(sheets[-1], x, y - _ROW, ends, Table(title, table.heads, fitting))
            row, title = row + len(fitting) + 3, f"{table.title}, continued"
    return sheets


def _column_widths(table: Table) -> list[float]:
    columns = zip(table.heads, *table.rows, strict=True)
    return [max(width_of(cell, _SIZE, True) for cell in cells) + 6 for cells in columns]


def _draw(sheet: Sheet, x: float, y: float, ends: Sequence[float], table: Table) -> None:
    sheet.text(x, y + 1, table.title, 8.5, bold=True)
    for number, (name, *cells) in enumerate([table.heads, *table.rows]):
        y -= _ROW
        if number and not number % 2:
            sheet.area(shapely.box(x, y - 2.4, x + ends[-1], y - 2.4 + _ROW), _STRIPE)
        colour = INK if number else GREY
        sheet.text(x + 2, y, name, _SIZE, colour, bold=bool(number))
        for cell, end in zip(cells, ends[1:], strict=True):
            if cell:
                sheet.text(x + end - 2, y, cell, _SIZE, colour, "end")
        if number in (0, len(table.rows)):
            sheet.line([(x, y - 2.4), (x + ends[-1], y - 2.4)])
