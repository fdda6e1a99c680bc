"""Starred courses: a collection that outlives the seeds and settings that made them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from track_gen import io
from track_gen.settings import Settings
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import Course, LoadedBatch, Sources
from workbench.model.words import counted


@dataclass(frozen=True)
class Star:
    """A copy of a course. If knobs made it, it is course `env` of `settings`."""

    fingerprint: str
    name: str
    course: Course = field(compare=False)
    settings: Settings | None = field(default=None, compare=False)
    env: int = field(default=0, compare=False)

    @property
    def kind(self) -> str:
        return "tracks" if isinstance(self.course, io.Road) else "gates"

    @property
    def named_course(self) -> Course:
        """With the venue that it was made in, for a plan to show."""
        venue = self.settings.config.venue_in_force() if self.settings else self.course.venue
        return replace(self.course, name=self.name, venue=venue)


class StarredBatch(LoadedBatch):
    """The stars of one kind, side by side."""

    def __init__(self, stars: Sequence[Star], device: str) -> None:
        courses = [star.named_course for star in stars]
        super().__init__(courses, Sources(), device, time.perf_counter())
        self.stars = tuple(stars)
        self.fingerprints = [star.fingerprint for star in stars]

    @cached_property
    def title(self) -> str:
        return counted(len(self), f"starred {self.noun}")

    def describe(self, env: int) -> list[tuple[str, str]]:
        return [row for row in super().describe(env) if row[0] != "Format"]

    def remarks(self, env: int) -> list[str]:
        made = self.stars[env].settings
        if made is None:
            return super().remarks(env)
        return [f"Number {self.stars[env].env} of seed {made.seed}, by {made.config.generator}"]

    def as_python(self) -> str:
        lines = ["from track_gen import io", "from track_gen.settings import Settings", ""]
        lines += ["courses = []"]
        for star in self.stars:
            if star.settings is None:
                lines += [f"# {star.name!r} was not generated: export it, and read that file"]
            else:
                record = star.settings.with_values(num_envs=1).as_record()
                made = f"Settings.from_record({record!r}).build({star.env}).result"
                lines += [f"courses += io.courses_of({made})"]
        return "\n".join([*lines, f"{self.settings.kind} = io.batch_of(courses)", ""])


def stars_of(batch: Batch, envs: Sequence[int], prefix: str = "") -> list[Star]:
    """Those courses of a batch, with what is known of where they came from."""
    if isinstance(batch, StarredBatch):
        return [batch.stars[env] for env in envs]
    stars = []
    for env, course in zip(envs, io.courses_of(batch.result, envs), strict=True):
        if batch.is_loaded:
            stars.append(Star(batch.fingerprints[env], course.name, course))
        else:
            name = f"{prefix}-{batch.settings.seed}-{env}" if prefix else course.name
            course = replace(course, seed=int(batch.seeds[env]))
            stars.append(Star(batch.fingerprints[env], name, course, batch.settings, env))
    return stars


def starred_envs(batch: Batch, stars: Sequence[Star]) -> NDArray[np.intp]:
    known = {star.fingerprint for star in stars}
    return np.flatnonzero([mark in known for mark in batch.fingerprints] if known else [])
