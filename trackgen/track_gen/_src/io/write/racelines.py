"""Racing lines in the seven columns of TUMFTM's optimiser and the F1TENTH gym."""

import hashlib
import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.results import Track
from track_gen._src.core.version import __version__
from track_gen._src.io import lines
from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import Road
from track_gen._src.io.text.spelling import rows_text
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver

LIMIT_NAMES = tuple(CarLimits.declared())
_GYM_MARGIN, _GYM_RADIUS = 0.3, 0.8
"""About the width of the gym's car, and its tightest turn."""


class Solved(NamedTuple):
    line: RacingLine
    """A batch of one, which may be invalid."""
    limits: CarLimits


def solved(road: Road, options: ExportOptions, usual: CarLimits | None = None) -> Solved:
    """With the `usual` limits, by default those that suit the road, where `options` gives none.

    A margin or a turning radius that nobody asked for gives way if it must.
    """
    given = {name: value for name in LIMIT_NAMES if (value := getattr(options, name)) is not None}
    limits = replace(usual or CarLimits.suiting(road.width), **given)
    track = batch_of([replace(road, problems=(), _rows=None)])
    assert isinstance(track, Track)
    if limits.margin is None:
        limits.margin = road.width / 8
    solver = RacingLineSolver(track, limits)
    radii = [limits.turning_radius, 0.0][: 1 if "turning_radius" in given else 2]
    margins = limits.margin * np.linspace(1, 0, 1 if "margin" in given else 5)
    for radius, margin in list(itertools.product(dict.fromkeys(radii), margins.tolist()))[1:]:
        if not solver.result.valid.numpy()[0]:
            solver.limits = {"turning_radius": radius, "margin": margin}
            solver.solve()
    return Solved(solver.result, solver.limits)


def check_line(road: Road, found: Solved) -> None:
    line, limits = found
    if not line.count.numpy()[0]:
        raise Fault("the road has no width, so there is no racing line")
    if not line.valid.numpy()[0]:
        at = line.fail_index.numpy()[0]
        x, y, _ = line.center.numpy()[at] + road.shift
        is_at_rest = at == 0 and not road.closed
        if abs(line.curvature.numpy()[at]) * limits.turning_radius > 1:
            cause = f"a corner is too tight for turning_radius={limits.turning_radius:g}"
        elif not is_at_rest and line.speed.numpy()[at] < 0.01 * np.nanmax(line.speed.numpy()):
            cause = "a slope is too steep for this grip, acceleration or braking"
        else:
            cause = f"there is no room for margin={limits.margin:g}"
        raise Fault(f"no racing line: near ({x:z.2f}, {y:z.2f}) {cause}")


def raceline(road: Road, options: ExportOptions) -> bytes:
    found = solved(road, options)
    check_line(road, found)
    return _text(road, found.line).encode()


def gym_raceline(road: Road, options: ExportOptions) -> str:
    """The gym is flat. A road that is known to be broken still gets its map, and so some line."""
    gym = CarLimits(margin=min(_GYM_MARGIN, road.width / 4), turning_radius=_GYM_RADIUS)
    level = {name: getattr(road, name) * [1, 1, 0] for name in ("center", "left", "right")}
    found = solved(replace(road, **level), options, gym)
    if road.valid or not found.line.count.numpy()[0]:
        check_line(road, found)
    return _text(road, found.line)


def _text(road: Road, line: RacingLine) -> str:
    count, length = line.count.numpy()[0], float(line.length.numpy()[0])
    arrays = line.arclen, line.center, line.tangent, line.curvature, line.speed
    arclen, center, tangent, curvature, speed = (a.numpy()[:count].astype(float) for a in arrays)
    runs = np.diff(arclen, append=length if road.closed else np.inf)
    rows = np.column_stack(
        [
            arclen,
            (center + road.shift)[:, :2],
            np.arctan2(tangent[:, 1], tangent[:, 0]).round(7) % math.tau,
            curvature,
            speed,
            (lines.following(speed, closed=road.closed) ** 2 - speed**2) / (2 * runs),
        ]
    )
    body = rows_text(np.vstack([rows, [length, *rows[0, 1:]]]) if road.closed else rows, ";", 7)
    digest = hashlib.sha1(body.encode(), usedforsecurity=False).hexdigest()
    header = "s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2"
    return f"# TrackGen {__version__}\n# {digest}\n# {header}\n{body}"
