"""Depth, colour and normals of a GLB scene, against a tracer that shares no code with ours."""

import numpy as np
import pytest
import trimesh
import warp as wp
from scipy.spatial.transform import Rotation

from tests.render.furnished import EYE, camera, frame, rays, room, traced
from tests.scene.gltf_files import SQUARE, SQUARE_UV, Gltf, poster
from track_gen import sim
from track_gen._src.scene.models import appearance as looks
from track_gen._src.scene.models.appearance import Appearance, Finish, Lamp, appearances_of
from track_gen.scene import (
    Material,
    Mesh,
    MeshGeom,
    Model,
    Part,
    SceneData,
    Texture,
    WarpScene,
    cast_ray,
)


@wp.kernel(enable_backward=False)
def _finishes(
    scene: SceneData,
    rows: wp.array[Appearance],
    world: int,
    eye: wp.vec3,
    directions: wp.array[wp.vec3],
    footprint: float,
    out: wp.array[Finish],
    lamps: wp.array[Lamp],
):
    i = wp.tid()
    hit = cast_ray(scene, world, eye, wp.normalize(directions[i]), 100.0, -1)
    if hit.geom >= 0 and looks.has_appearance(rows, hit.geom, hit.element):
        bodies = scene.geoms[int(hit.geom)].bodies
        body = bodies[int(hit.slot)]
        out[i] = looks.finish_at(rows, hit.geom, body, hit.face, hit.point, footprint, wp.vec3())
        if looks.light_count(rows, hit.geom, hit.element) > 0:
            lamps[i] = looks.light_of(rows, hit.geom, body, 0)


def finishes(scene, directions, eye=EYE, world=0, footprint=0.0):
    device, count = scene.device, len(directions)
    out = [wp.zeros(count, Finish, device), wp.zeros(count, Lamp, device)]
    aims = [wp.vec3(*eye), wp.array(directions, wp.vec3, device=device), footprint]
    wp.launch(
        _finishes, count, [scene.data, appearances_of(scene), world, *aims, *out], device=device
    )
    return [array.numpy() for array in out]


def painted(**material):
    square = np.multiply(SQUARE, 2) - (1, 1, 0)
    mesh = Mesh(square, [(0, 1, 2), (0, 2, 3)], Material(**material), SQUARE_UV)
    return Model([Part("square", mesh)])


def from_above(scene, **options):
    return finishes(scene, [(0, 0, -1)], (0.03125, 0.2, 0.5), **options)[0][0]


@pytest.mark.parametrize("way", ["posed", "parts"])
def test_a_textured_scene_is_seen_as_an_independent_tracer_sees_it(way, device, tmp_path):
    path, pose, scale = room(tmp_path / "room.glb"), np.eye(4), 1.0
    if way == "posed":
        pose[:3, :3], pose[:3, 3], scale = Rotation.from_rotvec((0.1, 0, 0.3)).as_matrix(), 0.2, 1.2
    geom = MeshGeom(path, None, pose, [scale]) if way == "posed" else MeshGeom.from_parts(path)
    scene = WarpScene(1, device).add(geom)
    depth, names, colors, normals = traced(path, pose @ np.diag([scale] * 3 + [1]))
    assert len(set(names)) == 6
    np.testing.assert_allclose(frame(camera(scene, "depth"))["depth"], depth, rtol=1e-4)
    found, _ = finishes(scene, rays())
    np.testing.assert_allclose(found["albedo"], colors, atol=1e-3)
    np.testing.assert_allclose(abs((found["normal"] * normals).sum(1)), names == "ball", atol=1e-4)
    assert not found["normal"][names != "ball"].any()


@pytest.mark.parametrize("split", [False, True])
def test_a_light_moves_with_its_model(split, device, tmp_path):
    path, pose = poster().save(tmp_path / "a.glb"), np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("z", 90, degrees=True).as_matrix(), (0, 0, 5)
    geom = MeshGeom.from_parts(path) if split else MeshGeom(path, None, pose, [2])
    scene = WarpScene(1, device).add(geom)
    (lamp,) = finishes(scene, [geom.triangles()[0].mean(0) + 0.01], (0, 0, 0))[1]
    place = [(1, -3, 2), (0, 1, 0)] if split else [(6, 2, 9), (-1, 0, 0)]
    np.testing.assert_allclose([lamp["position"], lamp["direction"]], place, atol=1e-5)
    assert (lamp["kind"], lamp["range"], *lamp["color"]) == (looks.SPOT, 9, 20, 20, 20)
    assert lamp["cos_outer"] == pytest.approx(np.cos(0.5))


def test_a_footprint_in_metres_picks_the_mip_map_at_any_scale(device):
    pixels = np.zeros((2, 32, 3), np.uint8)
    pixels[:, ::2] = 255
    stripes = Texture(pixels, smooth=False)
    for scale in 1, 4:
        scene = WarpScene(1, device).add(MeshGeom(painted(texture=stripes), scales=[scale]))
        reds = [from_above(scene, footprint=n * scale / 16)["albedo"][0] for n in (1, 2)]
        assert reds == pytest.approx([1, 0.5], abs=0.01)


def test_looks_follow_new_geoms_and_new_meshes(device):
    scene, grey = WarpScene(2, device), Texture(np.full((1, 1, 3), 188, np.uint8))
    appearances_of(scene)
    scene.add(geom := MeshGeom([painted(color=(1, 0, 0)), painted(unlit=True)], [0, 1, 2]))
    assert from_above(scene)["albedo"].tolist() == [1, 0, 0]
    unlit = from_above(scene, world=1)
    assert (unlit["albedo"].tolist(), unlit["emission"].tolist()) == ([0, 0, 0], [1, 1, 1])
    geom.update(meshes=[geom.triangles(), painted(emission=(4, 2, 0), emission_texture=grey)])
    assert not from_above(scene)["albedo"].any()
    assert from_above(scene, world=1)["emission"] == pytest.approx([2, 1, 0], abs=0.02)


def test_the_picture_of_an_unlit_scene_is_the_independent_tracers(tmp_path):
    path = room(tmp_path / "room.glb", unlit=True)
    _, names, light, _ = traced(path)
    srgb = 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    renderer = camera(WarpScene(1, "cpu").add(MeshGeom(path)), "rgb", zoom=15, fidelity="medium")
    errors = np.abs(frame(renderer, zoom=15)["rgb"] - srgb).max(1)[names != ""]
    assert np.quantile(errors, 0.97) < 1  # the rest are seen edge on, and so from a mip map


def test_a_scene_env_shows_the_colour_of_the_file_that_it_is_dealt(tmp_path):
    walls, unlit = trimesh.creation.box((6, 6, 6)), {"KHR_materials_unlit": {}}
    for name, color in ("a", (1, 0, 0)), ("b", (0, 1, 0)), ("c", None):
        file = Gltf()
        material = color and file.material(None, color, extensions=unlit)
        file.node(mesh=file.mesh(walls.vertices, walls.faces[:, ::-1], material))
        file.save(tmp_path / f"{name}.glb")
    env, seen = sim.SceneEnv(tmp_path, 1, camera=True, device="cpu"), []
    for dealt in range(3):
        env.reset(courses=[dealt])
        seen.append(np.unique(env.images["rgb"].numpy().reshape(-1, 3), axis=0).tolist())
    assert seen[:2] == [[[255, 0, 0]], [[0, 255, 0]]]
    assert len(seen[2]) > 20  # patches
