"""The drones on one course run into each other, as smooth spheres on straight paths.

They collide in the order of their meetings within the step. The solids then have their say on the
paths that this has changed, and whoever follows a drone that a solid has stopped stops behind it.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.traffic.meetings import Traffic, contact_of, note_meeting
from track_gen._src.sim.vehicles.multirotor import Multirotor
from track_gen._src.sim.vehicles.multirotor_collisions import FreeMove, collision_job
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

_REBOUND = 0.2
_MEETINGS_EACH = 8
# As shares of the distance at which two touch: a move too small to count, an overlap that is left
# alone, and the most of a deeper one that a step undoes.
_CREEP, _RESTING, _PARTING = 1.0e-4, 2.0e-3, 0.1


@wp.struct
class _Swarm:
    traffic: Traffic
    moving: wp.array[int]
    drones: KnobArray[MultirotorParams]
    position: wp.array[wp.vec3]
    travels: wp.array[FreeMove]
    stride: wp.array[wp.vec3]
    """How far each would go in a whole step, on the present piece of its path."""
    aim: wp.array[wp.vec3]
    """Where that piece ends."""
    turned: wp.array[int]
    """1 if another has changed its path."""


@wp.func
def _mobility(swarm: _Swarm, row: int) -> float:
    return wp.where(swarm.moving[row] != 0, 1.0 / swarm.drones[row].mass, 0.0)


@wp.func
def _can_meet(swarm: _Swarm, a: int, b: int) -> bool:
    both = swarm.traffic.present[a] != 0 and swarm.traffic.present[b] != 0
    return both and swarm.moving[a] + swarm.moving[b] > 0


@wp.func
def _apart(swarm: _Swarm, a: int, b: int, left: float) -> wp.vec3:
    """From `a` to `b`, with the share `left` of the step to go."""
    return swarm.aim[b] - swarm.aim[a] - (swarm.stride[b] - swarm.stride[a]) * left


@wp.func
def _wait(swarm: _Swarm, a: int, b: int, left: float) -> float:
    """The share of a step until they meet, or infinity."""
    apart, drift = _apart(swarm, a, b, left), swarm.stride[b] - swarm.stride[a]
    reach, closing = swarm.drones[a].radius + swarm.drones[b].radius, -wp.dot(apart, drift)
    if not closing > _CREEP * reach * reach:
        return wp.inf
    room = wp.length_sq(drift) * reach * reach - wp.length_sq(wp.cross(apart, drift))
    if room <= 0.0:
        return wp.inf
    return wp.max(wp.length_sq(apart) - reach * reach, 0.0) / (closing + wp.sqrt(room))


@wp.func
def _deflect(swarm: _Swarm, row: int, left: float, stride: wp.vec3, velocity: wp.vec3) -> None:
    swarm.stride[row] = swarm.stride[row] + stride
    swarm.aim[row] = swarm.aim[row] + stride * left
    swarm.turned[row] = swarm.moving[row]
    travel = swarm.travels[row]
    travel.velocity = travel.velocity + velocity
    swarm.travels[row] = travel


@wp.func
def _note(swarm: _Swarm, a: int, b: int, normal: wp.vec3) -> None:
    towards_b, towards_a = wp.dot(swarm.stride[a], normal), -wp.dot(swarm.stride[b], normal)
    note_meeting(swarm.traffic, a, b, towards_b, towards_a)


@wp.func
def _push(swarm: _Swarm, a: int, b: int, left: float, stride: wp.vec3, velocity: wp.vec3) -> None:
    """Add so much to the motion of `b` relative to `a`, and keep their momentum."""
    share = _mobility(swarm, b) / (_mobility(swarm, a) + _mobility(swarm, b))
    rest = _mobility(swarm, a) / (_mobility(swarm, a) + _mobility(swarm, b))
    _deflect(swarm, a, left, -stride * rest, -velocity * rest)
    _deflect(swarm, b, left, stride * share, velocity * share)


@wp.func
def _bounce(swarm: _Swarm, a: int, b: int, left: float) -> None:
    normal = wp.normalize(_apart(swarm, a, b, left))
    _note(swarm, a, b, normal)
    stride = wp.dot(swarm.stride[a] - swarm.stride[b], normal)
    speed = wp.max(wp.dot(swarm.travels[a].velocity - swarm.travels[b].velocity, normal), 0.0)
    rebound = normal * (1.0 + _REBOUND)
    _push(swarm, a, b, left, rebound * stride, rebound * speed)


@wp.func
def _part(swarm: _Swarm, a: int, b: int) -> None:
    apart, reach = _apart(swarm, a, b, 1.0), swarm.drones[a].radius + swarm.drones[b].radius
    depth = reach - wp.length(apart)
    if depth > _RESTING * reach:
        normal = wp.where(depth < reach, wp.normalize(apart), wp.vec3(0.0, 1.0, 0.0))
        _note(swarm, a, b, normal)
        _push(swarm, a, b, 1.0, normal * wp.min(depth, _PARTING * reach), wp.vec3())


@wp.kernel(enable_backward=False)
def _collide(first: int, swarm: _Swarm) -> None:
    traffic = swarm.traffic
    start = (first + wp.tid()) * traffic.agents
    end = start + traffic.agents
    for row in range(start, end):
        if swarm.moving[row] == 0:
            still = FreeMove()
            still.start = swarm.position[row]
            still.end = swarm.position[row]
            swarm.travels[row] = still
        swarm.aim[row] = swarm.travels[row].end
        swarm.stride[row] = swarm.travels[row].end - swarm.travels[row].start
        swarm.turned[row] = 0
        traffic.hit[row] = -1
        traffic.hit_by[row] = -1
    for a in range(start, end):
        for b in range(a + 1, end):
            if _can_meet(swarm, a, b):
                _part(swarm, a, b)
    left = float(1.0)
    for _ in range(_MEETINGS_EACH * traffic.agents):
        soonest, pair = float(left), wp.vec2i(-1, -1)
        for a in range(start, end):
            for b in range(a + 1, end):
                wait = _wait(swarm, a, b, left)
                if wait < soonest and _can_meet(swarm, a, b):
                    soonest, pair = float(wait), wp.vec2i(a, b)
        left -= soonest
        if pair[0] < 0:
            break
        _bounce(swarm, int(pair[0]), int(pair[1]), left)
    for row in range(start, end):
        if swarm.turned[row] != 0:  # a heap that is still not at rest waits for the next step
            travel = swarm.travels[row]
            travel.end = swarm.aim[row] - swarm.stride[row] * left
            swarm.aim[row] = travel.end
            swarm.travels[row] = travel


@wp.func
def _stop(swarm: _Swarm, row: int, share: float, normal: wp.vec3) -> None:
    travel = swarm.travels[row]
    swarm.stride[row] = swarm.stride[row] * share
    travel.end = travel.start + swarm.stride[row]
    travel.velocity = travel.velocity - normal * wp.max(wp.dot(travel.velocity, normal), 0.0)
    swarm.aim[row] = travel.end
    swarm.travels[row] = travel
    swarm.turned[row] = 1


@wp.kernel(enable_backward=False)
def _queue(first: int, swarm: _Swarm) -> None:
    """Here `turned` marks those that fell short of their aim."""
    traffic = swarm.traffic
    start = (first + wp.tid()) * traffic.agents
    end, stopped = start + traffic.agents, int(0)
    for row in range(start, end):
        travel = swarm.travels[row]
        swarm.turned[row] = wp.where(wp.length_sq(travel.end - swarm.aim[row]) > 0.0, 1, 0)
        swarm.aim[row] = travel.end
        swarm.stride[row] = travel.end - travel.start
        stopped += swarm.turned[row]
    for _ in range(wp.where(stopped > 0, traffic.agents, 0)):
        for a in range(start, end):
            for b in range(a + 1, end):
                wait = _wait(swarm, a, b, 1.0)
                if wait < 1.0 and swarm.turned[a] + swarm.turned[b] > 0 and _can_meet(swarm, a, b):
                    normal = wp.normalize(_apart(swarm, a, b, 1.0 - wait))
                    _note(swarm, a, b, normal)
                    _stop(swarm, a, wait, normal)
                    _stop(swarm, b, wait, -normal)
    for row in range(start, end):
        swarm.travels[row].geom = contact_of(traffic, row, swarm.travels[row].geom)


def collide_drones(drone: Multirotor, traffic: Traffic, moving: wp.array[int]) -> None:
    """From now on, only the drones in `moving` move, and they meet those on their course."""
    assert drone.scene is not None
    rows, device = drone.num_envs, drone.device
    swarm = filled(
        _Swarm,
        traffic=traffic,
        moving=moving,
        drones=drone._table.array,
        position=drone.state.position,
        travels=drone._travels,
        stride=wp.zeros(rows, wp.vec3, device),
        aim=wp.zeros(rows, wp.vec3, device),
        turned=wp.zeros(rows, int, device),
    )
    drone._moving = moving
    for stage in drone._stages:
        stage.set_arg(0, moving)
    solids = collision_job(drone.scene, None, drone.dt, drone._travels)
    solids.set_arg(0, swarm.turned)
    meet, queue = (
        loaded_job(kernel, rows // traffic.agents, [swarm], device) for kernel in (_collide, _queue)
    )
    drone._stages[-1:-1] = [meet, solids, queue]
