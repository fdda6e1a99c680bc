"""A sphere's step, cut short by the solids of a scene."""

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import without_agents
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import SceneData
from track_gen._src.sim.contacts.spheres import contact_settings
from track_gen._src.sim.contacts.step import ContactSettings, step_sphere
from track_gen._src.sim.vehicles.vehicle import Solids

_FRICTION = 0.6


@wp.struct
class FreeMove:
    """Where it would go."""

    start: wp.vec3
    end: wp.vec3
    radius: float
    velocity: wp.vec3
    """At the end."""
    geom: int
    """What it ran into, or -1."""


@wp.func
def _rubbed(velocity: wp.vec3, normal: wp.vec3, friction: float) -> wp.vec3:
    closing = wp.max(-wp.dot(velocity, normal), 0.0)
    left = velocity + normal * closing
    return left * wp.max(1.0 - friction * closing / (wp.length(left) + 1.0e-20), 0.0)


@wp.kernel(enable_backward=False)
def _collide(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    shared: ContactSettings,
    dt: float,
    travels: wp.array[FreeMove],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    travel, settings = travels[e], shared
    settings.radius = travel.radius
    step = step_sphere(scene, e, travel.start, (travel.end - travel.start) / dt, dt, settings)
    for i in range(step.count):
        if step.impulse[i] > 0.0 or step.gap[i] < -0.01 * travel.radius:
            travel.geom = step.geom[i]
            travel.velocity = _rubbed(travel.velocity, step.normal[i], settings.friction)
            travel.end = step.position
    travels[e] = travel


def collision_job(scene: WarpScene, solids: Solids, dt: float, travels: wp.array[FreeMove]) -> Job:
    geoms = without_agents(scene, scene.select(solids))
    settings = contact_settings(1.0, gap="auto", friction=_FRICTION, geoms=geoms)
    return loaded_job(
        _collide, len(travels), [None, scene.data, settings, dt, travels], scene.device
    )
