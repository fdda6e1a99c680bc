"""The pass that adds the light of models' lamps, by the laws of glTF's punctual lights."""

import warp as wp

from track_gen._src.render.buffers import OVERLAY, Eyes, Sight, Surface, geom_of, pixel_of
from track_gen._src.render.shading.blocking import free_path, lifted
from track_gen._src.render.shading.coats import Coat, point_at
from track_gen._src.render.shading.looks import Looks
from track_gen._src.render.shading.models import Appearances, rows_for
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.models.appearance import DIRECTIONAL, SPOT, Lamp, light_count, light_of
from track_gen._src.scene.search.data import world_of

_SHORT_OF_THE_LAMP = 0.999  # a lamp may be fixed right on a surface


@wp.func
def _arriving(lamp: Lamp, point: wp.vec3) -> tuple[wp.vec3, float, float]:
    """The way to the lamp, its distance, and the factor that turns its intensity into lux."""
    if lamp.kind == DIRECTIONAL:
        return -lamp.direction, float(wp.inf), float(1.0)
    distance = wp.max(wp.length(lamp.position - point), 1.0e-6)
    way, used = (lamp.position - point) / distance, distance / lamp.range
    factor = wp.max(1.0 - used * used * used * used, 0.0) / (distance * distance)
    if lamp.kind == SPOT:
        fading = wp.max(lamp.cos_inner - lamp.cos_outer, 1.0e-3)
        within = wp.clamp((-wp.dot(way, lamp.direction) - lamp.cos_outer) / fading, 0.0, 1.0)
        factor *= within * within
    return way, distance, factor


@wp.kernel(enable_backward=False)
def shine(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    appearances: Appearances,
    with_lamps: wp.array[int],
    shadowed: int,
    coats: wp.array3d[Coat],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view) or surfaces[view, row, column].geom < 0:
        return
    hit, coat, index = surfaces[view, row, column], coats[view, row, column], eyes.scenes[view]
    point, lux = point_at(eyes, view, row, column, hit), wp.vec3()
    for i in range(with_lamps.shape[0]):
        known_as = with_lamps[i]
        geom, rows, g = (
            geom_of(sight, known_as),
            rows_for(appearances, known_as),
            known_as % OVERLAY,
        )
        world = wp.where(
            known_as < OVERLAY, world_of(sight.scene, index), world_of(sight.overlay, index)
        )
        world = wp.min(world, geom.count.shape[0] - 1)
        for leaf in range(geom.count[world]):
            body = geom.bodies[geom.first[world] + leaf]
            for k in range(light_count(rows, g, body.element)):
                lamp = light_of(rows, g, body, k)
                way, distance, factor = _arriving(lamp, point)
                share, reach = factor * wp.dot(coat.normal, way), _SHORT_OF_THE_LAMP * distance
                if share > 0.0 and shadowed != 0:
                    if free_path(sight, index, lifted(point, hit), way, reach) < reach:
                        share = 0.0
                lux += lamp.color * wp.max(share, 0.0)
    reflected = wp.cw_mul(coat.albedo, lux) * (looks.knobs[view].lamp_strength / wp.pi)
    coats[view, row, column].glow = coat.glow + reflected
