"""What one step of a course returns."""

import copy
import dataclasses
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from typing import Any, Self

import warp as wp

from track_gen._src.runtime.collision.boxes import BoxContact
from track_gen._src.runtime.collision.discs import DiscContact
from track_gen._src.runtime.collision.frames import FrameContact
from track_gen._src.runtime.components.declaration import listed
from track_gen._src.runtime.localize.frame import TrackFrame
from track_gen._src.runtime.progress.events import ProgressEvents

_COMPONENT_OF = {"events": "progress", "contacts": "collision", "frame": "localizer"}


@dataclasses.dataclass
class StepResult:
    """The live results of the components that step, as fields and by name: ``res["progress"]``.

    Each step overwrites them; :meth:`clone` keeps one. A field without its component is None.
    """

    events: ProgressEvents
    """From the component named ``"progress"``."""
    contacts: BoxContact | DiscContact | FrameContact | None
    """From ``"collision"``."""
    frame: TrackFrame | None
    """From ``"localizer"``."""
    valid: wp.array[int] | None = None
    """`[num_envs]`: 1 where the env has a valid course.

    This is the generator's own array: never write to it, and read it before regenerating. Where it
    is 0 the other results may be NaN, so select by it rather than multiply.
    """

    __iter__ = None  # or __getitem__ would make it look like a sequence

    @classmethod
    def _of(cls, entries: Mapping[str, Any], valid: wp.array[int] | None) -> Self:
        fields: list[Any] = [entries.get(name) for name in _COMPONENT_OF.values()]
        result = cls(fields[0], fields[1], fields[2], valid)
        vars(result)["_by_name"] = dict(entries)
        return result

    @property
    def _entries(self) -> dict[str, Any]:
        return vars(self).get("_by_name", {})  # type: ignore[no-any-return]

    def __setattr__(self, field: str, value: object) -> None:
        super().__setattr__(field, value)
        if field in _COMPONENT_OF:
            # A new dict, because a shallow copy shares the old one.
            entries = {**self._entries, _COMPONENT_OF[field]: value}
            if value is None:
                del entries[_COMPONENT_OF[field]]
            vars(self)["_by_name"] = entries

    def __getitem__(self, name: str) -> Any:
        if name not in self._entries:
            raise KeyError(
                f"{name!r} is not a component that steps; those are {listed(self.keys())}"
            )
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def get(self, name: str, default: Any = None) -> Any:
        """That component's result, or `default`."""
        return self._entries.get(name, default)

    def keys(self) -> KeysView[str]:
        """The components' names, in the order in which they step."""
        return self._entries.keys()

    def values(self) -> ValuesView[Any]:
        """Their results."""
        return self._entries.values()

    def items(self) -> ItemsView[str, Any]:
        """Both."""
        return self._entries.items()

    def clone(self) -> Self:
        """A copy in new arrays, which later steps leave alone."""
        entries = {name: _cloned(name, entry) for name, entry in self.items()}
        return self._of(entries, None if self.valid is None else wp.clone(self.valid))


def _cloned(name: str, entry: Any) -> Any:
    if isinstance(entry, wp.array):
        return wp.clone(entry)
    if callable(getattr(entry, "clone", None)):
        return entry.clone()
    if not dataclasses.is_dataclass(entry):
        raise TypeError(
            f"the result of {name!r} must be a wp.array, a dataclass or have clone() to be cloned; "
            f"got {type(entry).__name__}"
        )
    twin = copy.copy(entry)
    for field in dataclasses.fields(entry):
        if isinstance(value := getattr(entry, field.name), wp.array):
            object.__setattr__(twin, field.name, wp.clone(value))
    return twin
