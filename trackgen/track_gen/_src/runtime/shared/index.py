"""The search trees of a batch of loops, kept in step with their source."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import lanes_on
from track_gen._src.core.results import Layout
from track_gen._src.core.structs import filled
from track_gen._src.geometry.planar import cross2, plan
from track_gen._src.geometry.tree import Ring, fit_radii
from track_gen._src.runtime.shared.rows import (
    Rows,
    by_env,
    is_open,
    is_plain_loop,
    loop_count,
    selected,
)
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.struct
class Rings:
    """`points` is the source's own array. `count` is 0 for an env without a usable loop."""

    points: wp.array2d[wp.vec3]
    radius: wp.array2d[float]
    count: wp.array[int]
    end: wp.array[int]
    winding: wp.array[float]


@wp.func
def ring_of(rings: Rings, e: int) -> Ring:
    ring = Ring()
    ring.points = rings.points[e]
    ring.radius = rings.radius[e]
    ring.n = rings.count[e]
    ring.end = rings.end[e]
    return ring


@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    int step = 4;
    while (32 * step < n) step *= 2;
    for (int i = 0; i < n; i += step) __builtin_prefetch(points.data + i);
    for (int i = 0; i < n; i += 4 * step) __builtin_prefetch(radius.data + i);
#endif
""")
def _prefetch(points: wp.array[wp.vec3], radius: wp.array[float], n: int) -> None: ...


@wp.func
def prefetch_next(rings: Rings, e: int) -> None:
    """Have a CPU fetch the top of the next env's tree: waiting for it costs more than a search."""
    if e + 1 < rings.count.shape[0]:
        _prefetch(rings.points[e + 1], rings.radius[e + 1], rings.count[e + 1])


# Native, because Warp's strided indexing keeps the loop from being vectorized.
@wp.func_native("""
    const unsigned* words = reinterpret_cast<const unsigned*>(points.data);
    unsigned sum = n, parity = 0;
    for (int i = 0; i < 3 * n; ++i) {
        unsigned word = ((words[i] ^ (words[i] >> 16)) + 0x9E3779B9u * i) * 0x85EBCA6Bu;
        word ^= word >> 15;
        sum += word;
        parity ^= word;
    }
    return (static_cast<wp::uint64>(sum) << 32) | parity;
""")
def _checksum(points: wp.array[wp.vec3], n: int) -> wp.uint64: ...  # type: ignore[empty-body]


@wp.kernel(enable_backward=False)
def _refresh(
    first: int,
    mask: wp.array[int],
    lanes: int,
    rows: Rows,
    flat: bool,
    plain_loops: bool,
    rings: Rings,
    checksum: wp.array[wp.uint64],
) -> None:
    """Each of an env's threads keeps a checksum of its own, so none waits for another."""
    thread = first + wp.tid()
    e, lane = thread // lanes, thread % lanes
    if not selected(mask, e) or (is_plain_loop(rows, e) and not plain_loops):
        return
    ring = ring_of(rings, e)
    ring.n = loop_count(rows, e)
    ring.end = wp.where(is_open(rows, e), wp.max(ring.n - 1, 0), 0)
    now = _checksum(ring.points, ring.n) + wp.uint64(ring.end)
    if now == checksum[thread]:
        return
    checksum[thread] = now
    fit_radii(ring, flat, lane, lanes)
    if lane > 0:
        return
    area = float(0.0)
    for i in range(1, ring.n - 1):
        origin = ring.points[0]
        area += cross2(plan(ring.points[i] - origin), plan(ring.points[i + 1] - origin))
    rings.count[e] = wp.where(wp.isfinite(area), ring.n, 0)
    rings.end[e] = ring.end
    rings.winding[e] = wp.sign(area)


class LoopIndex:
    """A tree over each env's `points`, for searches in space or, if `flat`, in plan view.

    Nothing tells a utility that its source was overwritten. So :meth:`refresh` takes a checksum of
    every point of each loop, and rebuilds the trees of those that changed. Without `plain_loops`,
    it does so only for roads that are open or cross themselves.
    """

    def __init__(
        self,
        points: wp.array[wp.vec3],
        rows: Rows,
        layout: Layout,
        flat: bool,
        plain_loops: bool = True,
    ) -> None:
        num_envs, device = layout.num_envs, layout.device
        # Rows a power of two apart would compete for the same few cache sets.
        nodes = (1 << (layout.stride - 1).bit_length()) + 16
        self.rings: Rings = filled(
            Rings,
            points=by_env(points, layout),
            radius=wp.zeros((num_envs, nodes), float, device),
            count=wp.zeros(num_envs, int, device),
            end=wp.zeros(num_envs, int, device),
            winding=wp.zeros(num_envs, float, device),
        )
        lanes = lanes_on(device)
        checksums = wp.zeros(num_envs * lanes, wp.uint64, device)
        args = [None, lanes, rows, flat, plain_loops, self.rings, checksums]
        self._job = loaded_job(_refresh, num_envs * lanes, args, device)

    def refresh(self, ctx: LaunchContext, mask: wp.array[int] | None = None) -> None:
        run_masked(self._job, ctx, mask)
