"""What a landmark sensor on the selected course's body would list."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from track_gen import sim
from track_gen.knobs import KnobGroup, knob
from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.senses import Seat, Spotter
from workbench.model.driving.timeline import Body
from workbench.model.knobs.sizes import size_of, sized
from workbench.overlays.sensors import Sensor
from workbench.view.facets import facets
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import Mesh
from workbench.view.painter import Painter

_GROUPS = (
    (("LEFT_CONE", "TOP_LEFT", "BOTTOM_LEFT"), palette.ACCENT, "on the left"),
    (("RIGHT_CONE", "TOP_RIGHT", "BOTTOM_RIGHT"), palette.SELECTED, "on the right"),
    (("FLAG",), palette.GOOD, "on a flag"),
)


@dataclass(kw_only=True)
class LandmarkKnobs(KnobGroup):
    count: int = knob(
        16, "The most that are listed.", label="Count", low=1, high=1024, slider=(1, 64)
    )
    fov: float = knob(
        120.0, "From edge to edge.", label="Field of view", low=1.0, high=360.0, unit="°"
    )
    reach: float | None = sized("Range", "Anything further off is not seen.", 12.0, (1, 50))


class LandmarksInView(Sensor[Spotter]):
    name, title = "landmarks", "Landmarks"
    help = "The nearest cones or gate corners that the selected agent can see."

    def __init__(self) -> None:
        super().__init__(LandmarkKnobs())
        self.points: Floats = np.empty((0, 3))
        self.kinds: NDArray[np.int_] = np.empty(0, int)
        self.mesh = Mesh("landmarks' cones")
        self._cones_of: object = None

    def build(self, seat: Seat) -> Spotter:
        knobs = self.options.values
        reach = size_of(knobs, "reach", seat.batch.width_of(seat.env))
        return Spotter(seat, knobs.count, knobs.fov, reach)

    def sense(self, showing: Showing, sensor: Spotter, body: Body) -> None:
        self.points, self.kinds = sensor.spot(body)
        if sensor.edges is None or self.skinned == (sensor.seat.env, "cones"):
            self.erase()
        elif self._cones_of != (sensor, showing.grid):
            self._cones_of, (vertices, faces) = (sensor, showing.grid), sensor.edges
            placed = floats(vertices + showing.grid.offsets[body["env"]])
            self.mesh.show(facets(placed, faces, palette.CONE))

    def erase(self) -> None:
        self._cones_of = None
        self.mesh.show(None)

    def explain(self, showing: Showing, body: Body, painter: Painter) -> Key:
        offset, camera, entries = showing.grid.offsets[body["env"]], painter.camera, []
        origin = body["position"] + offset
        # The lines are drawn over the scene, so they begin clear of the body.
        start, size = camera.project(origin), body.group.half_extents[body.index].max()
        clear = 1.3 * size * camera.scale_at(origin)
        for names, colour, words in _GROUPS:
            kinds = [sim.LandmarkKind[name] for name in names]
            if not len(points := self.points[np.isin(self.kinds, kinds)]):
                continue
            for end in (ends := camera.project(points + offset)):
                if np.linalg.norm(end - start) > clear:
                    painter.line([start + clear * unit(end - start), end], palette.RAY, 0.065)
            painter.dots(ends, colour, 0.25)
            entries.append((colour, f"{len(points)} {words}"))
        return Key(self.title, entries, remark="" if entries else "none in view")
