"""Damaged, huge and externally linked files are refused by name."""

import copy
import itertools
import os
import struct
import tracemalloc
import zlib

import numpy as np
import pytest

from tests.scene.gltf_files import Gltf, poster
from track_gen._src.core.files import faults
from track_gen.scene import MeshGeom, load_mesh, load_model

READERS = pytest.mark.parametrize("read", [load_model, load_mesh, MeshGeom])


def changed(file, place, value):
    *way, last = (int(step) if step.isdigit() else step for step in place.split())
    for step in way:
        file = file[step]
    file[last] = value


def png_header(width, height):
    """It promises pixels that it does not have, so decoding it would fail in another way."""
    chunks = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0), b"IDAT"
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def refused(read, path, message):
    """With next to no memory, so nothing was allocated on the file's word."""
    load_model(poster().save(path.with_name("warm.glb")))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{path.name}: .*{message}"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@READERS
@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("asset version", "1.0", "version must be '2.0'; got '1.0'"),
        ("asset version", 1, "version must be '2.0'; got 1"),
        ("meshes 0 primitives 0 mode", 0, "must have triangles; got none, and points and lines"),
        ("nodes 1 rotation", [0, 0, 0, 1e-9], r"nodes\[1\].rotation must be a unit quaternion"),
        ("extensionsRequired", ["KHR_draco_mesh_compression"], "requires .*'KHR_draco_mesh_comp"),
        ("nodes 1 children", [0], r"nodes\[0\] must have one parent.*and nodes\[1\]"),
        ("nodes 0 children", [1, 1], r"nodes\[1\] must have one parent"),
        ("nodes 1 mesh", -1, r"nodes\[1\].mesh must be .* below 1; got -1"),
        ("nodes 1 scale", [1, np.nan, 1], r"nodes\[1\].scale must be 3 numbers.*nan"),
        ("accessors 0 count", 10**11, r"accessors\[0\].count .* 60,000,001; got 100000000000"),
        ("accessors 0 count", 2, "indices must be below 2; got 3"),
        ("accessors 2 count", 30_000_000, r"needs 60,000,000 bytes .*bufferViews\[3\] has 12"),
        ("accessors 2 componentType", 5126, "must be one of 5121, 5123, 5125; got 5126"),
        ("bufferViews 1 byteLength", 10**10, r"ends at byte 10,000,000,\d+, and buffers\[0\] has"),
        ("bufferViews 1 byteStride", 4, "byteStride must be at least 12"),
    ],
)
def test_a_damaged_shape(read, place, value, message, tmp_path):
    changed(file := poster(), place, value)
    refused(read, file.save(tmp_path / "a.glb"), message)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png_header(9000, 16), r"images\[0\] must be at most 8,192 x 8,192 pixels; got 9,000 x 16"),
        (png_header(60_000, 60_000), "must be at most 8,192 x 8,192 pixels.*3600000000 pixels"),
        (png_header(8, 8), r"images\[0\] is damaged"),
        (b"\xabKTX 20\xbb\r\n\x1a\n", "must be a PNG, JPEG or WebP picture; got .*KTX"),
    ],
)
def test_a_bad_picture_matters_only_to_those_who_draw_it(content, message, tmp_path):
    file = Gltf()
    file.node(mesh=file.mesh(material=file.material(file.texture(content))))
    refused(load_model, path := file.save(tmp_path / "a.glb"), message)
    assert len(load_mesh(path)[1]) == 2
    file["extensionsRequired"] = ["KHR_texture_basisu"]
    refused(load_model, file.save(path), "requires the extension 'KHR_texture_basisu'")
    assert MeshGeom(path).count == 1


def test_many_large_pictures_are_refused_before_one_is_decoded(tmp_path):
    file = Gltf()
    for _ in range(5):
        file.node(mesh=file.mesh(material=file.material(file.texture(png_header(8192, 8192)))))
    refused(load_model, file.save(tmp_path / "a.glb"), "335,544,320 pixels of textures")


@READERS
@pytest.mark.parametrize(
    ("primitives", "nodes", "copies", "message"),
    [
        (3, 1, 1, "30,000,000 triangles, and the limit is 20,000,000"),
        (1, 101, 1, "1,010,000,000 instanced triangles"),
        (1, 1, 50_000_000, "50,000,001 parts, and the limit is 200,000"),
    ],
)
def test_a_small_file_of_a_huge_scene(read, primitives, nodes, copies, message, tmp_path):
    file, zeros = Gltf(), {"componentType": 5126, "type": "VEC3"}
    primitive = {"attributes": {"POSITION": file.add("accessors", count=30_000_000, **zeros)}}
    mesh = file.add("meshes", primitives=[primitive] * primitives)
    places = {"attributes": {"SCALE": file.add("accessors", count=copies, **zeros)}}
    for _ in range(nodes):
        file.node(mesh=mesh, extensions={"EXT_mesh_gpu_instancing": places})
    refused(read, file.save(tmp_path / "a.glb"), message)


@READERS
def test_arrays_that_take_no_room_in_the_file_are_counted(read, tmp_path):
    file = Gltf()
    for _ in range(2):
        file.node(mesh=(mesh := file.mesh()))
        zeros = file.add("accessors", count=60_000_000, componentType=5126, type="VEC3")
        file["meshes"][mesh]["primitives"][0]["attributes"]["POSITION"] = zeros
    refused(read, file.save(tmp_path / "a.glb"), "1,440,000,024 bytes of arrays, and the limit")


def test_a_forest_too_large_to_weld_is_held_as_parts(tmp_path):
    file = Gltf()
    tree = file.mesh(faces=[0, 1, 2] * 50_000)
    for k in range(401):
        file.node(mesh=tree, translation=[k, 0, 0])
    refused(load_mesh, path := file.save(tmp_path / "a.glb"), "20,050,000 tri.*from_parts")
    assert MeshGeom.from_parts(path).count == 401


@pytest.mark.parametrize("table", ["buffers", "images"])
@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_nothing_outside_the_folder_is_opened(table, suffix, tmp_path, monkeypatch):
    from track_gen._src.scene.models.files import document

    (folder := tmp_path / "model").mkdir()
    (outside := tmp_path / "model.bin").write_bytes(poster().data)
    (folder / "link.bin").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    opened = set()
    monkeypatch.setattr(
        document, "read_bytes", lambda path, most: opened.add(path) or faults.read_bytes(path, most)
    )
    relative = "../model.bin", "..\\model.bin", "%2e%2e/model.bin", "a/../../model.bin"
    spelled = str(outside), outside.as_uri(), f"/{outside}", "C:\\model.bin", "a\0b"
    for uri in *relative, *spelled, "link.bin", "up/model.bin":
        (file := poster())[table] = [{"uri": uri}]
        path = file.save(folder / f"a{suffix}")
        for read in (load_model, load_mesh, MeshGeom)[: 3 if table == "buffers" else 1]:
            with pytest.raises(ValueError, match=rf"{table}\[0\].uri must be a file in the model"):
                read(path)
    assert opened == {path}


@READERS
def test_a_missing_endless_or_oversized_file(read, tmp_path):
    path = poster().save(tmp_path / "a.gltf", "data.bin")
    refused(read, path, "'data.bin' cannot be read: No such file")
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        refused(read, poster().save(tmp_path / "b.gltf", "pipe"), "'pipe' is not a plain file")
    for name in "data.bin", "c.glb":
        with (tmp_path / name).open("wb") as file:
            file.truncate(2 << 30)
    refused(read, path, "bytes, and the limit is 1,073,741,824")
    refused(read, tmp_path / "c.glb", "2,147,483,648 bytes")
    whole = poster().save(path := tmp_path / "d.glb").read_bytes()
    path.write_bytes(whole[:-10])
    refused(read, path, f"ends after {len(whole) - 10:,} of its {len(whole):,} bytes")


def test_other_kinds_of_mesh_file_have_limits_too(tmp_path):
    header = "ply\nformat binary_little_endian 1.0\nelement {} 900000000\nend_header\n"
    (path := tmp_path / "a.ply").write_text(header.format("face"))
    refused(load_mesh, path, "900,000,000 triangles")
    path.write_text(header.format("vertex"))
    refused(load_mesh, path, "900,000,000 rows")
    star = [(1 + k % 2) * np.exp(2j * np.pi * k / 2002) for k in range(2002)]
    lines = [f"v {p.real} {p.imag} 0" for p in star] + ["f", *map(str, range(1, 2003))]
    (path := tmp_path / "a.obj").write_text("\n".join(lines[:2002]) + "\n" + " ".join(lines[2002:]))
    refused(load_mesh, path, "may have 2,000 corners; got 2,002")


def places_in(value, way=""):
    steps = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in steps:
        if step != "classes":  # whose keys only look like positions
            yield f"{way} {step}"
            if isinstance(child, dict | list):
                yield from places_in(child, f"{way} {step}")


def test_any_wrong_value_is_read_or_refused_by_name(tmp_path):
    original, refusals = poster(), 0
    wrong = itertools.cycle([None, -1, 0, 7, 1e300, "x", [[]], {"a": 1}, True])
    for place in places_in(original):
        for value in itertools.islice(wrong, 2):
            changed(file := copy.deepcopy(original), place, value)
            try:
                load_model(file.save(tmp_path / "a.glb"))
            except ValueError as error:
                assert "a.glb" in str(error), (place, value)
                refusals += 1
    assert refusals > 100
