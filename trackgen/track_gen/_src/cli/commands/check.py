"""Say what a track file holds, and what is wrong with it.

Exits with 1 if there is a problem, and with 2 if a file cannot be read. --json prints an object
for one track, and a list of them for several.
"""

import argparse
import dataclasses
from typing import Any

import numpy as np

from track_gen import io
from track_gen._src.cli.file_options import add_reading, read_courses, shown
from track_gen._src.cli.options import add_json
from track_gen._src.cli.output import print_json

_DIRECTIONS = {1: "counter-clockwise", -1: "clockwise", 0: "none"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    parser.add_argument("--rules", choices=list(io.RULES), help="also check these layout rules")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    records = []
    for course in read_courses(arguments):
        problems = [
            *course.problems,
            *(io.breaches(course, arguments.rules) if arguments.rules else ()),
        ]
        records.append(record := _record(course, problems))
        if not arguments.json:
            _print(record, problems)
    if arguments.json:
        print_json(records[0] if len(records) == 1 else records)
    return int(any(record["problems"] for record in records))


def _record(course: io.Road | io.GateCourse, problems: list[io.Problem]) -> dict[str, Any]:
    measurable = course.has_width and len(course.points) > 1 and 0 < course.length < np.inf
    return {
        "file": str(course.path),
        "name": course.name,
        "format": course.format,
        "kind": "track" if isinstance(course, io.Road) else "gates",
        "points": len(course.points),
        "length": round(course.length, 6),
        "min_width": round(course.min_width, 6) if measurable else None,
        "direction": _DIRECTIONS[course.winding],
        "offset": course.offset,
        "valid": course.valid,
        "problems": [dataclasses.asdict(problem) for problem in problems],
        "notes": course.notes,
    }


def _print(record: dict[str, Any], problems: list[io.Problem]) -> None:
    within = f" [{record['name']}]" * (record["format"] in ("npz", "f1tenth"))
    width = "not given" if record["min_width"] is None else f"{record['min_width']:.4g} m"
    rows = [
        ("format", record["format"]),
        ("length", f"{record['length']:.6g} m"),
        ("min_width", width),
        ("direction", record["direction"]),
        *[("gates", record["points"])] * (record["kind"] == "gates"),
        *(("note", note) for note in record["notes"]),
        ("problems", len(problems) or "none"),
        *(("", f"- {problem}") for problem in problems),
    ]
    print(shown(record["file"] + within))
    for name, value in rows:
        print(shown(f"  {name:<10} {value}"))
