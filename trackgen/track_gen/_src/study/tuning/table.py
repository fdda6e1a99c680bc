"""A sweep's rows, and the CSV file that keeps them.

The last column, `key`, holds the format's version and a hash of all that decided the row. So a
row that has its key is whole, and a sweep can tell which rows it has already. Version 2 has
`best_lap` and the limits that it is for; a sweep without them is still written as version 1.
Version 3 has a policy's metrics, and may have those of version 2.
"""

import csv
import hashlib
import io
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from track_gen._src.core.files.faults import Fault, faults_as
from track_gen._src.core.files.table import Table, Vocabulary, parse_table
from track_gen._src.core.files.text import plain_name, read_text
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.version import __version__
from track_gen._src.study.metrics.catalog import metric_names, requested
from track_gen._src.study.metrics.driven import DRIVEN
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import write_atomically
from track_gen._src.study.settings.limits import LIMITS
from track_gen._src.study.settings.settings import Settings

_KEY = re.compile(r"v(\d+)-[0-9a-f]{16}")
_COUNT = re.compile(r"\d{1,15}([.,]0{1,2})?")
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+([eE][+-]?\d+)?)$")
_VERSION, _TIMED_VERSION, _DRIVEN_VERSION = "1", "2", "3"
_LIMIT = "limit_"
_OF_ROADS = [name for name in metric_names("tracks") if name not in metric_names("gates")]
_COLUMNS = Vocabulary({"courses": "", "key": ""}, units={}, needs=[{"courses", "key"}])


@dataclass(frozen=True)
class Row:
    """One combination of a sweep's values, and what it gave."""

    values: Mapping[str, Any]
    """The value of each knob that is varied."""
    kind: str
    """Either `"tracks"` or `"gates"`."""
    count: int
    """How many courses were made."""
    metrics: Mapping[str, float]
    """Means over the valid courses, `yield` and `diversity`. NaN where there are none."""
    spread: Mapping[str, float]
    """Standard deviations from course to course."""
    failures: Mapping[str, int] = field(default_factory=dict)
    """How many courses failed for each reason."""
    problem: str = ""
    """Why these values cannot go together, if so."""
    key: str = ""
    """A hash of all that decided the row, by which a sweep knows that it has it already."""
    limits: Mapping[str, float | None] = field(default_factory=dict)
    """The vehicle's, if the row has `best_lap`."""
    reused: bool = field(default=False, compare=False)
    """Whether the sweep took it from its file, and did not measure it again."""

    def __eq__(self, other: object) -> bool:
        """A metric that neither row has a value for is no difference."""
        return isinstance(other, Row) and self._compared() == other._compared()

    def _compared(self) -> dict[str, Any]:
        found = {f.name: getattr(self, f.name) for f in fields(self) if f.compare}
        for part in "metrics", "spread":
            found[part] = {n: None if math.isnan(v) else v for n, v in found[part].items()}
        return found


def row_of(
    values: Mapping[str, Any], found: Measurements, key: str, limits: Mapping[str, Any]
) -> Row:
    spread = {name: found.std(name) for name in found.values}
    means, failures = found.summary(), found.failures()
    return Row(values, found.kind, len(found), means, spread, failures, key=key, limits=limits)


def refused_row(
    values: Mapping[str, Any],
    kind: str,
    problem: str,
    key: str,
    limits: Mapping[str, Any],
    also: Sequence[str],
) -> Row:
    metrics = dict.fromkeys((*metric_names(kind, per_batch=True), *also), math.nan)
    spread = dict.fromkeys((*metric_names(kind), *also), math.nan)
    return Row(values, kind, 0, metrics, spread, problem=problem, key=key, limits=limits)


def keys_of(
    settings: Settings,
    count: int,
    points: Iterable[Mapping[str, Any]],
    *,
    is_timed: bool = False,
    driver: str = "",
) -> list[str]:
    base = settings.values() | {"num_envs": count}
    head = (
        __version__,
        settings.kind,
        settings.seed,
        *[settings.limits] * is_timed,
        *[driver] * bool(driver),
    )
    version = _DRIVEN_VERSION if driver else _TIMED_VERSION if is_timed else _VERSION
    texts = (repr((head, sorted((base | dict(point)).items()))) for point in points)
    return [f"v{version}-{hashlib.blake2b(t.encode(), digest_size=8).hexdigest()}" for t in texts]


def write_table(rows: Sequence[Row], path: str | os.PathLike[str]) -> None:
    """Write one or more rows of a sweep as CSV, whole or not at all."""
    if not rows:
        raise ValueError("rows must hold at least one row; got none")
    lines = [list(_cells(rows[0])), *(_cells(row).values() for row in rows)]
    write_atomically(path, _encoded(lines))


def append_rows(rows: Sequence[Row], path: Path) -> None:
    try:
        with path.open("ab") as file:
            file.write(_encoded(_cells(row).values() for row in rows))
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


def read_table(path: str | os.PathLike[str]) -> list[Row]:
    """Read the rows of a sweep's CSV file, without a last row that is cut short.

    Each column that is not a result, such as a knob or one that you added, is text in `values`.
    """
    with faults_as(SettingsError, path):
        if not (text := read_text(Path(path), "sweep_bytes")).strip():
            return []
        table = parse_table(text, _COLUMNS)
        if table.header is None:
            raise Fault("is not a sweep's table, whose header has the columns courses and key")
        if table.remarks:
            raise Fault("is a note, which a resumed sweep would lose: remove it", table.remarks[0])
        also = _requested(table.words("key"), table.header.cells)
        names = [_known_spelling(name, also) for name in table.header.cells]
        table = replace(table, columns={name: (i, 1.0) for i, name in enumerate(names)})
        table = _whole_rows(table, len(names))
        try:
            return _parsed(table, also) if table.rows else []
        except KeyError as error:
            raise Fault(f"the column {error} is missing") from None


def _whole_rows(table: Table, width: int) -> Table:
    """Without a last row that is cut short."""
    for (line, cells), written in zip(table.rows, table.words("key"), strict=True):
        key = _KEY.fullmatch(written)
        if key is None and line == table.rows[-1].line:
            return replace(table, rows=table.rows[:-1])
        if len(cells) > width:
            raise Fault(f"a row must have {width} cells; got {len(cells)}", line)
        if key is None:
            raise Fault(f"key must be as the sweep wrote it; got {written!r:.80}", line)
        if key[1] not in (_VERSION, _TIMED_VERSION, _DRIVEN_VERSION):
            raise Fault(f"a row of version {key[1]} needs a later TrackGen", line)
    return table


def _requested(keys: Sequence[str], header: Sequence[str]) -> tuple[str, ...]:
    """The metrics that the table has, of those that must be asked for."""
    versions = {key.partition("-")[0].removeprefix("v") for key in keys}
    if _DRIVEN_VERSION not in versions:
        return ("best_lap",) * (_TIMED_VERSION in versions)
    return ("best_lap",) * any(plain_name(name) == "bestlapsd" for name in header) + DRIVEN


def _known_spelling(column: str, also: Sequence[str]) -> str:
    """`Min Radius` can only mean `min_radius`."""
    plain = column.lower().replace(" ", "_")
    return plain if _is_result(plain, also) else column


def _is_result(column: str, also: Sequence[str]) -> bool:
    metrics, is_timed = (
        (*metric_names("gates", per_batch=True), *_OF_ROADS, *also),
        "best_lap" in also,
    )
    limits = [_LIMIT + name for group in LIMITS.values() for name in group.declared() if is_timed]
    named = column.removesuffix("_sd") in metrics or column in (
        "courses",
        "problem",
        "key",
        *limits,
    )
    return named or column.startswith("failed_")


def _reasons(kind: str) -> Iterable[str]:
    return (GateSequence if kind == "gates" else Track).fail_bits


def _cells(row: Row) -> dict[str, object]:
    also = requested(row.metrics)
    cells = {"knob:" * _is_result(n, also) + n: _text(v) for n, v in row.values.items()}
    cells["courses"] = row.count
    numbers = {**row.metrics, **{f"{name}_sd": value for name, value in row.spread.items()}}
    cells |= {name: "" if math.isnan(value) else value for name, value in numbers.items()}
    cells |= {f"failed_{name}": row.failures.get(name, 0) for name in _reasons(row.kind)}
    cells |= {_LIMIT + name: _text(value) for name, value in row.limits.items()}
    return cells | {"problem": _text(row.problem), "key": row.key}


def _text(value: object) -> object:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it
    return "auto" if value is None else value


def _encoded(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def _parsed(table: Table, also: Sequence[str]) -> list[Row]:
    kind = "gates" if "gates" in table.columns else "tracks"
    means = (*metric_names(kind, per_batch=True), *also)
    spread = (*metric_names(kind), *also)
    limits = {
        name: table.numbers(_LIMIT + name, most=math.inf, unknown=["auto"])[:, 0].tolist()
        for name in LIMITS[kind].declared()
        if "best_lap" in also
    }
    columns = [*means, *(f"{name}_sd" for name in spread)]
    # A table that was written before roads had these metrics lacks their columns.
    given = [c for c in columns if c in table.columns or c.removesuffix("_sd") not in _OF_ROADS]
    found = table.numbers(*given, most=math.inf, unknown=["", "nan"]).tolist()
    # Rows compare equal only if each NaN is the same object.
    by_name = (
        {c: x for c, x in zip(given, row, strict=True) if not math.isnan(x)} for row in found
    )
    numbers = [[row.get(column, math.nan) for column in columns] for row in by_name]
    knobs = {name: table.words(name) for name in table.columns if not _is_result(name, also)}
    if any(
        "," in word for name in means if name in given for word in table.words(name)
    ):  # decimal commas
        knobs = {n: [_DECIMAL_COMMA.sub(r"\1.\2", w) for w in words] for n, words in knobs.items()}
    problems, keys = table.words("problem"), table.words("key")
    courses = _counts(table, "courses")
    failed = {name: _counts(table, name) for name in table.columns if name.startswith("failed_")}
    return [
        Row(
            {name.removeprefix("knob:"): words[k] for name, words in knobs.items()},
            kind,
            courses[k],
            dict(zip(means, values[: len(means)], strict=True)),
            dict(zip(spread, values[len(means) :], strict=True)),
            {name.removeprefix("failed_"): n[k] for name, n in failed.items() if n[k]},
            problems[k],
            keys[k],
            {name: None if math.isnan(each[k]) else each[k] for name, each in limits.items()},
        )
        for k, values in enumerate(numbers)
    ]


def _counts(table: Table, column: str) -> list[int]:
    for word, line in zip(table.words(column), table.lines(), strict=True):
        if not _COUNT.fullmatch(word):
            raise Fault(f"{column} must be an integer; got {word!r:.80}", line)
    return [int(count) for count in table.numbers(column, most=math.inf)[:, 0]]
