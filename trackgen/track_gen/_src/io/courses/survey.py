"""A road from pairs of points on its two borders, as a survey gives them."""

from dataclasses import replace

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.blunders import apart, blunders, is_jumbled, named, spaced_out
from track_gen._src.io.courses.borders import count_for
from track_gen._src.io.courses.bridging import bridged
from track_gen._src.io.courses.ends import Request, ends_of
from track_gen._src.io.courses.fairing import (
    FEWEST_TO_FAIR,
    QUIET,
    Curve,
    faired,
    fitted,
    noise_of,
    smoothing_note,
    zigzags,
)
from track_gen._src.io.courses.gaps import filled, gaps_in, with_gaps, without_join
from track_gen._src.io.courses.records import Road, offset_for
from track_gen._src.io.courses.roads import check_proportions, widened
from track_gen._src.io.lines import Array

_SQUARE = np.radians(5)
_SQUARINGS = 12


def road_from_pairs(
    left: Array, right: Array, request: Request, file_lines: list[int], says_open: bool = False
) -> Road:
    """Clean, square pairs are the road's own cross-sections. Any others are faired first."""
    offset = offset_for(left)
    pairs = np.stack([left, right], 1) - [*offset, 0.0]
    middle, width = pairs.mean(1), float(np.median(lines.norm(left - right)))
    if np.median(lines.norm(left[::-1] - right)) < width / 3:
        raise Fault(
            "its two borders are listed in opposite directions: reverse the rows of one, so that "
            "each row has two points that face each other across the road",
            file_lines[0],
        )
    steps, numbers = lines.steps(middle), np.array(file_lines)
    kept = apart(middle, max(1e-3 * steps.mean(), 1e-9))
    if len(kept) < 3:
        raise Fault(f"a track needs at least 3 different pairs of points; got {len(kept)}")
    check_proportions(width, float(steps.sum()))
    spaced = spaced_out(middle, width)
    returns = bool(steps[-1] <= 1e-3 * steps.mean())
    ends = ends_of(middle[spaced], width, request, returns=returns, says_open=says_open)
    if ends.count < len(spaced):
        kept, spaced = kept[kept < spaced[ends.count]], spaced[: ends.count]
    notes = ends.notes
    if lines.dot(pairs[spaced, 0] - pairs[spaced, 1], lines.normals(middle[spaced])).sum() < 0:
        pairs = pairs[:, ::-1]
        notes += ("the rows run with the left border on their right, so swapped the two",)

    def road_of(sections: Array, rows: Array) -> Road:
        road = Road(
            center=sections.mean(1),
            left=sections[:, 0],
            right=sections[:, 1],
            half_width=lines.norm(sections[:, 0] - sections[:, 1]) / 2,
            closed=ends.closed,
            offset=offset,
            notes=notes,
            _file_lines=numbers[rows],
        )
        return bridged(road, is_flat=np.ptp(middle[:, 2]) < 1e-4 * width)

    if len(spaced) < FEWEST_TO_FAIR:
        return road_of(pairs[kept], kept)
    noise = np.max([noise_of(pairs[spaced, side], ends.closed) for side in (0, 1)], 0)
    if _is_clean(pairs[kept], noise.max(), ends.closed):
        if (road := road_of(pairs[kept], kept)).valid:
            gaps = gaps_in(middle[kept], width, closed=False)
            return with_gaps(
                road, [g for g in gaps if g.bends(width)], middle[kept], numbers[kept], width
            )
    if is_jumbled(middle[spaced], width):
        return road_of(pairs[spaced], spaced)  # whose problems say where

    is_blunder = np.any([blunders(pairs[spaced, k], noise.max(), width) for k in (0, 1)], 0)
    if len(dropped := numbers[spaced[is_blunder]]):
        which = f"line {named(dropped)}"
        notes += (f"left out {len(dropped)} pair(s) with a point far off its border: {which}",)
        spaced = spaced[~is_blunder]
    gaps = gaps_in(middle[spaced], width, ends.closed)
    gaps, is_joined = without_join(gaps, len(spaced), width, request.close)
    whole, source = filled(pairs[spaced], gaps)
    sections, rows, misses = _faired(whole, ends.closed and not is_joined, width, noise)
    notes += (
        smoothing_note(noise, misses, numbers[spaced[source]], ", and squared the cross-sections"),
    )
    rows = spaced[source[rows]]
    if is_joined:
        road = replace(_joined(sections, numbers[rows]), offset=offset, notes=notes)
        road = bridged(road, is_flat=np.ptp(middle[:, 2]) < 1e-4 * width)
    else:
        road = road_of(sections, rows)
    return with_gaps(road, gaps, middle[spaced], numbers[spaced], width)


def _joined(sections: Array, file_lines: Array) -> Road:
    """With a straight from its end to its start, as a centerline gets."""
    across = (sections[:, 0] - sections[:, 1]) / 2
    half = lines.norm(across)
    widths, slope = np.column_stack([half, half]), across[:, 2] / half
    road, source = widened(sections.mean(1), widths, slope, False, False, True)
    return replace(road, _file_lines=file_lines[source])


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


def _is_clean(pairs: Array, noise: float, closed: bool) -> bool:
    middle, across = pairs.mean(1), lines.unit((pairs[:, 0] - pairs[:, 1])[:, :2])
    steps = lines.steps(middle)[:-1]
    is_square = lines.dot(across, lines.normals(middle, closed)) > np.cos(_SQUARE)
    is_quiet = noise < QUIET * np.median(steps) or not any(
        zigzags(side, closed).any() for side in pairs.transpose(1, 0, 2)
    )
    return bool(is_square.all() and is_quiet)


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
