"""The solids and the heightfield of banked, open and self-crossing roads."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import trimesh
import warp as wp

from tests import roads3d
from tests.roads3d import on_road
from tests.scene import oracles
from track_gen import io, scene, settings, sim
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import TrackLocalizer

DOWN, UP = np.array([(0, 0, -1.0), (0, 0, 1.0)])
HEADROOM = 0.6


ROADS = {
    "bank": roads3d.banked_circle(bank=0.5, n=100),
    "bridge": roads3d.figure_eight(headroom=HEADROOM, n=200),
    "high bridge": roads3d.figure_eight(headroom=4.0, n=200, bank=0.2),
    "stage": roads3d.stage(bank=0.2),
    "switchback": roads3d.switchback(),
    "crossroads": roads3d.figure_eight(headroom=0.0, n=200),
    "skidpad": roads3d.skidpad(),
}
NUMBER = {name: e for e, name in enumerate(ROADS)}


def cast(geom, e, origins, direction, **options):
    ways = np.broadcast_to(direction, np.shape(origins)).astype(float)
    return geom.cast_rays(origins, ways, scene_indices=[e] * len(ways), **options).distance.numpy()


def distance(geom, e, points):
    return geom.query_sdf(points, distance_only=True, scene_indices=[e] * len(points)).numpy()


@pytest.fixture(scope="module")
def world():
    parts = [scene.Walls(), scene.Road(), scene.Ground(), scene.Cones()]
    return scene.build_scene(io.batch_of(list(ROADS.values())), parts)


@pytest.mark.parametrize("name", ROADS)
def test_the_slab_has_the_surface_and_nothing_stands_on_it(world, name):
    road, e = ROADS[name], NUMBER[name]
    points = on_road(road, 3000, inset=0.05)
    drops = cast(world, e, points + 0.3 * UP, DOWN)
    np.testing.assert_allclose(drops, 0.3, atol=0.003 + roads3d.twist_of(road))
    assert distance(world["walls"], e, on_road(road, 3000) + 0.1 * UP).min() > 0
    for part in "walls", "road", "cones":
        assert trimesh.Trimesh(*world[part].triangles(e), process=False).is_volume


@pytest.mark.parametrize("name", ROADS)
def test_walls_and_cones_line_every_border_that_no_other_pass_crosses(world, name):
    road, e = ROADS[name], NUMBER[name]
    borders = np.vstack([road.left, road.right])
    crossed = road.crossings and not np.ptp(road.center[:, 2])
    clear = np.hypot(*borders[:, :2].T) > (8 if crossed else 0)
    gaps = distance(world["walls"], e, borders + 0.1 * UP)
    assert abs(gaps[clear]).max() < 0.02
    assert distance(world["cones"], e, borders[clear]).max() < 0.4 * road.width
    assert (gaps.max() > 0.5) == bool(crossed)
    drawn = oracles.shell(borders[::9] + 0.1 * UP, *world["walls"].triangles(e))
    np.testing.assert_allclose(drawn, abs(gaps[::9]), atol=0.07)


def test_an_open_road_runs_off_for_a_width_and_has_no_wall_across_it(world):
    road, e = ROADS["stage"], NUMBER["stage"]
    for end, inside in (0, 1), (-1, -2):
        away = oracles.unit((road.center[end] - road.center[inside]) * (1, 1, 0))
        above = road.center[end] + 0.1 * UP
        drops = cast(world["road"], e, above + np.outer([0.5, 0.98, 1.05], away * road.width), DOWN)
        np.testing.assert_allclose(drops, [0.1, 0.1, np.inf], atol=0.002)
        assert cast(world, e, [above], away)[0] == np.inf
    halfway = (road.center[0] + road.center[-1]) / 2 + 0.15 * (road.center[-1] - road.center[0])
    assert distance(world["road"], e, [halfway])[0] > 1


@pytest.mark.parametrize(("name", "headroom"), [("bridge", HEADROOM), ("high bridge", 4.0)])
def test_a_bridge_leaves_its_headroom(world, name, headroom):
    road, e = ROADS[name], NUMBER[name]
    points = on_road(road, 5000, inset=0.05)
    below = points[(np.hypot(*points[:, :2].T) < 4) & (points[:, 2] < headroom / 2)]
    clear = cast(world, e, below + 0.01 * UP, UP) + 0.01
    assert 0.88 * headroom < clear.min() < headroom
    # A ray along each level passes the other, and one across it meets its own wall.
    for i in 50, 150:
        eye, across = road.center[i] + 0.2 * UP, oracles.unit(road.left[i] - road.right[i])
        assert cast(world, e, [eye], across)[0] == pytest.approx(1.1, abs=0.01)
        assert cast(world, e, [eye], oracles.unit(road.center[i + 1] - road.center[i]))[0] > 4


def check_ground(world, e, road):
    ground, above = world["ground"], on_road(road, 3000) + 0.1 * road.width * UP
    depth = cast(ground, e, above, DOWN) - cast(world["road"], e, above, DOWN)
    assert depth.min() > 0, "it is never above the road"
    borders = np.vstack([road.left, road.right])
    lowest = borders[:, 2].min()
    assert ground.level(e) == pytest.approx(lowest - 0.02 * road.width, abs=0.005 * road.width)
    depth = cast(ground, e, borders, DOWN) / road.width
    assert depth.min() > 0
    return depth


@pytest.mark.parametrize("name", ROADS)
def test_the_ground_meets_the_borders_and_buries_no_road(world, name):
    road, e, ground = ROADS[name], NUMBER[name], world["ground"]
    depth, borders = check_ground(world, e, road), np.vstack([road.left, road.right])
    spans = (np.hypot(*borders[:, :2].T) < 9) & ("bridge" in name)
    np.testing.assert_allclose(depth[~spans], 0.02, atol=0.015)
    assert (len(ground.hills(e)[1]) == 0) == (name in ("crossroads", "skidpad"))


@pytest.mark.parametrize("preset", ["hills", "oval", "figure-eight", "stage"])
def test_generated_roads_have_ground_under_them_and_no_wall_on_them(preset):
    batch = settings.preset(preset).with_values(num_envs=8).build().result
    world = scene.build_scene(batch, [scene.Ground(), scene.Road(), scene.Walls()])
    assert batch.valid.numpy().sum() > 4
    for e, road in enumerate(io.courses_of(batch)):
        if road.valid:
            assert np.quantile(check_ground(world, e, road), 0.7 if road.crossings else 1) < 0.03
            assert distance(world["walls"], e, on_road(road) + 0.05 * road.width * UP).min() > 0


def test_the_localizer_and_a_lidar_agree_with_the_scene_on_every_level(world):
    roads = list(ROADS.values())
    batch, zeros = io.batch_of(roads), np.zeros((len(roads), 3))
    position = wp.array(zeros, wp.vec3, device="cpu")
    upright = wp.full(len(roads), wp.quat(0, 0, 0, 1), wp.quat, "cpu")
    body = SimpleNamespace(position=position, orientation=upright)
    lidar, localizer = sim.Lidar(world, body, 90, noise=0.0), TrackLocalizer(batch)
    number = np.repeat(np.arange(len(roads)), 90)
    for share in np.arange(1, 16) / 16:  # the quarters are at the crossings
        i = [int(share * len(road.center)) for road in roads]
        points = np.array(
            [0.7 * r.center[k] + 0.3 * r.left[k] for r, k in zip(roads, i, strict=True)]
        )
        down = world.cast_rays(points + 0.2 * UP, zeros + DOWN, scene_indices=range(len(roads)))
        position.assign(down.point)
        np.testing.assert_allclose(localizer.query(position).n_up.numpy(), 0, atol=0.01)
        position.assign(points + 0.2 * UP)
        ways = np.tile(lidar.directions, (len(roads), 1))
        rays = world.cast_rays(position.numpy()[number], ways, scene_indices=number)
        expected = np.minimum(rays.distance.numpy(), lidar.max_range)
        found = np.minimum(lidar.scan().numpy().ravel(), lidar.max_range)
        # A ray that only touches a cone may as well pass it, by the rounding of its position.
        aside = position.numpy()[number] + 1e-5 * rays.normal.numpy()
        passing = world.cast_rays(aside, ways, scene_indices=number).distance.numpy()
        tangent = abs((rays.normal.numpy() * ways).sum(1)) < 0.01
        tangent &= rays.geom.numpy() == world["cones"].index
        passed = tangent & (abs(found - passing) < abs(found - expected))
        expected = np.where(passed, passing, expected)
        np.testing.assert_allclose(found, expected, atol=0.002)


def test_an_embankment_stops_a_car_that_collides_with_the_ground():
    ground = scene.Ground()
    world = scene.build_scene(io.batch_of([roads3d.banked_circle(bank=0.5)]), [ground])
    car = sim.Car(1, scene=world, solids="ground", device="cpu")
    car.reset(spawn_points={"position": [[30, 0, ground.level()]], "orientation": [[0, 0, 1, 0]]})
    for _ in range(400):
        car.step([[0.0, 0.3]])
    x, _, z = car.state.position.numpy()[0]
    vertices, _ = ground.hills()
    toe = np.hypot(*vertices[:, :2].T).max()
    assert z == pytest.approx(ground.level(), abs=1e-4) and toe - 0.5 < x < toe + 0.5


def test_the_embankment_of_a_banked_circle_is_a_cone(world):
    ground, e, rng = world["ground"], NUMBER["bank"], np.random.default_rng(1)
    crest = 2 * np.tan(0.5) - 0.08
    out, angle = rng.uniform(0.5, 3, 200), rng.uniform(0, 7, 200)
    ways = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    points = (22 + out)[:, None] * ways
    heights = 9 - cast(ground, e, points + 9 * UP, DOWN)
    slope, top = np.polyfit(out, heights, 1)
    assert top == pytest.approx(crest, abs=0.01) and -0.65 < slope < -0.3
    points[:, 2], tilt = heights, np.hypot(1, slope)
    for rise in 0.2, -0.2:
        found = distance(ground, e, points + rise * UP)
        np.testing.assert_allclose(found, rise / tilt, atol=0.005)
    assert not cast(ground, e, points - (0, 0, 0.2), UP).any(), "a ray that starts inside"
    np.testing.assert_allclose(cast(ground, e, points + 3 * ways, -ways), 3, atol=0.01)
    rolled = cast(ground, e, points + 2 * UP, DOWN, radius=0.2)
    np.testing.assert_allclose(rolled, 2 - 0.2 * tilt, atol=0.005)
    vertices, faces = ground.hills(e)
    assert oracles.shell(points, vertices, faces).max() < 1e-4


def test_obstacles_keep_off_crossings_and_reach_down_to_a_bank():
    roads = [ROADS[name] for name in ("crossroads", "bank", "stage")]
    boxes = scene.Obstacles(100, gap=0.3, clear_start=0)
    world = scene.build_scene(io.batch_of(roads), [boxes, scene.Road()])
    assert boxes.counts.numpy().min() > 20
    assert np.hypot(*boxes.triangles(0)[0][:, :2].T).min() > 1.1
    for e in 1, 2:
        corners = boxes.triangles(e)[0].reshape(boxes.counts.numpy()[e], -1, 3)
        feet = corners[corners[..., 2] < corners[..., 2].mean(1, keepdims=True)]
        above = cast(world["road"], e, feet + 1 * UP, DOWN) - 1
        assert above[np.isfinite(above)].max() < 0.003 + roads3d.twist_of(roads[e])


def texels(field, e):
    shares = (
        np.stack(np.meshgrid(*[np.arange(field.res)] * 2), -1).reshape(-1, 2) + 0.5
    ) / field.res
    low, high = field.lo.numpy()[e], field.hi.numpy()[e]
    return np.c_[low + shares * (high - low), field.height.numpy().reshape(-1, field.res**2)[e]]


@pytest.mark.parametrize("level", ["upper", "lower"])
def test_the_heightfield_has_the_surface_of_the_scene(world, level):
    field = HeightFieldBaker(io.batch_of(list(ROADS.values())), 120, level=level).result
    for e, road in enumerate(ROADS.values()):
        points, line = texels(field, e), shapely.LineString(road.center[:, :2])
        inside = line.buffer(0.45 * road.width, cap_style="flat")
        points = points[shapely.contains_xy(inside, *points[:, :2].T)]
        drops = cast(world["road"], e, points + 0.3 * UP, DOWN)
        np.testing.assert_allclose(drops, 0.3, atol=0.02)
        if road is ROADS["bridge"]:
            heights = points[np.hypot(*points[:, :2].T) < 0.9, 2]
            np.testing.assert_allclose(heights, HEADROOM * (level == "upper"), atol=0.01)


def test_the_heightfield_refuses_a_bridge_without_a_level():
    flat, bridge = (io.batch_of([ROADS[name]]) for name in ("crossroads", "bridge"))
    with pytest.raises(ValueError, match=r'env 0 has a bridge: pass level="upper"'):
        HeightFieldBaker(bridge, 64)
    with pytest.raises(ValueError, match=r"level.*upper.*'top'"):
        HeightFieldBaker(bridge, 64, level="top")
    baker = HeightFieldBaker(flat, 64)
    assert not baker.result.height.numpy().any()
    for line in "inner", "center", "outer":
        getattr(flat, line).assign(getattr(bridge, line))
    points = texels(baker.bake(), 0)
    assert 0 < np.hypot(*points[np.isnan(points[:, 2]), :2].T).max() < 1.6
