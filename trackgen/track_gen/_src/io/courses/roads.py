"""A road from a line and its widths."""

from dataclasses import replace

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.blunders import spaced_out
from track_gen._src.io.courses.bridging import bridged
from track_gen._src.io.courses.ends import Request, ends_of
from track_gen._src.io.courses.gaps import with_gaps
from track_gen._src.io.courses.measured import Mended, is_dense, is_noisy, mended
from track_gen._src.io.courses.records import Road, offset_for
from track_gen._src.io.lines import Array

_WIDTHS_IN_A_LAP = 450  # of a real circuit
_WIDEST_GUESS = 15.0
_MOST_HALVINGS = 8
_OF_THE_WIDTH = ("overlap", "astray")
_MOST_ADDED_POINTS = 20_000
_LONGEST_LOOP = 16  # half-widths of centerline; a longer one is two stretches that overlap


def road_from_line(
    line: Array,
    widths: Array | None,
    request: Request,
    *,
    bank: Array | None = None,
    file_lines: list[int] | None = None,
    repeats_start: bool = False,
    is_center: bool = False,
    says_open: bool = False,
    is_measured: bool = False,
) -> Road:
    """`widths` are to the left and right of `line`, in plan, and `bank` raises the left.

    `repeats_start` is for formats in which a closed line ends on its first point.
    `is_center` keeps `line` as the centerline, which otherwise runs midway between the borders.
    `is_measured` is for formats that may hold noise, blunders and gaps.
    """
    offset = offset_for(line)
    line = line - [*offset, 0.0]
    tolerance = max(1e-3 * float(lines.steps(line).mean()), 1e-9)
    kept = lines.distinct(line, tolerance)
    if len(kept) < 3:
        raise Fault(f"a track needs at least 3 different points; got {len(kept)}")
    lap = float(lines.steps(line).sum())
    guess = min(lap / _WIDTHS_IN_A_LAP, max(_WIDEST_GUESS, 3e-4 * lap))
    width = request.width or guess if widths is None else float(np.median(widths.sum(1)))
    if smooths := is_measured and is_noisy(line, width):
        kept = spaced_out(line, width)
    ends = ends_of(
        line[kept],
        width,
        request,
        returns=bool(lines.norm(line[-1] - line[0]) <= tolerance),
        repeats_start=repeats_start,
        says_open=says_open,
    )
    kept = kept[: ends.count]
    numbers = None if file_lines is None else np.array(file_lines)
    rise = np.zeros(len(line)) if bank is None else np.tan(bank) * width
    rows = np.column_stack([line, rise, *([] if widths is None else widths.T)])
    used = Mended(rows[kept], kept, (), [], kept)
    if is_measured and is_dense(line[kept], width):
        used = mended(rows, kept, width, ends.closed, request, numbers, smooths=smooths)
    line, slope = used.rows[:, :3], used.rows[:, 3] / width

    def road_of(widths: Array, mitred: bool) -> Road:
        road, source = widened(line, widths, slope, mitred, is_center, ends.closed)
        road = replace(
            road,
            offset=offset,
            notes=road.notes + ends.notes + used.notes,
            _file_lines=None if numbers is None else numbers[used.source[source]],
        )
        road = bridged(road, is_flat=not np.ptp(line[:, 2]))
        own = None if numbers is None else numbers[used.measured]
        return with_gaps(road, used.gaps, rows[used.measured, :3], own, width)

    if widths is not None:
        return road_of(used.rows[:, 4:], False)
    if request.width:
        return road_of(np.full((len(line), 2), request.width / 2), True)
    # A guess must never be the cause of a problem, so it narrows until the line has room for it.
    for halvings in range(_MOST_HALVINGS + 1):
        road = road_of(np.full((len(line), 2), guess / 2 / 2**halvings), True)
        problems = tuple(p for p in road.problems if p.kind not in _OF_THE_WIDTH)
        if problems or road.valid:
            break
    return replace(road, has_width=False, problems=problems)


def widened(
    line: Array, widths: Array, slope: Array, mitred: bool, is_center: bool, closed: bool
) -> tuple[Road, Array]:
    """The road, and for each of its points the one of `line` that it is or follows."""
    steps = lines.steps(line, closed)
    check_proportions(float(np.median(widths.sum(1))), float(lines.steps(line).sum()))
    source, share = _subdivided(steps, widths.sum(1))
    line, widths, slope = (
        v[source] + (lines.following(v) - v)[source] * share for v in (line, widths, slope[:, None])
    )
    reach = widths
    if mitred:  # a drawn line has real corners, where the road would otherwise be pinched
        reach = widths / np.maximum(np.cos(lines.turns(line, closed) / 2), 0.7)[:, None]
    across = lines.normals(line, closed) + slope * [0, 0, 1]
    left, right = line + across * reach[:, :1], line - across * reach[:, 1:]
    center, half_width = (left + right) / 2, widths.mean(1)
    cut_left = cut_right = 0
    center = line if is_center else center
    if not lines.are_clear(center, left, right, closed=closed):
        if not is_center and (widths[:, 0] != widths[:, 1]).any():  # the middle too can loop
            center, _ = trimmed(center, line, half_width, closed)
        (left, cut_left), (right, cut_right) = (
            trimmed(border, line, half_width, closed) for border in (left, right)
        )
    cuts = cut_left + cut_right
    road = Road(
        center=center,
        left=left,
        right=right,
        half_width=half_width,
        closed=closed,
        _drawn=(line, reach),
        notes=(f"trimmed {cuts} loop(s) where a corner is tighter than the road is wide",)
        * bool(cuts),
    )
    return road, source


def check_proportions(width: float, lap: float) -> None:
    if not lap * 1e-6 <= width <= lap / 3:
        raise Fault(
            f"a road {width:.4g} m wide cannot make a lap of {lap:.4g} m: are all its columns "
            "in metres, and under the right names?"
        )


def _subdivided(steps: Array, widths: Array) -> tuple[Array, Array]:
    """Splits edges much longer than the road is wide: each new point's edge, and share of it."""
    size = np.maximum(np.maximum(widths, lines.following(widths)), steps.sum() / _MOST_ADDED_POINTS)
    parts = np.where(steps > 1.5 * size, np.ceil(steps / size), 1).astype(int)
    source = np.repeat(np.arange(len(steps)), parts)
    within = np.arange(len(source)) - (np.cumsum(parts) - parts)[source]
    return source, (within / parts[source])[:, None]


def trimmed(
    border: Array, line: Array, half_width: Array, closed: bool = True
) -> tuple[Array, int]:
    """Cuts off the loops in which a border runs backwards, inside corners that are too tight."""
    n, at = len(line), lines.stations(line, closed)
    i, j, places = lines.crossings(border, None, closed)
    if not len(i):
        return border.copy(), 0
    span = at[j + 1] - at[i]
    wraps = (span > at[-1] / 2) & closed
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
