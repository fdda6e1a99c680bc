"""Roads from an occupancy map: each ring of free space, with what stands on it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault, check_limit
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import Node, parse_yaml
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import road_along
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.inspection import inspected
from track_gen._src.io.courses.obstacles import boxes_over
from track_gen._src.io.courses.records import Road, offset_for
from track_gen._src.io.lines import Array
from track_gen._src.io.read.maps.lap_road import plan_of
from track_gen._src.io.read.maps.laps import Lap, Sheet, Survey, survey
from track_gen._src.io.read.maps.picture import picture_of
from track_gen._src.io.read.maps.walls import WALL, Walls, traced, without_unknown
from track_gen._src.io.read.tables import IS_NARROWED, read_csv

_CAR_WIDTH = 0.31  # of the F1TENTH gym's
_NOISY = 1 / 800  # specks in a free pixel; among more, no line is left to drive
_MOST_NAMED = 3


def read_map(root: Node, path: Path, request: Request) -> list[Road]:
    """One for each ring, longest first."""
    grey, origin, turn = picture_of(root, path)
    resolution = float(lines.norm(turn[0]))
    walls, found, notes = _surveyed(grey, _CAR_WIDTH / resolution)

    def in_metres(pixels: Array) -> Array:
        return np.asarray(pixels @ turn + origin)

    for what, places in [
        ("closed {} short cut(s), near", found.short_cuts),
        ("left out {} loop(s) off the lap, round", found.branches),
    ]:
        named = ", ".join("({:.1f}, {:.1f})".format(*in_metres(p)) for p in places[:_MOST_NAMED])
        notes += [f"{what.format(len(places))} {named}"] * bool(places)
    name, guide, roads = path.stem.removesuffix("_map"), _centerline_beside(path), []
    for number, lap in enumerate(found.laps, 1):
        road = inspected(_road(lap, walls, in_metres, resolution, guide))
        road = _with_junctions(road, lap, found, in_metres, resolution)
        which = [f"ring {number} of the map's {len(found.laps)}"] * (len(found.laps) > 1)
        own_name = name if number == 1 else f"{name}_{number}"
        roads.append(
            replace(road, format="f1tenth", name=own_name, notes=(*road.notes, *which, *notes))
        )
    return roads


def is_obstructed(path: Path) -> bool:
    """Whether this map shows something on the road of the centerline beside it.

    Where we narrowed that road to pass obstacles, only the map still has them.
    """
    if (road := _centerline_beside(path)) is None or not road.valid:
        return False
    try:
        grey, origin, turn = picture_of(parse_yaml(read_text(path)), path)
    except Fault:
        return False  # then the centerline is all that there is
    if IS_NARROWED in read_text(_centerline_path(path)):
        return True
    # A centerline's widths are round figures, so the walls may stand a little within them.
    near = [
        road.center + 0.8 * (side - road.center) + road.shift for side in (road.left, road.right)
    ]
    sides = [(side[:, :2] - origin) @ np.linalg.inv(turn) for side in near]
    rows, columns = np.nonzero(_faces(grey))
    inside = [
        shapely.contains_xy(shapely.Polygon(side), columns + 0.5, rows + 0.5) for side in sides
    ]
    return bool((inside[0] != inside[1]).any())


def _faces(grey: Array) -> Array:
    """The dark pixels that have a free one to their right."""
    dark = grey <= WALL
    return np.asarray(dark[:, :-1] > dark[:, 1:])


def _surveyed(grey: Array, car: float) -> tuple[Walls, Survey, list[str]]:
    """Tries the strictest reading of the picture first."""
    known, blocked = without_unknown(grey), None
    for picture in [grey] if known is None else [known, grey]:
        walls, sheet = traced(picture), Sheet(picture > WALL, car)
        specks = int(walls.specks.sum())
        readings = [(walls, list[str]())] * (specks <= max(_NOISY * int(sheet.free.sum()), 20))
        if specks:
            note = f"took {specks:,} specks of a few pixels for noise, not for obstacles"
            readings.append((walls.without(walls.specks), [note]))
        for walls, notes in readings:
            found = survey(walls.free_space(), sheet)
            if found.laps and all(lap.is_passable for lap in found.laps):
                return walls, found, notes
            blocked = blocked or ((walls, found, notes) if found.laps else None)
        if blocked:
            return blocked
    raise Fault(
        f"its image has no closed road: free space must form a ring round some wall (grey {WALL} "
        "or darker), and no wall may cross it. If its walls are white, set negate: 1"
    )


def _road(
    lap: Lap,
    walls: Walls,
    in_metres: Callable[[Array], Array],
    resolution: float,
    guide: Road | None,
) -> Road:
    plan = plan_of(lap)
    offset = offset_for(in_metres(plan.outer))

    def placed(pixels: Array) -> Array:
        return np.asarray(in_metres(pixels) - offset)

    center, left, right = (np.pad(placed(line), ((0, 0), (0, 1))) for line in plan[:3])
    start = np.zeros(3)
    notes = ["a map has no direction or start: took counter-clockwise, from nearest the origin"]
    if guide is not None:
        apart = lines.nearest(center, guide.center + guide.shift - [*offset, 0.0])[1]
        if np.median(apart) < lap.strip.width * resolution:  # and not on another ring
            start = guide.center[0] + guide.shift
            notes = ["took direction and start from the centerline"]
            if guide.winding < 0:
                center, left, right = center[::-1], right[::-1], left[::-1]
    road = road_along(center, left, right, start - [*offset, 0.0], offset)

    shapes = walls.shapes(np.flatnonzero(plan.loose))
    shapes = shapes[shapely.intersects(shapely.Polygon(plan.outer, [plan.inner]), shapes)]
    boxes = boxes_over(list(shapely.transform(shapes, placed)), road.width / 4, resolution)
    check_limit("obstacles", len(boxes))
    notes += [f"the centerline goes round {len(shapes)} obstacle(s) on the road"] * bool(len(boxes))
    return replace(road, obstacles=boxes, notes=tuple(notes))


def _with_junctions(
    road: Road, lap: Lap, found: Survey, in_metres: Callable[[Array], Array], resolution: float
) -> Road:
    """With the problems that only the free space shows."""
    strip = lap.strip
    places = [
        ("crossing", "the road crosses itself or forks", place)
        for place in found.crossings
        if lines.norm(strip.middle - place).min() < strip.width
    ]
    if not lap.is_passable:
        gap, car = resolution * strip.rungs.min(), resolution * lap.sheet.passage(strip.width)
        message = f"the widest way on is {gap:.2g} m, and a car needs {car:.2g} m"
        places.append(("blocked", message, strip.middle[strip.rungs.argmin()]))
    problems = []
    for kind, message, pixel in places:
        place = in_metres(pixel) - road.offset
        index = int(lines.norm(road.center[:, :2] - place).argmin())
        problems.append(road.problem_at(kind, message, index, place))
    return replace(road, problems=tuple(problems) or road.problems)


def _centerline_path(path: Path) -> Path:
    return path.with_name(f"{path.stem.removesuffix('_map')}_centerline.csv")


def _centerline_beside(path: Path) -> Road | None:
    try:
        return read_csv(read_text(_centerline_path(path)), Request(close=True))
    except Fault:
        return None
