"""The ground that lies under each env's own course."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import GateSequence, HasBand, HasGateFrames, Layout
from track_gen._src.geometry.cells import cell_count
from track_gen._src.geometry.gates import floor_under
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import Rows, live_count, rows_of, selected
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.geoms.tessellation import Solid, Triangles, convex_bodies, merged, tube
from track_gen._src.scene.search.data import FAR, GROUND, PLANE, Body, GeomData
from track_gen._src.scene.search.tree import fit_branches, set_leaf
from track_gen._src.scene.solids.embankments import heap
from track_gen._src.scene.solids.parts import CoursePart, survey

_BELOW_THE_ROAD = 0.02  # of its width
_FLAT = 1.0e-4  # of its width: a road whose heights differ by less needs no embankments
_TOP = np.array([(0, 4, 1), (1, 4, 5), (1, 5, 2), (2, 5, 6), (2, 6, 3), (3, 6, 7)])
"""The triangles between two cross-sections, as `column_of` has them."""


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
        lowest, highest = float(wp.where(n > 0, wp.inf, 0.0)), float(-wp.inf)
        for i in range(n):
            lowest = wp.min(lowest, wp.min(road.inner[i].z, road.outer[i].z))
            highest = wp.max(highest, wp.max(road.inner[i].z, road.outer[i].z))
        cover, is_hilly = _BELOW_THE_ROAD * width, highest - lowest > _FLAT * width
        geom.first[e] = e * slots
        geom.count[e] = 1 + wp.where(is_hilly, cell_count(road) + 2 * int(road.open), 0)
        geom.profile[e] = wp.vec2(0.0, lowest - cover)
        set_leaf(geom, e, 0, wp.vec3(-FAR), wp.vec3(FAR, FAR, lowest))
        if is_hilly:
            # The toes end beneath the plane, so that even the lowest flank has a width.
            heap(road, geom, e, lowest - 2.0 * cover, cover)
            fit_branches(geom, e)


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
    """An endless level plane in each env, and embankments that carry the road above it.

    The plane, element 0, lies a fiftieth of the road's width under the road's lowest point. The
    embankments stay as far under the road, and leave a road open that passes beneath a bridge.

    Under gates there is only the plane, at z = 0. If any gate's opening reaches below 0, it lies
    one opening under that.

    Args:
        dip: How far gates that move may sink, in openings.
    """

    def __init__(self, *, dip: float = 0.0, name: str = "ground") -> None:
        super().__init__(name)
        self._dip = Knob(name="dip", low=0).check(dip)

    def level(self, scene_index: int = 0) -> float:
        """The height of one env's plane, in metres."""
        self._check_scene(scene_index)
        if self._kind == PLANE:
            return float(self._bodies(scene_index)["position"][0, 2])
        return float(self._data.profile.numpy()[scene_index, 1])

    def hills(self, scene_index: int = 0) -> Triangles:
        """The upper surface of one env's embankments, without the plane. A flat course has none.

        Returns `[n, 3]` vertices, in metres in the world's frame, and `[m, 3]` faces that face up.
        """
        self._check_scene(scene_index)
        sections = self._sections(scene_index)
        vertices, faces = sections.reshape(-1, 3), _tops(len(sections))
        a, b, c = vertices[faces.T]
        is_up = np.cross(b - a, c - a)[:, 2:] >= 0
        return merged([(vertices, np.where(is_up, faces, faces[:, ::-1]))])

    @property
    def _kind(self) -> int:  # type: ignore[override]
        return GROUND if hasattr(self._source, "outer") else PLANE

    @property
    def _requires(self) -> type:  # type: ignore[override]
        return HasBand if hasattr(self._source, "outer") else HasGateFrames

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        if self._requires is HasGateFrames:
            gates = on_device(GateSequence, source, HasGateFrames)
            return _under_gates, 1, [gates, rows_of(source, layout), self._dip]
        if self._dip:
            raise ValueError(f"dip is for gates, so under a track it must be 0; got {self._dip}")
        return _under_road, layout.stride + 4, [roads_of(source, layout, HasBand)]

    def _sections(self, scene_index: int) -> Any:
        """`[n, 4, 3]`: from toe to toe. A loop's last repeats its first."""
        first, count = (int(of.numpy()[scene_index]) for of in (self._data.first, self._data.count))
        if count == 1:
            return np.zeros((0, 4, 3))
        points = self._data.points[4 * first : 4 * (first + count)]
        return points.numpy().reshape(-1, 4, 3).astype(float)

    def _solids(self, scene_index: int) -> list[Solid]:
        """A square of the plane, and then the embankments if there are any."""
        sections, level = self._sections(scene_index), self.level(scene_index)
        size = np.ones(3) * max(1.0, np.abs(sections[..., :2]).max(initial=0) / 80)
        plane = convex_bodies(PLANE, np.array([[0.0, 0.0, level]]), np.eye(3), size)
        return [plane, _earth(sections, level)] if len(sections) else [plane]


def _tops(sections: int) -> Any:
    return (4 * np.arange(sections - 1)[:, None, None] + _TOP).reshape(-1, 3)


def _earth(sections: Any, level: float) -> Solid:
    """Embankments as a closed mesh, with a piece under each triangle that rises above the plane."""
    is_loop = np.array_equal(sections[0], sections[-1])
    feet = sections.copy()
    depth = 0.1 * np.linalg.norm(sections[:, 1] - sections[:, 2], axis=1).mean()
    feet[..., 2] = sections[..., 2].min() - depth
    rings = np.hstack([sections[:, ::-1], feet])
    earth = tube(rings[:-1] if is_loop else rings, is_loop)
    tops = _tops(len(sections))
    rises = sections[..., 2].ravel()[tops].max(1) > level + 1e-3 * depth
    ring, corner = np.divmod(tops[rises], 4)
    start = 8 * ring % len(earth.vertices)
    return earth._replace(pieces=np.hstack([start + 3 - corner, start + 4 + corner]))
