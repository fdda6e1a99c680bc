"""A road from a line and its widths, and what can be wrong with a road."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Problem, Road, offset_for
from track_gen._src.io.lines import Array

_WIDTHS_IN_A_LAP = 450  # of a real circuit
_WIDEST_GUESS = 15.0
_MOST_HALVINGS = 8
_OF_THE_WIDTH = ("overlap", "astray")
_MOST_ADDED_POINTS = 20_000
_LONGEST_LOOP = 16  # half-widths of centerline; a longer one is two stretches that overlap
_MOST_REPORTED = 20


@dataclass(frozen=True)
class Request:
    """What the caller says about the file."""

    width: float | None = None
    close: bool = False


def road_from_line(
    line: Array,
    widths: Array | None,
    request: Request,
    *,
    file_lines: list[int] | None = None,
    repeats_start: bool = False,
    is_center: bool = False,
) -> Road:
    """`widths` are to the left and right of `line`.

    `repeats_start` is for formats in which a closed line ends on its first point.
    `is_center` keeps `line` as the centerline, which otherwise runs midway between the borders.
    """
    offset = offset_for(line)
    line = line - [*offset, 0.0]
    tolerance = max(1e-3 * float(lines.steps(line).mean()), 1e-9)
    kept = lines.distinct(line, tolerance)
    if len(kept) < 3:
        raise Fault(f"a track needs at least 3 different points; got {len(kept)}")
    closed = lines.norm(line[-1] - line[0]) <= tolerance
    line, steps = line[kept], lines.steps(line[kept])
    longest = 0.0 if repeats_start else 1.5 * steps[:-1].max()
    is_open = not closed and steps[-1] > max(2.5 * np.median(steps[:-1]), longest)

    numbers = None if file_lines is None else np.array(file_lines)[kept]

    def road_of(widths: Array, mitred: bool) -> Road:
        road, last = _widened(line, widths, mitred, is_center, offset, numbers)
        return inspected(road, request, (float(steps[-1]), last) if is_open else None)

    if widths is not None:
        return road_of(widths[kept], False)
    if request.width:
        return road_of(np.full((len(line), 2), request.width / 2), True)
    # A guess must never be the cause of a problem, so it narrows until the line has room for it.
    lap = float(steps.sum())
    guess = min(lap / _WIDTHS_IN_A_LAP, max(_WIDEST_GUESS, 3e-4 * lap))
    for halvings in range(_MOST_HALVINGS + 1):
        road = road_of(np.full((len(line), 2), guess / 2 / 2**halvings), True)
        problems = tuple(p for p in road.problems if p.kind not in _OF_THE_WIDTH)
        if problems or road.valid:
            break
    return replace(road, has_width=False, problems=problems)


def _widened(
    line: Array,
    widths: Array,
    mitred: bool,
    is_center: bool,
    offset: tuple[float, float],
    file_lines: Array | None,
) -> tuple[Road, int]:
    """The road, and which of its points the last one of `line` has become."""
    steps = lines.steps(line)
    check_proportions(float(np.median(widths.sum(1))), float(steps.sum()))
    source, share = _subdivided(steps, widths.sum(1))
    line, widths = (v[source] + (lines.following(v) - v)[source] * share for v in (line, widths))
    reach = widths
    if mitred:  # a drawn line has real corners, where the road would otherwise be pinched
        reach = widths / np.maximum(np.cos(lines.turns(line) / 2), 0.7)[:, None]
    normals = lines.normals(line)
    left, right = line + normals * reach[:, :1], line - normals * reach[:, 1:]
    center, half_width = (left + right) / 2, widths.mean(1)
    if is_center:
        center = line
    elif (widths[:, 0] != widths[:, 1]).any():  # then the middle too can loop inside a corner
        center, _ = trimmed(center, line, half_width)
    (left, cut_left), (right, cut_right) = (trimmed(b, line, half_width) for b in (left, right))
    cuts = cut_left + cut_right
    road = Road(
        center=center,
        left=left,
        right=right,
        half_width=half_width,
        offset=offset,
        _drawn=(line, reach),
        notes=(f"trimmed {cuts} loop(s) where a corner is tighter than the road is wide",)
        * bool(cuts),
        _file_lines=None if file_lines is None else file_lines[source],
    )
    return road, int(np.searchsorted(source, len(steps) - 1))


def check_proportions(width: float, lap: float) -> None:
    if not lap * 1e-6 <= width <= lap / 3:
        raise Fault(
            f"a road {width:.4g} m wide cannot make a lap of {lap:.4g} m: are all its columns "
            "in metres, and under the right names?"
        )


def inspected(road: Road, request: Request, gap: tuple[float, int] | None) -> Road:
    """`road` with its problems. `gap` is the size of an opening, and the point before it."""
    if gap and not request.close:
        message = f"the road is open: there is a gap of {gap[0]:.{1 if gap[0] > 9 else 2}f} m"
        return replace(road, problems=(road.problem_at("open", message, gap[1]),))
    notes = (f"closed a gap of {gap[0]:.1f} m with a straight",) if gap else ()
    return replace(road, problems=_overlaps(road), notes=road.notes + notes)


def _overlaps(road: Road) -> tuple[Problem, ...]:
    """One problem for each place; a crossing also makes the borders cross four times."""
    reversals = np.flatnonzero(np.abs(lines.turns(road.center)) > np.radians(160))
    overlap = "overlap", "the road overlaps itself"
    found = [
        ("crossing", "the road crosses itself", lines.crossings(road.center)),
        ("reversal", "the road doubles back", (reversals, reversals, road.center[reversals])),
        (*overlap, lines.crossings(road.left)),
        (*overlap, lines.crossings(road.right)),
        (*overlap, lines.crossings(road.left, road.right)),
    ]
    problems: list[Problem] = []
    taken: list[Array] = []
    apart = 4 * road.width
    for kind, message, (edges, _, places) in found:
        fresh = np.ones(len(edges), bool)
        for place in taken:
            fresh &= lines.norm(places - place) > apart
        while fresh.any() and len(problems) < _MOST_REPORTED:
            k = int(fresh.argmax())
            problems.append(road.problem_at(kind, message, edges[k], places[k]))
            taken.append(places[k])
            fresh &= lines.norm(places - places[k]) > apart
    return tuple(problems) or astray(road)


def astray(road: Road) -> tuple[Problem, ...]:
    """The first place where the centerline is not between the borders, if there is one."""
    sides = [shapely.Polygon(side[:, :2]) for side in (road.left, road.right)]
    in_left, in_right = (shapely.contains_xy(side, *road.center.T[:2]) for side in sides)
    edges = [lines.crossings(road.center, side)[0] for side in (road.left, road.right)]
    off = np.concatenate([np.flatnonzero(in_left == in_right), *edges])
    if not len(off):
        return ()
    return (road.problem_at("astray", "the centerline is not between the borders", off.min()),)


def _subdivided(steps: Array, widths: Array) -> tuple[Array, Array]:
    """Splits edges much longer than the road is wide: each new point's edge, and share of it."""
    size = np.maximum(np.maximum(widths, lines.following(widths)), steps.sum() / _MOST_ADDED_POINTS)
    parts = np.where(steps > 1.5 * size, np.ceil(steps / size), 1).astype(int)
    source = np.repeat(np.arange(len(steps)), parts)
    within = np.arange(len(source)) - (np.cumsum(parts) - parts)[source]
    return source, (within / parts[source])[:, None]


def trimmed(border: Array, line: Array, half_width: Array) -> tuple[Array, int]:
    """Cuts off the loops in which a border runs backwards, inside corners that are too tight."""
    n, at = len(line), lines.stations(line)
    i, j, places = lines.crossings(border)
    span = at[j + 1] - at[i]
    wraps = span > at[-1] / 2
    first, last = np.where(wraps, j, i), np.where(wraps, i + n, j)
    span = np.where(wraps, at[-1] - at[j] + at[i + 1], span)
    backwards = lines.dot(lines.following(border) - border, lines.following(line) - line) <= 0
    total = np.concatenate([[0], np.cumsum(np.tile(backwards, 2))])
    is_loop = (total[last + 1] > total[first]) & (span < _LONGEST_LOOP * half_width[first])

    mended, done, cuts = border.copy(), np.zeros(n, bool), 0
    for k in np.flatnonzero(is_loop)[np.argsort(-span[is_loop], kind="stable")]:
        inside = np.arange(first[k] + 1, last[k] + 1) % n
        if done[inside[0]] or done[inside[-1]]:
            continue
        # The points close up on both sides of the corner, so that no edge has zero length.
        shares = (np.arange(len(inside)) - len(inside) // 2)[:, None] / (2 * len(inside))
        corner, ends = places[k, :2], border[[first[k], (last[k] + 1) % n], :2]
        mended[inside, :2] = corner + np.abs(shares) * (np.where(shares < 0, *ends) - corner)
        done[inside], cuts = True, cuts + 1
    return mended, cuts
