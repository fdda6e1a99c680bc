"""Find the fastest line round a track or through gates, and its lap time.

--out writes a track's line in the seven columns of TUMFTM's optimiser and the F1TENTH gym, and a
drone's as a trajectory. A limit that you leave out is that of a car that suits the road's width, or
of a racing drone. The limits are printed with the result.
"""

import argparse
import dataclasses
from typing import Any

import numpy as np

from track_gen import io
from track_gen._src.cli.file_options import (
    add_knob,
    add_reading,
    export_options,
    read_courses,
    remark,
    shown,
)
from track_gen._src.cli.options import add_force, add_json
from track_gen._src.cli.output import print_json
from track_gen._src.cli.settings_options import add_venue, venue_of
from track_gen._src.io.errors import blamed_on
from track_gen._src.io.read.recognise import check_complete
from track_gen._src.io.write.flight_lines import flown
from track_gen._src.io.write.racelines import check_line, solved
from track_gen.raceline import CarLimits, DroneLimits, RacingLine

_FORMAT = io.FORMATS["raceline"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    parser.add_argument(
        "--out", metavar="PATH", help="the file to write; a folder for several tracks"
    )
    add_force(parser)
    add_json(parser)
    add_venue(parser, "for a drone's line to stay in (default: an npz file's own)")
    cars, drones = (_FORMAT.option_names(kind) for kind in ("tracks", "gates"))
    groups = {
        "limits": [name for name in cars if name in drones],
        "on a track": [name for name in cars if name not in drones],
        "through gates": [name for name in drones if name not in cars],
    }
    for title, names in groups.items():
        group = parser.add_argument_group(title)
        for name in names:
            add_knob(group, io.ExportOptions.declared()[name])


def run(arguments: argparse.Namespace) -> int:
    given, courses = export_options(arguments), read_courses(arguments)
    if venue := venue_of(arguments):
        if any(isinstance(course, io.Road) for course in courses):
            raise io.FileError("--venue is for gates: a track's line stays within its borders")
        courses = [dataclasses.replace(course, venue=venue) for course in courses]
    for course in courses:
        check_complete(course)
    records = [_record(course, given) for course in courses]
    if arguments.out is not None:
        options = {"force": arguments.force, "keep_invalid": True} | given
        paths = io.save(courses, arguments.out, _FORMAT.name, **options)
        records = [record | {"out": str(path)} for record, path in zip(records, paths, strict=True)]
    for course in courses:
        if not course.has_width:
            remark("warning", f"{course.name}: {course.notes[0]}")
        for problem in course.problems:
            remark("warning", f"{course.name}: {problem}")
    if arguments.json:
        print_json(records[0] if len(records) == 1 else records)
    else:
        for record in records:
            _print(record)
    return 0


def _record(course: io.Road | io.GateCourse, given: dict[str, Any]) -> dict[str, Any]:
    options = _FORMAT.options_for("tracks" if isinstance(course, io.Road) else "gates", given)
    line: RacingLine
    limits: CarLimits | DroneLimits
    with blamed_on(course.path or course.name):
        if isinstance(course, io.Road):
            line, limits = found = solved(course, options)
            check_line(course, found)
        else:
            line, limits = flown(course, options)
    speeds = line.speed.numpy()
    return {
        "name": course.name,
        "lap_time": float(line.lap_time.numpy()[0]),
        "length": float(line.length.numpy()[0]),
        "min_speed": float(np.nanmin(speeds)),
        "max_speed": float(np.nanmax(speeds)),
        "limits": dataclasses.asdict(limits),
    }


def _print(record: dict[str, Any]) -> None:
    declared = io.ExportOptions.declared()
    limits = (
        f"{n} {v:.4g} {declared[n].unit}".strip()
        for n, v in record["limits"].items()
        if v or n == "margin"
    )
    print(shown(record["name"]))
    print(f"  lap time   {record['lap_time']:.2f} s")
    print(f"  length     {record['length']:.6g} m")
    print(f"  speed      {record['min_speed']:.3g} to {record['max_speed']:.3g} m/s")
    print(f"  limits     {', '.join(limits)}")
    if "out" in record:
        print(shown(f"Wrote {record['out']}"))
