"""Hints that have a CPU fetch what a later row will read. On a GPU they compile to nothing.

Each env's road lies in memory of its own, so in a large batch a kernel waits longer for the few
points round a vehicle than it computes with them. A hint changes no result, and may be wrong.
"""

import warp as wp

from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.runtime.shared.rows import course_of

_LEAD = 3


@wp.func
def coming_row(row: int, rows: int) -> int:
    """The one to fetch for: far enough on for its data to arrive in time."""
    return wp.min(row + _LEAD, rows - 1)


@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    auto fetch = [&](auto& lines) {
        if (e >= lines.shape[0]) return;
        auto* row = lines.data + static_cast<size_t>(e) * lines.shape[1];
        int last = wp::min(segment + sections, lines.shape[1] - 1);
        for (int i = wp::max(segment, 1) - 1; i < last; i += 64 / sizeof *row)
            __builtin_prefetch(row + i);
        __builtin_prefetch(row + last);
    };
    fetch(roads.centers.points);
    fetch(roads.tangent);
    fetch(roads.arclen);
    fetch(roads.inner);
    fetch(roads.outer);
#endif
""")
def _fetch_sections(roads: Roads, e: int, segment: int, sections: int) -> None: ...


@wp.func
def prefetch_road(roads: Roads, row: int, segment: int, sections: int) -> None:
    """The cross-section before `segment`, its own, and `sections` more."""
    _fetch_sections(roads, course_of(roads.rows, row), wp.clamp(segment, 0, 1 << 30), sections)


@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    for (int i = 0; i < count; i += 5) __builtin_prefetch(points.data + start + i);
#endif
""")
def prefetch_points(points: wp.array[wp.vec3], start: int, count: int) -> None: ...


@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    for (int row = -3; row <= 3; ++row) __builtin_prefetch(grid.data + texel + row * res);
#endif
""")
def prefetch_texels(grid: wp.array[float], texel: int, res: int) -> None: ...
