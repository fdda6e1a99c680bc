"""Writes courses that already exist."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.venue import Venue
from track_gen._src.io.courses.batches import courses_of
from track_gen._src.io.courses.records import AnyCourse, GateCourse
from track_gen._src.io.errors import FileError, blamed_on
from track_gen._src.io.inputs import Inputs
from track_gen._src.io.npz import write_npz
from track_gen._src.io.read.recognise import PathLike, check_complete
from track_gen._src.io.text.spelling import file_stem
from track_gen._src.io.write.formats import Format, find_format
from track_gen._src.io.write.staging import staged
from track_gen._src.study.settings.settings import Settings


def save(
    source: Track | GateSequence | AnyCourse | Sequence[AnyCourse],
    path: PathLike,
    format: str,
    *,
    force: bool = False,
    keep_invalid: bool = False,
    strict: bool = False,
    settings: Settings | None = None,
    venue: Venue | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> list[Path]:
    """Write a batch, a course or a list of courses, and return the file or folder of each.

    One course is saved as `path`. Several go into the folder `path` under their names, as does one
    if that folder exists or `path` ends in a slash. An npz file takes them all.

    Args:
        format: One of `FORMATS`.
        force: Replace files that exist. That of a venue is never replaced, and that of a course
            only if `path` names that very file.
        keep_invalid: Also write invalid courses, as npz always does.
        strict: Refuse a course that is too large for lsy's arena, as the commands do. Otherwise it
            is written with a warning, for TrackGen's own environments to fly.
        settings: For an npz file to record.
        venue: For a plan to show or a drone's line to stay in, in place of each course's own.
        progress: Called with the courses done and their number. If it raises, nothing is written.
        options: Fields of `ExportOptions`.
    """
    chosen, courses = find_format(format), _as_list(source)
    kinds = {"gates" if isinstance(course, GateCourse) else "tracks" for course in courses}
    if len(kinds) != 1:
        raise FileError(f"save either tracks or gate courses; got {'both' if kinds else 'neither'}")
    checked = chosen.options_for(kinds.pop(), options)
    if settings is not None and chosen.name != "npz":
        raise FileError(f"only npz records settings; got {chosen.name}")
    if venue is not None:
        if chosen.name != "plan" and not (
            chosen.name == "raceline" and isinstance(courses[0], GateCourse)
        ):
            raise FileError(f"only a plan and a drone's raceline take a venue; got {chosen.name}")
        if not isinstance(venue, Venue):
            raise TypeError(f"venue must be a Venue, as read_venue gives; got {venue!r:.60}")
        courses = [replace(course, venue=venue) for course in courses]
    target, is_npz = Path(path), chosen.name == "npz"
    is_folder = os.fspath(path).endswith(("/", os.sep)) or target.name in ("", "..")
    is_folder |= os.path.isdir(target) and bool(chosen.suffix)  # noqa: PTH112 (never raises)
    sources = {course.path for course in courses if course.path}
    if not is_folder and target.name and os.path.isfile(target):  # noqa: PTH113
        sources = {file for file in sources if not (file.exists() and file.samefile(target))}
    inputs = Inputs([*sources, *(course.venue.path for course in courses if course.venue)])

    if is_npz:
        target = target / "batch.npz" if is_folder else target
        for course in courses:
            check_complete(course)
        with staged(target.parent, force, inputs) as staging:
            staging.claim([target.name])
            write_npz(courses, staging.draft / target.name, settings)
        return [target]

    if len(courses) == 1 and not is_folder:
        if target.suffix.lower() in (".usdc", ".usdz"):
            raise FileError(f"{target}: USD is written as text, so name it .usd or .usda")
        folder, entries = target.parent, [target.name]
    elif not is_folder and chosen.suffix and target.suffix.lower() == chosen.suffix:
        raise FileError(f"{target}: {len(courses)} courses need a folder, and this names a file")
    else:
        folder, entries = target, _entries(courses, chosen)
    wanted = [(c, e) for c, e in zip(courses, entries, strict=True) if c.valid or keep_invalid]
    if not wanted:
        raise FileError(
            f"nothing valid to write. {courses[0].name}: {courses[0].problems[0]}. "
            "keep_invalid=True writes it as it is"
        )
    with staged(folder, force, inputs) as staging:
        for course, entry in wanted:
            check_complete(course)
            staging.claim(chosen._names(entry))
        ready = chosen._prepared((course for course, _ in wanted), checked)
        for done, (course, (_, entry)) in enumerate(zip(ready, wanted, strict=True)):
            if progress:
                progress(done, len(wanted))
            with blamed_on(course.path or course.name):
                staging.write(chosen._files(course, entry, checked, strict))
    return [folder / entry for _, entry in wanted]


def _as_list(source: object) -> list[AnyCourse]:
    if isinstance(source, Track | GateSequence):
        return courses_of(source)
    courses: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not all(isinstance(course, AnyCourse) for course in courses):
        raise TypeError(
            f"source must be a Track, a GateSequence, or what read() gives; got {source!r:.60}"
        )
    return courses


def _entries(courses: list[AnyCourse], chosen: Format) -> list[str]:
    """Different even where letter case is ignored."""
    entries, taken = [], set()
    for index, course in enumerate(courses):
        stem = file_stem(course.name)
        while stem.casefold() in taken:
            stem += f"_{index}"
        taken.add(stem.casefold())
        entries.append(stem + chosen.suffix)
    return entries
