"""The solver of racing lines through gates."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.core.results import HasGateFrames, Layout
from track_gen._src.runtime.raceline.base import LineSolver
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.line import POINTS_PER_SPAN, FlightLine
from track_gen._src.runtime.raceline.flight.planning import desks_for, most_spans, plan_lines
from track_gen._src.runtime.raceline.flight.site import Hall, hall_of, site_of
from track_gen._src.runtime.shared.records import on_device
from track_gen._src.runtime.shared.utility import check_positive, loaded_job

_CPU_WORKERS, _CUDA_WORKERS = 128, 2048


class FlightLineSolver(LineSolver[DroneLimits]):
    """The fastest flying lap that it can find through each course's gates, as a `FlightLine`.

    The line goes through every opening in its turn. It keeps the margin from every frame,
    flag and obstacle of the batch, from the hall, and from the floor that `scene.Ground` lays.
    A course needs two gates or more, with openings wider than 0, to get a line.

    Args:
        limits: A `DroneLimits`, or a dict of changes to the usual ones.
        thickness, depth: Of the frames, as for `scene.Frames`.
        hall: A `Venue`, whose own margin is kept as well; the lowest and the highest corner of a
            box; or the config that made the gates, for its venue or its rectangle and its frames'
            thickness. By default it is the one in a loaded course's file, or else open air.
    """

    _result: FlightLine

    def __init__(
        self,
        gates: HasGateFrames,
        limits: DroneLimits | Mapping[str, Any] | None = None,
        *,
        thickness: float | None = None,
        depth: float | None = None,
        hall: Hall | None = None,
    ) -> None:
        super().__init__(gates, HasGateFrames, DroneLimits(), limits)
        own_hall, own_thickness = hall_of(gates)
        hall = own_hall if hall is None else hall
        if thickness is None:
            thickness = getattr(hall, "gate_frame_thickness", None) or own_thickness
        sizes = {"thickness": thickness, "depth": depth}
        bars = wp.vec2(*(0.0 if v is None else check_positive(k, v) for k, v in sizes.items()))
        site = site_of(gates, self._layout, bars, hall)
        stride, device = self._layout.stride, self._device
        layout = Layout(self._num_envs, most_spans(stride) * POINTS_PER_SPAN, device)
        self._result = FlightLine.alloc(layout)
        workers = min(self._num_envs, _CPU_WORKERS if device.is_cpu else _CUDA_WORKERS)
        walls = 0 if site.walls is None else len(site.walls)
        desks = desks_for(workers, stride, site.slots + walls, device)
        args = [None, site, self._table, desks, layout.stride, on_device(FlightLine, self._result)]
        self._stages = [loaded_job(plan_lines, workers, args, device)]
        self._begin()

    @property
    def result(self) -> FlightLine:
        """The lines, which every `solve` overwrites."""
        return self._result

    def _begin(self) -> None:
        self.solve()
