"""A course's solids as textured meshes, whose corners lie on the prints as in `wrapping`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import Knob
from track_gen._src.scene.agents import agents_in
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.geoms.tessellation import Solid, convex_bodies, together
from track_gen._src.scene.looks import prints
from track_gen._src.scene.looks.charts import Charts
from track_gen._src.scene.looks.look import Look, look_of
from track_gen._src.scene.looks.paints import painted
from track_gen._src.scene.models.model import Material, Mesh, Model, Part
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import CONE, GROUND
from track_gen._src.scene.solids.carried import CarriedObstacles
from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road, Walls

CONE_PRINTS = {
    "cones_blue": prints.LEFT_CONE,
    "cones_yellow": prints.RIGHT_CONE,
    "cones_orange": prints.START_CONE,
}
_BOX_VERTICES, _WALL_CORNERS = 10, 6


class Skin(NamedTuple):
    """Where a solid's faces lie on the prints."""

    numbers: Any
    """The print of each face, or one for all."""
    u: Any
    """`[faces, 3]`, or what broadcasts to it."""
    v: Any
    at_start: bool = False


def dressed(solid: Solid, skin: Skin, look: Look) -> Mesh:
    """The same triangles, with a vertex split only where it lies on the prints twice."""
    faces = solid.faces
    numbers, u, v = (
        np.broadcast_to(x, faces.shape).ravel()
        for x in (np.reshape(skin.numbers, (-1, 1)), skin.u, skin.v)
    )
    keys = np.stack([faces.ravel(), numbers, np.rint(u * 4096), np.rint(v * 4096)]).astype(int)
    order = np.lexsort(keys[::-1])
    is_new = np.r_[True, np.diff(keys[:, order]).any(0)]
    kept, index = order[is_new], np.empty(faces.size, np.int32)
    index[order] = np.cumsum(is_new) - 1
    texture, uv = painted(look, numbers[kept], np.c_[u[kept], v[kept]], skin.at_start)
    return Mesh(solid.vertices[keys[0, kept]], index.reshape(-1, 3), Material(texture=texture), uv)


def _normals(solid: Solid) -> Any:
    a, b, c = solid.vertices[solid.faces.T]
    normals = np.cross(b - a, c - a)
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)


def _stretches(geom: Geom, scene_index: int) -> Any:
    assert geom._table is not None
    charts = Charts([geom], wp.array([scene_index], int, device=geom._table.device))
    charts.jobs[0](LaunchContext.for_call(geom._table.device))
    return charts.data.stretches.numpy()[0]


def _along(sections: Any, stretches: Any, cells: int) -> tuple[Any, Any]:
    """The cell of each face and the u of its corners, from their cross-sections."""
    low, high = sections.min(1), sections.max(1)
    cell = np.where(high - low > 1, high, low).clip(max=cells - 1)  # a loop's last joins its first
    starts = stretches["u"].astype(float)
    # Unwound, so that neighbours share their vertices.
    ends = starts + stretches["span"]
    starts += np.r_[0, np.cumsum(np.rint(ends[:-1] - starts[1:]))]
    return cell, starts[cell, None] + stretches["span"][cell, None] * (sections != cell[:, None])


def road_skin(road: Road, solid: Solid, scene_index: int = 0) -> Skin:
    stretches = _stretches(road, scene_index)
    sections, corners = np.divmod(solid.faces, 4)
    cell, u = _along(sections, stretches, int(road.counts.numpy()[scene_index]))
    v, beneath = np.array([1.0, 0.0, 0.0, 1.0])[corners], (corners >= 2).all(1, keepdims=True)
    numbers = np.where(np.ravel(beneath), prints.ROAD, stretches["number"][cell])
    return Skin(numbers, np.where(beneath, 0.5, u), np.where(beneath, 0.5, v))


def wall_skins(walls: Walls, solids: list[Solid], scene_index: int = 0) -> list[Skin]:
    stretches, skins = _stretches(walls, scene_index), []
    for side, (solid, rings) in enumerate(zip(solids, walls._rings(scene_index), strict=True)):
        own = stretches[side::2]
        _, u = _along(rings[solid.faces // _WALL_CORNERS], own, len(own))
        z = solid.vertices[:, 2].reshape(-1, _WALL_CORNERS)
        v = (z.max(1, keepdims=True) - z) / np.ptp(z, axis=1, keepdims=True)
        skins.append(Skin(prints.BARRIER, u, v.ravel()[solid.faces]))
    return skins


def ground_skin(geom: Geom, solid: Solid, look: Look, scene_index: int = 0) -> Skin:
    """`solid` lies in the plane of `geom`, or under its road."""
    points, is_grass = solid.vertices, geom._kind == GROUND
    if is_grass:
        side = float(_stretches(geom, scene_index)["span"][0])
    else:
        bodies = geom._bodies(scene_index)
        owners = np.repeat(bodies, len(points) // len(bodies))
        points = np.einsum("ni,nij->nj", points - owners["position"], owners["rotation"])
        side = prints.FLOOR_SQUARES
    if look.ground != "auto":
        is_grass = look.ground == "grass"
    turned = (points[:, 0] + 1j * points[:, 1]) * np.exp(-1j * np.radians(look.ground_angle))
    uv = turned[solid.faces] / (side * look.ground_scale)
    return Skin(prints.GRASS if is_grass else prints.FLOOR, uv.real, uv.imag)


def _downwards(solid: Solid) -> Any:
    """From 0 at the top of each piece to 1 at its foot, for the corners of the faces."""
    z = solid.vertices[:, 2].reshape(len(solid.pieces), -1)
    return ((z.max(1, keepdims=True) - z) / np.ptp(z, axis=1, keepdims=True)).ravel()[solid.faces]


def cone_skin(name: str, solid: Solid) -> Skin:
    return Skin(CONE_PRINTS[name], 0.5, _downwards(solid))


def obstacle_skin(solid: Solid) -> Skin:
    boxes, normals = solid.vertices.reshape(-1, _BOX_VERTICES, 3), _normals(solid)
    offsets = (boxes - boxes.mean(1, keepdims=True)) / np.ptp(boxes[..., 2], axis=1)[:, None, None]
    x, y, _ = offsets.reshape(-1, 3)[solid.faces].transpose(2, 0, 1)
    is_level = abs(normals[:, 2:]) > 0.5
    u = np.where(is_level, 0.5, normals[:, :1] * y - normals[:, 1:2] * x)
    return Skin(prints.HAZARD, u, np.where(is_level, 0.1, _downwards(solid)))


def frame_skins(frames: Frames, solids: list[Solid], scene_index: int = 0) -> dict[str, Skin]:
    """By the name of each gate or flag."""
    bars, skins = frames._bodies(scene_index), {}
    for left, solid in zip(bars[bars["element"] % 4 == 0], solids, strict=True):
        gate, (_, wide, reach) = left["element"] // 4, left["size"].astype(float)
        x = ((solid.vertices - solid.vertices.mean(0)) @ left["rotation"])[solid.faces]
        if len(solid.pieces) == 1:
            skins[f"flag_{gate}"] = Skin(prints.FLAG, 0.5, 0.5 - 0.5 * x[..., 2] / reach)
            continue
        facing = _normals(solid) @ left["rotation"][:, :1]
        is_upright = abs(x[..., 1:2].mean(1)) > abs(x[..., 2:].mean(1))
        u = 0.5 + 0.5 * np.where(is_upright, x[..., 2], x[..., 1]) / reach
        v = 1 + (abs(x[..., 1:]).max(2) - reach) / (2 * wide)
        squares = min(max(int(2 * reach / wide + 0.5), prints.FEWEST_SQUARES), prints.MOST_SQUARES)
        front, is_rim = prints.GATE_FRONT + squares - prints.FEWEST_SQUARES, abs(facing) < 0.5
        numbers = np.where(is_rim, prints.GATE_RIM, np.where(facing < 0, front, prints.GATE_BACK))
        u, v = np.where(is_rim, 0.5, [u, v])
        skins[f"gate_{gate}"] = Skin(numbers, u, v, gate == 0)
    return skins


def _skinned(geom: Geom, index: int, look: Look) -> list[tuple[str, Solid, Skin]]:
    if isinstance(geom, Cones):
        bodies, found = geom._bodies(index), []
        kinds = np.where(bodies["element"] < 2, 2, bodies["element"] % 2)
        for kind, name in enumerate(CONE_PRINTS):
            if len(own := bodies[kinds == kind]):
                cones = convex_bodies(CONE, own["position"], own["rotation"], own["size"])
                found.append((name, cones, cone_skin(name, cones)))
        return found
    if not isinstance(
        geom, Road | Walls | Frames | Obstacles | CarriedObstacles | Ground | PlaneGeom
    ):
        return []
    solids = geom._solids(index)
    if not any(len(solid.faces) for solid in solids):
        return []
    if isinstance(geom, Road):
        return [(geom.name, solids[0], road_skin(geom, solids[0], index))]
    if isinstance(geom, Walls):
        skins = wall_skins(geom, solids, index)
        return list(zip(("wall_inner", "wall_outer"), solids, skins, strict=True))
    if isinstance(geom, Frames):
        named = frame_skins(geom, solids, index)
        return list(zip(named, solids, named.values(), strict=True))
    if isinstance(geom, Ground | PlaneGeom):
        names = geom.name, "hills"
        return [
            (n, s, ground_skin(geom, s, look, index)) for n, s in zip(names, solids, strict=False)
        ]
    boxes = together(solids)
    return [(geom.name, boxes, obstacle_skin(boxes))]


def course_model(
    scene: WarpScene, scene_index: int = 0, look: Look | Mapping[str, Any] | None = None
) -> Model:
    """The course parts and the planes of one scene, as meshes in the skins that cameras see.

    Each part of the model has one mesh, in the world's frame. Its name is that of its geom, or
    `"wall_inner"`, `"wall_outer"`, `"cones_blue"`, `"cones_yellow"`, `"cones_orange"`, `"hills"`,
    `"gate_N"` or `"flag_N"`. Other geoms are left out, and an endless plane becomes a wide square.
    Courses with the same look share their `Texture` objects.
    """
    if not isinstance(scene, WarpScene):
        raise TypeError(f"scene must be a WarpScene; got {scene!r:.60}")
    index = Knob(name="scene_index", kind="int", low=0, high=scene.num_scenes - 1).check(
        scene_index
    )
    world = index // agents_in(scene)
    chosen, parts = look_of(look), []
    for geom in scene.geoms:
        for name, solid, skin in _skinned(geom, world, chosen):
            if len(solid.faces):
                parts.append(Part(name, (dressed(solid, skin, chosen),)))
    return Model(tuple(parts))
