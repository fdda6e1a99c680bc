"""Rigs as kernels see them, and where their links are."""

import warp as wp

JOINTS = ("fixed", "revolute", "prismatic", "spherical")
FIXED, REVOLUTE, PRISMATIC, SPHERICAL = range(4)


@wp.struct
class Joint:
    """What holds a link to its parent."""

    origin: wp.transform
    axis: wp.vec3
    kind: int
    parent: int
    coordinate: int
    """The first of its own."""
    drawn: int


@wp.struct
class Travel:
    """The coordinates of one rig, at the share `t` of the way from `before` to `now`."""

    before: wp.array[float]
    now: wp.array[float]
    t: float
    period: float
    """Unless it is 0, angles wrap round at this many radians, which are whole turns."""


@wp.func
def standing_at(coordinates: wp.array[float]) -> Travel:
    travel = Travel()
    travel.before = coordinates
    travel.now = coordinates
    travel.t = 1.0
    return travel


@wp.func
def _turn_at(coordinates: wp.array[float], k: int) -> wp.quat:
    turn = wp.quat(coordinates[k], coordinates[k + 1], coordinates[k + 2], coordinates[k + 3])
    return wp.normalize(turn)


@wp.func
def _in_parent(joint: Joint, travel: Travel) -> wp.transform:
    k, shift, turn = int(joint.coordinate), wp.vec3(), wp.quat_identity()
    if joint.kind == SPHERICAL:
        turn = _turn_at(travel.now, k)
        if travel.t < 1.0:
            earlier = _turn_at(travel.before, k)
            turn = wp.quat_slerp(earlier * wp.sign(wp.dot(earlier, turn)), turn, travel.t)
    elif joint.kind != FIXED:
        way = travel.now[k] - travel.before[k]
        if travel.period > 0.0:
            way -= travel.period * wp.round(way / travel.period)
        amount = travel.now[k] - (1.0 - travel.t) * way
        if joint.kind == REVOLUTE:
            turn = wp.quat_from_axis_angle(joint.axis, amount)
        else:
            shift = joint.axis * amount
    return joint.origin * wp.transform(shift, turn)


@wp.func
def link_in_base(joints: wp.array[Joint], link: int, travel: Travel) -> wp.transform:
    """It climbs to the base, so it needs no other link's pose and no scratch space."""
    pose, at = wp.transform_identity(), int(link)
    while at >= 0:
        joint = joints[at]
        pose = _in_parent(joint, travel) * pose
        at = int(joint.parent)
    return pose
