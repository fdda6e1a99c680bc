"""Settings files: TOML that people may edit."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from track_gen._src.core.drafts import draft_in
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.core.venue import Venue
from track_gen._src.generate.pipeline.removed_knobs import REMOVED
from track_gen._src.study.settings.entries import (
    Entry,
    SettingsError,
    blamed_on,
    build_settings,
    parse_value,
)
from track_gen._src.study.settings.limits import LIMITS, PREFIX
from track_gen._src.study.settings.settings import CONFIGS, Settings

_VERSION = 1
_LARGEST_FILE = 1 << 20
_LIMIT_NAMES = {name for group in LIMITS.values() for name in group.declared()}


@dataclass
class Contents:
    """What a file says. `kind` and `seed` are None if it leaves them out."""

    kind: str | None = None
    seed: int | None = None
    entries: list[Entry] = field(default_factory=list)


def load(path: str | os.PathLike[str], **defaults: Any) -> Settings:
    """Read a settings file. `defaults` are knob values for it to override."""
    contents = read(Path(path))
    entries = [Entry(name, value, "load()") for name, value in defaults.items()]
    return build_settings(contents.kind or "tracks", entries + contents.entries, contents.seed or 0)


def dumps(settings: Settings) -> str:
    """The text of a new settings file."""
    document = tomlkit.document()
    document.add(tomlkit.comment("TrackGen settings. A knob that is left out has its default."))
    return _updated(document, settings)


def save(settings: Settings, path: str | os.PathLike[str]) -> None:
    """Write a settings file, whole or not at all. Saving over one keeps its comments."""
    path = Path(path)
    try:
        load(path)
        text = _updated(tomlkit.parse(_text_of(path)), settings)
    except SettingsError:  # there is no such file, or it holds no settings
        text = dumps(settings)
    write_atomically(path, text.encode())


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file's contents in one step, or raise SettingsError and leave it as it was."""
    target = Path(os.path.realpath(path))  # through a link, not over it
    try:
        if target.exists() and not target.is_file():
            raise SettingsError(f"cannot write {path}: it is a folder or a device, not a file")
        with draft_in(target.parent) as hidden:
            draft = hidden / "file"
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


def read(path: Path) -> Contents:
    text = _text_of(path)
    try:
        table = tomlkit.parse(text).unwrap()
    except (TOMLKitError, RecursionError) as error:
        lines, number = text.split("\n"), getattr(error, "line", 0)
        if not 0 < number <= len(lines):
            raise SettingsError(f"{path}: not valid TOML: {error}") from None
        problem = str(error).partition(" at line ")[0]
        raise SettingsError(
            f"{path}, line {number}: not valid TOML ({problem}): {lines[number - 1].strip()!r:.80}."
            ' Write name = 0.5, name = true or name = "text"'
        ) from None

    entries: dict[str, Entry] = {}
    for heading, key, value in _leaves(table):
        name, origin = _name_under(heading, key), _origin(path, text, key)
        if name in entries:
            raise SettingsError(f"{origin}: {name} is set twice")
        entries[name] = Entry(name, value, origin, stored=True)

    contents = Contents()
    if (version := entries.pop("version", None)) and str(version.value) not in ("1", "1.0"):
        raise SettingsError(
            f"{version.origin}: version must be {_VERSION}; got {version.value!r:.80}."
            " A later version needs a later TrackGen"
        )
    if kind := entries.pop("kind", None):
        contents.kind = str(kind.value).strip().lower()
        if contents.kind not in CONFIGS:
            raise SettingsError(f"{kind.origin}: {unknown_name(str(kind.value), CONFIGS, 'kind')}")
    if seed := entries.pop("seed", None):
        with blamed_on(seed.origin):
            contents.seed = parse_seed(seed.value)
    contents.entries = list(entries.values())
    return contents


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise SettingsError(f"{path} is not UTF-8 text, as a TOML file must be") from None
    if len(text) > _LARGEST_FILE:
        raise SettingsError(f"{path} is over 1 MB, too large to be a settings file")
    return text


def _leaves(table: Mapping[str, Any], heading: str = "") -> Iterator[tuple[str, str, Any]]:
    """Knob names are unique, so tables only group them, and any grouping will do."""
    for key, value in table.items():
        if isinstance(value, dict) and not _is_venue(key, value):
            yield from _leaves(value, key)
        else:
            yield heading, key, value


def _name_under(heading: str, key: str) -> str:
    name = _known_spelling(key)
    return PREFIX * (heading.strip().lower() == "limits" and name in _LIMIT_NAMES) + name


def _is_venue(key: str, table: Mapping[str, Any]) -> bool:
    """Whether a table is the value of `venue`, and not just a group of knobs by that name."""
    return _known_spelling(key) == "venue" and bool(table.keys() & {"outline", "keep_out"})


def _known_spelling(key: str) -> str:
    """`Half-Width` can only mean `half_width`."""
    known = ["version", "kind", "seed", *REMOVED, *_LIMIT_NAMES]
    known += [name for config in CONFIGS.values() for name in config.declared()]
    plain = re.sub(r"[-\s]", "_", key.strip()).lower()
    return next((name for name in known if name.lower() == plain), key)


def _origin(path: Path, text: str, key: str) -> str:
    found = re.search(rf"""^[^#\n]*?(?<![\w-]){re.escape(key)}["']?\s*[=\]]""", text, re.MULTILINE)
    return f"{path}, line {text.count(chr(10), 0, found.start()) + 1}" if found else str(path)


def _updated(document: tomlkit.TOMLDocument, settings: Settings) -> str:
    """`document`'s text, with its values changed to those of `settings`."""
    header = {"version": _VERSION, "kind": settings.kind, "seed": settings.seed}
    limits = asdict(settings.limits) if settings.limits else {}
    pending = header | settings.values() | {PREFIX + name: value for name, value in limits.items()}
    knobs = {knob.name: knob for knob in settings.config.knobs()}

    def update(table: Any, heading: str = "") -> None:
        for key, old in list(table.items()):
            name = _name_under(heading, key)
            if name not in knobs and name in limits:
                name = PREFIX + name
            if isinstance(old, dict) and not _is_venue(key, old):
                update(old, key)
            elif name == "venue":
                if not _holds(old, settings.config.venue):
                    del table[key]
                else:
                    pending.pop(name, None)
            elif name not in pending and name not in knobs:
                del table[key]
            else:
                new = _to_toml(pending.pop(name) if name in pending else knobs[name].default)
                if old != new:
                    table[key] = new

    update(document)
    for name in header:
        if name in pending:
            document[name] = pending.pop(name)
    venue = settings.config.venue if pending.pop("venue", None) else None
    for name, value in pending.items():
        heading = "limits" if name.startswith(PREFIX) else "knobs"
        document.setdefault(heading, tomlkit.table())[name.removeprefix(PREFIX)] = _to_toml(value)
    if venue:
        document.setdefault("knobs", tomlkit.table())["venue"] = _venue_table(venue)
    return tomlkit.dumps(document)


def _holds(stored: Any, venue: Venue | None) -> bool:
    return bool(parse_value(CONFIGS["tracks"](), "venue", stored.unwrap()) == venue)


def _venue_table(venue: Venue) -> object:
    table = tomlkit.table()
    table.update(venue.as_record())
    table["keep_out"].multiline(True)
    return table


def _to_toml(value: object) -> object:
    if isinstance(value, Mapping):
        return json.dumps(value)  # as text, because a table would read as a group of knobs
    return "auto" if value is None else list(value) if isinstance(value, tuple) else value
