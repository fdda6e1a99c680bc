"""Boxes against the road."""

import math

import numpy as np
import warp as wp

from track_gen._checks import warn_caller
from track_gen._plan import filled
from track_gen._runtime.grids import GridFrame, check_grid
from track_gen._runtime.index import LoopIndex
from track_gen._runtime.records import allocate, on_device
from track_gen._runtime.resample import usable_counts
from track_gen._runtime.utility import call_context, check_choice, run_masked
from track_gen.collision._boxes import BoxChecker, BoxContact, SweptBoxContact
from track_gen.collision._sdf import DistanceField, bake_sdf, query_sdf
from track_gen.collision._segments import Band, query_segments
from track_gen.collision._swept_boxes import sweep_borders
from track_gen.exec import LaunchContext
from track_gen.exec._cuda import StreamLike
from track_gen.results import HasBand

METHODS = ("segments", "sdf")


class CollisionChecker(BoxChecker[BoxContact]):
    """Tells whether boxes are inside the outer border and outside the inner one, in plan view.

    Args:
        track: Read in place.
        max_boxes: Boxes in each env. A NaN position leaves a slot unused.
        method: ``"segments"`` is exact, and always sees the track as it is now. ``"sdf"`` is
            right to within a texel, takes five bytes for each, and sees the last :meth:`bake`.
        sdf_resolution: Texels along each side of an env's grid, at least 8.
        sdf_padding: The grid's margin round the road; by default a tenth of the longer side.
        position, orientation, half_extents: All three, to :meth:`bind_inputs` at once.
        swept: Also follow each box from one query to the next; see :class:`Sweep`.
        teleport_distance: A move this long or longer is a jump, and is not followed.
    """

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
        self._borders = [
            LoopIndex(line, self._rows, self._layout, flat=True)
            for line in (track.inner, track.outer)
        ]
        inner, outer = (border.rings for border in self._borders)
        band = filled(Band, inner=inner, outer=outer, rows=self._rows)
        self._sweep_with(sweep_borders, None, None, None, band)
        self._field: DistanceField | None = None
        kernel, args = query_segments, [band]
        if method == "sdf":
            res, padding = check_grid(sdf_resolution, sdf_padding, "sdf_")
            frame = GridFrame(track, self._rows, self._layout, res, padding)
            self._field = allocate(DistanceField, self._num_envs, res * res, self._device, res=res)
            self._field.lo, self._field.hi = frame.lo, frame.hi
            kernel, args = query_sdf, [band, frame.grids, on_device(DistanceField, self._field)]
            self._bakes = frame.fit, self._job(bake_sdf, None, *args, slots=frame.tiles)
        args = [None, None, None, self._max_boxes, *args, on_device(BoxContact, self._result)]
        self._query = self._job(kernel, *args, slots=self._max_boxes)
        self._refresh(LaunchContext.for_call(self._device), None)
        if self._field is not None:
            self._warn_if_coarse(track, self._field)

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
        """Check the bound boxes or, if none are bound, the given ones. Only xy and yaw count."""
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._query, ctx, self, position, orientation, half_extents)
        if self._field is None:
            self._refresh(ctx, None)
        self._query(ctx)
        self._sweep(ctx, position, orientation, half_extents)
        return self._result

    def _query_unchanged(self, ctx: LaunchContext) -> BoxContact:
        """For a caller that has passed every change of the track to :meth:`_refresh`."""
        self._inputs.feed(self._query, ctx, self, None, None, None)
        self._query(ctx)
        self._sweep(ctx, None, None, None)
        return self._result

    def _refresh(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        for border in self._borders:
            border.refresh(ctx, mask)
        if self._field is not None:
            for job in self._bakes:
                run_masked(job, ctx, mask)

    def _warn_if_coarse(self, track: HasBand, field: DistanceField) -> None:
        """With texels wider than half the road, even its middle can read as off it."""
        across = (track.outer.numpy() - track.inner.numpy())[:, :2]
        widths = np.hypot(*across.T).reshape(self._num_envs, -1)
        real = (
            np.arange(self._layout.stride) < np.array(usable_counts(track, self._layout))[:, None]
        )
        narrowest = np.where(real & (widths > 0), widths, np.inf).min(axis=1)
        side = (field.hi.numpy() - field.lo.numpy()).max(axis=1)
        e = int(np.argmax(side / narrowest))
        if side[e] / field.res > narrowest[e] / 2:
            enough = 8 * math.ceil(4 * side[e] / narrowest[e] / 8)
            warn_caller(
                f"sdf_resolution={field.res} is too coarse: in env {e} a texel is "
                f"{side[e] / field.res:.3g} wide and the road only {narrowest[e]:.3g}, so boxes on "
                f"it can read as out of bounds. Use sdf_resolution={enough} or method='segments'",
                UserWarning,
            )
