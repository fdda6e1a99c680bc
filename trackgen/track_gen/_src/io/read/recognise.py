"""Recognises a file by what is in it, and reads it."""

import numbers
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from track_gen._src.core.files.archive import is_archive
from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import Node, parse_json, parse_toml, parse_yaml
from track_gen._src.io.courses.batches import LoadedGates, LoadedTracks, batch_of
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.errors import FileError, blamed_on
from track_gen._src.io.npz import read_npz
from track_gen._src.io.read.cones import read_fssim, read_pacsim
from track_gen._src.io.read.drawings.roads import read_svg_road
from track_gen._src.io.read.drawings.svg import is_svg
from track_gen._src.io.read.gates import read_lsy, read_rpg, read_togt
from track_gen._src.io.read.geo import read_geojson, read_gpx
from track_gen._src.io.read.maps.picture import about_picture
from track_gen._src.io.read.maps.roads import is_obstructed, read_map
from track_gen._src.io.read.tables import read_csv

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".yaml", ".yml", ".toml"),
    *(".geojson", ".json", ".gpx", ".npz"),
)
"""The suffixes of the files that are read from a folder. A file that is named may have any.

An SVG file is read only if it is named, as one in a folder is more often a picture.
"""

_FLAGS = re.IGNORECASE | re.MULTILINE
_TOML = re.compile(r"""^[ \t]*(\[\[?[ \t]*["']?env\b|(env\.)?(track\.)?gates[ \t]*=)""", _FLAGS)
_YAML = re.compile(
    r"""^[ \t]*["']?(cones.?left|cones.?right|left|orders|gates|resolution)["']?[ \t]*:"""
    r"[ \t]*($|[-\[&#!\"'.\d])",
    _FLAGS,
)
_JSON = re.compile(r"\s*\{")
_MESHES = (".obj", ".stl", ".glb", ".gltf", ".usd", ".usda", ".usdc", ".usdz")
_XML = re.compile(r"\s*<")


def read(paths: Paths, *, width: float | None = None, close: bool = False) -> list[AnyCourse]:
    """Every course in these files or folders, whatever its `problems`.

    Args:
        width: Of the road or the gates, in files that give none. Without it such a course gets a
            likely one, and `has_width` is False.
        close: Join the ends of a road that would otherwise be open.

    Raises:
        FileError: A file is unreadable, of no known format, or beyond `LIMITS`.
    """
    if width is not None:
        is_number = isinstance(width, numbers.Real) and not isinstance(width, bool)
        if not is_number or not 1e-6 <= width <= LIMITS["metres"]:
            raise FileError(f"width must be a number of metres above 0; got {width!r:.60}")
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise FileError("paths must name at least one file; got none")
    request, courses = Request(width and float(width), close), []
    for path in (file for entry in given for file in files_at(Path(entry))):
        with blamed_on(path):
            courses += [_annotated(course, path, request) for course in _read_file(path, request)]
    return courses


def load_tracks(
    paths: Paths, device: Any = "cpu", *, width: float | None = None, close: bool = False
) -> LoadedTracks:
    """A `Track` batch with an env for each track in these files or folders.

    A track that runs into itself is invalid; `courses[e].problems` says where. One whose ends do
    not meet is open, unless `close` joins them. A line without any `width` is a `FileError`.
    """
    courses = read(paths, width=width, close=close)
    for course in courses:
        if not isinstance(course, Road):
            raise FileError(f"{course.path}: holds gates, not a track: use load_gates")
        check_complete(course)
    batch = batch_of(courses, device)
    assert isinstance(batch, LoadedTracks)
    return batch


def load_gates(paths: Paths, device: Any = "cpu", *, width: float | None = None) -> LoadedGates:
    """A `GateSequence` batch with an env for each course in these files."""
    courses = read(paths, width=width)
    for course in courses:
        if not isinstance(course, GateCourse):
            raise FileError(f"{course.path}: holds a track, not gates: use load_tracks")
    batch = batch_of(courses, device)
    assert isinstance(batch, LoadedGates)
    return batch


def is_settings_file(path: PathLike) -> bool:
    """Whether it is a `.toml` file other than an lsy gate course."""
    if Path(path).suffix.lower() != ".toml":
        return False
    try:
        return not _TOML.search(read_text(Path(path)))
    except Fault:
        return True  # the reader of settings will say what is wrong with it


def check_complete(course: AnyCourse) -> None:
    """Refuses a road that only a guess would make whole."""
    where = course.path or course.name
    if isinstance(course, Road) and not course.has_width:
        raise FileError(f"{where}: gives no road width: pass one in metres, --width W (width=W)")


def files_at(path: Path) -> list[Path]:
    """An F1TENTH folder stands for one track, and any other for the tracks in it."""
    try:
        if not path.is_dir():
            return [path]
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        if track := _f1tenth_track(path):
            return [track]
        found = [_f1tenth_track(entry) if entry.is_dir() else entry for entry in entries]
    except OSError as error:
        raise FileError(f"{path}: cannot be read: {error.strerror}") from None
    files = [
        f
        for f in found
        if f and f.suffix.lower() in SUFFIXES and not f.name.endswith("manifest.json")
    ]
    files = [file for file in files if not is_settings_file(file)]
    if not files:
        raise FileError(f"{path}: this folder has no track file: they end in {', '.join(SUFFIXES)}")
    return files


def _f1tenth_track(folder: Path) -> Path | None:
    maps = list(folder.glob("*_map.yaml"))
    if len(maps) != 1:
        return None
    centerline = folder / maps[0].name.replace("_map.yaml", "_centerline.csv")
    return centerline if centerline.is_file() and not is_obstructed(maps[0]) else maps[0]


def _read_file(path: Path, request: Request) -> list[AnyCourse]:
    if path.suffix.lower() in _MESHES:
        raise Fault("is a mesh, which cannot be read as a course: export npz to read one back")
    if path.suffix.lower() == ".xodr":
        raise Fault("is OpenDRIVE, which is written but not read: export npz to read a course back")
    if is_archive(path):
        return read_npz(path)
    if beside := about_picture(path):
        with blamed_on(beside):
            return [*read_map(parse_yaml(read_text(beside)), beside, request)]
    if not (text := read_text(path)).strip():
        raise Fault("is empty")
    if is_svg(text):
        return [read_svg_road(text, request)]
    if _XML.match(text):
        return [read_gpx(text, request)]
    if _JSON.match(text) or (path.suffix.lower() in (".json", ".geojson") and "{" in text):
        return _read_tree(parse_json(text), path, request)
    if ("[" in text or "=" in text) and _TOML.search(text):  # the first test is far quicker
        return [read_lsy(parse_toml(text), request)]
    if path.suffix.lower() != ".csv" and _YAML.search(text):
        return _read_tree(parse_yaml(text), path, request)
    try:
        return [read_csv(text, request)]
    except Fault:
        if _YAML.search(text) or path.suffix.lower() in (".yaml", ".yml"):
            return _read_tree(parse_yaml(text), path, request)
        if path.suffix.lower() == ".toml":
            parse_toml(text)
            raise Fault("is TOML, but has no [[env.track.gates]]") from None
        raise


def _read_tree(root: Node, path: Path, request: Request) -> list[AnyCourse]:
    if root.get("cones_left") or root.get("cones_right"):
        return [read_fssim(root, request)]
    if root.get("track"):
        return [read_pacsim(root, request)]
    if root.get("orders"):
        return [read_togt(root, request)]
    if root.get("gates"):
        return [read_rpg(root, request)]
    if root.get("image") or root.get("resolution"):
        return [*read_map(root, path, request)]
    if root.get("type"):
        return [read_geojson(root, request)]
    raise Fault(
        "is not a track file: it has none of the keys cones_left (FSSIM), track (PacSim), "
        "orders (TOGT), gates (rpg), image (a map) and type (GeoJSON)"
    )


def _annotated(course: AnyCourse, path: Path, request: Request) -> AnyCourse:
    notes = list(course.notes)
    if not course.has_width:
        size = course.width if isinstance(course, Road) else course.min_width
        notes.insert(0, f"the file gives no width, so {size:.3g} m is assumed; --width sets it")
    if request.close and isinstance(course, Road) and not course.closed:
        notes.append("left it open: --close joins the ends of neither a skidpad nor an npz's road")
    if any(course.offset):
        x, y = course.offset
        notes.append(f"lies far from the origin: add ({x:.0f}, {y:.0f}) for the file's coordinates")
    named = course.format in ("npz", "f1tenth")
    name = course.name if named else path.stem.removesuffix("_centerline") or path.stem
    return replace(course, name=name, path=path, notes=tuple(notes))
