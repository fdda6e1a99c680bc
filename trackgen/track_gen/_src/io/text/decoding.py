"""From a path to text, and from text to numbers."""

import codecs
import re
import stat
from pathlib import Path

from track_gen._src.io.errors import LIMITS, Fault, check_limit

_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}((?P=mark)\d{3})*(?P<end>[.,]\d+)?")
_LOOKALIKES = str.maketrans("\u2212\u2013\u00a0\u202f\u2019", "--  '")


def size_of(path: Path) -> int:
    """Refuses pipes and devices, which could be read for ever."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise Fault(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    if not stat.S_ISREG(status.st_mode):
        raise Fault("is not a plain file")
    return status.st_size


def read_bytes(path: Path, most: int) -> bytes:
    size_of(path)
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise Fault(f"cannot be read: {error.strerror}") from None


def read_text(path: Path) -> str:
    """With every kind of line end as a newline."""
    check_limit("text_bytes", size_of(path))
    data = read_bytes(path, LIMITS["text_bytes"])
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("utf-16" if wide else "cp1252", "replace")
    if "\0" in text:
        raise Fault("is not text: save it as UTF-8, or as UTF-16 with a byte-order mark")
    if not text.strip():
        raise Fault("is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def tidy(cell: str) -> str:
    """Without padding, typographic signs or a trailing unit of metres."""
    return cell.translate(_LOOKALIKES).strip().removesuffix("m").rstrip().removeprefix("'")


def to_number(cell: str) -> float | None:
    """A decimal point or comma, and groups of thousands where nothing else can be meant."""
    cell = tidy(cell)
    if len(cell) > 400:
        return None
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if (found := _GROUPED.fullmatch(cell)) and found["mark"] != (found["end"] or "_")[0]:
        return float(cell.replace(found["mark"], "").replace(",", "."))
    return None


def checked(value: float | None, what: str, written: object, line: int | None) -> float:
    if value is None or not abs(value) <= LIMITS["metres"]:
        size = "" if value is None else f" within ±{LIMITS['metres']:.0e}"
        raise Fault(f"{what} must be a number{size}; got {written!r:.60}", line)
    return float(value)


def plain_name(name: str) -> str:
    """`Cones-Left` and `cones_left` are the same name."""
    return re.sub(r"[\W_]+", "", name).lower()
