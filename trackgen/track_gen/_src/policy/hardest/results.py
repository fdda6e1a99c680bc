"""What a search found, and its files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from track_gen._src.edit.draft import Edit
from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.errors import FileError, blamed_on
from track_gen._src.io.generate import entry_of, in_its_place, numbered_folder, options_under
from track_gen._src.io.manifest import Origin, write_manifest
from track_gen._src.io.npz import write_npz
from track_gen._src.io.read.recognise import PathLike
from track_gen._src.io.write.formats import Format, find_format
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.staging import MANIFEST, Staging
from track_gen._src.policy.outcomes import Outcome
from track_gen._src.study.settings.settings import Settings

WAYS = ("seeds", "knobs", "edits")


@dataclass(frozen=True, eq=False)
class HardCourse:
    """One course that the policy fails and the autopilot finishes, and how it came about."""

    course: AnyCourse
    """The course itself."""
    settings: Settings
    """What generated it. They differ from those of the search in `knobs`."""
    env: int
    """Its place among the seeds of those settings, beyond their batch: `build(env)` gives it."""
    knobs: Mapping[str, Any]
    """The knobs that the search changed."""
    edits: tuple[Edit, ...]
    """What the search then did to it, within `Limits.of(course, settings)`."""
    outcome: Outcome
    """How the policy failed."""
    reference_time: float
    """The seconds that the autopilot takes for the lap."""

    @property
    def found_by(self) -> str:
        """The last thing that was varied: `"seeds"`, `"knobs"` or `"edits"`."""
        return "edits" if self.edits else "knobs" if self.knobs else "seeds"


@dataclass(frozen=True, eq=False)
class HardCourses:
    """What `hardest` found. `str` sums it up in words."""

    found: tuple[HardCourse, ...]
    """In the order in which they were found. There may be fewer than `wanted`, or none."""
    wanted: int
    """How many were asked for."""
    policy: str
    """The policy's name."""
    settings: Settings
    """Those that the search began with."""
    tried: int
    """How many courses the policy drove."""
    too_hard: int
    """How many of its failures were left out because the autopilot failed too."""
    confirmed_in: str | None
    """The format from which each course was read back and driven again, if any."""

    @property
    def courses(self) -> tuple[AnyCourse, ...]:
        """The course of each of `found`. `io.batch_of` makes a batch of them."""
        return tuple(entry.course for entry in self.found)

    def __str__(self) -> str:
        count, ways = len(self.found), Counter(entry.found_by for entry in self.found)
        noun = ("gate course" if self.settings.kind == "gates" else "track") + "s" * (
            self.wanted > 1
        )
        amount = f"{count:,}" if count == self.wanted else f"only {count:,} of {self.wanted:,}"
        by = ", ".join(f"{ways[way]:,} by {way}" for way in WAYS if ways[way])
        return (
            f"Found {amount} {noun} that {self.policy} fails and the autopilot finishes, "
            f"among {self.tried:,} tried{': ' * bool(by)}{by}."
            + f" The autopilot failed {self.too_hard:,} others too."
            * bool(self.too_hard)
        )

    def save(
        self,
        out: PathLike,
        format: str,
        *,
        force: bool = False,
        inputs: Iterable[PathLike] = (),
        **options: Any,
    ) -> Path:
        """Write the courses into the folder `out` as `io.generate` does. Returns the manifest."""
        chosen = find_format(format)
        checked = options_under(self.settings, chosen, options)
        with numbered_folder(Path(out), chosen, self.settings, force, inputs) as staging:
            write_found(self, staging, chosen, checked)
        return Path(out) / MANIFEST


def write_courses(
    courses: Sequence[AnyCourse],
    settings: Settings,
    staging: Staging,
    chosen: Format,
    options: ExportOptions,
) -> list[str]:
    """Returns each one's file or folder."""
    entries = [entry_of(chosen, k, settings.kind == "gates") for k in range(len(courses))]
    if chosen.name == "npz":
        write_npz(courses, staging.draft / entries[0], None)
        return entries
    for course, entry in zip(courses, entries, strict=True):
        with blamed_on(entry):
            staging.write(chosen._files(in_its_place(course, settings), entry, options))
    return entries


def write_found(
    hard: HardCourses, staging: Staging, chosen: Format, options: ExportOptions
) -> None:
    if not hard.found:
        raise FileError(f"there is nothing to write. {hard}")
    entries = write_courses(hard.courses, hard.settings, staging, chosen, options)
    origins = [
        replace(_origin(one), file=file) for one, file in zip(hard.found, entries, strict=True)
    ]
    search = {
        "policy": hard.policy,
        "settings": hard.settings.as_record(),
        "wanted": hard.wanted,
        "tried": hard.tried,
        "confirmed_in": hard.confirmed_in,
    }
    used = {name: getattr(options, name) for name in chosen.option_names(hard.settings.kind)}
    write_manifest(staging.draft / MANIFEST, chosen.name, origins, used, search)


def _origin(one: HardCourse) -> Origin:
    facts = {
        "found_by": one.found_by,
        "knobs": dict(one.knobs),
        "vehicle": one.outcome.vehicle,
        "ending": one.outcome.ending,
        "distance": round(float(one.outcome.distance), 2),
        "autopilot_lap_time": round(one.reference_time, 2),
    }
    edits = [edit.as_record() for edit in one.edits]
    return Origin("", one.course.name, one.settings, one.env, edits=edits, facts=facts)
