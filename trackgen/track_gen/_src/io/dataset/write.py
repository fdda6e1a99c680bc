"""Writes a labelled data set, a shard at a time."""

import hashlib
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.checks import check_count, get_device
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.core.version import __version__
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.dataset.annotations import Record
from track_gen._src.io.dataset.categories import Categories
from track_gen._src.io.dataset.fitting import Site
from track_gen._src.io.dataset.folder import ABOUT, COCO, Folder
from track_gen._src.io.dataset.options import FOV, IMAGES, SIZE, DataSetOptions
from track_gen._src.io.dataset.shards import Shard, Studio, render_shard
from track_gen._src.io.errors import FileError
from track_gen._src.io.generate import valid_courses
from track_gen._src.io.inputs import Inputs
from track_gen._src.io.read.recognise import PathLike
from track_gen._src.render import options as render_options
from track_gen._src.render.classes import Classes, classes_from
from track_gen._src.render.lens import Lens
from track_gen._src.render.noise import SensorNoise
from track_gen._src.render.shading.styling import checked_ranges
from track_gen._src.scene.looks.look import Look, look_of
from track_gen._src.scene.models.gltf import load_model
from track_gen._src.scene.models.model import Model
from track_gen._src.study.parallel import map_chunks
from track_gen._src.study.settings.presets import preset
from track_gen._src.study.settings.settings import Settings

Courses = Settings | Sequence[AnyCourse] | None

_SHARD_FRAMES, _SHARD_PIXELS = 16, 16 * 640 * 480
_UNSEEN = ("path", "notes", "problems", "venue")
_BYTES_IN_A_PIXEL = {"rgb": 1.5, "depth": 4, "normals": 12}


@dataclass(frozen=True)
class DataSet:
    """What `write_data_set` did."""

    about: Path
    """The file with the lens, the classes and all that the pictures were made from."""
    coco: Path
    """The file with each picture's pose, and the annotations."""
    annotations: int
    """How many of those there are."""
    reused: int
    """How many pictures an earlier run had written."""
    left_out: int = 0
    """How many of the settings' courses this run passed over, as they do not fit the model."""


def write_data_set(
    courses: Courses | str,
    count: int,
    out: PathLike,
    *,
    model: Model | PathLike | None = None,
    lens: Lens | None = None,
    images: Iterable[str] = ("depth", "classes", "instances"),
    look: Look | Mapping[str, Any] | None = None,
    noise: SensorNoise | None = None,
    classes: Classes | None = None,
    seed: int | None = None,
    device: str | None = None,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> DataSet:
    """Write `count` labelled pictures into the folder `out`, or those that it still lacks.

    The files do not depend on `scheduler`, or on how often the run was stopped.

    Args:
        courses: Settings or a preset's name, whose valid courses are taken in order; or courses
            from `io.read`, which take turns; or None for the `model` alone.
        model: A `Model` or its file. It stands round each course, in place of the ground. Settings'
            courses that do not fit in it are left out, and any other is refused.
        lens: By default 640 x 480 pixels and 100 degrees.
        images: Which of "depth", "classes", "instances" and "normals" go with each picture.
        look: A `Look` or a dict of knobs. Those that it sets are the same in all pictures.
        classes: By default those of a course and of the model.
        seed: Of poses, looks and noise. By default the settings', or 0.
        device: By default the settings', or the CPU.
        force: Replace another data set, though never one of the files `inputs`.
        options: The fields of `DataSetOptions`. `randomize` may also be ranges, as a renderer's.
    """
    if isinstance(courses, str):
        courses = preset(courses)
    if isinstance(model, str | os.PathLike):
        inputs, model = [*inputs, model], load_model(model)
    ranges = None
    if isinstance(options.get("randomize"), Mapping):
        ranges = checked_ranges(options["randomize"])
        options["randomize"] = bool(ranges)
    count, chosen = check_count("count", count), _checked_options(options, courses)
    settings = courses if isinstance(courses, Settings) else None
    _check_subjects(courses, model)
    images = render_options.channels(images, IMAGES, "images") if images else ()
    classes = Classes.of(*[model] if model else []) if classes is None else classes_from(classes)
    studio = Studio(
        chosen,
        render_options.lens(None, None, None, lens or Lens.from_fov(*SIZE, FOV)),
        images,
        _checked_look(look),
        ranges,
        render_options.noise(noise, ("rgb", *images), "images"),
        model,
        classes,
        Categories(classes, model, courses is not None),
        parse_seed((settings.seed if settings else 0) if seed is None else seed),
        get_device(device or (settings.config.device if settings else None)).alias,
    )
    if (highest := max(studio.classes.names)) >= studio.background:
        raise ValueError(f"classes must have numbers below 65535, for a PNG; got {highest}")
    site = _checked_site(model, courses, math.ceil(count / chosen.per_course))
    path = Path(out).expanduser()
    try:
        folder = Folder(path, _about(courses, count, studio), force, Inputs(inputs))
        reused = _fill(folder, courses, count, studio, site, scheduler, progress)
        shards = sum(1 for _ in _spans(courses, count, studio))
        annotations = folder.finish(shards, studio.categories.records())
    except OSError as error:
        raise FileError(f"cannot write in {path}: {error.strerror or error}") from None
    return DataSet(path / ABOUT, path / COCO, annotations, reused, site.left_out if site else 0)


def _spans(courses: Courses, count: int, studio: Studio) -> Iterator[tuple[int, range]]:
    """For each shard, the turn of its course, and its frames."""
    size = max(1, min(_SHARD_FRAMES, _SHARD_PIXELS // (studio.lens.width * studio.lens.height)))
    each = count if courses is None else studio.options.per_course
    for turn, first in enumerate(range(0, count, each)):
        frames = range(first, min(first + each, count))
        yield from ((turn, frames[start : start + size]) for start in range(0, len(frames), size))


def _fill(
    folder: Folder,
    courses: Courses,
    count: int,
    studio: Studio,
    site: Site | None,
    scheduler: Any,
    progress: Callable[[int, int], None] | None,
) -> int:
    """Add the missing shards, and return how many pictures were there."""
    spans = enumerate(_spans(courses, count, studio))
    done = reused = (
        sum(len(frames) for k, (_, frames) in spans if folder.has(k)) if folder.resumes else 0
    )
    pixel = sum(_BYTES_IN_A_PIXEL.get(name, 0) for name in ("rgb", *studio.images))
    folder.check_room((count - done) * studio.lens.width * studio.lens.height * pixel)
    sizes: dict[int, int] = {}

    def missing() -> Iterator[Shard]:
        subjects: Iterator[tuple[int, AnyCourse | None]]
        if isinstance(courses, Settings):
            subjects = (site.fitting if site else enumerate)(valid_courses(courses))
        else:
            subjects = itertools.cycle(enumerate(courses or [None]))
        begun, submitted = -1, itertools.count()
        for number, (turn, frames) in enumerate(_spans(courses, count, studio)):
            if turn != begun:
                begun, subject = turn, next(subjects)
            if not folder.has(number):
                sizes[next(submitted)] = len(frames)
                yield Shard(number, frames, *subject, studio)

    if done < count:
        with closing(map_chunks(render_shard, missing(), scheduler=scheduler)) as results:
            for index, files in results:
                folder.add(files)
                done += sizes.pop(index)
                if progress:
                    progress(done, count)
    return reused


def _checked_options(options: Mapping[str, Any], courses: Courses) -> DataSetOptions:
    """Refuses what would do nothing for these courses."""
    known = DataSetOptions.declared()
    for name in options.keys() - known.keys():
        raise TypeError(unknown_name(name, known, "option"))
    chosen = DataSetOptions(**options)
    if isinstance(courses, Settings):
        has_roads = courses.kind == "tracks"
    else:
        has_roads = any(isinstance(course, Road) for course in courses or ())
    needs = {
        "per_course": (courses is not None, "courses"),
        "edges": (has_roads, "a road"),
        "views": (courses is None, "a model without courses"),
        "height": (has_roads or chosen.views == "inside", "a road, or the views 'inside'"),
        "randomize": (chosen.fidelity != "low" or not chosen.randomize, "a fidelity above 'low'"),
    }
    for name, (is_there, what) in needs.items():
        if name in options and not is_there:
            raise ValueError(f"{name} has no effect here: it needs {what}")
    return chosen


def _check_subjects(courses: Courses, model: object) -> None:
    if not isinstance(model, Model | None):
        raise TypeError(f"model must be a Model or its file; got {model!r:.60}")
    if isinstance(courses, Settings):
        if courses.kind == "gates" and not courses.config.value("gate_width") > 0:
            raise ValueError("pictures need gates with a size: set gate_width above 0")
    elif courses is None:
        if model is None:
            raise ValueError("there is nothing to see: give courses, a model or both")
    elif not isinstance(courses, Sequence) or {*map(type, courses)} - {Road, GateCourse}:
        raise TypeError(f"courses must be Settings, a list of courses or None; got {courses!r:.60}")
    elif not courses:
        raise ValueError("courses must hold at least one course; got none")
    else:
        for course in courses:
            is_gates = isinstance(course, GateCourse)
            sizes = course.half_size if isinstance(course, GateCourse) else course.half_width
            is_whole = np.isfinite(course.points).all() and len(sizes) >= (1 if is_gates else 2)
            if not (is_whole and np.median(sizes) > 0):
                raise ValueError(f"the course {course.name!r:.60} has no size, so cannot be seen")


def _checked_site(model: Model | None, courses: Courses, turns: int) -> Site | None:
    if model is None or courses is None:
        return None
    site = Site(model)
    for course in () if isinstance(courses, Settings) else courses[:turns]:
        site.check(course)
    return site


def _checked_look(look: Look | Mapping[str, Any] | None) -> dict[str, Any]:
    checked = look_of(look)
    held = look if isinstance(look, Mapping) else checked._changed()
    return {name: getattr(checked, name) for name in sorted(held)}


def _about(courses: Courses, count: int, studio: Studio) -> Record:
    """Runs with equal records write equal files."""
    lens, subjects = studio.lens, dict[str, Any]()
    if isinstance(courses, Settings):
        number = math.ceil(count / studio.options.per_course)
        subjects["settings"] = courses.with_values(num_envs=number).as_record()
    elif courses:
        subjects["courses"] = {"count": len(courses), "digest": _digest(tuple(courses))}
    if studio.model:
        subjects["model"] = {
            "name": Path(studio.model.name).name,
            "digest": _digest(studio.model.parts, studio.model.lights, studio.model.environment),
        }
    return {
        "trackgen": __version__,
        "count": count,
        **subjects,
        "seed": studio.seed,
        "device": studio.device,
        "lens": {
            "width": lens.width,
            "height": lens.height,
            "intrinsics": lens.intrinsics.tolist(),
            "distortion": lens.distortion,
            "model": lens.model,
        },
        "images": studio.images,
        "classes": {
            name: dict(value) for name, value in vars(studio.classes).items() if name[0] != "_"
        },
        "background": studio.background,
        "options": asdict(studio.options),
        "look": studio.look,
        **({"ranges": studio.ranges} if studio.ranges else {}),
        "noise": asdict(studio.noise),
    }


def _digest(*values: object) -> str:
    """Of what they hold, whatever file they came from."""
    known: dict[int, bytes] = {}  # parts share meshes and textures

    def of(value: Any) -> bytes:
        if isinstance(value, np.ndarray):
            return hashlib.sha256(np.ascontiguousarray(value).data).digest()
        if isinstance(value, tuple | list):
            return hashlib.sha256(b",".join(map(of, value))).digest()
        if not is_dataclass(value):
            return repr(value).encode()
        if id(value) not in known:
            names = [f.name for f in fields(value) if f.name[0] != "_" and f.name not in _UNSEEN]
            known[id(value)] = of([getattr(value, name) for name in names])
        return known[id(value)]

    return of(values).hex()
