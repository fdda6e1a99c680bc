"""A sweep's rows, and the CSV file that keeps them.

The last column, ``key``, holds the format's version and a hash of all that decided the row. So a
row that has its key is whole, and a sweep can tell which rows it has already.
"""

import csv
import hashlib
import io
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.version import __version__
from track_gen._src.study.metrics.catalog import METRICS, metric_names
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import write_atomically
from track_gen._src.study.settings.settings import Settings

_KEY = re.compile(r"v(\d+)-[0-9a-f]{16}")
_VERSION = "1"


@dataclass(frozen=True)
class Row:
    """One combination of a sweep's values, and what it gave."""

    values: Mapping[str, Any]
    kind: str
    count: int
    metrics: Mapping[str, float]
    """Means over the valid courses, ``yield`` and ``diversity``. NaN where there are none."""
    spread: Mapping[str, float]
    """Standard deviations from course to course."""
    failures: Mapping[str, int] = field(default_factory=dict)
    problem: str = ""
    """Why these values cannot go together, if so."""
    key: str = ""


def row_of(values: Mapping[str, Any], found: Measurements, key: str) -> Row:
    spread = {name: found.std(name) for name in found.values}
    return Row(values, found.kind, len(found), found.summary(), spread, found.failures(), key=key)


def refused_row(values: Mapping[str, Any], kind: str, problem: str, key: str) -> Row:
    metrics = dict.fromkeys(metric_names(kind, per_batch=True), math.nan)
    spread = dict.fromkeys(metric_names(kind), math.nan)
    return Row(values, kind, 0, metrics, spread, problem=problem, key=key)


def keys_of(settings: Settings, count: int, points: Iterable[Mapping[str, Any]]) -> list[str]:
    base = settings.values() | {"num_envs": count}
    head = __version__, settings.kind, settings.seed
    texts = (repr((head, sorted((base | dict(point)).items()))) for point in points)
    return [f"v{_VERSION}-{hashlib.blake2b(t.encode(), digest_size=8).hexdigest()}" for t in texts]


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
    """The rows of a sweep's CSV file, knob values as text. A last row cut short is left out."""
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, csv.Error):
        raise SettingsError(f"{path} is not CSV text in UTF-8") from None
    if not lines:
        return []
    header, rows = [name.strip() for name in lines[0][1]], []
    if "courses" not in header or "key" not in header:
        raise SettingsError(
            f"{path} is not a sweep's table, whose first line has courses and key, between commas"
        )
    knobs, rest = header[: header.index("courses")], header[header.index("courses") + 1 :]
    strays = [name for name in knobs if _is_result(name)] + [n for n in rest if not _is_result(n)]
    if strays:
        raise SettingsError(
            f"{path}, line {lines[0][0]}: the column {strays[0]!r:.80} is out of place; a sweep's "
            "table has the knobs, then courses, then the results"
        )
    for number, cells in lines[1:]:
        named = dict(zip(header, map(str.strip, cells), strict=False))
        key = _KEY.fullmatch(named.get("key", ""))
        if key is None and number == lines[-1][0]:
            break
        try:
            if len(cells) != len(header):
                raise ValueError(f"a row must have {len(header)} cells; got {len(cells)}")
            if key is None:
                raise ValueError(f"key must be as the sweep wrote it; got {named['key']!r:.80}")
            if key[1] != _VERSION:
                raise ValueError(f"a row of version {key[1]} needs a later TrackGen")
            rows.append(_parsed(named, knobs))
        except (KeyError, ValueError) as error:
            problem = f"the column {error} is missing" if isinstance(error, KeyError) else error
            raise SettingsError(f"{path}, line {number}: {problem}") from None
    return rows


def _is_result(column: str) -> bool:
    named = column.removesuffix("_sd") in METRICS or column in ("courses", "problem", "key")
    return named or column.startswith("failed_")


def _reasons(kind: str) -> Iterable[str]:
    return (GateSequence if kind == "gates" else Track).fail_bits


def _cells(row: Row) -> dict[str, object]:
    cells = {"knob:" * _is_result(name) + name: _text(v) for name, v in row.values.items()}
    cells["courses"] = row.count
    numbers = {**row.metrics, **{f"{name}_sd": value for name, value in row.spread.items()}}
    cells |= {name: "" if math.isnan(value) else value for name, value in numbers.items()}
    cells |= {f"failed_{name}": row.failures.get(name, 0) for name in _reasons(row.kind)}
    return cells | {"problem": _text(row.problem), "key": row.key}


def _text(value: object) -> object:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it
    return "auto" if value is None else value


def _encoded(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def _parsed(cells: Mapping[str, str], knobs: Sequence[str]) -> Row:
    def number(column: str, whole: bool = False) -> Any:
        try:
            return int(cells[column]) if whole else float(cells[column] or "nan")
        except ValueError:
            wanted = "an integer" if whole else "a number"
            raise ValueError(f"{column} must be {wanted}; got {cells[column]!r:.80}") from None

    kind = "gates" if "gates" in cells else "tracks"
    failures = {
        c.removeprefix("failed_"): number(c, True) for c in cells if c.startswith("failed_")
    }
    return Row(
        {name.removeprefix("knob:"): cells[name] for name in knobs},
        kind,
        number("courses", True),
        {name: number(name) for name in metric_names(kind, per_batch=True)},
        {name: number(f"{name}_sd") for name in metric_names(kind)},
        {name: count for name, count in failures.items() if count},
        cells["problem"],
        cells["key"],
    )
