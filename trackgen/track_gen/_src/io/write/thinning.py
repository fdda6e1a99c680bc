"""Fewer cross-sections for a densely surveyed road, in formats that pay dearly for each."""

from dataclasses import replace

import numpy as np

from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_DENSE = 2000  # cross-sections; a road with fewer stays as it is
_TOLERANCE, _IN_WIDTHS = 0.005, 1e-3  # in metres, and at most
_LONGEST = 0.5  # in widths: embankments follow cells that are no longer


def thinned(road: Road) -> Road:
    """Without the cross-sections that move neither a border nor the surface by 5 mm."""
    n = len(road.center)
    if n < _DENSE:
        return road
    sections = np.stack([road.left, road.right], 1)
    sections = np.concatenate([sections, sections[:1]]) if road.closed else sections
    width, last = road.width, len(sections) - 1
    tolerance, kept = min(_TOLERANCE, _IN_WIDTHS * width), [0]
    for end in range(2, last + 1):
        run = sections[kept[-1] : end + 1]
        is_long = np.linalg.norm(run[-1, 0] - run[0, 0]) > _LONGEST * width
        # An open road's end cells stay, as they aim its run-offs.
        at_an_end = not road.closed and end in (2, last)
        if is_long or at_an_end or not _error(run) <= tolerance:
            kept.append(end - 1)
    kept += [] if road.closed else [last]
    return replace(
        road,
        center=road.center[kept],
        left=road.left[kept],
        right=road.right[kept],
        half_width=road.half_width[kept],
    )


def _error(run: Array) -> float:
    """How far one cell, as two triangles, may lie from these `[n, 2, 3]` cross-sections."""
    chords, offsets = run[-1] - run[0], run - run[0]
    shares = (offsets * chords).sum(2) / np.maximum((chords * chords).sum(1), 1e-30)
    aside = np.linalg.norm(offsets - shares.clip(0, 1)[..., None] * chords, axis=2).max()
    normal = np.cross(run[0, 1] - run[0, 0], chords[0])
    twist = abs(normal @ chords[1]) / max(float(np.linalg.norm(normal)), 1e-30)
    return float(aside + twist / 4)
