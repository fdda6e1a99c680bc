"""A centerline that was measured: without its noise and its blunders, where it plainly has any."""

from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.blunders import blunders, is_jumbled, named, spaced_out
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.fairing import (
    FEWEST_TO_FAIR,
    QUIET,
    faired,
    fitted,
    noise_of,
    smoothing_note,
    zigzags,
)
from track_gen._src.io.courses.gaps import Gap, filled, gaps_in, without_join
from track_gen._src.io.lines import Array

_FAINTEST = 5e-4  # widths: less noise is only the rounding of the numbers
_MOST_POINTS = 200_000


class Mended(NamedTuple):
    rows: Array
    """x, y and z, and then any other columns."""
    source: Array
    """For each, the file's row that it is or follows."""
    notes: tuple[str, ...]
    gaps: list[Gap]
    measured: Array
    """The file's rows that were used, which the gaps count."""


def is_dense(line: Array, width: float) -> bool:
    """Points that lie further apart were drawn, and each is meant."""
    if len(line) < FEWEST_TO_FAIR or is_jumbled(line, width):
        return False
    steps = lines.steps(line)[:-1]
    return bool(steps.max() < width or np.quantile(steps, 0.9) < width)


def is_noisy(line: Array, width: float) -> bool:
    if not is_dense(line := line[spaced_out(line, width)], width):
        return False
    return bool(_noisy_parts(line, width).any())


def _noisy_parts(line: Array, width: float) -> Array:
    """Whether it is noisy in plan, and in height."""
    if not (is_jagged := zigzags(line, closed=False)).any():
        return is_jagged
    least = max(QUIET * float(np.median(lines.steps(line))), _FAINTEST * width)
    return np.asarray(is_jagged & (np.array(noise_of(line, closed=False)) > least))


def mended(
    rows: Array,
    kept: Array,
    width: float,
    closed: bool,
    request: Request,
    file_lines: Array | None,
    *,
    smooths: bool,
) -> Mended:
    """Of `rows`, those that are `kept`. After x, y and z, their columns are lengths too."""
    line, noise, notes = rows[kept, :3], np.zeros(2), []
    # Noise only excuses blunders, so most lines need not have it measured.
    if (is_blunder := blunders(line, 0.0, width)).any() or smooths:
        noise = np.array(noise_of(line, closed))
        is_blunder = blunders(line, noise.max(), width)
    if len(dropped := kept[is_blunder]):
        which = (
            f"point {named(dropped)}"
            if file_lines is None
            else f"line {named(file_lines[dropped])}"
        )
        notes.append(f"left out {len(dropped)} point(s) far off the line: {which}")
        kept = kept[~is_blunder]
    gaps = gaps_in(rows[kept, :3], width, closed)
    if not smooths:  # one long step may well be a straight that was drawn so
        gaps = [gap for gap in gaps if gap.bends(width) and gap.before < len(kept) - 1]
        return Mended(rows[kept], kept, tuple(notes), gaps, kept)

    gaps, is_joined = without_join(gaps, len(kept), width, request.close)
    closed = closed and not is_joined
    points, source = filled(rows[kept, None, :3], gaps)
    points, source = points[:, 0], kept[source]
    plan = faired(points, closed, width, noise[0])
    knots, places = plan.knots, plan.places
    height = fitted(knots, places, points[:, 2:], noise[1], width)
    count = int(min(max(len(points), 4 * knots.length / width), _MOST_POINTS))
    first, last = (0.0, knots.length) if closed else (places[0], places[-1])
    at = np.linspace(first, last, count, endpoint=not closed)
    columns = [plan(at), height(at) if np.ptp(points[:, 2]) else np.full(count, points[0, 2])]
    for values in rows[source, 3:].T:
        own = noise_of(np.column_stack([points[:, :2], values]), closed)[1]
        smooth = fitted(knots, places, values[:, None], own, width)(at)
        columns.append(smooth.clip(values.min(), values.max()))
    misses = np.linalg.norm(np.hstack([plan(places), height(places)]) - points, axis=1)
    notes.append(smoothing_note(noise, misses, None if file_lines is None else file_lines[source]))
    nearest = np.searchsorted(np.maximum.accumulate(places), at).clip(0, len(places) - 1)
    return Mended(np.column_stack(columns), source[nearest], tuple(notes), gaps, kept)
