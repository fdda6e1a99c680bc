"""Our own format: a batch's arrays without their padding, and its settings."""

import json
import tempfile
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.files.archive import (
    Member,
    Spool,
    check_array,
    check_version,
    open_archive,
    write_archive,
)
from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.core.files.tree import Node, parse_json
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.results.batch import Column, columns_of
from track_gen._src.core.version import __version__
from track_gen._src.io import lines
from track_gen._src.io.courses.batches import course_from_rows, rows_of
from track_gen._src.io.courses.inspection import astray
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.errors import FileError
from track_gen._src.io.lines import Array
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.study.settings.settings import Settings

_VERSION = 3  # 2 adds the arrays open and crossings, and 3 is for files with racing lines
LINE = "line_"
"""How the names of the racing lines' arrays begin."""
_NAME = np.dtype("<U128")
MOST_COURSES = 1_000_000
_EXTRAS = {"obstacles": 7, "starts": 6, "finish": 3, "limits": 3}
"""What only some courses have, and its columns. Each row is stored after its course's number."""


class Spec(NamedTuple):
    dtype: np.dtype[Any]
    element: tuple[int, ...] = ()
    per_point: bool = False


def _spec(column: Column) -> Spec:
    size = wp.types.type_size(column.dtype)
    dtype = np.dtype("<i4" if column.dtype.__name__ == "int32" else "<f4")
    return Spec(dtype, (size,) * (size > 1), column.per_point)


LINE_SPECS = {LINE + name: _spec(column) for name, column in columns_of(RacingLine).items()}
LINE_SPECS[f"{LINE}limits"] = Spec(np.dtype("<f4"), (len(CarLimits.declared()),))


def specs_of(is_gates: bool) -> dict[str, Spec]:
    columns = columns_of(GateSequence if is_gates else Track)
    return {name: _spec(column) for name, column in columns.items()} | {
        "name": Spec(_NAME),
        "seed": Spec(np.dtype("<i8")),
        "offset": Spec(np.dtype("<f8"), (2,)),
    }


def write_npz(courses: Iterable[AnyCourse], path: Path, settings: Settings | None) -> None:
    """Each array is spooled to disk, so memory does not grow with the number of courses."""
    with ExitStack() as stack:
        spools: dict[str, Spool] = {}
        extras: dict[str, list[Array]] = {name: [] for name in _EXTRAS}
        for e, course in enumerate(courses):
            line = {
                LINE + n: values for n, values in (getattr(course, "_line", None) or {}).items()
            }
            if not spools:
                is_gates = isinstance(course, GateCourse)
                specs = specs_of(is_gates) | (LINE_SPECS if line else {})
                for name, (dtype, element, _) in specs.items():
                    file = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                    spools[name] = Spool(file, dtype, element)
            if isinstance(course, GateCourse) != is_gates:
                raise FileError("an npz file holds either tracks or gate courses; got both")
            seed = -1 if course.seed is None else course.seed
            rows = {**rows_of(course), "name": course.name, "seed": seed, "offset": course.offset}
            rows |= line
            for name, spool in spools.items():
                spool.append(rows[name])
            for name, columns in _EXTRAS.items():
                if (values := getattr(course, name, None)) is not None and len(values):
                    extras[name].append(np.insert(values.reshape(-1, columns), 0, e, axis=1))
        about = {
            "format": "trackgen-batch",
            "version": _VERSION if line else 2,
            "trackgen": __version__,
            "kind": "gates" if is_gates else "tracks",
            "settings": settings and settings.as_record(),
        }
        tables = {name: np.vstack(parts).astype("<f8") for name, parts in extras.items() if parts}
        members: dict[str, Member] = {"about": np.array(json.dumps(about)), **tables, **spools}
        write_archive(path, members, compressed=["name"])


def read_about(path: Path) -> Node:
    """The JSON header, which gives the version, the kind of course and the settings."""
    text = _arrays(path, ["about"]).get("about")
    if text is None or text.dtype.kind != "U" or text.shape:
        raise Fault("is a zip archive, but not a TrackGen npz. Save a spreadsheet as CSV")
    about = parse_json(str(text))
    check_version(about.need("version").value, _VERSION)
    return about


def settings_from(record: Any) -> Settings:
    try:
        return Settings.from_record(record)
    except (LookupError, TypeError, ValueError) as error:
        raise Fault(f"its settings cannot be used: {error}") from None


def _site(about: Node) -> dict[str, Any]:
    """What the settings that made a batch say about its place. It opens without them too."""
    try:
        config = settings_from(about.value.get("settings")).config
    except Fault:
        return {}
    return {"venue": config.venue_in_force(), "_config": config}


def checked_count(count: Array) -> Array:
    if count.dtype.kind != "i" or count.ndim != 1 or not 0 < len(count) <= MOST_COURSES:
        raise Fault(f"its array 'count' must hold 1 to {MOST_COURSES:,} integers")
    if count.min() < 0:
        raise Fault(f"its array 'count' must not be negative; got {count.min()}")
    check_limit("points", int(count.max()))
    return count


def read_npz(path: Path) -> list[AnyCourse]:
    about = read_about(path)
    is_gates, site = about.need("kind").text() == "gates", _site(about)
    specs = specs_of(is_gates)
    arrays = _arrays(path, specs)
    count = checked_count(arrays.get("count", np.zeros(0)))
    ends = np.concatenate([[0], np.cumsum(count, dtype=np.int64)]).tolist()
    batch = GateSequence if is_gates else Track
    for name, (dtype, element, per_point) in specs.items():
        shape = (ends[-1] if per_point else len(count), *element)
        if name in arrays or getattr(batch, name, "needed") is not None:
            check_array(f"its array {name!r}", arrays.get(name, np.zeros(())), shape, dtype.kind)
    names, seeds, offsets = (arrays.pop(name).tolist() for name in ("name", "seed", "offset"))

    courses, extras = [], _extras(path, len(count), is_gates)
    for e, name in enumerate(names):
        points = slice(ends[e], ends[e + 1])
        rows = {n: np.asarray(a[points if specs[n][2] else e]) for n, a in arrays.items()}
        numbers = [offsets[e], *(row for row in rows.values() if row.dtype.kind == "f")]
        sound = count[e] > 1 and all((np.abs(row) <= LIMITS["metres"]).all() for row in numbers)
        if rows["valid"] and not sound:
            raise Fault(f"course {e} is marked valid, but its points are missing or not numbers")
        with np.errstate(all="ignore"):
            course = course_from_rows(rows, name=name, format="npz", offset=tuple(offsets[e]))
        if (
            isinstance(course, Road)
            and course.valid
            and is_askew(course.center, course.left, course.right)
        ):
            if problems := astray(course):
                course = replace(course, problems=problems, _rows=None)
        courses.append(
            replace(course, seed=None if seeds[e] == -1 else seeds[e], **site, **extras.get(e, {}))
        )
    return courses


def is_askew(center: Array, left: Array, right: Array) -> bool:
    """Quicker than `astray`: whether any point is off the line across the road there."""
    left, right = left - center, right - center
    return bool((lines.dot(left, right) >= -0.99 * lines.norm(left) * lines.norm(right)).any())


def _extras(path: Path, count: int, is_gates: bool) -> dict[int, dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    for name, table in _arrays(path, _EXTRAS if is_gates else ["obstacles"]).items():
        shape = _EXTRAS[name] + 1
        is_table = table.dtype.kind == "f" and table.shape[1:] == (shape,)
        if not is_table or not (np.abs(table) <= LIMITS["metres"]).all():
            raise Fault(f"its array {name!r} must hold rows of {shape} numbers")
        for rows in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1) if len(table) else ():
            check_limit("obstacles", len(rows))
            e, values = int(rows[0, 0]), rows[:, 1:].astype(float)
            is_flat = name == "obstacles" and not (values[:, 3:6] > 0).all()
            if not 0 <= e < count or is_flat or (name == "limits" and len(rows) != 2):
                raise Fault(f"its array {name!r} is wrong for course {e}")
            found.setdefault(e, {})[name] = values[0] if name == "finish" else values
    return found


def _arrays(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Those of `names` that the file has."""
    members = {*names, *(f"{name}.npy" for name in names)}
    with open_archive(path, "npz_bytes", lambda entry: entry.filename in members) as archive:
        return {name: np.asarray(archive[name]) for name in names if name in archive}
