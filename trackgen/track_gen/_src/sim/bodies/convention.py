"""From a model whose parts are named `prop_*` or `wheel_*` to a rig, and what drives its joints."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.render.rigs.rig import Link, Rig, share_of
from track_gen._src.scene.geoms.tessellation import Triangles, merged
from track_gen._src.scene.models.model import Model
from track_gen._src.sim.bodies.multirotor import ROTORS, SPINS, top_rotor_speed
from track_gen._src.sim.bodies.shapes import at
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

UNUSED, ROTOR, STEERING, ROLLING, STEERED_ROLLING = range(5)
_WRONG_UNITS = 20  # a factor in size; inches for metres are 39


@wp.struct
class Drive:
    """What turns a joint."""

    kind: int
    rotor: int
    gain: float
    """A rotor's signed rad/s at full command, or a wheel's radians for each metre."""
    hub: wp.vec3
    wheelbase: float


class RiggedBody(NamedTuple):
    rig: Rig
    drives: list[Drive]
    """One for each coordinate."""


def _owners(model: Model, prefix: str) -> list[int]:
    """The turning part that each part belongs to, or -1. One with no mesh may only be a group."""
    owners: list[int] = []
    for index, part in enumerate(model.parts):
        above = owners[part.parent] if part.parent >= 0 else -1
        taken = above >= 0 and model.parts[above].meshes
        owners.append(index if part.name.lower().startswith(prefix) and not taken else above)
    return owners


def _triangles(model: Model) -> Triangles:
    return merged(
        (mesh.vertices @ part.transform[:3, :3].T + part.transform[:3, 3], mesh.faces)
        for part in model.parts
        for mesh in part.meshes
    )


def _hub(piece: Model, origin: Any, axis: int) -> tuple[Any, float]:
    """And the radius. Files often leave a part's origin at the model's: then it is the centroid."""
    vertices, faces = _triangles(piece)
    a, b, c = vertices[faces.T].astype(float)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) + 1e-30
    hub, across = np.average((a + b + c) / 3, 0, areas), np.arange(3) != axis
    reach = np.linalg.norm((vertices - hub)[:, across], axis=1).max()
    if np.linalg.norm((origin - hub)[across]) < 0.25 * reach:
        hub = np.where(across, origin, hub)
    return hub, max(float(np.linalg.norm((vertices - hub)[:, across], axis=1).max()), 1e-6)


def _check_size(model: Model, vehicle: CarParams | MultirotorParams) -> None:
    own = vehicle.length if isinstance(vehicle, CarParams) else 2 * vehicle.radius
    size = float(np.ptp(_triangles(model)[0], axis=0).max())
    if not own / _WRONG_UNITS < size < own * _WRONG_UNITS:
        raise ValueError(
            f"bodies: {model.name!r} is {size:.3g} m across, and the vehicle {own:.3g} m. "
            "A body's lengths must be in metres: scale the model"
        )


def rigged(given: Model, vehicle: CarParams | MultirotorParams) -> RiggedBody:
    """Parts of no class of their own become "vehicle"."""
    labels = zip(given.parts, given.labels, strict=True)
    model = replace(given, parts=tuple(replace(p, label=own or "vehicle") for p, own in labels))
    if not any(part.meshes for part in model.parts):
        raise ValueError(f"bodies: {model.name!r} has no triangles")
    _check_size(model, vehicle)
    is_car = isinstance(vehicle, CarParams)
    owners = _owners(model, "wheel_" if is_car else "prop_")
    links, drives = [Link("body", share_of(model, owners, -1, np.eye(4)))], []
    for index in sorted(set(owners) - {-1}):
        if (piece := share_of(model, owners, index, np.eye(4))) is None:
            continue
        name = model.parts[index].name
        while name in [link.name for link in links]:
            name += "_"
        hub, radius = _hub(piece, model.parts[index].transform[:3, 3], 1 if is_car else 2)
        drawn = share_of(model, owners, index, at(hub))
        if isinstance(vehicle, MultirotorParams):
            rotor = int(np.argmax(np.array(ROTORS) @ hub[:2]))
            speed = SPINS[rotor] * top_rotor_speed(vehicle)
            links.append(Link(name, drawn, joint="revolute", origin=hub))
            drives.append(filled(Drive, kind=ROTOR, rotor=rotor, gain=speed))
            continue
        wheel = {"hub": wp.vec3(*hub), "wheelbase": vehicle.front_axle + vehicle.rear_axle}
        if steers := hub[0] > (vehicle.front_axle - vehicle.rear_axle) / 2:
            links.append(Link(f"{name} steering", joint="revolute", origin=hub))
            links.append(Link(name, drawn, links[-1].name, "revolute", (0, 1, 0)))
            drives.append(filled(Drive, kind=STEERING, **wheel))
        else:
            links.append(Link(name, drawn, None, "revolute", (0, 1, 0), hub))
        kind = STEERED_ROLLING if steers else ROLLING
        drives.append(filled(Drive, kind=kind, gain=1 / radius, **wheel))
    return RiggedBody(Rig(links), drives)
