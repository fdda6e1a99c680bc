import itertools

import numpy as np
import pytest
import shapely
import trimesh
import warp as wp

from tests.runtime import shapes
from tests.scene import oracles
from track_gen import GateGenConfig, GateGenerator, TrackGenerator
from track_gen.course import Course
from track_gen.props import PropSampler
from track_gen.scene import (
    Cones,
    CourseScene,
    Frames,
    MeshGeom,
    Obstacles,
    PlaneGeom,
    Road,
    Walls,
    build_scene,
)
from track_gen.testing import check_component


def borders(track, e):
    return [shapes.loop(track, name, e) for name in ("inner", "outer")]


def on_road(track, e, rng, count):
    inner, outer = borders(track, e)
    places, share = rng.uniform(0, len(inner), count), rng.uniform(0.05, 0.95, (count, 1))
    return shapes.at(inner, places) * share + shapes.at(outer, places) * (1 - share)


@pytest.mark.parametrize(("n", "size"), [(64, 1), (65, 1), (3000, 1100)])
def test_walls_stand_on_the_borders(n, size, device):
    width = 0.1 if size == 1 else 6
    track = shapes.make_track(device, [size * shapes.blob(seed, n) for seed in (0, 1)], [width] * 2)
    scene, rng = build_scene(track, [Walls()]), np.random.default_rng(0)
    for e in range(2):
        rings = [shapely.LinearRing(line[:, :2]) for line in borders(track, e)]
        points = on_road(track, e, rng, 200) + np.array([0, 0, 0.1 * width])
        gaps = np.stack([ring.distance(shapely.points(points[:, :2])) for ring in rings])
        found = scene.query_closest(points, scene_indices=[e] * 200)
        np.testing.assert_allclose(found.distance.numpy(), gaps.min(0), atol=1e-3 * width)
        np.testing.assert_array_equal(found.element.numpy() % 2, gaps.argmin(0))

        directions = oracles.unit(rng.normal(size=(200, 3)) * (1, 1, 0))
        beams = shapely.linestrings(np.stack([points, points + 4 * size * directions], 1)[..., :2])
        crossings = shapely.MultiLineString(rings).intersection(beams)
        expected = shapely.distance(crossings, shapely.points(points[:, :2]))
        ranges = scene.cast_rays(points, directions, scene_indices=[e] * 200).distance.numpy()
        np.testing.assert_allclose(ranges, expected, atol=3e-3 * width)


@pytest.mark.parametrize("n", [5, 64, 333, 1025])
def test_every_wall_segment_is_found_under_its_own_number(n, device):
    track = shapes.make_track(device, [shapes.circle(1, n)] * 2, [0.2] * 2)
    scene = build_scene(track, [Walls()])
    assert scene["walls"].counts.numpy().tolist() == [2 * n] * 2
    sections = np.stack(borders(track, 1), 1)
    middles = (sections + np.roll(sections, -1, 0)) / 2 + (0, 0, 0.02)
    near, far = middles.reshape(-1, 3), middles[:, ::-1].reshape(-1, 3)
    points, second = 0.99 * near + 0.01 * far, [1] * 2 * n
    nearest = scene.query_closest(points, scene_indices=second)
    seen = scene.cast_rays(points, near - far, scene_indices=second)
    assert nearest.element.numpy().tolist() == seen.element.numpy().tolist() == list(range(2 * n))


def test_walls_on_hills_are_a_skin_round_upright_sheets(device):
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    centre = shapes.circle(1, 24) + np.outer(0.3 * np.sin(2 * angle), (0, 0, 1))
    track = shapes.make_track(device, [centre], [0.2])
    scene = build_scene(track, [Walls(height=0.2, thickness=0.04)])
    sheets = []
    for line, outward in zip(borders(track, 0), (-1, 1), strict=True):
        foot = line + outward * shapes.circle(0.02 / np.cos(np.pi / 24), 24)
        a, b, up = foot, np.roll(foot, -1, 0), np.array([0, 0, 0.18])
        sheets.append(np.stack([a, b, b + up, a, b + up, a + up], 1).reshape(-1, 3))
    vertices = np.concatenate(sheets)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    rng = np.random.default_rng(0)
    points = rng.uniform(-1.4, 1.4, (600, 3)) * (1, 1, 0.5)
    expected = oracles.shell(points, vertices, faces) - 0.02
    np.testing.assert_allclose(scene.query_sdf(points)[0].numpy(), expected, atol=1e-5)
    ends = scene.cast_rays(points[expected > 0], rng.normal(size=points.shape)[expected > 0]).point
    ends = ends.numpy()[np.isfinite(ends.numpy()[:, 0])]
    assert len(ends) > 50
    np.testing.assert_allclose(oracles.shell(ends, vertices, faces), 0.02, atol=1e-5)


@pytest.mark.parametrize("gap", [0.004, 0.03, 0.3])
def test_walls_are_no_thicker_than_the_room_behind_them(gap, device):
    """A peanut, whose waist leaves `gap` road widths between its two inner walls."""
    angle = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    depth = 0.05 * (1 + gap) + np.cos(angle) ** 2
    centre = np.c_[2 * np.cos(angle), depth * np.sin(angle), 0 * angle]
    track = shapes.make_track(device, [np.roll(centre, k, 0) for k in (0, 77, 150)], [0.05] * 3)
    walls = build_scene(track, [Walls()])["walls"]
    from_outside = walls.cast_rays([(3, 0, 0.01)] * 3, [(-1, 0, 0)] * 3, scene_indices=[0, 1, 2])
    thickness = from_outside.point.numpy()[:, 0] - 2.05
    np.testing.assert_allclose(thickness, 0.1 * np.clip(gap, 0.01, 0.05), rtol=0.03)


def test_the_road_has_the_height_of_the_track(device):
    track = shapes.make_track(device, [shapes.blob(2, 200, hills=0.15)], [0.1])
    # A cell that climbs through a bend is twisted, so its two triangles are the surface.
    (inner, outer), rng = borders(track, 0), np.random.default_rng(0)
    ahead = np.roll(inner, -1, 0)
    halves = np.r_[
        np.stack([inner, outer, ahead], 1), np.stack([outer, ahead, np.roll(outer, -1, 0)], 1)
    ]
    points = np.einsum("ij,ijk->ik", rng.dirichlet([1, 1, 1], 400), halves)
    scene = build_scene(track, [Road()])
    rays = scene.cast_rays(points + np.array([0, 0, 1]), [(0, 0, -1)] * 400)
    np.testing.assert_allclose(rays.distance.numpy(), 1, atol=2e-4)
    assert (rays.normal.numpy()[:, 2] > 0.7).all()
    assert np.isinf(scene.cast_rays([(0, 0, 1)], [(0, 0, -1)]).distance.numpy())


def test_drawn_strips_face_outward_on_either_winding():
    scene = build_scene(shapes.assorted("cpu"))
    for geom, e in itertools.product(scene.geoms, (0, 1)):
        assert trimesh.Trimesh(*geom.triangles(e), process=False).volume > 0


def test_cones_stand_where_the_props_do(device):
    track = shapes.assorted(device)
    scene = build_scene(track, [Cones(0.15, 0.01, 0.04)])
    for side, boundary in enumerate(("inner", "outer")):
        props = PropSampler(track, 0.15, boundary).result
        for e, count in enumerate(props.count.numpy()):
            above = shapes.rows(props.position, 6)[e, :count] + (0, 0, 0.045)
            found = scene.query_closest(above, scene_indices=[e] * count)
            np.testing.assert_allclose(found.distance.numpy(), 0.005, atol=1e-5)
            on_right = side == (track.winding.numpy()[e] > 0)
            np.testing.assert_array_equal(found.element.numpy(), 2 * np.arange(count) + on_right)
    tight = build_scene(track, [Cones(0.15, max_cones=5)])["cones"]
    assert tight.truncated.numpy().all() and (tight.counts.numpy() == 10).all()


def test_frames_are_four_bars_round_each_opening(device):
    config = GateGenConfig(
        num_envs=2,
        device=device,
        gate_width=0.1,
        z_profile="uniform",
        z_max=0.4,
        gate_align="full_tangent",
    )
    gates = GateGenerator(config).result
    scene, rng = build_scene(gates, [Frames(0.02, 0.03)]), np.random.default_rng(0)
    e = int(gates.valid.numpy().argmax())
    centres, turns = (shapes.loop(gates, name, e) for name in ("position", "orientation"))
    points = (centres[:, None] + rng.normal(0, 0.05, (len(centres), 100, 3))).reshape(-1, 3)
    each = [
        oracles.box(oracles.Rotation.from_quat(turn).inv().apply(points - centre) - middle, half)
        for centre, turn in zip(centres, turns, strict=True)
        for middle, half in zip(*oracles.frame_bars(0.05, 0.02, 0.03), strict=True)
    ]
    found = scene.query_closest(points, scene_indices=[e] * len(points))
    np.testing.assert_allclose(found.distance.numpy(), np.min(each, 0), atol=1e-5)
    named = np.array(each)[found.element.numpy(), np.arange(len(points))]
    np.testing.assert_allclose(named, np.min(each, 0), atol=1e-5)


def test_a_disc_as_wide_as_the_gap_gets_round_every_lap(device):
    track = shapes.generated(device, 24)
    boxes = build_scene(track, [Obstacles(40, gap=0.1, size=0.05)])["obstacles"]
    valid = track.valid.numpy() != 0
    assert boxes.counts.numpy()[valid].min() >= 10 and not boxes.counts.numpy()[~valid].any()
    for e in np.flatnonzero(valid):
        inner, outer = (line[:, :2] for line in borders(track, e))
        road = shapely.Polygon(outer, [inner])
        corners = boxes.triangles(e)[0].reshape(boxes.counts.numpy()[e], -1, 3)
        outlines = shapely.convex_hull(shapely.multipoints(corners[..., :2]))
        assert road.contains(shapely.centroid(outlines)).all()
        assert shapely.Point((inner[0] + outer[0]) / 2).distance(outlines).min() > 0.39
        room = shapely.get_parts(road.difference(shapely.union_all(outlines)).buffer(-0.0499))
        island = shapely.Polygon(inner)
        assert any(shapely.Polygon(part.exterior).contains(island) for part in room)


def test_obstacles_follow_the_course_and_the_seed_but_not_the_batch():
    def places(seeds, e, seed=0):
        track = shapes.make_track("cpu", [shapes.blob(s, 80) for s in seeds], [0.1] * len(seeds))
        return build_scene(track, [Obstacles(5, gap=0.05, seed=seed)])["obstacles"].triangles(e)[0]

    assert np.array_equal(places([4], 0), places([1, 4], 1))
    assert not np.array_equal(places([4], 0), places([4], 0, seed=1))


def furnished():
    return [Walls(), Road(), Cones(), Obstacles(4, gap=0.05)]


def test_the_scene_follows_masked_regeneration(device):
    def scenery():
        return [MeshGeom(oracles.torus(), poses=oracles.placed((0, 0, 1)))]

    component = CourseScene(furnished(), scenery=scenery())
    course = Course.track(shapes.track_config(device), checkpoint_spacing=0.5, extra=[component])
    points = np.tile(np.random.default_rng(0).uniform(-1, 1, (300, 3)), (4, 1))

    def field(scene):
        return scene.query_sdf(points, np.arange(5) * 300)[0].numpy().reshape(4, -1)

    before = field(component.result)
    course.regenerate(mask=wp.array([0, 1, 0, 1], int, device=device), advance=True)
    after = field(component.result)
    assert (before == after).all(1).tolist() == [True, False, True, False]
    assert np.array_equal(after, field(build_scene(course.result, furnished(), scenery=scenery())))


def test_the_component_keeps_the_contract(device):
    check_component(CourseScene(furnished()), TrackGenerator(shapes.track_config(device)))
    gates = GateGenerator(shapes.gate_config(device))
    check_component(CourseScene(scenery=[PlaneGeom()]), gates)


def test_an_invalid_env_is_empty(device):
    track = shapes.assorted(device)
    track.valid.assign(np.array([0, 1, 1, 1, 1, 1], np.int32))
    sdf = build_scene(track, furnished()).query_sdf(np.zeros((2, 3)), scene_indices=[0, 1])[0]
    assert np.isfinite(sdf.numpy()).tolist() == [False, True]


def test_a_part_for_another_kind_of_course_is_refused_and_the_rest_stay_usable():
    walls, track = Walls(), shapes.assorted("cpu")
    with pytest.raises(TypeError, match=r"Frames.*HasGateFrames"):
        build_scene(track, [walls, Frames()])
    assert build_scene(track, [walls]).geoms == (walls,)
