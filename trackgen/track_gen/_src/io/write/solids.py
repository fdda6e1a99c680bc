"""A course's solids for export: those of its scene, each with a name and a colour."""

from dataclasses import replace
from typing import Any

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.errors import Fault
from track_gen._src.io.lines import Array
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.scene.geoms.tessellation import Solid, convex_bodies
from track_gen._src.scene.looks import dressing
from track_gen._src.scene.looks.dressing import Skin
from track_gen._src.scene.looks.look import Look
from track_gen._src.scene.models.model import Mesh
from track_gen._src.scene.search.data import BOX, CONE
from track_gen._src.scene.solids import strips
from track_gen._src.scene.solids.component import build_scene
from track_gen._src.scene.solids.furniture import Cones, Frames
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.parts import CoursePart

Painted = tuple[str, tuple[float, float, float], Solid]

_ASPHALT, _CONCRETE, _GATE = (0.22, 0.23, 0.25), (0.82, 0.82, 0.8), (0.85, 0.2, 0.25)
_GRASS = 0.42, 0.56, 0.36
_BLUE, _YELLOW, _ORANGE = (0.05, 0.25, 0.85), (0.98, 0.82, 0.08), (1.0, 0.42, 0.05)


def solids_of(course: AnyCourse, options: ExportOptions) -> list[Painted]:
    return _built(course, options)[0]


def meshes_of(course: AnyCourse, options: ExportOptions) -> dict[str, Mesh]:
    """The same solids, in the skins that cameras see."""
    (solids, parts), look = _built(course, options), Look()
    skins: dict[str, Skin] = {}
    named = {name: solid for name, _, solid in solids}
    if frames := parts.get("frames"):
        skins |= dressing.frame_skins(frames, frames._solids(0))
    if isinstance(course, Road) and (walls := parts.get("walls")):
        sides = dressing.wall_skins(walls, walls._solids(0))[:: -1 if course.winding < 0 else 1]
        skins["wall_left"], skins["wall_right"] = sides
    for name, solid in named.items():
        if name == "road":
            skins[name] = dressing.road_skin(parts["road"], solid)
        elif name == "obstacles":
            skins[name] = dressing.obstacle_skin(solid)
        elif name in dressing.CONE_PRINTS:
            skins[name] = dressing.cone_skin(name, solid)
        elif name in ("ground", "hills"):
            skins[name] = dressing.ground_skin(parts["ground"], solid, look)
    return {name: dressing.dressed(solid, skins[name], look) for name, solid in named.items()}


def _built(course: AnyCourse, options: ExportOptions) -> tuple[list[Painted], dict[str, Any]]:
    """The solids, and by name the parts that they came from."""
    boxes = [_boxes(course.obstacles, options.wall_height)] if len(course.obstacles) else []
    if isinstance(course, GateCourse):
        parts = _build(course, frames := Frames(options.frame_thickness or None))
        numbers = np.unique(frames._bodies(0)["element"] // 4).tolist()
        return [
            (f"flag_{i}", _YELLOW, solid)
            if course.flag[i]
            else (f"gate_{i}", _GATE if i else _ORANGE, solid)
            for i, solid in zip(numbers, frames._solids(0), strict=True)
        ] + boxes, parts
    slab, edges = strips.Road(), list[Painted]()
    if options.edges == "walls":
        parts = _build(course, slab, walls := strips.Walls(options.wall_height or None))
        left, right = walls._solids(0)[:: -1 if course.winding < 0 else 1]
        edges = [("wall_left", _CONCRETE, left), ("wall_right", _CONCRETE, right)]
    elif options.edges == "cones":
        parts = _build(course, slab, cones := Cones())
        edges = _cones(cones._bodies(0), course)
    else:
        parts = _build(course, slab)
    solids = [("road", _ASPHALT, slab._solids(0)[0]), *edges, *boxes]
    if options.ground == "on" or (options.ground == "auto" and not is_flat(course)):
        parts |= _build(course, ground := Ground())
        solids += _ground(course, ground, solids[0][2])
    return [painted for painted in solids if len(painted[2].faces)], parts


def is_flat(course: AnyCourse) -> bool:
    lines = [course.left, course.right] if isinstance(course, Road) else [course.points]
    return bool(np.ptp(np.vstack(lines)[:, 2]) <= 1e-7 * course.length)


def _ground(road: Road, ground: Ground, slab: Solid) -> list[Painted]:
    """The embankments, and a plate that reaches a little beyond them in place of the plane."""
    hills = ground._solids(0)[1:]
    plan = np.vstack([solid.vertices[:, :2] for solid in (slab, *hills)])
    low, high, depth = plan.min(0), plan.max(0), 0.1 * road.width
    centre = np.r_[(low + high) / 2, ground.level() - depth]
    half = np.r_[(high - low) / 2 + max(0.1 * (high - low).max(), road.width), depth]
    plate = convex_bodies(BOX, centre[None], np.eye(3), half)
    return [("ground", _GRASS, plate), *(("hills", _GRASS, earth) for earth in hills)]


def _build(course: AnyCourse, *parts: CoursePart) -> dict[str, Any]:
    # A scene leaves out an invalid course, but whoever exports one has asked for it.
    bare = replace(course, problems=(), obstacles=course.obstacles[:0], _rows=None)
    build_scene(batch_of([bare]), parts)
    if not parts[0].counts.numpy()[0]:
        raise Fault("there is no geometry to write")
    return {part.name: part for part in parts}


def _cones(bodies: Array, road: Road) -> list[Painted]:
    """Blue on the left, yellow on the right and orange at the start. A file's cones stay put."""
    number, side = np.divmod(bodies["element"], 2)
    on_left, at_start = side == 0, number == 0
    groups = [bodies["position"][k] for k in (on_left & ~at_start, ~on_left & ~at_start, at_start)]
    if road.cones:
        groups = list(road._file_cones[:3] if road._file_cones else road.cones)
    paints = ("cones_blue", _BLUE), ("cones_yellow", _YELLOW), ("cones_orange", _ORANGE)
    return [
        (*paint, convex_bodies(CONE, feet, np.eye(3), bodies["size"][0]))
        for paint, feet in zip(paints, groups, strict=False)
        if len(feet)
    ]


def _boxes(obstacles: Array, wall_height: float) -> Painted:
    """From the course's doubles: a scene's floats would leave cracks where two boxes meet."""
    centres, halves, yaw = obstacles[:, :3].copy(), obstacles[:, 3:6].copy(), obstacles[:, 6]
    if wall_height:
        centres[:, 2] += wall_height / 2 - halves[:, 2]
        halves[:, 2] = wall_height / 2
    cos, sin, zero = np.cos(yaw), np.sin(yaw), np.zeros_like(yaw)
    turns = np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).reshape(-1, 3, 3)
    return "obstacles", _ORANGE, convex_bodies(BOX, centres, turns, halves)


def start_heading(course: AnyCourse) -> float:
    if isinstance(course, GateCourse):
        return float(course.yaw[0])
    x, y, _ = lines.normals(course.center, course.closed)[0]
    return float(np.arctan2(-x, y))
