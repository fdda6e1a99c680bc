"""A vehicle's step, cut short by the solids of a scene."""

from collections.abc import Iterable

import warp as wp

from track_gen._runtime.utility import loaded_job
from track_gen.exec._job import Job
from track_gen.scene import Geom, SceneData, WarpScene
from track_gen.sim._contact_step import ContactSettings, step_sphere
from track_gen.sim._contacts import contact_settings

Solids = Iterable[Geom | str] | Geom | str | None


@wp.struct
class Travel:
    """Where a body would go. It is a sphere or, with an arm, one at either end of that."""

    start: wp.vec3
    end: wp.vec3
    start_arm: wp.vec3
    end_arm: wp.vec3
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
    first: int, scene: SceneData, shared: ContactSettings, dt: float, travels: wp.array[Travel]
) -> None:
    e = first + wp.tid()
    travel, settings = travels[e], shared
    settings.radius = travel.radius
    reach, along = wp.length(travel.end_arm), wp.normalize(travel.end_arm)
    held_back, swing = wp.vec3(), wp.vec3()
    anchor, anchor_side = wp.vec3(), float(0.0)
    for k in range(wp.where(reach > 0.0, 2, 1)):
        side = wp.where(k == 0, 1.0, -1.0)
        origin = travel.start + travel.start_arm * side
        goal = travel.end + travel.end_arm * side + held_back
        step = step_sphere(scene, e, origin, (goal - origin) / dt, dt, settings)
        touched = bool(False)
        for i in range(step.count):
            if step.impulse[i] > 0.0 or step.gap[i] < -0.01 * travel.radius:
                touched = True
                travel.geom = step.geom[i]
                travel.velocity = _rubbed(travel.velocity, step.normal[i], settings.friction)
        if touched:
            push = step.position - goal
            held_back = along * wp.dot(push, along)
            swing += (push - held_back) * side
            anchor = step.position
            anchor_side = side
    if anchor_side != 0.0:
        # A push across one end turns the body, and the end that was stopped stays where it was.
        travel.end_arm = wp.normalize(travel.end_arm * 2.0 + swing) * reach
        travel.end = anchor - travel.end_arm * anchor_side
        travels[e] = travel


def collision_job(
    scene: WarpScene, solids: Solids, friction: float, dt: float, travels: wp.array[Travel]
) -> Job:
    settings = contact_settings(1.0, gap="auto", friction=friction, geoms=scene.select(solids))
    return loaded_job(_collide, len(travels), [scene.data, settings, dt, travels], scene.device)
