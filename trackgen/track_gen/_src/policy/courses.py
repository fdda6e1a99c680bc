"""The courses that a policy is evaluated on."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.io.courses.batches import courses_of, numbered
from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.read.recognise import check_complete, is_settings_file, read
from track_gen._src.sim.tasks.sources import Courses
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import load
from track_gen._src.study.settings.presets import PRESETS, preset
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import generate

AnyCourses = Courses | AnyCourse | Sequence[AnyCourse]
_AT_ONCE, _AT_LEAST, _TRIES_FOR_ONE = 256, 8, 500


def resolved(courses: AnyCourses) -> Settings | Track | GateSequence | list[AnyCourse]:
    """As an env understands `courses`, but of either kind."""
    if isinstance(courses, Settings | Track | GateSequence):
        return courses
    if isinstance(courses, TrackGenConfig | GateGenConfig):
        return Settings(courses)
    if isinstance(courses, str | os.PathLike):
        path = Path(courses)
        if isinstance(courses, str) and (
            courses in PRESETS or (courses == path.stem and not path.exists())
        ):
            return preset(courses)
        if is_settings_file(path):
            return load(path)
    found: list[AnyCourse] = []
    is_many = isinstance(courses, Sequence) and not isinstance(courses, str)
    for entry in courses if is_many else [courses]:  # type: ignore[union-attr]
        if not isinstance(entry, AnyCourse | str | os.PathLike):
            raise TypeError(
                "courses must be a preset's name, a settings file, track files, Settings, a "
                f"config, a batch or single courses; got {entry!r:.60}"
            )
        found += [entry] if isinstance(entry, AnyCourse) else read(entry)
    if len({type(course) for course in found}) != 1:
        got = "both" if found else "none"
        raise SettingsError(f"courses must be either tracks or gate courses; got {got}")
    for course in found:
        check_complete(course)
    return found


def generated(
    settings: Settings, count: int | None, between: Callable[[], object]
) -> list[AnyCourse]:
    """The whole batch; or its first `count` valid courses, named as `io.generate` names them."""
    wanted, tried = count or settings.config.num_envs, 0
    found: list[AnyCourse] = []
    while len(found) < wanted:
        if tried >= _TRIES_FOR_ONE * (len(found) + 1):
            raise SettingsError(
                f"only {len(found):,} of {tried:,} seeds give valid courses: `trackgen stats` "
                "says why"
            )
        between()
        size = min(max(wanted - len(found), _AT_LEAST, tried // 4), _AT_ONCE)
        batch, seeds = generate(settings, size, tried), env_seeds(settings.seed, size, tried)
        envs = np.flatnonzero(batch.valid.numpy() | (count is None))[: wanted - len(found)].tolist()
        for env, course in zip(envs, courses_of(batch, envs), strict=True):
            name = numbered(len(found), settings.kind == "gates")
            found.append(replace(course, name=name, seed=int(seeds[env])))
        tried += size
    return found
