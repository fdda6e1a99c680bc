"""A policy on many courses."""

from dataclasses import replace
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count, check_flag
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.io.courses.batches import courses_of
from track_gen._src.io.courses.records import Road
from track_gen._src.policy.courses import AnyCourses, generated, resolved
from track_gen._src.policy.errors import PolicyError
from track_gen._src.policy.loading import PolicyLike, load_policy
from track_gen._src.policy.outcomes import Evaluation
from track_gen._src.policy.races import Opponents, field_for
from track_gen._src.policy.running import Rules, run_all
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import Progress, check_sample


def evaluate(
    policy: PolicyLike,
    courses: AnyCourses | None = None,
    *,
    count: int | None = None,
    laps: int = 1,
    opponents: Opponents | None = None,
    line: bool = True,
    trace: bool = False,
    observations: bool | int = False,
    seed: int = 0,
    time_limit: float | None = None,
    device: wp.Device | str | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Have a policy drive each course once, from rest at the start line.

    A course's outcome does not depend on the other courses, their order, or `scheduler`.

    Args:
        policy: What `load_policy` takes.
        courses: A preset's name, settings, track files or folders, a batch, or single courses. By
            default the settings that the policy was trained on. Invalid ones keep their places.
        count: Of settings, take the first so many valid courses, and not the batch.
        laps: How many it must complete. From the second on, the lap that is timed is a flying one.
        opponents: How many built-in ones it races, from the back of the grid, at paces from 0.6 to
            0.9; or a list of their paces. By default as many rivals as it was trained among.
        line: Whether to time the racing line too, which takes some milliseconds for each course.
        trace: Whether to keep each run's poses and actions.
        observations: Whether to keep what the policy saw. A number `k` keeps every `k`-th step's.
        seed: Of the sensors' noise and the gates' motion, which is the same on every course.
        time_limit: In simulated seconds. By default it allows a fifth of the autopilot's pace.
        device: Where to simulate. By default that of the settings or the batch, or the CPU.
        scheduler: A Dask address or client. Its workers must find the policy at the same path.
        progress: Called often with the courses done and their number. Raise from it to cancel.

    Raises:
        PolicyError: The policy cannot be loaded, does not fit the env, or raises an exception.
    """
    loaded, report = load_policy(policy), progress or (lambda *_: None)
    is_flag = isinstance(observations, bool)
    rules = Rules(
        loaded,
        check_count("laps", laps),
        check_flag("line", line),
        check_flag("trace", trace),
        int(observations) if is_flag else check_count("observations", observations),
        parse_seed(seed),
        Knob(name="time_limit", low=0, low_excluded=True, optional=True).check(time_limit),
        opponents=opponents,
    )
    field_for(loaded.env, opponents)  # a mistake is told before any course is made
    courses = loaded.trained_on if courses is None else courses
    if courses is None:
        raise PolicyError(f"give some courses: {loaded.name} does not say what it was trained on")
    source, settings = resolved(courses), None
    if isinstance(source, Settings):
        settings, device = source, device or source.config.device
        total = check_sample(source.config.num_envs if count is None else count)
        listed = generated(source, count, lambda: report(0, total))
    elif count is not None:
        raise ValueError(f"count is for settings, not for given courses; got {count!r:.60}")
    elif isinstance(source, list):
        listed = source
    else:
        listed, device = courses_of(source), device or source.layout.device
    rules = replace(rules, device=str(device or "cpu"))

    outcomes, layout = run_all(rules, listed, scheduler, report)
    kind = "tracks" if isinstance(listed[0], Road) else "gates"
    return Evaluation(loaded.name, kind, tuple(outcomes), layout, settings)
