"""What the passes of a frame hand to each other."""

import warp as wp

from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import GeomData, SceneData

OVERLAY = 32
"""The id of the overlay's first geom. The scene's geoms have their own indices."""


@wp.struct
class Sight:
    """What there is to see: selections from a scene, and from an overlay that is not solid."""

    scene: SceneData
    geoms: int
    overlay: SceneData
    overlaid: int
    """0 if there is no overlay."""
    limit: float
    """The greatest depth."""


@wp.struct
class Eyes:
    """For each view, a pose and an index into the scene. A camera looks along x, with z up."""

    positions: wp.array[wp.vec3]
    orientations: wp.array[wp.quat]
    scenes: wp.array[int]
    rays: wp.array2d[wp.vec3]
    """`[height, width]`: unit vectors in the camera's axes, the same for all views."""
    fisheye: int
    """If not 0, rays may point backwards, and depth is measured along them."""


@wp.struct
class Surface:
    """What a ray met. For a miss, `geom` is -1 and `distance` infinite."""

    distance: float
    normal: wp.vec3
    """Facing the ray."""
    geom: int
    element: int
    slot: int
    face: int


@wp.func
def pixel_of(eyes: Eyes, item: int) -> tuple[int, int, int]:
    """The view, row and column of a pass that has an item for each pixel."""
    height, width = eyes.rays.shape[0], eyes.rays.shape[1]
    line = item // width
    return line // height, line % height, item % width


@wp.func
def direction_at(eyes: Eyes, view: int, row: int, column: int) -> wp.vec3:
    return wp.quat_rotate(eyes.orientations[view], eyes.rays[row, column])


@wp.func
def depth_per_metre(eyes: Eyes, row: int, column: int) -> float:
    return wp.where(eyes.fisheye != 0, 1.0, eyes.rays[row, column].x)


def geoms_by_id(scene: WarpScene, overlay: WarpScene | None) -> dict[int, Geom]:
    overlaid = {OVERLAY + geom.index: geom for geom in overlay.geoms} if overlay else {}
    return {geom.index: geom for geom in scene.geoms} | overlaid


@wp.func
def geom_of(sight: Sight, geom: int) -> GeomData:
    if geom >= OVERLAY:
        return sight.overlay.geoms[geom - OVERLAY]
    return sight.scene.geoms[geom]
