"""The visible bodies of a batch of vehicles."""

import copy
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import Knob
from track_gen._src.core.structs import filled
from track_gen._src.render.rigs.rig import ModelSource, model_of
from track_gen._src.runtime.shared.records import on_device
from track_gen._src.scene.agents import agents_in
from track_gen._src.scene.models.model import Model, Part
from track_gen._src.sim.bodies import car, multirotor
from track_gen._src.sim.bodies.convention import Drive, RiggedBody, rigged
from track_gen._src.sim.bodies.motions import Fleet, turn_joints
from track_gen._src.sim.bodies.shapes import LIVERIES
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.vehicle import BodyState, Vehicle

Models = ModelSource | Sequence[ModelSource | None] | None
"""One for all, or one for each vehicle type. None is the built-in body."""


def checked_models(name: str, given: Any, types: int) -> list[Model | None]:
    if not isinstance(given, list | tuple):
        return checked_models(name, [given], 1) * types
    if len(given) != types:
        raise ValueError(f"{name} must be one, or one for each of {types} types; got {len(given)}")
    for entry in given:
        if not (entry is None or isinstance(entry, str | os.PathLike | Model)):
            raise TypeError(f"{name} must be models, their files, or None; got {entry!r:.60}")
    return [None if entry is None else model_of(name, entry) for entry in given]


class VehicleBodies:
    """What vehicles look like. From now on, their steps turn their wheels or propellers.

    Args:
        vehicle: A `Car` or a `Multirotor`.
        models: A `Model` or its file, with x forward, z up and the origin at the vehicle's
            `position`. Parts called `wheel_*` or `prop_*` turn. With `vehicle_types`, it may be a
            list with one for each. By default a body is built to fit the vehicle's parameters.
    """

    def __init__(self, vehicle: Vehicle[Any, Any], models: Models = None) -> None:
        if not isinstance(vehicle, Vehicle):
            raise TypeError(f"vehicle must be a Car or a Multirotor; got {vehicle!r:.60}")
        refuse_capture(vehicle.device, "building VehicleBodies")
        self._vehicle, table, device = vehicle, vehicle._table, vehicle.device
        self._types = [copy.copy(each) for each in table.entries or [vehicle.parameters]]
        self._is_car, self._agents = isinstance(self._types[0], CarParams), agents_in(vehicle.scene)
        given = checked_models("bodies", models, len(self._types))
        self._bodies = [self._field(*pair) for pair in zip(given, self._types, strict=True)]
        self._models = given
        width = max(len(field[0].drives) for field in self._bodies)
        self.coordinates: wp.array2d[float] = wp.zeros((vehicle.num_envs, width), float, device)
        """`[num_rows, joints]`, live: the angles of each one's wheels or propellers, in radians."""
        size = "length" if self._is_car else "arm"
        parameters, column = table.column(size)
        self._fleet: Any = filled(
            Fleet,
            state=on_device(BodyState, vehicle.state),
            types=table._types,
            coordinates=self.coordinates,
            parameters=parameters,
            size=column,
            sizes=wp.array([getattr(each, size) for each in self._types], float, device=device),
        )
        if width:
            self._turn_with(vehicle, width)

    def posed(self, row: int = 0) -> Model:
        """One vehicle's body as it stands now, in the world's frame, on the host."""
        refuse_capture(self._vehicle.device, "VehicleBodies.posed()")
        row = Knob(name="row", kind="int", low=0, high=self._vehicle.num_envs - 1).check(row)
        fleet, state = self._fleet, self._vehicle.state
        kind = 0 if fleet.types is None else int(fleet.types.numpy()[row])
        rig, drives = self._bodies[kind][row % self._agents]
        model = rig.posed(None, self.coordinates.numpy()[row, : len(drives)])
        pose = wp.transform(state.position.numpy()[row], state.orientation.numpy()[row])
        frame = np.array(wp.transform_to_matrix(pose), float).reshape(4, 4)
        frame[:3, :3] *= fleet.parameters.numpy()[row, fleet.size] / fleet.sizes.numpy()[kind]
        parts = [Part(p.name, p.meshes, frame @ p.transform, label=p.label) for p in model.parts]
        return Model(tuple(parts))

    def _field(self, model: Model | None, parameters: Any) -> list[RiggedBody]:
        """For each agent of a race."""
        if model is not None:
            return [rigged(model, parameters)] * self._agents
        build = car.car_model if self._is_car else multirotor.multirotor_model
        teams = [rigged(build(parameters, paint), parameters) for paint in LIVERIES[: self._agents]]
        return [teams[agent % len(teams)] for agent in range(self._agents)]

    def _turn_with(self, vehicle: Vehicle[Any, Any], width: int) -> None:
        unused, state = [filled(Drive)] * width, vehicle.state
        listed = [drive for field in self._bodies for drive in (field[0].drives + unused)[:width]]
        drives = wp.array(listed, Drive, device=vehicle.device).reshape((-1, width))
        causes = (None, state.steering) if self._is_car else (state.motor_command, None)
        for jobs, dt in ((vehicle._stages, vehicle.dt), (vehicle._restarts, 0.0)):
            jobs.append(
                vehicle._job(turn_joints, vehicle._moving, self._fleet, drives, *causes, dt)
            )
