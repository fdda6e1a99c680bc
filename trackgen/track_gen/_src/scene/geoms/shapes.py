"""The geoms that have a closed form. `PosedGeom` describes their common arguments."""

import warp as wp

from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.scene.inputs import ArrayLike, Column
from track_gen._src.scene.search.data import BOX, CAPSULE, CONE, PLANE, SPHERE


class BoxGeom(PosedGeom):
    """Boxes about their origins, with `[n, 3]` `half_extents` in metres."""

    _kind = BOX
    _sizes = (Column("half_extents", wp.vec3, (3,)),)

    def __init__(
        self,
        half_extents: ArrayLike,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "box",
    ) -> None:
        sizes = {"half_extents": half_extents}
        super().__init__(sizes, scene_offsets, poses, scales, capacity, name)


class SphereGeom(PosedGeom):
    """Balls about their origins, with `[n]` `radii` in metres."""

    _kind = SPHERE
    _sizes = (Column("radii"),)

    def __init__(
        self,
        radii: ArrayLike,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "sphere",
    ) -> None:
        sizes = {"radii": radii}
        super().__init__(sizes, scene_offsets, poses, scales, capacity, name)


class PlaneGeom(PosedGeom):
    """Half-spaces, each solid below its own z = 0. With no arguments, level ground."""

    _kind = PLANE

    def __init__(
        self,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "plane",
    ) -> None:
        super().__init__({}, scene_offsets, poses, scales, capacity, name)


class CapsuleGeom(PosedGeom):
    """Capsules along their own z axes, with `[n]` `radii` and `half_heights` in metres.

    Each is all that lies within its radius of the axis from `-half_height` to `half_height`.
    """

    _kind = CAPSULE
    _sizes = (Column("radii"), Column("half_heights", may_be_zero=True))

    def __init__(
        self,
        radii: ArrayLike,
        half_heights: ArrayLike,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "capsule",
    ) -> None:
        sizes = {"radii": radii, "half_heights": half_heights}
        super().__init__(sizes, scene_offsets, poses, scales, capacity, name)


class ConeGeom(PosedGeom):
    """Cones that stand on their own z = 0, with `[n]` base `radii` and `heights` in metres."""

    _kind = CONE
    _sizes = (Column("radii"), Column("heights"))

    def __init__(
        self,
        radii: ArrayLike,
        heights: ArrayLike,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "cone",
    ) -> None:
        sizes = {"radii": radii, "heights": heights}
        super().__init__(sizes, scene_offsets, poses, scales, capacity, name)
