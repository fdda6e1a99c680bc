"""Stretches of a measured road for which the file has no rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_LEAST_STEPS = 4.0  # a gap is this many of the steps beside it, and a width
_BESIDE = 5  # steps
_MOST_DOUBT = 1 / 8  # widths: how far the road may bulge from the straight line across a gap
_LONGEST = 10.0  # widths: a longer gap could hide a chicane
_MOST_NAMED = 20
_MOST_ADDED = 20_000


class Gap(NamedTuple):
    before: int
    """The last point before it. The next one is the first after it."""
    length: float
    step: float
    """Between the points beside it."""
    headings: Array
    """The road's unit directions at its two ends, `[2, 3]`."""
    swing: float
    """The greater angle between one of those and the straight line across."""

    def bends(self, width: float) -> bool:
        return self.length * self.swing / 4 > _MOST_DOUBT * width

    def is_unknown(self, width: float) -> bool:
        return self.bends(width) or self.length > _LONGEST * width


def gaps_in(line: Array, width: float, closed: bool) -> list[Gap]:
    steps, count = lines.steps(line, closed), len(line)
    if not (steps > width).any():
        return []
    from scipy.ndimage import median_filter

    usual = median_filter(steps[:-1], _BESIDE, mode="reflect")
    found = []
    for k in np.flatnonzero(steps > width).tolist():
        step = usual[np.clip([k - _BESIDE // 2 - 1, k + _BESIDE // 2 + 1], 0, count - 2)].max()
        step = max(step, usual[0]) if k == count - 1 else step
        if steps[k] < _LEAST_STEPS * step:
            continue
        reach = np.arange(int(np.clip(width / step, 5, 200)))
        behind, ahead = (
            line[run % count if closed else run[(run >= 0) & (run < count)]]
            for run in (k - reach, k + 1 + reach)
        )
        across = lines.unit(ahead[0] - behind[0])
        headings = np.stack([-_heading(behind, -across), _heading(ahead, across)])
        swing = np.arccos(np.clip(headings @ across, -1, 1)).max()
        found.append(Gap(k, float(steps[k]), float(step), headings, float(swing)))
    return found


def _heading(run: Array, otherwise: Array) -> Array:
    """At the first of these points, towards the others."""
    if len(run) < 3:
        return otherwise
    at = lines.stations(run, closed=False)[:-1]
    return lines.unit(np.polynomial.polynomial.polyfit(at / at[-1], run - run[0], 2)[1])


def without_join(gaps: list[Gap], count: int, width: float, close: bool) -> tuple[list[Gap], bool]:
    """Ends that are joined on request, and do not line up, get a straight and are no gap."""
    last = gaps[-1] if gaps else None
    if close and last and last.before == count - 1 and last.is_unknown(width):
        return gaps[:-1], True
    return gaps, False


def filled(rows: Array, gaps: list[Gap]) -> tuple[Array, Array]:
    """`rows`, `[n, points, 3]`, with a cubic across each gap; and the row each is or follows."""
    added, places = [], []
    for gap in gaps:
        count = min(int(gap.length / gap.step), _MOST_ADDED // len(gaps) + 2)
        t = (np.arange(1, count) / count)[:, None, None]
        start, end = rows[gap.before], rows[(gap.before + 1) % len(rows)]
        # So long, the tangents give nearly an arc.
        pull = np.linalg.norm(end - start, axis=1)[:, None] / max(np.cos(gap.swing / 2) ** 2, 0.5)
        bulge = pull * t * (1 - t) * (gap.headings[0] * (1 - t) - gap.headings[1] * t)
        added += list(start + (end - start) * t**2 * (3 - 2 * t) + bulge)
        places += [gap.before + 1] * (count - 1)
    source = np.insert(np.arange(len(rows)), places, np.array(places, int) - 1)
    return np.insert(rows, places, np.reshape(added, (-1, *rows.shape[1:])), 0), source


def with_gaps(
    road: Road, gaps: list[Gap], line: Array, file_lines: Array | None, width: float
) -> Road:
    """Names the `gaps` in `line`: as a problem where the road cannot be known, else in a note."""
    problems, known = [], []
    for gap in gaps:
        ends = [gap.before, (gap.before + 1) % len(line)]
        word, (first, last) = (
            ("points", ends) if file_lines is None else ("lines", file_lines[ends])
        )
        name = f"{gap.length:.1f} m between {word} {first} and {last}"
        if gap.is_unknown(width):
            cause = "it bends there" if gap.bends(width) else f"that is over {_LONGEST:g} widths"
            message = f"the road is unknown in a gap of {name}, as {cause}: add the missing rows"
            index = int(np.linalg.norm(road.center - line[gap.before], axis=1).argmin())
            problem = road.problem_at("gap", message, index)
            problems.append(replace(problem, line=None if file_lines is None else int(first)))
        else:
            known.append(name)
    named = ", ".join(known[:_MOST_NAMED]) + ", ..." * (len(known) > _MOST_NAMED)
    note = f"filled {len(known)} gap(s) with a smooth curve: {named}"
    return replace(
        road,
        problems=(*problems[:_MOST_NAMED], *road.problems),
        notes=road.notes + (note,) * bool(known),
    )
