"""Where the prints lie along a road and its walls. Cameras and meshes read the same charts."""

import math
from collections.abc import Iterable
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import HasBand, check_source
from track_gen._src.core.seeds.hash import mixed_with
from track_gen._src.geometry.planar import plan
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import STATUS, selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.looks.prints import (
    BARRIER,
    BARRIER_TILE,
    GRASS_TILE,
    ROAD_TILE,
    START,
    START_LINE,
)
from track_gen._src.scene.search.data import GROUND, ROAD, WALL, GeomData
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.parts import survey

_GENTLEST_CORNER = 0.1  # the road's width over the radius
_LONGEST_START = 1.0 - 2.0 * START_LINE  # in tiles: a longer cell would show the line twice


@wp.struct
class Stretch:
    """A road's cell, or a wall's segment. For the ground, `span` is a tile's side in metres."""

    u: float
    """At its start."""
    span: float
    """How much u grows by its end."""
    number: int
    """Of its print."""


@wp.struct
class Charted:
    """Each row of `stretches` belongs to a view of the scene index in `indices`."""

    stretches: wp.array2d[Stretch]
    indices: wp.array[int]
    agents: int


@wp.func
def _stretch(u: float, span: float, number: int) -> Stretch:
    stretch = Stretch()
    stretch.u = u
    stretch.span = span
    stretch.number = number
    return stretch


@wp.func
def _middle(geom: GeomData, base: int, section: int) -> wp.vec3:
    return 0.5 * (geom.points[base + 2 * section] + geom.points[base + 2 * section + 1])


@wp.func
def _bend(geom: GeomData, base: int, cells: int, is_loop: bool, cell: int, reach: int) -> float:
    """The width over the radius, within `reach` cells. Positive towards the inner border."""
    rear, front = wp.max(cell - reach, 0), wp.min(cell + 1 + reach, cells)
    if is_loop:
        rear, front = (cell - reach + cells) % cells, (cell + 1 + reach) % cells
    arriving = plan(_middle(geom, base, cell) - _middle(geom, base, rear))
    leaving = plan(_middle(geom, base, front) - _middle(geom, base, cell + 1))
    own = wp.length(_middle(geom, base, cell + 1) - _middle(geom, base, cell))
    inward = plan(geom.points[base + 2 * cell] - geom.points[base + 2 * cell + 1])
    run = own + 0.5 * (wp.length(arriving) + wp.length(leaving))
    return wp.dot(inward, wp.normalize(leaving) - wp.normalize(arriving)) / wp.max(run, 1.0e-18)


@wp.func
def _chart_road(geom: GeomData, base: int, cells: int, out: wp.array[Stretch], at: int) -> None:
    is_loop = wp.length_sq(geom.points[base] - geom.points[base + 2 * cells]) == 0.0
    start = wp.where(is_loop, 0, 1)  # an open road has a run-off before and after
    lap, width = wp.float64(0.0), float(0.0)
    for k in range(start, cells - start):
        lap += wp.float64(wp.length(_middle(geom, base, k + 1) - _middle(geom, base, k)))
        width += wp.length(geom.points[base + 2 * k + 1] - geom.points[base + 2 * k])
    width /= float(cells - 2 * start)
    # A whole number of tiles, so that a loop has no seam and the finish falls on a line.
    tiles = wp.max(wp.round(float(lap) / (ROAD_TILE * width)), 1.0)
    per_metre = wp.float64(tiles) / lap
    reach = wp.clamp(int(wp.round(width * float(cells) / float(lap))), 1, wp.max(cells // 8, 1))
    usual = float(0.0)
    for k in range(cells):
        usual += wp.abs(_bend(geom, base, cells, is_loop, k, reach)) / float(cells)
    corner = wp.max(_GENTLEST_CORNER, 1.1 * usual)
    along = -per_metre * wp.float64(wp.length(_middle(geom, base, start) - _middle(geom, base, 0)))
    for k in range(cells):
        step = per_metre * wp.float64(
            wp.length(_middle(geom, base, k + 1) - _middle(geom, base, k))
        )
        u, span = float(along - wp.floor(along)), float(step)
        bend = _bend(geom, base, cells, is_loop, k, reach) / corner
        # A corner has a kerb on its inside, and a tight one on its outside too.
        number = wp.where(wp.abs(bend) > 2.5, 3, wp.where(bend > 1.0, 1, 2 * int(bend < -1.0)))
        for line in range(2):
            beyond = float(along - wp.float64(float(line) * tiles))
            if beyond < START_LINE and beyond + span > -START_LINE:
                u = wp.max(beyond, -_LONGEST_START)
                span = wp.min(beyond + span, _LONGEST_START) - u
                number = START
                break
        out[at + k] = _stretch(u, span, number)
        along += step


@wp.func
def _chart_walls(
    geom: GeomData, row: int, base: int, cells: int, out: wp.array[Stretch], at: int
) -> None:
    tile = BARRIER_TILE * (2.0 * geom.profile[row].x + geom.profile[row].y)
    for side in range(2):
        length = wp.float64(0.0)
        for k in range(side, 2 * cells, 2):
            length += wp.float64(wp.length(geom.points[base + k + 2] - geom.points[base + k]))
        per_metre = wp.float64(wp.max(wp.round(float(length) / tile), 1.0)) / length
        along = wp.float64(0.0)
        for k in range(side, 2 * cells, 2):
            step = wp.float64(wp.length(geom.points[base + k + 2] - geom.points[base + k]))
            out[at + k] = _stretch(float(along - wp.floor(along)), float(per_metre * step), BARRIER)
            along += per_metre * step


@wp.kernel(enable_backward=False)
def _chart_strip(
    first: int,
    mask: wp.array[int],
    charted: Charted,
    column: int,
    geom: GeomData,
    marks: wp.array[wp.uint32],
) -> None:
    view = first + wp.tid()
    row = charted.indices[view] // charted.agents
    if not selected(mask, view) or row < 0 or row >= geom.count.shape[0] or geom.count[row] == 0:
        return
    base, cells = 2 * geom.first[row], int(geom.count[row])
    if geom.kind == WALL:
        base, cells = int(geom.first[row]), cells // 2
        if geom.run[row] == 0:
            for leaf in range(geom.count[row]):
                cells = wp.max(cells, geom.standing[base + leaf] // 2 + 1)
    mark = mixed_with(wp.uint32(cells), wp.vec3(geom.profile[row].x, geom.profile[row].y, 0.0))
    for k in range(2 * cells + 2):
        mark = mixed_with(mark, geom.points[base + k])
    if mark != marks[view]:
        marks[view] = mark
        if geom.kind == WALL:
            _chart_walls(geom, row, base, cells, charted.stretches[view], column)
        else:
            _chart_road(geom, base, cells, charted.stretches[view], column)


@wp.kernel(enable_backward=False)
def _chart_ground(
    first: int, mask: wp.array[int], charted: Charted, column: int, roads: Roads
) -> None:
    view = first + wp.tid()
    row = charted.indices[view] // charted.agents
    if selected(mask, view) and row >= 0 and row < roads.inner.shape[0]:
        n, width = survey(road_of(roads, row))
        charted.stretches[view, column] = _stretch(0.0, GRASS_TILE * wp.where(n > 0, width, 1.0), 0)


class Charts:
    """The charts of `geoms`, for views of the scene indices in the live `indices`.

    The `jobs` take a mask of views, and bring the charts up to date with the geoms.
    """

    def __init__(self, geoms: Iterable[Geom], indices: wp.array[int], agents: int = 1) -> None:
        self.columns: dict[Geom, int] = {}
        """Where each geom's stretches start in a row."""
        room = 0
        for geom in geoms:
            if geom._kind in (ROAD, WALL, GROUND):
                self.columns[geom] = room
                points = len(geom._data.points) / len(geom._data.count)
                room += {ROAD: math.ceil(points / 2), WALL: math.ceil(points), GROUND: 1}[
                    geom._kind
                ]
        views, device = len(indices), indices.device
        self.data = Charted()
        self.data.stretches = wp.zeros((views, max(room, 1)), Stretch, device)
        self.data.indices, self.data.agents = indices, max(agents, 1)
        self.jobs: list[Job] = []
        for geom, column in self.columns.items():
            kernel, args = _chart_strip, list[Any]([geom._data, wp.zeros(views, wp.uint32, device)])
            if isinstance(geom, Ground):
                layout = check_source(geom._source, HasBand, optional=STATUS, consumer=repr(geom))
                kernel, args = _chart_ground, [roads_of(geom._source, layout, HasBand)]
            self.jobs.append(loaded_job(kernel, views, [None, self.data, column, *args], device))
