"""The file: a zip of ``.npy`` arrays, with a JSON text among them that names the rest."""

import io
import json
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.results.batch import Batch, columns_of
from track_gen._src.recording.group import EVENT
from track_gen._src.recording.recording import Recording, RecordingError
from track_gen._src.recording.shelf import Rows, Shelf
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import write_atomically

SUFFIX = ".tgrec"
_FORMAT, _VERSION = "trackgen-recording", 1
_MOST_BYTES = 8 << 30
_KINDS: dict[str, type[Track | GateSequence]] = {"tracks": Track, "gates": GateSequence}
_DAMAGE = (
    *(ValueError, TypeError, KeyError, EOFError, OverflowError, RuntimeError, MemoryError),
    *(OSError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def save(recording: Recording, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or raise RecordingError and leave it as it was."""
    arrays = {f"courses/{name}": rows for name, rows in recording._courses.rows().items()}
    if recording._checkpoints is not None:
        arrays |= {f"checkpoints/{n}": rows for n, rows in recording._checkpoints.rows().items()}
    if recording.offsets.any():
        arrays["world/offsets"] = recording.offsets
    groups = []
    for i, group in enumerate(recording.groups.values()):
        if len(group) and not 0 <= group["env"].min() <= group["env"].max() < len(
            recording._courses
        ):
            raise RecordingError(f"cannot write {path}: {group.name!r} is on a course it lacks")
        groups.append({key: getattr(group, key) for key in ("name", "shape", "channels", "kinds")})
        parts = {"time": group.time, "events": group.event_table, "envs": group._envs}
        parts |= {"half_extents": group.half_extents}
        parts |= {f"channel{k}": group[name] for k, name in enumerate(group.channels)}
        arrays |= {f"group{i}/{name}": rows for name, rows in parts.items()}
    kind = "tracks" if recording._courses.kind is Track else "gates"
    about = {"format": _FORMAT, "version": _VERSION, "kind": kind, "groups": groups}
    try:
        text = json.dumps(about | {"notes": recording.notes})
    except (TypeError, ValueError) as error:
        raise RecordingError(f"cannot write {path}: its notes must fit JSON; {error}") from None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("recording.json", text)
        for name, rows in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, rows, allow_pickle=False)
    try:
        write_atomically(path, packed.getvalue())
    except SettingsError as error:
        raise RecordingError(str(error)) from None


def load(path: str | os.PathLike[str]) -> Recording:
    """Read a file of :func:`save`'s, or raise RecordingError. No code in it can run."""
    try:
        if not Path(path).is_file():
            Path(path).stat()
            raise RecordingError(f"cannot read {path}: it is not a plain file")
        with Path(path).open("rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None
    if not is_zip:
        raise RecordingError(f"{path} is not a TrackGen recording")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except RecordingError:
        raise
    except zipfile.BadZipFile:
        raise RecordingError(f"{path} is cut short or damaged: copy or record it again") from None
    except _DAMAGE as error:
        what = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise RecordingError(f"{path} is damaged: {what:.200}") from None


def _read(archive: zipfile.ZipFile, path: object) -> Recording:
    if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
        raise RecordingError(f"{path} holds more than {_MOST_BYTES >> 30} GB, which is the limit")
    names = archive.namelist()
    about = json.loads(archive.read("recording.json")) if "recording.json" in names else None
    if not isinstance(about, dict) or about.get("format") != _FORMAT:
        raise RecordingError(f"{path} is a zip archive, but not a TrackGen recording")
    if (version := about["version"]) != _VERSION:
        raise RecordingError(
            f"{path} has version {version!r:.20}, and this TrackGen reads {_VERSION}: upgrade it"
        )

    def folder(prefix: str) -> Rows:
        arrays = {}
        for name in names:
            if name.startswith(f"{prefix}/") and name.endswith(".npy"):
                with archive.open(name) as member:
                    key = name[len(prefix) + 1 : -len(".npy")]
                    arrays[key] = np.lib.format.read_array(member, allow_pickle=False)
        return arrays

    courses, gates = _batch(_KINDS[about["kind"]], folder("courses")), folder("checkpoints")
    checkpoints = _batch(CheckpointSet, gates) if gates else None
    recording = Recording(courses, checkpoints, about["notes"])
    if (offsets := folder("world").get("offsets")) is not None:
        _expect("offsets", offsets, recording.offsets.shape, "f")
        recording._offsets = offsets
    for i, described in enumerate(about["groups"]):
        _read_group(recording, described, folder(f"group{i}"))
    return recording


def _batch(kind: type[Batch], rows: Rows) -> Any:
    """Kernels trust `count`, so nothing reaches them unchecked."""
    count, columns = rows["count"], columns_of(kind)
    envs, slots = rows["center" if kind is Track else "position"].shape[:2]
    for name, column in columns.items():
        if name in rows or getattr(kind, name, "needed") is not None:
            size = getattr(column.dtype, "_length_", 1)
            shape = (envs, *[slots] * column.per_point, *[size] * (size > 1))
            _expect(name, rows[name], shape, "i" if column.dtype.__name__ == "int32" else "f")
    if not envs or not slots or count.min() < 0 or count.max() > slots:
        raise ValueError(f"count must be from 0 to {slots}, for one course or more")
    return Shelf(kind, rows).batch()


def _read_group(recording: Recording, described: dict[str, Any], rows: Rows) -> None:
    name, kinds = described["name"], described["kinds"]
    group = recording.add_group(name, rows["envs"], rows["half_extents"], described["shape"])
    time, events = rows["time"], rows["events"]
    _expect("time", time, (time.size,), "f")
    if not np.isfinite(time).all() or (np.diff(time) <= 0).any():
        raise ValueError(f"the times of {name!r} do not rise")
    channels = {str(n): rows[f"channel{k}"] for k, n in enumerate(described["channels"])}
    for channel in {*channels, *group.channels}:
        values = channels[channel]
        like = group[channel] if channel in group.channels else values
        kind = "i" if like.dtype.kind == "i" else "f"
        _expect(channel, values, (len(time), group.bodies, *like.shape[2:]), kind)
    if events.dtype != EVENT or events.ndim != 1 or (np.diff(events["step"]) < 0).any():
        raise ValueError(f"the events of {name!r} are not a table in order of step")
    for what, values, limit in (
        ("env", channels["env"], len(recording._courses)),
        ("event's step", events["step"], len(time)),
        ("event's body", events["body"], group.bodies),
        ("event's kind", events["kind"], len(kinds)),
    ):
        if values.size and not 0 <= values.min() <= values.max() < limit:
            raise ValueError(f"an {what} of {name!r} is not from 0 to {limit - 1}")
    group.kinds = [str(kind) for kind in kinds]
    group._restore(time, channels, events)


def _expect(name: str, values: NDArray[Any], shape: tuple[int, ...], kind: str) -> None:
    if values.shape != shape or values.dtype.kind != kind:
        what = "integers" if kind == "i" else "real numbers"
        raise ValueError(f"{name} must be {what} of shape {list(shape)}; got {list(values.shape)}")
