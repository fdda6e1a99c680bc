"""Which thing each pixel shows, and of which class."""

import difflib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import OVERLAY, Eyes, Surface, pixel_of
from track_gen._src.render.classes import BUILT_IN, Classes, authored_names, classes_from
from track_gen._src.render.labels import BACKGROUND
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.agents import AgentBodies
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.models.shapes import Shape, Shown, pieces
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.carried import CarriedObstacles
from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road, Walls

LABELS = ("instances", "classes")
_MOST = 1 << 24
"""Of things in a geom, whose own number takes the top 8 bits of an id."""


class _Kind(NamedTuple):
    labels: tuple[str, ...] = ("unknown",)
    """Of even elements, and of odd ones if they differ."""
    elements: int = 1
    """So many in turn are one thing."""


_KINDS: dict[type, _Kind] = {
    PlaneGeom: _Kind(("ground",)),
    Ground: _Kind(("ground",), 1 << 30),
    Road: _Kind(("road",), 1 << 30),
    Walls: _Kind(("barrier",), 1 << 30),
    Cones: _Kind(("left_cone", "right_cone")),
    Frames: _Kind(("gate",), 4),
    Obstacles: _Kind(("obstacle",)),
    CarriedObstacles: _Kind(("obstacle",)),
    AgentBodies: _Kind(("vehicle",)),
}


class Instance(NamedTuple):
    """What an id of the `"instances"` channel stands for."""

    geom: Geom
    """The geom that it belongs to."""
    element: int | None
    """Its first element in that geom. In the scenes of a `SceneEnv` it is None."""
    name: str
    """The name of a model's part, or else the geom's name and a number, such as `"frames[2]"`."""
    label: str
    """The name of its class, after remapping."""


@wp.struct
class _Row:
    """The things of one geom. Only a geom of meshes has the arrays."""

    elements: int
    classes: wp.vec2i
    which: wp.array[int]
    """The shape of each element."""
    first_things: wp.array[int]
    """By element, or by shape if `dealt`. Empty if the parts of a model are not told apart."""
    dealt: int
    first_faces: wp.array[int]
    """By shape, or -1 for one whose faces are all alike."""
    alike: wp.array[int]
    """By shape: the class, if they are."""
    faces: wp.array[wp.vec2i]
    """The thing within its model, and the class."""


@wp.func
def _labels_of(row: _Row, element: int, face: int) -> wp.vec2i:
    if row.elements == 0:
        return wp.vec2i(0, -1)
    thing = element // row.elements
    if element >= row.which.shape[0]:
        return wp.vec2i(thing, wp.where(element % 2 == 0, row.classes[0], row.classes[1]))
    shape = int(row.which[element])
    own = wp.vec2i(0, row.alike[shape])
    if row.first_faces[shape] >= 0:
        own = row.faces[row.first_faces[shape] + face]
    if row.first_things.shape[0] > 0:
        thing = row.first_things[wp.where(row.dealt != 0, shape, element)] + own[0]
    return wp.vec2i(thing, own[1])


@wp.kernel(enable_backward=False)
def write_things(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    solid: wp.array[_Row],
    overlaid: wp.array[_Row],
    instances: wp.array3d[wp.uint32],
    classes: wp.array3d[wp.uint32],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit = surfaces[view, row, column]
    geom, instance, label = int(hit.geom), int(-1), int(-1)
    if geom >= 0:
        found = wp.vec2i()
        if geom >= OVERLAY:
            found = _labels_of(overlaid[geom - OVERLAY], hit.element, hit.face)
        else:
            found = _labels_of(solid[geom], hit.element, hit.face)
        instance, label = (geom << 24) | (found[0] & 0xFFFFFF), found[1]
    if instances.shape[0] > 0:
        instances[view, row, column] = wp.uint32(instance)
    if classes.shape[0] > 0:
        classes[view, row, column] = wp.uint32(label)


class _Contents(NamedTuple):
    """The things in one shape."""

    names: list[str | None]
    labels: list[str]
    faces: Any
    """The thing of each face, if there are several."""


def _contents(shape: Shape, model: Model | None) -> _Contents:
    """A part with a class of its own is one thing, with the parts below it that have none."""
    if model is None:
        return _Contents([None], ["unknown"], None)
    heads: list[int] = []
    labels = model.labels
    for k, part in enumerate(model.parts):
        heads.append(heads[part.parent] if labels[k] and not part.label else k)
    owners, sizes = zip(*((heads[k], len(m.faces)) for k, _, m in pieces(model)), strict=True)
    things, numbers = np.unique(owners, return_inverse=True)
    return _Contents(
        [model.parts[k].name for k in things],
        [labels[k] or "unknown" for k in things],
        np.repeat(numbers.astype(np.int32), sizes)[shape.kept] if len(things) > 1 else None,
    )


class _Listing:
    """The things of one geom, on the host."""

    def __init__(self, geom: Geom) -> None:
        self.geom, self.shown = geom, geom._shown() or Shown([], np.zeros(0, np.int32))
        self.kind = next((_KINDS[c] for c in type(geom).__mro__ if c in _KINDS), _Kind())
        self.elements = self.shown.links or self.kind.elements
        models = [shape.model("labels") for shape in self.shown.shapes]
        self.dictionaries = [Model((), classes=m.classes, name=m.name) for m in models if m]
        self.contents = list(map(_contents, self.shown.shapes, models))
        self.dealt = isinstance(self.shown.which, wp.array)
        which: Any = self.shown.which
        self.shapes = np.arange(len(models)) if self.dealt else which
        """The shape that each entry of `starts` numbers."""
        counts = np.array([len(each.names) for each in self.contents], int)[self.shapes]
        self.starts = np.cumsum([0, *counts])
        if self.starts[-1] > _MOST:
            raise ValueError(f"{geom!r} may have {_MOST:,} instances; got {self.starts[-1]:,}")

    def number(self, classes: Classes, label: str) -> int:
        if (given := classes.geoms.get(self.geom.name)) is not None:
            return next(number for number, name in classes.names.items() if name == given)
        try:
            return classes.number(label)
        except ValueError as error:
            raise ValueError(
                f"classes: {self.geom!r} has the {str(error).rstrip('?')}. Pass "
                "classes=Classes.of(*models) with the models of all your scenes, or remap it"
            ) from None

    def row(self, classes: Classes | None, device: wp.Device) -> Any:
        def numbers(labels: Iterable[str]) -> Any:
            return np.array([self.number(classes, x) if classes else 0 for x in labels], np.int32)

        if not self.contents:
            own = numbers(self.kind.labels).tolist()
            return filled(_Row, elements=self.elements, classes=wp.vec2i(own[0], own[-1]))
        alike, first_faces, faces, total = [], [], [np.zeros((0, 2), np.int32)], 0
        for _, labels, things in self.contents:
            own = numbers(labels)
            alike.append(own[0])
            first_faces.append(-1 if things is None else total)
            if things is not None:
                faces.append(np.stack([things, own[things]], 1))
                total += len(things)
        tables = {"alike": alike, "first_faces": first_faces}
        tables |= {} if self.shown.links else {"first_things": list(self.starts)}
        which = self.shown.which
        return filled(
            _Row,
            elements=self.elements,
            which=which if self.dealt else wp.array(which, int, device=device),
            dealt=int(self.dealt),
            faces=wp.array(np.concatenate(faces), wp.vec2i, device=device),
            **{name: wp.array(values, int, device=device) for name, values in tables.items()},
        )

    def instance(self, number: int) -> Instance:
        """With its class as the scene has it."""
        geom, element, labels = self.geom, number * self.elements, self.kind.labels
        numbered = f"{geom.name}[{number}]"
        if not self.contents:
            return Instance(geom, element, numbered, labels[element % len(labels)])
        if self.shown.links:
            return Instance(geom, element, numbered, self.contents[self.shapes[element]].labels[0])
        element = int(np.searchsorted(self.starts, number, "right")) - 1
        contents, thing = self.contents[self.shapes[element]], number - self.starts[element]
        given = self.shown.names
        name = given[element % len(given)] if given else contents.names[thing]
        place = None if self.dealt else element
        return Instance(geom, place, name or f"{geom.name}[{element}]", contents.labels[thing])


class _Catalogue:
    """The things of one scene, which it follows. Geoms that are not `seen` need no class."""

    def __init__(self, scene: WarpScene, seen: int) -> None:
        self._scene, self._seen = scene, seen
        self.listings = {g.index: _Listing(g) for g in scene.geoms if seen >> g.index & 1}
        self.faults: dict[int, str] = {}
        """By geom. They wait for the next frame, so that a renderer stops no change to a scene."""

    def rows(self, classes: Classes | None, numbered_by_files: bool) -> Any:
        unused = dict(self.listings)

        def checked_row(geom: Geom, device: wp.Device) -> Any:
            listing = unused.pop(geom.index) if geom.index in unused else _Listing(geom)
            self.listings[geom.index] = listing
            if classes and numbered_by_files:
                so_far = Model((), classes=classes.names, name="the renderer")
                authored_names([so_far, *listing.dictionaries])
            return listing.row(classes, device)

        def row_of(geom: Geom, device: wp.Device) -> Any:
            self.faults.pop(geom.index, None)
            try:
                return checked_row(geom, device) if self._seen >> geom.index & 1 else _Row()
            except ValueError as error:
                self.faults[geom.index] = str(error)
                return _Row()

        return self._scene._table.rows(_Row, row_of)


class Things:
    """What `write_things` needs for a scene and perhaps an overlay, each with its selection."""

    def __init__(self, scenes: list[tuple[WarpScene, int]], given: Any, classify: bool) -> None:
        self._catalogues = [_Catalogue(scene, seen) for scene, seen in scenes]
        self.classes: Classes | None = None
        if given is not None:
            self.classes = classes_from(given)
            known = [geom.name for scene, _ in scenes for geom in scene.geoms]
            for name in self.classes.geoms.keys() - known:
                raise ValueError(f"classes.geoms: {unknown_name(name, known, 'geom')}")
            self._warn_of_typos(self.classes)
        elif classify:
            listings = (each for c in self._catalogues for each in c.listings.values())
            names = authored_names(model for each in listings for model in each.dictionaries)
            self.classes = Classes(names) if names else Classes()
        rows = [each.rows(self.classes, given is None) for each in self._catalogues]
        self.rows = rows[0], rows[-1]
        self.check()

    def check(self) -> None:
        for catalogue in self._catalogues:
            for fault in catalogue.faults.values():
                raise ValueError(fault)

    def _warn_of_typos(self, classes: Classes) -> None:
        """A class that is far from all of this scene's may well be another scene's."""
        listings = (each for c in self._catalogues for each in c.listings.values())
        own = {label for each in listings for held in each.contents for label in held.labels}
        known = sorted(own.union(BUILT_IN, classes.names.values()))
        for name in sorted(classes.remap.keys() - {"*", *known}, key=str):
            if difflib.get_close_matches(str(name).lower(), known, cutoff=0.8):
                warn_caller(f"classes.remap: {unknown_name(name, known, 'class')}", UserWarning)

    def instance(self, value: int, remapped: bool = True) -> Instance | None:
        if (value := int(value) & BACKGROUND) == BACKGROUND:
            return None
        (layer, geom), number = divmod(value >> 24, OVERLAY), value % _MOST
        try:
            listing = self._catalogues[layer].listings[geom]
            found = listing.instance(number)
        except LookupError:
            raise ValueError(f"{value} is the id of no instance in this scene") from None
        if self.classes is None or not remapped:
            return found
        return found._replace(label=self.classes.names[listing.number(self.classes, found.label)])


def things_for(
    scenes: list[tuple[WarpScene, int]], classes: Any, output: list[str]
) -> Things | None:
    """None if no channel needs them."""
    if classes is not None and "classes" not in output:
        raise ValueError(f"classes needs 'classes' in output; got {tuple(output)}")
    wanted = any(name in output for name in LABELS)
    return Things(scenes, classes, "classes" in output) if wanted else None
