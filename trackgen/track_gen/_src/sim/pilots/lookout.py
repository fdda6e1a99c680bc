"""The nearest solid, for a drone that is slow enough to be on its way to its line."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.scene.search.data import ALL_GEOMS, SceneData, no_hit
from track_gen._src.scene.search.questions import next_surface
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

_NEAR, _FAR = 1.5, 4.0  # in radii


@wp.kernel(enable_backward=False)
def look_out(
    first: int,
    scene: SceneData,
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    warnings_out: wp.array[wp.vec3],
) -> None:
    """A warning points away from the solid. Its length grows from 0 to 1 as that comes near."""
    e = first + wp.tid()
    radius, warning = drones[e].radius, wp.vec3()
    if wp.length_sq(state.velocity[e]) < 4.0 * GRAVITY * radius:
        reach = _FAR * radius
        hit = next_surface(scene, e, state.position[e], reach, ALL_GEOMS, True, no_hit(-wp.inf))
        if hit.geom >= 0:
            warning = hit.normal * wp.clamp(
                (_FAR - hit.distance / radius) / (_FAR - _NEAR), 0.0, 1.0
            )
    warnings_out[e] = warning
