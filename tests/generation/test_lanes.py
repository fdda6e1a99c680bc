"""The searches that a CPU runs in vector registers, against their plain twins and brute force."""

import numpy as np
import pytest
import shapely
import warp as wp

from track_gen._src.generate.generators import voronoi
from track_gen._src.generate.rules.gaps import comes_within, comes_within_in_lanes
from track_gen._src.generate.stages import sweeps
from track_gen._src.geometry.loops import longest_edge

GAP, APART = 0.2, 4


@wp.kernel(enable_backward=False)
def search_both_ways(
    loops: wp.array3d[wp.vec2],
    count: wp.array[int],
    windows: wp.array3d[int],
    worst: wp.array2d[float],
    found: wp.array2d[bool],
):
    e = wp.tid()
    plain, wide, n = loops[0, e], loops[1, e], count[e]
    longest = longest_edge(plain, n)
    found[0, e] = sweeps._is_tangled(wide, n, longest)
    found[1, e] = comes_within(plain, n, APART, 0.05, longest, 0, 1)
    found[2, e] = comes_within_in_lanes(wide, n, APART, 0.05, longest)
    target, weight = wp.vec2(wp.sin(float(e)) * 3.0, 0.0), wp.vec2(float(e % 3), float(e % 2))
    site = voronoi._nearest_site(plain, n, target, weight)
    found[3, e] = site == voronoi._nearest_site_in_lanes(wide, n, target, weight)
    sweeps._find_neighbours(plain, n, APART, GAP + longest, 1.0 / longest, windows[0, e])
    sweeps._find_neighbours_in_lanes(wide, n, APART, GAP + longest, 1.0 / longest, windows[1, e])
    worst[0, e] = sweeps._separate(plain, n, APART, GAP, 0.8, windows[0, e])
    worst[1, e] = sweeps._separate_in_lanes(wide, n, APART, GAP, 0.8, windows[1, e])


def wavy_loop(rng, n):
    turn = np.linspace(0, 2 * np.pi, n, endpoint=False) + rng.uniform(0, 7)
    waves = rng.normal(size=(2, 9)).T @ [1, 1j] * rng.uniform(0, 0.2)
    line = np.exp(1j * turn) + waves @ np.exp(1j * np.outer(np.arange(-4, 5), turn))
    return np.column_stack([line.real, line.imag]).astype(np.float32)


def nearest_stretch(loop):
    n = len(loop)
    edges = shapely.linestrings(np.stack([loop, np.roll(loop, -1, 0)], axis=1))
    ahead = (np.arange(n) - np.arange(n)[:, None]) % n
    distances = shapely.distance(shapely.points(loop)[:, None], edges)
    return distances[(ahead >= APART) & (ahead <= n - APART)].min(initial=np.inf)


@pytest.mark.parametrize("step", [1, 2], ids=["packed", "strided"])
@pytest.mark.parametrize("slots", [9, 130])
def test_lanes_find_what_plain_searches_find(slots, step, thorough):
    rng = np.random.default_rng(slots + step)
    count = np.tile(np.arange(3, slots + 1), (400 if thorough else 20) * 9 // slots)
    start = np.full((2, len(count), slots * step, 2), np.nan, np.float32)
    loops = [wavy_loop(rng, n) for n in count]
    for e, loop in enumerate(loops):
        start[:, e, : len(loop) * step : step] = loop
    with wp.ScopedDevice("cpu"):
        moved = wp.array(start, wp.vec2)
        windows = wp.zeros((2, len(count), slots + 1), int)
        worst, found = wp.zeros((2, len(count)), float), wp.zeros((4, len(count)), bool)
        arrays = [moved[:, :, ::step], wp.array(count, int), windows, worst, found]
        wp.launch(search_both_ways, len(count), arrays)
    for plain, wide in (array.numpy() for array in (moved, windows, worst)):
        np.testing.assert_array_equal(wide, plain)
    tangled, close, close_in_lanes, same_site = found.numpy()
    assert same_site.all()
    np.testing.assert_array_equal(close_in_lanes, close)
    assert tangled.tolist() == [not shapely.LinearRing(loop).is_simple for loop in loops]
    assert close.tolist() == [nearest_stretch(loop) < 0.05 for loop in loops]
    assert 0 < tangled.mean() < 1
    assert slots < 16 or (0 < close.mean() < 1 and (worst.numpy() > 0).mean() > 0.3)
