"""Centerlines, racelines, border pairs and cones in delimited text."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.core.files.table import METRES, RADIANS, Row, Table, Vocabulary, parse_table
from track_gen._src.core.files.text import plain_name, to_number
from track_gen._src.io.courses.cones import ConeLayout, Points, road_from_cones
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import road_from_line
from track_gen._src.io.courses.survey import road_from_pairs
from track_gen._src.io.lines import Array
from track_gen._src.io.read.geo import road_from_degrees

# Comments that we write above a centerline's header.
IS_CENTER = "TrackGen: this line is the centerline even where the two widths differ"
IS_NARROWED = "TrackGen: the widths are narrowed to pass obstacles"
IS_OPEN = "TrackGen: this road is open, so do not join its ends"

_MOST_QUOTED = 8
_STEEPEST_BANK = math.radians(70)

PAIR_COLUMNS = [f"{side}_bound_{axis}" for side in ("right", "left") for axis in "xyz"]
_PAIR_NAMES = "{0}bound{1} {0}{1} {1}{0} {0}border{1} {0}boundary{1} {0}edge{1}"
_AXIS_NAMES = {
    "x": "x east easting",
    "y": "y north northing",
    "z": "z h ele elevation alt altitude height",
}
_DEGREES = {unit: math.degrees(size) for unit, size in RADIANS.items()}
_COLUMNS = Vocabulary(
    aliases={
        "x": "posx positionx xpos xref east easting utmx",
        "y": "posy positiony ypos yref north northing utmy",
        "z": "posz positionz zpos zref ele elevation alt altitude height",
        "right": "wtrright wright rightwidth widthright wr",
        "left": "wtrleft wleft leftwidth widthleft wl",
        "width": "wtr w totalwidth trackwidth",
        "bank": "banking bankangle bankingangle",
        "lat": "latitude",
        "lon": "lng long longitude",
        "tag": "conetype type color colour class",
        "direction": "yaw",
        "psi": "",
        **{
            f"{side}bound{axis}": " ".join(_PAIR_NAMES.format(side, name) for name in names.split())
            for side in ("left", "right")
            for axis, names in _AXIS_NAMES.items()
        },
    },
    units={
        **dict.fromkeys(["x", "y", "z", "right", "left", "width"], METRES),
        **dict.fromkeys(["direction", "psi", "bank"], RADIANS),
        **dict.fromkeys(map(plain_name, PAIR_COLUMNS), METRES),
        **dict.fromkeys(["lat", "lon"], _DEGREES),
    },
    needs=[
        {"x", "y"},
        {"lat", "lon"},
        {"leftboundx", "leftboundy"},
        {"rightboundx", "rightboundy"},
    ],
)
_COLUMNS_BY_COUNT = {
    2: "x y",
    3: "x y width",
    4: "x y right left",
    5: "x y z right left",
    7: "s x y psi kappa vx ax",
}
_TAGS = {
    **dict.fromkeys(["blue", "left"], "left"),
    **dict.fromkeys(["yellow", "right"], "right"),
    **dict.fromkeys(["bigorange", "orangebig", "largeorange"], "orange"),
    **dict.fromkeys(["orange", "smallorange", "orangesmall"], "small"),
    **dict.fromkeys(["unknown", "midpoint"], "other"),
    "carstart": "start",
}


def read_csv(text: str, request: Request) -> Road:
    table = _named_columns(text)
    if not ({"x", "y"} <= table.columns.keys() or {"lat", "lon"} <= table.columns.keys()):
        if table.header:
            return _border_pairs(table, request, IS_OPEN in text)
    of_cones = any("variance" in name.lower() for name in table.unused)
    if "tag" in table.columns:
        is_tagged = any(plain_name(word) in _TAGS for word in table.words("tag"))
        if is_tagged or of_cones or not table.header:
            return _cones(table, request)
    elif of_cones and "direction" in table.columns:
        raise Fault("has the columns of a cone file, but no tag column for their colours")
    widths, bank, notes = _widths(table), _bank(table), []
    if "tag" in table.columns and widths is None:
        notes.append("read the rows as one line, as its tag column names no cone colour")
    if "x" in table.columns and "y" in table.columns:
        line = _positions(table, "x", "y")
        road = road_from_line(
            line,
            widths,
            request,
            bank=bank,
            file_lines=table.lines(),
            is_center=IS_CENTER in text,
            says_open=IS_OPEN in text,
            is_measured=IS_CENTER not in text,
        )
    else:
        places = _positions(table, "lon", "lat")
        road = road_from_degrees(places, request, widths, table.lines(), bank=bank)
    if "psi" in table.columns and widths is None:
        return replace(road, format="raceline")
    notes += _left_out(table, lambda role: "bound" not in role)
    if "width" in table.columns and not table.header:
        notes.append("took the third column for the width; if it is the height, add a header x,y,z")
    kind = "xy" if widths is None else "centerline" if bank is None else "banked"
    return replace(road, format=kind, notes=(*road.notes, *notes))


def _border_pairs(table: Table, request: Request, says_open: bool) -> Road:
    has_heights = any(role.endswith("boundz") for role in table.columns)
    names = [name for name in PAIR_COLUMNS if has_heights or not name.endswith("z")]
    if missing := [name for name in names if plain_name(name) not in table.columns]:
        line = table.header and table.header.line
        raise Fault(f"has columns of border pairs, but not {', '.join(missing)}", line)
    # Messages name a column as the format does.
    named = replace(table, columns={name: table.columns[plain_name(name)] for name in names})
    right, left = (
        np.pad(side, ((0, 0), (0, 3 - side.shape[1])))
        for side in np.hsplit(named.numbers(*names), 2)
    )
    road = road_from_pairs(left, right, request, table.lines(), says_open)
    notes = _left_out(table, lambda role: "bound" in role)
    return replace(road, format="borders", notes=(*road.notes, *notes))


def _left_out(table: Table, is_read: Callable[[str], bool]) -> list[str]:
    read = {role: column for role, column in table.columns.items() if is_read(role)}
    unused = replace(table, columns=read).unused
    return [f"left out the columns {_quoted(unused)[1:-1]}"] * bool(unused)


def _quoted(cells: list[str]) -> str:
    """The first few, each whole unless it is very long."""
    shown = [repr(cell if len(cell) <= 40 else f"{cell[:37]}...") for cell in cells[:_MOST_QUOTED]]
    return f"[{', '.join(shown)}{', ...' * (len(cells) > _MOST_QUOTED)}]"


def _named_columns(text: str) -> Table:
    if text.count("\n") > 4 * LIMITS["points"]:
        check_limit("points", text.count("\n"))
    table = parse_table(text, _COLUMNS)
    check_limit("points", len(table.rows))
    return table if table.header else _named_by_count(table.rows)


def _named_by_count(rows: list[Row]) -> Table:
    """Without a header, the number of columns says what they are."""
    first = next((k for k, row in enumerate(rows[:200]) if row.is_data), None)
    if first is None:
        raise Fault(
            "is not a track file: there are no rows of numbers, and it is not one of the YAML, "
            "TOML, GeoJSON, GPX or npz formats"
        )
    margin = min(next((i for i, cell in enumerate(c) if cell), 0) for _, c in rows[first:])
    rows = [Row(line, cells[margin:]) for line, cells in rows]
    above, rows = rows[first - 1] if first else None, rows[first:]
    count, tagged = len(rows[0].cells), to_number(rows[0].cells[0]) is None
    wanted = "name them in a header, such as x_m,y_m,w_tr_right_m,w_tr_left_m"
    if count == 6:
        wanted += f", or {','.join(PAIR_COLUMNS)}"
    if above and len(above.cells) == count > 2:
        raise Fault(f"no column is named x and y in {_quoted(above.cells)}: {wanted}", above.line)
    if above and above.numbers and len(above.cells) == count:
        raise Fault(f"expected {count} numbers; got {_quoted(above.cells)}", above.line)
    if margin and not tagged and count == 6:
        raise Fault("its first column is empty, where a cone's tag must stand", rows[0].line)
    if not tagged and count not in _COLUMNS_BY_COUNT:
        raise Fault(f"cannot tell what {count} columns mean: {wanted}", rows[0].line)
    for line, cells in rows:
        if len(cells) != count:
            raise Fault(f"has {len(cells)} values, but line {rows[0].line} has {count}", line)
    roles = ("tag x y direction" if tagged else _COLUMNS_BY_COUNT[count]).split()[:count]
    return Table(rows, columns={role: (i, 1.0) for i, role in enumerate(roles)})


def _positions(table: Table, *plan: str) -> Array:
    if "z" in table.columns:
        return table.numbers(*plan, "z")
    return np.pad(table.numbers(*plan), ((0, 0), (0, 1)))


def _widths(table: Table) -> Array | None:
    """To the left and the right."""
    sides = [side for side in ("left", "right") if side in table.columns]
    if len(sides) == 1:
        raise Fault(f"has a column for the width to the {sides[0]}, but none for the other side")
    if not sides and "width" not in table.columns:
        return None
    widths = table.numbers(*sides) if sides else np.tile(table.numbers("width") / 2, 2)
    if not table.header and "z" in table.columns:
        _refuse_unnamed_bank(table)
    if (bad := (widths < 0).any(1) | (widths.sum(1) <= 0)).any():
        line, cells = table.rows[int(bad.argmax())]
        hint = "" if table.header else ". If that column is no width, add a header such as x,y,z"
        raise Fault(f"a width must be above 0; got the row {_quoted(cells)}{hint}", line)
    return widths


def _refuse_unnamed_bank(table: Table) -> None:
    """Five columns are as often two widths and a bank as a height and two widths."""
    third, fourth, last = table.numbers("z", "right", "left").T
    is_slight = np.abs(last).max() < min(_STEEPEST_BANK, np.median(fourth) / 2)
    could_be_widths = min(third.min(), fourth.min()) > 0 and np.median(third / fourth) < 4
    if could_be_widths and (is_slight or last.min() < 0):
        raise Fault(
            f"has no header, and its last column, from {last.min():.4g} to {last.max():.4g}, looks "
            "more like a bank angle than a width: add the header x_m,y_m,w_tr_right_m,w_tr_left_m,"
            "banking_rad (or banking_deg), or else x_m,y_m,z_m,w_tr_right_m,w_tr_left_m",
            table.rows[0].line,
        )


def _bank(table: Table) -> Array | None:
    if "bank" not in table.columns:
        return None
    bank = table.numbers("bank")[:, 0]
    if (bad := np.abs(bank) > _STEEPEST_BANK).any():
        k, most = int(bad.argmax()), _STEEPEST_BANK
        raise Fault(
            f"banking must be within ±{most:.2f} rad ({math.degrees(most):.0f} degrees); got "
            f"{table.words('bank')[k]!r:.40}. Name a column of degrees banking_deg",
            table.rows[k].line,
        )
    return bank


def _cones(table: Table, request: Request) -> Road:
    if not {"x", "y"} <= table.columns.keys():
        raise Fault("cones need the columns tag, x and y")
    groups: dict[str, Points] = {group: [] for group in _TAGS.values()}
    for row, tag, cone in zip(
        table.rows, table.words("tag"), _positions(table, "x", "y").tolist(), strict=True
    ):
        if (group := _TAGS.get(plain_name(tag))) is None:
            allowed = "blue, yellow, orange, big_orange, car_start or unknown"
            found = f"got {tag!r:.60}" if tag else "it is empty"
            rule = "the tag must be" if table.header else "a row must start with a number or"
            raise Fault(f"{rule} {allowed}; {found}", row.line)
        if group == "start":
            only = replace(table, rows=[row])
            cone[2] = only.numbers("direction")[0, 0] if "direction" in table.columns else 0.0
        groups[group].append(cone)
    start = groups["start"][0] if groups["start"] else None
    sides = groups["left"], groups["right"], groups["orange"]
    layout = ConeLayout(*sides, start, others=len(groups["other"]), small_orange=groups["small"])
    road = road_from_cones(layout, request)
    return replace(road, format="eufs" if table.header or start else "fsds")
