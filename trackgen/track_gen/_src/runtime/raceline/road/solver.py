"""The solver of racing lines on roads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import HasBand, HasCenterline, Layout, Track, check_source
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.loops import before
from track_gen._src.geometry.planar import raised
from track_gen._src.geometry.road import place_on, under
from track_gen._src.runtime.raceline.base import LineSolver
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.band import REACH, Column
from track_gen._src.runtime.raceline.road.corridor import lay_corridor
from track_gen._src.runtime.raceline.road.descent import Duals, Scratch, improve
from track_gen._src.runtime.raceline.road.detours import Detours, Lanes, go_round
from track_gen._src.runtime.raceline.road.lanes.descent import room_for
from track_gen._src.runtime.raceline.road.lap import (
    FEWEST_STATIONS,
    Edge,
    Lap,
    Laps,
    Station,
    Survey,
    chord,
    lap_of,
    lift_on,
    measure_edges,
    point_on,
    run_of,
)
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.model import Model
from track_gen._src.runtime.raceline.road.speeds import fastest_speeds, first_slide, time_along
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import generation_of, nowhere, selected
from track_gen._src.runtime.shared.utility import loaded_job

_WORKERS = 64, 4096
"""The most envs that are worked on at once, on a CPU and on a GPU."""
_BYTES_OF_A_POINT, _BYTES_OF_WORK = 168, 900


@wp.func
def _direction(lap: Lap, i: int) -> wp.vec3:
    if lap.open and i == lap.n - 1:
        return wp.vec3()
    return wp.normalize(raised(chord(lap, i), lap.edges[i].rise))


@wp.kernel(enable_backward=False)
def _publish(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    limits: KnobArray[CarLimits],
    laps: Laps,
    line: OnDevice[RacingLine],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road, lap, car, survey = road_of(roads, e), lap_of(laps, e), limits[e], laps.surveys[e]
    n, stride, failed = lap.n, laps.offsets.shape[1], int(survey.blocked)
    base, distance, time = e * stride, wp.float64(0.0), wp.float64(0.0)
    for i in range(n):
        station = lap.stations[i]
        point = point_on(station, lap.offsets[i])
        place = follow(road, place_on(station.segment, 0.0), raised(point, 0.0))
        line.center[base + i] = under(road, place, point)
        height = line.center[base + i].z - lift_on(station, lap.offsets[i])
        station.middle = wp.vec3(station.middle.x, station.middle.y, height)
        lap.stations[i] = station
    if n > 0:
        measure_edges(lap)
        stalled = fastest_speeds(lap, car)
        failed = wp.where(failed < 0, stalled, failed)
        if failed < 0 and not lap.level:
            failed = first_slide(lap, car)
    for i in range(n):
        edge = lap.edges[i]
        if failed < 0 and not wp.abs(edge.curvature) * car.turning_radius <= 1.0:
            failed = i
        line.tangent[base + i] = wp.normalize(_direction(lap, before(i, n)) + _direction(lap, i))
        line.arclen[base + i] = float(distance)
        line.curvature[base + i] = edge.curvature
        line.speed[base + i] = wp.sqrt(lap.squares[i])
        line.time[base + i] = float(time)
        distance += wp.float64(run_of(edge))
        time += wp.float64(time_along(lap, i))
    for slot in range(base + n, base + stride):
        line.center[slot] = nowhere()
        line.tangent[slot] = nowhere()
        line.arclen[slot] = wp.nan
        line.curvature[slot] = wp.nan
        line.speed[slot] = wp.nan
        line.time[slot] = wp.nan
    line.length[e] = float(distance)
    line.lap_time[e] = wp.where(n > 0, float(time), wp.nan)
    line.count[e] = n
    line.open[e] = int(road.open)  # type: ignore[index]
    line.crossings[e] = int(road.crosses)  # type: ignore[index]
    line.valid[e] = wp.where(n > 0 and failed < 0, 1, 0)
    line.fail_index[e] = failed
    line.generation[e] = generation_of(roads.rows, e)


class RacingLineSolver(LineSolver[CarLimits]):
    """The fastest line that it can find along each track, and the speeds along it.

    Args:
        track: Read in place, now and by each `solve`.
        limits: A `CarLimits`, or a dict of changes to those that suit the roads' mean width now.
        obstacles: Upright boxes to go round, laid out as `LoadedTracks.obstacles` is, and read in
            place. By default the track's own. At a crossing, each counts on its own level.
    """

    def __init__(
        self,
        track: Track,
        limits: CarLimits | Mapping[str, Any] | None = None,
        obstacles: wp.array[Any] | None = None,
    ) -> None:
        check_source(track, HasBand, HasCenterline, consumer="RacingLineSolver")
        super().__init__(track, HasBand, CarLimits.suiting(_mean_width(track)), limits)
        count, device = self._num_envs, self._device
        boxes = getattr(track, "obstacles", None) if obstacles is None else obstacles
        stride, workers = (
            max(self._layout.stride, FEWEST_STATIONS),
            min(count, _WORKERS[device.is_cuda]),
        )
        size = bytes_of_solver(count, stride, device)
        check_free(f"{self._name} for {count:,} envs of {stride:,} points", size, device)

        def rows(dtype: Any, number: int = workers, length: int = stride) -> Any:
            return wp.empty((number, length), dtype, device)

        self._result = RacingLine.alloc(Layout(count, stride, device))
        roads, table = roads_of(track, self._layout, HasBand, HasCenterline), self._table
        laps = filled(
            Laps,
            stations=rows(Station, count),
            edges=rows(Edge, count),
            offsets=rows(float, count),
            squares=rows(float, count),
            surveys=wp.zeros(count, Survey, device),
        )
        scratch = filled(
            Scratch,
            columns=rows(Column, length=2 * stride + REACH),
            models=rows(Model),
            duals=rows(Duals),
            kept=rows(float),
            lanes=rows(float, workers * _uses_lanes(device), room_for(stride)),
        )
        straighten, quicken = (
            loaded_job(improve, workers, [None, racing, table, laps, scratch], device)
            for racing in (False, True)
        )
        self._stages = [self._job(lay_corridor, None, roads, table, laps), straighten]
        if boxes is not None:
            _check_boxes(boxes, count, device)
            lanes = filled(Detours, closed=rows(Lanes), came_from=rows(Lanes), gaps=rows(wp.vec2i))
            self._stages += [
                loaded_job(go_round, workers, [None, roads, boxes, laps, lanes], device),
                straighten,
            ]
        line = on_device(RacingLine, self._result)
        self._stages += [quicken, self._job(_publish, None, roads, table, laps, line)]
        self._begin()


class UnsolvedLines(RacingLineSolver):
    def _begin(self) -> None:
        """The limits of each env are not known yet."""

    @property
    def limits_of_envs(self) -> wp.array2d[float]:
        """A row for each env, as `row_of` gives it."""
        shape = self._num_envs, len(CarLimits.declared())
        rows: wp.array2d[float] = view_of(self._table, float, shape)
        return rows


def row_of(limits: CarLimits) -> list[float]:
    """In the order of their fields, with NaN for None."""
    values = (getattr(limits, name) for name in CarLimits.declared())
    return [np.nan if value is None else value for value in values]


def lines_within(track: Track, limits: Sequence[CarLimits]) -> RacingLine:
    """With limits of its own for each env."""
    solver = UnsolvedLines(track)
    solver.limits_of_envs.assign(np.array([row_of(own) for own in limits], np.float32))
    return solver.solve()


def bytes_of_solver(num_envs: int, stride: int, device: wp.Device) -> int:
    workers = min(num_envs, _WORKERS[device.is_cuda])
    lanes = 4 * workers * _uses_lanes(device) * room_for(stride)
    return stride * (num_envs * _BYTES_OF_A_POINT + workers * _BYTES_OF_WORK) + lanes


def _uses_lanes(device: wp.Device) -> bool:
    return device.is_cpu


def _mean_width(track: Track) -> float:
    refuse_capture(track.inner.device, "building a RacingLineSolver")
    widths = np.linalg.norm(track.outer.numpy() - track.inner.numpy(), axis=1)
    return float(widths[known].mean()) if (known := np.isfinite(widths)).any() else 0.0


def _check_boxes(boxes: object, num_envs: int, device: wp.Device) -> None:
    fits = isinstance(boxes, wp.array) and boxes.dtype is wp.float32 and boxes.device == device
    shape: tuple[int, ...] = getattr(boxes, "shape", ())
    if not (fits and shape[1:] == (7,) and shape[0] % num_envs == 0):
        raise ValueError(
            f"obstacles must be a float32 wp.array on {device}, of shape [{num_envs} * slots, 7]; "
            f"got {type(boxes).__name__} of shape {list(shape)}"
        )
