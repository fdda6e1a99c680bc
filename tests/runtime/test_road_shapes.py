"""The one road, when it is banked, open or crosses itself."""

import numpy as np
import warp as wp

from tests import roads3d
from track_gen import io
from track_gen._src.geometry.locating import locate, nearest, offsets_from
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import advance, distance_at, orientation_at, slope_at, under
from track_gen._src.runtime.shared.index import LoopIndex
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import rows_of
from track_gen.exec import LaunchContext
from track_gen.results import HasBand, HasCenterline


@wp.kernel(enable_backward=False)
def _ask(roads: Roads, points: wp.array[wp.vec3], out: wp.array2d[float]):
    k = wp.tid()
    road, point = road_of(roads, 0), points[k]
    place, closest = locate(road, point), nearest(road, point, -1, 0)
    slope = slope_at(road, place, plan(point))
    right, up = offsets_from(road, closest, point)
    normal = wp.quat_rotate(orientation_at(road, place), wp.vec3(0.0, 0.0, 1.0))
    out[k, 0] = distance_at(road, place)
    out[k, 1] = distance_at(road, closest)
    out[k, 2] = under(road, place, plan(point)).z
    out[k, 3] = slope.x
    out[k, 4] = slope.y
    out[k, 5] = right
    out[k, 6] = up
    out[k, 7] = -normal.x / normal.z
    out[k, 8] = distance_at(road, advance(road, place, 5.0))


def ask(road, points, tree=True):
    track = io.batch_of([road])
    index = LoopIndex(track.center, rows_of(track, track.layout), track.layout, flat=False)
    index.refresh(LaunchContext.for_call(track.layout.device))
    roads = roads_of(track, track.layout, HasBand, HasCenterline, index=index if tree else None)
    out = wp.zeros((len(points), 9), float, "cpu")
    wp.launch(
        _ask, len(points), [roads, wp.array(points, wp.vec3, device="cpu"), out], device="cpu"
    )
    names = "s", "nearest", "z", "dx", "dy", "right", "up", "tilt_x", "ahead"
    return dict(zip(names, out.numpy().T, strict=True))


def test_a_banked_circle_is_a_cone():
    rng = np.random.default_rng(0)
    angle, out = rng.uniform(0, 2 * np.pi, 200), rng.uniform(-1.9, 1.9, 200)
    points = np.column_stack(
        [(20 + out) * np.cos(angle), (20 + out) * np.sin(angle), out * np.tan(0.3)]
    )
    found = ask(roads3d.banked_circle(), points)
    np.testing.assert_allclose(found["z"], points[:, 2], atol=1e-3)
    np.testing.assert_allclose(found["dx"], np.tan(0.3) * np.cos(angle), atol=1e-3)
    np.testing.assert_allclose(found["dy"], np.tan(0.3) * np.sin(angle), atol=1e-3)
    np.testing.assert_allclose(found["tilt_x"], found["dx"], atol=1e-3)
    np.testing.assert_allclose(found["right"], out / np.cos(0.3), atol=2e-3)
    np.testing.assert_allclose(found["up"], 0, atol=1e-3)


def test_the_slope_of_a_twisting_climb_is_the_gradient_of_its_height():
    road = roads3d.stage(bank=0.3, n=600)
    points = (0.8 * road.left + 0.2 * road.right)[5:-5]
    found = ask(road, points)
    for name, step in ("dx", [0.05, 0, 0]), ("dy", [0, 0.05, 0]):
        rise = ask(road, points + step)["z"] - ask(road, points - step)["z"]
        np.testing.assert_allclose(found[name], rise / 0.1, atol=0.01)


def test_every_point_of_a_low_wide_bridge_is_found_on_its_own_level():
    road = roads3d.figure_eight(half_width=2.0, headroom=0.6, bank=0.1)
    assert road.crossings == 1
    for share, tree in (0.02, True), (0.5, True), (0.98, False):
        found = ask(road, share * road.left + (1 - share) * road.right + [0, 0, 0.1], tree)
        for name in "s", "nearest":
            np.testing.assert_allclose(found[name][1:], road.arclen[1:-1], atol=0.25)


def test_an_open_road_has_ends():
    road = roads3d.stage()
    first, last = road.center[:2], road.center[-2:]
    chord = (first[0] + last[1]) / 2 + [7.5, 0, 0]
    points = np.array([4 * first[0] - 3 * first[1], 4 * last[1] - 3 * last[0], chord])
    for tree in True, False:
        found = ask(road, points, tree)
        for name in "s", "nearest":
            np.testing.assert_allclose(found[name][:2], [0, road.length], atol=1e-4)
        np.testing.assert_allclose(found["ahead"][:2], [5, road.length], atol=1e-4)
        assert 0.4 < found["nearest"][2] / road.length < 0.8
    assert not io.courses_of(io.batch_of([road]))[0].closed
