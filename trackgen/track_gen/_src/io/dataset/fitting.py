"""Whether a course fits in the model that stands round it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.scene.geoms.meshes import MeshGeom
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.scene import WarpScene

_ACROSS, _MOST_ALONG, _STEPS_IN_A_LEG = 9, 20_000, 16
_TRIES_FOR_ONE = 100
_DOWN = np.array([0.0, 0.0, -1.0])


def bounds_of(model: Model | None) -> Array:
    """`[2, 3]`: the lowest and the highest corner."""
    corners = [] if model else [np.zeros(3)]
    for part in model.parts if model else ():
        for mesh in (mesh for mesh in part.meshes if len(mesh.faces)):
            points = mesh.vertices @ part.transform[:3, :3].T + part.transform[:3, 3]
            corners += [points.min(0), points.max(0)]
    return np.array([np.min(corners, 0), np.max(corners, 0)], float)


@dataclass
class Site:
    """A course fits if the model has a floor just under all of it, and nothing in its way."""

    model: Model
    left_out: int = 0
    """How many courses `fitting` has passed over."""
    _scene: WarpScene = field(init=False)

    def __post_init__(self) -> None:
        self._scene = WarpScene(1, "cpu").add(MeshGeom(self.model, solid=False))

    def check(self, course: AnyCourse) -> None:
        if fault := self._fault(course):
            raise ValueError(f"{course.name!r:.60} does not fit: {self._advice(course, fault)}")

    def fitting(self, courses: Iterator[AnyCourse]) -> Iterator[tuple[int, AnyCourse]]:
        """Those that fit, each with its place among them all."""
        for number, course in enumerate(courses):
            if not (fault := self._fault(course)):
                yield number, course
                continue
            self.left_out += 1
            if number + 1 >= _TRIES_FOR_ONE * ((kept := number + 1 - self.left_out) + 1):
                raise ValueError(
                    f"{kept:,} of {number + 1:,} courses fit. In the last, "
                    f"{self._advice(course, fault)}"
                )

    def _advice(self, course: AnyCourse, fault: str) -> str:
        def spans(points: Array) -> str:
            ends = zip("xyz", points.min(0).round(1) + 0, points.max(0).round(1) + 0, strict=True)
            return ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in ends)

        return (
            f"{fault}. The model spans {spans(bounds_of(self.model))} m, and the course "
            f"{spans(course.points)} m. The model must be in metres, with its floor at z = 0. "
            "Check its up axis (--model-up, or up= in load_model), or give its plan as a venue"
        )

    def _fault(self, course: AnyCourse) -> str | None:
        faults = self._on_road(course) if isinstance(course, Road) else self._in_flight(course)
        for what, points, is_at_fault in faults:
            if is_at_fault.any():
                x, y, _ = points[is_at_fault.argmax()]
                return f"{what} at ({x:.1f}, {y:.1f})"
        return None

    def _on_road(self, road: Road) -> Iterator[tuple[str, Array, Array]]:
        """Balls that rest on the road, so close together that nothing can stand between them."""
        radius = road.width / (_ACROSS - 1)
        stations = np.linspace(0, road.length, min(math.ceil(road.length / radius), _MOST_ALONG))
        left, right = (along(road, line, stations) for line in (road.left, road.right))
        points = np.linspace(left, right, _ACROSS).reshape(-1, 3) - radius * _DOWN
        yield "the model stands in the road", points, self._room(points) < 0.75 * radius
        drop = self._drop(points)
        yield "the model's floor covers the road", points, drop < 0.999 * radius
        yield from _floorless(points, drop, road.center[:, 2].min() - road.width / 2)

    def _in_flight(self, gates: GateCourse) -> Iterator[tuple[str, Array, Array]]:
        is_blocked = self._room(gates.position) < 0.99 * gates.half_size
        yield "the model stands in a gate", gates.position, is_blocked & (gates.flag == 0)
        guide = gates.guide(_STEPS_IN_A_LEG).reshape(-1, 3)
        ways = lines.following(guide) - guide
        free = self._scene.cast_rays(guide, ways).distance.numpy()
        yield "the model stands between two gates", guide, free < np.linalg.norm(ways, axis=1)
        lowest = min(0.0, gates.position[:, 2].min()) - 4 * gates.half_size.max()
        yield from _floorless(guide, self._drop(guide), lowest)

    def _room(self, points: Array) -> Array:
        return np.asarray(self._scene.query_sdf(points, distance_only=True).numpy())

    def _drop(self, points: Array) -> Array:
        """From a ball, which cannot slip between two triangles as a ray might."""
        ball = 1e-5 * float(np.abs(points).max())
        hits = self._scene.cast_rays(points, np.tile(_DOWN, (len(points), 1)), radius=ball)
        return np.asarray(hits.distance.numpy() + ball)


def along(road: Road, line: Array, stations: Array) -> Array:
    """The points of one of its lines, so many metres into the lap."""
    ends = np.vstack([line, lines.following(line, road.closed)[-1:]])
    return np.stack([np.interp(stations % road.length, road.arclen, x) for x in ends.T], 1)


def _floorless(points: Array, drop: Array, lowest: float) -> Iterator[tuple[str, Array, Array]]:
    yield "the model has no floor under the course", points, np.isinf(drop)
    is_far = np.full(len(points), (points[:, 2] - drop).max() < lowest)
    yield "the model's floor is far below the course", points, is_far
