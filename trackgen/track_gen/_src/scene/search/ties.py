"""Which of two surfaces in the same place a camera sees.

Rounding alone would give each pixel another winner. So hits are compared by their distance times a
factor just over 1, which is least for the start of a road and greatest for the ground. The distance
that is reported is the true one.
"""

import warp as wp

from track_gen._src.scene.search.data import (
    FAR,
    GROUND,
    PLANE,
    ROAD,
    GeomData,
    Hit,
    SceneData,
    no_hit,
    world_of,
)
from track_gen._src.scene.search.questions import (
    _Cast,
    _cast_at_strip,
    _cast_bound,
    _geoms_in,
    _skin,
    cast_ray,
)
from track_gen._src.scene.search.tree import reciprocal, search_by

ROAD_END_LAG, THING_LAG, GROUND_LAG = 4.0e-5, 2.0e-4, 2.8e-4
"""How far those factors are above 1. Along a road the factor grows evenly."""


@wp.func
def _visit_road(cast: _Cast, geom: GeomData, row: int, leaf: int, best: Hit) -> Hit:
    """Until the search ends, `slope` holds the factor."""
    hit = _cast_at_strip(cast, geom, row, leaf, best)
    hit.slope = 1.0 + ROAD_END_LAG * float(leaf) / float(geom.count[row])
    hit.distance *= hit.slope
    if hit.distance < best.distance:
        return hit
    return best


_search_road = search_by(_cast_bound, _visit_road)


@wp.func
def cast_ranked(
    scene: SceneData, index: int, origin: wp.vec3, direction: wp.vec3, limit: float, geoms: int
) -> Hit:
    """As `cast_ray`, but of surfaces that coincide it always finds the same one."""
    best, reach, world = no_hit(wp.inf), wp.min(limit, FAR), world_of(scene, index)
    for g in range(_geoms_in(scene, index, origin, limit)):
        if (geoms >> g) & 1 == 1 and wp.length_sq(direction) > 0.0:
            kind, hit = scene.geoms[g].kind, no_hit(reach)
            factor = 1.0 + wp.where(kind == PLANE or kind == GROUND, GROUND_LAG, THING_LAG)  # noqa: SIM109
            if kind == ROAD:
                cast = _Cast()
                cast.origin = origin
                cast.direction = direction
                cast.inverse = reciprocal(direction)
                cast.geom = g
                cast.skin = _skin(scene.geoms[g], world)
                hit = _search_road(cast, scene.geoms[g], world, hit)
                factor = wp.max(hit.slope, 1.0)
                hit.distance /= factor
            else:
                hit = cast_ray(scene, index, origin, direction, reach / factor, 1 << g)
            if hit.geom >= 0:
                best, reach = hit, hit.distance * factor
    if best.geom >= 0:
        best.point = origin + direction * best.distance
        best.slope = 1.0
    return best
