"""Boxes against discs: gate posts, cones and the like."""

from dataclasses import dataclass
from types import SimpleNamespace

import warp as wp

from track_gen._src.core.checks import check_array, check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand, Layout, check_source
from track_gen._src.geometry.planar import plan
from track_gen._src.runtime.collision.boxes import (
    BoxChecker,
    is_finite,
    make_box,
    outside_sq,
    to_local,
    turned,
)
from track_gen._src.runtime.collision.sweeps import Sweep
from track_gen._src.runtime.collision.swept_boxes import sweep_discs
from track_gen._src.runtime.shared.cells import share_level
from track_gen._src.runtime.shared.records import OnDevice, Record, on_device, per_slot
from track_gen._src.runtime.shared.roads import Roads, roads_of
from track_gen._src.runtime.shared.rows import STATUS, Rows, by_env, live_count
from track_gen._src.runtime.shared.utility import call_context, check_positive


@dataclass(eq=False)
class DiscContact(Record):
    """Each box against the disc that reaches deepest into it, ``[num_envs * max_boxes]``."""

    hit: wp.array[int] = per_slot(wp.int32, 0)
    """`[num_envs * max_boxes]`: 1 if any disc touches the box."""
    disc: wp.array[int] = per_slot(wp.int32, -1)
    """`[num_envs * max_boxes]`: its index in the env, the lowest of equals. -1 without a hit."""
    depth: wp.array[float] = per_slot(wp.float32, 0.0)
    """`[num_envs * max_boxes]`, in metres: the overlap.

    It is 0 without a hit, and the radius once the disc's centre is in the box.
    """
    nearest: wp.array[wp.vec2f] = per_slot(wp.vec2f)
    """`[num_envs * max_boxes]`, in metres in the world's xy: the rim's point facing the box.

    It is NaN without a hit.
    """


@dataclass(eq=False)
class SweptDiscContact(Sweep, DiscContact):
    """The result with ``swept=True``."""


@wp.kernel(enable_backward=False)
def _query(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    max_boxes: int,
    discs: wp.array2d[wp.vec3],
    rows: Rows,
    radius: float,
    roads: Roads,
    contact: OnDevice[DiscContact],
) -> None:
    slot = first + wp.tid()
    e = slot // max_boxes
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    found, best = int(-1), float(wp.inf)
    for i in range(wp.where(is_finite(box), live_count(rows, e), 0)):
        centre = plan(discs[e, i])
        gap = outside_sq(box, to_local(box, centre))
        if gap < best and wp.isfinite(centre):
            if wp.sqrt(gap) <= radius:
                if share_level(roads, e, position[slot], discs[e, i]):
                    found, best = i, gap
    hit = wp.sqrt(best) <= radius
    nearest = wp.vec2(wp.nan, wp.nan)
    if hit:
        local = to_local(box, plan(discs[e, found]))
        towards = wp.min(wp.max(local, -box.half), box.half) - local
        if best == 0.0:
            towards = wp.where(wp.length_sq(local) > 0.0, -local, wp.vec2(1.0, 0.0))
        nearest = plan(discs[e, found]) + turned(box, towards) * (radius / wp.length(towards))
    contact.hit[slot] = wp.where(hit, 1, 0)
    contact.disc[slot] = wp.where(hit, found, -1)
    contact.depth[slot] = wp.where(hit, radius - wp.sqrt(best), 0.0)
    contact.nearest[slot] = nearest


class DiscChecker(BoxChecker[DiscContact]):
    """Tells whether boxes touch discs of one `radius`, in plan view.

    Args:
        discs: The centres, equally many for each env, read in place. NaN ones are skipped.
        max_boxes: Boxes in each env. A NaN position leaves a slot unused.
        num_envs: Needed unless `count` tells it.
        count: How many of each env's discs are real, read in place.
        position, orientation, half_extents: All three, to :meth:`bind_inputs` at once.
        valid: Read in place; an env where it is 0 has no discs.
        track: The roads that the discs stand by, read in place. Where one crosses itself, a box
            then passes under or over the discs of another level.
        swept: Also follow each box from one query to the next; see :class:`Sweep`.
        teleport_distance: A move this long or longer is a jump, and is not followed.
    """

    topology = "any"

    def __init__(
        self,
        discs: wp.array[wp.vec3f],
        radius: float,
        max_boxes: int,
        num_envs: int | None = None,
        count: wp.array[int] | None = None,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
        half_extents: wp.array[wp.vec2f] | None = None,
        *,
        valid: wp.array[int] | None = None,
        track: HasBand | None = None,
        swept: bool = False,
        teleport_distance: float | None = None,
    ) -> None:
        radius = check_positive("radius", radius)
        layout = _layout_of(discs, num_envs, count)
        for name, flags in (("count", count), ("valid", valid)):
            if flags is not None:
                check_array(f"DiscChecker: {name}", flags, wp.int32, layout.num_envs, layout.device)
        super().__init__(SimpleNamespace(count=count, valid=valid), layout)
        self._take_boxes(max_boxes)
        self._inputs.bind_if_given(position, orientation, half_extents)
        self._allocate((DiscContact, SweptDiscContact), self._max_boxes, swept, teleport_distance)
        roads = Roads() if track is None else _roads_beside(track, layout)
        self._sweep_with(sweep_discs, None, None, None, by_env(discs, layout), radius, roads)
        args = (
            by_env(discs, layout),
            self._rows,
            radius,
            roads,
            on_device(DiscContact, self._result),
        )
        boxes = self._max_boxes
        self._query = self._job(_query, None, None, None, boxes, *args, slots=boxes)

    def query(
        self,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
        half_extents: wp.array[wp.vec2f] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> DiscContact:
        """Check the bound boxes or, if none are bound, the given ones."""
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._query, ctx, self, position, orientation, half_extents)
        self._query(ctx)
        self._sweep(ctx, position, orientation, half_extents)
        return self._result


def _roads_beside(track: HasBand, discs: Layout) -> Roads:
    layout = check_source(track, HasBand, optional=STATUS, consumer="DiscChecker", topology="any")
    if (layout.num_envs, layout.device) != (discs.num_envs, discs.device):
        raise ValueError(
            f"DiscChecker: track must have {discs.num_envs} envs on {discs.device}, as the discs "
            f"have; got {layout.num_envs} on {layout.device}"
        )
    return roads_of(track, layout, HasBand)


def _layout_of(discs: object, num_envs: int | None, count: object) -> Layout:
    if not isinstance(discs, wp.array):
        raise ValueError(f"discs must be a vec3f wp.array; got {type(discs).__name__}")
    if num_envs is None:
        if not isinstance(count, wp.array):
            raise ValueError("DiscChecker needs num_envs, or an int32 wp.array as count")
        num_envs = count.shape[0]
    stride, extra = divmod(discs.shape[0], check_count("num_envs", num_envs))
    if extra or not stride:
        raise ValueError(
            f"discs must hold equally many centres, one or more, for each of {num_envs} envs; "
            f"got {discs.shape[0]}"
        )
    check_array("discs", discs, wp.vec3f, discs.shape[0], discs.device)
    return Layout(num_envs, stride, discs.device)
