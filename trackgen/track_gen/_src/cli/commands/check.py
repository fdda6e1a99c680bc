"""Say what a track file holds, and what is wrong with it.

Exits with 1 if there is a problem, and with 2 if a file cannot be read. --json prints an object
for one track, and a list of them for several.
"""

import argparse
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from track_gen import io
from track_gen._src.cli.file_options import add_reading, read_courses, shown
from track_gen._src.cli.options import add_json
from track_gen._src.cli.output import print_json
from track_gen._src.io import lines
from track_gen._src.io.write.shapes import is_banked

_SLIGHT_LEANING = 0.01  # rad²: a bank of 3 degrees through a turn of 11
_MOSTLY = 2 / 3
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
    is_open = isinstance(course, io.Road) and not course.closed
    return {
        "file": str(course.path),
        "name": course.name,
        "format": course.format,
        "kind": "track" if isinstance(course, io.Road) else "gates",
        "points": len(course.points),
        "length": round(course.length, 6),
        "min_width": round(course.min_width, 6) if measurable else None,
        "direction": "start to finish" if is_open else _DIRECTIONS[course.winding],
        **(_relief(course) if isinstance(course, io.Road) else {}),
        "offset": course.offset,
        "valid": course.valid,
        "problems": [dataclasses.asdict(problem) for problem in problems],
        "notes": course.notes,
    }


def _relief(road: io.Road) -> dict[str, Any]:
    def most(values: Any) -> float:
        return round(float(np.abs(np.nan_to_num(values)).max(initial=0.0)), 6)

    return {
        "closed": road.closed,
        "height_range": most(road.center[:, 2] - road.center[:, 2].min(initial=np.inf)),
        "max_grade": most(road.grade),
        "max_bank": most(road.bank),
        "adverse_bank": round(_adverse_share(road), 6),
        "max_twist": most(road.twist),
        "bridges": [dataclasses.asdict(bridge) for bridge in road.bridges],
    }


def _adverse_share(road: io.Road) -> float:
    """Of the banking, weighted by how far the road turns, the share that leans out of the turn."""
    if not (is_banked(road) and 0 < road.length < np.inf):
        return 0.0
    blur = road.width * len(road.center) / road.length  # the wobbles of a line are no turns
    leaning = lines.smoothed(lines.turns(road.center, road.closed), blur, road.closed) * road.bank
    return float(leaning.clip(0).sum() / max(np.abs(leaning).sum(), _SLIGHT_LEANING))


def _relief_rows(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if height := record.get("height_range"):
        yield "height", f"{height:.4g} m from low to high, grade up to {record['max_grade']:.1%}"
    if record.get("max_bank"):
        bank, twist = np.degrees([record["max_bank"], record["max_twist"]])
        yield "bank", f"up to {bank:.3g} degrees, twist up to {twist:.2g} degrees per metre"
    if (share := record.get("adverse_bank", 0.0)) > _MOSTLY:
        yield (
            "",
            (
                f"{share:.0%} of it is adverse, and leans out of the turns. If that is not meant, "
                "reverse its sign: a positive angle raises the left side"
            ),
        )
    for bridge in record.get("bridges", ()):
        place = "at ({:z.1f}, {:z.1f})".format(*bridge["position"])
        angle = np.degrees(bridge["angle"])
        yield "bridge", f"{place}, {bridge['headroom']:.3g} m of headroom, {angle:.0f} degrees"


def _print(record: dict[str, Any], problems: list[io.Problem]) -> None:
    within = f" [{record['name']}]" * (record["format"] in ("npz", "f1tenth"))
    width = "not given" if record["min_width"] is None else f"{record['min_width']:.4g} m"
    rows = [
        ("format", record["format"]),
        ("length", f"{record['length']:.6g} m"),
        ("min_width", width),
        ("direction", record["direction"]),
        *_relief_rows(record),
        *[("gates", record["points"])] * (record["kind"] == "gates"),
        *(("note", note) for note in record["notes"]),
        ("problems", len(problems) or "none"),
        *(("", f"- {problem}") for problem in problems),
    ]
    print(shown(record["file"] + within))
    for name, value in rows:
        print(shown(f"  {name:<10} {value}"))
