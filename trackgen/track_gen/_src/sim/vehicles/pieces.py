"""The bodies of a scene as convex pieces, in the world's frame."""

import warp as wp

from track_gen._src.scene.search.data import BOX, CONE, Body
from track_gen._src.sim.vehicles.separation import CONE as CONE_SHAPE
from track_gen._src.sim.vehicles.separation import SLAB, TRIANGLE, Convex


@wp.func
def convex_of(kind: int, body: Body) -> Convex:
    """A box, a sphere, a capsule or a cone."""
    piece, size = Convex(), wp.vec3(body.size)
    piece.shape = SLAB
    if kind == CONE:
        piece.shape = CONE_SHAPE
        size = wp.vec3(body.size.x, body.size.x, body.size.z)
    elif kind != BOX:  # a sphere is a capsule of no height
        piece.skin = body.size.x
        size = wp.vec3(0.0, 0.0, body.size.z)
    piece.origin = body.position
    piece.spans = wp.diag(size) @ wp.transpose(body.rotation)
    return piece


@wp.func
def triangle_of(mesh: wp.uint64, face: int, body: Body) -> Convex:
    piece, to_world = Convex(), wp.transpose(body.rotation) * body.size.x
    corner = wp.mesh_get_point(mesh, 3 * face)
    second = wp.mesh_get_point(mesh, 3 * face + 1) - corner
    third = wp.mesh_get_point(mesh, 3 * face + 2) - corner
    piece.shape = TRIANGLE
    piece.origin = body.position + corner @ to_world
    piece.spans = wp.matrix_from_rows(second, third, third - second) @ to_world
    return piece
