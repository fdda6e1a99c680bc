"""Delimited text as people and spreadsheets save it: the one reader of every table."""

import contextlib
import csv
import functools
import itertools
import math
import re
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.core.files.text import (
    bare_numbers,
    checked_number,
    is_bare,
    plain_name,
    tidy,
    to_number,
)

METRES = {"m": 1.0, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "ft": 0.3048}
RADIANS = {"rad": 1.0, "deg": math.pi / 180, "degrees": math.pi / 180}

_DELIMITERS = ";\t,| "
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{2,}(?=[,;\t]))\"?([,;\t ]|$)")
_UNIT_SIGNS = str.maketrans({"°": "deg", "\u00b5": "u", "\u03bc": "u"})
_SAMPLE = 200  # lines, from which the delimiter and the header are found
_LONGEST_LINE = 100_000

_Line = tuple[int, str]


class Row(NamedTuple):
    """The cells that start on one line, without padding or empty cells at the end."""

    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        """How many of its first cells are numbers."""
        cells = [cell for cell in self.cells if cell][:32]
        return sum(to_number(cell) is not None and not cell.endswith(",") for cell in cells)

    @property
    def is_data(self) -> bool:
        return self.numbers >= 2


_ROW_OF_PAIR = functools.partial(tuple.__new__, Row)  # twice as quick as Row._make


class Vocabulary:
    """The names that the columns of one kind of table go by.

    Args:
        aliases: For each role, its other names, between spaces.
        units: For the roles that have them, each unit's size. A name may end in a unit.
        needs: A header gives all the roles of at least one of these sets.
    """

    def __init__(
        self,
        aliases: Mapping[str, str],
        units: Mapping[str, Mapping[str, float]],
        needs: Sequence[set[str]],
    ) -> None:
        self.needs = needs
        self._meanings = {
            name + unit: (role, size)
            for role, others in aliases.items()
            for name in (role, *others.split())
            for unit, size in {"": 1.0, **units.get(role, {})}.items()
        }

    def meaning(self, name: str) -> tuple[str, float] | None:
        """The role of a column with this name, and the size of its unit."""
        return self._meanings.get(plain_name(name.translate(_UNIT_SIGNS)))

    def fits(self, names: list[str]) -> bool:
        """Whether these names are a header."""
        roles = {meaning[0] for name in names if (meaning := self.meaning(name))}
        return any(needed <= roles for needed in self.needs)


@dataclass(frozen=True)
class Table:
    """The rows below a header. Where there is no header, they include any title."""

    rows: list[Row]
    header: Row | None = None
    columns: dict[str, tuple[int, float]] = field(default_factory=dict)
    """For each role that a column has, its position and the size of its unit."""
    remarks: Sequence[int] = ()
    """The lines of the title, the comments and the footer."""

    @property
    def unused(self) -> list[str]:
        """The names of the columns that have no role."""
        used = {index for index, _ in self.columns.values()}
        names = self.header.cells if self.header else []
        return [name for index, name in enumerate(names) if name and index not in used]

    def lines(self) -> list[int]:
        return [row.line for row in self.rows]

    def words(self, role: str) -> list[str]:
        column = self.columns[role][0]
        with contextlib.suppress(IndexError):
            return list(map(itemgetter(column), map(itemgetter(1), self.rows)))
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]

    def numbers(
        self, *roles: str, most: float = LIMITS["metres"], unknown: Collection[str] = ()
    ) -> NDArray[np.float64]:
        """`[rows, roles]`, times their units. The words in `unknown` give NaN."""
        if not self.rows:
            raise Fault("has a header but no rows")
        words, lines = [self.words(role) for role in roles], self.lines()
        units = [self.columns[role][1] for role in roles]
        if not unknown and (bare := bare_numbers([*itertools.chain(*words)])):
            if np.abs(columns := np.fromiter(bare, float).reshape(len(roles), -1)).max() <= most:
                return np.asarray(columns.T * units)
        _refuse_mixed_marks(words, lines)
        values = [
            [
                math.nan
                if word.lower() in unknown
                else checked_number(to_number(word), role, word, line, most)
                for word, line in zip(column, lines, strict=True)
            ]
            for role, column in zip(roles, words, strict=True)
        ]
        return np.asarray(np.array(values).T * units)


def has_header(text: str, vocabulary: Vocabulary) -> bool:
    """Quicker than `parse_table`, and blind to what is wrong with the rows."""
    start = "\n".join(text.split("\n", _SAMPLE)[:_SAMPLE])
    return _layout(_lines(start), vocabulary)[2] is not None


def parse_table(text: str, vocabulary: Vocabulary) -> Table:
    """Finds the delimiter and the header, and leaves out comments, empty rows and a footer."""
    lines = _lines(text)
    delimiter, first, header = _layout(lines, vocabulary)
    remarks = {n for n, line in lines if _is_comment(line)}
    data = [line for line in lines if line[0] not in remarks]
    # A quotation mark in a title need not be closed, so each line there stands alone.
    rows = [_row(line, delimiter) for line in data if line[0] < first]
    rows += _rows(data[len(rows) :], delimiter)
    remarks.update(n for n, _ in lines if header and n < header.line)
    while len(rows) > 1 and _is_footer(rows[-1]):
        remarks.add(rows.pop().line)
    table = _below(header, rows, vocabulary) if header else Table(rows)
    return replace(table, remarks=sorted(remarks))


def _lines(text: str) -> list[_Line]:
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')]
    for number, line in lines:
        if len(line) > _LONGEST_LINE:
            raise Fault(f"is over {_LONGEST_LINE:,} characters long, too long for a row", number)
    return lines


def _is_comment(line: str) -> bool:
    if line[:1] in "-0123456789":
        return False
    line = line.lstrip(' \t"')
    return line.startswith(("#", "//", "%", "```")) and not _SPREADSHEET_ERROR.match(line)


def _is_footer(row: Row) -> bool:
    """It starts with several words; anything else may be a broken row."""
    return bool(row.cells and re.match(r"[^\W\d]+:? \w", row.cells[0])) and not row.is_data


def _rows(lines: list[_Line], delimiter: str) -> Iterator[Row]:
    if (bare := _bare_rows(lines, delimiter)) is not None:
        yield from bare
        return
    texts = [" ".join(text.split()) if delimiter == " " else text for _, text in lines]
    # Only a quotation that is never closed takes in the empty line at the end.
    reader = csv.reader(
        [f"{t}\n" for t in (*texts, "")], delimiter=delimiter, skipinitialspace=True
    )
    while (start := reader.line_num) < len(lines):
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            cells = None  # the cell has grown past the module's limit
        if cells is None or (reader.line_num > len(lines) > start + 1):
            raise Fault('a quotation mark (") opens here and is never closed', lines[start][0])
        while cells and not cells[-1]:
            cells.pop()
        yield Row(lines[start][0], cells)


def _bare_rows(lines: list[_Line], delimiter: str) -> list[Row] | None:
    """The rows of a program's own text, which has no quotation, padding or empty cell."""
    if len(lines) < 2 or delimiter == " ":
        return None
    text = "\n".join([text for _, text in lines]).replace(f"{delimiter} ", delimiter)
    if not is_bare(text, f"\n{delimiter}") or f"{delimiter}\n" in f"{text}\n":
        return None
    cells = map(str.split, text.split("\n"), itertools.repeat(delimiter))
    return list(map(_ROW_OF_PAIR, zip(map(itemgetter(0), lines), cells, strict=True)))


def _row(line: _Line, delimiter: str) -> Row:
    return next(_rows([line], delimiter))


def _layout(lines: list[_Line], vocabulary: Vocabulary) -> tuple[str, int, Row | None]:
    """The delimiter that gives the most numbers, the first line of data, and the header above."""
    sample = [*itertools.islice((line for line in lines if not _is_comment(line[1])), _SAMPLE)]
    delimiter, data = _delimited(sample)
    if data:
        # A title may hold numbers too, but not as many as most rows do.
        usual = statistics.mode(len(row.cells) for row in data)
        first = next(row.line for row in data if len(row.cells) == usual)
    else:
        usual, first = 0, sample[-1][0] + 1 if sample else _SAMPLE
    for number, text in reversed([line for line in lines if line[0] < first][-_SAMPLE:]):
        for mark in (delimiter, *_DELIMITERS):
            row = _row((number, re.sub(r"^\s*(#|%|//)", "", text)), mark)
            is_prose = mark == " " and _is_comment(text) and len(row.cells) != usual
            if not is_prose and vocabulary.fits(row.cells):
                return delimiter if data else mark, number + 1, row
    return delimiter, first, None


def _delimited(sample: list[_Line]) -> tuple[str, list[Row]]:
    """The first delimiter of those that give the most numbers, and its rows of data."""
    best, most = (_DELIMITERS[0], list[Row]()), 0.0
    whole = "".join(map(itemgetter(1), sample))
    for mark in (mark for mark in _DELIMITERS if mark in whole or mark == " "):
        # A line without the mark is one cell, and no line counts for more than 1.
        split = [
            line
            for line in sample
            if (len(line[1].split()) > 1 if mark == " " else mark in line[1])
        ]
        if len(split) <= most:
            continue
        bare = _bare_rows(split[1:], mark) or []  # the first may well be a header
        if bare_numbers([*itertools.chain(*map(itemgetter(1), bare))]) is None:
            bare = []
        rows = [
            row for line in split[: len(split) - len(bare)] if (row := _row(line, mark)).is_data
        ]
        if (score := sum([*map(_share_of_numbers, rows), *[1.0] * len(bare)])) > most:
            best, most = (mark, rows + bare), score
    return best


def _share_of_numbers(row: Row) -> float:
    return row.numbers / min(sum(map(bool, row.cells)), 32)


def _below(header: Row, rows: list[Row], vocabulary: Vocabulary) -> Table:
    names, columns = header.cells, dict[str, tuple[int, float]]()
    for index, name in enumerate(names):
        if meaning := vocabulary.meaning(name):
            if meaning[0] in columns:
                raise Fault(f"more than one column gives {meaning[0]}; keep one", header.line)
            columns[meaning[0]] = index, meaning[1]
    # The header comes again where files were joined end to end.
    rows = [row for row in rows if row.line > header.line and row.cells != names]
    if rows and (with_units := _with_units(columns, rows[0], vocabulary)):
        columns, rows = with_units, rows[1:]
    for line, cells in rows:
        if len(cells) > len(names) and Row(line, cells[len(names) :]).numbers:
            raise Fault(
                f"{len(cells)} values stand under {len(names)} column names. If the commas are "
                "decimal marks too, separate the values with semicolons",
                line,
            )
    return Table(rows, header, columns)


def _with_units(
    columns: dict[str, tuple[int, float]], row: Row, vocabulary: Vocabulary
) -> dict[str, tuple[int, float]] | None:
    """The columns with the units that `row` gives them, if it holds units and dashes alone."""
    if row.numbers:
        return None
    given = dict(columns)
    for role, (index, _) in columns.items():
        if index < len(row.cells) and (unit := row.cells[index].strip("-[]() ")):
            if not (meaning := vocabulary.meaning(role + unit)) or meaning[0] != role:
                return None
            given[role] = index, meaning[1]
    return given


def _refuse_mixed_marks(words: list[list[str]], lines: list[int]) -> None:
    """Among decimal commas, 1.234 may be a thousand times more, and the other way round."""
    joined = "".join("".join(column) for column in words)
    rare = min(",.", key=joined.count)
    for column in words if rare in joined else ():
        for word, line in zip(column, lines, strict=True):
            if rare in word and _EITHER_WAY.fullmatch(tidy(word)):
                raise Fault(
                    f"{word!r} is ambiguous, as other numbers have another decimal mark: "
                    "use one mark throughout, and no separator for thousands",
                    line,
                )
