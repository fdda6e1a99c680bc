"""Our own format: a batch's arrays without their padding, and its settings."""

import json
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._version import __version__
from track_gen.io._batches import course_from_rows, rows_of
from track_gen.io._courses import AnyCourse, GateCourse
from track_gen.io._errors import LIMITS, Fault, FileError, check_limit
from track_gen.io._lines import Array
from track_gen.io._tree import Node, parse_json
from track_gen.results import GateSequence, Track
from track_gen.results._batch import Column, columns_of
from track_gen.settings import Settings

_VERSION = 1
_NAME = np.dtype("<U128")
_MOST_COURSES = 1_000_000
_DAMAGE = (
    *(OSError, ValueError, EOFError, RuntimeError, MemoryError, OverflowError, TypeError),
    *(SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)
_Spec = tuple[np.dtype[Any], tuple[int, ...], bool]


def settings_record(settings: Settings) -> dict[str, Any]:
    return {"kind": settings.kind, "seed": settings.seed, "knobs": settings.values()}


def _specs(is_gates: bool) -> dict[str, _Spec]:
    """Of each array: its type, the shape of an element, and whether there is one for each point."""

    def spec(column: Column) -> _Spec:
        size = getattr(column.dtype, "_length_", 1)
        dtype = np.dtype("<i4" if column.dtype.__name__ == "int32" else "<f4")
        return dtype, (size,) * (size > 1), column.per_point

    columns = columns_of(GateSequence if is_gates else Track)
    return {name: spec(column) for name, column in columns.items()} | {
        "name": (_NAME, (), False),
        "seed": (np.dtype("<i8"), (), False),
        "offset": (np.dtype("<f8"), (2,), False),
    }


def write_npz(courses: Iterable[AnyCourse], path: Path, settings: Settings | None) -> None:
    """Each array is spooled to disk, so memory does not grow with the number of courses."""
    with ExitStack() as stack:
        spools: dict[str, Any] = {}
        for course in courses:
            if not spools:
                is_gates = isinstance(course, GateCourse)
                specs = _specs(is_gates)
                for name in specs:
                    spools[name] = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
            if isinstance(course, GateCourse) != is_gates:
                raise FileError("an npz file holds either tracks or gate courses; got both")
            seed = -1 if course.seed is None else course.seed
            rows = {**rows_of(course), "name": course.name, "seed": seed, "offset": course.offset}
            for name, spool in spools.items():
                spool.write(np.asarray(rows[name], specs[name][0]).tobytes())
        about = {
            "format": "trackgen-batch",
            "version": _VERSION,
            "trackgen": __version__,
            "kind": "gates" if is_gates else "tracks",
            "settings": settings and settings_record(settings),
        }
        archive = stack.enter_context(zipfile.ZipFile(path, "w"))
        with archive.open("about.npy", "w") as member:
            np.save(member, np.array(json.dumps(about)), allow_pickle=False)
        for name, spool in spools.items():
            dtype, element, _ = specs[name]
            shape = (spool.tell() // (dtype.itemsize * int(np.prod(element))), *element)
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if name == "name" else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spool.seek(0)
                shutil.copyfileobj(spool, member)


def read_about(path: Path) -> Node:
    text = _members(path, ["about"]).get("about")
    if text is None or text.dtype.kind != "U" or text.shape:
        raise Fault("is a zip archive, but not a TrackGen npz. Save a spreadsheet as CSV")
    about = parse_json(str(text))
    if (version := about.need("version").number()) != _VERSION:
        raise Fault(f"has version {version:g}, and this TrackGen reads {_VERSION}: upgrade it")
    return about


def read_npz(path: Path) -> list[AnyCourse]:
    is_gates = read_about(path).need("kind").text() == "gates"
    specs = _specs(is_gates)
    arrays = _members(path, specs)
    count = arrays.get("count", np.zeros(0))
    if count.dtype.kind != "i" or count.ndim != 1 or not 0 < len(count) <= _MOST_COURSES:
        raise Fault(f"its array 'count' must hold 1 to {_MOST_COURSES:,} integers")
    if count.min() < 0:
        raise Fault(f"its array 'count' must not be negative; got {count.min()}")
    check_limit("points", int(count.max()))
    ends = np.concatenate([[0], np.cumsum(count, dtype=np.int64)]).tolist()
    batch = GateSequence if is_gates else Track
    for name, (dtype, element, per_point) in specs.items():
        shape = (ends[-1] if per_point else len(count), *element)
        if name not in arrays and getattr(batch, name, "needed") is None:
            continue
        if name not in arrays or (arrays[name].shape, arrays[name].dtype.kind) != (
            shape,
            dtype.kind,
        ):
            raise Fault(f"its array {name!r} must be {dtype.name} of the shape {list(shape)}")
    names, seeds, offsets = (arrays.pop(name).tolist() for name in ("name", "seed", "offset"))

    courses = []
    for e, name in enumerate(names):
        points = slice(ends[e], ends[e + 1])
        rows = {n: np.asarray(a[points if specs[n][2] else e]) for n, a in arrays.items()}
        numbers = [offsets[e], *(row for row in rows.values() if row.dtype.kind == "f")]
        sound = count[e] > 1 and all((np.abs(row) <= LIMITS["metres"]).all() for row in numbers)
        if rows["valid"] and not sound:
            raise Fault(f"course {e} is marked valid, but its points are missing or not numbers")
        with np.errstate(all="ignore"):
            course = course_from_rows(rows, name=name, format="npz", offset=tuple(offsets[e]))
        courses.append(replace(course, seed=None if seeds[e] == -1 else seeds[e]))
    return courses


def _members(path: Path, names: Iterable[str]) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit("npz_bytes", sum(entry.file_size for entry in archive.infolist()))
            present, arrays = set(archive.namelist()), {}
            for name in names:
                if f"{name}.npy" in present:
                    with archive.open(f"{name}.npy") as member:
                        arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
            return arrays
    except _DAMAGE as error:
        raise Fault(f"is not a sound npz file: {str(error) or type(error).__name__:.200}") from None
