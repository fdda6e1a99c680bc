"""Which bodies a camera sees, and the overlay that holds them."""

from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_flag
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import OVERLAY
from track_gen._src.render.rigs.geom import LinkedGeom
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import SharedScene, agents_in
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import GeomData
from track_gen._src.sim.bodies import car, multirotor
from track_gen._src.sim.bodies.bodies import VehicleBodies
from track_gen._src.sim.bodies.motions import PERIOD, show_bodies
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.vehicle import Vehicle

Point = tuple[float, float, float]


class InSight(NamedTuple):
    own: list[bool]
    """For each vehicle type."""
    rivals: bool

    def __bool__(self) -> bool:
        return self.rivals or any(self.own)


def in_sight(vehicle: Vehicle[Any, Any], at: Point, own_body: object, geoms: Any) -> InSight:
    """For a camera `at` a place on the vehicle. Mounts are made for the first type."""
    types, scene = vehicle._table.entries or [vehicle.parameters], vehicle.scene
    if own_body is None:
        encloses: Any = car.encloses if isinstance(types[0], CarParams) else multirotor.encloses
        own = [not (encloses(types[0], at) or encloses(each, at)) for each in types]
    else:
        own = [check_flag("own_body", own_body)] * len(types)
    rivals = isinstance(scene, SharedScene) and scene.select(geoms) >> scene.bodies.index & 1
    return InSight(own, bool(rivals))


class BodyGeom(LinkedGeom):
    """The bodies that each row sees, in a world of its own."""

    _period = PERIOD

    def __init__(self, bodies: VehicleBodies) -> None:
        fleet = [[body.rig for body in field] for field in bodies._bodies]
        offsets = np.arange(bodies._vehicle.num_envs + 1) * bodies._agents
        super().__init__(fleet, offsets, "agents")
        if isinstance(scene := bodies._vehicle.scene, SharedScene):
            self._stands_for = scene.bodies
        known_as = self._stands_for.index if self._stands_for else OVERLAY
        self._labelled_as = known_as, self._links, bodies._agents


def overlay_of(
    bodies: VehicleBodies | None,
    viewers: wp.array[int],
    scene: WarpScene,
    at: Point,
    own_body: object,
    geoms: Any,
) -> tuple[WarpScene | None, Job | None]:
    """And the job, masked by view, that brings the worlds of the rows `viewers` up to date."""
    if bodies is None:
        if own_body is not None and check_flag("own_body", own_body):
            raise ValueError("own_body=True needs bodies; got none")
        return None, None
    if not isinstance(bodies, VehicleBodies):
        raise TypeError(f"bodies must be VehicleBodies or None; got {bodies!r:.60}")
    vehicle = bodies._vehicle
    alike = (vehicle.num_envs, vehicle.device) == (scene.num_scenes, scene.device)
    if not alike or (vehicle.scene is not scene and max(agents_in(scene), bodies._agents) > 1):
        raise ValueError(f"bodies must be of one vehicle in each scene of {scene!r:.80}")
    if not (seen := in_sight(vehicle, at, own_body, geoms)):
        return None, None
    overlay = WarpScene(vehicle.num_envs, vehicle.device).add(geom := BodyGeom(bodies))
    own: Any = wp.array(np.array(seen.own, np.int32), int, device=vehicle.device)
    hulls = geom._stands_for._data if geom._stands_for and seen.rivals else filled(GeomData)
    args = [None, viewers, bodies._fleet, own, hulls, geom._rigs, geom._data]
    return overlay, loaded_job(show_bodies, len(viewers), args, vehicle.device)
