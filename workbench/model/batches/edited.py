"""A course that is shaped by hand: where it came from, what was done to it, and its batch."""

import dataclasses
import hashlib
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from track_gen import edit, io
from track_gen.settings import Settings
from track_gen.venue import Venue
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import Course, LoadedBatch, Sources, is_loop, stand_in
from workbench.model.batches.stars import stars_of
from workbench.model.words import counted, metres

Recipe = Mapping[str, Any]
"""How to make a course again, as plain data: by `settings`, from a `file`, or by a `sketch`."""

FINEST, FURTHEST = 1e-3, 1e5  # metres: of the places that the mouse gives, and of a course
_RACE_FIELDS = "flag", "via", "via_forward"
_ENDLESS = 1e4  # metres
_LEFT_OUT = "name", "format", "path", "seed", "notes", "venue"


@dataclass(frozen=True, eq=False)
class Edited:
    """`draft` is what has become of `first`. Its `key` stays the same through every change.

    `settings` give only its kind, its device and the thickness of a gate's frame.
    """

    name: str
    recipe: Recipe
    first: Course
    draft: edit.Draft
    settings: Settings
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, batch: Batch, env: int, prefix: str) -> Self:
        """A copy of one course, within the rules that made it."""
        (star,) = stars_of(batch, [env], prefix)
        course, recipe = replace(star.course, path=None, seed=None, notes=()), dict[str, Any]()
        if star.settings is not None:
            one = star.settings.with_values(num_envs=1)
            recipe = {"settings": one.as_record(), "env": star.env}
        elif isinstance(batch, LoadedBatch) and batch.sources.paths:
            path, sources = batch.courses[env].path, batch.sources
            index = sum(other.path == path for other in batch.courses[:env])
            recipe = {"file": str(path), "index": index}
            recipe |= {"width": sources.width, "close": sources.close}
        settings = stand_in([course], str(batch.settings.config.device))
        if batch.is_gates:
            bar = (star.settings or batch.settings).config.value("gate_frame_thickness")
            settings = settings.with_values(gate_frame_thickness=bar)
        limits = edit.Limits.of(course, star.settings)
        draft = edit.Draft(course, replace(limits, venue=limits.venue or course.venue))
        return cls(f"{star.name}-edited", recipe, course, draft, settings)

    @classmethod
    def sketched(cls, points: list[list[float]], width: float, like: Settings) -> Self:
        """In the venue of `like`, if it has one."""
        venue = like.config.venue_in_force()
        limits = edit.Limits(min_radius=width, min_gap=width / 2, venue=venue)
        road = edit.sketch(points, width, limits=limits)
        recipe = {"sketch": points, "width": width, "venue": venue and venue.as_record()}
        settings = stand_in([road], str(like.config.device))
        return cls("sketch", recipe, road, edit.Draft(road, limits), settings)

    @property
    def course(self) -> Course:
        return self.draft.course

    @cached_property
    def size(self) -> float:
        """The width of the road or of a gate, which automatic lengths suit."""
        return self.course.width if isinstance(self.course, io.Road) else self.course.min_width

    @property
    def is_work(self) -> bool:
        """False if it was only opened, so that nothing is lost with it."""
        return bool(self.draft.edits) or "sketch" in self.recipe

    def then(self, *steps: edit.Edit) -> Self:
        """Raises EditError, also for a course that the mouse could not work on."""
        after = replace(self, draft=self.draft.then(*steps))
        extent = max(after.course.length, after.size, float(np.abs(after.course.points).max()))
        if extent > FURTHEST:
            raise edit.EditError(f"a course may span {metres(FURTHEST)}; got {metres(extent)}")
        if (least := min(after.course.length, after.size)) < min(10 * FINEST, self.size):
            raise edit.EditError(f"a course must be {10 * FINEST} m wide; got {metres(least)}")
        return after

    def as_python(self) -> str:
        head = "from track_gen import edit, io\n"
        match self.recipe:
            case {"settings": record, "env": env}:
                head += "from track_gen.settings import Settings\n"
                made = f"settings = Settings.from_record({record!r})\n"
                made += f"(course,) = io.courses_of(settings.build({env!r}).result)"
            case {"file": path, "index": index, "width": width, "close": close}:
                options = f", width={width!r}" * bool(width) + ", close=True" * bool(close)
                made = f"course = io.read({path!r}{options})[{index!r}]"
            case {"sketch": points, "width": width, "venue": venue}:
                head += "from track_gen.venue import Venue\n" * bool(venue)
                walls = f", venue=Venue.from_record({venue!r})" * bool(venue)
                made = f"points, width = {points!r}, {width!r}\n"
                made += f"limits = edit.Limits(min_radius=width, min_gap=width / 2{walls})\n"
                made += "course = edit.sketch(points, width, limits=limits)"
            case _:
                head, made = f"import numpy as np\n\n{head}", f"course = {spelt_out(self.first)}"
        imports, _, steps = self.draft.as_python("course").partition("\n\n")
        head += "".join(f"{line}\n" for line in imports.splitlines() if line not in head)
        last = f"{self.settings.kind} = io.batch_of([course])"
        return "\n".join([head, made, *steps.splitlines(), last, ""])


class EditedBatch(LoadedBatch):
    """One edited course. A drag makes a new one in every frame, so it is measured only if asked."""

    is_edited = True

    def __init__(self, edited: Edited) -> None:
        self.edited, device = edited, str(edited.settings.config.device)
        venue = edited.draft.limits.venue  # for a plan to show
        course = replace(edited.course, name=edited.name, path=None, seed=None, venue=venue)
        super().__init__([course], Sources(), device, time.perf_counter(), edited.settings)

    @cached_property
    def title(self) -> str:
        return self.edited.name

    @cached_property
    def venue(self) -> Venue | None:
        """An area that is limited in one direction only is too long to show."""
        venue = self.courses[0].venue
        return venue if venue and np.abs(venue.outline).max() < _ENDLESS else None

    @cached_property
    def fingerprints(self) -> list[str]:
        """A turned gate or a new obstacle also makes it another course."""
        course = self.courses[0]
        sides = [course.left, course.right] if isinstance(course, io.Road) else [course.forward]
        rest = b"".join(part.astype(np.float32).tobytes() for part in (*sides, course.obstacles))
        return [hashlib.sha1(super().fingerprints[0].encode() + rest).hexdigest()[:16]]

    @property
    def summary(self) -> str:
        problems, edits = len(self.courses[0].problems), len(self.edited.draft.edits)
        verdict = f"{self.title} has {counted(problems, 'problem')}"
        parts = [verdict if problems else f"{self.title} is valid"]
        parts += [
            f"{'length' if self.is_open[0] else 'lap'} {metres(self.lengths[0])}",
            *[counted(edits, "edit")] * bool(edits),
        ]
        return "   ·   ".join(parts)

    def describe(self, env: int) -> list[tuple[str, str]]:
        return [row for row in super().describe(env) if row[0] != "Format"]

    def as_python(self) -> str:
        return self.edited.as_python()


def course_record(course: Course) -> dict[str, Any]:
    """Its shape and its problems as plain data, to the last bit."""
    record: dict[str, Any] = {}
    for name in (entry.name for entry in dataclasses.fields(course)):
        if name not in _LEFT_OUT and not name.startswith("_"):
            value = getattr(course, name)
            if name in _RACE_FIELDS and not value.any():
                continue
            record[name] = value.tolist() if isinstance(value, np.ndarray) else value
    record["problems"] = [dataclasses.asdict(problem) for problem in course.problems]
    if record.get("cones") is not None:
        record["cones"] = [side.tolist() for side in record["cones"]]
    return record


def course_from(record: Mapping[str, Any]) -> Course:
    facts = {name: value for name, value in record.items() if value not in (None, [])}
    for name, value in facts.items():
        if name == "problems":
            facts[name] = tuple(io.Problem(**p | {"position": tuple(p["position"])}) for p in value)
        elif name == "cones":
            facts[name] = tuple(np.array(side, float).reshape(-1, 3) for side in value)
        elif name == "offset":
            facts[name] = tuple(map(float, value))
        elif name not in ("has_width", "closed"):
            facts[name] = np.array(value, float)
    return io.Road(**facts) if "center" in facts else io.GateCourse(**facts)


def spelt_out(course: Course) -> str:
    """For a course that nothing makes again, such as a recording's."""
    lines = [f"io.{type(course).__name__}("]
    for name, value in course_record(course).items():
        if isinstance(getattr(course, name), np.ndarray) and value:
            lines.append(f"    {name}=np.array({value!r}),")
    lines += ["    closed=False,"] * (not is_loop(course))
    return "\n".join([*lines, f"    offset={course.offset!r},", ")"])
