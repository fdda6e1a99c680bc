"""The programs that our geometry is for, as its judges."""

from dataclasses import replace
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import shapely
import trimesh
from pxr import Usd, UsdGeom, UsdPhysics

from tests import roads3d
from tests.io.club_maps import painted, save_map
from tests.scene import oracles
from track_gen import io, scene, settings

RADIUS = 0.2


def ball_on(path, radius=RADIUS):
    ball = f'<body><freejoint/><geom size="{radius}" condim="6" friction="1 0.1 0.1"/></body>'
    text = path.read_text().replace("</worldbody>", f"{ball}</worldbody>")
    model = mujoco.MjModel.from_xml_string(text)
    return model, mujoco.MjData(model)


def throw(model, data, place, velocity, seconds):
    """Where the ball ends up, and the solids that it has touched."""
    mujoco.mj_resetData(model, data)
    data.qpos[:3], data.qvel[:3], touched = place, velocity, set()
    while data.time < seconds:
        mujoco.mj_step(model, data)
        touched |= set(data.contact.geom.ravel().tolist())
    return data.qpos[:3].copy(), {model.geom(g).name.rstrip("_0123456789") for g in touched} - {""}


@pytest.mark.parametrize("is_hilly", [True, False])
def test_in_mujoco_a_ball_rests_on_the_road_and_the_walls_stop_it(tmp_path, hilly, roads, is_hilly):
    road = hilly if is_hilly else roads[0]
    assert (np.ptp(road.center[:, 2]) > 1) == is_hilly
    model, data = ball_on(io.save(road, tmp_path / "t.xml", "mjcf")[0])
    for i in range(3, len(road.center), len(road.center) // 5):
        above = road.center[i] + [0, 0, RADIUS + 0.05]
        place, touched = throw(model, data, above, 0, 1.0)
        assert touched == {"road"}
        assert np.abs(data.qvel[:3]).max() < 0.05
        assert place == pytest.approx(road.center[i] + [0, 0, RADIUS], abs=0.06)
        for side in "left", "right":
            way = (getattr(road, side)[i] - road.center[i]) / road.half_width[i]
            place, touched = throw(model, data, above, 8 * way, 0.6)
            assert f"wall_{side}" in touched
            assert road.outline().contains(shapely.Point(place[:2]))
    if is_hilly:  # a convex hull of the whole road would catch it in the infield
        infield = shapely.Polygon(road.outline().interiors[0]).buffer(-1.5)
        model, data = ball_on(io.save(road, tmp_path / "bare.xml", "mjcf", ground="off")[0])
        place, touched = throw(model, data, [*infield.representative_point().coords[0], 5], 0, 1.5)
        assert not touched


def test_in_mujoco_a_ball_rests_on_a_bank_on_both_levels_of_a_bridge_and_on_the_ground(tmp_path):
    bank, bridge = roads3d.banked_circle(8, bank=0.3, n=60), roads3d.figure_eight(10, n=80)
    model, data = ball_on(io.save(bank, tmp_path / "bank.xml", "mjcf")[0])
    model.geom_friction[-1] = 1, 0.3, 0.3
    for aside in -1.0, 1.0:
        resting = [8 + aside, 0.1, aside * np.tan(0.3) + RADIUS / np.cos(0.3)]
        place, touched = throw(model, data, resting, 0, 0.5)
        assert touched == {"road"} and place == pytest.approx(resting, abs=0.02)
    assert throw(model, data, [11, 0, 1], 0, 0.5)[1] == {"hills"}
    assert throw(model, data, [0, 0, 0], 0, 0.5)[1] == {"ground"}
    model, data = ball_on(io.save(bridge, tmp_path / "bridge.xml", "mjcf")[0])
    for height in 0, 1:
        place, touched = throw(model, data, [0, 0, height + RADIUS + 0.05], 0, 0.5)
        assert touched == {"road"} and place == pytest.approx([0, 0, height + RADIUS], abs=0.005)
    model.opt.gravity = 0
    assert not throw(model, data, [1.5, 1.5, 0.4], [-6, -6, 0], 0.5)[1], "it passes beneath"


def exported_triangles(road, path):
    """`[n, 3, 3]`, with z up, as another program reads them."""
    io.save(road, path, path.suffix[1:])
    if path.suffix == ".usd":
        stage = Usd.Stage.Open(str(path))
        meshes = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
        pairs = ((m.GetPointsAttr().Get(), m.GetFaceVertexIndicesAttr().Get()) for m in meshes)
        return np.vstack([np.array(v)[np.array(f)] for v, f in pairs]).reshape(-1, 3, 3)
    triangles = trimesh.load_mesh(path).triangles
    return triangles[..., [0, 2, 1]] * (1, -1, 1) if path.suffix == ".glb" else triangles


def heights_below(triangles, points):
    """Of the first triangle straight below each point."""
    spans = (triangles[:, 1:] - triangles[:, :1]).swapaxes(1, 2)
    kept = abs(np.linalg.det(spans[:, :2])) > 1e-9
    spans, corners = spans[kept], triangles[kept, 0]
    uv = np.einsum(
        "tij,ptj->pti", np.linalg.inv(spans[:, :2]), (points[:, None] - corners)[..., :2]
    )
    z = corners[:, 2] + (uv * spans[:, 2]).sum(2)
    return np.where((uv.min(2) >= 0) & (uv.sum(2) <= 1) & (z < points[:, 2:]), z, -np.inf).max(1)


@pytest.mark.parametrize(
    "road",
    [roads3d.figure_eight(10, n=80, bank=0.2), roads3d.stage(30, n=60, bank=0.1)],
    ids=["bridge", "stage"],
)
def test_every_export_has_the_heights_of_the_road_and_of_the_ground(tmp_path, road):
    batch, surface = io.batch_of([road]), roads3d.on_road(road, 60, inset=0.05)
    world = scene.build_scene(batch, [scene.Walls(), scene.Road(), scene.Ground()])
    beside = np.vstack([road.center[::4] + k * (road.left - road.right)[::4] for k in (-1.3, 0.9)])
    eyes = np.vstack([np.add(surface, (0, 0, 0.3)), np.add(beside, (0.01, 0.02, 2))])
    down = np.tile([0.0, 0.0, -1.0], (len(eyes), 1))
    hits = world.cast_rays(eyes, down)
    heights, is_wall = hits.point.numpy()[:, 2], hits.geom.numpy() == 0
    assert (hits.element.numpy()[hits.geom.numpy() == 2] > 0).sum() > 10, "embankments are seen"
    tolerance = 0.003 + roads3d.twist_of(road)
    np.testing.assert_allclose(heights[:60], surface[:, 2], atol=tolerance)
    model = mujoco.MjModel.from_xml_path(str(io.save(road, tmp_path / "t.xml", "mjcf")[0]))
    data, colliding, hit = mujoco.MjData(model), np.uint8([0, 0, 0, 1, 0, 0]), np.int32([0])
    mujoco.mj_forward(model, data)
    found = [
        [eye[2] - mujoco.mj_ray(model, data, eye, down[0], colliding, 1, -1, hit) for eye in eyes]
    ]
    for suffix in "obj", "stl", "glb", "usd":
        found.append(heights_below(exported_triangles(road, tmp_path / f"t.{suffix}"), eyes))
    for theirs in np.array(found):
        np.testing.assert_allclose(theirs[~is_wall], heights[~is_wall], atol=0.005)


def test_ground_is_written_where_the_road_is_not_flat_or_on_request(tmp_path, roads):
    def names(road, **options):
        (path,) = io.save(road, tmp_path / "t.glb", "glb", edges="none", force=True, **options)
        return set(trimesh.load_scene(path).geometry)

    bank = roads3d.banked_circle(n=40)
    assert names(roads[0]) == names(bank, ground="off") == {"road"}
    assert names(roads[0], ground="on") == {"road", "ground"}
    assert names(bank) == {"road", "ground", "hills"}


def test_stl_keeps_its_digits_far_from_the_origin(tmp_path):
    road = replace(roads3d.banked_circle(n=40), offset=(500_000.0, 5_000_000.0))
    mesh = trimesh.load_mesh(io.save(road, tmp_path / "t.stl", "stl")[0])
    gaps = np.linalg.norm(mesh.vertices - (road.left + road.shift)[:, None], axis=2).min(1)
    assert gaps.max() < 1e-4


def test_in_mujoco_a_gate_is_open_and_its_frame_solid(tmp_path, gates):
    course = replace(gates[0], position=gates[0].position * 20, half_size=gates[0].half_size * 20)
    model, data = ball_on(io.save(course, tmp_path / "g.xml", "mjcf")[0])
    model.opt.gravity = 0
    forward, left, _ = course.axes[1]
    before = course.position[1] - forward
    assert throw(model, data, before, 4 * forward, 0.4)[1] == set()
    assert throw(model, data, before + left * course.half_size[1], 4 * forward, 0.4)[1] == {"gate"}


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """A map with a box on its road, and a partition that is thinner than a usual wall."""
    free = shapely.box(1, 1, 19, 9) - shapely.box(5, 4.95, 15, 5.05) - shapely.box(9, 2, 9.5, 2.6)
    return io.load_tracks(save_map(tmp_path_factory.mktemp("map"), painted(free) * 254))


@pytest.mark.parametrize(
    ("source", "edges"),
    [
        *((name, "walls") for name in ("club", "hills", "hall")),
        *((name, "cones") for name in ("formula-student", "hills")),
        *((name, None) for name in ("drone-arena", "gates-3d")),
    ],
)
def test_exports_have_the_solids_of_the_scene(tmp_path, hall, source, edges):
    batch = hall
    if source != "hall":
        batch = settings.preset(source).with_values(num_envs=4).build().result
    e = int(np.flatnonzero(batch.valid.numpy())[-1])
    (course,), options = io.courses_of(batch, [e]), {"edges": edges} if edges == "cones" else {}
    world = scene.build_scene(batch, [scene.Cones(), scene.Road()] if options else None)
    if source == "hills":
        options["ground"] = "off"
    size, rng, n = course.width if edges else course.min_width, np.random.default_rng(0), 150

    # From above the road, or from within the gates, towards all that the file or the scene has.
    mesh = trimesh.load_mesh(io.save(course, tmp_path / "a.obj", "obj", **options)[0])
    targets = rng.choice(np.r_[mesh.vertices, world.geoms[0].triangles(e)[0]], n)
    nearest = np.linalg.norm(targets[:, None] - course.points, axis=2).argmin(1)
    eyes = course.points[nearest] + size * rng.uniform((-0.2, -0.2, 0.1), (0.2, 0.2, 0.3), (n, 3))
    ways = oracles.unit(targets + rng.normal(0, 0.02 * size, (n, 3)) - eyes)
    ranges = world.cast_rays(eyes, ways, scene_indices=[e] * n).distance.numpy()

    near = eyes + ways * (np.minimum(ranges, size) * rng.uniform(0.5, 1, n))[:, None]
    if edges == "cones":  # beside the road, only the scene's slab has a rounded lip
        near = near[shapely.contains_xy(course.outline(), *near[:, :2].T)]
    distances = world.query_sdf(near, distance_only=True, scene_indices=[e] * len(near)).numpy()
    expected = oracles.shell(near, mesh.vertices, mesh.faces)
    np.testing.assert_allclose(distances, expected, atol=0.012 * size)
    assert np.quantile(abs(distances - expected), 0.9) < 0.003 * size

    (path,) = io.save(course, tmp_path / "a.xml", "mjcf", **options)
    model = mujoco.MjModel.from_xml_path(str(path))
    data, colliding, hit = mujoco.MjData(model), np.uint8([0, 0, 0, 1, 0, 0]), np.int32([0])
    mujoco.mj_forward(model, data)
    seen = np.isfinite(ranges)
    rays = zip(eyes[seen], ways[seen], strict=True)
    theirs = np.array([mujoco.mj_ray(model, data, *ray, colliding, 1, -1, hit) for ray in rays])
    assert seen.sum() > 40
    # A ray that grazes a rounded edge may pass it in one and not in the other.
    assert np.quantile(abs(theirs - ranges[seen]), 0.85) < 0.005 * size


def test_no_wall_stands_on_the_road_behind_it(tmp_path, hall):
    (road,) = hall.courses
    inside = road.outline().buffer(-0.02)
    edge = shapely.get_coordinates(inside.boundary.segmentize(0.02))
    walls = scene.build_scene(hall)["walls"]
    assert walls.query_sdf(np.c_[edge, np.full(len(edge), 0.2)])[0].numpy().min() > 0
    assert not shapely.contains_xy(inside, *walls.triangles()[0][:, :2].T).any()
    # Thin as it is, the partition stops a small, fast ball.
    model, data = ball_on(io.save(road, tmp_path / "t.xml", "mjcf")[0], 0.04)
    place, touched = throw(model, data, (12, 4.5, 0.1), (0, 15, 0), 0.1)
    assert place[1] < 4.95 and touched - {"road"}


@pytest.mark.parametrize("winding", [1, -1])
def test_blue_cones_and_the_left_wall_are_on_the_left(tmp_path, roads, winding):
    road = next(road for road in roads if road.winding == winding)
    for edges, left, right in ("walls", "left", "right"), ("cones", "blue", "yellow"):
        (path,) = io.save(road, tmp_path / f"{edges}.obj", "obj", edges=edges)
        meshes = trimesh.load_scene(path, split_objects=True, group_material=False).geometry
        for name, border in (left, road.left), (right, road.right):
            (mesh,) = (mesh for key, mesh in meshes.items() if key.endswith(name))
            apart = shapely.LinearRing(border).distance(shapely.points(mesh.vertices))
            assert apart.max() < 0.06 * road.width


def test_the_cones_of_a_file_stay_where_they_are(tmp_path, roads):
    (path,) = io.save(roads[0], tmp_path / "cones.csv", "fsds")
    (road,) = io.read(path)
    mesh = trimesh.load_mesh(io.save(road, tmp_path / "t.obj", "obj", edges="cones")[0])
    tips = mesh.vertices[mesh.vertices[:, 2] > 0.1, :2]
    listed = np.loadtxt(path, delimiter=",", usecols=(1, 2))
    assert len(tips) == len(listed)
    assert shapely.hausdorff_distance(*shapely.multipoints([tips, listed])) < 1e-4


def test_mujoco_loads_a_road_with_repeated_points(tmp_path, hilly):
    twice = {
        n: np.repeat(getattr(hilly, n), 2, 0) for n in ("center", "left", "right", "half_width")
    }
    model, data = ball_on(io.save(replace(hilly, **twice), tmp_path / "t.xml", "mjcf")[0])
    assert throw(model, data, hilly.center[3] + [0, 0, 0.3], 0, 0.5)[1] == {"road"}


def test_usd_has_metres_z_up_and_triangle_colliders(tmp_path, hilly):
    stage = Usd.Stage.Open(str(io.save(hilly, tmp_path / "t.usd", "usd")[0]))
    assert (UsdGeom.GetStageMetersPerUnit(stage), UsdGeom.GetStageUpAxis(stage)) == (1, "Z")
    *meshes, start = stage.GetDefaultPrim().GetChildren()
    pose, ahead = np.array(UsdGeom.Xform(start).GetLocalTransformation()), hilly.center[1, :2]
    np.testing.assert_allclose(pose[3, :3], hilly.center[0], atol=1e-5)
    assert pose[0, :2] @ (ahead - pose[3, :2]) > 0.9 * np.linalg.norm(ahead - pose[3, :2])
    with pytest.raises(io.FileError, match="is a mesh"):
        io.read(tmp_path / "t.usd")
    assert [prim.GetName() for prim in meshes] == [
        "road",
        "wall_left",
        "wall_right",
        "ground",
        "hills",
    ]
    for prim in meshes:
        assert prim.HasAPI(UsdPhysics.CollisionAPI)
        assert UsdPhysics.MeshCollisionAPI(prim).GetApproximationAttr().Get() == "none"
        mesh = UsdGeom.Mesh(prim)
        faces = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3))
        assert trimesh.Trimesh(np.array(mesh.GetPointsAttr().Get()), faces).is_volume


@pytest.mark.parametrize("format", ["obj", "glb"])
@pytest.mark.parametrize("edges", ["walls", "cones", "none"])
def test_meshes_are_closed_and_wound_outwards(tmp_path, roads, hilly, format, edges):
    for road in hilly, *{road.winding: road for road in roads[:5]}.values():
        (path,) = io.save(road, tmp_path / f"t.{format}", format, edges=edges, force=True)
        loaded = trimesh.load_scene(path, split_objects=True, group_material=False)
        assert len(loaded.geometry) == {"walls": 3, "cones": 4, "none": 1}[edges] + 2 * (
            road is hilly
        )
        for mesh in loaded.geometry.values():
            if format == "glb":  # glTF lists a vertex once for each of its places in a texture
                mesh.merge_vertices(merge_tex=True)
            assert mesh.is_winding_consistent
            assert mesh.is_volume
        slab = loaded.geometry["road"]
        upward = (slab.area_faces * slab.face_normals[:, 2].clip(0)).sum()
        assert upward == pytest.approx(road.outline().area, rel=1e-4)
        assert loaded.extents.argmin() == (1 if format == "glb" else 2)


def test_gate_meshes(tmp_path, gates):
    loaded = trimesh.load_scene(
        io.save(gates[0], tmp_path / "g.glb", "glb", frame_thickness=0.01)[0]
    )
    assert len(loaded.geometry) == len(gates[0].position)
    for mesh in loaded.geometry.values():
        assert mesh.volume == pytest.approx((0.16**2 - 0.14**2) * 0.01, rel=1e-3)


def test_generated_gates_have_the_bars_of_their_settings(tmp_path):
    io.generate(settings.preset("lsy"), 1, "glb", tmp_path)
    gate = trimesh.load_scene(tmp_path / "course_00000.glb").geometry["gate_1"]
    assert gate.volume == pytest.approx((0.72**2 - 0.4**2) * 0.16, rel=1e-3)


def test_names_stay_text(tmp_path, roads):
    name = '../<a b="&">\'"""@x@ é'
    road = replace(roads[-1], name=name + "\x01\n")
    (path,) = io.save(road, f"{tmp_path}/out/", "mjcf")
    assert path.parent == tmp_path / "out"
    assert ElementTree.parse(path).getroot().get("model") == name
    stage = Usd.Stage.Open(str(io.save(road, tmp_path / "out", "usd")[0]))
    assert stage.GetDefaultPrim().GetDisplayName() == name
    (folder,) = io.save(road, tmp_path / "a: #b", "f1tenth")
    assert io.read(folder / "a: #b_map.yaml")[0].name == "a: #b"


@pytest.mark.parametrize("closed", [True, False])
def test_mjcf_thins_a_dense_survey_within_5_mm(tmp_path, closed):
    t = np.arange(2400) * ((2 * np.pi if closed else 5.0) / 2400)
    line = np.c_[60 * np.cos(t), 45 * np.sin(t), 0.5 * np.sin(3 * t)]
    road = roads3d.ribbon(line, 5 + np.cos(2 * t), 0.1 * np.sin(2 * t), closed)
    (path,) = io.save(road, tmp_path / "t.xml", "mjcf", ground="off", edges="none")
    model = mujoco.MjSpec.from_file(str(path))
    look = model.mesh("road_look")
    triangles = np.reshape(look.uservert, (-1, 3))[np.reshape(look.userface, (-1, 3))]
    points = roads3d.on_road(road, 300, inset=0.001)
    above = points + np.array([0, 0, 0.1])
    assert len(model.geoms) < 2 * 2400 / 3
    assert heights_below(triangles, above) == pytest.approx(points[:, 2], abs=0.005)
