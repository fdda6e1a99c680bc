"""What is drawn, against the library's arrays."""

import numpy as np
import polyscope as ps
import pytest
from scipy.spatial import KDTree

from workbench import palette
from workbench.model.viewpoint import Viewpoint
from workbench.parts import make_parts
from workbench.view.gates import Gates
from workbench.view.layer import Layer
from workbench.view.points import Points
from workbench.view.roads import Roads
from workbench.view.scene import Scene


@pytest.fixture
def scene():
    ps.set_use_prefs_file(False)
    ps.set_verbosity(0)
    ps.init("openGL_mock")
    yield Scene([part for part in make_parts() if isinstance(part, Layer)])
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
    scene.rebuild(bench)
    for border in ("outer", "inner"):
        points = placed(bench, bench.batch[border])
        assert distances(layer(scene, Roads).mesh.shape, points).max() < 1e-5
    for env in range(9):
        loop = bench.batch["outer"][env, : bench.batch.count[env]] + bench.grid.offsets[env]
        assert {bench.grid.env_at(point) for point in loop} == {env}


def test_frames_surround_each_gates_opening(scene, make_bench):
    bench = make_bench("gates-3d")
    scene.rebuild(bench)
    batch, bar = bench.batch, bench.value("gate_frame_thickness")
    left = batch["left"] - batch["position"]
    up = np.cross(batch["forward"], left)
    corners = placed(bench, batch["position"] + left + up + bar / 2 * batch["forward"])
    assert distances(layer(scene, Gates).mesh.shape, corners).max() < 1e-5
    assert layer(scene, Roads).mesh.shape is None


def test_a_large_grid_is_drawn_in_full_where_the_camera_is_close(scene, make_bench):
    bench = make_bench(num_envs=400)
    viewpoint, roads = Viewpoint(bench), layer(scene, Roads)
    viewpoint.update(1.0)
    scene.rebuild(bench, viewpoint.near_envs())
    assert roads.mesh.shape is None and roads.overview.shape is not None
    viewpoint.focus(210)
    viewpoint.update(1.0)
    scene.rebuild(bench, viewpoint.near_envs())
    neighbour = bench.batch["outer"][211, : bench.batch.count[211]] + bench.grid.offsets[211]
    assert distances(roads.mesh.shape, neighbour).max() < 1e-5
    assert distances(roads.overview.shape, neighbour).min() > 1e-5


def test_invalid_roads_are_red(scene, make_bench):
    bench = make_bench(relax_enable=False, half_width=0.02)
    assert 0 < bench.batch.valid.sum() < 9
    scene.rebuild(bench)
    shape = layer(scene, Roads).mesh.shape
    red = shape.vertices[(shape.colours == np.float32(palette.ROAD_INVALID)).all(1)]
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
    scene.rebuild(bench)
    shapes = [found.mesh.shape for found in scene.layers if hasattr(found, "mesh")]
    drawn = [shape for shape in shapes if shape is not None]
    assert len(drawn) == 3
    assert all(np.isfinite(s.vertices).all() and np.isfinite(s.colours).all() for s in drawn)
