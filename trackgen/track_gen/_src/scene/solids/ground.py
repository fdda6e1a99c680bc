"""Level ground that lies under each env's own course."""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import GateSequence, HasBand, HasGateFrames, Layout
from track_gen._src.geometry.gates import floor_under
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import Rows, live_count, rows_of, selected
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.search.data import PLANE, Body, GeomData
from track_gen._src.scene.solids.parts import CoursePart, survey

_BELOW_THE_ROAD = 0.02  # of its width


@wp.func
def _spread(geom: GeomData, e: int, slots: int, height: float) -> None:
    body = Body()
    body.position = wp.vec3(0.0, 0.0, height)
    body.rotation = wp.diag(wp.vec3(1.0))
    body.size = wp.vec3(1.0)
    geom.first[e] = e * slots
    geom.count[e] = 1
    place_body(geom, e, 0, body)


@wp.kernel(enable_backward=False)
def _under_road(first: int, mask: wp.array[int], roads: Roads, slots: int, geom: GeomData) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        road = road_of(roads, e)
        n, width = survey(road)
        lowest = float(0.0)
        for i in range(n):
            lowest = wp.min(lowest, wp.min(road.inner[i].z, road.outer[i].z))
        _spread(geom, e, slots, lowest - _BELOW_THE_ROAD * width)


@wp.kernel(enable_backward=False)
def _under_gates(
    first: int,
    mask: wp.array[int],
    gates: OnDevice[GateSequence],
    rows: Rows,
    dip: float,
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        sill, opening = float(wp.inf), float(0.0)
        for i in range(e * rows.stride, e * rows.stride + live_count(rows, e)):
            sill = wp.min(sill, gates.position[i].z - gates.half_size[i] * (1.0 + 2.0 * dip))
            opening = wp.max(opening, 2.0 * gates.half_size[i])
        _spread(geom, e, slots, floor_under(sill, opening))


class Ground(CoursePart):
    """A level plane in each env: at z = 0, or lower where the course needs that.

    It lies a fiftieth of the road's width under the road's lowest point. If any gate's opening
    reaches below 0, it lies one opening under that.

    Args:
        dip: How far gates that move may sink, in openings.
    """

    _kind = PLANE

    def __init__(self, *, dip: float = 0.0, name: str = "ground") -> None:
        super().__init__(name)
        self._dip = Knob(name="dip", low=0).check(dip)

    @property
    def _requires(self) -> type:  # type: ignore[override]
        return HasBand if hasattr(self._source, "outer") else HasGateFrames

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        if self._requires is HasGateFrames:
            gates = on_device(GateSequence, source, HasGateFrames)
            return _under_gates, 1, [gates, rows_of(source, layout), self._dip]
        if self._dip:
            raise ValueError(f"dip is for gates, so under a track it must be 0; got {self._dip}")
        return _under_road, 1, [roads_of(source, layout, HasBand)]
