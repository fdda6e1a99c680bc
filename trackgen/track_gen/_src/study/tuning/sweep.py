"""Every combination of some knobs' values, on the same seeds."""

import collections
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from track_gen._src.study.metrics.catalog import requested
from track_gen._src.study.metrics.driven import DRIVEN, Driver, check_driver
from track_gen._src.study.parallel import map_chunks
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.axes import MOST_POINTS, Axis, find_knob
from track_gen._src.study.tuning.evaluate import (
    Progress,
    check_sample,
    check_settings,
    envs_that_fit,
    evaluate,
    evaluate_together,
    is_timed,
    varied,
    with_one_vehicle,
)
from track_gen._src.study.tuning.table import (
    Row,
    append_rows,
    keys_of,
    read_table,
    refused_row,
    row_of,
    write_table,
)

Points = dict[str, dict[str, Any]]
"""Knob values, by the key of their row."""

_BATCH_ENVS = 2048


def sweep(
    settings: Settings,
    axes: Sequence[Axis | str],
    count: int | None = None,
    *,
    also: Sequence[str] = (),
    policy: Driver | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> list[Row]:
    """A row for each combination of the axes' values, the last axis changing fastest.

    Each has the same `count` seeds (default: `num_envs`). Rows that differ in per-env knobs
    alone are made in one batch. `out` is a CSV file that gains rows as they finish; those that it
    has already are kept and marked `reused`, unless `overwrite` is set.
    `scheduler` is a Dask address or client.
    If `also` names `best_lap`, every row has it, for the limits in force under `settings`.
    With a `policy` from `load_policy`, every row has `finished`, `progress` and `pace`.
    """
    check_settings(settings)
    count = settings.config.num_envs if count is None else check_sample(count)
    check_driver(policy, also)
    also = requested([*requested(also), *(DRIVEN if policy else ())])
    settings, grid = with_one_vehicle(settings, also), combinations(settings, axes)
    variants = (varied(settings, values) for values in ({}, *grid))
    driver = policy.fingerprint(v for v in variants if isinstance(v, Settings)) if policy else ""
    keys = keys_of(settings, count, grid, is_timed=is_timed(also), driver=driver)
    points = dict(zip(keys, grid, strict=True))
    path = None if out is None else Path(out)
    done = _kept(path, points, bool(policy)) if path and path.is_file() and not overwrite else {}
    report = progress or (lambda *_: None)

    def report_part(envs: int, _: int) -> None:
        report(len(done) * count + envs, len(points) * count)

    per_env = [
        name
        for name in grid[0]
        if find_knob(settings, name).per_env and all(point[name] is not None for point in grid)
        if not (
            is_timed(also) and settings.kind == "gates"
        )  # a batch has one hall and one size of bar
    ]
    most = max(min(_BATCH_ENVS, envs_that_fit(settings)) // count, 1)
    chunks = _chunks({k: p for k, p in points.items() if k not in done}, per_env, most)
    work = functools.partial(
        _measure, settings, per_env, count, also, policy, report_part if scheduler is None else None
    )
    report_part(0, 0)
    started = False
    with closing(map_chunks(work, chunks, scheduler=scheduler)) as results:
        for _, rows in results:
            if path and started:
                append_rows(rows, path)
            elif path:  # this also drops a row that was cut short
                write_table([*done.values(), *rows], path)
            started = True
            done.update((row.key, row) for row in rows)
            report_part(0, 0)
    ordered = [done[key] for key in points]
    if path:
        write_table(ordered, path)
    return ordered


def combinations(settings: Settings, axes: Sequence[Axis | str]) -> list[dict[str, Any]]:
    """The knob values of each row of a sweep. Raises SettingsError if an axis has no effect."""
    checked = _checked(settings, [axes] if isinstance(axes, Axis | str) else axes)
    names = [axis.name for axis in checked]
    grid = [
        dict(zip(names, values, strict=True))
        for values in itertools.product(*(axis.values for axis in checked))
    ]
    _check_that_all_matter(settings, names, grid)
    return grid


def _checked(settings: Settings, given: Sequence[Axis | str]) -> list[Axis]:
    axes = []
    for entry in given:
        axis = Axis.parse(settings, entry) if isinstance(entry, str) else entry
        knob = find_knob(settings, axis.name)
        axes.append(Axis(axis.name, dict.fromkeys(knob.check(value) for value in axis.values)))
    if not axes:
        raise SettingsError("a sweep needs a knob to vary, such as rad=0.1:0.6:6")
    name, times = collections.Counter(axis.name for axis in axes).most_common(1)[0]
    if times > 1:
        raise SettingsError(f"{name} is varied {times} times; give all its values at once")
    if (size := math.prod(len(axis.values) for axis in axes)) > MOST_POINTS:
        raise SettingsError(f"a sweep can have {MOST_POINTS:,} rows; this one would have {size:,}")
    return axes


def _check_that_all_matter(
    settings: Settings, names: Sequence[str], grid: Sequence[dict[str, Any]]
) -> None:
    idle, problem, possible = set(names), "", False
    for values in grid:
        variant = varied(settings, values)
        if isinstance(variant, str):
            problem = problem or variant
            continue
        possible = True
        idle -= {knob.name for knob in variant.config.active_knobs()}
        if not idle:
            return
    if not possible:
        raise SettingsError(f"no row of this sweep can be built: {problem}")
    raise SettingsError(no_effect(settings, min(idle)))


def no_effect(settings: Settings, name: str) -> str:
    return (
        f"{name} has no effect on {settings.config.generator} {settings.kind} under these "
        "settings; `trackgen knobs` lists the knobs that do"
    )


def _kept(path: Path, points: Points, is_driven: bool) -> dict[str, Row]:
    advice = "choose another file, or replace this one with --overwrite"
    try:
        rows = read_table(path)
    except SettingsError as error:
        raise SettingsError(f"{error}; {advice}") from None
    if others := sum(row.key not in points for row in rows):
        changed = ", or of this policy when it acted differently" * is_driven
        raise SettingsError(f"{path} has {others} rows of another sweep{changed}; {advice}")
    if added := rows and rows[0].values.keys() - points[rows[0].key].keys():
        raise SettingsError(f"{path} would lose its column {min(added)!r:.80}; {advice}")
    return {row.key: dataclasses.replace(row, values=points[row.key], reused=True) for row in rows}


def _chunks(points: Points, per_env: Sequence[str], most: int) -> Iterator[Points]:
    """Up to `most` points at a time, which can share a batch."""
    groups = collections.defaultdict[tuple[Any, ...], list[str]](list)
    for key, values in points.items():
        groups[tuple(value for name, value in values.items() if name not in per_env)].append(key)
    for keys in groups.values():
        for at in range(0, len(keys), most):
            yield {key: points[key] for key in keys[at : at + most]}


def _measure(
    settings: Settings,
    per_env: Sequence[str],
    count: int,
    also: Sequence[str],
    policy: Driver | None,
    progress: Callable[[int, int], None] | None,
    points: Points,
) -> list[Row]:
    rows, variants = [], dict[str, Settings]()
    limits = dataclasses.asdict(settings.limits) if is_timed(also) and settings.limits else {}
    for key, values in points.items():
        if isinstance(variant := varied(settings, values), str):
            rows.append(refused_row(values, settings.kind, variant, key, limits, also))
        else:
            variants[key] = variant
    if len(variants) > 1:
        found = evaluate_together(list(variants.values()), per_env, count, also, policy, progress)
    else:
        found = [
            evaluate(each, count, also=also, policy=policy, progress=progress)
            for each in variants.values()
        ]
    measured = zip(variants, found, strict=True)
    return rows + [row_of(points[key], each, key, limits) for key, each in measured]
