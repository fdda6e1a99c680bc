"""A course with its whole history, and how near a run came to failing on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from track_gen._src.edit.draft import Edit
from track_gen._src.io.courses.batches import courses_of
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.policy.outcomes import Outcome
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import quietly


@dataclass(frozen=True, eq=False)
class Candidate:
    """Env `env` of `settings`, after `edits`."""

    course: AnyCourse
    settings: Settings
    env: int
    edits: tuple[Edit, ...] = ()


class Strain(NamedTuple):
    share: float
    """The most of the room on the road, or in a gate, that the vehicle's centre used."""
    at: float
    """Where, in metres along the lap."""


def generated(settings: Settings, first: int, count: int) -> list[Candidate]:
    """The valid ones of `count` envs."""
    with quietly():
        batch = settings.with_values(num_envs=count).build(first).result
    envs = np.flatnonzero(batch.valid.numpy()).tolist()
    courses = zip(envs, courses_of(batch, envs), strict=True)
    return [Candidate(course, settings, first + env) for env, course in courses]


def strain_of(outcome: Outcome) -> Strain:
    course, trace = outcome.course, outcome.trace
    assert trace is not None
    if isinstance(course, Road):
        period = course.length if course.closed else None
        places = trace.distance % period if period else trace.distance.clip(0, course.length)
        x, y, room = (
            np.interp(places, course.arclen[:-1], column, period=period)
            for column in (*course.center.T[:2], course.half_width)
        )
        used = np.hypot(trace.position[:, 0] - x, trace.position[:, 1] - y) / room
    else:
        gaps = np.linalg.norm(trace.position[:, None] - course.position, axis=2)
        places, used = course.arclen, gaps.min(0) / course.half_size
    worst = int(used.argmax())
    return Strain(float(used[worst]), float(places[worst]))
