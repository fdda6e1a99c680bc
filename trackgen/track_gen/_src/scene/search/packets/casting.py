"""A CPU's way to cast many rays: `set_ray` for each lane, `cast_packet`, and then `hit_in`.

It finds what `cast_ray` finds, up to rounding, and is fastest when the rays run close together.
The search is the C++ beside this file. A GPU has a thread for each ray, and never runs it.
"""

from importlib.resources import files
from typing import Any

import warp as wp

from track_gen._src.scene.search import data, ties
from track_gen._src.scene.search.columns import TRIANGLES
from track_gen._src.scene.search.data import (
    FAR,
    VOLUME,
    Bounds,
    GeomData,
    Hit,
    SceneData,
    direction_of,
    missed,
    no_hit,
    own_element,
    world_of,
)
from track_gen._src.scene.search.fields import cast_at_grid, mesh_distance
from track_gen._src.scene.search.tree import distance_to_bounds, passage, reciprocal, search_by

LANES = 16
Floats: Any = wp.types.vector(LANES, float)
_Ints: Any = wp.types.vector(LANES, int)
_Vectors: Any = wp.types.matrix((3, LANES), float)


@wp.struct
class Packet:
    """Rays and their hits. A lane that is not set meets nothing. search.h mirrors this."""

    origin: _Vectors
    direction: _Vectors
    distance: Floats
    """Until a ray has a hit, its limit."""
    normal: _Vectors
    geom: _Ints
    element: _Ints
    slot: _Ints
    face: _Ints


def _search_source() -> str:
    """A snippet is a function's body, so the files' functions become members of a local struct."""
    kinds = "BOX", "PLANE", "CONE", "MESH", "VOLUME", "WALL", "ROAD", "GROUND"
    counts = {"LANES": LANES, "TRIANGLES": TRIANGLES} | {k: getattr(data, k) for k in kinds}
    lags = (f"{k} = {getattr(ties, k):e}f" for k in ("ROAD_END_LAG", "THING_LAG", "GROUND_LAG"))
    parts = "lanes.h", "shapes.h", "walk.h", "meshes.h", "search.h"
    members = "".join((files(__package__) / part).read_text("utf-8") for part in parts)
    return f"""
#if defined(__CUDA_ARCH__)
    __trap();
    return 0;
#else
    enum {{ {", ".join(f"{name} = {count}" for name, count in counts.items())} }};
    static constexpr float FAR = {FAR}f, NEVER = __builtin_inff(), {", ".join(lags)};
    using Scene = decltype(scene);
    using Geom = __typeof__(*scene.geoms.data);
#pragma clang diagnostic ignored "-Wpsabi"  // no vector is passed to other code
    struct Native {{
{members}
    }};
    static_assert(sizeof(packet) == sizeof(Native::Packet));
    return Native::cast(scene, world, own, geoms, first_id, ranked, &packet);
#endif
"""


@wp.func_native(_search_source())
def _search(  # type: ignore[empty-body]
    scene: SceneData,
    world: int,
    own: int,
    geoms: int,
    first_id: int,
    ranked: bool,
    packet: wp.ref[Packet],
) -> int: ...


# These are native because Warp copies a whole member to reach one of its lanes.
@wp.func_native("""
    for (int axis = 0; axis < 3; ++axis) {
        packet.origin.data[axis][lane] = origin[axis];
        packet.direction.data[axis][lane] = direction[axis];
    }
    packet.distance[lane] = limit;
    packet.geom[lane] = -1;
""")
def set_ray(
    packet: wp.ref[Packet], lane: int, origin: wp.vec3, direction: wp.vec3, limit: float
) -> None: ...


@wp.func_native("""
    for (int axis = 0; axis < 3; ++axis) {
        origin[axis] = packet.origin.data[axis][lane];
        direction[axis] = packet.direction.data[axis][lane];
        hit.normal[axis] = packet.normal.data[axis][lane];
    }
    hit.distance = packet.distance[lane];
    hit.geom = packet.geom[lane];
    hit.element = packet.element[lane];
    hit.slot = packet.slot[lane];
    hit.face = packet.face[lane];
""")
def _read(
    packet: wp.ref[Packet],
    lane: int,
    origin: wp.ref[wp.vec3],
    direction: wp.ref[wp.vec3],
    hit: wp.ref[Hit],
) -> None: ...


@wp.func_native("""
    for (int axis = 0; axis < 3; ++axis) packet.normal.data[axis][lane] = hit.normal[axis];
    packet.distance[lane] = hit.distance;
    packet.geom[lane] = hit.geom;
    packet.element[lane] = hit.element;
    packet.slot[lane] = hit.slot;
    packet.face[lane] = hit.face;
""")
def _write(packet: wp.ref[Packet], lane: int, hit: Hit) -> None: ...


@wp.struct
class _Ray:
    origin: wp.vec3
    direction: wp.vec3
    inverse: wp.vec3
    geom: int
    own: int


@wp.func
def _bound(ray: _Ray, bounds: Bounds) -> float:
    span = passage(bounds, ray.origin, ray.inverse, 0.0)
    return wp.where(span.x <= span.y, span.x, wp.inf)


@wp.func
def _visit_field(ray: _Ray, geom: GeomData, row: int, leaf: int, best: Hit) -> Hit:
    """What packets leave to single rays: a march through a grid, or a start inside a mesh."""
    body = geom.bodies[geom.first[row] + leaf]
    asset, scale = geom.assets[int(body.element)], body.size.x
    x, found = ((ray.origin - body.position) @ body.rotation) / scale, missed()
    if geom.kind == VOLUME:
        found = cast_at_grid(asset, x, ray.direction @ body.rotation, 0.0, best.distance / scale)
    elif asset.solid != 0 and distance_to_bounds(asset.bounds, x) == 0.0:
        found = mesh_distance(asset, x, FAR)
        found.w = wp.where(found.w < 0.0, 0.0, wp.inf)
    if body.element == ray.own or not found.w * scale < best.distance:
        return best
    hit = no_hit(found.w * scale)
    hit.normal = body.rotation @ direction_of(found)
    hit.geom = ray.geom
    hit.element = body.element
    hit.slot = geom.first[row] + leaf
    hit.face = wp.where(best.slot == hit.slot and best.geom == ray.geom, best.face, 0)
    return hit


_search_fields = search_by(_bound, _visit_field)


@wp.func
def cast_packet(
    scene: SceneData, index: int, geoms: int, first_id: int, ranked: bool, packet: wp.ref[Packet]
) -> None:
    """Keep the hits that are nearer than those so far. Geom `g` is reported as `first_id + g`.

    If `ranked`, surfaces that coincide have the winner that `cast_ranked` gives them.
    """
    if index < 0 or index >= scene.num_scenes:
        return
    world = world_of(scene, index)
    own = own_element(scene, index, scene.bodies)
    unsure = _search(scene, world, own, geoms, first_id, ranked, packet)
    for g in range(wp.where(unsure != 0, scene.count[0], 0)):
        for lane in range(wp.where((unsure >> g) & 1 == 1, LANES, 0)):
            ray, origin, direction, hit = _Ray(), wp.vec3(), wp.vec3(), Hit()
            _read(packet, lane, origin, direction, hit)
            ray.origin = origin
            ray.direction = direction
            ray.inverse = reciprocal(direction)
            ray.geom = first_id + g
            ray.own = own_element(scene, index, g)
            if hit.distance > 0.0:
                _write(packet, lane, _search_fields(ray, scene.geoms[g], world, hit))


@wp.func
def hit_in(packet: wp.ref[Packet], lane: int) -> Hit:
    """As `cast_ray` gives it."""
    origin, direction, hit = wp.vec3(), wp.vec3(), Hit()
    _read(packet, lane, origin, direction, hit)
    if hit.geom < 0:
        return no_hit(wp.inf)
    hit.point = origin + direction * hit.distance
    hit.slope = 1.0
    return hit
