"""The file: a zip of `.npy` arrays, with a JSON text among them that names the rest."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.files.archive import (
    Member,
    check_array,
    check_version,
    is_archive,
    open_archive,
    write_archive,
)
from track_gen._src.core.files.faults import Fault, faults_as
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.results.batch import Batch, columns_of
from track_gen._src.recording.group import EVENT
from track_gen._src.recording.recording import Recording, RecordingError
from track_gen._src.recording.shelf import Rows, Shelf
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import write_atomically

SUFFIX = ".tgrec"
_FORMAT, _VERSION = "trackgen-recording", 2  # from 2, roads may be open or cross
_HEADER = "recording.json"
_KINDS: dict[str, type[Track | GateSequence]] = {"tracks": Track, "gates": GateSequence}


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
    members: dict[str, Member] = {_HEADER: text, **arrays}
    write_archive(packed, members, compressed=members)
    try:
        write_atomically(path, packed.getvalue())
    except SettingsError as error:
        raise RecordingError(str(error)) from None


def load(path: str | os.PathLike[str]) -> Recording:
    """Read a file that `save` wrote, or raise RecordingError. No code in it can run."""
    with faults_as(RecordingError, path):
        if not is_archive(Path(path)):
            raise RecordingError(f"{path} is not a TrackGen recording")
        with open_archive(Path(path), "recording_bytes") as archive:
            return _read(archive)


def _read(archive: Mapping[str, Any]) -> Recording:
    about = json.loads(archive.get(_HEADER, "null"))
    if not isinstance(about, dict) or about.get("format") != _FORMAT:
        raise Fault("is a zip archive, but not a TrackGen recording")
    check_version(about["version"], _VERSION)

    def folder(name: str) -> Rows:
        inside = (key for key in archive if key.startswith(f"{name}/"))
        return {key.partition("/")[2]: archive[key] for key in inside}

    courses, gates = _batch(_KINDS[about["kind"]], folder("courses")), folder("checkpoints")
    checkpoints = _batch(CheckpointSet, gates) if gates else None
    recording = Recording(courses, checkpoints, about["notes"])
    if (offsets := folder("world").get("offsets")) is not None:
        check_array("offsets", offsets, recording.offsets.shape, "f")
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
            size = wp.types.type_size(column.dtype)
            shape = (envs, *[slots] * column.per_point, *[size] * (size > 1))
            check_array(name, rows[name], shape, "i" if column.dtype.__name__ == "int32" else "f")
    if not envs or not slots or count.min() < 0 or count.max() > slots:
        raise ValueError(f"count must be from 0 to {slots}, for one course or more")
    return Shelf(kind, rows).batch()


def _read_group(recording: Recording, described: dict[str, Any], rows: Rows) -> None:
    name, kinds = described["name"], described["kinds"]
    group = recording.add_group(name, rows["envs"], rows["half_extents"], described["shape"])
    time, events = rows["time"], rows["events"]
    check_array("time", time, (time.size,), "f")
    if not np.isfinite(time).all() or (np.diff(time) <= 0).any():
        raise ValueError(f"the times of {name!r} do not rise")
    channels = {str(n): rows[f"channel{k}"] for k, n in enumerate(described["channels"])}
    for channel in {*channels, *group.channels}:
        values = channels[channel]
        like = group[channel] if channel in group.channels else values
        kind = "i" if like.dtype.kind == "i" else "f"
        check_array(channel, values, (len(time), group.bodies, *like.shape[2:]), kind)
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
