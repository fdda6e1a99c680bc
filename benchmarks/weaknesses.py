"""How well `explain`, `hardest` and `severity` do. Times are CPU seconds of this process."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.drivers import driver, gap_follower, lane_keeper, pursuit
from benchmarks.measuring import Row, run_parts
from track_gen import io, metrics, policy, settings

_VEHICLES = {
    "f1tenth-hall": "f1tenth",
    "f1tenth": "f1tenth",
    "formula-student": "formula-student",
    "club": "formula-student",
}
_SEARCHES = (
    (pursuit, 0.7, "f1tenth", "centerline"),
    (lane_keeper, 1.2, "club", "centerline"),
    (gap_follower, 0.4, "formula-student", "fsds"),
)
CHANCES = ("metre", "second", "course")


def first_rows(trace: policy.Trace, count: int) -> policy.Trace:
    cut: dict[str, Any] = {
        name: rows[:count] for name, rows in vars(trace).items() if isinstance(rows, np.ndarray)
    }
    return replace(trace, **cut)


def failed_at_random(
    clean: policy.Evaluation, per: str, share: float, rng: np.random.Generator
) -> policy.Evaluation:
    """Cuts about `share` of the finished runs short, at a constant rate for each of `CHANCES`."""
    runs = []
    typical = {"second": np.nanmean(clean.lap_time), "metre": clean.courses[0].course.length}
    for run in clean.courses:
        assert run.trace is not None
        trace, steps = run.trace, len(run.trace.time)
        if per == "course":
            end = int(rng.integers(1, steps)) if rng.random() < share else steps
        else:
            metres = np.maximum.accumulate(np.unwrap(trace.distance, period=run.course.length))
            clock = trace.time if per == "second" else metres - metres[0]
            end = int(np.searchsorted(clock, rng.exponential(typical[per] / -np.log1p(-share))))
        if end < steps:
            cut = first_rows(trace, end + 1)
            run = replace(run, ending="wall", trace=cut, time=float(trace.time[end]))
        runs.append(run)
    return replace(clean, courses=tuple(runs))


def false_alarms(device: str) -> Iterator[Row]:
    yield "Preset", "Courses", "Random failures for each", "Evaluations with a finding"
    rng = np.random.default_rng(0)
    for preset, count in ("f1tenth-hall", 64), ("club", 64), ("drone-arena", 64):
        clean = policy.evaluate("autopilot", preset, count=count, line=False, trace=True)
        clean = replace(clean, courses=tuple(run for run in clean.courses if run.finished))
        for per in CHANCES:
            trials = (failed_at_random(clean, per, share, rng) for share in [0.3, 0.7] * 25)
            alarms = sum(bool(policy.explain(trial).weaknesses) for trial in trials)
            yield f"`{preset}`", str(len(clean)), per, f"{alarms} of 50"


def search(device: str) -> Iterator[Row]:
    yield (
        *("Driver", "Preset", "Fails of 1,000", "Format", "Found (seeds, knobs, edits)", "Tried"),
        *("CPU s", "Fails from the files", "Autopilot finishes"),
    )
    for steer, daring, preset, format in _SEARCHES:
        chosen = driver(steer, daring, _VEHICLES[preset])
        usual = policy.evaluate(chosen, preset, count=1000, line=False)
        began = time.process_time()
        hard = policy.hardest(chosen, preset, 32, seconds=600, format=format)
        with tempfile.TemporaryDirectory() as folder:
            hard.save(folder, format)
            spent = time.process_time() - began
            reference = policy.load_policy("autopilot", env=chosen.env)
            ours, its = (
                policy.evaluate(p, folder, line=False, seed=7) for p in (chosen, reference)
            )
        ways = [
            sum(one.found_by == way for one in hard.found) for way in ("seeds", "knobs", "edits")
        ]
        yield (
            *(chosen.name, f"`{preset}`", f"{1 - usual.finish_rate:.1%}", f"`{format}`"),
            *(f"{len(hard.found)} ({', '.join(map(str, ways))})", str(hard.tried), f"{spent:.0f}"),
            *(str((~ours.finished).sum()), str(its.finished.sum())),
        )


def area_under_curve(scores: Any, failed: Any) -> float:
    """How often a failed course scores higher than a finished one."""
    return float((np.sign(scores[failed][:, None] - scores[~failed]).mean() + 1) / 2)


def _failing_a_third(make: Callable[[float], policy.Policy], preset: str) -> policy.Policy | None:
    low, high = 0.4, 4.0
    for _ in range(9):
        chosen = make(daring := float(f"{(low * high) ** 0.5:.3g}"))
        failing = 1 - policy.evaluate(chosen, preset, count=32, line=False).finish_rate
        if 0.2 < failing < 0.5:
            return chosen
        low, high = (daring, high) if failing < 0.35 else (low, daring)
    return None


def ranking(device: str) -> Iterator[Row]:
    yield "Driver", "Preset", "Fails of 128", "`difficulty`", "`min_radius`", "`severity`"
    for steer in None, gap_follower, pursuit, lane_keeper:
        for preset in "f1tenth-hall", "f1tenth", "club":
            vehicle = _VEHICLES[preset]

            def make(daring: float, steer: Any = steer, vehicle: str = vehicle) -> policy.Policy:
                if steer is None:
                    return policy.load_policy(f"autopilot:{daring}")
                return driver(steer, daring, vehicle)

            if (chosen := _failing_a_third(make, preset)) is None:
                continue
            unseen = replace(settings.preset(preset), seed=1)
            found = policy.evaluate(chosen, unseen, count=128, line=False)
            roads, failed = [run.course for run in found.courses], ~found.finished
            measured = metrics.measure(io.batch_of(roads))
            scores = measured["difficulty"], -measured["min_radius"], policy.severity(roads)
            areas = (f"{area_under_curve(score, failed):.2f}" for score in scores)
            yield chosen.name, f"`{preset}`", str(failed.sum()), *areas


if __name__ == "__main__":
    run_parts(__doc__, search, ranking, false_alarms)
