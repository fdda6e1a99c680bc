import itertools

import numpy as np
import pytest
import shapely
import warp as wp

from track_gen._src.geometry.crossings import self_crossings, untangle
from track_gen._src.geometry.loops import respace


@wp.kernel(enable_backward=False)
def count_then_untangle(loops: wp.array2d[wp.vec2], spare: wp.array2d[int], found: wp.array[int]):
    e = wp.tid()
    count, _edges = self_crossings(loops[e], loops.shape[1], 1000000, spare[e])
    found[e] = count
    untangle(loops[e], loops.shape[1], spare[e])


@wp.kernel(enable_backward=False)
def spread(loop: wp.array[wp.vec2], places: wp.array[float], points: wp.array[wp.vec2]):
    respace(loop, loop.shape[0], points.shape[0], places, points)


@pytest.mark.parametrize("n", [4, 9, 30])
def test_crossings_agree_with_shapely_and_untangling_removes_them(n, device):
    walks = np.random.default_rng(n).normal(size=(60, n, 2)).cumsum(1).astype(np.float32)
    loops, found = wp.array(walks, wp.vec2, device=device), wp.zeros(60, int, device)
    spare = wp.zeros((60, n + 1), int, device)
    wp.launch(count_then_untangle, 60, [loops, spare, found], device=device)
    for walk, count, after in zip(walks, found.numpy(), loops.numpy(), strict=True):
        segments = shapely.linestrings(np.stack([walk, np.roll(walk, -1, 0)], 1))
        i, j = np.array(list(itertools.combinations(range(n), 2))).T
        assert count == shapely.crosses(segments[i], segments[j]).sum()
        assert shapely.LinearRing(after).is_simple
        assert sorted(map(tuple, after)) == sorted(map(tuple, walk))
    assert found.numpy().any()


def test_respacing_agrees_with_shapely_across_repeated_points(device):
    loop = np.random.default_rng(1).normal(size=(12, 2)).repeat(2, 0)
    points = wp.zeros(50, wp.vec2, device)
    arguments = [wp.array(loop, wp.vec2, device=device), wp.zeros(50, float, device), points]
    wp.launch(spread, 1, arguments, device=device)
    expected = shapely.LinearRing(loop).interpolate(np.arange(50) / 50, normalized=True)
    assert np.allclose(points.numpy(), shapely.get_coordinates(expected), atol=1e-4)
