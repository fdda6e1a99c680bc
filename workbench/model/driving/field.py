"""The vehicles of a recording: their sizes, their poses, and the library's bodies for them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from track_gen import scene, sim
from track_gen.recording import is_race
from workbench.model.arrays import Floats, floats, rotations, unit
from workbench.model.driving.timeline import Body

Size = tuple[float, ...]
"""Half extents."""
AROUND = floats([0.7, 0.7, 0.15])  # a drone's box, in radii of the sphere round it
CAR_HULL = floats([1, 1, 1.4])  # the box that a lidar meets, in the one that is recorded
ROTOR_SPEED = 23.0  # rad/s: slow enough to be seen turning


def number_of(body: Body) -> int:
    return int(body["agent"]) if is_race(body.group) else 0


def size_of(body: Body) -> Size:
    half = body.group.half_extents[body.index]
    return tuple((half * AROUND if body.group.shape == "sphere" else half).tolist())


def race_of(body: Body) -> list[Body]:
    """All of its race, there or not, in the order of their numbers. None if it drives alone."""
    if not is_race(group := body.group):
        return []
    indices = np.flatnonzero(group["env"][body.step] == body["env"]).tolist()
    return sorted((Body(group, index, body.step) for index in indices), key=number_of)


def pose_of(body: Body) -> Floats:
    """`[4, 4]`, from its own axes to its course's."""
    pose = np.eye(4, dtype=np.float32)
    pose[:3, :3], pose[:3, 3] = rotations(unit(body["orientation"])).T, body["position"]
    return pose


def poses_of(body: Body, numbers: Sequence[int]) -> tuple[Floats, NDArray[np.bool_]]:
    """Of those agents of its race, and whether each is there."""
    found = {number_of(each): pose_of(each) for each in race_of(body) if each.is_there}
    poses = floats([found.get(number, np.eye(4)) for number in numbers])
    return poses, np.isin(numbers, list(found))


def joints_of(body: Body, rig: sim.BodyRig, *, flies: bool) -> NDArray[np.float64]:
    """A recording has no speeds of wheels or rotors. So wheels never slip, and rotors idle."""
    if flies:
        return rig.coordinates(ROTOR_SPEED * body.group.time[body.step])
    steps = np.diff(body.group["position"][: body.step + 1, body.index], axis=0)
    way = np.nansum(np.sqrt(np.einsum("ij,ij->i", steps, steps)), dtype=float)
    steering = body["steering"] if "steering" in body and np.ndim(body["steering"]) == 0 else 0
    return rig.coordinates(way, np.nan_to_num(steering, posinf=0, neginf=0))


@lru_cache(64)
def rig_for(size: Size, paint: tuple[float, ...], *, flies: bool) -> sim.BodyRig:
    """The library's body for the most similar of its vehicles, at that size. `paint` is sRGB."""
    length, width = (2 * max(half, 1e-6) for half in size[:2])
    red, green, blue = (part**2.2 for part in paint)
    livery = scene.Material((red, green, blue))
    if flies:
        radius = 0.99 * length / 2 / float(AROUND[0])  # or raised propellers leave the sphere
        drone = min(sim.MULTIROTOR_MODELS.values(), key=lambda d: abs(np.log(d.radius / radius)))
        arm = drone.arm * radius / drone.radius
        return sim.BodyRig(dataclasses.replace(drone, arm=arm, radius=radius), livery)
    car = min(sim.CAR_MODELS.values(), key=lambda c: abs(np.log(c.length / length)))
    longer, wider = length / car.length, width / car.width
    fitted = dataclasses.replace(
        car,
        length=length,
        width=width,
        front_axle=car.front_axle * longer,
        rear_axle=car.rear_axle * longer,
        mass_height=car.mass_height * wider,
    )
    return sim.BodyRig(fitted, livery)
