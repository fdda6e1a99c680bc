"""glTF files against the arrays that they were written from, and the format's own examples."""

import pickle

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.scene.gltf_files import SQUARE, SQUARE_UV, Gltf, encoded, poster
from track_gen.scene import (
    Environment,
    Light,
    Material,
    Mesh,
    MeshGeom,
    Model,
    Part,
    Texture,
    WarpScene,
    load_mesh,
    load_model,
)

BOX = trimesh.creation.box()
PICTURE = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


def described(vertices, faces):
    """Each triangle's middle and its outward area, in an order that depends on nothing else."""
    a, b, c = np.asarray(vertices, float)[np.transpose(faces)]
    rows = np.hstack([(a + b + c) / 3, np.cross(b - a, c - a)])
    return rows[np.argsort(rows[:, :3] @ (1, np.e, np.pi))]


def only_mesh(file, tmp_path):
    ((mesh,),) = [part.meshes for part in load_model(file.save(tmp_path / "a.glb"), up="z").parts]
    return mesh


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tree_of_stretched_and_mirrored_instances_stands_as_it_was_built(seed, suffix, tmp_path):
    rng, file = np.random.default_rng(seed), Gltf()
    box = file.mesh(BOX.vertices, BOX.faces)
    world, corners = {None: np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])}, []
    for k in range(10):
        scale = rng.uniform(0.5, 2, 3 if k % 3 else 1) * rng.choice([1, -1], 3)
        turn, shift = Rotation.random(random_state=rng), rng.normal(size=3)
        matrix = np.block([[turn.as_matrix() * scale, shift[:, None]], [0, 0, 0, 1]])
        split = {"translation": [*shift], "rotation": [*turn.as_quat()], "scale": [*scale]}
        place = split if k % 2 else {"matrix": [*matrix.T.ravel()]}
        file.node(parent := int(rng.integers(k)) if k > 1 else None, mesh=box, **place)
        world[k] = world[parent] @ matrix
        own = BOX.triangles @ world[k][:3, :3].T + world[k][:3, 3]
        corners.append(own[:, ::-1] if np.linalg.det(world[k]) < 0 else own)
    expected = described(np.reshape(corners, (-1, 3)), np.arange(360).reshape(-1, 3))
    model = load_model(path := file.save(tmp_path / f"a{suffix}"))
    assert len({part.meshes for part in model.parts}) == 1
    np.testing.assert_allclose(described(*load_mesh(path)), expected, atol=2e-4)
    for geom in MeshGeom(model), MeshGeom.from_parts(model):
        WarpScene(1, "cpu").add(geom)
        np.testing.assert_allclose(described(*geom.triangles()), expected, atol=2e-4)


def test_what_trimesh_writes_is_read(tmp_path):
    from PIL import Image

    uv, box = np.random.default_rng(1).random((8, 2)), BOX.copy()
    paint = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(PICTURE), baseColorFactor=(255, 51, 0, 255)
    )
    box.visual = trimesh.visual.TextureVisuals(uv, paint)
    for name, content in trimesh.Scene(box).export(file_type="gltf").items():
        (tmp_path / name).write_bytes(content)
    (mesh,) = [m for part in load_model(tmp_path / "model.gltf").parts for m in part.meshes]
    np.testing.assert_array_equal(mesh.material.texture.pixels[..., :3], PICTURE)
    np.testing.assert_allclose(mesh.uv, uv * (1, -1) + (0, 1), atol=1e-6)
    assert mesh.material.color == pytest.approx((1, 0.2, 0))


def test_names_parents_lights_and_extras_come_with_z_up(tmp_path):
    model = load_model(poster().save(tmp_path / "hall.glb"))
    assert [(p.name, p.parent) for p in model.parts] == [("wall", -1), ("poster", 0), ("node 2", 0)]
    assert (model.name, model.classes, model.labels) == ("hall", {3: "art"}, ["art"] * 3)
    assert model.lights == (Light("spot", (1, -3, 2), (0, 1, 0), (1, 1, 1), 20, 9, (0, 0.5)),)
    assert model.environment == Environment((0.6, 0.5, 0.4), (0, 0, 0.1))
    assert model.parts[1].meshes[0].material.texture.wrap == ("clamp", "repeat")
    assert model.subset([1]).labels == ["art"]


def test_a_texture_transform_picks_the_lower_left_quarter(tmp_path):
    file = Gltf()
    turned = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
    slot = file.texture(PICTURE) | {"extensions": {"KHR_texture_transform": turned}}
    stronger = {"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    glow = {"emissiveTexture": {"index": 0}, "emissiveFactor": [1, 0.5, 0], "extensions": stronger}
    coordinates = {"TEXCOORD_0": [(0.25, 0.75)] * 4, "TEXCOORD_1": SQUARE_UV}
    file.node(mesh=file.mesh(material=file.material(slot, **glow), **coordinates))
    mesh = only_mesh(file, tmp_path)
    np.testing.assert_allclose(mesh.uv, [(0.5, 1), (0.5, 0.5), (0, 0.5), (0, 1)], atol=1e-6)
    np.testing.assert_allclose(mesh.emission_uv, coordinates["TEXCOORD_0"])
    assert mesh.material.emission == (4, 2, 0)


@pytest.mark.parametrize("kind", ["grey16", "webp", "specular"])
def test_other_kinds_of_picture_and_material(kind, tmp_path):
    file, grey = Gltf(), PICTURE[..., 0]
    content = encoded(grey, "WEBP", lossless=True) if kind == "webp" else grey * np.uint16(257)
    slot = file.texture(content)
    if kind == "webp":
        file["textures"] = [{"extensions": {"EXT_texture_webp": {"source": 0}}}]
    older = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": slot}}
    material = file.material(extensions=older) if kind == "specular" else file.material(slot)
    file.node(mesh=file.mesh(material=material, TEXCOORD_0=SQUARE_UV))
    np.testing.assert_array_equal(only_mesh(file, tmp_path).material.texture.pixels[..., 1], grey)


def test_interleaved_quantized_and_sparse_arrays(tmp_path):
    file = Gltf()
    rows = np.zeros(4, [("at", "i2", 4), ("color", "u1", 4)])
    rows["at"][:, :3], rows["color"] = np.multiply(SQUARE, -32768), (255, 51, 0, 9)
    shared = {
        "bufferView": file.view(rows.tobytes(), byteStride=12),
        "count": 4,
        "normalized": True,
    }
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": file.view(np.full(3, 32767, "i2").tobytes())},
    }
    attributes = {
        "POSITION": file.add("accessors", componentType=5122, type="VEC3", sparse=sparse, **shared),
        "COLOR_0": file.add("accessors", componentType=5121, type="VEC4", byteOffset=8, **shared),
    }
    file.node(mesh=file.add("meshes", primitives=[{"attributes": attributes, "mode": 6}]))
    file["extensionsRequired"] = ["KHR_mesh_quantization"]
    mesh = only_mesh(file, tmp_path)
    assert mesh.vertices.tolist() == [[0, 0, 0], [-1, 0, 0], [1, 1, 1], [0, -1, 0]]
    np.testing.assert_allclose(mesh.colors, [(1, 0.2, 0)] * 4)


@pytest.mark.parametrize(("mode", "corners"), [(5, [1, 2, 4, 3]), (6, [1, 2, 3, 4])])
def test_strips_and_fans_face_one_way_and_lines_are_left_out(mode, corners, tmp_path):
    file = Gltf()
    file.node(mesh=file.mesh([(9, 9, 9), *SQUARE], corners))
    (primitive,) = file["meshes"][0]["primitives"]
    file["meshes"][0]["primitives"] = [primitive | {"mode": 1}, primitive | {"mode": mode}]
    mesh = only_mesh(file, tmp_path)
    rows = described(mesh.vertices, mesh.faces)
    assert rows[:, 3:].tolist() == [[0, 0, 1]] * 2
    assert rows[:, :3].mean(0) == pytest.approx((0.5, 0.5, 0))


def test_instances_share_one_device_mesh_and_worlds_may_differ(tmp_path):
    file, turns = Gltf(), Rotation.random(5, random_state=0).as_quat()
    places = {"TRANSLATION": [(3 * k, 0, 0) for k in range(5)], "ROTATION": turns}
    places = {key: file.array(values) for key, values in places.items()}
    copies = {"EXT_mesh_gpu_instancing": {"attributes": places}}
    file.node(mesh=file.mesh(BOX.vertices, BOX.faces), scale=[2, 2, 2], extensions=copies)
    cube = Model([Part("cube", Mesh(BOX.vertices, BOX.faces))])
    geom = MeshGeom.from_parts([file.save(tmp_path / "row.glb"), cube])
    scene = WarpScene(2, "cpu").add(geom)
    assert (geom.count, len(geom._built)) == (6, 2)
    found = scene.query_sdf([(24, 0, 0), (24, 0, 0)], [0, 1, 2])[0].numpy()
    assert found == pytest.approx([-1, 23.5], abs=1e-4)


def test_a_skinned_mesh_follows_its_joint_and_not_its_node(tmp_path):
    """As in characters whose skeleton is in centimetres, and whose mesh is in metres."""
    file = Gltf()
    armature = file.node(scale=[0.01] * 3, translation=[5, 0, 0])
    file.node(armature, mesh=file.mesh(), skin=0)
    hip = file.node(armature, translation=[0, 90, 0])
    bound = np.diag([0.01, 0.01, 0.01, 1]) + 0.9 * np.outer((0, 1, 0, 0), (0, 0, 0, 1))
    binds = file.array([np.linalg.inv(bound).T.ravel()])
    file["accessors"][binds]["type"] = "MAT4"
    file.add("skins", joints=[hip], inverseBindMatrices=binds)
    vertices, _ = load_mesh(file.save(tmp_path / "a.glb"), up="z")
    np.testing.assert_allclose(vertices, np.add(SQUARE, (5, 0, 0)), atol=1e-5)


def test_a_warning_names_just_the_materials_that_should_be_seen_through(tmp_path):
    file = Gltf()
    holes, whole = (file.texture(np.uint8([[(9, 9, 9, 255), (9, 9, 9, a)]])) for a in (100, 255))
    clear = {"KHR_materials_transmission": {"transmissionFactor": 1}}
    file.material(holes, name="fence", alphaMode="MASK")
    file.material(name="bottle", extensions=clear)
    file.add("materials", alphaMode="BLEND", pbrMetallicRoughness={"baseColorFactor": [1, 1, 1, 0]})
    file.material(holes, name="alpha is unused")
    file.material(holes, name="above the cutoff", alphaMode="MASK", alphaCutoff=0.3)
    file.material(whole, name="opaque all over", alphaMode="BLEND")
    for material in range(6):
        file.node(mesh=file.mesh(material=material, TEXCOORD_0=SQUARE_UV))
    path = file.save(tmp_path / "a.glb")
    assert len(load_mesh(path)[1]) == 12
    with pytest.warns(UserWarning, match=r"a.glb: .*: 'fence', 'bottle', 'materials\[2\]'\. "):
        load_model(path)


def test_a_camera_on_a_node_hides_neither_it_nor_its_children(tmp_path):
    """trimesh drops such a node from a file that it is given whole."""
    file = Gltf()
    lens = file.add("cameras", perspective={"yfov": 1, "aspectRatio": 1, "znear": 1})
    file.node(file.node(name="world", camera=lens, translation=[0, 0, 2]), mesh=file.mesh())
    vertices, _ = load_mesh(file.save(tmp_path / "a.glb"), up="z")
    np.testing.assert_array_equal(vertices, np.add(SQUARE, (0, 0, 2)))


def test_a_file_once_read_is_not_needed_again(tmp_path):
    file = poster()
    (picture := tmp_path / "my maps" / "é.png").parent.mkdir()
    picture.write_bytes(encoded(PICTURE))
    (tmp_path / "data.bin").write_bytes(file.data)
    file["images"] = [{"uri": "my%20maps\\%C3%A9.png"}]
    geom = MeshGeom(file.save(tmp_path / "a.gltf", "./data.bin"))
    for path in picture, tmp_path / "data.bin", tmp_path / "a.gltf":
        path.unlink()
    (shape,) = pickle.loads(pickle.dumps(geom._shown().shapes))
    texture = shape.model("looks").parts[1].meshes[0].material.texture
    np.testing.assert_array_equal(texture.pixels[..., :3], PICTURE)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Texture(PICTURE / 255), "must be uint8"),
        (lambda: Texture(PICTURE, "clamp"), "wrap must be two words"),
        (lambda: Material((255, 0, 0)), "color must be .*255"),
        (lambda: Mesh(SQUARE, [(0, 1, 2)], Material(texture=Texture(PICTURE))), "needs uv"),
        (lambda: Mesh(SQUARE, [(0, 1, 2)], uv=[(0, 0)]), "each of 4 vertices; got 1"),
        (lambda: Part("a", transform=np.eye(3)), "4 x 4"),
        (lambda: Model([Part("a", parent=0)]), "earlier part"),
        (lambda: Model([Part("wheel")]).index("weel"), "did you mean 'wheel'"),
        (lambda: Light(direction=(0, 0, 0)), "must not be zero"),
        (lambda: MeshGeom(Model([Part("a")])), "no triangle"),
    ],
)
def test_a_bad_model_from_arrays_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
