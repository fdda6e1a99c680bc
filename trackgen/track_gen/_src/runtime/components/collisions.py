"""The collision checkers as components."""

from types import MappingProxyType
from typing import Any, TypeVar

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import GateSequence, HasBand, HasGateFrames, Layout
from track_gen._src.runtime.collision.band import METHODS, CollisionChecker
from track_gen._src.runtime.collision.discs import DiscChecker
from track_gen._src.runtime.collision.frames import FrameChecker, check_frame
from track_gen._src.runtime.collision.sweeps import Sweeping, check_sweep
from track_gen._src.runtime.components.adapter import Adapter, GridAdvice
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.components.declaration import InputSpec
from track_gen._src.runtime.shared.gates import gates_of, pole_of
from track_gen._src.runtime.shared.grids import check_grid
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import Rows, live_count, nowhere, rows_of, selected
from track_gen._src.runtime.shared.utility import (
    check_choice,
    check_positive,
    loaded_job,
    run_masked,
)

C = TypeVar("C", bound=Sweeping[Any])
POSITION = MappingProxyType({"position": InputSpec(wp.vec3f, doc="each env's agent")})


def _box_inputs(max_boxes: int) -> MappingProxyType[str, InputSpec]:
    fallback = "position" if max_boxes == 1 else None
    specs = {
        "box_position": InputSpec(wp.vec3f, max_boxes, default=fallback, doc="the boxes' centres"),
        "orientation": InputSpec(wp.quatf, max_boxes, doc="xyzw; only the yaw counts"),
        "half_extents": InputSpec(wp.vec2f, max_boxes, doc="half the length and the width"),
    }
    return MappingProxyType(specs)


class _Collision(Adapter[C]):
    """`swept` and `teleport_distance` are the checker's. A reset or a new course ends a sweep."""

    def _take_sweep(self, swept: bool, teleport_distance: float | None) -> None:
        self.stateful, distance = check_sweep(swept, teleport_distance)
        self._sweep: dict[str, Any] = {"swept": self.stateful, "teleport_distance": distance}

    def reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if self.stateful:
            self.utility.reset(mask, ctx=ctx)


class BandCollision(_Collision[CollisionChecker]):
    """Boxes against the road, by a :class:`~track_gen.collision.CollisionChecker`.

    With ``"sdf"`` it warns if the grid has fewer than ``reference_resolution * size_hi`` texels a
    side, which makes queries slower and the field coarse. `size_hi` is the largest course size to
    come: ``"auto"`` asks the generator, and None turns the warning off.
    """

    requires = (HasBand,)

    def __init__(
        self,
        method: str = "segments",
        *,
        max_boxes: int = 1,
        sdf_resolution: int = 128,
        sdf_padding: float | None = None,
        size_hi: float | str | None = "auto",
        reference_resolution: int = 128,
        swept: bool = False,
        teleport_distance: float | None = None,
        name: str = "collision",
    ) -> None:
        self._take_sweep(swept, teleport_distance)
        self.name, self.method = name, check_choice("method", method, *METHODS)
        self.max_boxes = check_count("max_boxes", max_boxes)
        self.sdf_resolution, self.sdf_padding = check_grid(sdf_resolution, sdf_padding, "sdf_")
        self.inputs = _box_inputs(self.max_boxes)
        self._advice = GridAdvice(size_hi, reference_resolution)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        grid = self.sdf_resolution, self.sdf_padding
        if self.method == "sdf":
            self._advice.warn(self.name, "sdf_resolution", self.sdf_resolution, cc)
        self._wrap(CollisionChecker(source, self.max_boxes, self.method, *grid, **self._sweep))

    def on_bind(self, **arrays: Any) -> None:
        self.utility.bind_inputs(*(arrays[name] for name in self.inputs))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility._refresh(self.utility._masked_context(None, ctx, mask), mask)

    def step(self, ctx: LaunchContext) -> Any:
        return self.utility._query_unchanged(ctx)


@wp.kernel(enable_backward=False)
def _interleave(
    first: int,
    mask: wp.array[int],
    gates: OnDevice[GateSequence],
    rows: Rows,
    posts_out: wp.array[wp.vec3],
    count_out: wp.array[int],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n = live_count(rows, e)
    count_out[e] = 2 * n
    for i in range(rows.stride):
        slot = e * rows.stride + i
        side = pole_of(gates, slot).x
        posts_out[2 * slot] = wp.where(i < n and side >= 0.0, gates.left[slot], nowhere())
        posts_out[2 * slot + 1] = wp.where(i < n and side <= 0.0, gates.right[slot], nowhere())


class DiscCollision(_Collision[DiscChecker]):
    """Boxes against discs, by a :class:`~track_gen.collision.DiscChecker`.

    The discs are the gates' posts, gate `i`'s left one at ``2 * i`` and its right one next, unless
    `discs` (with `count` and `valid`, if wanted) gives arrays of your own to read in place. On
    a track with a bridge, a box meets only those of its own level.
    """

    posts: wp.array[wp.vec3f] | None = None
    """`[num_envs * 2 * stride]`, in metres in the world frame: the centres of the gates' posts.

    It is None until the component is attached to gates. The open side of a flag is NaN.
    """
    post_count: wp.array[int] | None = None
    """`[num_envs]`: the number of `posts`."""

    def __init__(
        self,
        radius: float,
        *,
        max_boxes: int = 1,
        discs: wp.array[wp.vec3f] | None = None,
        count: wp.array[int] | None = None,
        valid: wp.array[int] | None = None,
        swept: bool = False,
        teleport_distance: float | None = None,
        name: str = "collision",
    ) -> None:
        self._take_sweep(swept, teleport_distance)
        self.name, self.radius = name, check_positive("radius", radius)
        self.max_boxes = check_count("max_boxes", max_boxes)
        self.inputs = _box_inputs(self.max_boxes)
        self._own = discs, count, valid
        self._gather: Job | None = None
        if discs is not None:
            self.optional = ()
        elif count is None and valid is None:
            self.requires = (HasGateFrames,)
        else:
            raise ValueError("count and valid go with discs; gate posts take the gates' own")

    def attach(self, source: Any, cc: ComponentContext) -> None:
        layout: Layout = self.layout or cc.layout
        discs, count, valid = self._own
        if discs is None:
            size = 2 * layout.num_envs * layout.stride
            discs = self.posts = wp.empty(size, wp.vec3f, layout.device)
            count = self.post_count = wp.zeros(layout.num_envs, int, layout.device)
            valid = getattr(source, "valid", None)
            args = [None, gates_of(source, layout), rows_of(source, layout), discs, count]
            self._gather = loaded_job(_interleave, layout.num_envs, args, layout.device)
        self._wrap(
            DiscChecker(
                discs,
                self.radius,
                self.max_boxes,
                layout.num_envs,
                count,
                valid=valid,
                track=source if isinstance(source, HasBand) else None,
                **self._sweep,
            )
        )
        self.on_generate(cc.ctx, None)

    def on_bind(self, **arrays: Any) -> None:
        self.utility.bind_inputs(*(arrays[name] for name in self.inputs))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._gather is not None:
            run_masked(self._gather, self.utility._masked_context(None, ctx, mask), mask)

    def step(self, ctx: LaunchContext) -> Any:
        return self.utility.query(ctx=ctx)


class FrameCollision(_Collision[FrameChecker]):
    """A sphere against gate frames, by a :class:`~track_gen.collision.FrameChecker`.

    It tests `window` gates, from the one before the target of the component named `progress`.
    On a course with a guide, such as a race, it tests them all.
    """

    requires = (HasGateFrames,)
    inputs = POSITION

    def __init__(
        self,
        radius: float,
        frame_thickness: float,
        frame_depth: float,
        *,
        window: int = 4,
        progress: str = "progress",
        swept: bool = False,
        teleport_distance: float | None = None,
        name: str = "collision",
    ) -> None:
        self._take_sweep(swept, teleport_distance)
        self.name, self.progress, self.after = name, progress, (progress,)
        sizes = check_frame(radius, frame_thickness, frame_depth, window)
        self.radius, self.frame_thickness, self.frame_depth, self.window = sizes

    def attach(self, source: Any, cc: ComponentContext) -> None:
        targets = getattr(cc.component(self.progress).result, "next_checkpoint", None)
        if targets is None:
            raise TypeError(
                f"{self.name!r} needs next_checkpoint in the result of {self.progress!r}"
            )
        sizes = self.radius, self.frame_thickness, self.frame_depth
        self._wrap(FrameChecker(source, *sizes, self.window, **self._sweep))
        self.utility.bind_window(targets)

    def on_bind(self, **arrays: Any) -> None:
        self.utility.bind_inputs(arrays["position"])

    def step(self, ctx: LaunchContext) -> Any:
        return self.utility.query(ctx=ctx)
