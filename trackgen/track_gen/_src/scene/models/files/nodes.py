"""The tree of a glTF file's nodes, and where each one stands."""

import math
from typing import Any, NamedTuple

import numpy as np

from track_gen._src.core.files.faults import Fault, check_limit
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry
from track_gen._src.scene.models.files.geometry import Geometry, rows

_UNMOVED = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}

Skins = dict[int, tuple[int, Entry | None]]
"""By each skinned node's position, that of its first joint, and its inverse bind matrices."""


class Placed(NamedTuple):
    node: Entry
    name: str
    parent: int
    mesh: Entry | None
    copies: dict[str, Entry]
    """The accessors of `EXT_mesh_gpu_instancing`, by what they set."""

    @property
    def instances(self) -> int:
        return max(map(rows, self.copies.values()), default=1)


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
    parts, stack = 0, [(index, -1, scene.name) for index in reversed(scene.wholes("nodes", count))]
    while stack:
        index, parent, holder = stack.pop()
        node = document.root.item("nodes", index)
        if index in holders:
            raise Fault(
                f"{node.name} must have one parent, as nodes form a tree without cycles; "
                f"got {holders[index]} and {holder}"
            )
        holders[index], name = holder, node.text("name", "") or f"node {index}"
        mesh = document.follow(node, "mesh", "meshes") if node.has("mesh") else None
        stack += [(k, len(placed), node.name) for k in reversed(node.wholes("children", count))]
        placed.append(own := Placed(node, name, parent, mesh, _copies(document, node)))
        check_limit("parts", parts := parts + 1 + (own.instances if own.copies else 0))
    return placed


def place_of(node: Entry) -> dict[str, Any]:
    """The checked numbers that place it in its parent."""
    usual = {"matrix": (0,) * 16} if node.has("matrix") else _UNMOVED
    place = {key: node.numbers(key, usual[key]) for key in usual if node.has(key)}
    if "rotation" in place and math.hypot(*place["rotation"]) < 1e-6:
        raise node.fault("rotation", "a unit quaternion")
    return place


def transforms_of(placed: list[Placed], skins: Skins, geometry: Geometry) -> list[Any]:
    """From each node's frame to the scene's. A skinned mesh follows its joints, not its node."""
    world = {-1: np.eye(4)}
    for k, each in enumerate(placed):
        world[k] = world[each.parent] @ geometry.matrices[k]
    transforms = [world[k] for k in range(len(placed))]
    for k, (joint, binds) in skins.items():
        bind = geometry.floats(binds, "MAT4", used=0).T if binds else np.eye(4)
        transforms[k] = world[joint] @ bind
    return transforms


def copies_of(placed: Placed, geometry: Geometry) -> Any:
    """A matrix for each, in the node's frame."""
    from scipy.spatial.transform import Rotation  # slow to import

    shifts, turns, scales = (
        geometry.floats(placed.copies[key], f"VEC{len(usual)}") if key in placed.copies else [usual]
        for key, usual in _UNMOVED.items()
    )
    matrices = np.tile(np.eye(4), (placed.instances, 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(turns).as_matrix() * np.expand_dims(scales, 1)
    matrices[:, :3, 3] = shifts
    return matrices


def skins_of(document: Document, placed: list[Placed]) -> Skins:
    positions, skins = {each.node.name: k for k, each in enumerate(placed)}, {}
    for k, each in enumerate(placed):
        if each.node.has("skin") and each.mesh:
            skin, key = document.follow(each.node, "skin", "skins"), "inverseBindMatrices"
            binds = document.follow(skin, key, "accessors") if skin.has(key) else None
            if binds and not rows(binds):
                raise binds.fault("count", "at least 1")
            if (joint := f"nodes[{next(iter(skin.listed('joints')), None)}]") not in positions:
                raise skin.fault("joints", "nodes of the scene")
            skins[k] = positions[joint], binds
    return skins


def _copies(document: Document, node: Entry) -> dict[str, Entry]:
    given = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    keys = (key for key in _UNMOVED if given.has(key.upper()))
    copies = {key: document.follow(given, key.upper(), "accessors") for key in keys}
    if len(counts := sorted({*map(rows, copies.values())})) > 1:
        raise Fault(f"{given.name} must all have one count; got {counts}")
    return copies
