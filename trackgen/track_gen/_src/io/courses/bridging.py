"""Bridges for a flat road that crosses itself cleanly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.inspection import inspected, reversals
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_HEADROOM = 0.6  # widths
_GENTLE, _STEEPEST = 0.05, 0.2  # a ramp's grade where there is room, and where there is not
_LEAST_ANGLE = np.radians(15)
_MOST_BRIDGES = 12
_PEAK = np.pi / 2  # of a ramp that is half a cosine, over its mean grade


class _Pass(NamedTuple):
    """The stretch that stays level, above or below a crossing."""

    start: float
    end: float
    crossing: int


def bridged(road: Road, is_flat: bool) -> Road:
    """`road` with its problems, or without them if it `is_flat` and bridges are all it needs."""
    road = inspected(road)
    if not is_flat or not any(problem.kind == "crossing" for problem in road.problems):
        return road
    if (
        len(reversals(road))
        or not (overlays := road._overlays)
        or not all(o.crosses for o in overlays)
    ):
        return road
    if len(overlays) > _MOST_BRIDGES:
        return _refused(road, f"it crosses {len(overlays)} times, over {_MOST_BRIDGES}")
    if (angle := min(overlay.angle for overlay in overlays)) < _LEAST_ANGLE:
        found, least = np.degrees([angle, _LEAST_ANGLE])
        return _refused(road, f"it crosses at {found:.0f} degrees, under {least:.0f}")
    height = _HEADROOM * road.width + max(np.abs(overlay.rise).max() for overlay in overlays)
    if (lift := _lift(road, height)) is None:
        return _refused(road, f"ramps {height:.3g} m high would be steeper than {_STEEPEST:.0%}")

    up = np.outer(lift, [0, 0, 1])
    drawn = road._drawn and (road._drawn[0] + up, *road._drawn[1:])
    raised = {name: getattr(road, name) + up for name in ("center", "left", "right")}
    if not (built := inspected(replace(road, _drawn=drawn, **raised))).valid:
        return road
    places = ", ".join("({:z.1f}, {:z.1f})".format(*bridge.position) for bridge in built.bridges)
    note = (
        f"the file is flat and crosses itself, so added {len(overlays)} bridge(s) {height:.3g} m "
        f"high at {places}, with ramps of up to {np.abs(built.grade).max():.1%}"
    )
    return replace(built, notes=(*road.notes, note))


def _refused(road: Road, cause: str) -> Road:
    return replace(road, notes=(*road.notes, f"added no bridge, because {cause}"))


def _lift(road: Road, height: float) -> Array | None:
    """What to add to each point's height, if the ramps have room."""
    at = lines.stations(road.center, road.closed)
    lap = at[-1] if road.closed else np.inf
    passes = []
    for k, overlay in enumerate(road._overlays):
        for point, covered in zip(overlay.points, overlay.covered, strict=True):
            offsets = at[covered] - at[point]
            if road.closed:
                offsets = (offsets + lap / 2) % lap - lap / 2
            reach = offsets.min() - road.width / 2, offsets.max() + road.width / 2
            passes.append(_Pass(at[point] + reach[0], at[point] + reach[1], k))
    passes.sort()
    rooms = np.array([p.start for p in passes[1:]] + [passes[0].start + lap])
    rooms -= [p.end for p in passes]
    if (is_high := _levels(passes, rooms, _PEAK * height / _STEEPEST)) is None:
        return None

    ramp, knots = _PEAK * height / _GENTLE, []
    if not road.closed:
        knots.append((passes[0].start - ramp, 0.0))
    for k, (start, end, _) in enumerate(passes):
        here, there = is_high[k], is_high[(k + 1) % len(passes)]
        knots += [(start, here), (end, here)]
        if rooms[k] > (here + there) * ramp:  # there is room to come down to the ground
            knots += [(end + ramp, 0.0)] * bool(here)
            knots += [(end + rooms[k] - ramp, 0.0)] * bool(there and np.isfinite(rooms[k]))
    places, levels = np.array(knots).T
    along = at[:-1]
    if road.closed:
        places, levels = np.r_[places, places[0] + lap], np.r_[levels, levels[0]]
        along = (along - places[0]) % lap + places[0]
    share = np.interp(along, np.maximum.accumulate(places), levels)
    return np.asarray(height * (1 - np.cos(np.pi * share)) / 2)


def _levels(passes: list[_Pass], rooms: Array, shortest_ramp: float) -> Array | None:
    """1 for the upper passes. They leave the most room for ramps, and else are the later ones."""
    crossing = np.array([p.crossing for p in passes])
    is_later = np.array([k in crossing[:i] for i, k in enumerate(crossing)])
    choices = np.arange(2 ** (crossing.max() + 1))[:, None] >> crossing & 1
    is_high = is_later ^ choices.astype(bool)
    tightest = np.where(is_high != np.roll(is_high, -1, 1), rooms, np.inf).min(1)
    best = int(np.minimum(tightest, shortest_ramp * _STEEPEST / _GENTLE).argmax())
    return is_high[best].astype(float) if tightest[best] >= shortest_ramp else None
