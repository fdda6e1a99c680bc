"""Auto-tune: from goals to settings."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import Knob
from track_gen._src.core.knobs.knob import typed
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.study.metrics.driven import Driver, check_driver
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.limits import in_words
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import (
    Progress,
    check_sample,
    check_settings,
    evaluate,
    with_one_vehicle,
)
from track_gen._src.study.tuning.search import Search, Trial
from track_gen._src.study.tuning.space import LAP_RANGE, Range, Space, default_ranges
from track_gen._src.study.tuning.targets import Target, check_metric, count_to_tell, interval

_BUDGET_IN_COUNTS = 32
_STEP, _WIDE_STEP = 0.1, 0.25  # a policy affords few trials, which must differ by more than chance
_LOW_YIELD = 0.9
_RULES_ON = {
    "length": (LAP_RANGE, "fit_width", "fit_height", "max_barrier", "max_cones"),
    "best_lap": (LAP_RANGE, "fit_width", "fit_height"),
    "min_radius": ("min_corner_radius",),
    "longest_straight": ("max_straight", "start_straight"),
    "clearance": ("min_gap",),
}


@dataclass(frozen=True, eq=False)
class Tuned:
    """The settings that came nearest to the goal."""

    settings: Settings
    changes: Mapping[str, Any]
    """The knobs that differ from where the search began."""
    targets: tuple[Target, ...]
    measurements: Measurements
    """On seeds that the search never saw."""
    trials: int
    """How many settings were tried."""
    notes: tuple[str, ...]
    """Sentences on what was missed, what may help, and which vehicle was timed."""

    @property
    def met(self) -> bool:
        """Whether every target holds on the fresh seeds."""
        return all(target.met_by(self.measurements) for target in self.targets)


class CourseCounter:
    """Adds up courses for a progress callback."""

    def __init__(self, progress: Progress | None, total: int) -> None:
        self._progress, self._total, self._done = progress, total, 0

    def add(self, courses: int) -> None:
        self._done += courses
        if self._progress:
            self._progress(min(self._done, self._total), self._total)

    def evaluate(
        self,
        settings: Settings,
        count: int,
        first: int = 0,
        also: Sequence[str] = (),
        policy: Driver | None = None,
    ) -> Measurements:
        before = self._done
        return evaluate(
            settings,
            count,
            first=first,
            also=also,
            policy=policy,
            progress=lambda n, _: self.add(before + n - self._done),
        )


def usual_count(policy: Driver | None) -> int:
    return 1024 if policy else 2048


def tune(
    settings: Settings,
    targets: Sequence[Target | str],
    knobs: Sequence[Range | str] | None = None,
    *,
    policy: Driver | None = None,
    count: int | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
    on_best: Callable[[Trial], object] | None = None,
) -> Tuned:
    """Search `knobs` (default: `default_ranges`) for settings that meet `targets`.

    A result is confirmed on `count` seeds (default: 2048, or 1024 with a policy), and then judged
    on `count` fresh ones. The search ends when the goal is met or comes no nearer, after `budget`
    courses (default: 32 times `count`), or after `seconds`.
    Unless time runs out, the same arguments give the same result.

    A target for `best_lap` keeps the limits in force at the start, and the result has them. One for
    `finished`, `progress` or `pace` needs a `policy` from `load_policy`.
    """
    check_settings(settings)
    listed = [targets] if isinstance(targets, Target | str) else targets
    goals = tuple(Target.parse(goal) if isinstance(goal, str) else goal for goal in listed)
    if not goals:
        raise SettingsError("tuning needs a target, such as compactness=0.55")
    for goal in goals:
        check_metric(goal.metric, settings.kind)
    also = [goal.metric for goal in goals]
    check_driver(policy, also, must_matter=True)
    count = usual_count(policy) if count is None else count
    settings, count = with_one_vehicle(settings, also), check_sample(count, 2)
    budget = _BUDGET_IN_COUNTS * count if budget is None else check_count("budget", budget)
    seconds = Knob(name="seconds", low=0, low_excluded=True, optional=True).check(seconds)

    space, counter = (
        Space(settings, default_ranges(settings, goals) if knobs is None else knobs),
        CourseCounter(progress, budget + count),
    )
    deadline = time.monotonic() + (seconds or math.inf)
    search = Search(
        space, goals, count, budget, counter.add, policy=policy, deadline=deadline, on_best=on_best
    )
    search.run(space.start, _WIDE_STEP if policy else _STEP)
    if search.best is None:
        raise SettingsError(f"no values of {', '.join(space.names)} in their ranges can be built")
    search.simplify()
    best = search.best
    fresh = counter.evaluate(best.settings, count, count, also, policy)
    notes = _notes(goals, fresh, best, search, space)
    return Tuned(best.settings, best.changes, goals, fresh, search.trials, tuple(notes))


def _notes(
    goals: Sequence[Target], fresh: Measurements, best: Trial, search: Search, space: Space
) -> list[str]:
    notes, missed = [], [goal for goal in goals if not goal.met_by(fresh)]
    unsure = {goal: count for goal in missed if (count := count_to_tell(goal, fresh))}
    for goal in missed:
        measured = goal.measured(fresh)
        if math.isnan(measured):
            notes.append(f"{goal} cannot be judged: too few courses are valid.")
        elif goal in unsure:
            low, high = interval(goal, fresh)
            notes.append(
                f"{goal} may hold: {len(fresh):,} seeds are too few to tell. They give "
                f"{measured:.4g}, with a 95% interval of {low:.3g} to {high:.3g}. "
                f"It takes about -n {unsure[goal]} (count=)"
                + (", and more time." if search.out_of_time else ".")
            )
        elif goal.met_by(best.measurements):
            notes.append(f"{goal} held on the tuning seeds, but fresh ones give {measured:.4g}.")
        elif search.never_moved(goal) and not search.out_of_time:
            notes.append(
                f"{goal} is out of reach: all {search.trials} trials give {measured:.4g}. "
                "A sensitivity ranking shows which knobs move it."
            )
        else:
            others = ", together with the other targets," * (len(goals) > 1)
            verdict = "was not reached within the budget" if search.cut_short else "is out of reach"
            verdict = "was not reached in time" if search.out_of_time else verdict
            notes.append(
                f"{goal}{others} {verdict}: the nearest of {search.trials} trials "
                f"gives {measured:.4g}."
            )
            if goal.metric != "yield" and (cause := search.obstacle(goal, measured)):
                notes.append(f"Nearer trials had a poor yield, {_why(fresh.kind, cause)}")
        notes += _rules_in_force(goal, space)
    if LAP_RANGE in best.changes:
        notes.append(f"{LAP_RANGE} is a rule, and was moved to make room for the goal.")
    if any(goal not in unsure for goal in missed):
        notes.append(f"The search moved {', '.join(space.names)}; other knobs may get further.")
        if limits := space.at_limits(best._point):
            notes.append(f"A wider range may help for {', '.join(limits)}.")
    if fresh.mean("yield") < _LOW_YIELD or any(goal.metric == "yield" for goal in missed):
        for cause in list(fresh.failures())[:1]:
            notes.append(f"{1 - fresh.mean('yield'):.1%} are invalid, {_why(fresh.kind, cause)}")
    if "best_lap" in fresh.values:
        notes += lap_notes(best.settings, fresh)
    return notes


def lap_notes(settings: Settings, found: Measurements) -> list[str]:
    """Which vehicle set the times, and how many courses it could not lap."""
    lineless = int(found.valid.sum()) - len(found.of_valid("best_lap"))
    left_out = f"It leaves out {lineless:,} valid courses that have no line within these limits."
    return [
        f"best_lap is for {in_words(settings.limits_in_force())}.",
        *[left_out] * bool(lineless),
    ]


def _rules_in_force(goal: Target, space: Space) -> list[str]:
    config = space.settings.config
    return [
        f"The rule {name} = {typed(value)} bounds {goal.metric}, and the search may not move it."
        for name in _RULES_ON.get(goal.metric, ())
        if name in config.declared() and name not in space.names
        if (value := config.value(name)) is not None
    ]


def _why(kind: str, cause: str) -> str:
    family = GateSequence if kind == "gates" else Track
    reason = family.reasons(1 << family.fail_bits[cause])[0]
    return f"mostly because {reason.text}."
