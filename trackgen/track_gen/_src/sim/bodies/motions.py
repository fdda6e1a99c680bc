"""The kernels that turn wheels and propellers, and put bodies before a camera."""

import math

import warp as wp

from track_gen._src.render.rigs.placing import Rigs, arrange_rigs
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import GeomData
from track_gen._src.sim.bodies.convention import ROLLING, ROTOR, STEERING, UNUSED, Drive
from track_gen._src.sim.body import wrapped
from track_gen._src.sim.vehicles.vehicle import BodyState

PERIOD = 4096 * math.tau
"""Angles wrap round here: they stay precise, and the turns between frames can be counted."""


@wp.struct
class Fleet:
    """The vehicles, by row. With one type, `types` is empty."""

    state: OnDevice[BodyState]
    types: wp.array[int]
    coordinates: wp.array2d[float]
    parameters: wp.array2d[float]
    size: int
    """The column of `parameters` that bodies grow with."""
    sizes: wp.array[float]
    """By type, the value in that column at which the model has its own size."""


@wp.func
def _type_of(fleet: Fleet, row: int) -> int:
    if fleet.types.shape[0] > 0:
        return fleet.types[row]
    return 0


@wp.func
def _scale_of(fleet: Fleet, row: int) -> float:
    return fleet.parameters[row, int(fleet.size)] / fleet.sizes[_type_of(fleet, row)]


@wp.kernel(enable_backward=False)
def turn_joints(
    first: int,
    mask: wp.array[int],
    fleet: Fleet,
    drives: wp.array2d[Drive],
    motors: wp.array[wp.vec4],
    steering: wp.array[float],
    dt: float,
) -> None:
    """A `dt` of 0 is a reset."""
    row = first + wp.tid()
    if not selected(mask, row):
        return
    scale = _scale_of(fleet, row)
    velocity = wp.quat_rotate_inv(fleet.state.orientation[row], fleet.state.velocity[row]) / scale
    for k in range(drives.shape[1]):
        drive, rate, angle = drives[_type_of(fleet, row), k], float(0.0), float(0.0)
        if drive.kind == ROTOR:
            rate = drive.gain * motors[row][int(drive.rotor)]
        elif drive.kind != UNUSED:
            if drive.kind != ROLLING:  # Ackermann's: the axes of all wheels meet in one point
                slope = wp.tan(steering[row])
                angle = wp.atan2(drive.wheelbase * slope, drive.wheelbase - drive.hub.y * slope)
            travel = velocity + wp.cross(fleet.state.angular_velocity[row], drive.hub)
            rate = drive.gain * (travel.x * wp.cos(angle) + travel.y * wp.sin(angle))
        if drive.kind != STEERING:
            angle = wp.where(dt > 0.0, wrapped(fleet.coordinates[row, k] + rate * dt, PERIOD), 0.0)
        fleet.coordinates[row, k] = angle


@wp.kernel(enable_backward=False)
def show_bodies(
    first: int,
    mask: wp.array[int],
    viewers: wp.array[int],
    fleet: Fleet,
    own: wp.array[int],
    hulls: GeomData,
    rigs: Rigs,
    geom: GeomData,
) -> None:
    """Each viewer has a world of its own. `own` tells, by type, whether it sees its own body."""
    view = first + wp.tid()
    if not selected(mask, view):
        return
    viewer, agents = int(viewers[view]), int(rigs.most)
    world, seen = viewer // agents, int(0)
    if hulls.count.shape[0] > 0:
        for leaf in range(hulls.count[world]):
            hull = hulls.bodies[hulls.first[world] + leaf]
            seen = seen | (1 << hull.element)
    for agent in range(agents):
        row, rig = world * agents + agent, viewer * agents + agent
        shown = wp.where(row == viewer, own[_type_of(fleet, row)], (seen >> agent) & 1)
        pose = wp.transform(fleet.state.position[row], fleet.state.orientation[row])
        rigs.kinds[rig] = _type_of(fleet, row)
        rigs.bases[rig] = wp.transform_to_matrix(pose)
        rigs.scales[rig] = wp.where(shown != 0, _scale_of(fleet, row), 0.0)
        for k in range(rigs.coordinates.shape[1]):
            rigs.coordinates[rig, k] = fleet.coordinates[row, k]
    arrange_rigs(rigs, viewer, geom)
