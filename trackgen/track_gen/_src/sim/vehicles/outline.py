"""When a car's body, a box that slides and turns in its own plane, could next meet a solid."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.geometry.planar import plan
from track_gen._src.scene.search.columns import column_count, column_of
from track_gen._src.scene.search.data import (
    GROUND,
    MESH,
    PLANE,
    ROAD,
    VOLUME,
    WALL,
    Asset,
    Body,
    Bounds,
    GeomData,
    Hit,
    SceneData,
    direction_of,
    no_hit,
    world_of,
)
from track_gen._src.scene.search.fields import grid_distance
from track_gen._src.scene.search.questions import next_surface
from track_gen._src.scene.search.tree import search_by, wall_segment
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.pieces import convex_of, triangle_of
from track_gen._src.sim.vehicles.separation import (
    SLAB,
    TRIANGLE,
    Convex,
    level_separation,
    separation,
)

# As shares of the body's width. Edges are rounded by more than the body may sink into a solid,
# so that its core stays apart from the solid, and the normal between them is well defined.
ROUNDING, OVERLAP, _GROUND_CLEARANCE, _TOLERANCE = 0.015, 0.01, 0.01, 1.0e-4
_LINES_ACROSS, _LINES_UP = 17, 3
_GRID_TRUST = 0.7  # outside its nodes, a grid overstates distances by up to the inverse of this


@wp.struct
class Outline:
    centre: wp.vec3
    axes: wp.mat33
    """From its own to the world's."""
    half: wp.vec3
    velocity: wp.vec2
    """In its own axes."""
    yaw_rate: float
    geom: int
    """The one that is being searched, and that one's skin."""
    skin: float


@wp.func
def outline_of(car: Values[CarParams], position: wp.vec3, axes: wp.mat33) -> Outline:
    """At rest. It reaches from just off the ground to half its width above the centre of mass."""
    outline, floor = Outline(), _GROUND_CLEARANCE * car.width
    outline.half = 0.5 * wp.vec3(car.length, car.width, car.mass_height + 0.5 * car.width - floor)
    outline.centre = position + axes @ wp.vec3(0.0, 0.0, floor + outline.half.z)
    outline.axes = axes
    return outline


@wp.func
def _swing(outline: Outline) -> float:
    """The most that its turning adds to the speed of any point."""
    return wp.abs(outline.yaw_rate) * wp.length(plan(outline.half))


@wp.func
def _closing(outline: Outline, normal: wp.vec3) -> float:
    return _swing(outline) * wp.length(plan(normal)) - wp.dot(outline.velocity, plan(normal))


@wp.func
def _time_to(outline: Outline, gap: float, closing: float) -> float:
    if gap < 0.0:
        return gap
    return wp.where(closing > 0.0, (gap + 2.0 * OVERLAP * outline.half.y) / closing, wp.inf)


@wp.func
def _earlier(outline: Outline, near: Hit, closing: float, so_far: Hit) -> Hit:
    found = near
    found.distance = _time_to(outline, near.distance, closing)
    found.geom = outline.geom
    if found.distance < so_far.distance:
        return found
    return so_far


@wp.func
def _bound(outline: Outline, bounds: Bounds) -> float:
    offset = (0.5 * (bounds.low + bounds.high) - outline.centre) @ outline.axes
    reach, time = 0.5 * (bounds.high - bounds.low), float(0.0)
    own = wp.transpose(outline.axes)
    for k in range(3):
        gap = wp.abs(offset[k]) - wp.dot(wp.abs(own[k]), reach) - outline.half[k] - outline.skin
        if gap > 0.0:
            normal = wp.vec3()
            normal[k] = -wp.sign(offset[k])
            closing = _closing(outline, normal)
            time = wp.max(time, wp.where(closing > 0.0, gap / closing, wp.inf))
    return time


@wp.func
def _meet(
    outline: Outline, shape: int, origin: wp.vec3, spans: wp.mat33, skin: float, so_far: Hit
) -> Hit:
    """With a :class:`Convex`, which is given in the world's axes."""
    solid, width = Convex(), 2.0 * outline.half.y
    rounding = wp.min(ROUNDING * width, wp.min(outline.half))
    solid.shape = shape
    solid.origin = (origin - outline.centre) @ outline.axes
    solid.spans = spans @ outline.axes
    solid.skin = skin + rounding
    core = outline.half - wp.vec3(rounding)
    near = level_separation(core, solid)
    soonest = _time_to(outline, near.distance, _closing(outline, near.normal))
    if soonest >= wp.max(so_far.distance, 0.0):
        return so_far
    near = separation(core, solid, near, _TOLERANCE * width)
    near.point = near.point - near.normal * rounding
    return _earlier(outline, near, _closing(outline, near.normal), so_far)


@wp.func
def _meet_plane(outline: Outline, origin: wp.vec3, up: wp.vec3, so_far: Hit) -> Hit:
    near = Hit()
    near.normal = up @ outline.axes
    for k in range(3):
        near.point[k] = -wp.sign(near.normal[k]) * outline.half[k]
    near.distance = wp.dot(outline.centre - origin, up) + wp.dot(near.point, near.normal)
    return _earlier(outline, near, _closing(outline, near.normal), so_far)


@wp.func
def _meet_mesh(outline: Outline, asset: Asset, body: Body, so_far: Hit) -> Hit:
    best, scale = so_far, body.size.x
    travel = wp.length(outline.velocity) * wp.max(so_far.distance, 0.0)
    reach = wp.vec3((wp.length(outline.half) + travel) / scale)
    middle = (outline.centre - body.position) @ body.rotation / scale
    for face in wp.mesh_query_aabb(asset.mesh, middle - reach, middle + reach):
        piece = triangle_of(asset.mesh, face, body)
        best = _meet(outline, TRIANGLE, piece.origin, piece.spans, 0.0, best)
    return best


@wp.func
def _sampled(outline: Outline, asset: Asset, body: Body, point: wp.vec3) -> Hit:
    near = Hit()
    within = (outline.centre - body.position + outline.axes @ point) @ body.rotation
    found = grid_distance(asset, within / body.size.x)
    near.distance = found.w * body.size.x
    near.normal = wp.normalize((body.rotation @ direction_of(found)) @ outline.axes)
    near.point = point
    return near


@wp.func
def _meet_volume(outline: Outline, asset: Asset, body: Body, so_far: Hit) -> Hit:
    """A grid has no faces: march through it along lines from the tail to the nose, and then down
    its slope from the nearest place, for a corner that comes in between them."""
    near, half, line = no_hit(wp.inf), outline.half, int(0)
    while line < _LINES_ACROSS * _LINES_UP:
        aside = 2.0 * float(line % _LINES_ACROSS) / float(_LINES_ACROSS - 1) - 1.0
        above = 2.0 * float(line // _LINES_ACROSS) / float(_LINES_UP - 1) - 1.0
        point = wp.cw_mul(half, wp.vec3(-1.0, aside, above))
        while True:
            here = _sampled(outline, asset, body, point)
            near = wp.where(here.distance < near.distance, here, near)
            if not point.x < half.x:
                break
            point.x = wp.min(point.x + wp.max(here.distance - near.distance, half.x / 16.0), half.x)
        line += 1
    while True:
        onward = near.point - near.normal * (wp.max(near.distance, 0.0) + OVERLAP * half.y)
        lower = _sampled(outline, asset, body, wp.min(wp.max(onward, -half), half))
        if not lower.distance < near.distance - _TOLERANCE * half.y:
            break
        near = lower
    closing = (wp.length(outline.velocity) + _swing(outline)) / _GRID_TRUST
    return _earlier(outline, near, closing, so_far)


@wp.func
def _piece_of(
    geom: GeomData, row: int, leaf: int, k: int, strip_skin: float
) -> tuple[int, wp.vec3, wp.mat33, float]:
    """The shape, origin, spans and skin of a leaf's convex piece `k`."""
    slot = geom.first[row] + leaf
    if geom.kind == WALL:
        corner = geom.first[row] + wall_segment(geom, row, leaf)
        along = 0.5 * (geom.points[corner + 2] - geom.points[corner])
        up = wp.vec3(0.0, 0.0, 0.5 * geom.profile[row].y)
        spans = wp.matrix_from_rows(along, up, wp.vec3())
        return int(SLAB), geom.points[corner] + along + up, spans, strip_skin
    if geom.kind == ROAD:
        corner = 2 * slot + k
        start = wp.vec3(geom.points[corner])
        across, along = geom.points[corner + 1] - start, geom.points[corner + 2] - start
        return int(TRIANGLE), start, wp.matrix_from_rows(across, along, along - across), strip_skin
    if geom.kind == GROUND:
        start, top = column_of(geom, row, leaf, k)
        return int(TRIANGLE), start, wp.matrix_from_rows(top.a, top.b, top.b - top.a), 0.0
    piece = convex_of(geom.kind, geom.bodies[slot])
    return int(piece.shape), wp.vec3(piece.origin), wp.mat33(piece.spans), float(piece.skin)


@wp.func
def _visit(outline: Outline, geom: GeomData, row: int, leaf: int, so_far: Hit) -> Hit:
    best, kind = so_far, int(geom.kind)
    if kind == GROUND and leaf == 0:
        level = wp.vec3(0.0, 0.0, geom.profile[row].y)
        return _meet_plane(outline, level, wp.vec3(0.0, 0.0, 1.0), best)
    if kind == PLANE or kind == MESH or kind == VOLUME:  # noqa: SIM109
        body = geom.bodies[geom.first[row] + leaf]
        if kind == MESH:
            return _meet_mesh(outline, geom.assets[body.element], body, best)
        if kind == VOLUME:
            return _meet_volume(outline, geom.assets[body.element], body, best)
        return _meet_plane(outline, body.position, body.rotation @ wp.vec3(0.0, 0.0, 1.0), best)
    # One call for all shapes, as each call compiles to a copy.
    for k in range(wp.where(kind == GROUND, column_count(leaf), wp.where(kind == ROAD, 2, 1))):
        shape, origin, spans, skin = _piece_of(geom, row, leaf, k, outline.skin)
        best = _meet(outline, shape, origin, spans, skin, best)
    return best


_search = search_by(_bound, _visit)


@wp.func
def next_touch(scene: SceneData, e: int, geoms: int, moving: Outline, time: float) -> Hit:
    """The solid that it could be first to sink into within `time`, if any.

    `distance` is how long it can safely move; or if negative, the gap to the solid that it
    overlaps most. `point` and `normal` are in the outline's axes.
    """
    outline, best, world = moving, no_hit(time), world_of(scene, e)
    if wp.isfinite(outline.centre) and wp.isfinite(outline.velocity * outline.yaw_rate):
        for g in range(scene.count[0]):
            if (geoms >> g) & 1 == 1:
                outline.geom = g
                outline.skin = 0.0
                if scene.geoms[g].kind >= WALL:
                    outline.skin = scene.geoms[g].profile[world].x
                best = _search(outline, scene.geoms[g], world, best)
    return best


@wp.func
def around_centre(scene: SceneData, e: int, geoms: int, outline: Outline, reach: float) -> Hit:
    """The solid nearest its centre, and a distance within `reach` that is sure to be free.

    Only this tells if it lies wholly inside a mesh.
    """
    nearest = next_surface(scene, e, outline.centre, reach, geoms, True, no_hit(-wp.inf))
    trust = float(1.0)
    for g in range(scene.count[0]):
        trust = wp.where(scene.geoms[g].kind == VOLUME, _GRID_TRUST, trust)
    nearest.distance = trust * wp.min(nearest.distance, reach)
    return nearest
