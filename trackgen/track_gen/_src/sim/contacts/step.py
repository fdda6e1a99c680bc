"""One step of one sphere among the solids of a scene, for kernels."""

import warp as wp

from track_gen._src.scene.search.data import MESH, WALL, Hit, SceneData, no_hit
from track_gen._src.scene.search.questions import cast_sphere, next_surface
from track_gen._src.sim.contacts.solver import (
    MAX_CONTACTS,
    IdPerContact,
    PerContact,
    VectorPerContact,
    solve_with_friction,
)

AUTO_GAP = -1.0
_MOST_SWEEPS = 20


@wp.struct
class ContactSettings:
    """Make one with :func:`contact_settings`. A kernel may change its copy, say for the radius."""

    radius: float
    gap: float
    """Negative for ``"auto"``."""
    speculative_scale: float
    gap_gate: float
    friction: float
    restitution: float
    geoms: int


@wp.struct
class SphereStep:
    """Where a sphere ends up, and its `count` contacts. The rest is as in :class:`Contacts`."""

    position: wp.vec3
    velocity: wp.vec3
    count: int
    strongest: int
    """The contact that pushed hardest, or -1 if the sphere moved freely."""
    point: VectorPerContact
    """`[MAX_CONTACTS, 3]`: each contact's point on the solid, in the world, in metres."""
    normal: VectorPerContact
    """`[MAX_CONTACTS, 3]`: the solid's unit normal there, in the world's axes."""
    gap: PerContact
    """`[MAX_CONTACTS]`, in metres."""
    impulse: PerContact
    """`[MAX_CONTACTS]`, in m/s."""
    geom: IdPerContact
    """`[MAX_CONTACTS]`: the index of the geom."""
    element: IdPerContact
    """`[MAX_CONTACTS]`: the index of its element."""


@wp.func
def _with_contact(before: SphereStep, hit: Hit, gap: float) -> SphereStep:
    """When all slots are taken, the contact that pushes least gives way."""
    step, slot = before, int(before.count)
    if slot == MAX_CONTACTS:
        slot = int(wp.argmin(step.impulse))
    else:
        step.count = slot + 1
    for axis in range(3):
        step.point[slot, axis] = hit.point[axis]
        step.normal[slot, axis] = hit.normal[axis]
    step.gap[slot] = gap
    step.geom[slot] = hit.geom
    step.element[slot] = hit.element
    return step


@wp.func
def _least_speeds(step: SphereStep, scale: float, overlap: float, dt: float) -> PerContact:
    """A contact lets `scale` of its gap close, and undoes `overlap` of a negative one."""
    least = PerContact()
    for i in range(step.count):
        least[i] = -step.gap[i] * wp.where(step.gap[i] > 0.0, scale, overlap) / dt
    return least


@wp.func
def _no_faster(velocity: wp.vec3, speed: float) -> wp.vec3:
    if wp.length(velocity) > speed:
        return wp.normalize(velocity) * speed
    return velocity


@wp.func
def step_sphere(
    scene: SceneData,
    index: int,
    position: wp.vec3,
    velocity: wp.vec3,
    dt: float,
    settings: ContactSettings,
) -> SphereStep:
    """Move a sphere for `dt` in scene `index`. Forces belong in `velocity` already."""
    radius, scale, friction = settings.radius, settings.speculative_scale, settings.friction
    speed = wp.length(velocity)
    # Within this of a surface is touching it. Rounding must not turn sliding into hitting.
    skin = wp.min(1.0e-3 * radius + 1.0e-6 * (wp.length(position) + speed * dt), 0.25 * radius)
    reach = wp.where(settings.gap < 0.0, settings.gap_gate, wp.min(settings.gap, settings.gap_gate))
    around = radius + wp.max(wp.where(settings.gap < 0.0, 0.0, reach), skin)

    step = SphereStep()
    unseen, swept, depth = int(settings.geoms), int(settings.geoms), float(0.0)
    hit = no_hit(-wp.inf)
    while step.count < MAX_CONTACTS:
        hit = next_surface(scene, index, position, around, unseen, True, hit)
        if hit.geom < 0:
            break
        step = _with_contact(step, hit, hit.distance - radius)
        depth = wp.max(depth, radius - hit.distance)
        kind = scene.geoms[int(hit.geom)].kind
        if kind >= WALL:  # its seams are no edges: the sweep finds its other pieces if they matter
            unseen = unseen & ~(1 << hit.geom)
        if hit.distance < 0.0 and kind == MESH:  # its own faces must not keep the sphere inside
            swept = swept & ~(1 << hit.geom)

    # Solve, sweep along the answer, and make a contact of what is in the way, until nothing is.
    motion = wp.vec3(velocity)
    for attempt in range(_MOST_SWEEPS):
        if step.count > 0:
            least = _least_speeds(step, scale, 1.0, dt)
            solution = solve_with_friction(velocity, step.count, step.normal, least, friction)
            motion = _no_faster(solution.velocity, speed + 4.0 * depth / dt)
            step.impulse = solution.impulse
        travel, heading = wp.length(motion) * dt, wp.normalize(motion)
        hit = cast_sphere(scene, index, position, heading, radius - skin, travel, swept)
        if hit.geom < 0 or wp.length(hit.point - position) - radius > reach + skin:
            break
        if attempt == _MOST_SWEEPS - 1:
            motion = heading * (hit.distance / dt)
        else:
            gap = -hit.distance * wp.dot(hit.normal, heading) - skin
            step = _with_contact(step, hit, gap)
            depth = wp.max(depth, -gap)
    step.position = position + motion * dt

    # Leaving an overlap moves the sphere without speeding it up, and a bounce does the reverse.
    step.velocity = velocity
    step.strongest = -1
    if step.count > 0:
        least = _least_speeds(step, scale, 0.0, dt)
        for i in range(step.count):
            if settings.restitution > 0.0 and step.impulse[i] > 0.0:
                least[i] = settings.restitution * wp.max(-wp.dot(step.normal[i], velocity), 0.0)
        solution = solve_with_friction(velocity, step.count, step.normal, least, friction)
        step.velocity = _no_faster(solution.velocity, speed)
        step.impulse = solution.impulse
        strongest = int(wp.argmax(solution.impulse))
        step.strongest = wp.where(solution.impulse[strongest] > 0.0, strongest, -1)
    return step
