"""Numbers and names as they go into text files."""

import math
import re

import numpy as np

from track_gen._src.io.lines import Array


def decimals_for(size: float) -> int:
    """Six, or more if that is too few for something so small."""
    return max(6, 4 - math.floor(math.log10(max(size, 1e-12))))


def rows_text(rows: Array, separator: str, decimals: int, before: str = "", after: str = "") -> str:
    """A line for each row. There is never an exponent, which YAML 1.1 would take for text."""
    line = before + separator.join([f"%.{decimals}f"] * rows.shape[1]) + after + "\n"
    return (line * len(rows)) % tuple((rows.round(decimals) + 0.0).ravel().tolist())


def listed(values: Array | list[float], separator: str = ", ", decimals: int = 6) -> str:
    return rows_text(np.reshape(values, (1, -1)), separator, decimals)[:-1]


def printable(name: str) -> str:
    """Without what XML cannot hold, or a line of text cannot."""
    return "".join(letter if letter.isprintable() else " " for letter in name).strip() or "track"


def file_stem(name: str) -> str:
    """A name that stays inside its folder, on any system."""
    return re.sub(r"[^\w.+() -]+", "_", name)[:60].strip(". ") or "track"
