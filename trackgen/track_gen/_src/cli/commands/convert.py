"""Write track files again in another format.

The input's format is recognised from its content. An invalid track is written with a warning, and a
line without widths needs --width. A format that cannot hold a road's shape refuses it.
"""

import argparse
from dataclasses import replace

from track_gen import io
from track_gen._src.cli.file_options import (
    add_reading,
    add_writing,
    export_options,
    read_courses,
    remark,
    shown,
)
from track_gen._src.cli.output import progress_bar
from track_gen._src.cli.settings_options import add_venue, venue_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    add_writing(parser, "PATH", "the file to write; a folder for f1tenth, or for several tracks")
    add_venue(
        parser, "for a plan to show, or a drone's line to stay in (default: an npz file's own)"
    )


def run(arguments: argparse.Namespace) -> int:
    options, courses = export_options(arguments), read_courses(arguments)
    to_npz = arguments.format.strip().lower() == "npz"
    if to_npz and courses[0].format == "npz" and len({course.path for course in courses}) == 1:
        options["settings"] = io.load_settings(courses[0].path or "")
    if venue := venue_of(arguments):
        options["venue"] = venue
    # What a batch holds of a failed generation may be no road at all.
    wanted = [course for course in courses if course.valid or course.format != "npz" or to_npz]
    with progress_bar("Writing", "tracks") as progress:
        written = io.save(
            wanted or courses,
            arguments.out,
            arguments.format,
            force=arguments.force,
            keep_invalid=bool(wanted),
            strict=True,
            progress=progress,
            **options,
        )
    if skipped := len(courses) - len(wanted):
        remark("warning", f"left out {skipped:,} invalid of {len(courses):,}")
    chosen = io.FORMATS[arguments.format.strip().lower()]
    for course in wanted:
        for note in course.notes:
            remark("note", f"{course.name}: {note}")
        for note in chosen.notes_for(replace(course, venue=venue or course.venue)):
            remark("warning" if chosen.name == "plan" else "note", f"{course.name}: {note}")
        for problem in course.problems:
            remark("warning", f"{course.name}: {problem}")
    for file in (file for path in written for file in chosen.files_of(path)):
        print(shown(f"Wrote {file}"))
    return 0
