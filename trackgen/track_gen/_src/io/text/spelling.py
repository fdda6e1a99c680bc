"""Numbers and names as they go into text files."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml

from track_gen._src.io.lines import Array

_MANY = 1000  # numbers, from which spelling them together is quicker


class Quoted(str):
    """Text that YAML has between single quotes, for a simulator whose own files do."""


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, _: object) -> bool:
        return True  # not every simulator's parser follows an anchor


_Dumper.add_representer(
    Quoted, lambda _, text: yaml.ScalarNode("tag:yaml.org,2002:str", str(text), style="'")
)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def yaml_bytes(document: Mapping[str, Any]) -> bytes:
    """In the order given, and with each tuple, and each list of numbers, on one line."""
    return bytes(
        yaml.dump(
            document,
            Dumper=_Dumper,
            encoding="utf-8",
            sort_keys=False,
            default_flow_style=None,
            width=1 << 30,
        )
    )


def rounded(values: Array | list[float] | float, decimals: int = 6) -> Any:
    """As Python's own numbers and lists, and with no -0.0."""
    return (np.round(values, decimals) + 0.0).tolist()


def decimals_for(size: float) -> int:
    """Six, or more if that is too few for something so small."""
    return max(6, 4 - math.floor(math.log10(max(size, 1e-12))))


def rows_text(rows: Array, separator: str, decimals: int, before: str = "", after: str = "") -> str:
    """A line for each row of numbers."""
    if (
        rows.size >= _MANY
        and 0 < decimals <= 8
        and np.abs(rows).max() < 1e7
        and rows.dtype == float
    ):
        if "%" not in (around := before + separator + after) and around.isascii():
            return _spelled_at_once(rows, separator, decimals, before, after)
    line = before + separator.join([f"%.{decimals}f"] * rows.shape[1]) + after + "\n"
    return (line * len(rows)) % tuple(rounded(rows.ravel(), decimals))


def _spelled_at_once(rows: Array, separator: str, decimals: int, before: str, after: str) -> str:
    """Each number gets a field of equal width, and what it leaves blank is then dropped."""
    scaled = np.rint(rows * 10.0**decimals).astype(np.int64)
    rest, gap = np.abs(scaled), max(len(separator), len(after) + 1)
    digits = max(len(str(rest.max())), decimals + 1)
    letters = np.zeros((len(before) + digits + 2 + gap, *rows.shape), np.uint8)
    point = len(letters) - gap - decimals - 1
    for place in range(digits):
        higher = rest // 10
        digit = (rest - 10 * higher).astype(np.uint8) + ord("0")
        at = point + decimals - place - (place >= decimals)
        letters[at], rest = digit * (rest > 0) if place > decimals else digit, higher
    letters[len(before)], letters[point] = (scaled < 0) * ord("-"), ord(".")
    for text, first, columns in (
        (before, 0, slice(1)),
        (separator, len(letters) - gap, slice(-1)),
        (after + "\n", len(letters) - gap, slice(-1, None)),
    ):
        for at, letter in enumerate(text.encode(), first):
            letters[at, :, columns] = letter
    return letters.transpose(1, 2, 0).tobytes().translate(None, b"\0").decode()


def listed(values: Array | list[float], separator: str = ", ", decimals: int = 6) -> str:
    """The numbers on one line."""
    return rows_text(np.reshape(values, (1, -1)), separator, decimals)[:-1]


def printable(name: str) -> str:
    """Without what XML cannot hold, or a line of text cannot."""
    return "".join(letter if letter.isprintable() else " " for letter in name).strip() or "track"


def file_stem(name: str) -> str:
    """Turn a course's name into a file's name that stays inside its folder, on any system."""
    return re.sub(r"[^\w.+() -]+", "_", name)[:60].strip(". ") or "track"
