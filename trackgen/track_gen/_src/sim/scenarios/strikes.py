"""Entities that run into vehicles, however far they go in a step.

An entity goes straight and turns evenly, from where the scene has it to its new pose. Meanwhile the
vehicles stand still, as the entities do while the vehicles move.
"""

from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.structs import filled
from track_gen._src.geometry.planar import plan
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import agents_in
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.scene.search.data import ALL_GEOMS, CONE, MESH, Body, Hit, SceneData, world_of
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import direction_at
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams
from track_gen._src.sim.vehicles.outline import ROUNDING, outline_of
from track_gen._src.sim.vehicles.pieces import convex_of, triangle_of
from track_gen._src.sim.vehicles.separation import Convex, level_separation, separation
from track_gen._src.sim.vehicles.vehicle import Vehicle

_MOST_ADVANCES, _TOLERANCE = 64, 1.0e-3  # as a share of the vehicle's size
_STEEPEST_PUSH = 0.3  # a blow whose level part is less only presses a car to the ground


@wp.struct
class _Targets:
    """Cars have `cars`, `speed` and `slip`, and multirotors have `drones`."""

    scene: SceneData
    solids: int
    moving: wp.array[int]
    cars: KnobArray[CarParams]
    drones: KnobArray[MultirotorParams]
    position: wp.array[wp.vec3]
    orientation: wp.array[wp.quat]
    velocity: wp.array[wp.vec3]
    speed: wp.array[float]
    slip: wp.array[float]


@wp.struct
class _Hull:
    """A vehicle's body: a box that is grown by `skin`."""

    centre: wp.vec3
    axes: wp.mat33
    half: wp.vec3
    skin: float


@wp.struct
class _Path:
    """An entity's move, in the hull's frame: `pivot` goes by `move`, and it turns about that."""

    pivot: wp.vec3
    move: wp.vec3
    axis: wp.vec3
    angle: float


@wp.struct
class _Blow:
    share: float
    """Of the move, after which it comes. Above 1 if there is none."""
    normal: wp.vec3
    rate: float
    """How far the touching point would go along the normal in a whole move."""
    left: float
    """How far it does in the rest of this one."""


@wp.func
def _hull_of(targets: _Targets, row: int) -> _Hull:
    hull = _Hull()
    hull.axes = wp.quat_to_matrix(targets.orientation[row])
    hull.centre = targets.position[row]
    if targets.cars.shape[0] == 0:
        hull.skin = targets.drones[row].radius
        return hull
    outline = outline_of(targets.cars[row], hull.centre, hull.axes)
    hull.skin = wp.min(ROUNDING * targets.cars[row].width, wp.min(outline.half))
    hull.centre = outline.centre
    hull.half = outline.half - wp.vec3(hull.skin)
    return hull


@wp.func
def _path_of(hull: _Hull, body: Body, pose: wp.mat44) -> _Path:
    path, rotation = _Path(), wp.mat33()
    for k in range(3):
        rotation[k] = wp.vec3(pose[k, 0], pose[k, 1], pose[k, 2])
    path.pivot = (body.position - hull.centre) @ hull.axes
    path.move = (wp.vec3(pose[0, 3], pose[1, 3], pose[2, 3]) - body.position) @ hull.axes
    if wp.ddot(rotation - body.rotation, rotation - body.rotation) > 0.0:
        turn = wp.quat_from_matrix(rotation @ wp.transpose(body.rotation))
        way = wp.vec3(turn.x, turn.y, turn.z) * wp.sign(turn.w)
        path.axis = wp.normalize(way) @ hull.axes
        path.angle = 2.0 * wp.atan2(wp.length(way), wp.abs(turn.w))
    return path


@wp.func
def _turn_by(path: _Path, share: float) -> wp.mat33:
    return wp.quat_to_matrix(wp.quat_from_axis_angle(path.axis, path.angle * share))


@wp.func
def _blow_at(hull: _Hull, path: _Path, share: float, near: Hit) -> _Blow:
    blow = _Blow()
    lever = near.point - near.normal * hull.skin - path.pivot - path.move * share
    rest = path.move * (1.0 - share) + _turn_by(path, 1.0 - share) @ lever - lever
    blow.share = share
    blow.normal = near.normal
    blow.rate = wp.dot(path.move + wp.cross(path.axis, lever) * path.angle, near.normal)
    blow.left = wp.max(wp.dot(rest, near.normal), 0.0)
    return blow


@wp.func
def _earlier(hull: _Hull, path: _Path, piece: Convex, so_far: _Blow) -> _Blow:
    """Advance a `piece`, given in the world's frame, each time as far as is sure to be free."""
    solid, tolerance = piece, _TOLERANCE * (wp.length(hull.half) + hull.skin)
    lever = (piece.origin - hull.centre) @ hull.axes - path.pivot
    spans, share = piece.spans @ hull.axes, float(0.0)
    swing = path.angle * (wp.length(lever) + wp.sqrt(3.0 * wp.ddot(spans, spans)))
    solid.skin = piece.skin + hull.skin
    for _ in range(_MOST_ADVANCES):
        turn = _turn_by(path, share)
        solid.origin = path.pivot + path.move * share + turn @ lever
        solid.spans = spans @ wp.transpose(turn)
        near = separation(hull.half, solid, level_separation(hull.half, solid), 0.1 * tolerance)
        if near.distance < tolerance:
            blow = _blow_at(hull, path, share, near)
            if blow.rate > 0.0:
                return blow
        closing = wp.dot(path.move, near.normal) + swing
        if not closing > 0.0:
            break
        share += (wp.max(near.distance, tolerance) - 0.5 * tolerance) / closing
        if share > wp.min(so_far.share, 1.0):
            break
    return so_far


@wp.func
def _first_blow(
    scene: SceneData, row: int, g: int, poses: wp.array[wp.mat44], hull: _Hull
) -> _Blow:
    geom, world, first = scene.geoms[g], world_of(scene, row), _Blow()
    first.share = wp.inf
    for slot in range(geom.first[world], geom.first[world] + geom.count[world]):
        body = geom.bodies[slot]
        path = _path_of(hull, body, poses[body.element])
        travel = wp.length(path.move) + path.angle * (wp.length(path.pivot) + wp.length(path.move))
        if wp.isfinite(poses[body.element]) and travel + path.angle > 0.0:
            if geom.kind <= CONE:
                first = _earlier(hull, path, convex_of(geom.kind, body), first)
            elif geom.kind == MESH:
                mesh, scale = geom.assets[int(body.element)].mesh, body.size.x
                middle = (hull.centre - body.position) @ body.rotation / scale
                reach = wp.vec3((wp.length(hull.half) + hull.skin + travel) / scale)
                for face in wp.mesh_query_aabb(mesh, middle - reach, middle + reach):
                    first = _earlier(hull, path, triangle_of(mesh, face, body), first)
    return first


@wp.func
def _room_along(targets: _Targets, row: int, hull: _Hull, way: wp.vec3, most: float) -> float:
    """How much of `most` it can be carried before a solid is in the way of its centre."""
    limit = most + 4.0 * (wp.length(hull.half) + hull.skin)
    wall = cast_ray(targets.scene, row, hull.centre, way, limit, targets.solids)
    if wall.geom < 0:
        return most
    extent = wp.dot(wp.abs(wall.normal @ hull.axes), hull.half) + hull.skin
    margin = extent / wp.max(-wp.dot(wall.normal, way), 1.0e-3)
    return wp.clamp(wall.distance - margin, 0.0, most)


@wp.kernel(enable_backward=False)
def _strike(
    first: int,
    struck_out: wp.array[int],
    targets: _Targets,
    geom: int,
    poses: wp.array[wp.mat44],
    dt: float,
) -> None:
    row = first + wp.tid()
    if not selected(targets.moving, row):
        return
    hull, is_car = _hull_of(targets, row), targets.cars.shape[0] > 0
    blow = _first_blow(targets.scene, row, geom, poses, hull)
    if blow.share > 1.0:
        return
    struck_out[row] = geom
    push = wp.where(is_car, wp.vec3(blow.normal.x, blow.normal.y, 0.0), blow.normal)
    level = wp.length(push)
    if level < _STEEPEST_PUSH:
        return
    way = hull.axes @ push / level
    targets.position[row] += way * _room_along(targets, row, hull, way, blow.left / level)
    gain = wp.max(blow.rate / dt / level - wp.dot(targets.velocity[row], way), 0.0)
    targets.velocity[row] += way * gain
    if is_car:
        own = direction_at(targets.slip[row]) * targets.speed[row] + plan(push) * (gain / level)
        targets.slip[row] = wp.atan2(own.y * wp.sign(own.x), wp.abs(own.x))
        targets.speed[row] = wp.length(own) * wp.sign(own.x)


@wp.kernel(enable_backward=False)
def _report(first: int, struck: wp.array[int], contact: wp.array[int]) -> None:
    row = first + wp.tid()
    if struck[row] >= 0:
        contact[row] = struck[row]
        struck[row] = -1


class Strikes:
    """The `sweeps` push the vehicles in `moving`, and `report` then names their contacts."""

    def __init__(
        self, vehicle: Vehicle[Any, Any], geoms: list[PosedGeom], moving: wp.array[int] | None
    ) -> None:
        assert vehicle.scene is not None
        scene, state, rows, device = vehicle.scene, vehicle.state, vehicle.num_envs, vehicle.device
        names = ["position", "orientation", "velocity"]
        own, solids = {"drones": vehicle._table.array}, ALL_GEOMS
        if isinstance(vehicle, Car):
            rivals = 1 << scene.data.bodies if agents_in(scene) > 1 else 0
            own, solids = {"cars": vehicle._table.array}, vehicle._surroundings.solids | rivals
            names += ["speed", "slip"]
        own |= {name: getattr(state, name) for name in names}
        struck = wp.full(rows, -1, int, device)
        self.sweeps: list[Job] = []
        for geom in geoms:
            others = solids & ~(1 << geom.index)
            targets = filled(_Targets, scene=scene.data, solids=others, moving=moving, **own)
            args = [struck, targets, geom.index, geom.poses, vehicle.dt]
            self.sweeps.append(loaded_job(_strike, rows, args, device))
        self.report = loaded_job(_report, rows, [struck, state.contact], device)
