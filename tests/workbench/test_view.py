"""What is drawn, against the library's arrays."""

import dataclasses
import itertools

import numpy as np
import polyscope as ps
import pytest
import shapely
from scipy.spatial import KDTree

from tests.workbench.test_overlays import road
from workbench import palette
from workbench.desk import Desk
from workbench.model.driving.replay import GivenBatch
from workbench.model.viewing.camera import Rect
from workbench.model.viewing.preferences import Preferences
from workbench.parts import make_parts
from workbench.view.gates import Gates
from workbench.view.labels import Labels
from workbench.view.layer import Layer
from workbench.view.mesh import Mesh
from workbench.view.points import Points
from workbench.view.roads import Roads
from workbench.view.scene import Scene
from workbench.view.tiles import Tiles


class Stage(Scene):
    """The layers without panels, on Polyscope's mock back end."""

    def show(self, bench, desk=None):
        desk = desk or Desk(bench, self.layers, Preferences())
        desk.viewpoint.update(1.0)
        self.rebuild(bench, desk.viewpoint.near_envs())
        for each in self.layers:
            if isinstance(each, Roads | Gates | Tiles):
                each.follow(self.showing, desk)
        return desk


@pytest.fixture
def scene():
    ps.set_use_prefs_file(False)
    ps.set_verbosity(0)
    ps.init("openGL_mock")
    yield Stage([part for part in make_parts() if isinstance(part, Layer)])
    ps.remove_all_structures()


def layer(scene, kind):
    return next(found for found in scene.layers if isinstance(found, kind))


def placed(bench, points):
    points = (points + bench.grid.offsets[:, None]).reshape(-1, 3)
    return points[np.isfinite(points).all(1)]


def distances(shape, points):
    return KDTree(shape.vertices).query(points)[0]


@pytest.mark.parametrize("preset", ["default", "hills", "rally"])
def test_roads_pass_through_every_border_point(scene, make_bench, preset):
    bench = make_bench(preset)
    scene.show(bench)
    roads = layer(scene, Roads)
    for border in ("outer", "inner"):
        points = placed(bench, bench.batch[border])
        assert distances(roads.mesh.shape or roads.overview.shape, points).max() < 1e-5
    for env in range(9):
        loop = bench.batch["outer"][env, : bench.batch.count[env]] + bench.grid.offsets[env]
        assert {bench.grid.env_at(point) for point in loop} == {env}


def test_frames_surround_each_gates_opening(scene, make_bench):
    bench = make_bench("gates-3d")
    scene.show(bench)
    batch, bar = bench.batch, bench.value("gate_frame_thickness")
    left = batch["left"] - batch["position"]
    up = np.cross(batch["forward"], left)
    corners = placed(bench, batch["position"] + left + up + bar / 2 * batch["forward"])
    assert distances(layer(scene, Gates).mesh.shape, corners).max() < 1e-5
    assert layer(scene, Roads).mesh.shape is None


def test_a_race_shows_its_frames_and_only_the_pole_of_a_flag(scene, make_bench):
    bench = make_bench("drone-race", num_envs=4, race_hairpin=1.0, race_twice=1.0)
    scene.show(bench)
    batch, shape = bench.batch, layer(scene, Gates).mesh.shape
    left, is_flag = batch["left"] - batch["position"], np.abs(batch["flag"])[..., None] == 1
    up = np.cross(batch["forward"], left)
    corners = batch["position"] + left + up + 0.075 * batch["forward"]
    assert distances(shape, placed(bench, np.where(is_flag, np.nan, corners))).max() < 1e-5
    top = np.where(is_flag, batch["position"] + 1.2 * up, np.nan)
    pole = 1.1 * batch["flag"][..., None] * left
    assert distances(shape, placed(bench, top + pole)).max() < 1e-4
    assert distances(shape, placed(bench, top - pole)).min() > 0.3
    assert "1 flown twice" in dict(batch.describe(0))["Gates"]


def test_gates_that_were_built_by_hand_need_no_flags(make_bench):
    gates = make_bench("gates").batch.result
    batch = GivenBatch(dataclasses.replace(gates, flag=None, via=None, via_forward=None), "mine")
    np.testing.assert_array_equal(batch["flag"].ravel(), gates.flag.numpy())
    assert batch.guide is None and "Flags" not in dict(batch.describe(0))


def test_a_large_grid_is_drawn_in_full_where_the_camera_is_close(scene, make_bench):
    bench = make_bench(num_envs=400)
    desk, roads = scene.show(bench), layer(scene, Roads)
    assert roads.mesh.shape is None and roads.overview.shape is not None
    desk.viewpoint.focus(211)
    desk.viewpoint.update(1.0)
    scene.show(bench, desk)
    neighbour = bench.batch["outer"][211, : bench.batch.count[211]] + bench.grid.offsets[211]
    assert distances(roads.mesh.shape, neighbour).max() < 1e-5
    assert distances(roads.overview.shape, neighbour).min() > 1e-5


def test_invalid_roads_are_red(scene, make_bench):
    bench = make_bench(relax_enable=False, half_width=0.02)
    assert 0 < bench.batch.valid.sum() < 9
    scene.show(bench)
    shape = layer(scene, Roads).overview.shape
    red = shape.vertices[shape.colours[:, 0] > 1.5 * shape.colours[:, 2]]
    assert {bench.grid.env_at(point) for point in red} == set(np.flatnonzero(~bench.batch.valid))


def test_an_overlay_follows_its_switch_and_its_knobs(scene, bench):
    points = layer(scene, Points)
    assert scene.rebuild(bench) and not scene.rebuild(bench)
    assert not ps.has_surface_mesh("points")
    points.shown = True
    points.options.set("borders", False)
    assert scene.rebuild(bench)
    centres = points.mesh.shape.vertices.reshape(-1, 8, 3).mean(1)[:, :2]
    assert KDTree(centres).query(placed(bench, bench.batch.points)[:, :2])[0].max() < 1e-5
    points.options.set("borders", True)
    assert scene.rebuild(bench) and len(points.mesh.shape.vertices) == 3 * 8 * len(centres)
    points.shown = False
    assert scene.rebuild(bench) and not ps.has_surface_mesh("points")


@pytest.mark.parametrize(
    ("preset", "values"),
    [
        ("default", {"num_envs": 1}),
        ("default", {"num_envs": 300, "scale": 1e-3}),
        ("default", {"scale": 1e6}),
        ("hills", {"half_width": 50.0}),
        ("gates", {"gate_width": 0.0}),
        ("gates", {"num_envs": 300}),
    ],
)
def test_odd_batches_give_finite_meshes(scene, make_bench, preset, values):
    bench = make_bench(preset, **values)
    bench.select(0)
    layer(scene, Points).shown = True
    scene.show(bench)
    meshes = [x for found in scene.layers for x in vars(found).values() if isinstance(x, Mesh)]
    drawn = [mesh.shape for mesh in meshes if mesh.shape is not None]
    assert len(drawn) >= 4
    assert all(np.isfinite(s.vertices).all() and np.isfinite(s.colours).all() for s in drawn)


@pytest.mark.parametrize("direction", ["cw", "ccw"])
def test_kerbs_line_the_corners_and_the_paint_shows_the_start_and_the_way(
    scene, make_bench, direction
):
    bench = make_bench("club", num_envs=1, direction=direction)
    scene.show(bench)
    batch, marks = bench.batch, layer(scene, Roads).marks.shape
    quads = (marks.vertices - bench.grid.offsets[0]).reshape(-1, 4, 3)[..., :2]
    center, tangent = (batch[name][0, : batch.count[0], :2] for name in ("center", "tangent"))

    def painted(colour):
        return quads[np.isclose(marks.colours[::4], colour).all(1)]

    kerbs, area = shapely.points(painted(palette.KERBS[0]).mean(1)), road(batch, 0)
    assert not area.contains(kerbs).any() and area.distance(kerbs).max() < 0.1 * batch.width
    step = np.roll(tangent, -1, 0) - np.roll(tangent, 1, 0)
    bends = np.linalg.norm(step, axis=1)
    apex = center[bends.argmax()] + 0.55 * batch.width * step[bends.argmax()] / bends.max()
    assert shapely.distance(shapely.Point(apex), kerbs).min() < 0.3 * batch.width
    beside = bends[KDTree(center).query(shapely.get_coordinates(kerbs))[1]]
    assert beside.mean() > 1.5 * bends.mean()

    np.testing.assert_allclose(painted(palette.TYRE).mean((0, 1)), center[0], atol=0.2)
    arrows = painted(0.6 * np.array(palette.EDGE_LINE))
    ahead = tangent[KDTree(center).query(arrows[:, 0])[1]]
    assert len(arrows) and (((arrows[:, 0] - arrows[:, 3]) * ahead).sum(1) > 0).all()


def test_a_camera_left_where_a_far_larger_batch_was_still_draws(scene, make_bench):
    bench = make_bench("club", num_envs=2)
    desk = scene.show(bench)
    desk.viewpoint.zoom(-20, (600, 300))
    bench.apply_preset("default")
    bench.wait()
    scene.show(bench, desk)
    assert np.isfinite(layer(scene, Roads).overview.shape.vertices).all()


def test_selecting_outlines_the_cell_and_recolours_nothing(scene, bench):
    desk = scene.show(bench)
    before = layer(scene, Roads).mesh.shape.colours
    bench.select(4)
    scene.show(bench, desk)
    np.testing.assert_array_equal(layer(scene, Roads).mesh.shape.colours, before)
    outline = layer(scene, Tiles).outline.shape.vertices
    assert shapely.Polygon(outline[::2, :2] - bench.grid.offsets[4, :2]).contains(
        road(bench.batch, 4)
    )


@pytest.mark.parametrize("size", [(1200, 300), (1000, 620), (300, 700)])
def test_the_grid_fills_a_view_of_any_shape(scene, make_bench, size):
    bench = make_bench(num_envs=64)
    desk = Desk(bench, scene.layers, Preferences())
    camera = desk.viewpoint.camera
    camera.viewport = Rect(20, 10, *size)
    scene.show(bench, desk)
    pixels = camera.project(bench.grid.centres)
    assert camera.viewport.holds(pixels).all()
    assert [desk.viewpoint.env_under(pixel) for pixel in pixels] == list(range(64))
    assert 64 * (bench.grid.pitch * camera.pixels_per_unit) ** 2 > 0.72 * np.prod(size)


def test_labels_cover_neither_each_other_nor_their_subject():
    view, random = Rect(100, 50, 800, 500), np.random.default_rng(0)
    for subject in random.uniform((250, 150), (750, 450), (20, 2)):
        labels = Labels(view)
        labels.keep_clear(subject, 30)
        places = [labels.place_near(subject, w, 20) for w in random.uniform(40, 160, 8)]
        places.append(labels.place_in_a_corner(200, 90, 10))
        boxes = [shapely.box(x, y, x + width, y + height) for x, y, width, height in places]
        assert shapely.box(100, 50, 900, 550).contains(boxes).all()
        boxes.append(shapely.Point(subject).buffer(30))
        assert not any(a.intersects(b) for a, b in itertools.combinations(boxes, 2))
