"""How a file is refused, and the sizes beyond which it is."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType

LIMITS = MappingProxyType(
    {
        "text_bytes": 32 << 20,
        "document_bytes": 4 << 20,
        "sweep_bytes": 1 << 30,
        "image_bytes": 128 << 20,
        "npz_bytes": 4 << 30,
        "recording_bytes": 8 << 30,
        "points": 200_000,
        "cones": 20_000,
        "gates": 1_000,
        "poles": 1_000,
        "drones": 1_000,
        "obstacles": 20_000,
        "pixels": 50_000_000,
        "model_bytes": 1 << 30,
        "json_values": 5_000_000,
        "triangles": 20_000_000,
        "instanced_triangles": 1_000_000_000,
        "bytes_of_arrays": 1 << 30,
        "concave_corners": 2_000,
        "parts": 200_000,
        "lights": 1_000,
        "texture_side": 8192,
        "pixels_of_textures": 1 << 28,
        "nesting": 32,
        "batch_slots": 100_000_000,
        "metres": 100_000_000,
    }
)
"""The most that is read from a file, by name.

`document_bytes` is for YAML and TOML, and `metres` is for any coordinate.
"""


class Fault(Exception):
    """Raised by code that does not know which file it is working on."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def faults_as(error: type[Exception], path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns a `Fault` into an `error` that names the file and the line."""
    try:
        yield
    except Fault as fault:
        raise error(f"{path}{f', line {fault.line}' if fault.line else ''}: {fault}") from None


def check_limit(what: str, found: int) -> None:
    """Refuses more than `LIMITS[what]`."""
    if found > LIMITS[what]:
        unit = "bytes" if what.endswith("bytes") else what.replace("_", " ")
        raise Fault(f"has {found:,} {unit}, and the limit is {LIMITS[what]:,}")


def size_of(path: Path) -> int:
    """In bytes. Refuses pipes and devices, which could be read for ever."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise Fault(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    if not stat.S_ISREG(status.st_mode):
        raise Fault("is not a plain file")
    return status.st_size


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The first `most` bytes of a plain file, or all of them."""
    size_of(path)
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise Fault(f"cannot be read: {error.strerror}") from None
