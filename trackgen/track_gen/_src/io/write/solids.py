"""Courses as closed triangle meshes, with faces counter-clockwise from outside."""

from dataclasses import dataclass

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.obstacles import footprints
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.write.cone_layout import USUAL_WIDTH, place_cones
from track_gen._src.io.write.options import ExportOptions

Colour = tuple[float, float, float]

_ASPHALT, _CONCRETE, _GATE = (0.22, 0.23, 0.25), (0.82, 0.82, 0.8), (0.85, 0.2, 0.25)
_BLUE, _YELLOW, _ORANGE = (0.05, 0.25, 0.85), (0.98, 0.82, 0.08), (1.0, 0.42, 0.05)
_SMALL_CONE, _BIG_CONE = (0.114, 0.325), (0.1425, 0.505)  # radius and height
_CONE_SIDES = 12


@dataclass(frozen=True)
class Solid:
    name: str
    colour: Colour
    vertices: Array
    faces: Array
    pieces: Array
    """Rows of vertex indices whose convex hulls make up the solid."""


def solids_of(course: AnyCourse, options: ExportOptions) -> list[Solid]:
    boxes = [_boxes(course.obstacles, options.wall_height)] if len(course.obstacles) else []
    if isinstance(course, GateCourse):
        return _gates(course, options.frame_thickness) + boxes
    down = np.array([0.0, 0.0, -0.15 * course.width])
    sides = [course.left, course.left + down, course.right + down, course.right]
    solids = [_ring("road", _ASPHALT, np.stack(sides, 1))]
    if options.edges == "walls":
        up = np.array([0.0, 0.0, options.wall_height or min(course.width / 4, 1.5)])
        for name, face in ("wall_left", course.left), ("wall_right", course.right):
            back = face + _wall_depth(course, face)
            solids.append(
                _ring(
                    name, _CONCRETE, np.stack([face + up, back + up, back + down, face + down], 1)
                )
            )
    elif options.edges == "cones":
        cones, scale = place_cones(course), min(course.width / (USUAL_WIDTH - 1), 1.0)
        solids += [
            _cones("cones_blue", _BLUE, cones.blue, scale * np.array(_SMALL_CONE)),
            _cones("cones_yellow", _YELLOW, cones.yellow, scale * np.array(_SMALL_CONE)),
            _cones("cones_orange", _ORANGE, cones.orange, scale * np.array(_BIG_CONE)),
        ]
    return solids + boxes


def _boxes(obstacles: Array, height: float) -> Solid:
    """As high as the walls, if their `height` is given."""
    floor = obstacles[:, 2] - obstacles[:, 5]
    levels = np.column_stack([floor, floor + (height or 2 * obstacles[:, 5])])
    corners = np.dstack([np.tile(footprints(obstacles), (1, 2, 1)), np.repeat(levels, 4, 1)])
    sides = [[k, (k + 1) % 4, (k + 1) % 4 + 4, k + 4] for k in range(4)]
    faces = np.array([[3, 2, 1, 0], [4, 5, 6, 7], *sides])[:, [0, 1, 2, 0, 2, 3]]
    pieces = np.arange(8 * len(obstacles)).reshape(-1, 8)
    return Solid(
        "obstacles", _ORANGE, corners.reshape(-1, 3), pieces[:, faces].reshape(-1, 3), pieces
    )


def _wall_depth(road: Road, border: Array) -> Array:
    """From the border to the back of its wall, which stops short of any other road behind it."""
    outward = lines.unit((border - road.center) * [1, 1, 0]) * min(0.15 * road.width, 0.6)
    room = lines.first_hits(border + 1e-3 * outward, 2.5 * outward, border)
    room = np.minimum(room, np.minimum(lines.preceding(room), lines.following(room)))
    return np.asarray(outward * room.clip(0.02, 1.0)[:, None])


def _ring(name: str, colour: Colour, sections: Array) -> Solid:
    """A tube through `[n, 4, 3]` cross-sections, closed into a loop."""
    here = np.arange(len(sections) * 4).reshape(-1, 4)
    a, b = here, np.roll(here, -1, 1)
    c, d = lines.following(b), lines.following(a)
    faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    vertices = sections.reshape(-1, 3)
    if np.linalg.det((vertices - vertices[0])[faces]).sum() < 0:
        faces = faces[:, ::-1]
    return Solid(name, colour, vertices, faces, np.hstack([a, d]))


def _cones(name: str, colour: Colour, feet: Array, size: Array) -> Solid:
    k = np.arange(_CONE_SIDES)
    angle, onward, tip = 2 * np.pi * k / _CONE_SIDES, (k + 1) % _CONE_SIDES, _CONE_SIDES
    rim = size[0] * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    shape = np.vstack([rim, [0.0, 0.0, size[1]]])
    mantle, base = [k, onward, 0 * k + tip], [0 * k[1:-1], onward[1:-1], k[1:-1]]
    faces = np.vstack([np.column_stack(mantle), np.column_stack(base)])
    first = np.arange(len(feet))[:, None] * len(shape)
    vertices = (feet[:, None] + shape).reshape(-1, 3)
    every = (first[..., None] + faces).reshape(-1, 3)
    return Solid(name, colour, vertices, every, first + np.arange(len(shape)))


def _gates(course: GateCourse, thickness: float) -> list[Solid]:
    """A mitred frame round each opening."""
    square = np.array([[0, 1, 1], [0, -1, 1], [0, -1, -1], [0, 1, -1]], float)
    gates = []
    for i, (axes, half) in enumerate(zip(course.axes, course.half_size, strict=True)):
        bar = thickness or 0.16 * half
        inner, outer, depth = square * half, square * (half + bar), np.array([bar / 2, 0, 0])
        sections = np.stack([inner - depth, outer - depth, outer + depth, inner + depth], 1)
        gates.append(
            _ring(f"gate_{i}", _GATE if i else _ORANGE, course.position[i] + sections @ axes)
        )
    return gates
