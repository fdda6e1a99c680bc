"""Models from glTF 2.0 files."""

import os
from pathlib import Path
from typing import Literal

import numpy as np

from track_gen._src.core.files.faults import Fault, check_limit, faults_as
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.models.files import extras
from track_gen._src.scene.models.files.document import SUFFIXES, Document
from track_gen._src.scene.models.files.entries import Entry
from track_gen._src.scene.models.files.materials import Paint, read_paints
from track_gen._src.scene.models.files.nodes import Placed, placed_nodes, scene_of
from track_gen._src.scene.models.files.primitives import read_mesh, triangle_count
from track_gen._src.scene.models.model import Material, Model, Part

Detail = Literal["shape", "labels", "looks"]
"""How much of a file is read. Each includes those before it."""

_AXES = {"y": np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)]), "z": np.eye(4)}
_HONOURED = (
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    extras.LIGHTS,
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
)
_ONLY_LOOKS = "_materials_", "_texture_", "_lights_"


def load_model(path: str | os.PathLike[str], *, up: str = "y") -> Model:
    """The parts, materials, textures, lights and classes of a GLB or glTF file, with z up.

    `up` is the file's vertical axis: `"y"`, as glTF has it, or `"z"`. Nothing is read from outside
    the file's folder. A file that is damaged, or beyond `io.LIMITS`, raises a `ValueError`.
    """
    check_choice("up", up, *_AXES)
    return read_model(open_document(Path(path).expanduser()), "looks", up)


def open_document(path: Path) -> Document:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: a model's file must end in {' or '.join(SUFFIXES)}")
    path.stat()  # a missing file is an OSError
    with faults_as(ValueError, path):
        return Document(path)


def read_model(document: Document, detail: Detail, up: str = "y") -> Model:
    with faults_as(ValueError, document.path):
        _check_extensions(document.root, detail)
        placed, axes = placed_nodes(document), _AXES[up]
        primitives = _primitives(document, placed)
        paints = _paints(document, primitives) if detail == "looks" else {}
        turn = axes[:3, :3].astype(np.float32)
        meshes = {
            name: tuple(read_mesh(document, p, paints.get(p.name), turn) for p in listed)
            for name, listed in primitives.items()
        }
        scene = scene_of(document)
        classes = {} if detail == "shape" else extras.read_classes(scene)
        parts = []
        for node, name, parent, transform, mesh in placed:
            label = None
            if detail != "shape":
                label = extras.read_label(node, classes)
                label = label or extras.read_label(mesh or Entry({}), classes)
            with node.blamed(), np.errstate(all="ignore"):
                own = () if mesh is None else meshes[mesh.name]
                parts.append(Part(name, own, axes @ transform @ axes.T, parent, label))
        if detail != "looks":
            return Model(tuple(parts), classes=classes, name=document.path.stem)
        lamps = [each for each in placed if each.node.extension(extras.LIGHTS)]
        check_limit("lights", len(lamps))
        lights = tuple(extras.read_light(document, x.node, axes @ x.transform) for x in lamps)
        environment = extras.read_environment(scene)
        return Model(tuple(parts), lights, environment, classes, document.path.stem)


def _check_extensions(root: Entry, detail: Detail) -> None:
    for name in map(str, root.listed("extensionsRequired")):
        if name not in _HONOURED and (detail == "looks" or not any(w in name for w in _ONLY_LOOKS)):
            raise Fault(
                f"it requires the extension {name!r:.60}, so export it again without that. "
                f"It may require {', '.join(_HONOURED)}"
            )


def _primitives(document: Document, placed: list[Placed]) -> dict[str, list[Entry]]:
    """Those with triangles, of each mesh in use. All is counted before anything is decoded."""
    primitives: dict[str, list[Entry]] = {}
    sizes: dict[str, int] = {}
    pieces = triangles = 0
    for mesh in (each.mesh for each in placed if each.mesh is not None):
        check_limit("parts", pieces := pieces + len(mesh.listed("primitives")))
        if mesh.name not in primitives:
            counts = [(p, triangle_count(document, p)) for p in mesh.items("primitives")]
            primitives[mesh.name] = [primitive for primitive, count in counts if count]
            sizes[mesh.name] = sum(count for _, count in counts)
        triangles += sizes[mesh.name]
    check_limit("triangles", sum(sizes.values()))
    check_limit("instanced_triangles", triangles)
    return primitives


def _paints(document: Document, primitives: dict[str, list[Entry]]) -> dict[str, Paint]:
    """By each primitive's place in the file."""
    every = [primitive for listed in primitives.values() for primitive in listed]
    used = {p.name: document.follow(p, "material", "materials") for p in every if p.has("material")}
    paints, bare = read_paints(document, used.values()), Paint(Material())
    return {p.name: paints[used[p.name].name] if p.name in used else bare for p in every}
