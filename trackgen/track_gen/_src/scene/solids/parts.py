"""The base of the geoms that are built from a course."""

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.results import HasBand, Layout, check_source
from track_gen._src.geometry.planar import cross2, plan
from track_gen._src.geometry.road import Road, next_section
from track_gen._src.runtime.shared.rows import STATUS
from track_gen._src.runtime.shared.utility import (
    call_context,
    check_positive,
    loaded_job,
    run_masked,
)
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.search.data import FAR, GeomData


@wp.func
def survey(road: Road) -> tuple[int, float]:
    """The number of usable cross-sections, and their mean width, by which parts are sized."""
    total = float(0.0)
    for i in range(road.n):
        across = road.outer[i] - road.inner[i]
        total += wp.length(plan(across)) + 0.0 * across.z
    if total > 0.0 and total < FAR:
        return road.n, total / float(road.n)
    return 0, 0.0


@wp.func
def inner_side(road: Road) -> float:
    """1 if the inner border is on the driver's left, else -1. One skewed section cannot tell."""
    total = float(0.0)
    for i in range(road.n):
        ahead = road.outer[next_section(road, i)] - road.outer[i]
        total += cross2(plan(ahead), plan(road.inner[i] - road.outer[i]))
    return wp.sign(total)


@wp.func
def sized(given: float, otherwise: float) -> float:
    return wp.where(given > 0.0, given, otherwise)


def optional_size(name: str, value: float | None) -> float | None:
    return None if value is None else check_positive(name, value)


class CoursePart(Geom):
    """A geom that is built, for each env, from that env's course. An invalid env gets nothing."""

    _requires: type = HasBand
    _source: Any = None
    _slots: int | None = None
    """If given, the leaves for each env: a copy for spare courses has as many as its original."""

    @property
    def counts(self) -> wp.array[int]:
        """`[num_envs]`: the live number of its elements, or for the road of pairs of them."""
        self._target()
        return self._data.count

    def refresh(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> None:
        """Build all envs, or those in `mask`, from the course as it is now. Can be recorded."""
        table, _ = self._target()
        ctx = call_context(table.device, stream, ctx)
        if mask is not None:
            check_array("mask", mask, wp.int32, table.num_scenes, table.device)
        anchor(ctx.stream, self, mask)
        run_masked(self._job, ctx, mask)

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        """The kernel, the leaves for each env, and the arguments between mask and leaves."""
        raise NotImplementedError

    def _allocate(self, num_scenes: int, device: wp.Device) -> GeomData:
        if self._source is None:
            raise ValueError(f"{self!r} needs a course: give it to CourseScene or build_scene()")
        layout = check_source(self._source, self._requires, optional=STATUS, consumer=repr(self))
        kernel, slots, args = self._plan(self._source, layout)
        self._leaves = slots = self._slots or slots
        data = self._new_data(num_scenes, num_scenes * slots, device)
        self._job = loaded_job(kernel, num_scenes, [None, *args, slots, data], device)
        self._job(LaunchContext.for_call(device))
        return data
