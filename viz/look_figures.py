"""Redraws the contact sheet of every preset at every tier, and the picture of random looks."""

import argparse
import sys
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from track_gen import io, render, scene, settings
from track_gen.cli import run_program
from viz import style
from viz.output import claimed, folder_parser

_WIDTH, _HEIGHT, _DPI = 256, 160, 100
_BLOCKS, _GAP, _LABEL = 2, 4, 26  # the last two in pixels
_INDOORS = ("f1tenth", "f1tenth-hall")
_WITH_CONES = ("formula-student", "karting", "speedway", "hills")
_WITH_OBSTACLES = ("f1tenth-hall", "rally")
_MOST_ENVS, _ROOM = 4, "a model"


def _first_valid(preset: str) -> Any:
    batch = settings.preset(preset).with_values(num_envs=_MOST_ENVS).build().result
    return next(course for course in io.courses_of(batch) if course.valid)


def _parts(preset: str, course: Any) -> list[scene.Geom]:
    if not isinstance(course, io.Road):
        bars = settings.PRESETS[preset].values.get("gate_frame_thickness")
        return [scene.Frames(bars), scene.Ground()]
    edges = scene.Cones() if preset in _WITH_CONES else scene.Walls(0.12 * course.width)
    boxes = [scene.Obstacles(24, gap=0.3 * course.width)] if preset in _WITH_OBSTACLES else []
    return [scene.Road(), edges, scene.Ground(), *boxes]


def _view_of_road(preset: str, road: io.Road) -> tuple[Any, Any]:
    """Towards a bridge, the start line, or the sharpest corner."""
    center, width = road.center, road.width
    steps = np.roll(center, -1, 0) - center
    reach = max(round(width / np.linalg.norm(steps, axis=1).mean()), 1)
    ahead = np.roll(center, -reach, 0) - center
    heading = ahead[:, 0] + 1j * ahead[:, 1]
    turns = abs(np.angle(np.roll(heading, -reach) / np.roll(heading, reach)))
    i, back, up = int(turns[3 * reach : -3 * reach].argmax()) + 3 * reach, 1.9, 0.7
    if road.bridges:
        near = np.linalg.norm(center[:, :2] - road.bridges[0].position[:2], axis=1) < 0.3 * width
        i, back, up = int(np.where(near, center[:, 2], np.inf).argmin()), 3.2, 0.7
    elif preset in ("club", "formula-student", "speedway", "stage"):
        i, back, up = 0, 1.25, 0.5
    way = ahead[i if i == 0 else i - reach] * (1, 1, 0)
    way *= width / np.linalg.norm(way)
    return center[i] - back * way + (0, 0, up * width), center[i] + 0.6 * way + (0, 0, 0.12 * width)


def _view_of_gates(course: Any) -> tuple[Any, Any]:
    """Through a gate that has the rest of the course behind it."""
    points, size = course.points, course.min_width
    inward = points.mean(0) - points
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    forward = np.c_[np.cos(course.yaw), np.sin(course.yaw), np.zeros(len(points))]
    i = np.where(
        course.flag, -np.inf, (inward * forward).sum(1) - 0.1 * points[:, 2] / size
    ).argmax()
    way = forward[i] + 0.8 * inward[i] * (1, 1, 0)
    way *= size / np.linalg.norm(way)
    back = 3.4 if size < 1 else 2.3
    return points[i] - back * way + (0, 0, 0.35 * size), points[i] + way - (0, 0, 0.25 * size)


def _photographs(preset: str, fidelity: str, course: Any, views: int = 1, **options: Any) -> Any:
    world = scene.build_scene(io.batch_of([course] * views), _parts(preset, course))
    is_road = isinstance(course, io.Road)
    eye, target = _view_of_road(preset, course) if is_road else _view_of_gates(course)
    if fidelity != "low" and "randomize" not in options:
        x, y, _ = eye - target
        options["look"] = render.Look(
            sun_azimuth=np.degrees(np.arctan2(y, x)) + (75 if is_road else 35),
            sun_elevation=27,
            sun_strength=1.35,
            ambient=0.42,
            haze=4 / (course.width if is_road else course.min_width),
            ground="floor" if preset in _INDOORS else "auto",
            ground_scale=0.3 if preset in _INDOORS else 1,
        )
    tile = course.width if fidelity == "low" and is_road else 1 if is_road else course.min_width
    return _taken(world, eye, target, fidelity=fidelity, tile=tile, **options)


def _room() -> scene.WarpScene:
    """A closed room with a lamp, as a user's model might be."""

    def part(geom: scene.Geom, place: Any, color: Any, smooth: bool = False) -> scene.Part:
        vertices, faces = scene.WarpScene().add(geom).geoms[0].triangles()
        mesh = scene.Mesh(
            vertices + place, faces, scene.Material(color), normals=vertices if smooth else None
        )
        return scene.Part(geom.name, (mesh,))

    def box(half: Any, place: Any, color: Any) -> scene.Part:
        return part(scene.BoxGeom([half]), place, color)

    shades = np.random.default_rng(0).uniform(0.7, 1, (16, 2, 1)).repeat(8, 0).repeat(64, 1)
    boards = scene.Texture((shades * (205, 160, 110)).astype(np.uint8))
    corners = np.array([(-3, -2, 0), (3, -2, 0), (3, 2, 0), (-3, 2, 0)])
    floor = scene.Mesh(
        corners,
        np.array([(0, 1, 2), (0, 2, 3)]),
        scene.Material(texture=boards),
        corners[:, :2] / 3,
    )
    wood = 0.35, 0.17, 0.07
    parts = [
        scene.Part("floor", (floor,)),
        box((3, 2, 1.4), (0, 0, 1.3), (0.75, 0.75, 0.7)),
        box((0.45, 0.7, 0.03), (1.7, 0.5, 0.75), wood),
        *(box((0.03, 0.03, 0.36), (x, y, 0.36), wood) for x in (1.32, 2.08) for y in (-0.13, 1.13)),
        box((0.3, 0.35, 0.6), (2.6, -1.3, 0.6), (0.08, 0.25, 0.5)),
        part(scene.SphereGeom([0.3]), (1.2, -0.8, 0.3), (0.7, 0.08, 0.06), smooth=True),
    ]
    lamp = scene.Light(position=(1.0, 0.9, 2.0), color=(1, 0.85, 0.6), intensity=7)
    model = scene.Model(tuple(parts), (lamp,), scene.Environment((0.3, 0.3, 0.33), (0, 0, 0)))
    return scene.WarpScene().add(scene.MeshGeom(model, solid=False))


def _row(preset: str) -> list[Any]:
    """A picture for each tier."""
    if preset == _ROOM:
        view = _room(), (-1.5, -0.9, 1.4), (2, 0, 0.7)
        return [_taken(*view, fidelity=tier)[0] for tier in render.FIDELITIES]
    course = _first_valid(preset)
    return [_photographs(preset, tier, course)[0] for tier in render.FIDELITIES]


def _taken(world: scene.WarpScene, eye: Any, target: Any, **options: Any) -> Any:
    renderer = render.Renderer(world, _WIDTH, _HEIGHT, fov=72, samples=4, **options)
    renderer.set_cameras(eye, render.look_at(eye, target))
    return renderer.render()["rgb"].numpy().copy()


def _canvas(width: int, height: int) -> Figure:
    return Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)


def contact_sheet() -> Figure:
    tiers, presets = render.FIDELITIES, [*settings.PRESETS, _ROOM]
    rows, block = -(-len(presets) // _BLOCKS), _LABEL + len(tiers) * (_WIDTH + _GAP) + 2 * _GAP
    width, height = _BLOCKS * block, _LABEL + rows * (_HEIGHT + _GAP)
    figure = _canvas(width, height)

    def label(x: float, y: float, text: str, **options: Any) -> None:
        place = x / width, y / height
        figure.text(*place, text, ha="center", va="center", size=13, color=style.INK, **options)

    for k, preset in enumerate(presets):
        pictures, (column, row) = _row(preset), divmod(k, rows)
        left, bottom = (
            column * block + _LABEL,
            height - _LABEL - (row + 1) * (_HEIGHT + _GAP) + _GAP,
        )
        label(left - _LABEL / 2, bottom + _HEIGHT / 2, preset, rotation=90)
        for place, tier in enumerate(tiers):
            x = left + place * (_WIDTH + _GAP)
            figure.figimage(pictures[place], x, bottom, origin="upper")
            if row == 0:
                label(x + _WIDTH / 2, height - _LABEL / 2, tier, weight="bold")
    return figure


def random_looks() -> Figure:
    presets, views = ("karting", "club", "drone-arena"), 5
    figure = _canvas(views * (_WIDTH + _GAP) - _GAP, len(presets) * (_HEIGHT + _GAP) - _GAP)
    for row, preset in enumerate(reversed(presets)):
        course = _first_valid(preset)
        pictures = _photographs(preset, "high", course, views, randomize=True, seed=row)
        for k, picture in enumerate(pictures):
            figure.figimage(picture, k * (_WIDTH + _GAP), row * (_HEIGHT + _GAP), origin="upper")
    return figure


def main() -> int:
    figures = {"looks": contact_sheet, "looks-random": random_looks}

    def run(arguments: argparse.Namespace) -> int:
        for name, path in claimed(arguments, figures, ".jpg").items():
            quality = {"quality": 86, "subsampling": 0, "optimize": True}
            figures[name]().savefig(data := BytesIO(), format="jpg", dpi=_DPI, pil_kwargs=quality)
            settings.write_atomically(path, data.getvalue())
            print(path)
        return 0

    return run_program(folder_parser("viz.look_figures", "Redraw the pictures of looks."), run)


if __name__ == "__main__":
    sys.exit(main())
