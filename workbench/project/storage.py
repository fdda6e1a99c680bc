"""The project format: ``project.json``, and beside it the courses, the picture and the recording.

A project file is those in a zip archive. The autosave leaves them in a folder, where a change of
view need not write the large ones again. Nothing in either is ever run as code: a policy
is only named.
"""

import contextlib
import dataclasses
import io as streams
import json
import os
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import warp as wp

import track_gen
from track_gen import edit, io, recording
from track_gen.settings import PRESETS, Settings, SettingsError, write_atomically
from track_gen.tuning import Target
from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import Edited, EditedBatch, course_from, course_record
from workbench.model.batches.hardest import HardestBatch
from workbench.model.batches.loaded import LoadedBatch, Sources, load
from workbench.model.batches.stars import Star, StarredBatch
from workbench.model.batches.worker import BatchMaker
from workbench.model.document.backdrop import Backdrop, Pixels
from workbench.model.document.document import Design, Document, on_seeds_of
from workbench.model.driving.replay import RecordedBatch
from workbench.model.words import counted
from workbench.project.state import Aside, Project, Take, View, Work

INDEX = "project.json"
_FORMAT, _VERSION = "trackgen-project", 4
_MOST_BYTES, _LARGEST_INDEX = 8 << 30, 64 << 20
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)


@dataclass(frozen=True)
class Opened:
    project: Project
    home: Path | None
    """For an autosave, the project file that it is newer than."""
    problems: list[str]
    """About parts that were left out."""


class Folder:
    """Writes projects into one folder, and each large part only when it has changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written: dict[str, tuple[object, str]] = {}

    def write(self, project: Project, home: Path | None, *, relative_to: Path) -> None:
        """The index comes last, so the folder holds a whole project at every moment."""
        self.path.mkdir(parents=True, exist_ok=True)
        work, members = project.work, dict[str, str]()
        for kind in ("tracks", "gates"):
            if stars := [star for star in work.document.stars if star.kind == kind]:
                members[kind], is_new = self._member(kind, stars, ".npz")
                if is_new:
                    io.save([star.course for star in stars], self.path / members[kind], "npz")
                    self._written[kind] = stars, members[kind]
        aside = {f"aside{number}": each for number, each in enumerate(work.aside)}
        takes = {f"recording-{role}": each.take for role, each in aside.items()}
        for role, take in (takes | ({"recording": work.take} if work.take else {})).items():
            members[role], is_new = self._member(role, take, recording.SUFFIX)
            if is_new:
                recording.save(take.recording, self.path / members[role])
                self._written[role] = take, members[role]
        batches = {"pinned": work.pinned} | {role: each.batch for role, each in aside.items()}
        by_hand = {f"edited{number}": each for number, each in enumerate(work.document.edited)}
        for role, batch in batches.items():
            if isinstance(batch, EditedBatch):  # as it was when it was pinned or driven
                by_hand[role] = batch.edited
        for role, edited in by_hand.items():
            members[role], is_new = self._member(role, edited, ".json")
            if is_new:
                text = json.dumps(_edited_record(edited))
                write_atomically(self.path / members[role], text.encode())
                self._written[role] = edited, members[role]
        for role, batch in (("shown", work.document.shown), *batches.items()):
            if isinstance(batch, HardestBatch):
                members[role := f"hardest-{role}"], is_new = self._member(role, batch, ".npz")
                if is_new:
                    io.save(batch.courses, self.path / members[role], "npz")
                    self._written[role] = batch, members[role]
        if (backdrop := work.document.backdrop) is not None:
            members["picture"], is_new = self._member("picture", backdrop.pixels, ".png")
            if is_new:
                write_atomically(self.path / members["picture"], backdrop.pixels.as_png())
                self._written["picture"] = backdrop.pixels, members["picture"]
        index = _encoded(project, relative_to) | {"members": members}
        index |= {"autosave_of": str(home)} if home else {}
        write_atomically(self.path / INDEX, json.dumps(index, indent=1).encode())
        for stale in self.path.iterdir():
            if stale.name not in (INDEX, *members.values()):
                stale.unlink()

    def _member(self, role: str, content: object, suffix: str) -> tuple[str, bool]:
        """Its file's name, and whether that has yet to be written."""
        before, name = self._written.get(role, (None, ""))
        if before == content and (self.path / name).exists():
            return name, False
        return f"{role}-{uuid.uuid4().hex[:8]}{suffix}", True


def save(project: Project, path: Path) -> None:
    """Whole or not at all. Raises ValueError, with a message for the user."""
    packed = streams.BytesIO()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            Folder(Path(scratch)).write(project, None, relative_to=path.absolute().parent)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for member in sorted(Path(scratch).iterdir()):
                    archive.write(member, member.name)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None
    write_atomically(path, packed.getvalue())


def settings_in(path: Path) -> Settings:
    """Those on show, without the slow rest. Raises SettingsError."""
    with _blamed_on(path):
        index = _index(path)
        return _settings(index["designs"][index["kind"]]["settings"])


def summary(path: Path) -> str:
    """A few words by which to recognise it. Raises SettingsError."""
    with _blamed_on(path):
        index = _index(path)
        design = index["designs"][index["kind"]]
        name = Path(index.get("autosave_of", "")).name or design["preset"] or index["kind"]
        parts = [counted(len(index["stars"]), "star")] * bool(index["stars"])
        edited = len(index.get("edited", ()))
        parts += [counted(edited, "edited course")] * bool(edited)
        parts += ["open files"] * bool(index["files"])
        return ", ".join([name, f"seed {design['settings']['seed']}", *parts])


def read(path: Path) -> Opened:
    """A project file or an autosave's folder. It may compile kernels. Raises SettingsError."""
    with _blamed_on(path), tempfile.TemporaryDirectory() as scratch:
        index, folder = _index(path), path
        members = {role: Path(name).name for role, name in index["members"].items()}
        if not path.is_dir():
            folder = Path(scratch)
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder, members.values())
        files = {role: folder / name for role, name in members.items()}
        return _decoded(index, files, path if path.is_dir() else path.absolute().parent)


@contextlib.contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError:
        raise
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except zipfile.BadZipFile:
        raise SettingsError(f"{path} is not a project, or it is cut short or damaged") from None
    except _DAMAGE as error:
        what = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise SettingsError(f"cannot open {path}: {what:.300}") from None


def _index(path: Path) -> dict[str, Any]:
    if path.is_dir():
        text = (path / INDEX).read_bytes()
    else:
        with zipfile.ZipFile(path) as archive:
            if INDEX not in archive.namelist():
                raise SettingsError(f"{path} is a zip archive, but not a project")
            size = sum(entry.file_size for entry in archive.infolist())
            if size > _MOST_BYTES or archive.getinfo(INDEX).file_size > _LARGEST_INDEX:
                raise SettingsError(
                    f"{path} unpacks to {size >> 20:,} MB; the limits are {_MOST_BYTES >> 20:,} MB,"
                    f" and {_LARGEST_INDEX >> 20} MB for its {INDEX}"
                )
            text = archive.read(INDEX)
    index: dict[str, Any] = json.loads(text)
    if index["format"] != _FORMAT or index["version"] not in range(1, _VERSION + 1):
        raise SettingsError(
            f"{path} has version {index['version']!r:.20}, and this TrackGen reads up to "
            f"{_VERSION}: upgrade it"
        )
    return index


def _encoded(project: Project, folder: Path) -> dict[str, Any]:
    work, document = project.work, project.work.document
    sources = next((batch.sources for batch in document.loaded.values()), Sources())
    origins: dict[int, int] = {}
    star_settings: list[dict[str, Any]] = []
    for settings in (star.settings for star in document.stars):
        if settings is not None and id(settings) not in origins:
            origins[id(settings)] = len(star_settings)
            star_settings.append(settings.as_record())
    pinned, backdrop, edited = work.pinned, document.backdrop, document.edited
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "trackgen": track_gen.__version__,
        "kind": document.kind,
        "designs": {
            kind: {
                "settings": design.settings.as_record(),
                "base": design.base.as_record(),
                "preset": design.preset,
            }
            for kind, design in document.designs.items()
        },
        "files": [_place(path, folder) for path in dict.fromkeys(sources.paths + work.missing)],
        "width": sources.width,
        "close": sources.close,
        "shown": _role(document.shown),
        "pinned": pinned and (_role(pinned) or pinned.settings.as_record()),
        "stars": [
            {"name": star.name, "kind": star.kind, "fingerprint": star.fingerprint}
            | {"settings": origins.get(id(star.settings)), "env": star.env}
            for star in document.stars
        ],
        "star_settings": star_settings,
        "edited": [each.key for each in edited],
        "picture": backdrop
        and {name: getattr(backdrop, name) for name in ("name", "centre", "width", "strength")},
        "overlays": work.overlays,
        "options": {name: values for name, values in work.options.items() if values},
        "driver": work.driver,
        "driving": work.driving,
        "recording": work.take and work.take.title,
        "aside": [
            {"title": each.take.title, "of": _role(each.batch) or each.batch.settings.as_record()}
            for each in work.aside
        ],
        "goals": [dataclasses.asdict(goal) for goal in work.goals],
        "searched": work.searched,
        "policies": [_policy_places(name, folder) for name in work.policies],
        "view": dataclasses.asdict(project.view),
    }


def _role(batch: Batch | None) -> str | None:
    """Where courses that no knobs made come from, and their kind."""
    if batch is None or not batch.is_loaded:
        return None
    if isinstance(batch, EditedBatch):
        return f"edited/{batch.edited.key}"
    if isinstance(batch, HardestBatch):
        return "hardest"
    role = "files" if isinstance(batch, LoadedBatch) else "recording"
    return f"{'stars' if isinstance(batch, StarredBatch) else role}/{batch.settings.kind}"


def _edited_record(edited: Edited) -> dict[str, Any]:
    """With the course itself, as another release might replay its edits otherwise."""
    return {
        "key": edited.key,
        "name": edited.name,
        "recipe": edited.recipe,
        "settings": edited.settings.as_record(),
        "draft": edited.draft.as_record(),
        "first": course_record(edited.first),
        "course": course_record(edited.course),
    }


def _edited_in(path: Path) -> Edited:
    record = json.loads(path.read_bytes())
    draft = edit.Draft.from_record(record["draft"], course_from(record["course"]))
    first, settings = course_from(record["first"]), _settings(record["settings"])
    edited = Edited(str(record["name"]), record["recipe"], first, draft, settings, record["key"])
    EditedBatch(edited)  # damage shows now, and not when the course is clicked
    return edited


def _backdrop(index: Mapping[str, Any], members: Mapping[str, Path]) -> Backdrop | None:
    if (entry := index.get("picture")) is None:
        return None
    (x, y), pixels = map(float, entry["centre"]), Pixels.read(members["picture"])
    width, strength = float(entry["width"]), float(entry["strength"])
    return Backdrop(str(entry["name"]), pixels, (x, y), width, strength)


def _place(path: Path, folder: Path) -> list[str]:
    """Where to look: beside the project, in case they move together, and then where it is now."""
    places = [path.absolute()]
    with contextlib.suppress(ValueError):  # it is on another drive
        places.insert(0, Path(os.path.relpath(path, folder)))
    return [place.as_posix() for place in places]


def _policy_places(name: str, folder: Path) -> dict[str, Any]:
    """A name that begins with a file also gets the places of that file."""
    file = name if os.path.lexists(name) else name.rpartition(":")[0]
    if not (os.path.lexists(file) and Path(file).suffix):
        return {"name": name}
    return {"name": name, "file": _place(Path(file), folder), "rest": name.removeprefix(file)}


def _policy_name(entry: Mapping[str, Any], folder: Path) -> str:
    """As it was typed, while that still means the same file."""
    name, rest = str(entry["name"]), str(entry.get("rest", ""))
    if "\0" in name + rest:
        raise ValueError("a policy's name holds a null character")
    places = (os.path.normpath(folder / place) for place in entry.get("file", ()))
    found = next(filter(os.path.isfile, places), None)
    return (
        name
        if found in (None, os.path.normpath(Path.cwd() / name.removesuffix(rest)))
        else f"{found}{rest}"
    )


def _decoded(index: Mapping[str, Any], members: Mapping[str, Path], folder: Path) -> Opened:
    designs = {}
    for entry in index["designs"].values():
        preset = entry["preset"] if entry["preset"] in PRESETS else None
        design = Design(_settings(entry["settings"]), _settings(entry["base"]), preset)
        designs[design.settings.kind] = design
    settings, problems = designs[index["kind"]].settings, list[str]()
    device = str(settings.config.device)
    loaded, missing = _files(index, folder, device, problems)
    stars = _stars(index, members)
    edited = tuple(_edited_in(members[f"edited{n}"]) for n in range(len(index.get("edited", ()))))

    def take_in(member: str, title: object) -> Take | None:
        try:
            return Take(recording.load(members[member]), str(title))
        except recording.RecordingError:
            problems.append("its recording is damaged")
            return None

    def batch_for(use: str, role: str | None, take: Take | None) -> Batch | None:
        if use in members:
            return EditedBatch(_edited_in(members[use]))
        source, _, kind = (role or "").partition("/")
        if source == "hardest":
            courses = io.read(members[f"hardest-{use}"])
            return HardestBatch([replace(course, path=None) for course in courses], device)
        if source == "stars" and (found := [star for star in stars if star.kind == kind]):
            return StarredBatch(found, device)
        if source == "edited":
            return next((EditedBatch(each) for each in edited if each.key == kind), None)
        if source == "recording" and take is not None:
            return RecordedBatch(take.recording, Path(take.title))
        return loaded.get(kind) if source == "files" else None

    aside = []
    for number, entry in enumerate(index.get("aside", ())):
        if (take := take_in(f"recording-aside{number}", entry["title"])) is None:
            continue
        if isinstance(of := entry["of"], dict):
            batch = BatchMaker().make(_settings(of), lambda _: True)
        else:
            batch = batch_for(f"aside{number}", of, take)
        if batch is not None and len(batch) == take.recording.courses.layout.num_envs:
            aside.append(Aside(take, batch))
        else:
            problems.append(f"the courses of the recording {take.title} are missing")
    take = take_in("recording", index["recording"]) if "recording" in members else None
    shown = batch_for("shown", index["shown"], take)
    if index["shown"] and missing and not isinstance(shown, RecordedBatch | EditedBatch):
        take = None  # it was made on other courses than these
    if isinstance(index["pinned"], dict):
        made = on_seeds_of(_settings(index["pinned"]), settings)
        pinned = BatchMaker().make(made, lambda _: True)
    else:
        pinned = batch_for("pinned", index["pinned"], take)
    work = Work(
        Document(index["kind"], designs, loaded, stars, shown, edited, _backdrop(index, members)),
        missing,
        pinned,
        tuple(index["overlays"]),
        {name: dict(values) for name, values in index["options"].items()},
        index["driver"],
        bool(index["driving"]),
        take,
        tuple(aside),
        tuple(Target(**goal) for goal in index["goals"]),
        dict(index["searched"]),
        tuple(_policy_name(entry, folder) for entry in index.get("policies", ())),
    )
    home = Path(index["autosave_of"]) if "autosave_of" in index else None
    return Opened(Project(work, View(**index["view"])), home, problems)


def _settings(record: Mapping[str, Any]) -> Settings:
    """A project from a machine with a GPU also opens on one without."""
    knobs = dict(record["knobs"])
    present = [device.alias for device in wp.get_devices()] + ["cuda"] * wp.is_cuda_available()
    if knobs.get("device") not in present:
        knobs.pop("device", None)
    return Settings.from_record({**record, "knobs": knobs})


def _files(
    index: Mapping[str, Any], folder: Path, device: str, problems: list[str]
) -> tuple[dict[str, LoadedBatch], tuple[Path, ...]]:
    """What can be read, and the paths of the rest."""
    paths = []
    for places in index["files"]:
        candidates = [Path(os.path.normpath(folder / place)) for place in places]
        paths.append(next(filter(os.path.lexists, candidates), candidates[-1]))
    sources = Sources(tuple(paths), index["width"], bool(index["close"]))
    with contextlib.suppress(io.FileError):
        return load(sources, device), ()
    missing = []
    for path in paths:
        try:
            io.read(path, width=sources.width, close=sources.close)
        except io.FileError as error:
            missing.append(path)
            problems.append(str(error))
    readable = tuple(path for path in paths if path not in missing)
    return load(replace(sources, paths=readable), device), tuple(missing)


def _stars(index: Mapping[str, Any], members: Mapping[str, Path]) -> tuple[Star, ...]:
    kinds = {entry["kind"] for entry in index["stars"]}
    courses = {kind: iter(io.read(members[kind])) for kind in kinds}
    origins: Sequence[Settings] = [_settings(record) for record in index["star_settings"]]
    stars = []
    for entry in index["stars"]:
        if (course := next(courses[entry["kind"]], None)) is None:
            raise ValueError(f"the course of the star {entry['name']!r} is missing")
        made = None if entry["settings"] is None else origins[entry["settings"]]
        course = replace(course, path=None)
        stars.append(
            Star(str(entry["fingerprint"]), str(entry["name"]), course, made, int(entry["env"]))
        )
    return tuple(stars)
