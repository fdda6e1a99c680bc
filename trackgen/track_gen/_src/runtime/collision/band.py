"""Boxes against the road."""

from types import SimpleNamespace
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import HasBand
from track_gen._src.core.structs import filled
from track_gen._src.runtime.collision.boxes import BoxChecker, BoxContact, SweptBoxContact
from track_gen._src.runtime.collision.sdf import (
    DistanceField,
    bake_sdf,
    keep_border,
    measure_width,
    query_sdf,
)
from track_gen._src.runtime.collision.segments import Band, query_segments
from track_gen._src.runtime.collision.strips import query_strips
from track_gen._src.runtime.collision.swept_boxes import sweep_borders
from track_gen._src.runtime.shared.cells import CellIndex
from track_gen._src.runtime.shared.grids import GridFrame, check_grid
from track_gen._src.runtime.shared.index import LoopIndex
from track_gen._src.runtime.shared.records import allocate, on_device
from track_gen._src.runtime.shared.rows import by_env, has_topology
from track_gen._src.runtime.shared.utility import call_context, check_choice, run_masked

METHODS = ("segments", "sdf")


class CollisionChecker(BoxChecker[BoxContact]):
    """Tells whether boxes are wholly on the road, in plan view.

    An open road includes the run-off at each end. Where a road crosses itself, a box is checked
    against the level whose surface is nearest to its position.

    Args:
        track: Read in place.
        max_boxes: Boxes in each env. A NaN position leaves a slot unused.
        method: ``"segments"`` is exact, and always sees the track as it is now. ``"sdf"`` sees
            the last :meth:`bake`, and takes five bytes a texel. It reads the grid where ten
            texels span the road, and is right to within one. Elsewhere it searches the borders.
        sdf_resolution: Texels along each side of an env's grid, at least 8.
        sdf_padding: The grid's margin round the road; by default a tenth of the longer side.
        position, orientation, half_extents: All three, to :meth:`bind_inputs` at once.
        swept: Also follow each box from one query to the next; see :class:`Sweep`.
        teleport_distance: A move this long or longer is a jump, and is not followed.
    """

    topology = "any"

    def __init__(
        self,
        track: HasBand,
        max_boxes: int,
        method: str = "segments",
        sdf_resolution: int = 128,
        sdf_padding: float | None = None,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
        half_extents: wp.array[wp.vec2f] | None = None,
        *,
        swept: bool = False,
        teleport_distance: float | None = None,
    ) -> None:
        super().__init__(track, HasBand)
        self._method = check_choice("method", method, *METHODS)
        self._take_boxes(max_boxes)
        self._inputs.bind_if_given(position, orientation, half_extents)
        self._allocate((BoxContact, SweptBoxContact), self._max_boxes, swept, teleport_distance)
        self._copies: list[Job] = []
        lines = [track.inner, track.outer]
        seen: Any = track
        if method == "sdf":
            lines = [self._baked_copy(line) for line in lines]
            if has_topology(self._rows):
                center = self._baked_copy(track.center)
                seen = SimpleNamespace(center=center, inner=lines[0], outer=lines[1])
        self._cells = CellIndex(seen, self._rows, self._layout)
        cells = self._cells.cells
        self._borders = [LoopIndex(line, self._rows, self._layout, flat=True) for line in lines]
        inner, outer = (border.rings for border in self._borders)
        band = filled(Band, inner=inner, outer=outer, rows=self._rows)
        self._sweep_with(sweep_borders, None, None, None, band, cells)
        self._field: DistanceField | None = None
        kernel, args = query_segments, [band, cells]
        if method == "sdf":
            res, padding = check_grid(sdf_resolution, sdf_padding, "sdf_")
            frame = GridFrame(track, self._rows, self._layout, res, padding)
            self._field = allocate(DistanceField, self._num_envs, res * res, self._device, res=res)
            self._field.lo, self._field.hi = frame.lo, frame.hi
            kernel, args = (
                query_sdf,
                [band, cells, frame.grids, on_device(DistanceField, self._field)],
            )
            self._bakes = (
                frame.fit,
                self._job(measure_width, None, band, self._field.road_width),
                self._job(bake_sdf, None, *args, slots=frame.tiles),
            )
        args = [None, None, None, self._max_boxes, *args, on_device(BoxContact, self._result)]
        self._query = self._job(kernel, *args, slots=self._max_boxes)
        self._refresh(LaunchContext.for_call(self._device), None)
        self._query_strips = None
        if method == "segments":
            slots = self._num_envs * self._max_boxes
            self._query_strips = Job(query_strips, slots, args, self._device)
            if self._cells.may_have_any():
                self._query_strips.load()

    @property
    def method(self) -> str:
        """``"segments"`` or ``"sdf"``."""
        return self._method

    @property
    def field(self) -> DistanceField | None:
        """The baked grids; None with ``"segments"``."""
        return self._field

    def bake(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> None:
        """Bring the grids of all envs, or of those in `mask`, up to date with the track."""
        if self._field is None:
            raise ValueError("bake() needs method='sdf'; this checker has method='segments'")
        self._refresh(self._masked_context(stream, ctx, mask), mask)

    def query(
        self,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
        half_extents: wp.array[wp.vec2f] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> BoxContact:
        """Check the bound boxes or, if none are bound, the given ones. Only the yaw counts."""
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._query, ctx, self, position, orientation, half_extents)
        if self._field is None:
            self._refresh(ctx, None)
        return self._answer(ctx, position, orientation, half_extents)

    def _query_unchanged(self, ctx: LaunchContext) -> BoxContact:
        """For a caller that has passed every change of the track to :meth:`_refresh`."""
        self._inputs.feed(self._query, ctx, self, None, None, None)
        return self._answer(ctx, None, None, None)

    def _answer(self, ctx: LaunchContext, *given: wp.array[Any] | None) -> BoxContact:
        self._query(ctx)
        if self._query_strips is not None and self._cells.may_have_any(ctx):
            self._inputs.feed(self._query_strips, ctx, self, *given)
            self._query_strips(ctx)
        self._sweep(ctx, *given)
        return self._result

    def _baked_copy(self, line: wp.array[wp.vec3f]) -> wp.array[wp.vec3f]:
        """A border as it was at the last bake, so that it agrees with the grid."""
        kept = wp.clone(line)
        rows = (by_env(points, self._layout) for points in (line, kept))
        self._copies.append(self._job(keep_border, None, self._rows, *rows))
        return kept

    def _refresh(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        for job in self._copies:
            run_masked(job, ctx, mask)
        for border in self._borders:
            border.refresh(ctx, mask)
        self._cells.refresh(ctx, mask)
        if self._field is not None:
            for job in self._bakes:
                run_masked(job, ctx, mask)
