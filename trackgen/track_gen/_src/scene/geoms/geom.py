"""What all geoms have in common."""

from typing import Any, ClassVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_room
from track_gen._src.core.structs import filled
from track_gen._src.scene.geoms.tessellation import Solid, Triangles, convex_bodies, merged
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.models.shapes import Shown
from track_gen._src.scene.queries import Queries
from track_gen._src.scene.search.data import (
    BOX,
    CONE,
    FAR,
    GROUND,
    MESH,
    PLANE,
    ROAD,
    WALL,
    Body,
    Bounds,
    GeomData,
)
from track_gen._src.scene.search.tree import MOST_LEAVES, set_leaf
from track_gen._src.scene.table import GeomTable

# Of one element, with its two boxes of the tree. A body also has the pose that it came from.
_STRIP_BYTES, _BODY_BYTES = {WALL: 64, ROAD: 72, GROUND: 96}, 200
_STRIP_POINTS = {WALL: 1, ROAD: 2, GROUND: 4}


@wp.func
def place_body(geom: GeomData, row: int, leaf: int, body: Body) -> None:
    """Store a body, and its box in the tree."""
    geom.bodies[geom.first[row] + leaf] = body
    size = body.size
    centre, half, rounded = wp.vec3(), wp.vec3(), float(0.0)
    if geom.kind == BOX:
        half = size
    elif geom.kind == PLANE:
        rounded = FAR
    elif geom.kind == CONE:
        centre, half = wp.vec3(0.0, 0.0, 0.5 * size.z), wp.vec3(size.x, size.x, 0.5 * size.z)
    elif geom.kind >= MESH:
        asset = geom.assets[body.element]
        own = asset.bounds
        centre, half = (own.high + own.low) * (0.5 * size.x), (own.high - own.low) * (0.5 * size.x)
    else:
        half, rounded = wp.vec3(0.0, 0.0, size.z), size.x
    turn = body.rotation
    reach = wp.vec3(rounded)
    for axis in range(3):
        reach[axis] += wp.dot(wp.abs(turn[axis]), half)
    middle = body.position + turn @ centre
    set_leaf(geom, row, leaf, middle - reach, middle + reach)


class Geom(Queries):
    """Elements of one kind, shared out among the scenes of a `WarpScene`.

    Attributes:
        name: For `scene[name]` and the `geoms` option of queries.
        index: Its position in `scene.geoms`, by which results name it.
    """

    _kind: ClassVar[int]
    _data: GeomData
    _stands_for: "Geom | None" = None
    """In an overlay: the geom of the scene that it is drawn in place of."""
    _before_use: "Geom | None" = None
    """Once an environment has it: what it was, for the next one to copy."""
    _labelled_as = 0, 0, 0
    """In an overlay, unless all 0: a geom's id, the elements of one thing, and how many things."""
    _jumps = False
    """Whether its elements appear at each new pose, and so leave no streak."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"name must be a non-empty string; got {name!r:.60}")
        self.name, self.index = name, -1
        self._table: GeomTable | None = None

    def triangles(self, scene_index: int = 0) -> Triangles:
        """A mesh of its elements in one scene, for drawing. Round shapes are approximated.

        Returns `[n, 3]` vertices, in metres in the world's frame, and `[m, 3]` faces.
        """
        self._check_scene(scene_index)
        return merged(self._solids(scene_index))

    def models(self, scene_index: int = 0) -> list[tuple[Model, NDArray[np.float32]]]:
        """The model of each of its meshes in one scene, with a `[4, 4]` transform to the world.

        Elements of one mesh give the same `Model` each time. One without materials is plain
        white, and a geom that has no meshes gives none.
        """
        self._check_scene(scene_index)
        if (shown := self._shown()) is None:
            return []
        bodies = self._bodies(scene_index)
        which = shown.which.numpy() if isinstance(shown.which, wp.array) else shown.which
        poses = np.tile(np.eye(4, dtype=np.float32), (len(bodies), 1, 1))
        poses[:, :3, :3] = bodies["rotation"] * bodies["size"][:, :1, None]
        poses[:, :3, 3] = bodies["position"]
        models = (shown.shapes[number].drawn for number in which[bodies["element"]])
        return list(zip(models, poses, strict=True))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _check_scene(self, scene_index: int) -> None:
        table, _ = self._target()
        if not 0 <= scene_index < table.num_scenes:
            last = table.num_scenes - 1
            raise ValueError(f"scene_index must be from 0 to {last}; got {scene_index}")

    def _solids(self, scene_index: int) -> list[Solid]:
        """Its elements in one scene, as closed meshes."""
        bodies = self._bodies(scene_index)
        return [convex_bodies(self._kind, bodies["position"], bodies["rotation"], bodies["size"])]

    def _shown(self) -> Shown | None:
        """The meshes of its elements, for their looks and labels."""
        return None

    def _bodies(self, scene_index: int) -> Any:
        """The `Body` records of one scene, on the host."""
        row = min(scene_index, len(self._data.count) - 1)
        first, count = int(self._data.first.numpy()[row]), int(self._data.count.numpy()[row])
        first = first if count else 0  # Warp has no empty slices
        return self._data.bodies[first : first + max(count, 1)].numpy()[:count]

    def _allocate(self, num_scenes: int, device: wp.Device) -> GeomData:
        """Make and fill the device arrays."""
        raise NotImplementedError

    def _check_room(self, leaves: int, device: wp.Device) -> None:
        if leaves > MOST_LEAVES:
            raise ValueError(f"{self!r} can hold {MOST_LEAVES:,} elements in all; got {leaves:,}")
        each = _STRIP_BYTES.get(self._kind, _BODY_BYTES)
        check_room(f"{self!r}, with a capacity of {leaves:,},", leaves, each * leaves, device)

    def _new_data(self, rows: int, leaves: int, device: wp.Device, **arrays: Any) -> GeomData:
        self._check_room(leaves, device)
        # Slots that no element reaches are never touched, and on the CPU cost no memory.
        if self._kind >= WALL:
            arrays["points"] = wp.empty(leaves * _STRIP_POINTS[self._kind], wp.vec3, device)
            arrays["standing"] = wp.empty(leaves if self._kind == WALL else 0, int, device)
            arrays["run"] = wp.ones(rows, int, device)
            arrays["profile"] = wp.zeros(rows, wp.vec2, device)
        else:
            arrays["bodies"] = wp.empty(leaves, Body, device)
        data: GeomData = filled(
            GeomData,
            kind=self._kind,
            first=wp.zeros(rows, int, device),
            count=wp.zeros(rows, int, device),
            tree=wp.empty(2 * leaves, Bounds, device),
            **arrays,
        )
        self._data = data
        return data

    def _target(self) -> tuple[GeomTable, int]:
        if self._table is None:
            raise RuntimeError(f"{self!r} is in no scene yet: pass it to WarpScene.add() first")
        return self._table, 1 << self.index
