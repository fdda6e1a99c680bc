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
from track_gen._src.scene.models.files.geometry import Geometry
from track_gen._src.scene.models.files.materials import Paint, read_paints
from track_gen._src.scene.models.files.nodes import (
    Placed,
    copies_of,
    place_of,
    placed_nodes,
    scene_of,
    skins_of,
    transforms_of,
)
from track_gen._src.scene.models.files.primitives import accessors_of, read_mesh, triangle_count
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
    # `Part` and `Mesh` refuse what overflows.
    with faults_as(ValueError, document.path), np.errstate(all="ignore"):
        _check_extensions(document.root, detail)
        placed, axes = placed_nodes(document), _AXES[up]
        primitives = _primitives(document, placed)
        every = [primitive for listed in primitives.values() for primitive in listed]
        paints = _paints(document, every) if detail == "looks" else {}
        given = {p.name: accessors_of(document, p, paints.get(p.name)) for p in every}
        roles = [*given.values(), *(each.copies for each in placed)]
        accessors = [accessor for each in roles for accessor in each.values()]
        skins = skins_of(document, placed)
        accessors += [binds for _, binds in skins.values() if binds]
        geometry = Geometry(document, accessors, [place_of(each.node) for each in placed])
        turn = axes[:3, :3].astype(np.float32)
        meshes = {
            name: tuple(
                read_mesh(geometry, p, given[p.name], paints.get(p.name), turn) for p in own
            )
            for name, own in primitives.items()
        }
        scene, lamps = scene_of(document), []
        classes = {} if detail == "shape" else extras.read_classes(scene)
        parts, part_of = list[Part](), {-1: -1}
        for k, world in enumerate(transforms_of(placed, skins, geometry)):
            node, name, parent, mesh, copies = each = placed[k]
            part_of[k], transform = len(parts), axes @ world @ axes.T
            label = None if detail == "shape" else extras.read_label(node, mesh, classes)
            own = () if mesh is None else meshes[mesh.name]
            with node.blamed():
                parts.append(Part(name, () if copies else own, transform, part_of[parent], label))
                if copies:
                    moved = enumerate(axes @ world @ copies_of(each, geometry) @ axes.T)
                    parts += [Part(f"{name}[{n}]", own, m, part_of[k], label) for n, m in moved]
            if detail == "looks" and node.extension(extras.LIGHTS):
                lamps.append((node, axes @ world))
        check_limit("lights", len(lamps))
        lights = tuple(extras.read_light(document, *lamp) for lamp in lamps)
        environment = extras.read_environment(scene) if detail == "looks" else None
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
    for mesh, times in ((each.mesh, each.instances) for each in placed if each.mesh is not None):
        check_limit("parts", pieces := pieces + times * len(mesh.listed("primitives")))
        if mesh.name not in primitives:
            counts = [(p, triangle_count(document, p)) for p in mesh.items("primitives")]
            primitives[mesh.name] = [primitive for primitive, count in counts if count]
            sizes[mesh.name] = sum(count for _, count in counts)
        triangles += times * sizes[mesh.name]
    if pieces and not triangles:
        raise Fault("its meshes must have triangles; got none, and points and lines are not read")
    check_limit("triangles", sum(sizes.values()))
    check_limit("instanced_triangles", triangles)
    return primitives


def _paints(document: Document, every: list[Entry]) -> dict[str, Paint]:
    """By each primitive's place in the file."""
    used = {p.name: document.follow(p, "material", "materials") for p in every if p.has("material")}
    paints, bare = read_paints(document, used.values()), Paint(Material())
    return {p.name: paints[used[p.name].name] if p.name in used else bare for p in every}
