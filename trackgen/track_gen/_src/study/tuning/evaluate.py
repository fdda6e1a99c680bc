"""From settings to measurements."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from track_gen._src.core.checks import check_count, check_room, get_device
from track_gen._src.core.knobs import ConfigWarning
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.generate.pipeline.configs import GateGenConfig
from track_gen._src.generate.pipeline.facades import (
    GateGenerator,
    TrackGenerator,
    check_memory,
    memory_needed,
)
from track_gen._src.generate.pipeline.registry import registry
from track_gen._src.generate.pipeline.running.program import LowYieldWarning
from track_gen._src.study.metrics.catalog import requested
from track_gen._src.study.metrics.driven import Driver, check_driver
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.metrics.meter import measure
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings

Progress = Callable[[int, int], object]
"""Called with the work done and the whole. An exception that it raises cancels the work."""

_FIRST_CHUNK, _DRIVEN_CHUNK = 128, 1024
_CHUNK_SECONDS = 0.5
_CHUNK_BYTES = 256e6
_MEASURED_BYTES = 400  # that are kept of each course, twice over while the parts are joined


class _MutedWarnings:
    """Poor settings are routine in a search. Filters are global, so threads share one scope."""

    def __init__(self) -> None:
        self._lock, self._users, self._scope = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._scope.enter_context(warnings.catch_warnings())
                for category in (LowYieldWarning, ConfigWarning):
                    warnings.simplefilter("ignore", category)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._scope.close()


quietly = _MutedWarnings()


def generator_names(settings: Settings | None = None) -> list[str]:
    """The generators that invent their own shapes, and can stand in for that of `settings`."""
    names = [name for name in registry.available("generator") if name != "external"]
    if settings is None:
        return [name for name in names if name != "race"]  # which makes no tracks
    return [name for name in names if not isinstance(varied(settings, {"generator": name}), str)]


def varied(settings: Settings, values: Mapping[str, Any]) -> Settings | str:
    """`settings` with these values, or else why they cannot be built."""
    try:
        with quietly():
            changed = settings.with_values(**values)
            check_memory(changed.config.with_values(num_envs=1))
    except (ValueError, TypeError) as error:
        return str(error)
    return changed


def check_settings(settings: object) -> None:
    if not isinstance(settings, Settings):
        raise TypeError(
            f"settings must be a Settings, such as Settings(config); got {type(settings).__name__}"
        )


def check_sample(count: object, least: int = 1) -> int:
    """`count`, if the measurements of so many courses fit into memory."""
    count = check_count("count", count, least)
    try:
        check_room(f"a count of {count:,}", count, count * _MEASURED_BYTES, get_device("cpu"))
    except ValueError as error:
        raise SettingsError(str(error)) from None
    return count


def generate(settings: Settings, count: int | None = None, first: int = 0) -> Track | GateSequence:
    """`count` courses of these settings from env `first` on, with no warning of a low yield."""
    check_settings(settings)
    with quietly():
        sized = settings if count is None else settings.with_values(num_envs=count)
        try:
            return sized.build(first).result
        except ValueError as error:
            raise SettingsError(str(error)) from None


def is_timed(also: Sequence[str]) -> bool:
    return "best_lap" in requested(also)


def with_one_vehicle(settings: Settings, also: Sequence[str]) -> Settings:
    """If `also` has laps timed, the limits are fixed, so that they do not follow the knobs."""
    return replace(settings, limits=settings.limits_in_force()) if is_timed(also) else settings


def _measured(
    courses: Track | GateSequence,
    settings: Settings,
    also: Sequence[str],
    policy: Driver | None,
    progress: Progress | None,
) -> Measurements:
    limits = settings.limits_in_force() if is_timed(also) else None
    found = measure(courses, limits, settings.config)
    driven = policy.metrics(courses, "pace" in requested(also), progress) if policy else {}
    return replace(found, values={**found.values, **driven})


def evaluate(
    settings: Settings,
    count: int | None = None,
    *,
    first: int = 0,
    also: Sequence[str] = (),
    policy: Driver | None = None,
    progress: Progress | None = None,
) -> Measurements:
    """Generate and measure `count` courses (default: `num_envs`), from env `first` on.

    They are made a part at a time, so `count` may be far more courses than fit into memory.
    `best_lap` is measured only if `also` names it. With a `policy` from `load_policy` there are
    `finished` and `progress` too, and `pace` if `also` names that.
    """
    check_settings(settings)
    count = settings.config.num_envs if count is None else count
    count = check_sample(count)
    check_driver(policy, also)
    # A rollout takes as many steps for few courses as for many.
    least = min(_DRIVEN_CHUNK, max(envs_that_fit(settings), 1)) if policy else _FIRST_CHUNK // 4
    parts, done, size = [], 0, min(count, max(_FIRST_CHUNK, least))

    def report(driven: int, _: int) -> None:
        if progress:
            progress(done + driven, count)

    while done < count:
        start = time.perf_counter()
        courses = generate(settings, size, first + done)
        parts.append(_measured(courses, settings, also, policy, report))
        done += size
        if progress:
            progress(done, count)
        if done < count:
            in_time = int(size * _CHUNK_SECONDS / (time.perf_counter() - start))
            size = max(min(in_time, envs_that_fit(settings)), least)
            size = min(size, count - done)
    return Measurements.joined(parts)


def envs_that_fit(settings: Settings) -> int:
    with quietly():
        return int(_CHUNK_BYTES / memory_needed(settings.config.with_values(num_envs=1)))


def evaluate_together(
    variants: Sequence[Settings],
    per_env: Sequence[str],
    count: int,
    also: Sequence[str] = (),
    policy: Driver | None = None,
    progress: Progress | None = None,
) -> list[Measurements]:
    """As `evaluate` of each, in one batch. They differ in the `per_env` knobs alone."""
    seeds = np.tile(env_seeds(variants[0].seed, count), len(variants))
    with quietly():
        config = variants[0].config.with_values(num_envs=len(seeds))
        generator = (
            GateGenerator(config, seeds=seeds)
            if isinstance(config, GateGenConfig)
            else TrackGenerator(config, seeds=seeds)
        )
    for name in per_env:
        stages = [params for params in generator.params.values() if name in params]
        if not stages:  # a plugin may read the knob from its config
            return [evaluate(variant, count, also=also, policy=policy) for variant in variants]
        for params in stages:
            params.set(name, np.repeat([each.config.value(name) for each in variants], count))
    found = _measured(generator.generate(), variants[0], also, policy, progress)
    return [found.take(slice(at, at + count)) for at in range(0, len(seeds), count)]
