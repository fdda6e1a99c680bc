"""Generates courses straight into files, a chunk at a time."""

import itertools
import json
import shutil
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from track_gen._src.core.checks import check_count
from track_gen._src.core.files.faults import Fault, read_bytes
from track_gen._src.core.results import Reason, Track
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.core.version import __version__
from track_gen._src.generate.pipeline.running.program import LowYieldWarning
from track_gen._src.io.courses.batches import each_course, numbered
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.errors import FileError, blamed_on
from track_gen._src.io.inputs import Inputs
from track_gen._src.io.manifest import VERSION
from track_gen._src.io.npz import MOST_COURSES, write_npz
from track_gen._src.io.read.recognise import PathLike
from track_gen._src.io.write.formats import FORMATS, Format, find_format
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.racelines import LIMIT_NAMES, lines_for
from track_gen._src.io.write.staging import MANIFEST, Staging, staged
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.study.parallel import map_chunks
from track_gen._src.study.settings.presets import preset
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.remedies import advise

_TRIES_FOR_ONE = 500
_PATIENCE = 15.0  # seconds without any valid course, for slow generators
_BIG_CHUNK, _SMALL_CHUNK, _LEAST_CHUNK = 256, 32, 8
_SIZED_AFTER = 32  # courses, which tell how much disk all will take
_ANY_ENTRY = "course"


@dataclass(frozen=True)
class Generated:
    """What `generate` did."""

    manifest: Path
    """The file that records the settings, and each course's file and seed."""
    count: int
    """How many courses were written."""
    tried: int
    """How many seeds it took to find that many valid courses."""
    notes: tuple[str, ...] = ()
    """How the files differ from the courses in their venue, and which lines will go unused."""
    files: tuple[tuple[Path, Path], ...] = ()
    """For each file that a course has, the first course's and the last one's."""


@dataclass(frozen=True)
class _Chunk:
    settings: Settings
    first: int
    most: int
    format: str
    options: ExportOptions
    racing_lines: Callable[[float], CarLimits] | None = None


@dataclass(frozen=True)
class _Made:
    env: int
    seed: int
    content: AnyCourse | bytes
    """The file, unless that depends on the course's place among the valid ones."""
    notes: tuple[str, ...]


def generate(
    settings: Settings | str,
    count: int,
    format: str,
    out: PathLike,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
    racing_lines: Callable[[float], CarLimits] | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Generated:
    """Write the first `count` valid courses of `settings.seed` into the folder `out`.

    `settings` may be a preset's name.

    The files do not depend on `scheduler` (see `map_chunks`) or on
    `num_envs`. With `force` they replace an earlier run's, but never the venue's file, nor any of
    `inputs`, the files or folders that the settings came from. The rest is as in `save`.
    A racing line keeps to `settings.limits` where `options` gives no other.

    With `racing_lines`, an npz of tracks also holds their lines. It gives the limits for a road's
    least width, as the method `limits` of a `sim.CarParams` does. A `CarEnv` with that car then
    takes its lines from the file.

    Raises:
        FileError: Fewer than one seed in 500 is valid, or `out` cannot be written. It is then
            left as it was.
    """
    settings = preset(settings) if isinstance(settings, str) else settings
    if not isinstance(settings, Settings):
        raise TypeError(f"settings must be Settings or a preset's name; got {settings!r:.60}")
    if racing_lines and (idle := next((n for n in options if n in LIMIT_NAMES), None)):
        raise FileError(
            f"{idle} has no effect on --racing-lines, which are for a CarEnv's car. For another "
            "car, call io.generate with racing_lines=env.vehicle.parameters.limits. For lines "
            "with limits of your own, use --format raceline without --racing-lines"
        )
    chosen, folder, count = find_format(format), Path(out), check_count("count", count)
    checked, is_gates = options_under(settings, chosen, options), settings.kind == "gates"
    if racing_lines is not None and not callable(racing_lines):
        raise TypeError(
            f"racing_lines must be a function such as env.vehicle.parameters.limits; "
            f"got {racing_lines!r:.60}"
        )
    if racing_lines and (is_gates or chosen.name != "npz"):
        raise FileError(
            f"--racing-lines (racing_lines) is for tracks in npz; "
            f"got {settings.kind} in {chosen.name}"
        )
    if chosen.name == "npz" and count > MOST_COURSES:
        raise FileError(f"an npz file holds at most {MOST_COURSES:,} courses; got {count:,}")
    size = _BIG_CHUNK if chosen.name in ("centerline", "npz") or is_gates else _SMALL_CHUNK
    each = settings.with_values(num_envs=max(min(size, count), _LEAST_CHUNK))
    firsts = itertools.count(0, each.config.num_envs)
    chunks = (_Chunk(each, first, count, chosen.name, checked, racing_lines) for first in firsts)
    settings, tried, notes = settings.with_values(num_envs=count), 0, list[str]()
    unused = 0

    def entry(index: int) -> str:
        return entry_of(chosen, index, is_gates)

    def recorded(made: Iterator[_Made], manifest: TextIO) -> Iterator[tuple[int, _Made]]:
        nonlocal tried, unused
        for index, one in enumerate(itertools.islice(made, count)):
            record = {"file": entry(index), "seed": one.seed, "env": one.env}
            manifest.write(f"{',' * bool(index)}\n    {json.dumps(record)}")
            tried = one.env + 1
            notes.extend(() if index else one.notes)
            unused += bool(racing_lines and _is_solved_anew(one.content))
            yield index, one
            if index + 1 == _SIZED_AFTER < count:
                _check_disk(
                    staging.draft, count, _spooled_bytes(one.content) if chosen.name == "npz" else 0
                )
            if progress:
                progress(index + 1, count)

    head = {
        "version": VERSION,
        "trackgen": __version__,
        "format": chosen.name,
        "options": {name: getattr(checked, name) for name in chosen.option_names(settings.kind)},
        "settings": settings.as_record(),
        "count": count,
    }
    with (
        numbered_folder(folder, chosen, settings, force, inputs) as staging,
        (staging.draft / MANIFEST).open("w") as manifest,
        closing(map_chunks(_make, chunks, scheduler=scheduler, ordered=True)) as results,
    ):
        manifest.write(json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "tracks": [')
        made = recorded(_valid_ones(results, each), manifest)
        if chosen.name == "npz":
            courses = (replace(_course(one), name=numbered(i, is_gates)) for i, one in made)
            write_npz(courses, staging.draft / entry(0), settings)
        else:
            for index, one in made:
                _write(staging, chosen, entry(index), one, checked)
        manifest.write("\n  ]\n}\n")
    if unused:
        notes.append(
            f"CarEnv will not use the stored lines of {unused:,} of these {count:,} tracks: "
            "it solves its own on a banked road, and among obstacles"
        )
    files = zip(*(chosen.files_of(folder / entry(i)) for i in (0, count - 1)), strict=True)
    return Generated(folder / MANIFEST, count, tried, tuple(notes), tuple(files))


def valid_courses(settings: Settings) -> Iterator[AnyCourse]:
    """The courses that `generate` writes, without end."""
    each = settings.with_values(num_envs=_SMALL_CHUNK)
    firsts = itertools.count(0, _SMALL_CHUNK)
    chunks = (_Chunk(each, first, _SMALL_CHUNK, "npz", ExportOptions()) for first in firsts)
    return map(_course, _valid_ones(enumerate(map(_make, chunks)), each))


def options_under(settings: Settings, chosen: Format, options: Mapping[str, Any]) -> ExportOptions:
    """The `options` given, checked, with what the settings say in place of the others."""
    checked, is_gates = chosen.options_for(settings.kind, options), settings.kind == "gates"
    if is_gates and chosen.name != "npz" and not settings.config.value("gate_width") > 0:
        raise FileError(f"{chosen.name} needs gates with a size: set gate_width above 0")
    if "frame_thickness" in chosen.option_names(settings.kind) and not checked.frame_thickness:
        checked = replace(checked, frame_thickness=settings.config.value("gate_frame_thickness"))
    if settings.limits and "margin" in chosen.option_names(settings.kind):
        limits = asdict(settings.limits).items()
        checked = replace(checked, **{n: v for n, v in limits if getattr(checked, n) is None})
    return checked


def in_its_place(course: AnyCourse, settings: Settings) -> AnyCourse:
    """The course with the venue and the config that its file must respect."""
    return replace(course, venue=settings.config.venue_in_force(), _config=settings.config)


def entry_of(chosen: Format, index: int, is_gates: bool) -> str:
    return "batch.npz" if chosen.name == "npz" else numbered(index, is_gates) + chosen.suffix


@contextmanager
def numbered_folder(
    folder: Path, chosen: Format, settings: Settings, force: bool, inputs: Iterable[PathLike]
) -> Iterator[Staging]:
    """Stages numbered courses and their manifest, which take the place of an earlier run's."""
    venue = settings.config.venue
    kept = Inputs([*inputs, venue.path if venue else None])
    with staged(folder, force, kept) as staging:
        staging.claim([MANIFEST, *chosen._names(entry_of(chosen, 0, settings.kind == "gates"))])
        earlier = _files_of_earlier_run(folder)
        yield staging
        stale = [name for name in earlier if not (staging.draft / name).exists()]
        stale = [name for name in stale if folder / name not in kept]
    for name in stale:
        with suppress(OSError):
            (folder / name).unlink()
            if "/" in name:
                (folder / name).parent.rmdir()


def _is_solved_anew(road: Any) -> bool:
    return bool(len(road.obstacles) or np.abs(road.left[:, 2] - road.right[:, 2]).max() > 1e-4)


def _spooled_bytes(course: Any) -> int:
    """Of a course in an npz file, which is gathered out of sight."""
    parts = course._rows, getattr(course, "_line", None) or {}
    return sum(values.nbytes for part in parts for values in part.values())


def _check_disk(draft: Path, count: int, spooled: int) -> None:
    written = sum(path.stat().st_size for path in draft.rglob("*") if path.is_file())
    needed = (written // _SIZED_AFTER + spooled) * (count - _SIZED_AFTER)
    if needed > (free := shutil.disk_usage(draft).free):
        raise FileError(
            f"a count of {count:,} needs about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB "
            f"are free in {draft.parent}"
        )


def _course(one: _Made) -> AnyCourse:
    assert not isinstance(one.content, bytes)
    return one.content


def _write(
    staging: Staging, chosen: Format, entry: str, one: _Made, options: ExportOptions
) -> None:
    if isinstance(one.content, bytes):
        staging.write({entry: one.content})
    else:
        with blamed_on(entry):
            staging.write(chosen._files(one.content, entry, options))


def _make(chunk: _Chunk) -> tuple[list[_Made], Counter[Reason]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LowYieldWarning)
        batch = chunk.settings.build(chunk.first).result
    valid, chosen = batch.valid.numpy() != 0, FORMATS[chunk.format]
    assert batch.fail_mask is not None
    masks = batch.fail_mask.numpy()[~valid].tolist()
    failures = Counter(reason for mask in masks for reason in batch.reasons(mask)[:1])
    envs = np.flatnonzero(valid)[: chunk.most].tolist()
    seeds = env_seeds(chunk.settings.seed, len(valid), chunk.first).tolist()
    made = []
    courses = chosen._prepared(each_course(batch, envs), chunk.options)
    if chunk.racing_lines and isinstance(batch, Track):
        lined = zip(courses, lines_for(batch, envs, chunk.racing_lines), strict=True)
        courses = (replace(road, _line=line) for road, line in lined if isinstance(road, Road))
    for env, course in zip(envs, courses, strict=True):
        course = replace(course, name=f"seed {seeds[env]}", seed=seeds[env])
        course = in_its_place(course, chunk.settings)
        content: AnyCourse | bytes = course
        if chosen._encode:
            with blamed_on(course.name):
                content = chosen._files(course, _ANY_ENTRY, chunk.options)[_ANY_ENTRY]
        notes = tuple(chosen.notes_for(course)) if course.venue else ()
        made.append(_Made(chunk.first + env, seeds[env], content, notes))
    return made, failures


def _valid_ones(
    results: Iterator[tuple[int, tuple[list[_Made], Counter[Reason]]]], each: Settings
) -> Iterator[_Made]:
    failures: Counter[Reason] = Counter()
    kept, started = 0, 0.0
    for index, (made, failed) in results:
        yield from made
        failures += failed
        kept, tried = kept + len(made), (index + 1) * each.config.num_envs
        started = started or time.monotonic()  # after the first chunk, which may compile
        out_of_time = not kept and time.monotonic() - started > _PATIENCE
        if out_of_time or tried >= _TRIES_FOR_ONE * (kept + 1):
            causes = "; ".join(
                f"in {times:,}, {reason.text} ({reason.name})"
                for reason, times in failures.most_common(2)
            )
            advice = advise(each, seconds=_PATIENCE)
            raise FileError(f"only {kept:,} of {tried:,} seeds were valid: {causes}.\n{advice}")


def _files_of_earlier_run(folder: Path) -> list[str]:
    """Worked out from its format and count, so that a manifest cannot name any other file."""
    try:
        record = json.loads(
            read_bytes(folder / MANIFEST, 1 << 20).split(b',\n  "tracks"')[0] + b"}"
        )
        chosen, is_gates = FORMATS[record["format"]], record["settings"]["kind"] == "gates"
        count = min(int(record["count"]), sum(1 for _ in folder.iterdir()))
    except (Fault, ValueError, LookupError, TypeError, RecursionError, OverflowError):
        return []
    if chosen.name == "npz":
        return ["batch.npz"]
    return [n for i in range(count) for n in chosen._names(numbered(i, is_gates) + chosen.suffix)]
