"""What a policy's process is asked to do, beside the library's own sweeps and searches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from track_gen import io
from track_gen import policy as policies
from track_gen.settings import Settings
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import Course, LoadedBatch
from workbench.model.jobs.task import Report

if TYPE_CHECKING:
    from track_gen.policy import Evaluation, Explanation, HardCourses, Policy, Trace

Courses = Settings | Sequence[Course]

MOST_TRACED = 256  # in a larger batch, a course is driven again when its path is wanted

_last: list[Evaluation] = []  # its observations are too large to send to the window and back
_actors: list[Callable[..., Any]] = []  # that of the race which this process has entered


def courses_of(batch: Batch) -> Courses:
    """Settings also say how thick the gates are, and what hall they stand in."""
    if not batch.is_loaded:
        return batch.settings
    return list(batch.courses if isinstance(batch, LoadedBatch) else io.courses_of(batch.result))


def trained_on(*, policy: Policy, progress: Report) -> Settings | None:
    return policy.trained_on


def drive(courses: Courses, *, policy: Policy, progress: Report) -> Evaluation:
    count = courses.config.num_envs if isinstance(courses, Settings) else len(courses)
    if count > MOST_TRACED:
        _last[:] = [policies.evaluate(policy, courses, progress=progress)]
    else:
        _last[:] = [_in_full(policy, courses, progress, line=True)]
    unseen = tuple(replace(outcome, observations=None) for outcome in _last[0].courses)
    return replace(_last[0], courses=unseen)


def explain(*, policy: Policy, progress: Report) -> Explanation:
    """Of the last drive. Of a large batch, it takes the first courses."""
    (evaluation,) = _last
    if len(evaluation) > MOST_TRACED:
        courses = [outcome.course for outcome in evaluation.courses[:MOST_TRACED]]
        evaluation = _in_full(policy, courses, progress, line=False)
    return policies.explain(evaluation, policy, progress=progress)


def trace(course: Course, *, policy: Policy, progress: Report) -> Trace | None:
    found = policies.evaluate(policy, [course], line=False, trace=True, progress=progress)
    return found.courses[0].trace


def enter_race(course: Course, agents: int, *, policy: Policy, progress: Report) -> dict[str, Any]:
    """The arguments of its env, as plain data: the window reads them without its code."""
    if policy.is_autopilot:
        raise ValueError("policy A is the autopilot: choose built-in opponents")
    trained = policy.trained_on
    kind = "tracks" if isinstance(course, io.Road) else "gates"
    if trained and trained.kind != kind:
        raise ValueError(f"{policy.name} was trained on {trained.kind}, but these are {kind}")
    courses = trained or io.batch_of([course])
    env = policy.make_env(courses, 1, num_agents=agents, opponents=0)
    _actors[:] = [policy.actor(env)]

    def described() -> None: ...

    policies.describe_policy(described, env)
    return {k: v for k, v in vars(described)["env_kwargs"].items() if k != "randomize"}


def act(observations: Any, *, policy: Policy, progress: Report) -> Any:
    return _actors[0](observations)


def _in_full(policy: Policy, courses: Courses, progress: Report, *, line: bool) -> Evaluation:
    observes = policy.trained_on is not None
    return policies.evaluate(
        policy, courses, line=line, trace=True, observations=observes, progress=progress
    )


def hardest(settings: Settings, count: int, *, policy: Policy, progress: Report) -> HardCourses:
    return policies.hardest(policy, settings, count, progress=progress)
