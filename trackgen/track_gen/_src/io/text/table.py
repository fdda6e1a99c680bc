"""Delimited text as people and spreadsheets save it."""

import csv
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from track_gen._src.io.errors import LIMITS, Fault, check_limit
from track_gen._src.io.lines import Array
from track_gen._src.io.text.decoding import checked, plain_name, tidy, to_number

Row = tuple[int, list[str]]

_ALIASES = {
    "x": "x posx positionx xpos xref east easting utmx",
    "y": "y posy positiony ypos yref north northing utmy",
    "z": "z posz positionz zpos zref ele elevation alt altitude height",
    "right": "wtrright wright right rightwidth widthright wr",
    "left": "wtrleft wleft left leftwidth widthleft wl",
    "width": "wtr w width totalwidth trackwidth",
    "lat": "lat latitude",
    "lon": "lon lng long longitude",
    "tag": "tag conetype type color colour class",
    "direction": "direction yaw",
    "psi": "psi psirad",
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}
_UNITS = {"m": 1.0, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "ft": 0.3048, "deg": 1.0, "rad": 1.0}
_BY_COUNT = {
    2: "x y",
    3: "x y width",
    4: "x y right left",
    5: "x y z right left",
    7: "s x y psi kappa vx ax",
}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{2,}(?=[,;\t]))\"?([,;\t ]|$)")
_SAMPLE = 200
_MOST_COLUMNS = 256


@dataclass(frozen=True)
class Table:
    columns: dict[str, tuple[int, float]]
    """For each role that a column has, its position and the metres in its unit."""
    rows: list[Row]
    has_header: bool
    unused: tuple[str, ...] = ()

    def lines(self) -> list[int]:
        return [line for line, _ in self.rows]

    def words(self, role: str) -> list[str]:
        column = self.columns[role][0]
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]

    def numbers(self, *roles: str) -> Array:
        """`[rows, roles]`, in metres."""
        words = [self.words(role) for role in roles]
        self._refuse_mixed_marks(words)
        values = [
            [checked(to_number(word), role, word, line) for (line, _), word in pairs]
            for role, column in zip(roles, words, strict=True)
            for pairs in [zip(self.rows, column, strict=True)]
        ]
        return np.asarray(np.array(values).T * [self.columns[role][1] for role in roles])

    def _refuse_mixed_marks(self, words: list[list[str]]) -> None:
        """Among decimal commas, 1.234 may be a thousand times more, and the other way round."""
        joined = "".join("".join(column) for column in words)
        rare = min(",.", key=joined.count)
        for column in words if rare in joined else ():
            for (line, _), word in zip(self.rows, column, strict=True):
                if rare in word and _EITHER_WAY.fullmatch(tidy(word)):
                    raise Fault(
                        f"{word!r} is ambiguous, as other numbers have another decimal mark: "
                        "use one mark throughout, and no separator for thousands",
                        line,
                    )


def parse_table(text: str) -> Table:
    if text.count("\n") > 4 * LIMITS["points"]:
        check_limit("points", text.count("\n"))
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')]
    data = [(n, line) for n, line in lines if not is_comment(line)]
    check_limit("points", len(data) - 1)
    delimiter = max(";\t,| ", key=lambda mark: _fit(data[:_SAMPLE], mark))
    if not _fit(data[:_SAMPLE], delimiter):
        raise Fault(
            "is not a track file: there are no rows of numbers, and it is not one of the YAML, "
            "TOML, GeoJSON, GPX or npz formats"
        )
    rows = list(_split(data, delimiter))
    numeric = [row for row in rows[:_SAMPLE] if _is_data(row[1])]
    # A title may hold numbers too, but not as many as most rows do.
    usual = statistics.mode(len(cells) for _, cells in numeric)
    first = next(line for line, cells in numeric if len(cells) == usual)
    for line, written in reversed([entry for entry in lines if entry[0] < first][-_SAMPLE:]):
        for mark in (delimiter, *";\t, "):
            _, names = next(_split([(line, written.replace("#", " ", 1))], mark))
            if mark in ";\t,|" or len(names) == usual or not is_comment(written):
                if table := _with_header(line, names, rows):
                    return table
    return _without_header(rows, numeric[0][0])


def is_comment(line: str) -> bool:
    line = line.lstrip(' \t"')
    return line.startswith(("#", "//", "%", "```")) and not _SPREADSHEET_ERROR.match(line)


def _split(lines: list[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    for number, line in lines:
        if delimiter == " ":
            cells = line.split(maxsplit=_MOST_COLUMNS)
        elif '"' not in line:
            cells = line.split(delimiter, _MOST_COLUMNS)
        else:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise Fault(f"not valid CSV: {error}", number) from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _numeric(cells: list[str]) -> int:
    return sum(to_number(cell) is not None and not cell.endswith(",") for cell in cells[:32])


def _is_data(cells: list[str]) -> bool:
    return _numeric(cells) >= 2


def _fit(lines: list[tuple[int, str]], delimiter: str) -> float:
    rows = [[cell for cell in cells if cell][:32] for _, cells in _split(lines, delimiter)]
    return sum(_numeric(cells) / len(cells) for cells in rows if _is_data(cells))


def _role(name: str) -> tuple[str | None, float]:
    if found := re.fullmatch(r"(.*[^\W_])[\W_]+([a-z]+)\W*", name[:80].lower()):
        if found[2] in _UNITS:
            return _ROLES.get(plain_name(found[1])), _UNITS[found[2]]
    name = plain_name(name)
    return _ROLES.get(name) or _ROLES.get(name.removesuffix("m")), 1.0


def _with_header(header_line: int, names: list[str], rows: list[Row]) -> Table | None:
    roles = [_role(name) for name in names]
    found = [role for role, _ in roles if role]
    if not ({"x", "y"} <= set(found) or {"lat", "lon"} <= set(found)):
        return None
    if twice := next((role for role in found if found.count(role) > 1), None):
        raise Fault(f"more than one column gives {twice}; keep one", header_line)
    rows = [(line, cells) for line, cells in rows if line > header_line and cells != names]
    if rows and all(plain_name(cell) in ("", *_UNITS) for cell in rows[0][1]):
        units = [_UNITS.get(plain_name(cell)) for cell in rows.pop(0)[1]] + [None] * len(roles)
        roles = [(role, unit or own) for (role, own), unit in zip(roles, units, strict=False)]
    rows = _without_footer(rows)
    for line, cells in rows:
        if len(cells) > len(names) and _numeric(cells[len(names) :]):
            raise Fault(
                f"{len(cells)} values stand under {len(names)} column names. If the commas are "
                "decimal marks too, separate the values with semicolons",
                line,
            )
    columns = {role: (i, unit) for i, (role, unit) in enumerate(roles) if role}
    unused = tuple(name for name, (role, _) in zip(names, roles, strict=True) if name and not role)
    return Table(columns, rows, True, unused)


def _without_header(rows: list[Row], first: int) -> Table:
    above = [row for row in rows if row[0] < first]
    rows = _without_footer([row for row in rows if row[0] >= first])
    margin = min(next((i for i, cell in enumerate(cells) if cell), 0) for _, cells in rows)
    rows = [(line, cells[margin:]) for line, cells in rows]
    count, tagged = len(rows[0][1]), to_number(rows[0][1][0]) is None
    wanted = "name them in a header, such as x_m,y_m,w_tr_right_m,w_tr_left_m"
    if above and len(above[-1][1]) - margin == count > 2:
        raise Fault(f"no column is named x and y in {above[-1][1]!r:.80}: {wanted}", above[-1][0])
    if above and _numeric(above[-1][1]) and len(above[-1][1]) - margin == count:
        raise Fault(f"expected {count} numbers; got {above[-1][1]!r:.80}", above[-1][0])
    if margin and not tagged and count == 6:
        raise Fault("its first column is empty, where a cone's tag must stand", rows[0][0])
    if not tagged and count not in _BY_COUNT:
        raise Fault(f"cannot tell what {count} columns mean: {wanted}", rows[0][0])
    for line, cells in rows:
        if len(cells) != count:
            raise Fault(f"has {len(cells)} values, but line {rows[0][0]} has {count}", line)
    roles = ("tag x y direction" if tagged else _BY_COUNT[count]).split()[:count]
    return Table({role: (i, 1.0) for i, role in enumerate(roles)}, rows, False)


def _without_footer(rows: list[Row]) -> list[Row]:
    """A remark below the data is one cell of several words; anything else may be a broken row."""
    end = len(rows)
    while end > 1 and re.match(r"[^\W\d]+:? \w", rows[end - 1][1][0] if rows[end - 1][1] else ""):
        if _is_data(rows[end - 1][1]):
            break
        end -= 1
    if not end:
        raise Fault("has a header but no rows")
    return rows[:end]
