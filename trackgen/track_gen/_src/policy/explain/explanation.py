"""Both kinds of finding about one evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from track_gen._src.policy.card import TrainedOn
from track_gen._src.policy.courses import generated
from track_gen._src.policy.evaluation import evaluate
from track_gen._src.policy.explain.unfamiliar import Extremes, Unfamiliar, unfamiliar_of
from track_gen._src.policy.explain.visits import NO_PLACE_TO_BLAME
from track_gen._src.policy.explain.weaknesses import Weakness, weaknesses_of
from track_gen._src.policy.loading import PolicyLike, load_policy
from track_gen._src.policy.outcomes import Evaluation
from track_gen._src.policy.policy import Policy
from track_gen._src.policy.reference import autopilot_for
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import Progress

_TRAINING_COURSES, _AT_ONCE = 256, 64


@dataclass(frozen=True)
class Explanation:
    """What `explain` found. `str` gives its `lines`."""

    weaknesses: tuple[Weakness, ...]
    """The kinds of place at which failures gather."""
    unfamiliar: tuple[Unfamiliar, ...]
    """The observations that the training settings do not produce, the strangest first."""
    failures: int
    """How many runs failed at some place. One that ran out of time has no such place."""
    training_courses: int = 0
    """How many courses of the training settings were driven. With 0, nothing was compared."""

    def lines(self) -> list[str]:
        """Each finding in words, and what was looked for in vain."""
        lines = [str(finding) for finding in (*self.unfamiliar, *self.weaknesses)]
        if self.failures and not self.weaknesses:
            failures = f"{self.failures:,} failure{'s' * (self.failures > 1)}"
            lines.append(f"No kind of place stands out from chance in {failures}.")
        if self.training_courses and not self.unfamiliar:
            lines.append("No observation stands out from those of the training settings.")
        return lines or ["There is no failure at any place to explain."]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return {
            "failures": self.failures,
            "weaknesses": [finding.as_record() for finding in self.weaknesses],
            "training_courses": self.training_courses,
            "unfamiliar": [finding.as_record() for finding in self.unfamiliar],
        }


def explain(
    evaluation: Evaluation,
    policy: PolicyLike | None = None,
    training: TrainedOn = None,
    *,
    progress: Progress | None = None,
) -> Explanation:
    """Say at which kinds of place a policy fails, and what it sees that is new to it.

    Failures at random give a weakness in at most 5% of evaluations.

    Args:
        evaluation: From `evaluate` with `trace=True`, and with `observations` if they are compared.
        policy: The one that was evaluated. If its training settings are known, and are not those
            of the evaluation, it drives 256 of their courses to compare the observations.
        training: Those settings, a settings file or a preset's name, in place of the policy's own.
        progress: Called often with the training courses done and their number. It may raise.
    """
    if not isinstance(evaluation, Evaluation):
        raise TypeError(f"evaluation must be what evaluate returns; got {evaluation!r:.60}")
    if policy is None and training is not None:
        raise ValueError("training needs the policy too, which drives those settings' courses")
    outcomes = evaluation.courses
    failures = sum(outcome.ending not in NO_PLACE_TO_BLAME for outcome in outcomes)
    weaknesses = weaknesses_of(outcomes)
    loaded = None if policy is None else load_policy(policy, trained_on=training)
    if loaded is None or loaded.trained_on is None or not evaluation.observation_layout:
        return Explanation(weaknesses, (), failures)
    if loaded._sees_images:  # the vector would tell only a part, after minutes of rendering
        return Explanation(weaknesses, (), failures)
    if evaluation.settings and _knobs(evaluation.settings) == _knobs(loaded.trained_on):
        return Explanation(weaknesses, (), failures)
    if not len((here := Extremes.of(outcomes)).courses):
        raise ValueError("comparing with training needs an evaluation with observations=True")
    parts = _in_training(loaded, loaded.trained_on, evaluation, progress or (lambda *_: None))
    known = Extremes.joined(list(parts))
    unfamiliar = unfamiliar_of(here, known, _TRAINING_COURSES, evaluation.observation_layout)
    return Explanation(weaknesses, unfamiliar, failures, _TRAINING_COURSES)


def _knobs(settings: Settings) -> tuple[str, dict[str, Any]]:
    return settings.kind, settings.with_values(num_envs=1, device="cpu").values()


def _in_training(
    policy: Policy, settings: Settings, evaluation: Evaluation, progress: Progress
) -> Iterator[Extremes]:
    """The autopilot drives some courses too, to see the parts that the policy does not reach."""
    if settings.kind != evaluation.kind:
        raise ValueError(f"training must be settings for {evaluation.kind}; got {settings.kind}")
    total = _TRAINING_COURSES + _AT_ONCE
    courses = generated(settings, _TRAINING_COURSES, lambda: progress(0, total))
    for first in range(0, total, _AT_ONCE):
        driver = policy if first < len(courses) else autopilot_for(policy)
        part = evaluate(
            driver,
            courses[first % len(courses) :][:_AT_ONCE],
            line=False,
            observations=True,
            seed=first,
            progress=lambda done, _, first=first: progress(first + done, total),  # type: ignore[misc]
        )
        if part.observation_layout and part.observation_layout != evaluation.observation_layout:
            raise ValueError(f"{policy.name} has other observations than the evaluation's policy")
        yield Extremes.of(part.courses)
