"""The dictionary that gives semantic classes their numbers."""

import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from track_gen._src.core.knobs import unknown_name
from track_gen._src.scene.models.gltf import open_document, read_model
from track_gen._src.scene.models.model import Model, numbered_names

BUILT_IN = (
    "unknown",
    "ground",
    "road",
    "barrier",
    "left_cone",
    "right_cone",
    "gate",
    "obstacle",
    "vehicle",
)
"""Data sets hold these numbers, so new names go at the end."""


@dataclass(frozen=True)
class Classes:
    """The numbers of the `"classes"` channel. Renderers with equal `names` agree on every one."""

    names: Mapping[int, str] = field(default_factory=lambda: dict(enumerate(BUILT_IN)))
    """Names by number. A list counts from 0. By default the classes of a course."""
    remap: Mapping[str, str] = field(default_factory=dict)
    """For a class that the scene has, the one of `names` to show. `"*"` takes all that are left."""
    geoms: Mapping[str, str] = field(default_factory=dict)
    """By the name of a geom, the one of `names` to show for the whole of it."""

    def __post_init__(self) -> None:
        vars(self)["names"] = numbered_names("names", self.names)
        vars(self)["_numbers"] = {name: number for number, name in self.names.items()}
        for what in "remap", "geoms":
            if not isinstance(given := getattr(self, what), Mapping):
                raise TypeError(f"{what} must be a dictionary of names; got {given!r:.60}")
            for key, name in given.items():
                if not isinstance(name, str) or name not in self.names.values():
                    known = self.names.values()
                    raise ValueError(f"{what}[{key!r}]: {unknown_name(name, known, 'class')}")
            vars(self)[what] = dict(given)

    @classmethod
    def of(cls, *models: Model | str | os.PathLike[str]) -> "Classes":
        """One dictionary for all these models or glTF files, and for the classes of a course.

        Numbers that the models give are kept. A class of a course keeps its own where that is free.
        The remaining names take the numbers after the highest, in alphabetical order.
        """
        read = [
            m if isinstance(m, Model) else read_model(open_document(Path(m).expanduser()), "labels")
            for m in models
        ]
        names = authored_names(read)
        for number, name in enumerate(BUILT_IN):
            if name not in names.values():
                names.setdefault(number, name)
        used = {label for model in read for label in model.labels if label}
        left = sorted(used.union(BUILT_IN).difference(names.values()))
        return cls(names | dict(zip(itertools.count(max(names) + 1), left, strict=False)))

    def number(self, name: str) -> int:
        """What a pixel of that class holds, after remapping."""
        numbers: dict[str, int] = vars(self)["_numbers"]
        shown = self.remap.get(name, name if name in numbers else self.remap.get("*"))
        if shown is None:
            raise ValueError(unknown_name(name, numbers, "class"))
        return numbers[shown]


def authored_names(models: Iterable[Model]) -> dict[int, str]:
    """The models' own dictionaries as one, if they agree."""
    meanings: dict[int | str, tuple[int, str, str]] = {}
    for model in models:
        for number, name in model.classes.items():
            for key in number, name:
                *first, author = meanings.setdefault(key, (number, name, model.name))
                if first != [number, name]:
                    raise ValueError(
                        f"classes conflict: {author} has {first[1]!r:.60} as {first[0]}, and "
                        f"{model.name} has {name!r:.60} as {number}. Choose the numbers with "
                        "classes=Classes(names), which matches the models' classes by name"
                    )
    return {number: name for number, name, _ in meanings.values()}


def classes_from(given: Any) -> Classes:
    """From a `Classes`, the dictionary of its fields as a card stores it, or its `names`."""
    if isinstance(given, Classes):
        return given
    if isinstance(given, Mapping) and given.keys() <= {"names", "remap", "geoms"}:
        return Classes(**given)
    return Classes(given)
