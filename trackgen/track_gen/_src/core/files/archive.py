"""Zip archives of `.npy` arrays, as `np.load` reads them. Nothing in them is run as code."""

import math
import shutil
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from track_gen._src.core.files.faults import Fault, check_limit, read_bytes

_DAMAGE = (
    *(OSError, ValueError, TypeError, KeyError, AttributeError, EOFError, OverflowError),
    *(RuntimeError, MemoryError, SyntaxError, tokenize.TokenError, zlib.error),
)


class Spool(NamedTuple):
    """An array that is gathered in a file, so that it need not fit in memory."""

    file: IO[bytes]
    dtype: np.dtype[Any]
    element: tuple[int, ...]
    """The shape of one row."""

    def append(self, rows: Any) -> None:
        self.file.write(np.asarray(rows, self.dtype).tobytes())

    def save(self, target: IO[bytes]) -> None:
        """As `np.save` would."""
        rows = self.file.tell() // (self.dtype.itemsize * math.prod(self.element))
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": (rows, *self.element)}
        np.lib.format.write_array_header_1_0(target, header)
        self.file.seek(0)
        shutil.copyfileobj(self.file, target, 1 << 20)


Member = str | NDArray[Any] | Spool


def write_archive(
    target: Path | IO[bytes], members: Mapping[str, Member], compressed: Container[str]
) -> None:
    """Text is stored under its name, and an array under its name and `.npy`."""
    with zipfile.ZipFile(target, "w", compresslevel=1) as archive:
        for name, member in members.items():
            archive.compression = zipfile.ZIP_DEFLATED if name in compressed else zipfile.ZIP_STORED
            if isinstance(member, str):
                archive.writestr(name, member)
                continue
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                if isinstance(member, Spool):
                    member.save(file)
                    member.file.close()  # so that the disk need not hold everything twice
                else:
                    np.save(file, member, allow_pickle=False)


def is_archive(path: Path) -> bool:
    """Whether the file starts as a zip archive does, even if the rest is missing."""
    return read_bytes(path, 4) == b"PK\x03\x04"


@contextmanager
def open_archive(
    path: Path, limit: str, counts: Callable[[zipfile.ZipInfo], bool] = bool
) -> Iterator[Mapping[str, Any]]:
    """Its arrays by name, read when they are asked for, and any other member as bytes.

    The members that it `counts` may unpack to `LIMITS[limit]`. Whatever goes wrong with its
    contents inside the block is a `Fault` that says that it is damaged.
    """
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip is not None
            check_limit(
                limit, sum(entry.file_size for entry in filter(counts, archive.zip.infolist()))
            )
            yield archive
    except zipfile.BadZipFile:
        raise Fault("is cut short or damaged: copy or save it again") from None
    except _DAMAGE as error:
        what = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Fault(f"is damaged: {what or type(error).__name__:.200}") from None


def check_version(found: object, known: int) -> None:
    """Refuses a header's version unless it is from 1 to the latest that is `known`."""
    if found not in range(1, known + 1):
        read = f"1 to {known}" if known > 1 else "1"
        raise Fault(f"has version {found!r:.20}, and this TrackGen reads {read}: upgrade it")


def check_array(name: str, values: NDArray[Any], shape: tuple[int, ...], kind: str) -> None:
    """`kind` is NumPy's: "i" for integers, "f" for real numbers or "U" for text."""
    if values.shape != shape or values.dtype.kind != kind:
        what = {"i": "integers", "f": "real numbers", "U": "text"}[kind]
        raise Fault(
            f"is damaged: {name} must be {what} of shape {list(shape)}; got {list(values.shape)}"
        )
