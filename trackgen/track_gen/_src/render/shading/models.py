"""The pass that gives models their own colours, and the surroundings that they ask for."""

import warp as wp

from track_gen._src.render.buffers import (
    OVERLAY,
    Eyes,
    Sight,
    Surface,
    direction_at,
    geom_of,
    pixel_of,
)
from track_gen._src.render.shading.coats import Coat, on_surface, ray_steps
from track_gen._src.render.shading.looks import Looks
from track_gen._src.render.shading.skins import Wear
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.looks.look import Look
from track_gen._src.scene.models.appearance import (
    Appearance,
    environment_of,
    finish_at,
    has_appearance,
)
from track_gen._src.scene.models.textures import to_linear
from track_gen._src.scene.search.data import world_of

_USUAL_AMBIENT = wp.vec3(*(Look.ambient * to_linear(Look.ambient_color)).tolist())


@wp.struct
class Appearances:
    scene: wp.array[Appearance]
    overlay: wp.array[Appearance]


@wp.func
def rows_for(appearances: Appearances, geom: int) -> wp.array[Appearance]:
    if geom >= OVERLAY:
        return appearances.overlay
    return appearances.scene


@wp.kernel(enable_backward=False)
def surround(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    looks: Looks,
    rows: wp.array[Appearance],
) -> None:
    """The first model with an environment decides. The look's ambient light becomes a factor."""
    view = first + wp.tid()
    if not selected(mask, view):
        return
    for g in range(sight.scene.count[0]):
        geom, own = sight.scene.geoms[g], rows[g]
        if (sight.geoms >> g) & 1 == 1 and own.which.shape[0] > 0:
            row = wp.min(world_of(sight.scene, eyes.scenes[view]), geom.count.shape[0] - 1)
            for leaf in range(geom.count[row]):
                around = environment_of(rows, g, geom.bodies[geom.first[row] + leaf].element)
                if around.given != 0:
                    light = looks.daylight[view]
                    ambient = wp.cw_mul(around.ambient, wp.cw_div(light.ambient, _USUAL_AMBIENT))
                    looks.daylight[view].ambient = ambient
                    looks.daylight[view].backdrop = around.background
                    looks.daylight[view].has_backdrop = 1
                    return


@wp.kernel(enable_backward=False)
def paint_models(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    appearances: Appearances,
    wear: wp.array[Wear],
    blur: float,
    coats: wp.array3d[Coat],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit = surfaces[view, row, column]
    rows, g = rows_for(appearances, hit.geom), hit.geom % OVERLAY
    if hit.geom < 0 or not has_appearance(rows, g, hit.element):
        return
    direction, geom = direction_at(eyes, view, row, column), geom_of(sight, int(hit.geom))
    across, down = ray_steps(eyes, view, row, column)
    step = blur * wp.max(wp.length(across), wp.length(down))
    # A round pixel is longest along the direction in which the surface slopes away.
    tilt = wp.normalize(hit.normal - direction * wp.dot(hit.normal, direction))
    streak = on_surface(tilt * step, direction, hit)
    point, body = eyes.positions[view] + direction * hit.distance, geom.bodies[int(hit.slot)]
    finish = finish_at(rows, g, body, hit.face, point, step * hit.distance, streak)
    coat, own = Coat(), wear[int(hit.geom)]
    color = wp.where(own.is_given != 0, own.color, finish.albedo)
    coat.albedo = wp.cw_mul(color, wp.vec3(looks.knobs[view].tint))
    if own.is_given == 0:
        coat.glow = wp.cw_mul(finish.emission, wp.vec3(looks.knobs[view].tint))
    agreement = wp.dot(finish.normal, hit.normal)
    coat.normal = wp.where(agreement == 0.0, hit.normal, finish.normal * wp.sign(agreement))
    coats[view, row, column] = coat
