"""What a lidar on the selected course's body would sense."""

from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from track_gen.knobs import KnobGroup, knob
from workbench import palette
from workbench.desk import Desk, Skinned
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.senses import Scanner, Seat, Vantage, seat_of
from workbench.model.driving.timeline import Body
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import size_of, sized
from workbench.model.probing.solids import course_in_question
from workbench.view.facets import facets
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh
from workbench.view.painter import Painter

V = TypeVar("V", bound=Vantage)
_MOST_LINES = 90  # more rays than this would only fill the road with ink


class Sensor(Overlay, Generic[V]):
    """`body` is the one that it sensed from last, if it has anything to show."""

    def __init__(self, knobs: KnobGroup) -> None:
        self.options = Options(knobs)
        self.body: Body | None = None
        self.skinned: Skinned | None = None
        self._task = LatestTask[V]()
        self._sensed: object = None

    def build(self, seat: Seat) -> V:
        """Runs in the background."""
        raise NotImplementedError

    def sense(self, showing: Showing, sensor: V, body: Body) -> None:
        raise NotImplementedError

    def explain(self, showing: Showing, body: Body, painter: Painter) -> Key:
        raise NotImplementedError

    def follow(self, showing: Showing, desk: Desk) -> bool:
        timeline, batch = desk.timeline, showing.batch
        env = course_in_question(batch, showing.grid, showing.selected)
        body = timeline.body_on(env) if timeline.batch is batch else None
        if body is not None:
            seat = seat_of(timeline, batch, body)
            self._task.ask((seat, self.options.values), partial(self.build, seat))
        sensor = self._task.result
        if self._sensed == (sensed := (sensor, body, showing.grid, desk.skinned)):
            return False
        self._sensed, self.body, self.skinned = sensed, body if sensor else None, desk.skinned
        if sensor and body:
            self.sense(showing, sensor, body)
        else:
            self.erase()
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self.body is not None:
            painter.keys.append(self.explain(showing, self.body, painter))
            return
        problem = self._task.problem
        idle = "working" if self._task.pending else "needs an agent: drive, or open a recording"
        painter.keys.append(Key(self.title, remark=problem or idle, is_warning=bool(problem)))

    def erase(self) -> None:
        """Called when there is nothing to show."""

    def clear(self) -> None:
        self._task.drop()
        self.body = self._sensed = None
        self.erase()

    @property
    def is_ready(self) -> bool:
        return not self._task.pending


@dataclass(kw_only=True)
class LidarKnobs(KnobGroup):
    rays: int = knob(64, "How many.", label="Rays", low=1, high=4096, slider=(8, 1080), log=True)
    fov: float = knob(
        270.0,
        "From the first ray to the last.",
        label="Field of view",
        low=1.0,
        high=360.0,
        unit="°",
    )
    reach: float | None = sized("Range", "Anything further off is a miss.", 12.0, (1, 50))


class LidarRays(Sensor[Scanner]):
    """A recording's own ``lidar_points`` take the place of a scan."""

    name, title = "lidar", "Lidar"
    help = "The rays of a lidar on the selected agent, and the edges and rivals that they hit."

    def __init__(self) -> None:
        super().__init__(LidarKnobs())
        self.points: Floats = np.empty((0, 3))
        self.mesh = Mesh("lidar's edges")
        self._edges_of: object = None

    def build(self, seat: Seat) -> Scanner:
        knobs = self.options.values
        return Scanner(
            seat, knobs.rays, knobs.fov, size_of(knobs, "reach", seat.batch.width_of(seat.env))
        )

    def sense(self, showing: Showing, sensor: Scanner, body: Body) -> None:
        if _has_own_scan(body):
            self.points = body["lidar_points"]
            self.erase()
            return
        self.points = sensor.scan(body)
        if sensor.edges is None or self.skinned == (sensor.seat.env, sensor.seat.edges):
            self.erase()
        elif self._edges_of != (sensor, showing.grid):
            self._edges_of, (vertices, faces) = (sensor, showing.grid), sensor.edges
            colour = palette.CONE if sensor.seat.edges == "cones" else palette.SOLID
            self.mesh.show(
                facets(floats(vertices + showing.grid.offsets[body["env"]]), faces, colour)
            )

    def erase(self) -> None:
        self._edges_of = None
        self.mesh.show(None)

    def explain(self, showing: Showing, body: Body, painter: Painter) -> Key:
        hits = self.points[np.isfinite(self.points).all(1)]
        offset, height = showing.grid.offsets[body["env"]], body.group.half_extents[body.index, 2]
        origin = body["position"] + floats([0, 0, height * (not showing.batch.is_gates)])
        start, ends = painter.camera.project(origin + offset), painter.camera.project(hits + offset)
        # They are drawn over the scene, so they begin clear of the body.
        clear = (
            1.3
            * body.group.half_extents[body.index].max()
            * painter.camera.scale_at(origin + offset)
        )
        for end in ends[:: len(ends) // _MOST_LINES + 1]:
            if np.linalg.norm(end - start) > clear:
                painter.line([start + clear * unit(end - start), end], palette.RAY, 0.065)
        painter.dots(ends, palette.WINDOW, 0.15)
        words = f"{len(hits)} of {len(self.points)} rays hit"
        name = showing.batch.name(int(body["env"]))
        remark = f"on {showing.batch.noun} {name}" if name.isdecimal() else f"on {name}"
        remark += ", as the run has them" * _has_own_scan(body)
        return Key(self.title, [(palette.WINDOW, words)], remark=remark)


def _has_own_scan(body: Body) -> bool:
    return "lidar_points" in body and np.shape(body["lidar_points"])[1:] == (3,)
