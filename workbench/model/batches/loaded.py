"""Tracks or gate courses from files, as a batch like any other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from track_gen import io
from track_gen.results import Reason
from track_gen.settings import Settings, preset
from track_gen.venue import Venue
from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch, Failure

Course = io.Road | io.GateCourse
_REAL_ROADS = ("f1tenth", "formula-student", "club", "grand-prix")
_REAL_GATES = "drone-arena"
_LONGEST_CLUB_LAP = 2000.0


@dataclass(frozen=True)
class Sources:
    """Files or folders, and what to assume about those that leave something out."""

    paths: tuple[Path, ...] = ()
    width: float | None = None
    close: bool = False


class LoadedBatch(Batch):
    """No knob made it. Its `settings` give only its kind, size, device and typical width."""

    is_loaded = True

    def __init__(
        self,
        courses: Sequence[Course],
        sources: Sources,
        device: str,
        started: float,
        settings: Settings | None = None,
    ) -> None:
        result = io.batch_of(courses, device)
        self.courses, self.sources = tuple(courses), sources
        settings = settings or stand_in(courses, device)
        super().__init__(settings, result, time.perf_counter() - started)
        self.seeds = np.array([-1 if c.seed is None else c.seed for c in courses]).astype(np.int32)

    def name(self, env: int) -> str:
        return self.courses[env].name

    @cached_property
    def title(self) -> str:
        files = {course.path for course in self.courses if course.path}
        return f"{len(files):,} files" if len(files) > 1 else files.pop().name

    @cached_property
    def venue(self) -> Venue | None:
        first = self.courses[0].venue
        return first if all(course.venue == first for course in self.courses) else None

    @cached_property
    def advice(self) -> list[str]:
        guessed = sum(not course.has_width for course in self.courses)
        words = f"No width is given for {guessed:,} of these. Set one in the Files panel."
        return [words] if guessed else []

    @cached_property
    def failures(self) -> list[Failure]:
        """Without the advice about knobs, which cannot mend a file."""
        return [Failure(_in_a_file(found.reason), found.envs) for found in super().failures]

    @property
    def summary(self) -> str:
        return f"{super().summary.partition('·')[0]}·   from {self.title}"

    def describe(self, env: int) -> list[tuple[str, str]]:
        course = self.courses[env]
        left_out = ["Fails at", *["Seed"] * (course.seed is None)]  # `faults` gives the place
        rows = [row for row in super().describe(env) if row[0] not in left_out]
        return [("Format", course.format), *rows]

    def remarks(self, env: int) -> list[str]:
        return list(self.courses[env].notes)

    def faults(self, env: int) -> list[str]:
        return [str(problem) for problem in self.courses[env].problems]

    def as_python(self) -> str:
        kind, sources = self.settings.kind, self.sources
        files = dict.fromkeys(str(course.path) for course in self.courses)
        listed = "".join(f"    {name!r},\n" for name in files)
        options = (
            f", width={sources.width!r}" * bool(sources.width) + ", close=True" * sources.close
        )
        return (
            f"from track_gen import io\n\nfiles = [\n{listed}]\n"
            f"{kind} = io.batch_of(io.read(files{options}), {self.settings.config.device!r})\n"
        )

    def _bounds(self) -> tuple[Floats, Floats]:
        """With room for poles that stand outside the gates."""
        low, high = super()._bounds()
        for env, course in enumerate(self.courses if self.is_gates else ()):
            places = np.vstack([course.obstacles[:, :2], low[env, :2], high[env, :2]])
            low[env, :2], high[env, :2] = places.min(0), places.max(0)
        return low, high

    def likeliest_preset(self) -> str:
        """The real-size preset that is most worth comparing these with."""
        if self.is_gates:
            return _REAL_GATES
        width = self.settings.config.half_width
        name = min(_REAL_ROADS, key=lambda name: abs(preset(name).config.half_width - width))
        if name in ("club", "grand-prix"):  # as wide as each other
            return "club" if np.median(self.lengths) <= _LONGEST_CLUB_LAP else "grand-prix"
        return name


def load(sources: Sources, device: str) -> dict[str, LoadedBatch]:
    """A batch for each of "tracks" and "gates" that the files hold. Raises `io.FileError`."""
    started, kinds = time.perf_counter(), dict[str, list[Course]]()
    first_read_from: dict[Path | None, Path] = {}
    for path in sources.paths:
        for course in io.read(path, width=sources.width, close=sources.close):
            # A file may be named itself, and also by its folder.
            if first_read_from.setdefault(course.path and course.path.resolve(), path) == path:
                kind = "tracks" if isinstance(course, io.Road) else "gates"
                kinds.setdefault(kind, []).append(course)
    return {kind: LoadedBatch(found, sources, device, started) for kind, found in kinds.items()}


def is_loop(course: Course) -> bool:
    return not isinstance(course, io.Road) or course.closed


def _in_a_file(reason: Reason) -> Reason:
    advice = "correct the file, at the place that Selection gives"
    return replace(reason, advice=advice)


def stand_in(courses: Sequence[Course], device: str) -> Settings:
    halves = np.concatenate(
        [c.half_width if isinstance(c, io.Road) else c.half_size for c in courses]
    )
    halves = halves[np.isfinite(halves) & (halves > 0)]
    half = float(np.median(halves)) if len(halves) else 0.1
    size = {"num_envs": len(courses), "device": device}
    if isinstance(courses[0], io.Road):
        return preset("default").with_values(half_width=half, **size)
    return preset("gates").with_values(gate_width=2 * half, gate_frame_thickness=0.2 * half, **size)
