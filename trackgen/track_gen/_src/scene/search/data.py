"""A scene as kernels see it."""

import warp as wp

BOX, SPHERE, PLANE, CAPSULE, CONE, MESH, VOLUME, WALL, ROAD, GROUND = range(10)
"""The kinds of geom. Those before MESH are convex, and those from WALL on are strips."""

MOST_GEOMS = 31
ALL_GEOMS = -1
"""The selection that leaves no geom out."""
FAR = 1.0e18
"""Beyond any scene, yet finite when squared."""


@wp.struct
class Bounds:
    low: wp.vec3
    high: wp.vec3


@wp.struct
class Body:
    """A posed element. `size` has its scale applied; for a mesh or a volume, x is the scale."""

    rotation: wp.mat33
    position: wp.vec3
    size: wp.vec3
    element: int


@wp.struct
class Asset:
    """A mesh, a grid, or a mesh with its grid, in the element's own frame."""

    mesh: wp.uint64
    solid: int
    grid: wp.array3d[float]
    bounds: Bounds
    voxel: float
    padding: float


@wp.struct
class GeomData:
    """Scene `s` has the `count[s]` leaves from `first[s]` on; one entry serves all scenes.

    A leaf is a body, a wall's segment, or the two triangles of road between two cross-sections.
    A strip has two `points` for each cross-section, and its tree bounds the core without the skin.
    The ground has four, as `columns` tells.
    """

    kind: int
    first: wp.array[int]
    count: wp.array[int]
    tree: wp.array[Bounds]
    bodies: wp.array[Body]
    assets: wp.array[Asset]
    points: wp.array[wp.vec3]
    profile: wp.array[wp.vec2]
    """For each scene, how far a strip's skin lies from its core, and a wall's or plane's height."""
    run: wp.array[int]
    """For each scene, how many leaves of one wall come before as many of the other."""
    standing: wp.array[int]
    """Where `run` is 0 the walls have gaps, and this has each leaf's element."""


@wp.struct
class SceneData:
    """The kernel argument for a whole `WarpScene`. It stays valid as geoms are added."""

    geoms: wp.array[GeomData]
    """`[31]`: a row for each geom, in the order of `scene.geoms`. Only the library reads a row."""
    count: wp.array[int]
    """`[1]`: how many rows of `geoms` are in use."""
    num_scenes: int
    """The number of worlds."""
    agents: int
    """If above 1, so many indices in turn are agents in one world. `num_scenes` counts agents."""
    bodies: int
    """Then this geom holds the agents' bodies, and none of them finds its own."""


@wp.func
def world_of(scene: SceneData, index: int) -> int:
    if scene.agents > 1:
        return index // scene.agents
    return index


@wp.func
def own_element(scene: SceneData, index: int, geom: int) -> int:
    """The element of `geom` that is the asker's own body, or -1."""
    if scene.agents > 1 and geom == scene.bodies:
        return index % scene.agents
    return -1


@wp.struct
class Hit:
    """A place on a surface. Where there is none, `geom` is -1 and `distance` infinite."""

    distance: float
    """In metres: a point's signed distance, or how far a cast travels."""
    normal: wp.vec3
    """The unit vector out of the surface, in the world's frame."""
    point: wp.vec3
    """The place on the surface, in metres in the world's frame."""
    geom: int
    """The geom's position in `scene.geoms`."""
    element: int
    """The number of the element within its geom."""
    slope: float
    """The length of the distance's gradient, which differs from 1 only in a grid."""
    slot: int
    """For the library: where in `GeomData.bodies` the body is that a cast met."""
    face: int
    """The triangle that a ray met, if the element is a mesh."""


@wp.func
def no_hit(distance: float) -> Hit:
    hit = Hit()
    hit.distance = distance
    hit.geom = -1
    hit.element = -1
    return hit


@wp.func
def joined(direction: wp.vec3, distance: float) -> wp.vec4:
    """Searches pass a direction and a distance around as one vector."""
    return wp.vec4(direction.x, direction.y, direction.z, distance)


@wp.func
def direction_of(found: wp.vec4) -> wp.vec3:
    return wp.vec3(found.x, found.y, found.z)


@wp.func
def missed() -> wp.vec4:
    return wp.vec4(0.0, 0.0, 0.0, wp.inf)
