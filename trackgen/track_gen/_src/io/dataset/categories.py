"""Which things of a data set are annotated, whatever its classes are called."""

from contextlib import suppress
from typing import Any

from track_gen._src.core.knobs import unknown_name
from track_gen._src.render.classes import BUILT_IN, Classes
from track_gen._src.scene.models.model import Model

CORNERS = ("top_left", "top_right", "bottom_right", "bottom_left")
_STUFF = ("ground", "road", "barrier")


class Categories:
    """A thing is annotated if both its own class and the one that it is shown as are counted.

    What has no class counts if it is given one by name, or if nothing else could be annotated.
    """

    def __init__(self, classes: Classes, model: Model | None, has_courses: bool) -> None:
        labels = {label for label in (model.labels if model else ()) if label}
        own = labels.union(BUILT_IN)
        known = sorted(own.union(classes.names.values(), model.classes.values() if model else ()))
        for name in classes.remap.keys() - {"*", *known}:
            raise ValueError(f"remap: {unknown_name(name, known, 'class')}")
        self._classes, self._uncounted = classes, set(_STUFF)
        is_named = "unknown" in classes.remap or "model" in classes.geoms
        if (has_courses or labels) and not is_named:
            self._uncounted.add("unknown")
        counted = self._shown(own - self._uncounted) | set(classes.geoms.values())
        self._no_category = self._uncounted | (self._shown(self._uncounted) - counted)
        gates = classes.geoms.get("frames")
        self._with_corners = {gates} if gates else self._shown({"gate"})

    def counts(self, own: str, number: int) -> bool:
        """Whether a thing of the class `own`, whose pixels hold `number`, is annotated."""
        return own not in self._uncounted and self._classes.names[number] not in self._no_category

    def has_corners(self, number: int) -> bool:
        return self._classes.names[number] in self._with_corners

    def records(self) -> list[dict[str, Any]]:
        """As COCO lists them."""
        ring = {"keypoints": list(CORNERS), "skeleton": [[1, 2], [2, 3], [3, 4], [4, 1]]}
        return [
            {"id": number, "name": name, "supercategory": name}
            | (ring if self.has_corners(number) else {})
            for number, name in sorted(self._classes.names.items())
            if name not in self._no_category
        ]

    def _shown(self, labels: set[str]) -> set[str]:
        names = set()
        for label in labels:
            with suppress(ValueError):  # the renderer objects, if a scene has that class
                names.add(self._classes.names[self._classes.number(label)])
        return names
