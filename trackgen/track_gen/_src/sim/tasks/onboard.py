"""The sensors that an environment's vehicle carries."""

from collections.abc import Iterable, Mapping
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import unknown_name
from track_gen._src.sim.bodies.bodies import Models, VehicleBodies
from track_gen._src.sim.bodies.showing import in_sight
from track_gen._src.sim.sensors.camera import Camera, image_name
from track_gen._src.sim.sensors.imu import Imu
from track_gen._src.sim.sensors.landmarks import Landmarks
from track_gen._src.sim.sensors.mount import mount_of
from track_gen._src.sim.sensors.pixels import PLANES, Feed, Pixels
from track_gen._src.sim.sensors.ranges import Lidar, Probes
from track_gen._src.sim.tasks.observations import Block
from track_gen._src.sim.tasks.sensor_options import KINDS, Sensors, cameras_in
from track_gen._src.sim.vehicles.vehicle import Vehicle


def _needs_bodies(vehicle: Vehicle[Any, Any], options: Mapping[str, Any]) -> bool:
    """Whether a camera with these options would see any."""
    at = mount_of(options.get("mount")).position
    return bool(in_sight(vehicle, at, options.get("own_body"), options.get("geoms")))


class OnboardSensors:
    """Each sensor is None unless `options` has an entry for it.

    Args:
        staged: The scenario's own cameras, which it renders itself.
        bodies: As the environment takes them.
    """

    def __init__(
        self,
        vehicle: Vehicle[Any, Any],
        options: Sensors,
        seeds: wp.array[int],
        staged: Iterable[Camera],
        bodies: Models | bool,
    ) -> None:
        scene, body, self.options = vehicle.scene, vehicle.state, options
        assert scene is not None

        def built(name: str, *args: Any, **keywords: Any) -> Any:
            return KINDS[name](*args, **keywords, **options[name]) if name in options else None

        self.lidar: Lidar | None = built("lidar", scene, body, seed=seeds)
        self.probes: Probes | None = built("probes", scene, body, seed=seeds)
        self.imu: Imu | None = built("imu", body, vehicle.dt, seed=seeds)
        self.bodies: VehicleBodies | None = None
        if bodies is not None and bodies is not False:
            self.bodies = VehicleBodies(vehicle, None if bodies is True else bodies)
        self.cameras: dict[str, Camera] = {}
        for name, own in cameras_in(options).items():
            try:
                if bodies is None and not self.bodies and _needs_bodies(vehicle, own):
                    self.bodies = VehicleBodies(vehicle)
                supplied: dict[str, Any] = {"name": name, "seed": seeds, "bodies": self.bodies}
                self.cameras[name] = Camera(scene, body, **supplied, **own)
            except (TypeError, ValueError) as error:
                if name != "camera":
                    error.args = (f"cameras[{name!r}]: {error}",)
                raise
        staged = list(staged)
        for camera in staged:  # each is like the main one, and stays so
            self.cameras["camera"].renderer._styling.followers.append(camera.renderer._styling)
        every = [*self.cameras.values(), *staged]
        self.by_prefix = {image_name(camera.name, ""): camera for camera in every}
        """The scenario's too, by what the names of their images begin with."""
        self.feeds = {
            image_name(camera.name, channel): Feed(camera, channel, camera.name in self.cameras)
            for camera in every
            for channel in camera.images
        }
        self.pixels: Pixels | None = None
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

    @property
    def stackable(self) -> Mapping[str, Feed]:
        return {name: feed for name, feed in self.feeds.items() if feed.channel in PLANES}

    def stack(self, images: Iterable[str]) -> None:
        """Keep these in `pixels`."""
        for name in images:
            if not (known := self.stackable):
                raise ValueError(f"observe: {name!r} needs a camera; got none")
            if name not in known:
                unknown = unknown_name(name, [*known], "image")
                raise ValueError(f"observe: {unknown}. A camera takes the channels of its output")
        self.pixels = Pixels({name: self.feeds[name] for name in images}, **self.options["pixels"])

    def after_step(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self.imu:
            self.imu.sample(ctx=ctx)
        self._look(ctx, mask, self._due(mask))

    def after_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        for sensor in (self.lidar, self.probes, self.imu, *self.cameras.values(), self.landmarks):
            if sensor:
                sensor.reset(mask, ctx=ctx)
        self._look(ctx, mask, mask)

    def push_frames(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Once a step's images have been delayed."""
        if self.pixels:
            self.pixels.after_step(ctx, mask, self._due(mask))

    def refill_frames(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if self.pixels:
            self.pixels.after_reset(ctx, mask)

    def _due(self, mask: wp.array[int] | None) -> wp.array[int] | None:
        return mask if self.shutter is None else self.shutter

    def _look(
        self, ctx: LaunchContext, mask: wp.array[int] | None, due: wp.array[int] | None
    ) -> None:
        for sensor in (self.lidar, self.probes, self.landmarks):
            if sensor:
                sensor.scan(mask, ctx=ctx)
        for camera in self.cameras.values():
            camera.render(due, ctx=ctx)
