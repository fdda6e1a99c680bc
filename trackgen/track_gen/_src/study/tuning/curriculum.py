"""Settings of evenly rising difficulty."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import Knob
from track_gen._src.study.metrics.driven import check_driver
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import (
    Progress,
    check_sample,
    check_settings,
    varied,
    with_one_vehicle,
)
from track_gen._src.study.tuning.search import Search, Trial
from track_gen._src.study.tuning.space import Point, Range, Space
from track_gen._src.study.tuning.targets import Target
from track_gen._src.study.tuning.tune import CourseCounter

_END_BUDGET, _LEVEL_BUDGET = 10, 6  # in counts
_HALVINGS = 7


@dataclass(frozen=True)
class Curriculum:
    """Settings of rising difficulty, as `curriculum` finds them."""

    levels: tuple[Trial, ...]
    """Easiest first, measured on seeds that the search never saw."""

    @property
    def difficulties(self) -> list[float]:
        """The mean `difficulty` of each level."""
        return [level.measurements.mean("difficulty") for level in self.levels]

    @property
    def rising(self) -> bool:
        """Whether each level measures harder than the one before."""
        return all(easier < harder for easier, harder in itertools.pairwise(self.difficulties))


def curriculum(
    settings: Settings,
    levels: int = 5,
    knobs: Sequence[Range | str] | None = None,
    *,
    span: tuple[float, float] | None = None,
    min_yield: float = 0.95,
    count: int = 1024,
    also: Sequence[str] = (),
    progress: Progress | None = None,
) -> Curriculum:
    """`levels` settings, from the easiest that `knobs` allow to the hardest, in even steps.

    `knobs` are as for `tune`. With `span`, the ends come as near as they can to those two
    difficulties instead. The levels lie on the line between the ends, so that each knob changes
    steadily, and leave it only to keep `min_yield` or to hit their difficulty.
    If `also` names `best_lap`, each level has it, and all have the same limits.
    """
    check_settings(settings)
    check_driver(None, also)
    settings = with_one_vehicle(settings, also)
    levels, count = check_count("levels", levels, 2), check_sample(count, 2)
    Knob(name="levels", kind="int", low=2, high=1000).check(levels)
    drivable = Target("yield", ">=", Knob(name="min_yield", low=0, high=1).check(min_yield))
    ends = [Target("difficulty", "<=", 0), Target("difficulty", ">=", 1)]
    if span is not None:
        span = Knob(name="span", kind="range", low=0, high=1).check(span)
        ends = [Target("difficulty", "=", end, tolerance=0.015 / (end or 1)) for end in span]
    space = Space(settings, knobs)
    counter = CourseCounter(progress, count * (2 * _END_BUDGET + 4 * levels))

    def search(goal: Target, start: Point, budget: int, sigma: float) -> Trial:
        running = Search(space, [goal, drivable], count, budget * count, counter.add)
        running.run(start, sigma)
        if running.best is None or not drivable.met_by(running.best.measurements):
            raise SettingsError(
                f"no values of {', '.join(space.names)} were found with a yield of {min_yield:g}: "
                "ask for less, or start from settings with a better yield"
            )
        return running.best

    def on_the_line(difficulty: float) -> Point:
        below, above = easiest._point, hardest._point
        for _ in range(_HALVINGS):
            middle = (below + above) / 2
            if isinstance(there := varied(settings, space.values(middle)), str):
                break
            found = counter.evaluate(there, max(count // 4, 2)).mean("difficulty")
            below, above = (middle, above) if found < difficulty else (below, middle)
        return middle

    easiest, hardest = (search(end, space.start, _END_BUDGET, 0.2) for end in ends)
    low, high = (end.measurements.mean("difficulty") for end in (easiest, hardest))
    if not high - low > 1e-3:
        raise SettingsError(f"difficulty stays at {low:.3g}, whatever {', '.join(space.names)} do")
    between = []
    for wanted in np.linspace(low, high, levels)[1:-1].tolist():
        tolerance = (high - low) / (levels - 1) / 3 / wanted
        goal = Target("difficulty", "=", wanted, tolerance=tolerance)
        between.append(search(goal, on_the_line(wanted), _LEVEL_BUDGET, 0.05))
    return Curriculum(
        tuple(
            dataclasses.replace(
                level, measurements=counter.evaluate(level.settings, count, count, also)
            )
            for level in (easiest, *between, hardest)
        )
    )
