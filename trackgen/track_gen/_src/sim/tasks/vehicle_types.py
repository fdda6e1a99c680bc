"""A table of vehicle types, from which each vehicle gets one at each reset."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.knobs.held import model_of
from track_gen._src.core.seeds.draws import TYPE_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.tasks.fitting import ScaledModel, changes_the_default, fitted
from track_gen._src.sim.tasks.observations import Block
from track_gen._src.sim.vehicles.parameters import SHARED, Ranges
from track_gen._src.sim.vehicles.vehicle import Vehicle
from track_gen._src.sim.vehicles.wind import open_to_wind

_MOST_TYPES = 256
_DELAYS = "action_delay", "sensor_latency"


@wp.kernel(enable_backward=False)
def _draw(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    chosen: wp.array[int],
    types_out: wp.array[int],
    block_out: wp.array2d[float],
) -> None:
    row, count = first + wp.tid(), block_out.shape[1]
    if selected(mask, row):
        rng = random_stream(seeds[row], TYPE_STREAM)
        fixed = chosen[row % chosen.shape[0]]
        types_out[row] = wp.where(fixed >= 0, fixed, wp.randi(rng, 0, count))
        for k in range(count):
            block_out[row, k] = wp.where(k == types_out[row], 1.0, 0.0)


def checked_types(
    given: object,
    vehicle: object,
    models: Mapping[str, Any],
    randomize: Ranges | None,
    suited: Callable[[], ScaledModel],
) -> list[Any]:
    """The parameters of each type, or none if there is no table."""
    if given is None:
        return []
    if vehicle is not None:
        raise ValueError("pass either vehicle or vehicle_types; got both")
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise TypeError(f"vehicle_types must be a list of vehicles; got {given!r:.60}")
    if not 1 <= len(given) <= _MOST_TYPES:
        raise ValueError(f"vehicle_types must have 1 to {_MOST_TYPES} entries; got {len(given)}")
    table = [
        fitted(entry, suited(), models, randomize)
        if changes_the_default(entry)
        else open_to_wind(model_of(f"vehicle_types[{k}]", models, entry), entry, randomize)
        for k, entry in enumerate(given)
    ]
    for name in SHARED:
        if len(values := {getattr(entry, name, None): 0 for entry in table}) > 1:
            raise ValueError(f"vehicle_types must all have the same {name}; got {[*values]}")
    return table


def roomiest(table: Sequence[Any]) -> Any:
    """What to build the vehicles as, so that their queues are long enough for every type."""
    longest = {name: max(getattr(entry, name) for entry in table) for name in _DELAYS}
    return dataclasses.replace(table[0], **longest)


class VehicleTypes:
    """The `vehicle_types` of an environment that was given some."""

    def __init__(
        self, vehicle: Vehicle[Any, Any], table: Sequence[Any], agents: int, seeds: wp.array[int]
    ) -> None:
        rows, device = vehicle.num_envs, vehicle.device
        self._count, self._agents = len(table), agents
        self.present: wp.array[int] = wp.zeros(rows, int, device)
        """`[num_rows]`, live: each vehicle's index in the table."""
        self._chosen: wp.array[int] = wp.full(rows, -1, int, device)
        self._block = Block(wp.zeros((rows, len(table)), float, device), 0, len(table), 0.0, 1.0)
        vehicle._table.use_types(table, self.present)
        vars(vehicle.parameters).update({name: getattr(table[0], name) for name in _DELAYS})
        args = [None, seeds, self._chosen, self.present, self._block.source]
        self._draw = loaded_job(_draw, rows, args, device)

    def choose(
        self, index: int | None, *, env: int | None = None, agent: int | None = None
    ) -> None:
        """Give vehicles one type at each reset from now on, or with None draw theirs again.

        Args:
            env, agent: Whose. By default those of all envs, and of all agents.
        """
        refuse_capture(self._chosen.device, "a choice of vehicle types")
        chosen = self._chosen.numpy().reshape(-1, self._agents).copy()
        where = _one_or_all("env", env, len(chosen)), _one_or_all("agent", agent, self._agents)
        chosen[where] = -1 if index is None else _one_or_all("index", index, self._count)
        self._chosen.assign(chosen.ravel())

    def _foreseen(self, seeds: wp.array[int]) -> tuple[Job, wp.array[int]]:
        """A job that draws the types for several batches of seeds, and its array."""
        rows, device = len(seeds), seeds.device
        types, block = wp.zeros(rows, int, device), wp.zeros((rows, self._count), float, device)
        return loaded_job(_draw, rows, [None, seeds, self._chosen, types, block], device), types


def _one_or_all(name: str, given: int | None, count: int) -> Any:
    if given is None:
        return slice(None)
    return Knob(name=name, kind="int", low=0, high=count - 1).check(given)
