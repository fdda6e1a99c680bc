"""What a CPU should fetch for a car that is soon to have its turn."""

import warp as wp

from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_road
from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.scene.search.data import WALL, SceneData, world_of


@wp.func
def prefetch_coming(roads: Roads, e: int, segment: wp.array[int], sections: int) -> None:
    row = coming_row(e, segment.shape[0])
    prefetch_road(roads, row, segment[row], sections)


# The layout is that of scene/search/tree.py: the leaves of the two walls take turns in runs.
@wp.func_native(f"""
#if !defined(__CUDA_ARCH__)
    for (int g = 0; g < scene.count.data[0]; ++g) {{
        const auto& geom = scene.geoms.data[g];
        if (geom.kind != {WALL} || !(geoms >> g & 1)) continue;
        int row = wp::min(world, geom.count.shape[0] - 1);
        int n = geom.count.data[row], run = geom.run.data[row];
        if (run == 0 || segment < 0 || segment >= n / 2) continue;
        const auto* tree = geom.tree.data + 2 * geom.first.data[row];
        auto fetch = [&](int middle) {{
            __builtin_prefetch(tree + 2 * middle);
            __builtin_prefetch(reinterpret_cast<const char*>(tree + 2 * middle + 2) - 1);
        }};
        int leaf = segment + (segment & -run);
        fetch(0);
        for (int size = 2; size < n; size *= 2) {{
            fetch((leaf & -size) | size);
            if (size < run) fetch(((leaf + run) & -size) | size);
        }}
    }}
#endif
""")
def _fetch_walls(scene: SceneData, geoms: int, world: int, segment: int) -> None: ...


@wp.func
def prefetch_walls(scene: SceneData, geoms: int, e: int, segment: wp.array[int]) -> None:
    """The nodes on the way down to the walls on either side of the car."""
    row = coming_row(e, segment.shape[0])
    _fetch_walls(scene, geoms, world_of(scene, row), segment[row])
