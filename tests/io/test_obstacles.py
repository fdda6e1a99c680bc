"""What stands on a file's road is solid wherever the road goes."""

import mujoco
import numpy as np
import pytest
import shapely
import trimesh
from shapely import LineString, Point, box

from tests.io.club_maps import CAR, painted, save_map
from tests.io.shapes import from_start, gap_between, trackgen
from track_gen import io, scene, settings, sim

RING = box(2, 2, 28, 10) - box(4, 4, 26, 8)
THINGS = [
    Point(10, 2.8).buffer(0.25),
    box(18, 3.1, 18.6, 3.5),
    LineString([(14, 9.5), (15, 9.5), (15, 9.0)]).buffer(0.06),
]
SPOTS = np.array([(10, 2.8), (18.3, 3.3), (14.5, 9.5), (15, 9.1)])
ALL = shapely.union_all(THINGS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return save_map(tmp_path_factory.mktemp("map"), painted(RING - ALL) * 254)


@pytest.fixture(scope="module")
def road(path):
    return io.read(path)[0]


def test_the_centerline_goes_round_them_and_the_borders_stay(road):
    assert road.valid
    assert "round 3 obstacle(s)" in road.notes[1]
    assert shapely.LinearRing(road.center).distance(ALL) > CAR
    assert road.outline().symmetric_difference(RING).area < 0.01 * RING.area


@pytest.mark.parametrize("format", ["obj", "glb"])
def test_in_meshes_they_keep_their_shape(tmp_path, road, format):
    (path,) = io.save(road, tmp_path / f"t.{format}", format, wall_height=0.8)
    mesh = trimesh.load_scene(path, split_objects=True, group_material=False).geometry["obstacles"]
    assert mesh.volume > ALL.area * 0.8 * 0.9
    assert mesh.bounds[:, 2].tolist() == pytest.approx([0, 0.8])
    seen = shapely.union_all(shapely.polygons(mesh.triangles[mesh.face_normals[:, 2] > 0.5, :, :2]))
    assert seen.contains(ALL.buffer(-0.04))
    assert ALL.buffer(0.1).contains(seen)


def test_in_mujoco_they_stop_a_ball(tmp_path, road):
    text = io.save(road, tmp_path / "t.xml", "mjcf")[0].read_text()
    ball = '<body><freejoint/><geom size="0.1"/></body></worldbody>'
    model = mujoco.MjModel.from_xml_string(text.replace("</worldbody>", ball))
    data = mujoco.MjData(model)
    data.qpos[:3], data.qvel[0] = (17.5, 3.3, 0.1), 3.0
    mujoco.mj_step(model, data, 300)
    assert data.qpos[0] == pytest.approx(17.8, abs=0.15)


@pytest.mark.parametrize("format", ["f1tenth", "npz"])
def test_they_come_back(tmp_path, road, format):
    (path,) = io.save(io.batch_of([road]), tmp_path / "T", format)
    (again,) = io.read(path / "T_map.yaml" if format == "f1tenth" else path)
    x, y, _, half_x, half_y, _, yaw = again.obstacles.T
    local = ((SPOTS @ [1, 1j])[:, None] - x - 1j * y) * np.exp(-1j * yaw)
    assert ((abs(local.real) < half_x + 1e-6) & (abs(local.imag) < half_y + 1e-6)).any(1).all()
    assert again.outline().area == pytest.approx(RING.area, rel=0.02)


@pytest.mark.parametrize("format", ["centerline", "fsds"])
def test_a_format_without_them_gets_a_road_that_passes_them(tmp_path, capsys, path, road, format):
    out = tmp_path / "t.csv"
    assert "narrows" in trackgen(capsys, "convert", path, "--format", format, "--out", out)[2]
    (again,) = io.read(out)
    inside = shapely.get_coordinates(ALL.buffer(-0.04).segmentize(0.02))
    inside = from_start(road, inside) if format == "fsds" else inside
    assert again.valid
    assert not shapely.contains_xy(again.outline(), *inside.T).any()
    assert again.min_width > 2 * CAR
    assert again.outline().area > 0.9 * RING.area


def test_damaged_ones_in_an_npz_are_refused(tmp_path, road):
    with np.load(io.save(road, tmp_path / "a.npz", "npz")[0]) as saved:
        arrays = dict(saved)
    boxes = arrays["obstacles"]
    for wrong in boxes[:, 1:], boxes * np.nan, boxes + np.eye(8)[0], -boxes:
        np.savez(tmp_path / "b.npz", **arrays | {"obstacles": wrong})
        with pytest.raises(io.FileError, match="its array 'obstacles'"):
            io.read(tmp_path / "b.npz")


def inside_obstacles(world, place):
    """For each env, whether `place` is within one."""
    count = world.num_scenes
    found = world.query_sdf(
        [place] * count, np.arange(count + 1), geoms="file obstacles", distance_only=True
    )
    return (found.numpy() < 0).tolist()


def test_every_scene_of_a_loaded_batch_has_them(tmp_path, path, device):
    tracks = io.load_tracks([save_map(tmp_path, painted(RING) * 254), path], device)
    for x, y in SPOTS + 0.01:
        assert inside_obstacles(scene.build_scene(tracks), (x, y, 0.2)) == [False, True]
    alone = scene.build_scene(tracks.view(1, 2), [scene.Cones()])
    assert inside_obstacles(alone, (18.3, 3.3, 0.2)) == [True]
    assert inside_obstacles(alone, (18.3, 3.0, 0.2)) == [False]
    assert len(scene.build_scene(io.batch_of(tracks.courses[:1], device)).geoms) == 2


def test_they_are_dealt_with_their_track(tmp_path, path):
    env = sim.CarEnv(
        [save_map(tmp_path, painted(box(2, 2, 20, 10) - box(4, 4, 18, 8)) * 254), path], 8
    )
    dealt = set()
    for _ in range(4):
        env.step(np.zeros((8, 2)))
        env.reset()
        is_ours = (env.course.result.length.numpy() > 50).tolist()
        assert inside_obstacles(env.scene, (18.3, 3.3, 0.2)) == is_ours
        assert [bool(len(c.obstacles)) for c in io.courses_of(env.course.result)] == is_ours
        dealt.add(tuple(is_ours))
    assert len(dealt) > 1


def test_the_autopilot_laps_round_them(path):
    env = sim.CarEnv(path, 8, max_steps=None)
    pilot = env.autopilot()
    for _ in range(900):
        result = env.step(pilot.act())
        assert not result.crashed.numpy().any()
    assert result.laps.numpy().min() >= 1


def test_a_drone_meets_the_poles_of_an_lsy_level(tmp_path):
    io.generate(settings.preset("lsy"), 1, "lsy", tmp_path)
    gates = io.load_gates(tmp_path)
    x, y = gates.courses[0].obstacles[0, :2]
    world = sim.DroneEnv(gates, 2).scene
    assert inside_obstacles(world, (x, y, 1.5)) == [True, True]
    assert inside_obstacles(world, (x, y, 1.6)) == [False, False]


def test_a_wide_hall_gets_the_f1tenth_car(tmp_path):
    hall = box(1, 1, 29, 9) - box(5, 4.9, 25, 5.1)
    env = sim.CarEnv(save_map(tmp_path, painted(hall) * 254), 1)
    assert env.vehicle.parameters.width == pytest.approx(CAR)


def tightest_radius(road):
    legs = np.diff(road.center[:, :2] @ [1, 1j], append=road.center[0, :2] @ [1, 1j])
    return (abs(legs) / abs(np.angle(np.roll(legs, -1) / legs)).clip(1e-12)).min()


@pytest.mark.parametrize("things", [Point(), THINGS[1]])
def test_a_maps_centerline_comes_back_as_the_same_smooth_line(tmp_path, things):
    (road,) = io.read(save_map(tmp_path, painted(RING - things) * 254))
    (folder,) = io.save(road, tmp_path / "T", "f1tenth")
    (once,) = io.read(io.save(road, tmp_path / "once.csv", "centerline"))
    (twice,) = io.read(io.save(once, tmp_path / "twice.csv", "centerline"))
    for again in once, twice, *io.read(folder / "T_centerline.csv"):
        assert again.valid
        assert gap_between(again.center, road.center) < 0.01
        assert tightest_radius(again) > 0.8 * tightest_radius(road)
    assert np.loadtxt(tmp_path / "once.csv", delimiter=",").shape == (len(once.center), 4)


def test_our_own_f1tenth_folder_is_read_with_them(tmp_path, capsys, path):
    out = tmp_path / "T"
    assert "narrow" in trackgen(capsys, "convert", path, "--format", "f1tenth", "--out", out)[2]
    (again,) = io.read(out)
    assert "round 3 obstacle(s)" in again.notes[1]
    assert again.outline().area == pytest.approx(RING.area, rel=0.02)
