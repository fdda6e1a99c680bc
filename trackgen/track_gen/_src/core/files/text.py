"""From a path to text, and from text to numbers."""

import math
import re
from pathlib import Path

import charset_normalizer

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit, read_bytes, size_of

_PLAIN = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}((?P=mark)\d{3})*(?P<end>[.,]\d+)?")
_LONGEST_NUMBER = 400
_LOOKALIKES = str.maketrans("\u2212\u2013\u00a0\u202f\u2019", "--  '")


def read_text(path: Path, limit: str = "text_bytes") -> str:
    """UTF-8, UTF-16 or Windows-1252, with every kind of line end as a newline."""
    check_limit(limit, size := size_of(path))
    # With no sample to judge, it takes the first encoding that fits, so UTF-8 is never misread.
    decoded = charset_normalizer.from_bytes(
        read_bytes(path, size),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise Fault("is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def tidy(cell: str) -> str:
    """Without padding, typographic signs or a trailing unit of metres."""
    return cell.translate(_LOOKALIKES).strip().removesuffix("m").rstrip().removeprefix("'")


def to_number(cell: str) -> float | None:
    """A decimal point or comma, and groups of thousands where nothing else can be meant."""
    cell = tidy(cell)
    if len(cell) > _LONGEST_NUMBER:
        return None
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if (found := _GROUPED.fullmatch(cell)) and found["mark"] != (found["end"] or "_")[0]:
        return float(cell.replace(found["mark"], "").replace(",", "."))
    return None


def is_bare(text: str, between: str = "") -> bool:
    """Whether it has only the letters of plain numbers, and those of `between`."""
    return text.isascii() and not text.encode().translate(
        None, f"0123456789.+-eE{between}".encode()
    )


def bare_numbers(cells: list[str]) -> list[float] | None:
    """As `to_number` for each, but quickly. None unless all are as a program writes them."""
    if not is_bare("".join(cells)) or max(map(len, cells), default=0) > _LONGEST_NUMBER:
        return None
    try:
        return list(map(float, cells))
    except ValueError:
        return None


def checked_number(
    value: float | None,
    what: str,
    written: object,
    line: int | None,
    most: float = LIMITS["metres"],
) -> float:
    """Refuses None, NaN and more than `most`, and quotes the value as it was `written`."""
    if value is None or not abs(value) <= most:
        size = f" within ±{most:.0e}" if value and math.isfinite(value) else ""
        raise Fault(f"{what} must be a number{size}; got {written!r:.60}", line)
    return float(value)


def plain_name(name: str) -> str:
    """`Cones-Left` and `cones_left` are the same name."""
    return re.sub(r"[\W_]+", "", name).lower()
