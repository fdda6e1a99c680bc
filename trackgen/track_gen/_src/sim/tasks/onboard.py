"""The sensors that an environment's vehicle carries."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import unknown_name
from track_gen._src.sim.sensors.camera import Camera
from track_gen._src.sim.sensors.imu import Imu
from track_gen._src.sim.sensors.landmarks import Landmarks
from track_gen._src.sim.sensors.ranges import Lidar, Probes
from track_gen._src.sim.tasks.observations import Block
from track_gen._src.sim.vehicles.vehicle import Vehicle

Options = Mapping[str, Any] | bool | None
"""A sensor's keyword arguments, True for its defaults, or None for no such sensor."""
SENSOR_BLOCKS = ("lidar", "probes", "imu", "landmarks")
_SUPPLIED = {"scene", "body", "dt", "seed"}
_KINDS: Mapping[str, type] = {
    "lidar": Lidar,
    "probes": Probes,
    "imu": Imu,
    "camera": Camera,
    "landmarks": Landmarks,
}


def _checked_options(name: str, given: Options) -> dict[str, Any] | None:
    if given is None or isinstance(given, bool):
        return {} if given else None
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a dict of options, True or None; got {given!r:.60}")
    known = inspect.signature(_KINDS[name]).parameters.keys() - _SUPPLIED
    for key in given.keys() - known:
        raise ValueError(f"{name}: {unknown_name(key, sorted(known), 'option')}")
    return {key: [*v] if isinstance(v, Iterator) else v for key, v in given.items()}


def choose(
    observe: Iterable[str] | str | None, usual: Iterable[str], **sensors: Options
) -> tuple[list[str], dict[str, dict[str, Any]]]:
    """The blocks to observe, and the options of each sensor that is wanted."""
    checked = {name: _checked_options(name, given) for name, given in sensors.items()}
    options = {name: given for name, given in checked.items() if given is not None}
    if observe is None:
        return [*usual, *(name for name in SENSOR_BLOCKS if name in options)], options
    if not isinstance(observe, Iterable):
        raise TypeError(f"observe must be names of blocks; got {observe!r:.60}")
    names = list(dict.fromkeys([observe] if isinstance(observe, str) else observe))
    if not names:
        raise ValueError("observe must name at least one block; got none")
    return names, {name: {} for name in SENSOR_BLOCKS if name in names} | options


def in_full(options: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any] | None]:
    """Every option of every sensor, with its default where none is given."""

    def defaults(name: str) -> dict[str, Any]:
        known = inspect.signature(_KINDS[name]).parameters.values()
        return {option.name: option.default for option in known if option.name not in _SUPPLIED}

    return {n: {**defaults(n), **options[n]} if n in options else None for n in _KINDS}


class OnboardSensors:
    """Each sensor is None unless `options` has an entry for it."""

    def __init__(
        self, vehicle: Vehicle[Any, Any], options: Mapping[str, Any], seeds: wp.array[int]
    ) -> None:
        scene, body, self.options = vehicle.scene, vehicle.state, options

        def built(name: str, *args: Any, **keywords: Any) -> Any:
            return _KINDS[name](*args, **keywords, **options[name]) if name in options else None

        self.lidar: Lidar | None = built("lidar", scene, body, seed=seeds)
        self.probes: Probes | None = built("probes", scene, body, seed=seeds)
        self.imu: Imu | None = built("imu", body, vehicle.dt, seed=seeds)
        self.camera: Camera | None = built("camera", scene, body)
        self.shutter: wp.array[int] | None = None
        """If it is set, a step takes frames only in these rows."""
        self.landmarks: Landmarks | None = built("landmarks", scene, body, seed=seeds)
        self.blocks = {"imu": Block(self.imu.readings, 0, 6)} if self.imu else {}
        if self.landmarks:
            self.blocks["landmarks"] = Block(self.landmarks._values, 0, 4 * self.landmarks.count)
        for name, sensor in (("lidar", self.lidar), ("probes", self.probes)):
            if sensor:
                self.blocks[name] = Block(
                    sensor.ranges, 0, len(sensor.directions), 0, sensor.max_range
                )

    def after_step(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self.imu:
            self.imu.sample(ctx=ctx)
        self._look(ctx, mask, mask if self.shutter is None else self.shutter)

    def after_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        for sensor in (self.lidar, self.probes, self.imu, self.camera, self.landmarks):
            if sensor:
                sensor.reset(mask, ctx=ctx)
        self._look(ctx, mask, mask)

    def _look(
        self, ctx: LaunchContext, mask: wp.array[int] | None, due: wp.array[int] | None
    ) -> None:
        for sensor in (self.lidar, self.probes, self.landmarks):
            if sensor:
                sensor.scan(mask, ctx=ctx)
        if self.camera:
            self.camera.render(due, ctx=ctx)
