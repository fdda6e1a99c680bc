"""A road from pairs of points on its two borders, as a survey gives them."""

from dataclasses import replace

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import count_for
from track_gen._src.io.courses.bridging import bridged
from track_gen._src.io.courses.ends import Request, ends_of
from track_gen._src.io.courses.fairing import Curve, faired, fitted, noise_of
from track_gen._src.io.courses.records import Road, offset_for
from track_gen._src.io.courses.roads import check_proportions
from track_gen._src.io.lines import Array

_FEWEST_TO_FAIR = 24  # pairs; fewer are a drawing, and their corners are meant
_SQUARE = np.radians(5)
_QUIET = 0.004  # of a step: less noise than this makes no kink that a car could feel
_SQUARINGS = 12
_BLUNDER = 12.0  # standard deviations of the noise
_MOST_NAMED = 5


def road_from_pairs(
    left: Array, right: Array, request: Request, file_lines: list[int], says_open: bool = False
) -> Road:
    """Clean, square pairs are the road's own cross-sections. Any others are faired first."""
    offset = offset_for(left)
    pairs = np.stack([left, right], 1) - [*offset, 0.0]
    middle, width = pairs.mean(1), float(np.median(lines.norm(left - right)))
    steps = lines.steps(middle)
    kept = _apart(middle, max(1e-3 * steps.mean(), 1e-9))
    if len(kept) < 3:
        raise Fault(f"a track needs at least 3 different pairs of points; got {len(kept)}")
    check_proportions(width, float(steps.sum()))
    spaced = _apart(middle, float(np.clip(_usual(steps[:-1]) / 3, width / 50, width / 10)))
    returns = bool(steps[-1] <= 1e-3 * steps.mean())
    ends = ends_of(middle[spaced], width, request, returns=returns, says_open=says_open)
    if ends.count < len(spaced):
        kept, spaced = kept[kept < spaced[ends.count]], spaced[: ends.count]
    notes = ends.notes
    if lines.dot(pairs[spaced, 0] - pairs[spaced, 1], lines.normals(middle[spaced])).sum() < 0:
        pairs = pairs[:, ::-1]
        notes += ("the rows run with the left border on their right, so swapped the two",)

    def road_of(sections: Array, rows: Array, *more: str) -> Road:
        road = Road(
            center=sections.mean(1),
            left=sections[:, 0],
            right=sections[:, 1],
            half_width=lines.norm(sections[:, 0] - sections[:, 1]) / 2,
            closed=ends.closed,
            offset=offset,
            notes=(*notes, *more),
            _file_lines=np.array(file_lines)[rows],
        )
        return bridged(road, is_flat=np.ptp(middle[:, 2]) < 1e-4 * width)

    if len(spaced) < _FEWEST_TO_FAIR:
        return road_of(pairs[kept], kept)
    noise = np.max([noise_of(pairs[spaced, side], ends.closed) for side in (0, 1)], 0)
    if _is_clean(pairs[kept], noise.max(), ends.closed):
        if (road := road_of(pairs[kept], kept)).valid:
            return road
    if _is_jumbled(middle[spaced], width):
        return road_of(pairs[spaced], spaced)  # whose problems say where

    is_blunder = np.any([_blunders(pairs[spaced, k], noise.max(), width) for k in (0, 1)], 0)
    if dropped := [str(file_lines[row]) for row in spaced[is_blunder]]:
        named = ", ".join(dropped[:_MOST_NAMED]) + ", ..." * (len(dropped) > _MOST_NAMED)
        notes += (f"left out {len(dropped)} pair(s) with a point far off its border: line {named}",)
        spaced = spaced[~is_blunder]
    sections, rows, misses = _faired(pairs[spaced], ends.closed, width, noise)
    note = (
        f"smoothed noise of about {noise[0]:.3f} m in plan and {noise[1]:.3f} m in height, and "
        f"squared the cross-sections; line {file_lines[spaced[misses.argmax()]]} moved the most, "
        f"{misses.max():.3f} m"
    )
    return road_of(sections, spaced[rows], note)


def _faired(pairs: Array, closed: bool, width: float, noise: Array) -> tuple[Array, Array, Array]:
    """Smooth cross-sections, the pair that is near each, and how far each pair is from them."""
    sides = pairs.transpose(1, 0, 2)
    borders = [faired(side, closed, width, noise[0]) for side in sides]
    places = _squared(borders, width)
    plan = [border(at) for border, at in zip(borders, places.T, strict=True)]
    along = lines.stations((plan[0] + plan[1]) / 2, closed)
    # Heights change evenly along the middle, but abruptly along the inside of a hairpin.
    knots, sections, misses = replace(borders[0].knots, length=float(along[-1])), [], []
    for side, border, at, flat in zip(sides, borders, places.T, plan, strict=True):
        at = np.r_[at, at[0] + border.knots.length if closed else at[-1]]
        own = (border.places - at[0]) % border.knots.length + at[0] if closed else border.places
        abreast = np.interp(own, at, along) + own - own.clip(at[0], at[-1])
        height = fitted(knots, abreast, side[:, 2:], noise[1], width)
        sections.append(np.hstack([flat, height(along[:-1])]))
        misses.append(np.hstack([border(border.places), height(abreast)]) - side)
    rows = np.searchsorted(np.maximum.accumulate(borders[0].places), places[:, 0])
    return (
        np.stack(sections, 1),
        rows.clip(0, len(pairs) - 1),
        np.linalg.norm(misses, axis=2).max(0),
    )


def _usual(steps: Array) -> float:
    """The step that half of the length is made in: repeated rows do not shorten it."""
    rising = np.sort(steps)
    return float(rising[np.searchsorted(np.cumsum(rising), rising.sum() / 2)])


def _apart(line: Array, spacing: float) -> Array:
    """The points that are `spacing` from the last one taken, and at the end from the first."""
    places, taken = (line[:, 0] + 1j * line[:, 1]).tolist(), [0]
    for k, place in enumerate(places):
        if abs(place - places[taken[-1]]) > spacing:
            taken.append(k)
    while len(taken) > 1 and abs(places[taken[-1]] - places[0]) <= spacing:
        taken.pop()
    return np.array(taken)


def _is_clean(pairs: Array, noise: float, closed: bool) -> bool:
    middle, across = pairs.mean(1), lines.unit((pairs[:, 0] - pairs[:, 1])[:, :2])
    steps = lines.steps(middle)[:-1]
    is_square = lines.dot(across, lines.normals(middle, closed)) > np.cos(_SQUARE)
    return bool(is_square.all() and noise < _QUIET * np.median(steps))


def _is_jumbled(middle: Array, width: float) -> bool:
    """Whether it jumps away and back again: smoothing would only hide which row is wrong."""
    steps = lines.steps(middle, closed=False)
    is_far = np.minimum(steps, lines.preceding(steps)) > width / 2
    return bool((is_far & (np.abs(lines.turns(middle, closed=False)) > np.radians(120))).any())


def _blunders(border: Array, noise: float, width: float) -> Array:
    """Lone points that lie far off a line which is smooth without them, as no corner does."""

    def miss(point: int, before: int, after: int) -> Array:
        spot, start, end = (np.roll(border, -k, 0) for k in (point, before, after))
        way = lines.unit(end - start)
        off = spot - start - way * ((spot - start) * way).sum(1, keepdims=True)
        return np.stack([lines.norm(off), np.abs(off[:, 2])])  # a bend must not hide a bump

    allowed = max(_BLUNDER * noise, width / 100) + 4 * np.maximum(miss(-1, -2, 1), miss(1, -1, 2))
    return np.asarray(((miss(0, -1, 1) > allowed) & (miss(0, -2, 2) > allowed)).any(0))


def _squared(borders: list[Curve], width: float) -> Array:
    """The distances along both borders of even cross-sections, square to their middle."""
    closed = borders[0].knots.closed
    laps = np.array([border.knots.length for border in borders])
    count = count_for(laps.mean(), width)
    places = np.sort(np.column_stack([border.places for border in borders]), axis=0)

    def sections_at(places: Array) -> Array:
        return np.stack([border(at) for border, at in zip(borders, places.T, strict=True)], 1)

    def blurred(places: Array, sigma: float) -> Array:
        steady = np.outer(np.arange(count) / count, laps)
        return np.asarray(steady + lines.smoothed(places - steady, sigma, closed))

    for squaring in range(_SQUARINGS):
        at = lines.stations(sections_at(places).mean(1), closed)
        wanted = np.linspace(0, at[-1], count, endpoint=not closed)
        whole = np.vstack([places, places[0] + laps if closed else places[-1]])
        places = np.column_stack([np.interp(wanted, at, column) for column in whole.T])
        if not squaring:  # the pairs' own skew is noise too
            places = blurred(places, 4.0)
        sections = sections_at(places)
        middle = sections.mean(1)
        normals = lines.normals(lines.smoothed(middle, 0.7, closed), closed)
        ahead = lines.cross(sections - middle[:, None], normals[:, None])
        places = blurred(np.sort(places - 0.7 * ahead, axis=0), 0.4)
    return places
