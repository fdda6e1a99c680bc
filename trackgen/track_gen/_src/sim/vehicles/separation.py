"""How far a box about the origin is from a convex solid: a few likely axes, and then GJK."""

import warp as wp

from track_gen._src.scene.search.data import Hit

SLAB, TRIANGLE, CONE = range(3)
_MOST_ROUNDS = 24


@wp.struct
class Convex:
    """Grown by `skin`. A slab reaches to either side of its origin by each row of `spans`; a
    triangle has the first two as edges; a cone has them as radii, and the third as its axis."""

    shape: int
    origin: wp.vec3
    spans: wp.mat33
    skin: float


@wp.func
def _signs(v: wp.vec3) -> wp.vec3:
    return wp.vec3(wp.sign(v.x), wp.sign(v.y), wp.sign(v.z))


@wp.func
def _furthest(solid: Convex, direction: wp.vec3) -> wp.vec3:
    reach = solid.spans @ direction
    weights = _signs(reach)
    if solid.shape == TRIANGLE:
        weights = wp.where(reach.x > reach.y, wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
        weights = wp.where(wp.dot(weights, reach) > 0.0, weights, wp.vec3())
    elif solid.shape == CONE:
        weights = wp.normalize(wp.vec3(reach.x, reach.y, 0.0))
        weights = wp.where(wp.dot(weights, reach) > reach.z, weights, wp.vec3(0.0, 0.0, 1.0))
    return solid.origin + weights @ solid.spans


@wp.func
def _wider(half: wp.vec3, solid: Convex, normal: wp.vec3, so_far: Hit) -> Hit:
    """`so_far`, or the gap along `normal` if that is wider."""
    best = so_far
    gap = -wp.dot(half, wp.abs(normal)) - wp.dot(_furthest(solid, normal), normal) - solid.skin
    if gap > best.distance and wp.length_sq(normal) > 0.5:
        best.distance = gap
        best.normal = normal
    return best


@wp.func
def level_separation(half: wp.vec3, solid: Convex) -> Hit:
    """The widest gap along the level axes of either: the least overlap, if it is negative."""
    best, k = Hit(), int(0)
    best.distance = -wp.inf
    while k < 5:  # a for loop would be unrolled
        normal = wp.vec3(float(k), float(1 - k), 0.0)
        if k >= 2:
            normal = wp.normalize(wp.vec3(-solid.spans[k - 2, 1], solid.spans[k - 2, 0], 0.0))
        best = _wider(half, solid, -normal, _wider(half, solid, normal, best))
        k += 1
    return best


@wp.func
def _nearest_on(corners: wp.mat33) -> tuple[wp.vec3, wp.vec3]:
    """The point of a triangle that is nearest the origin, and the corners' weights in it."""
    a, b, c = corners[0], corners[1], corners[2]
    normal = wp.cross(b - a, c - a)
    weights = wp.matrix_from_rows(wp.cross(b, c), wp.cross(c, a), wp.cross(a, b)) @ normal
    area = wp.length_sq(normal)
    if area > 1.0e-10 * wp.length_sq(b - a) * wp.length_sq(c - a) and wp.min(weights) > 0.0:
        return normal * (wp.dot(normal, a) / area), weights / wp.dot(weights, wp.vec3(1.0))
    nearest, k = wp.vec3(wp.inf), int(0)
    while k < 3:
        start, edge = corners[k], corners[(k + 1) % 3] - corners[k]
        t = wp.clamp(-wp.dot(start, edge) / wp.max(wp.length_sq(edge), 1.0e-30), 0.0, 1.0)
        if wp.length_sq(start + edge * t) < wp.length_sq(nearest):
            nearest = start + edge * t
            weights = wp.vec3()
            weights[k] = 1.0 - t
            weights[(k + 1) % 3] = t
        k += 1
    return nearest, weights


@wp.func
def separation(half: wp.vec3, solid: Convex, known: Hit, tolerance: float) -> Hit:
    """Improves on a `known` separation, and adds the box's `point` that is nearest the solid.

    The distance is always the gap along the normal, which points at the box. So it is never more
    than the true one.
    """
    best, point = known, -wp.cw_mul(half, _signs(known.normal))
    apart = point - _furthest(solid, known.normal)
    on_box = wp.matrix_from_rows(point, point, point)
    corners = wp.matrix_from_rows(apart, apart, apart)
    for _ in range(_MOST_ROUNDS):
        normal, distance = wp.normalize(apart), wp.length(apart)
        if distance <= tolerance:
            break
        best = _wider(half, solid, normal, best)
        if distance - solid.skin - best.distance <= tolerance:
            break
        own = -wp.cw_mul(half, _signs(normal))
        corner = own - _furthest(solid, normal)
        replaced, weights, k = int(-1), wp.vec3(), int(0)
        while k < 3:
            tried = wp.mat33(corners)
            tried[k] = corner
            nearest, shares = _nearest_on(tried)
            if wp.length_sq(nearest) < wp.length_sq(apart):
                replaced, apart, weights = int(k), wp.vec3(nearest), wp.vec3(shares)
            k += 1
        if replaced < 0:
            break
        corners[replaced] = corner
        on_box[replaced] = own
        point = weights @ on_box
    best.point = point
    return best
