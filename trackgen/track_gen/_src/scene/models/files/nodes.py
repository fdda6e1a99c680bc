"""The tree of a glTF file's nodes, and where each one stands."""

from typing import Any, NamedTuple

import numpy as np

from track_gen._src.core.files.faults import Fault, check_limit
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry

_IDENTITY = np.eye(4)


class Placed(NamedTuple):
    node: Entry
    name: str
    parent: int
    transform: Any
    """To the scene's frame, in the file's axes."""
    mesh: Entry | None


def scene_of(document: Document) -> Entry:
    """The scene that the file opens with. If it has none, one of all its top nodes."""
    root = document.root
    if scenes := root.listed("scenes"):
        return root.item("scenes", root.whole("scene", 0, len(scenes)))
    nodes = root.items("nodes")
    below = {child for node in nodes for child in node.wholes("children", len(nodes))}
    return Entry({"nodes": [k for k in range(len(nodes)) if k not in below]}, "the scene")


def placed_nodes(document: Document) -> list[Placed]:
    """Each node of the scene, before its children."""
    count = len(document.root.listed("nodes"))
    check_limit("parts", count)
    scene, placed = scene_of(document), list[Placed]()
    holders: dict[int, str] = {}
    stack = [(index, -1, scene.name) for index in reversed(scene.wholes("nodes", count))]
    while stack:
        index, parent, holder = stack.pop()
        node = document.root.item("nodes", index)
        if index in holders:
            raise Fault(
                f"{node.name} must have one parent, as nodes form a tree without cycles; "
                f"got {holders[index]} and {holder}"
            )
        holders[index], own, name = holder, len(placed), node.text("name", "") or f"node {index}"
        with np.errstate(all="ignore"):  # `Part` refuses what overflows
            transform = (placed[parent].transform if parent >= 0 else _IDENTITY) @ _local(node)
        mesh = document.follow(node, "mesh", "meshes") if node.has("mesh") else None
        copies = node.extension("EXT_mesh_gpu_instancing").child("attributes")
        placed.append(Placed(node, name, parent, transform, None if copies else mesh))
        if copies:
            with np.errstate(all="ignore"):
                matrices = transform @ _copies(document, copies, len(placed))
            source = Entry({"extras": node.values.get("extras")}, node.name)
            placed += [Placed(source, f"{name}[{k}]", own, m, mesh) for k, m in enumerate(matrices)]
        stack += [(child, own, node.name) for child in reversed(node.wholes("children", count))]
    return placed


def _local(node: Entry) -> Any:
    if node.has("matrix"):
        return np.reshape(node.numbers("matrix", (0,) * 16), (4, 4)).T
    if not any(rotation := node.numbers("rotation", (0, 0, 0, 1))):
        raise node.fault("rotation", "a unit quaternion")
    shift, scale = node.numbers("translation", (0, 0, 0)), node.numbers("scale", (1, 1, 1))
    return _composed(np.array([shift]), np.array([rotation]), np.array([scale]))[0]


def _copies(document: Document, attributes: Entry, before: int) -> Any:
    usual = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
    given = {k: document.follow(attributes, k, "accessors") for k in usual if attributes.has(k)}
    counts = sorted({document.rows(accessor) for accessor in given.values()}) or [1]
    if len(counts) > 1:
        raise Fault(f"{attributes.name} must all have one count; got {counts}")
    check_limit("parts", before + counts[0])
    columns = (
        document.floats(given[key], (len(row),)) if key in given else np.tile(row, (counts[0], 1))
        for key, row in usual.items()
    )
    return _composed(*(column.astype(float) for column in columns))


def _composed(shifts: Any, quaternions: Any, scales: Any) -> Any:
    from scipy.spatial.transform import Rotation  # slow to import

    matrices = np.tile(_IDENTITY, (len(shifts), 1, 1))
    if len(shifts) and (quaternions != (0, 0, 0, 1)).any():
        lengths = np.linalg.norm(quaternions, axis=1)
        if not (sound := (lengths > 1e-6) & (lengths < 1e13)).all():
            raise Fault(f"a rotation must be a unit quaternion; got {quaternions[~sound][0]}")
        matrices[:, :3, :3] = Rotation.from_quat(quaternions).as_matrix()
    matrices[:, :3, :3] *= scales[:, None]
    matrices[:, :3, 3] = shifts
    return matrices
