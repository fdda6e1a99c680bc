"""The rays of a range sensor, and how a GPU casts them: one for each thread."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import SceneData
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.sim.sensors.mount import Carrier, pose_on


@wp.struct
class Beams:
    directions: wp.array[wp.vec3]
    limit: float
    noise: float
    keys: wp.array[int]
    """For each env, the seed of this scan's noise."""


@wp.func
def measured(beams: Beams, distance: float, error: float) -> float:
    """`error` is a standard normal number."""
    if beams.noise > 0.0 and distance <= beams.limit:
        return wp.clamp(distance + beams.noise * error, 0.0, beams.limit)
    return distance


@wp.kernel(enable_backward=False)
def scan_rays(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    geoms: int,
    carrier: Carrier,
    beams: Beams,
    ranges: wp.array2d[float],
) -> None:
    ray = first + wp.tid()
    e, k = ray // ranges.shape[1], ray % ranges.shape[1]
    if selected(mask, e):
        origin, turn = pose_on(carrier, e)
        direction = wp.quat_rotate(turn, beams.directions[k])
        hit = cast_ray(scene, e, origin, direction, beams.limit, geoms)
        rng = wp.rand_init(beams.keys[e], k)
        ranges[e, k] = measured(beams, hit.distance, wp.randn(rng))
