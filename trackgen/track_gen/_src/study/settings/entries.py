"""From named values, wherever they were written, to a checked config."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.generate.pipeline.removed_knobs import unknown_knob, without_removed
from track_gen._src.study.settings.limits import LIMITS, PREFIX
from track_gen._src.study.settings.settings import CONFIGS, Config, Settings


class SettingsError(ValueError):
    """A file, preset or option cannot be used. The message says where, and what is allowed."""


class Entry(NamedTuple):
    name: str
    value: object
    origin: str
    """Where a person would go to correct it."""
    stored: bool = False
    """Whether it comes from a file, which an earlier release may have written."""


@contextmanager
def blamed_on(origin: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise SettingsError(f"{origin}: {error}") from None


def parse_value(config: Config, name: str, value: object) -> Any:
    """Check a value for one of `config`'s knobs. Text is read as a person would type it."""
    return _parsed({knob.name: knob for knob in config.knobs()}, name, value)


def build_settings(kind: str, entries: Iterable[Entry], seed: int = 0) -> Settings:
    """Later entries win. They apply together, so their order cannot break a rule between knobs."""
    entries = list(entries)
    latest = {entry.name: entry for entry in entries}
    config = CONFIGS[kind]()
    if chosen := latest.get("generator"):  # first, because a plugin brings knobs of its own
        with blamed_on(chosen.origin):
            config = config.with_values(generator=parse_value(config, "generator", chosen.value))
    knobs = {knob.name: knob for knob in config.knobs()}
    limits = [entry for entry in entries if entry.name not in knobs and _is_limit(entry.name)]
    for entry in limits:
        latest.pop(entry.name, None)
    settings = Settings(_built(kind, config, knobs, latest), seed)
    return settings.with_limits(**dict(_limit(kind, e) for e in limits)) if limits else settings


def _is_limit(name: str) -> bool:
    return name.startswith(PREFIX) or any(name in group.declared() for group in LIMITS.values())


def _limit(kind: str, entry: Entry) -> tuple[str, Any]:
    name, declared = entry.name.removeprefix(PREFIX), dict(LIMITS[kind].declared())
    with blamed_on(entry.origin):
        if name not in declared:
            raise ValueError(unknown_name(name, declared, f"limit on {kind}:"))
        return name, _parsed(declared, name, entry.value)


def _built(kind: str, config: Config, knobs: dict[str, Knob], latest: dict[str, Entry]) -> Config:
    values = {}
    stored = without_removed({n: entry for n, entry in latest.items() if entry.stored}, knobs)
    latest = {n: entry for n, entry in latest.items() if n in stored or not entry.stored}
    for name, value, origin, _ in latest.values():
        with blamed_on(origin):
            for other, other_config in CONFIGS.items():
                if name not in knobs and name in other_config.declared():
                    raise ValueError(f"{name} is a setting of {other}, and these are {kind}")
            values[name] = _parsed(knobs, name, value)
    try:
        return config.with_values(**values)
    except (ValueError, TypeError) as error:
        named = [latest[word] for word in re.findall(r"\w+", str(error)) if word in latest]
        raise SettingsError(f"{named[0].origin}: {error}" if named else str(error)) from None


def _parsed(knobs: dict[str, Knob], name: str, value: object) -> Any:
    if name not in knobs:
        limits = [limit for group in LIMITS.values() for limit in group.declared()]
        raise ValueError(unknown_knob(name, [*knobs, *limits, "seed", "kind", "version"]))
    return knobs[name].parse(value) if isinstance(value, str) else knobs[name].check(value)
