"""A model on the host: named parts, their meshes and materials, and lights."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.inputs import on_host, require
from track_gen._src.scene.models.textures import Texture

Floats = npt.NDArray[np.floating[Any]]
Triple = tuple[float, float, float]
LIGHT_KINDS = ("point", "spot", "directional")
_LARGEST = 1e12


def _triple(name: str, given: Any, low: float = 0.0, high: float = _LARGEST) -> Triple:
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != 3:
        raise ValueError(f"{name} must be three numbers; got {given!r:.60}")
    a, b, c = (float(Knob(name=name, low=low, high=high).check(value)) for value in given)
    return a, b, c


def _require_type(name: str, given: object, kind: type, optional: bool = False) -> None:
    if not isinstance(given, kind) and not (optional and given is None):
        raise TypeError(f"{name} must be a {kind.__name__}; got {given!r:.60}")


def _tuple_of(name: str, given: Any, kind: type) -> tuple[Any, ...]:
    entries = tuple(given) if isinstance(given, Iterable) else (given,)
    for entry in entries:
        _require_type(f"each of {name}", entry, kind)
    return entries


def numbered_names(name: str, given: Any) -> dict[int, str]:
    """A dictionary of classes, from a list of names or from names by number, as JSON has them."""
    if not isinstance(given, Mapping | list | tuple):
        raise TypeError(f"{name} must be a list of names, or names by number; got {given!r:.60}")
    numbers: dict[str, int] = {}
    names: dict[int, str] = {}
    for key, word in given.items() if isinstance(given, Mapping) else enumerate(given):
        if not re.fullmatch(r"[0-9]{1,10}", str(key)) or int(key) >= 2**31:
            raise ValueError(f"{name} must have numbers from 0 to {2**31 - 1}; got {key!r:.60}")
        if not isinstance(word, str) or not word.strip():
            raise ValueError(f"{name}[{key}] must be a name; got {word!r:.60}")
        number, word = int(key), word.strip()
        if numbers.setdefault(word, number) != number or names.setdefault(number, word) != word:
            raise ValueError(
                f"{name} must have each name and number once; got {word!r:.60} as {key}"
            )
    return dict(sorted(names.items()))


@dataclass(frozen=True)
class Material:
    """A matte, opaque surface. As in glTF, colours are linear light, and textures are sRGB."""

    color: Triple = (1.0, 1.0, 1.0)
    """The share of red, green and blue light that it reflects, each from 0 to 1."""
    texture: Texture | None = None
    """Multiplies `color`."""
    emission: Triple = (0.0, 0.0, 0.0)
    """Light that it shows even in the dark, where 1 is white. It lights nothing else."""
    emission_texture: Texture | None = None
    """Multiplies `emission`."""
    unlit: bool = False
    """Whether its colour shows as it is, whatever the light. Scans are often made so."""

    def __post_init__(self) -> None:
        _require_type("texture", self.texture, Texture, optional=True)
        _require_type("emission_texture", self.emission_texture, Texture, optional=True)
        vars(self).update(
            color=_triple("color", self.color, high=1.0),
            emission=_triple("emission", self.emission),
            unlit=Knob(name="unlit", kind="bool").check(self.unlit),
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles of one material. Parts that hold the same `Mesh` are instances of it."""

    vertices: Floats
    """`[n, 3]`, in metres in the part's frame."""
    faces: npt.NDArray[np.int32]
    """`[m, 3]` indices of vertices, anticlockwise as seen from outside."""
    material: Material = field(default_factory=Material)
    """By default it is white."""
    uv: Floats | None = None
    """`[n, 2]` places in the material's textures, from the top left."""
    colors: Floats | None = None
    """`[n, 3]` linear colours, which multiply the material's."""
    normals: Floats | None = None
    """`[n, 3]` directions in the part's frame, for smooth shading. Without them, faces are flat."""
    emission_uv: Floats | None = None
    """`[n, 2]` places in the emission texture, if they differ from `uv`."""

    def __post_init__(self) -> None:
        _require_type("material", self.material, Material)
        arrays = {"vertices": 3, "uv": 2, "colors": 3, "normals": 3, "emission_uv": 2}
        for name, width in arrays.items():
            if name == "vertices" or getattr(self, name) is not None:
                values = vars(self)[name] = on_host(name, getattr(self, name), (width,))
                require(name, values, np.abs(values) < _LARGEST, "finite")
                if len(values) != len(self.vertices):
                    raise ValueError(
                        f"{name} must have a row for each of {len(self.vertices):,} vertices; "
                        f"got {len(values):,}"
                    )
        if self.colors is not None:
            require("colors", self.colors, (self.colors >= 0) & (self.colors <= 1), "from 0 to 1")
        faces = vars(self)["faces"] = on_host("faces", self.faces, (3,), np.int32)
        known = (faces >= 0) & (faces < len(self.vertices))
        require("faces", faces, known, f"vertex indices from 0 to {len(self.vertices) - 1}")
        glows = self.material.emission_texture and self.emission_uv is None
        if self.uv is None and (self.material.texture or glows):
            raise ValueError("a mesh whose material has a texture needs uv")


@dataclass(frozen=True, eq=False)
class Part:
    """A named thing in a model. In a glTF file, it is a node."""

    name: str
    """It need not be unique."""
    meshes: tuple[Mesh, ...] = ()
    """One for each of its materials. A part with none is only a frame."""
    transform: Floats = field(default_factory=lambda: np.eye(4))
    """`[4, 4]`, from its frame to the model's, not its parent's. It may stretch and mirror."""
    parent: int = -1
    """The position of an earlier part that it belongs to, or -1."""
    label: str | None = None
    """The name of its semantic class. With None, it has its parent's."""

    def __post_init__(self) -> None:
        _require_type("name", self.name, str)
        _require_type("label", self.label, str, optional=True)
        matrix = np.array(self.transform, float)
        sound = matrix.shape == (4, 4) and (np.abs(matrix) < _LARGEST).all()
        if not sound or np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
            raise ValueError(
                f"the transform of {self.name!r:.60} must be a finite 4 x 4 matrix whose last row "
                f"is (0, 0, 0, 1); got {matrix.tolist()!r:.120}"
            )
        vars(self).update(meshes=_tuple_of("meshes", self.meshes, Mesh), transform=matrix)


@dataclass(frozen=True)
class Light:
    """A lamp, as glTF's `KHR_lights_punctual` has it."""

    kind: str = "point"
    """`"point"`, `"spot"` or `"directional"`."""
    position: Triple = (0.0, 0.0, 0.0)
    """In metres in the model's frame."""
    direction: Triple = (0.0, 0.0, -1.0)
    """The way in which a spot or directional light shines, in the model's frame."""
    color: Triple = (1.0, 1.0, 1.0)
    """Linear, each from 0 to 1."""
    intensity: float = 1.0
    """In candela, or for a directional light in lux."""
    range: float = math.inf
    """The distance in metres at which it has faded to nothing."""
    cone: tuple[float, float] = (0.0, math.pi / 4)
    """The angles from a spot's axis, in radians, at which it starts to fade and has faded."""

    def __post_init__(self) -> None:
        direction = np.array(_triple("direction", self.direction, -_LARGEST))
        if not direction.any():
            raise ValueError("direction must not be zero")
        if np.shape(self.cone) != (2,):
            raise ValueError(f"cone must be two angles; got {self.cone!r:.60}")
        outer = Knob(name="the outer angle of cone", low=0, high=math.pi).check(self.cone[1])
        inner = Knob(name="the inner angle of cone", low=0, high=outer).check(self.cone[0])
        if self.range != math.inf:
            Knob(name="range", low=0, low_excluded=True).check(self.range)
        vars(self).update(
            kind=check_choice("kind", self.kind, *LIGHT_KINDS),
            position=_triple("position", self.position, -_LARGEST),
            direction=tuple((direction / np.linalg.norm(direction)).tolist()),
            color=_triple("color", self.color, high=1.0),
            intensity=Knob(name="intensity", low=0).check(self.intensity),
            cone=(inner, outer),
        )


@dataclass(frozen=True)
class Environment:
    """The light round a model that is a whole scene. It takes the place of the sky."""

    ambient: Triple
    """Linear light that reaches every surface."""
    background: Triple
    """Linear light where a ray meets nothing."""

    def __post_init__(self) -> None:
        vars(self).update({name: _triple(name, value) for name, value in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Model:
    """Parts and lights in one frame, in metres with z up. `MeshGeom` puts it in a scene."""

    parts: tuple[Part, ...]
    """Each comes after its parent."""
    lights: tuple[Light, ...] = ()
    """They move with the model."""
    environment: Environment | None = None
    """The ambient light and background that the model asks for."""
    classes: Mapping[int, str] = field(default_factory=dict)
    """The numbers that its author gave to its classes, if any."""
    name: str = "model"
    """For messages. From a file, it is the file's name without its ending."""

    def __post_init__(self) -> None:
        _require_type("environment", self.environment, Environment, optional=True)
        vars(self).update(
            parts=_tuple_of("parts", self.parts, Part),
            lights=_tuple_of("lights", self.lights, Light),
            classes=numbered_names("classes", self.classes),
        )
        for index, part in enumerate(self.parts):
            if not (isinstance(part.parent, int | np.integer) and -1 <= part.parent < index):
                raise ValueError(
                    f"the parent of {part.name!r:.60} must be -1 or an earlier part, "
                    f"below {index}; got {part.parent!r:.60}"
                )

    def index(self, name: str) -> int:
        """The position of the first part of that name."""
        names = [part.name for part in self.parts]
        if name not in names:
            raise ValueError(f"{self.name}: {unknown_name(name, names, 'part')}")
        return names.index(name)

    @property
    def labels(self) -> list[str | None]:
        """The class of each part: its own, or that of the nearest part above it that has one."""
        labels: list[str | None] = []
        for part in self.parts:
            labels.append(part.label or (labels[part.parent] if part.parent >= 0 else None))
        return labels

    def subset(self, parts: Iterable[int], frame: npt.ArrayLike | None = None) -> "Model":
        """A model of the parts at these positions alone, with their classes and no lights.

        `frame` is the `[4, 4]` transform from the new model's frame to this one's.
        """
        into = np.linalg.inv(np.eye(4) if frame is None else np.asarray(frame, float))
        places, labels = {old: new for new, old in enumerate(sorted(set(parts)))}, self.labels
        kept = []
        for old in places:
            part, parent = self.parts[old], self.parts[old].parent
            moved, label = into @ part.transform, part.label if parent in places else labels[old]
            kept.append(Part(part.name, part.meshes, moved, places.get(parent, -1), label))
        return replace(self, parts=tuple(kept), lights=(), environment=None)

    def __repr__(self) -> str:
        faces = sum(len(mesh.faces) for part in self.parts for mesh in part.meshes)
        counts = f"{len(self.parts):,} parts, {faces:,} triangles, {len(self.lights):,} lights"
        return f"<Model {self.name!r}: {counts}>"
