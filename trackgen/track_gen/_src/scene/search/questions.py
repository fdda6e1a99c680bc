"""The questions that a kernel can put to a scene.

Each takes the scene's `index`, a `limit` on the distance (`wp.inf` for none), and `geoms`, the
selection from `WarpScene.select` or `ALL_GEOMS`.
"""

import warp as wp

from track_gen._src.scene.search.columns import (
    column_count,
    column_element,
    column_of,
    ray_at_column,
)
from track_gen._src.scene.search.convex import (
    Piece,
    cast_at_piece,
    cast_at_wall,
    piece_distance,
    piece_of,
)
from track_gen._src.scene.search.data import (
    FAR,
    GROUND,
    MESH,
    ROAD,
    VOLUME,
    WALL,
    Bounds,
    GeomData,
    Hit,
    SceneData,
    direction_of,
    joined,
    missed,
    no_hit,
    own_element,
    world_of,
)
from track_gen._src.scene.search.fields import (
    cascade_distance,
    cast_at_grid,
    grid_distance,
    mesh_distance,
    ray_at_mesh,
    sphere_at_mesh,
)
from track_gen._src.scene.search.tree import (
    distance_to_bounds,
    passage,
    reciprocal,
    search_by,
    wall_segment,
)


@wp.struct
class _Point:
    position: wp.vec3
    geom: int
    own: int
    skin: float
    exact: bool
    previous: Hit
    """Only what comes after this, by distance and then by geom and element, is wanted."""


@wp.struct
class _Cast:
    origin: wp.vec3
    direction: wp.vec3
    inverse: wp.vec3
    radius: float
    geom: int
    own: int
    skin: float


@wp.func
def _strip_piece(geom: GeomData, row: int, corner: int) -> Piece:
    """The wall segment, or the road's triangle, that starts at `points[corner]`."""
    profile = geom.profile[row]
    along = geom.points[corner + 2] - geom.points[corner]
    if geom.kind == WALL:
        return piece_of(WALL, along, wp.vec3(0.0, 0.0, profile.y), profile.x)
    return piece_of(ROAD, along, geom.points[corner + 1] - geom.points[corner], profile.x)


@wp.func
def _skin(geom: GeomData, scene: int) -> float:
    """How far a geom's surface may lie outside its tree's boxes."""
    if geom.kind >= WALL:
        return 1.00001 * geom.profile[scene].x
    return 0.0


@wp.func
def _found(geom: int, element: int, found: wp.vec4) -> Hit:
    hit = Hit()
    hit.distance = found.w
    hit.normal = direction_of(found)
    hit.geom = geom
    hit.element = element
    return hit


@wp.func
def _precedes(a: Hit, b: Hit) -> bool:
    if a.distance != b.distance:
        return a.distance < b.distance
    return a.geom < b.geom or (a.geom == b.geom and a.element < b.element)


@wp.func
def _nearer(probe: _Point, element: int, found: wp.vec4, best: Hit) -> Hit:
    hit = _found(probe.geom, element, found)
    if _precedes(hit, best) and _precedes(probe.previous, hit):
        return hit
    return best


@wp.func
def _point_bound(probe: _Point, bounds: Bounds) -> float:
    return distance_to_bounds(bounds, probe.position) - probe.skin


@wp.func
def _point_visit(probe: _Point, geom: GeomData, row: int, leaf: int, so_far: Hit) -> Hit:
    best, slot = so_far, geom.first[row] + leaf
    if geom.kind == WALL:
        element = wall_segment(geom, row, leaf)
        corner = geom.first[row] + element
        x = probe.position - geom.points[corner]
        return _nearer(probe, element, piece_distance(_strip_piece(geom, row, corner), x), best)
    if geom.kind == ROAD:
        for side in range(2):
            x = probe.position - geom.points[2 * slot + side]
            found = piece_distance(_strip_piece(geom, row, 2 * slot + side), x)
            best = _nearer(probe, 2 * leaf + side, found, best)
        return best
    if geom.kind == GROUND:
        for k in range(column_count(leaf)):
            start, piece = column_of(geom, row, leaf, k)
            found = piece_distance(piece, probe.position - start)
            best = _nearer(probe, column_element(leaf, k), found, best)
        return best
    body = geom.bodies[slot]
    if body.element == probe.own:
        return best
    x = (probe.position - body.position) @ body.rotation
    found = missed()
    if geom.kind < MESH:
        found = piece_distance(piece_of(geom.kind, body.size, wp.vec3(), 0.0), x)
    else:
        asset, scale = geom.assets[body.element], body.size.x
        limit = wp.max(best.distance, 0.0) / scale
        if geom.kind == VOLUME:
            found = grid_distance(asset, x / scale)
        elif probe.exact:
            found = mesh_distance(asset, x / scale, limit)
        else:
            found = cascade_distance(asset, x / scale, limit)
        found = joined(direction_of(found), found.w * scale)
    return _nearer(probe, body.element, joined(body.rotation @ direction_of(found), found.w), best)


@wp.func
def _cast_bound(cast: _Cast, bounds: Bounds) -> float:
    span = passage(bounds, cast.origin, cast.inverse, cast.radius + cast.skin)
    return wp.where(span.x <= span.y, span.x, wp.inf)


@wp.func
def _cast_at_strip(cast: _Cast, geom: GeomData, row: int, leaf: int, so_far: Hit) -> Hit:
    best = so_far
    if geom.kind == WALL:
        element = wall_segment(geom, row, leaf)
        corner = geom.first[row] + element
        piece, x = _strip_piece(geom, row, corner), cast.origin - geom.points[corner]
        found = cast_at_wall(piece, x, cast.direction, cast.radius, best.distance)
        if found.w < best.distance:
            return _found(cast.geom, element, found)
        return best
    for side in range(2):
        corner = 2 * (geom.first[row] + leaf) + side
        piece, x = _strip_piece(geom, row, corner), cast.origin - geom.points[corner]
        found = cast_at_piece(piece, x, cast.direction, cast.radius, best.distance)
        if found.w < best.distance:
            best = _found(cast.geom, 2 * leaf + side, found)
    return best


@wp.func
def _cast_at_ground(cast: _Cast, geom: GeomData, row: int, leaf: int, so_far: Hit) -> Hit:
    best = so_far
    for k in range(column_count(leaf)):
        start, piece = column_of(geom, row, leaf, k)
        x, found = cast.origin - start, missed()
        if leaf > 0 and cast.radius == 0.0:
            found = ray_at_column(piece, x, cast.direction, best.distance)
        else:
            found = cast_at_piece(piece, x, cast.direction, cast.radius, best.distance)
        if found.w < best.distance:
            best = _found(cast.geom, column_element(leaf, k), found)
    return best


@wp.func
def _cast_at_body(cast: _Cast, geom: GeomData, row: int, leaf: int, best: Hit) -> Hit:
    body = geom.bodies[geom.first[row] + leaf]
    if body.element == cast.own:
        return best
    x, direction = (cast.origin - body.position) @ body.rotation, cast.direction @ body.rotation
    found, face = missed(), int(0)
    if geom.kind < MESH:
        piece = piece_of(geom.kind, body.size, wp.vec3(), 0.0)
        found = cast_at_piece(piece, x, direction, cast.radius, best.distance)
    else:
        asset, scale = geom.assets[body.element], body.size.x
        radius, limit = cast.radius / scale, best.distance / scale
        if geom.kind == VOLUME:
            found = cast_at_grid(asset, x / scale, direction, radius, limit)
        elif radius == 0.0:
            found, face = ray_at_mesh(asset, x / scale, direction, limit)
        else:
            found = sphere_at_mesh(asset, x / scale, direction, radius, limit)
        found = joined(direction_of(found), found.w * scale)
    if found.w < best.distance:
        hit = _found(cast.geom, body.element, joined(body.rotation @ direction_of(found), found.w))
        hit.slot = geom.first[row] + leaf
        hit.face = face
        return hit
    return best


_search_point = search_by(_point_bound, _point_visit)
_search_strips = search_by(_cast_bound, _cast_at_strip)
_search_ground = search_by(_cast_bound, _cast_at_ground)
_search_bodies = search_by(_cast_bound, _cast_at_body)


@wp.func
def _geoms_in(scene: SceneData, index: int, point: wp.vec3, limit: float) -> int:
    """None for a question that makes no sense."""
    sound = index >= 0 and index < scene.num_scenes and wp.length_sq(point) < FAR * FAR
    return wp.where(sound and not wp.isnan(limit), scene.count[0], 0)


@wp.func
def next_surface(
    scene: SceneData,
    index: int,
    point: wp.vec3,
    limit: float,
    geoms: int,
    exact: bool,
    previous: Hit,
) -> Hit:
    """The nearest element after `previous`. With `exact`, no mesh answers from its grid."""
    probe = _Point()
    probe.position = point
    probe.exact = exact
    probe.previous = previous
    best, world = no_hit(wp.min(limit, FAR)), world_of(scene, index)
    for g in range(_geoms_in(scene, index, point, limit)):
        if (geoms >> g) & 1 == 1:
            probe.geom = g
            probe.own = own_element(scene, index, g)
            probe.skin = _skin(scene.geoms[g], world)
            best = _search_point(probe, scene.geoms[g], world, best)
    if best.geom < 0:
        return no_hit(wp.inf)
    best.slope = wp.length(best.normal)
    best.normal = wp.where(best.slope > 1.0e-12, best.normal / best.slope, wp.vec3(0.0, 0.0, 1.0))
    best.point = point - best.normal * best.distance
    return best


@wp.func
def closest_surface(scene: SceneData, index: int, point: wp.vec3, limit: float, geoms: int) -> Hit:
    """The signed distance from `point`, the outward normal, and the closest point."""
    return next_surface(scene, index, point, limit, geoms, False, no_hit(-wp.inf))


@wp.func
def cast_sphere(
    scene: SceneData,
    index: int,
    origin: wp.vec3,
    direction: wp.vec3,
    radius: float,
    limit: float,
    geoms: int,
) -> Hit:
    """How far a sphere can travel along a unit `direction`, and what it then touches.

    What it overlaps at the start stops it at once, unless it is moving out of that.
    """
    cast = _Cast()
    cast.origin = origin
    cast.direction = direction
    cast.inverse = reciprocal(direction)
    cast.radius = radius
    best, world = no_hit(wp.min(limit, FAR)), world_of(scene, index)
    if wp.length_sq(direction) > 0.0:
        for g in range(_geoms_in(scene, index, origin, limit)):
            if (geoms >> g) & 1 == 1:
                cast.geom = g
                cast.own = own_element(scene, index, g)
                cast.skin = _skin(scene.geoms[g], world)
                if scene.geoms[g].kind == GROUND:
                    best = _search_ground(cast, scene.geoms[g], world, best)
                elif scene.geoms[g].kind >= WALL:
                    best = _search_strips(cast, scene.geoms[g], world, best)
                else:
                    best = _search_bodies(cast, scene.geoms[g], world, best)
    if best.geom < 0:
        return no_hit(wp.inf)
    best.point = origin + direction * best.distance - best.normal * radius
    best.slope = 1.0
    return best


@wp.func
def cast_ray(
    scene: SceneData, index: int, origin: wp.vec3, direction: wp.vec3, limit: float, geoms: int
) -> Hit:
    """The first surface along a unit `direction`. From inside a solid, the distance is 0."""
    return cast_sphere(scene, index, origin, direction, 0.0, limit, geoms)
