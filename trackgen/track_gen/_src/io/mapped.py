"""An npz of tracks as an environment takes it: checked a slice at a time, and left on disk."""

import functools
import hashlib
import itertools
import os
import struct
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from track_gen._src.core.files.archive import check_array, is_archive, open_archive
from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.io.errors import blamed_on
from track_gen._src.io.held import HeldFile
from track_gen._src.io.lines import Array
from track_gen._src.io.npz import (
    LINE,
    LINE_SPECS,
    Spec,
    checked_count,
    is_askew,
    read_about,
    specs_of,
)
from track_gen._src.io.read.recognise import PathLike, files_at
from track_gen._src.runtime.raceline.road.lap import FEWEST_STATIONS
from track_gen._src.runtime.shared.packed import FileRows, Origin, PackedTracks

_SLICE = 1 << 16  # points
_MOST_POINTS = 2**31 - 1


def mapped_tracks(given: PathLike) -> PackedTracks | None:
    """None unless it is one npz as `generate` writes them, with lines or too large to load."""
    path = Path(given)
    if os.path.isfile(inside := path / "batch.npz") and files_at(path) == [inside]:  # noqa: PTH113
        path = inside
    if path.suffix.lower() != ".npz" or not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return None
    with blamed_on(path):
        if not is_archive(path) or read_about(path).need("kind").text() != "tracks":
            return None
        file = HeldFile(path)
        with open_archive(path, "npz_bytes", _is_compressed) as archive:
            members: zipfile.ZipFile = archive.zip  # type: ignore[attr-defined]
            specs = specs_of(is_gates=False)
            has_lines = f"{LINE}count" in archive
            if not has_lines and path.stat().st_size <= LIMITS["npz_bytes"]:
                return None
            specs |= LINE_SPECS if has_lines else {}
            entries = {name: members.getinfo(f"{name}.npy") for name in specs}
            long = {name: entries[name] for name, spec in specs.items() if spec.per_point}
            if "obstacles" in archive or any(map(_is_compressed, long.values())):
                return None
            check_limit("npz_bytes", sum(e.file_size for n, e in entries.items() if n not in long))
            arrays = _per_course(archive, {n: s for n, s in specs.items() if n not in long})
            if not arrays["valid"].all():
                return None
            with ExitStack() as stack:
                streams = {name: stack.enter_context(members.open(long[name])) for name in long}
                for name, stream in streams.items():
                    points = int(arrays[_count_for(name)].sum(dtype=np.int64))
                    arrays[name] = _rows(file, long[name], stream, specs[name], points)
                if (widths := _widths_if_sound(streams, arrays)) is None:
                    return None
        file.check(path.stat())
    sums = repr([entries[name].CRC for name in ("inner", "outer", "count")]).encode()
    courses = [Origin(name, path) for name in arrays.pop("name").tolist()]
    del arrays["seed"], arrays["offset"]
    return PackedTracks(
        courses,
        {name: values for name, values in arrays.items() if not name.startswith(LINE)},
        {name.removeprefix(LINE): v for name, v in arrays.items() if name.startswith(LINE)},
        widths,
        f"{len(courses)} courses, {hashlib.blake2b(sums, digest_size=8).hexdigest()}",
    )


def _is_compressed(entry: zipfile.ZipInfo) -> bool:
    return entry.compress_type != zipfile.ZIP_STORED


def _count_for(name: str) -> str:
    return f"{LINE}count" if name.startswith(LINE) else "count"


def _per_course(archive: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Any]:
    arrays = {name: np.asarray(archive[name]) for name in specs}
    count = checked_count(arrays["count"])
    for name, (dtype, element, _) in specs.items():
        check_array(f"its array {name!r}", arrays[name], (len(count), *element), dtype.kind)
        arrays[name] = arrays[name].astype(dtype, copy=False)
        if dtype.kind == "f" and name != f"{LINE}limits":
            _check_numbers(name, arrays[name])
    if (total := count.sum(dtype=np.int64)) + FEWEST_STATIONS * len(count) > _MOST_POINTS:
        raise Fault(f"has {total:,} points in all, which is more than one pool can hold")
    if count.min() < 2:
        raise Fault(f"course {count.argmin()} is marked valid, but its points are missing")
    if (own := arrays.get(f"{LINE}count")) is not None:
        if ((own < FEWEST_STATIONS) | (own > np.maximum(count, FEWEST_STATIONS))).any():
            raise Fault(f"is damaged: its array '{LINE}count' does not fit its tracks")
    return arrays


def _check_numbers(name: str, values: Array) -> None:
    if not -LIMITS["metres"] <= values.min() <= values.max() <= LIMITS["metres"]:
        raise Fault(
            f"is damaged: its array {name!r} must hold numbers within ±{LIMITS['metres']:.0e}"
        )


def _rows(
    file: HeldFile, entry: zipfile.ZipInfo, stream: IO[bytes], spec: Spec, points: int
) -> FileRows:
    """It leaves `stream` at the first number."""
    np.lib.format.read_magic(stream)
    shape = points, *spec.element
    is_right = np.lib.format.read_array_header_1_0(stream) == (shape, False, spec.dtype)
    if not is_right or entry.file_size != stream.tell() + spec.dtype.itemsize * np.prod(shape):
        raise Fault(
            f"is damaged: its array {entry.filename[:-4]!r} must be float32 of shape {list(shape)}"
        )
    lengths = struct.unpack("<HH", file.bytes_at(entry.header_offset + 26, 4))  # end a zip header
    start, columns = (
        entry.header_offset + 30 + sum(lengths) + stream.tell(),
        int(np.prod(shape[1:])),
    )
    return FileRows(points, columns, functools.partial(file.rows, start, columns))


def _slices(count: Array) -> Iterator[slice]:
    """Of the courses, each with about `_SLICE` points."""
    firsts = np.unique(count.cumsum(dtype=np.int64) // _SLICE, return_index=True)[1].tolist()
    return itertools.starmap(slice, itertools.pairwise([*firsts, len(count)]))


def _widths_if_sound(streams: Mapping[str, IO[bytes]], arrays: Mapping[str, Any]) -> Array | None:
    """Reads every point, which also has the zip's checksums compared."""
    widths = np.empty((len(arrays["count"]), 2), np.float32)
    for courses in _slices(arrays["count"]):
        some = {}
        for name, stream in streams.items():
            points = int(arrays[_count_for(name)][courses].sum())
            data = stream.read(4 * points * arrays[name].columns)
            some[name] = np.frombuffer(data, "<f4").reshape(points, -1)
            _check_numbers(name, some[name])
        if is_askew(some["center"], some["inner"], some["outer"]):
            return None
        across = np.linalg.norm(some["outer"] - some["inner"], axis=1)
        for e, own in enumerate(
            np.split(across, arrays["count"][courses].cumsum()[:-1]), courses.start
        ):
            own.sort()
            widths[e] = (own[len(own) // 2] + own[(len(own) - 1) // 2]) / 2, own[0]
    return widths
