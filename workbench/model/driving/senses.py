"""A lidar and a landmark sensor for any body on the timeline, at any step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import scene as scenes
from track_gen import sim
from workbench.model.arrays import Floats, floats, on_cpu, rotations, unit
from workbench.model.batches.batch import Batch
from workbench.model.driving import field
from workbench.model.driving.racing import lidar_points
from workbench.model.driving.timeline import Body, Timeline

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
    half_extents: field.Size
    race: tuple[tuple[int, field.Size], ...] = ()
    """The number and the size of each vehicle, if it has rivals."""


def edges_of(timeline: Timeline) -> str:
    edges = timeline.recording.notes.get("edges") if timeline.recording else None
    return edges if edges in EDGES else EDGES[0]


def seat_of(timeline: Timeline, batch: Batch, body: Body) -> Seat:
    race = tuple((field.number_of(each), field.size_of(each)) for each in field.race_of(body))
    return Seat(batch, int(body["env"]), edges_of(timeline), field.size_of(body), race)


class Vantage:
    """One course's scene, and a pose in it. Making the first compiles kernels."""

    def __init__(self, seat: Seat, scenery: Sequence[scenes.Geom] = ()) -> None:
        batch, self.seat = seat.batch, seat
        if not batch.valid[seat.env]:
            raise ValueError(f"{batch.noun} {seat.env} is invalid, so there is nothing to sense")
        self.position: wp.array[wp.vec3f] = wp.zeros(1, wp.vec3f, "cpu")
        self.orientation: wp.array[wp.quatf] = wp.zeros(1, wp.quatf, "cpu")
        self._course, self._parts = batch.part([seat.env]), parts_of(batch, seat.edges)
        scenery = [scenes.Ground(), *scenery]
        self.scene = scenes.build_scene(self._course, self._parts, scenery=scenery)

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
        on_road, sizes = not seat.batch.is_gates, floats([size for _, size in seat.race])
        self._hulls: scenes.BoxGeom | scenes.SphereGeom | None = None
        if seat.race and on_road:
            self._hulls = scenes.BoxGeom(sizes * field.CAR_HULL, name="agents")
        elif seat.race:
            self._hulls = scenes.SphereGeom(sizes[:, 0] / field.AROUND[0], name="agents")
        super().__init__(seat, [self._hulls] if self._hulls else [])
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
        if self._hulls:
            poses, is_there = field.poses_of(body, [number for number, _ in self.seat.race])
            is_there &= [number != field.number_of(body) for number, _ in self.seat.race]
            if not self.seat.batch.is_gates:  # a car's box stands on its origin
                rises = [size[2] * field.CAR_HULL[2] for _, size in self.seat.race]
                poses[:, :3, 3] += poses[:, :3, 2] * floats(rises)[:, None]
            self._hulls.update(poses=poses, scales=on_cpu(is_there))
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
