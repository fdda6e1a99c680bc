"""The objects of a glTF file's JSON, whose values are checked as they are asked for."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from track_gen._src.core.files.faults import Fault

_T = TypeVar("_T")
_LARGEST = 1e12


class Entry(NamedTuple):
    """An object, and the way to it from the top of the file. One that is left out is empty."""

    values: dict[str, Any]
    name: str = ""

    def __bool__(self) -> bool:
        return bool(self.values)

    def has(self, key: str) -> bool:
        return self.values.get(key) is not None

    def fault(self, key: str, allowed: str) -> Fault:
        got = reprlib.repr(self.values[key])[:100] if self.has(key) else "nothing"
        return Fault(f"{self._named(key)} must be {allowed}; got {got}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """For making something that checks its own arguments."""
        try:
            yield
        except (TypeError, ValueError) as error:
            raise Fault(f"{self.name}: {error}") from None

    def child(self, key: str) -> "Entry":
        return Entry(self._typed(key, dict, {}, "an object"), self._named(key))

    def extension(self, name: str) -> "Entry":
        return self.child("extensions").child(name)

    def listed(self, key: str) -> list[Any]:
        found: list[Any] = self._typed(key, list, [], "a list")
        return found

    def item(self, key: str, index: int) -> "Entry":
        """An object of a list."""
        place = f"{key}[{index}]"
        return Entry({place: self.listed(key)[index]}, self.name).child(place)

    def items(self, key: str) -> list["Entry"]:
        return [self.item(key, index) for index in range(len(self.listed(key)))]

    def text(self, key: str, default: str | None = None) -> str:
        found: str = self._typed(key, str, default, "text")
        return found

    def whole(self, key: str, default: int | None = None, below: int = 1 << 40) -> int:
        value = self._get(key, default)
        if not _is_whole(value, below):
            raise self.fault(key, f"a whole number, at least 0 and below {below:,}")
        return int(value)

    def wholes(self, key: str, below: int) -> list[int]:
        if not all(_is_whole(value, below) for value in self.listed(key)):
            raise self.fault(key, f"whole numbers, at least 0 and below {below:,}")
        return [int(value) for value in self.listed(key)]

    def number(self, key: str, default: float) -> float:
        if not _is_number(value := self._get(key, default)):
            raise self.fault(key, f"a number within ±{_LARGEST:g}")
        return float(value)

    def numbers(self, key: str, default: tuple[float, ...]) -> Any:
        """As many as `default` has."""
        values = self._typed(key, list, list(default), "a list")
        if len(values) != len(default) or not all(map(_is_number, values)):
            raise self.fault(key, f"{len(default)} numbers within ±{_LARGEST:g}")
        return tuple(map(float, values))

    def choice(self, key: str, meanings: Mapping[Any, _T], default: object = None) -> _T:
        value = self._get(key, default)
        if isinstance(value, list | dict) or value not in meanings:
            raise self.fault(key, f"one of {', '.join(map(repr, meanings))}")
        return meanings[value]

    def _get(self, key: str, default: Any) -> Any:
        return self.values[key] if self.has(key) else default

    def _typed(self, key: str, kind: type, default: Any, allowed: str) -> Any:
        if not isinstance(value := self._get(key, default), kind):
            raise self.fault(key, allowed)
        return value

    def _named(self, key: str) -> str:
        return f"{self.name}.{key:.60}" if self.name else key


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= _LARGEST


def _is_whole(value: Any, below: int) -> bool:
    return _is_number(value) and 0 <= value < below and value == int(value)
