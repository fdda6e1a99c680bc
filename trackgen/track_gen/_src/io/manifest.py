"""Manifests: which settings and seeds made the courses in some files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from track_gen._src.core.files.archive import is_archive
from track_gen._src.core.files.faults import Fault, read_bytes
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.core.version import __version__
from track_gen._src.io.errors import blamed_on
from track_gen._src.io.npz import read_about, settings_from
from track_gen._src.io.read.recognise import PathLike
from track_gen._src.study.settings.files import write_atomically
from track_gen._src.study.settings.settings import Settings

VERSION = 2  # in version 1, no entry has settings of its own


@dataclass(frozen=True)
class Origin:
    """Where one written course came from: an entry for `write_manifest`."""

    file: str
    """The name of the file that it was written to."""
    name: str
    """The course's name."""
    settings: Settings | None = None
    """The settings that generated it, if any did."""
    env: int = 0
    """Its place in the batch of those settings."""
    source: Path | None = None
    """The file that it was read from, if it was not generated."""
    edits: Sequence[Mapping[str, Any]] = ()
    """What was done to the generated course since, as `Edit.as_record` gives each step."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """More to record of it, as plain data."""


def write_manifest(
    path: PathLike,
    format: str,
    origins: Sequence[Origin],
    options: Mapping[str, Any] | None = None,
    search: Mapping[str, Any] | None = None,
) -> None:
    """Write or replace the manifest of courses that were picked, perhaps from several batches.

    `search` is plain data about how they were picked.
    """
    first = origins[0].settings if origins else None
    shared = first if all(o.settings is first or o.settings == first for o in origins) else None
    entries = []
    for origin in origins:
        entry: dict[str, Any] = {"file": origin.file, "name": origin.name}
        if (made := origin.settings) is not None:
            seed = int(env_seeds(made.seed, 1, origin.env)[0])
            recipe: dict[str, Any] = {"seed": seed, "env": origin.env}
            recipe |= {} if shared else {"settings": made.as_record()}
            # An edited course has no seed of its own, so that no reader takes its parent for it.
            entry |= {"edited_from": recipe, "edits": [*origin.edits]} if origin.edits else recipe
        elif origin.source is not None:
            entry["source"] = origin.source.name
        entries.append(entry | dict(origin.facts))
    record = {
        "version": VERSION,
        "trackgen": __version__,
        "format": format,
        "options": dict(options or {}),
        "settings": shared and shared.as_record(),
        **({"search": dict(search)} if search else {}),
        "count": len(entries),
        "tracks": entries,
    }
    write_atomically(path, json.dumps(record, indent=2).encode() + b"\n")


def load_settings(path: PathLike) -> Settings | None:
    """The settings that a manifest or an npz file records; None if it has none, or several."""
    path = Path(path)
    with blamed_on(path):
        if is_archive(path):
            record = read_about(path).value.get("settings")
        else:
            record = _manifest(path).get("settings")
        return None if record is None else settings_from(record)


def remake(manifest: PathLike, index: int) -> Track | GateSequence:
    """Course `index` of a manifest, generated again as a batch of one."""
    path = Path(manifest)
    with blamed_on(path):
        record = _manifest(path)
        listed = record.get("tracks")
        if not isinstance(listed, list) or not 0 <= index < len(listed):
            raise Fault(f"index must be below its count of {record.get('count')}; got {index}")
        entry = listed[index] if isinstance(listed[index], dict) else {}
        if "edits" in entry:
            raise Fault(f"entry {index} was edited, so no seed gives it: read {entry.get('file')}")
        if "env" not in entry:
            raise Fault(f"entry {index} has no seed, so it cannot be made again")
        settings = settings_from(entry.get("settings", record.get("settings")))
        try:
            return settings.with_values(num_envs=1).build(entry["env"]).result
        except (TypeError, ValueError) as error:
            raise Fault(f"entry {index} cannot be made again: {error}") from None


def _manifest(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(read_bytes(path, 1 << 30))
    except (ValueError, RecursionError) as error:
        raise Fault(f"not valid JSON: {error}") from None
    if not isinstance(record, dict) or record.get("version") not in (1, VERSION):
        raise Fault(
            f"is not a manifest of version 1 or {VERSION}; a later one needs a later TrackGen"
        )
    return record
