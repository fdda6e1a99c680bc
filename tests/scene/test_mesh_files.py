import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh

from tests.scene import oracles
from track_gen.scene import MeshGeom, SdfVolume, WarpScene, load_mesh, sdf_cache_dir

TORUS = oracles.torus()
TETRAHEDRON = (
    [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
    [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)],
)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACK_GEN_CACHE_DIR", str(tmp_path / "cache"))


def test_the_cascade_is_exact_nearby_close_in_the_grid_and_a_lower_bound_beyond(device):
    geom = MeshGeom(TORUS, enable_sdf=True, sdf_voxel_size=0.04, sdf_padding=0.3)
    points = np.random.default_rng(0).uniform(-1, 1, (1200, 3)) * (1.2, 1.2, 0.7)
    sdf = WarpScene(1, device).add(geom).query_sdf(points, distance_only=True).numpy()
    exact, beyond = oracles.solid(points, TORUS), oracles.box(points, TORUS.bounds[1] + 0.3)
    near, gridded, far = abs(exact) < 0.06, (beyond < 0) & (abs(exact) > 0.1), beyond > 0.07
    assert min(near.sum(), gridded.sum(), far.sum()) > 50
    np.testing.assert_allclose(sdf[near], exact[near], atol=1e-5)
    assert 1e-4 < np.abs(sdf - exact)[gridded].max() < 0.02
    np.testing.assert_allclose(sdf[far], beyond[far] + 0.3, atol=0.07)
    assert (sdf[far] <= exact[far] + 1e-5).all()


def test_a_bake_is_cached_by_content_and_a_damaged_one_is_rebuilt():
    first = SdfVolume.from_mesh(TORUS, 0.2)
    (entry,) = sdf_cache_dir().iterdir()
    good, written = entry.read_bytes(), entry.stat().st_ino
    again = SdfVolume.from_mesh((TORUS.vertices.copy(), TORUS.faces.copy()), 0.2)
    assert entry.stat().st_ino == written and np.array_equal(again.values, first.values)
    for damaged in (b"", good[:-5], good[:-1] + bytes([good[-1] ^ 1]), good + b"x"):
        entry.write_bytes(damaged)
        np.testing.assert_array_equal(SdfVolume.from_mesh(TORUS, 0.2).values, first.values)
        assert entry.read_bytes() == good
    SdfVolume.from_mesh((TORUS.vertices + 1e-3, TORUS.faces), 0.2)
    SdfVolume.from_mesh(TORUS, 0.2, solid=False)
    assert len(list(sdf_cache_dir().iterdir())) == 3


def test_a_reader_never_sees_half_an_entry():
    expected = SdfVolume.from_mesh(TETRAHEDRON, 0.1).values
    (entry,) = sdf_cache_dir().iterdir()

    def bake_again(_):
        entry.unlink(missing_ok=True)
        return SdfVolume.from_mesh(TETRAHEDRON, 0.1).values

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(values, expected) for values in pool.map(bake_again, range(16)))
    assert set(sdf_cache_dir().iterdir()) <= {entry}


def test_an_entry_of_version_1_is_read():
    SdfVolume.from_mesh(TETRAHEDRON, 0.5, 0.5)
    (entry,) = sdf_cache_dir().iterdir()
    shutil.copyfile(Path(__file__).parents[1] / "samples" / "sdf-v1.grid", entry)
    copied = entry.stat().st_ino
    assert SdfVolume.from_mesh(TETRAHEDRON, 0.5, 0.5).values[0, 1, 1] == 0.5
    assert entry.stat().st_ino == copied


def test_a_cache_that_cannot_be_written_only_warns(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.warns(UserWarning, match="baked again next time"):
        assert SdfVolume.from_mesh(TORUS, 0.1).values.min() < 0


@pytest.mark.parametrize("kind", ["obj", "glb", "stl", "ply"])
def test_files_come_back_with_z_up(kind, tmp_path):
    mesh = trimesh.creation.box((1, 2, 4), oracles.placed((0, 5, 0))[0])
    mesh.export(path := tmp_path / f"block.{kind}")
    expected = [(-0.5, -2, 4), (0.5, 2, 6)] if kind == "glb" else mesh.bounds
    loaded = trimesh.Trimesh(*load_mesh(path))
    np.testing.assert_allclose(loaded.bounds, expected)
    assert loaded.volume == pytest.approx(8)
    scene = WarpScene(1, "cpu").add(MeshGeom(path))
    assert scene.query_sdf([np.mean(expected, 0)])[0].numpy() == pytest.approx(-0.5)


def test_a_glb_keeps_the_places_of_its_nodes(tmp_path):
    scene, cube = trimesh.Scene(), trimesh.creation.box()
    for pose in oracles.placed((3, 0, 0), (-3, 0, 0)):
        scene.add_geometry(cube, transform=pose)
    scene.export(path := tmp_path / "two.glb")
    assert sorted(set(load_mesh(path, up="z")[0][:, 0])) == [-3.5, -2.5, 2.5, 3.5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
def test_obj_polygons_may_be_concave_and_counted_from_the_end(encoding, tmp_path):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
    lines = [f"v {x} {y} 0 # 角" for x, y in outline] + ["f -6/1 -5//2 -4 \\", "4 5 6"]
    (path := tmp_path / "L.OBJ").write_bytes("\r\n".join(lines).encode(encoding))
    assert trimesh.Trimesh(*load_mesh(path)).area == pytest.approx(3)


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_each_object_of_an_obj_counts_back_from_its_own_end(end, tmp_path):
    dart = [(0, 0), (2, 1), (0, 2), (1, 1)]  # whose fan from the first corner covers too much
    lines = []
    for z in 0, 1:
        lines += [f"o part{z}", *(f" v\t{x} {y} {z} 1 0 0" for x, y in dart), "f\t-4 -3 -2 -1 "]
    (path := tmp_path / "a.obj").write_bytes(end.join(lines).encode())
    mesh = trimesh.Trimesh(*load_mesh(path))
    assert np.bincount(mesh.triangles[:, 0, 2].astype(int), mesh.area_faces).tolist() == [1, 1]


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "ply_ascii"])
def test_a_name_in_any_encoding_is_read_and_a_file_cut_short_is_not(kind, tmp_path):
    options = {"file_type": "ply", "encoding": "ascii"} if kind == "ply_ascii" else {}
    content = trimesh.creation.icosphere(1).export(**options or {"file_type": kind})
    content = content.encode() if isinstance(content, str) else content
    content = content.replace(b"solid", b"solid Tr\xe4ger").replace(b"comment", b"comment \xe9")
    if kind.endswith("ascii"):
        content = content.replace(b"\n", b"\r")
    (path := tmp_path / f"ball.{kind[:3]}").write_bytes(content)
    assert len(load_mesh(path)[1]) == 80
    path.write_bytes(content[:-100])
    with pytest.raises(ValueError, match=r"ball\..*(its header|unexpected length)"):
        load_mesh(path)


def test_a_mesh_that_is_inside_out_gets_a_warning():
    box = trimesh.creation.box()
    inward = box.vertices + 100, box.faces[:, ::-1]
    with pytest.warns(UserWarning, match="faces point inward"):
        MeshGeom(inward)
    MeshGeom(inward, solid=False)  # any other warning fails a test


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", "v 0 0 0\nv 1,5 0 0", "a.obj, line 2: v needs 3 finite numbers"),
        ("a.obj", "v 0 nan 0", "line 1: v needs"),
        ("a.obj", "v 0 0 0\n\nf 1 2", "line 3: f needs 3 or more"),
        ("a.obj", "v 0 0 0\nf 1 2 3", "line 2: f names a vertex outside the file's 1"),
        ("a.obj", "v 0 0 0\nf 0 1 1", "line 2: f needs 3 or more vertex numbers, from 1"),
        ("a.obj", "v 0 0 0".encode("utf-16-le").decode(), "a.obj: not text in UTF-8"),
        ("a.obj", "", "a.obj: the mesh has no triangle"),
        ("a.glb", "not a model at all", "a.glb: not a readable GLB"),
        ("a.fbx", "", "must end in one of .obj"),
    ],
)
def test_a_bad_file_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        load_mesh(tmp_path / name)
