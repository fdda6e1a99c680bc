"""A lidar, a landmark sensor and a camera for any body on the timeline, at any step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import scene as scenes
from track_gen import sim
from workbench.model.arrays import Floats, floats, rotations, unit
from workbench.model.batches.batch import Batch
from workbench.model.driving.racing import lidar_points
from workbench.model.driving.timeline import Body

EDGES = ("walls", "cones")


def parts_of(batch: Batch, edges: str = EDGES[0]) -> list[scenes.Geom]:
    """What vehicles run into and sensors see."""
    if batch.is_gates:
        return [scenes.Frames(batch.bar)]
    return [scenes.Cones() if edges == "cones" else scenes.Walls(), scenes.Road()]


def moving_gates(body: Body, count: int) -> tuple[Floats, Floats] | None:
    """The centres and axes of its course's `count` gates, if the recording has them move."""
    if "gate_position" not in body or "gate_orientation" not in body:
        return None
    centres, turns = (np.atleast_1d(body[n])[:count] for n in ("gate_position", "gate_orientation"))
    if (centres.shape, turns.shape) != ((count, 3), (count, 4)):
        return None
    return floats(centres), rotations(floats(turns))


@dataclass(frozen=True)
class Seat:
    """What decides a sensor's scene, and its place on the body."""

    batch: Batch
    env: int
    edges: str
    half_extents: tuple[float, ...]


class Vantage:
    """One course's scene, and a pose in it. Making the first compiles kernels."""

    def __init__(self, seat: Seat) -> None:
        batch, self.seat = seat.batch, seat
        if not batch.valid[seat.env]:
            raise ValueError(f"{batch.noun} {seat.env} is invalid, so there is nothing to sense")
        self.position: wp.array[wp.vec3f] = wp.zeros(1, wp.vec3f, "cpu")
        self.orientation: wp.array[wp.quatf] = wp.zeros(1, wp.quatf, "cpu")
        self._course, self._parts = batch.part([seat.env]), parts_of(batch, seat.edges)
        self.scene = scenes.build_scene(self._course, self._parts, scenery=[scenes.Ground()])

    def move_to(self, body: Body) -> None:
        self.position.numpy()[0] = body["position"]
        self.orientation.numpy()[0] = unit(body["orientation"])
        count = int(self.seat.batch.count[self.seat.env])
        if self.seat.batch.is_gates and (moved := moving_gates(body, count)):
            (centres, axes), gates = moved, self._course
            aside = axes[:, 1] * gates.half_size.numpy()[:count, None]
            gates.position.numpy()[:count], gates.forward.numpy()[:count] = centres, axes[:, 0]
            gates.left.numpy()[:count] = centres + aside
            gates.right.numpy()[:count] = centres - aside
            self.scene["frames"].refresh()


class Scanner(Vantage):
    """A lidar in the middle of the body, and clear of the road under a flat one."""

    def __init__(self, seat: Seat, rays: int, fov: float, reach: float) -> None:
        super().__init__(seat)
        on_road = not seat.batch.is_gates
        self._lidar = sim.Lidar(
            self.scene,
            self,
            rays,
            fov=fov,
            max_range=reach,
            noise=0.0,
            mount=sim.Mount(
                (0.0, 0.0, max(seat.half_extents[2], 0.02 * seat.batch.width) * on_road)
            ),
        )
        self.edges = self.scene[seat.edges].triangles() if on_road else None

    def scan(self, body: Body) -> Floats:
        """``[ray, 3]``: where each ends, or NaN."""
        self.move_to(body)
        self._lidar.scan()
        return np.asarray(lidar_points(self._lidar)[0])


class Spotter(Vantage):
    """A landmark sensor without errors. A road has cones for it, even if it was driven in walls."""

    def __init__(self, seat: Seat, count: int, fov: float, reach: float) -> None:
        super().__init__(replace(seat, edges="cones"))
        on_road = not seat.batch.is_gates
        self.height = max(1.6 * seat.half_extents[1], 0.02 * seat.batch.width) * on_road
        self._sensor = sim.Landmarks(
            self.scene,
            self,
            count,
            fov=fov,
            max_range=reach,
            noise=0.0,
            range_noise=0.0,
            miss_rate=0.0,
            mount=sim.Mount((0.0, 0.0, self.height)),
        )
        self.edges = self.scene["cones"].triangles() if on_road else None

    def spot(self, body: Body) -> tuple[Floats, NDArray[np.int_]]:
        """Where the landmarks are in the world, and their kinds."""
        self.move_to(body)
        found = self._sensor.scan().numpy()[0]
        found = found[found[:, 3] > 0]
        axes = rotations(self.orientation.numpy()[0])
        points = body["position"] + (found[:, :3] + floats([0, 0, self.height])) @ axes
        return floats(points), found[:, 3].astype(int)


class Viewer(Vantage):
    """A camera that looks ahead, with every channel."""

    def __init__(self, seat: Seat, width: int, fov: float) -> None:
        super().__init__(seat)
        length, across, _ = seat.half_extents
        self._camera = sim.Camera(
            self.scene,
            self,
            width,
            3 * width // 4,
            fov=fov,
            mount=sim.Mount((0.4 * length, 0.0, 1.6 * across * (not seat.batch.is_gates))),
            output=sim.CHANNELS,
            tile=4 * length or seat.batch.width,
        )
        self._last: Body | None = None

    def look(self, body: Body) -> dict[str, NDArray[Any]]:
        """Flow leads to the step before, however the timeline got here."""
        before = Body(body.group, body.index, max(body.step - 1, 0))
        if before != self._last:
            self._camera.reset()
            if before["env"] == body["env"] and np.isfinite(before["position"]).all():
                self.move_to(before)
                self._camera.render()
        self._last = body
        self.move_to(body)
        images = self._camera.render()
        return {name: images[name].numpy()[0].copy() for name in sim.CHANNELS}
