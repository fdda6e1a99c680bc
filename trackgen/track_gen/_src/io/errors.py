"""How a file is refused, and the sizes beyond which it is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import MappingProxyType

from track_gen._src.study.settings.entries import SettingsError

LIMITS = MappingProxyType(
    {
        "text_bytes": 32 << 20,
        "document_bytes": 4 << 20,
        "image_bytes": 128 << 20,
        "npz_bytes": 4 << 30,
        "points": 200_000,
        "cones": 20_000,
        "gates": 1_000,
        "poles": 1_000,
        "drones": 1_000,
        "obstacles": 20_000,
        "pixels": 50_000_000,
        "nesting": 32,
        "batch_slots": 100_000_000,
        "metres": 100_000_000,
    }
)
"""The most that is read. `document_bytes` is for YAML and TOML, `metres` for any coordinate."""


class FileError(SettingsError):
    """A track file cannot be read or written. The message names the file, the place and why."""


class Fault(Exception):
    """Raised by code that does not know which file it is working on."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def blamed_on(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise FileError(f"{path}{f', line {fault.line}' if fault.line else ''}: {fault}") from None


def check_limit(what: str, found: int) -> None:
    if found > LIMITS[what]:
        unit = "bytes" if what.endswith("bytes") else what.replace("_", " ")
        raise Fault(f"has {found:,} {unit}, and the limit is {LIMITS[what]:,}")
