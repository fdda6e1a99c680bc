"""Between batches on a device and single courses on the host."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import warp as wp

from track_gen._src.core.checks import get_device
from track_gen._src.core.files.faults import LIMITS
from track_gen._src.core.results import GateSequence, Reason, Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.io import lines
from track_gen._src.io.courses.records import RACE_FIELDS, AnyCourse, GateCourse, Road
from track_gen._src.io.errors import FileError
from track_gen._src.io.lines import Array

_BLOCKED = Reason("blocked", 29, "Blocked", "something blocks the way", "clear it in the file")
_REASON_OF = dict.fromkeys(["crossing", "overlap", "reversal", "astray", "gap", "grade"], "border")


@dataclass(eq=False)
class LoadedTracks(Track):
    """A `Track` that remembers where each env came from."""

    fail_bits = {**Track.fail_bits, _BLOCKED.name: _BLOCKED.bit}  # noqa: RUF012
    _reasons = (_BLOCKED, *Track._reasons)  # type: ignore[assignment]

    courses: tuple[Road, ...] = ()
    """For each env: its name, file, offset, problems and notes."""
    obstacles: wp.array[Any] | None = None
    """Upright boxes, `[envs * slots, 7]`, in each course's frame, or None if no env has any.

    A row has the centre and the three half sizes in metres, and then the yaw in radians. An env's
    rows after its last box are NaN.
    """

    def view(self, e0: int, e1: int) -> Self:
        """The envs from `e0` up to `e1`, which share this batch's memory and keep their origins."""
        return replace(super().view(e0, e1), **_origins(self, e0, e1))

    def copy_from(self, src: Track) -> None:
        """Copy `src` into this batch, and take its `courses` and `obstacles` if it has them."""
        Track(**self._arrays()).copy_from(src)
        self.obstacles = getattr(src, "obstacles", None)
        self.courses = getattr(src, "courses", ())


@dataclass(eq=False)
class LoadedGates(GateSequence):
    """A `GateSequence` that remembers where each env came from."""

    fail_bits = {**GateSequence.fail_bits, _BLOCKED.name: _BLOCKED.bit}  # noqa: RUF012
    _reasons = (_BLOCKED, *GateSequence._reasons)  # type: ignore[assignment]

    courses: tuple[GateCourse, ...] = ()
    """For each env: its name, file, offset, problems and notes."""
    obstacles: wp.array[Any] | None = None
    """Upright boxes, `[envs * slots, 7]`, in each course's frame, or None if no env has any.

    A row has the centre and the three half sizes in metres, and then the yaw in radians. An env's
    rows after its last box are NaN.
    """

    def view(self, e0: int, e1: int) -> Self:
        """The envs from `e0` up to `e1`, which share this batch's memory and keep their origins."""
        return replace(super().view(e0, e1), **_origins(self, e0, e1))

    def copy_from(self, src: GateSequence) -> None:
        """Copy `src` into this batch, and take its `courses` and `obstacles` if it has them."""
        GateSequence(**self._arrays()).copy_from(src)
        self.obstacles = getattr(src, "obstacles", None)
        self.courses = getattr(src, "courses", ())


def _origins(batch: LoadedTracks | LoadedGates, e0: int, e1: int) -> dict[str, Any]:
    boxes = batch.obstacles
    if boxes is not None:
        slots = len(boxes) // len(batch.count)
        boxes = boxes[e0 * slots : e1 * slots]
    return {"courses": batch.courses[e0:e1], "obstacles": boxes}


def batch_of(courses: Sequence[AnyCourse], device: Any = "cpu") -> LoadedTracks | LoadedGates:
    """Put roads into a batch of tracks, or gate courses into a batch of gates, on `device`."""
    if len({type(course) for course in courses}) != 1:
        found = "both" if courses else "neither"
        raise FileError(f"a batch holds either tracks or gate courses; got {found}")
    batch: Any = LoadedTracks if isinstance(courses[0], Road) else LoadedGates
    device, stride = get_device(device), max(3, *(len(course.points) for course in courses))
    most = max(len(course.obstacles) for course in courses)
    if len(courses) * max(stride, most) > LIMITS["batch_slots"]:
        raise FileError(
            f"{len(courses):,} courses of up to {max(stride, most):,} points are more than the "
            f"{LIMITS['batch_slots']:,} slots that one batch may have"
        )
    rows, arrays = [rows_of(course) for course in courses], dict[str, Any]()
    for name, column in columns_of(batch).items():
        if column.per_point:
            host = np.full((len(rows) * stride, *rows[0][name].shape[1:]), np.nan, np.float32)
            for e, row in enumerate(rows):
                host[e * stride : e * stride + len(row[name])] = row[name]
        else:
            host = np.array([row.get(name, column.empty) for row in rows])
        arrays[name] = wp.array(host, dtype=column.dtype, device=device)
    if most:
        host = np.full((len(courses), most + 1, 7), np.nan, np.float32)
        for e, course in enumerate(courses):
            host[e, : len(course.obstacles)] = course.obstacles
        arrays["obstacles"] = wp.array(host.reshape(-1, 7), dtype=float, device=device)
    loaded: LoadedTracks | LoadedGates = batch(**arrays, courses=tuple(courses))
    return loaded


def courses_of(batch: Track | GateSequence, envs: Iterable[int] | None = None) -> list[AnyCourse]:
    """Copies of all of a batch's courses, or of those in `envs`, as they are now."""
    return list(each_course(batch, envs))


def each_course(batch: Track | GateSequence, envs: Iterable[int] | None) -> Iterator[AnyCourse]:
    """As `courses_of`, one at a time."""
    if not isinstance(batch, Track | GateSequence):
        raise TypeError(f"expected a Track or a GateSequence; got {type(batch).__name__}")
    batch.validate()
    layout, columns = batch.layout, columns_of(type(batch))
    host = {name: array.numpy() for name, array in batch._arrays().items()}
    origins = getattr(batch, "courses", ())
    dealt = None if origins else getattr(batch, "obstacles", None)
    boxes = None if dealt is None else dealt.numpy().astype(float).reshape(layout.num_envs, -1, 7)
    for e in range(layout.num_envs) if envs is None else envs:
        if not 0 <= e < layout.num_envs:
            raise ValueError(f"envs must be from 0 to {layout.num_envs - 1}; got {e}")
        first = e * layout.stride
        points = slice(first, first + int(np.clip(host["count"][e], 0, layout.stride)))
        rows = {n: np.array(a[points if columns[n].per_point else e]) for n, a in host.items()}
        course = course_from_rows(rows, name=numbered(e, "position" in rows))
        if boxes is not None:
            course = replace(course, obstacles=boxes[e, np.isfinite(boxes[e, :, 0])])
        if origins:
            facts = ["name", "format", "path", "offset", "notes", "has_width", "seed", "obstacles"]
            facts += ["venue", "_config"]
            ours, theirs = rows_of(course), rows_of(origins[e])
            if all(np.array_equal(ours[n], theirs[n].astype(ours[n].dtype)) for n in rows):
                facts = [field.name for field in dataclasses.fields(course)]  # not edited since
            course = replace(course, **{fact: getattr(origins[e], fact) for fact in facts})
        yield course


def numbered(index: int, is_gates: bool) -> str:
    """The name of a course that has no other."""
    return f"{'course' if is_gates else 'track'}_{index:05d}"


def course_from_rows(rows: Mapping[str, Array], **facts: Any) -> AnyCourse:
    """From one env's part of each of a batch's arrays."""
    course: AnyCourse
    if "position" in rows:
        # A batch that was allocated and then filled by hand has NaN for no flag and no guide.
        rows = {**rows, **{n: np.nan_to_num(rows[n]) for n in rows.keys() & RACE_FIELDS.keys()}}
        names = rows.keys() & {"position", "forward", "half_size", *RACE_FIELDS}
        facts |= {name: rows[name].astype(float) for name in names}
        course = GateCourse(**facts)
    else:
        center, left, right = (rows[name].astype(float) for name in ("center", "inner", "outer"))
        if lines.dot(left - right, rows["normal"]).sum() < 0:
            left, right = right, left
        half_width = rows.get("half_width", lines.norm(left - right) / 2).astype(float)
        facts |= {"closed": not rows.get("open", 0)}
        course = Road(center=center, left=left, right=right, half_width=half_width, **facts)
    problems = []
    if not rows["valid"]:
        batch = LoadedGates if "position" in rows else LoadedTracks
        reasons = batch.reasons(int(rows.get("fail_mask", 0)))
        kind, text = (reasons[0].name, reasons[0].text) if reasons else ("invalid", "it is invalid")
        problems.append(course.problem_at(kind, text, int(rows.get("fail_index", -1))))
    return replace(course, problems=tuple(problems), _rows=rows)


def rows_of(course: AnyCourse) -> dict[str, Array]:
    """Its part of each of a batch's arrays."""
    batch = LoadedTracks if isinstance(course, Road) else LoadedGates
    columns = columns_of(batch)
    if course._rows is not None and columns.keys() <= course._rows.keys():
        return dict(course._rows)
    kinds = [_REASON_OF.get(problem.kind, problem.kind) for problem in course.problems]
    rows: dict[str, Any] = {n: c.empty for n, c in columns.items() if not c.per_point}
    rows |= _road_rows(course) if isinstance(course, Road) else _gate_rows(course)
    rows |= {
        "count": len(course.points),
        "valid": int(course.valid),
        "fail_mask": sum(1 << batch.fail_bits[kind] for kind in {*kinds} & {*batch.fail_bits}),
        "fail_index": course.problems[0].index if course.problems else -1,
    }
    return {name: np.asarray(value) for name, value in (rows | dict(course._rows or {})).items()}


def _tangents(points: Array) -> Array:
    leaving = lines.following(points) - points
    through = leaving + lines.preceding(leaving)
    return lines.unit(np.where(through.any(1, keepdims=True), through, leaving))


def _road_rows(road: Road) -> dict[str, Any]:
    inner, outer = (road.left, road.right) if road.winding >= 0 else (road.right, road.left)
    leaving = lines.unit(lines.following(road.center, road.closed) - road.center)
    return {
        "outer": outer,
        "center": road.center,
        "inner": inner,
        "tangent": lines.unit(leaving + lines.preceding(leaving)),
        "normal": lines.normals(road.center, road.closed),
        "arclen": road.arclen[:-1],
        "length": road.length,
        "winding": road.winding,
        "half_width": road.half_width,
        "open": int(not road.closed),
        "crossings": road.crossings,
    }


def _gate_rows(course: GateCourse) -> dict[str, Any]:
    to_left = course.axes[:, 1] * course.half_size[:, None]
    (sy, cy), (sp, cp) = ((np.sin(a / 2), np.cos(a / 2)) for a in (course.yaw, course.pitch))
    return {
        "position": course.position,
        "tangent": _tangents(course.position),
        "forward": course.forward,
        "orientation": np.column_stack([-sy * sp, cy * sp, sy * cp, cy * cp]),
        "half_size": course.half_size,
        "left": course.position + to_left,
        "right": course.position - to_left,
        **{name: getattr(course, name) for name in RACE_FIELDS},
    }
