"""The programs that our geometry is for, as its judges."""

from dataclasses import replace
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import shapely
import trimesh
from pxr import Usd, UsdGeom, UsdPhysics

from track_gen import io

RADIUS = 0.2


def ball_on(path):
    ball = f'<body><freejoint/><geom size="{RADIUS}" condim="6" friction="1 0.1 0.1"/></body>'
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
        place, touched = throw(model, data, [*infield.representative_point().coords[0], 5], 0, 1.5)
        assert not touched


def test_in_mujoco_a_gate_is_open_and_its_frame_solid(tmp_path, gates):
    course = replace(gates[0], position=gates[0].position * 20, half_size=gates[0].half_size * 20)
    model, data = ball_on(io.save(course, tmp_path / "g.xml", "mjcf")[0])
    model.opt.gravity = 0
    forward, left, _ = course.axes[1]
    before = course.position[1] - forward
    assert throw(model, data, before, 4 * forward, 0.4)[1] == set()
    assert throw(model, data, before + left * course.half_size[1], 4 * forward, 0.4)[1] == {"gate"}


def test_usd_has_metres_z_up_and_triangle_colliders(tmp_path, hilly):
    stage = Usd.Stage.Open(str(io.save(hilly, tmp_path / "t.usd", "usd")[0]))
    assert (UsdGeom.GetStageMetersPerUnit(stage), UsdGeom.GetStageUpAxis(stage)) == (1, "Z")
    meshes = stage.GetDefaultPrim().GetChildren()
    assert [prim.GetName() for prim in meshes] == ["road", "wall_left", "wall_right"]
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
        scene = trimesh.load_scene(path, split_objects=True, group_material=False)
        assert len(scene.geometry) == {"walls": 3, "cones": 4, "none": 1}[edges]
        for mesh in scene.geometry.values():
            assert mesh.is_winding_consistent
            assert mesh.is_volume
        slab = scene.geometry["road"]
        upward = (slab.area_faces * slab.face_normals[:, 2].clip(0)).sum()
        assert upward == pytest.approx(road.outline().area, rel=1e-4)
        assert scene.extents.argmin() == (1 if format == "glb" else 2)


def test_gate_meshes(tmp_path, gates):
    scene = trimesh.load_scene(
        io.save(gates[0], tmp_path / "g.glb", "glb", frame_thickness=0.01)[0]
    )
    assert len(scene.geometry) == len(gates[0].position)
    for mesh in scene.geometry.values():
        assert mesh.volume == pytest.approx((0.16**2 - 0.14**2) * 0.01, rel=1e-3)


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
