"""Racing lines in the seven columns of TUMFTM's optimiser and the F1TENTH gym."""

import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.results import Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.version import __version__
from track_gen._src.io import lines
from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.text.spelling import rows_text
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver, lines_within, row_of

LIMIT_NAMES = tuple(CarLimits.declared())
_GYM_MARGIN, _GYM_RADIUS = 0.3, 0.8
"""About the width of the gym's car, and its tightest turn."""
_TOGETHER, _MOST_POINTS_TOGETHER = 32, 5_000


class Solved(NamedTuple):
    line: RacingLine
    """A batch of one, which may be invalid."""
    limits: CarLimits


def solved(road: Road, options: ExportOptions, usual: CarLimits | None = None) -> Solved:
    """With the `usual` limits, by default those that suit the road, where `options` gives none.

    A margin or a turning radius that nobody asked for gives way if it must.
    """
    given, limits = _given(options), _limits(road, options, usual)
    track = batch_of([replace(road, problems=(), _rows=None)])
    assert isinstance(track, Track) and limits.margin is not None
    solver = RacingLineSolver(track, limits)
    radii = [limits.turning_radius, 0.0][: 1 if "turning_radius" in given else 2]
    margins = limits.margin * np.linspace(1, 0, 1 if "margin" in given else 5)
    for radius, margin in list(itertools.product(dict.fromkeys(radii), margins.tolist()))[1:]:
        if not solver.result.valid.numpy()[0]:
            solver.limits = {"turning_radius": radius, "margin": margin}
            solver.solve()
    return Solved(solver.result, solver.limits)


def _given(options: ExportOptions) -> dict[str, float]:
    return {name: value for name in LIMIT_NAMES if (value := getattr(options, name)) is not None}


def _limits(road: Road, options: ExportOptions, usual: CarLimits | None) -> CarLimits:
    limits = replace(usual or CarLimits.suiting(road.width), **_given(options))
    if limits.margin is None:
        limits.margin = road.width / 8
    return limits


def _for_the_gym(road: Road) -> tuple[Road, CarLimits]:
    level = {name: getattr(road, name) * [1, 1, 0] for name in ("center", "left", "right")}
    gym = CarLimits(margin=min(_GYM_MARGIN, road.width / 4), turning_radius=_GYM_RADIUS)
    return replace(road, **level), gym


def with_lines(
    courses: Iterable[AnyCourse], options: ExportOptions, for_gym: bool
) -> Iterator[AnyCourse]:
    """Solves ordinary roads together, which is quicker. The others are left to `solved`."""
    waiting = iter(courses)
    while group := list(itertools.islice(waiting, _TOGETHER)):
        roads = {k: c for k, c in enumerate(group) if isinstance(c, Road) and _is_ordinary(c)}
        if len(roads) > 1:
            asked = [_for_the_gym(road) if for_gym else (road, None) for road in roads.values()]
            track = batch_of([replace(road, _rows=None) for road, _ in asked])
            assert isinstance(track, Track)
            limits = [_limits(road, options, usual) for road, usual in asked]
            found = each_line(lines_within(track, limits), range(len(roads)))
            for (k, road), line in zip(roads.items(), found, strict=True):
                group[k] = replace(road, _line=line) if line["valid"] else road
        yield from group


def _is_ordinary(road: Road) -> bool:
    is_whole = road.valid and 2 < len(road.center) <= _MOST_POINTS_TOGETHER
    return is_whole and 0 < road.length < math.inf and not len(road.obstacles)


def lines_for(
    track: Track, envs: Sequence[int], limits_for: Callable[[float], CarLimits]
) -> Iterator[dict[str, Array]]:
    """As `each_line`, and the `limits` that each road's least width in plan gives."""
    across = lines.norm(track.outer.numpy() - track.inner.numpy()).reshape(len(track.count), -1)
    count, limits = track.count.numpy(), [CarLimits()] * len(across)
    known = functools.cache(limits_for)
    for e in envs:
        limits[e] = known(float(f"{across[e, : count[e]].min():.6g}"))
        if not isinstance(limits[e], CarLimits):
            raise TypeError(f"racing_lines must return a CarLimits; got {limits[e]!r:.60}")
    for e, line in zip(envs, each_line(lines_within(track, limits), envs), strict=True):
        yield line | {"limits": np.array(row_of(limits[e]))}


def each_line(batch: RacingLine, envs: Sequence[int]) -> Iterator[dict[str, Array]]:
    """Each env's part of the batch's arrays."""
    host = {name: array.numpy() for name, array in batch._arrays().items()}
    stride, columns = batch.layout.stride, columns_of(RacingLine)
    for e in envs:
        points = slice(e * stride, e * stride + host["count"][e])
        yield {n: np.array(a[points if columns[n].per_point else e]) for n, a in host.items()}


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
    if (line := road._line) is None:
        found = solved(road, options)
        check_line(road, found)
        (line,) = each_line(found.line, [0])
    return _text(road, line).encode()


def gym_raceline(road: Road, options: ExportOptions) -> str:
    """The gym is flat. A road that is known to be broken still gets its map, and so some line."""
    if (line := road._line) is None:
        level, gym = _for_the_gym(road)
        found = solved(level, options, gym)
        if road.valid or not found.line.count.numpy()[0]:
            check_line(road, found)
        (line,) = each_line(found.line, [0])
    return _text(road, line)


def _text(road: Road, line: Mapping[str, Array]) -> str:
    length, names = float(line["length"]), ("arclen", "center", "tangent", "curvature", "speed")
    arclen, center, tangent, curvature, speed = (line[name].astype(float) for name in names)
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
