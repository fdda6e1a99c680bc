"""Rounds of proposing courses, driving them, and confirming the failures."""

import math
import numbers
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import unknown_name
from track_gen._src.io.courses.batches import batch_of, numbered
from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.errors import FileError
from track_gen._src.io.generate import options_under
from track_gen._src.io.inputs import Inputs
from track_gen._src.io.lines import Array
from track_gen._src.io.read.recognise import read
from track_gen._src.io.write.formats import find_format
from track_gen._src.io.write.staging import Staging
from track_gen._src.policy.evaluation import evaluate
from track_gen._src.policy.hardest.candidates import Candidate, strain_of
from track_gen._src.policy.hardest.results import WAYS, HardCourse, HardCourses, write_courses
from track_gen._src.policy.hardest.sources import Edits, Knobs, Seeds, Trial
from track_gen._src.policy.loading import PolicyLike, load_policy
from track_gen._src.policy.outcomes import Outcome
from track_gen._src.policy.reference import autopilot_for
from track_gen._src.study.metrics.meter import measure
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.presets import preset
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import check_settings
from track_gen._src.study.tuning.remedies import advise

SECONDS = 100.0
_ROUND = {"seeds": 96, "knobs": 96, "edits": 64}
_FIRST_ROUND = 128
_MOST_IDLE_SEEDS = 512
_LEAST_DIFFERENCE = 0.05  # of the settings' diversity, between the shapes of two results
_READABLE = ("centerline", "f1tenth", "fsds", "eufs", "fssim", "pacsim", "togt", "lsy", "npz")
_NOISY = ("lidar", "probes", "imu", "gate_motion")
_WORTH_A_RUN, _MOST_AT_ONCE = 16, 256  # suspects; a few take nearly as long to drive as many


class _OutOfTime(BaseException):
    """No handler of a policy's errors may take it for one."""


def hardest(
    policy: PolicyLike,
    settings: Settings | str,
    n: int = 32,
    *,
    seconds: float = SECONDS,
    vary: Iterable[str] | str = WAYS,
    format: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> HardCourses:
    """Search for `n` valid, distinct courses that `policy` fails and the autopilot finishes.

    The settings' seed decides the result, unless the time runs out. No course shares its seed
    with the settings' own batch, so training on them leaves an evaluation there untouched.

    Args:
        policy: Anything that `load_policy` takes.
        settings: Or a preset's name. Every course keeps their rules and their width.
        seconds: When to stop searching. The last failures are then still confirmed.
        vary: Which of `"seeds"`, `"knobs"` and `"edits"` to search over.
        format: The one that the courses will be saved in. If it can be read back, each failure is
            confirmed on the course that its file gives.
        progress: Called often with the number found, and `n`. Raise from it to cancel.
        options: That format's fields of `ExportOptions`.
    """
    settings = preset(settings) if isinstance(settings, str) else settings
    check_settings(settings)
    ways = {*([vary] if isinstance(vary, str) else vary)}
    for way in ways - {*WAYS} or ([] if ways else [""]):
        raise SettingsError(f"vary: {unknown_name(way, WAYS, 'way to search')}")
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not seconds > 0:
        raise ValueError(f"seconds must be a number above 0; got {seconds!r:.60}")
    if options and format is None:
        raise ValueError(f"{next(iter(options))} is no argument of hardest without a format")
    deadline = time.monotonic() + seconds
    search = _Search(policy, settings, check_count("n", n), format, options, progress)
    try:
        search.run(ways, deadline)
    except _OutOfTime:
        search.confirm()
    return search.result()


class _Search:
    def __init__(
        self,
        policy: PolicyLike,
        settings: Settings,
        wanted: int,
        format: str | None,
        options: dict[str, Any],
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._policy, self._settings, self._wanted = load_policy(policy), settings, wanted
        self._reference, self._progress = autopilot_for(self._policy), progress
        if self._policy.is_autopilot and self._policy._pace == 1:
            raise SettingsError(
                "the autopilot is the reference, so no course can tell them apart: "
                "name another policy, or a faster pace such as autopilot:1.3"
            )
        self._format = None if format is None else find_format(format)
        self._options = options_under(settings, self._format, options) if self._format else None
        self._reads_back = self._format is not None and self._format.name in _READABLE
        self._found: list[HardCourse] = []
        self._suspects: list[Candidate] = []
        self._shapes: list[Array] = []
        self._tried, self._too_hard, self._apart = 0, 0, 0.0

    def run(self, ways: set[str], deadline: float) -> None:
        def watch(*_: int) -> None:
            self._report()
            if time.monotonic() > deadline:
                raise _OutOfTime

        rng, seeds = np.random.default_rng(self._settings.seed), Seeds(watch)
        knobs, edits = Knobs(self._settings, seeds, rng), Edits(rng)
        candidates = self._first_round(seeds)
        stretch = sum(_ROUND.values()) / sum(_ROUND[way] for way in ways)
        counts = {way: round(stretch * count) * (way in ways) for way, count in _ROUND.items()}
        while True:
            trials = self._try(candidates, watch, ways)
            if len(self._found) == self._wanted:
                return self._report()
            knobs.learn(trials)
            edits.learn(trials)
            candidates = [*knobs.draw(counts["knobs"]), *edits.draw(counts["edits"])]
            if fresh := counts["seeds"] or _FIRST_ROUND * (len(candidates) < _FIRST_ROUND // 2):
                candidates = seeds.draw(self._settings, fresh) + candidates
            watch()

    def result(self) -> HardCourses:
        format = self._format.name if self._format and self._reads_back else None
        counts = self._tried, self._too_hard
        found = tuple(self._found)
        return HardCourses(found, self._wanted, self._policy.name, self._settings, *counts, format)

    def _report(self, *_: int) -> None:
        if self._progress:
            self._progress(len(self._found), self._wanted)

    def _first_round(self, seeds: Seeds) -> list[Candidate]:
        while not (candidates := seeds.draw(self._settings, _FIRST_ROUND)):
            if seeds.used >= _MOST_IDLE_SEEDS:
                advice = advise(self._settings.with_values(num_envs=32), seconds=10)
                raise SettingsError(f"none of {seeds.used} seeds was valid.\n{advice}")
        courses = [candidate.course for candidate in candidates]
        diversity = measure(batch_of(courses)).mean("diversity")
        self._apart = 0.0 if math.isnan(diversity) else _LEAST_DIFFERENCE * diversity
        self._as_saved(courses[0])  # a format that cannot hold them says so now
        return candidates

    def _try(
        self, candidates: Sequence[Candidate], watch: Callable[..., None], ways: set[str]
    ) -> list[Trial]:
        if not candidates:
            return []
        courses = [candidate.course for candidate in candidates]
        outcomes = evaluate(self._policy, courses, line=False, trace=True, progress=watch).courses
        self._tried += len(outcomes)
        runs = list(zip(candidates, outcomes, strict=True))
        self._suspects += [c for c, run in runs if not run.finished and self._found_by(c) in ways]
        cleared: list[Candidate] = []
        while 0 < min(self._wanted - len(self._found), _WORTH_A_RUN) <= len(self._suspects):
            cleared += self.confirm()
            if len(self._found) < self._wanted:
                watch()
        return [
            Trial(c, strain_of(run), False) if run.finished else Trial(c, None, c not in cleared)
            for c, run in runs
        ]

    def _found_by(self, candidate: Candidate) -> str:
        return "edits" if candidate.edits else "knobs" if self._knobs(candidate) else "seeds"

    def _knobs(self, candidate: Candidate) -> dict[str, Any]:
        ours, theirs = self._settings.config, candidate.settings.config
        if ours is theirs:
            return {}
        values = {knob.name: theirs.value(knob.name) for knob in theirs.knobs()}
        return {name: value for name, value in values.items() if value != ours.value(name)}

    def confirm(self) -> list[Candidate]:
        """Keeps the suspects that fail again from their files, whatever the noise, and that the
        autopilot finishes. Returns the others that it looked at."""
        count = min(self._wanted - len(self._found) + _WORTH_A_RUN, _MOST_AT_ONCE)
        failed, self._suspects = self._suspects[:count], self._suspects[count:]
        saved: dict[Candidate, AnyCourse] = {}
        for candidate in failed:
            with suppress(FileError):  # such as a course that has outgrown a simulator's arena
                if (course := self._as_saved(candidate.course)).valid:
                    saved[candidate] = course
        laps = {c: run.lap_time for c, run in self._drive(self._reference, saved, 0).items()}
        self._too_hard += sum(lap is None for lap in laps.values())
        saved = {c: course for c, course in saved.items() if laps[c] is not None}
        is_noisy = any(self._policy.env.get(name) for name in _NOISY)
        for seed in (1, 0) if is_noisy else (0,):
            runs = self._drive(self._policy, saved, seed)
            saved = {c: course for c, course in saved.items() if not runs[c].finished}
        return [c for c in failed if not (c in saved and self._keep(c, runs[c], laps[c] or 0.0))]

    def _drive(
        self, policy: PolicyLike, courses: dict[Candidate, AnyCourse], seed: int
    ) -> dict[Candidate, Outcome]:
        if not courses:
            return {}
        done = evaluate(policy, [*courses.values()], line=False, seed=seed, progress=self._report)
        return dict(zip(courses, done.courses, strict=True))

    def _keep(self, candidate: Candidate, outcome: Outcome, lap: float) -> bool:
        shape = measure(batch_of([candidate.course])).signature[0]
        is_alike = any(np.linalg.norm(shape - other) <= self._apart for other in self._shapes)
        if is_alike or len(self._found) == self._wanted:
            return False
        name = numbered(len(self._found), self._settings.kind == "gates")
        recipe = candidate.settings, candidate.env, self._knobs(candidate), candidate.edits
        course = replace(candidate.course, name=name)
        outcome = replace(outcome, course=replace(outcome.course, name=name))
        self._found.append(HardCourse(course, *recipe, outcome, lap))
        self._shapes.append(shape)
        return True

    def _as_saved(self, course: AnyCourse) -> AnyCourse:
        if self._format is None or self._options is None:
            return course
        if not self._reads_back and self._tried:
            return course
        with tempfile.TemporaryDirectory() as name:
            staging = Staging(Path(name), Path(name), True, Inputs([]))
            [entry] = write_courses([course], self._settings, staging, self._format, self._options)
            return replace(read(Path(name, entry))[0], path=None) if self._reads_back else course
