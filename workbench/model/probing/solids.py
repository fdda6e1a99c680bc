"""The solid scene of one course."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from track_gen import scene as scenes
from track_gen.knobs import KnobGroup, knob
from workbench.model.arrays import Floats, floats
from workbench.model.batches.batch import Batch
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.viewing.camera import Vector
from workbench.model.viewing.grid import Grid

ROAD = "road"
_THINNEST_BAR = 0.004  # of the pitch, as the gates are drawn
_PLAIN = 0.27, 0.46, 0.32  # linear
_OF_TRACKS = ("walls", "wall_height", "cones", "obstacles", "passage")


@dataclass(kw_only=True)
class SolidKnobs(KnobGroup):
    walls: bool = knob(True, "Walls along both borders.", label="Walls")
    wall_height: float = knob(
        0.25,
        "As a share of the road's width.",
        label="Wall height",
        above=0.0,
        high=4.0,
        slider=(0.05, 1.0),
        when=lambda k: k.walls,
    )
    cones: bool = knob(False, "Cones along both borders.", label="Cones")
    obstacles: int = knob(
        6, "The most boxes on the road.", label="Obstacles", low=0, high=500, slider=(0, 40)
    )
    passage: float = knob(
        0.5,
        "The gap that obstacles always leave, as a share of the road's width.",
        label="Free passage",
        above=0.0,
        high=1.0,
        when=lambda k: k.obstacles > 0,
    )
    scenery: str = knob(
        "", "The path of an OBJ, GLB, glTF, STL or PLY file, in metres.", label="Scenery file"
    )


class Nearest(NamedTuple):
    distance: float
    normal: Vector
    point: Vector
    what: str


class Solid:
    """One env's scene, in that env's own coordinates. Making the first compiles kernels."""

    def __init__(self, batch: Batch, env: int, knobs: SolidKnobs, bar: float) -> None:
        if not batch.valid[env]:
            raise ValueError(f"{batch.noun.capitalize()} {env} is invalid, so it has no solids")
        self.batch, self.env = batch, env
        halves = batch["half_size" if batch.is_gates else "half_width"][env, : batch.count[env]]
        self.width = 2 * float(halves.mean()) or 10 * bar
        self.bar = bar
        parts = [scenes.Frames(bar, bar)] if batch.is_gates else self._parts_of_track(knobs)
        self.scenery = scenery_model(knobs.scenery)
        scenery = [scenes.MeshGeom(self.scenery, name="scenery")] if self.scenery else []
        self.scene = scenes.build_scene(batch.result.view(env, env + 1), parts, scenery=scenery)
        self.triangles = {geom.name: geom.triangles() for geom in self.scene.geoms}
        corners = np.concatenate([vertices for vertices, _ in self.triangles.values()])
        margin = self.width * np.array([1, 1, 0.5])
        self.low: Vector = corners.min(0) - margin
        self.high: Vector = corners.max(0) + margin
        self.start: Vector = batch.points[env, 0].astype(float)
        self.nearest(self.start)

    def count(self, name: str) -> int:
        """Of a geom's elements; for the scenery, of its triangles."""
        geom = self.scene[name]
        if not isinstance(geom, scenes.CoursePart):
            return len(self.triangles[name][1])
        return int(geom.counts.numpy()[0]) * (2 if name == ROAD else 1)

    def distances(self, points: Vector, *, road: bool = True) -> Floats:
        """For ``[..., 3]`` points. Infinite if the scene is empty."""
        flat, geoms = points.reshape(-1, 3), self._geoms(road)
        found = self.scene.query_sdf(flat, distance_only=True, geoms=geoms)
        return floats(found.numpy().reshape(points.shape[:-1]))

    def nearest(self, point: ArrayLike, *, road: bool = True) -> Nearest | None:
        hits = self.scene.query_closest([point], geoms=self._geoms(road))
        distance, normal, closest, geom, element = (array.numpy()[0] for array in hits)
        if geom < 0:
            return None
        what = {
            "walls": f"{('inner', 'outer')[element % 2]} wall",
            "cones": f"{('left', 'right')[element % 2]} cone {element // 2}",
            "obstacles": f"obstacle {element}",
            "frames": f"gate {element // 4}, {('left', 'right', 'top', 'bottom')[element % 4]} bar",
        }
        name = self.scene.geoms[geom].name
        return Nearest(float(distance), normal.copy(), closest.copy(), what.get(name, name))

    def _geoms(self, road: bool) -> list[scenes.Geom]:
        return [geom for geom in self.scene.geoms if road or geom.name != ROAD]

    def _parts_of_track(self, knobs: SolidKnobs) -> list[Any]:
        parts: list[Any] = [scenes.Walls(knobs.wall_height * self.width)] if knobs.walls else []
        if knobs.cones:
            parts.append(scenes.Cones())
        if knobs.obstacles:
            parts.append(scenes.Obstacles(knobs.obstacles, gap=knobs.passage * self.width))
        return [*parts, scenes.Road()]


class _SolidOptions(Options[SolidKnobs]):
    for_gates = False

    def active_knobs(self) -> list[Any]:
        return [k for k in super().active_knobs() if not (self.for_gates and k.name in _OF_TRACKS)]


class Solids(LatestTask[Solid]):
    """Keeps `result` the scene of the course in question."""

    def __init__(self) -> None:
        super().__init__()
        self.options = _SolidOptions(SolidKnobs())

    def follow(self, batch: Batch, grid: Grid, selected: int | None) -> Solid | None:
        """Call every frame. None while there is no scene of this batch to show."""
        env, knobs = course_in_question(batch, grid, selected), self.options.values
        self.options.for_gates, bar = batch.is_gates, bar_of(batch, grid)
        self.ask((batch, env, knobs, bar), partial(Solid, batch, env, knobs, bar))
        return self.result


def bar_of(batch: Batch, grid: Grid) -> float:
    """How thick the frames of a gate course are."""
    if not batch.is_gates:
        return 0.0
    return float(
        max(batch.settings.config.value("gate_frame_thickness"), _THINNEST_BAR * grid.pitch)
    )


def course_in_question(batch: Batch, grid: Grid, selected: int | None) -> int:
    """The selected env, or else the page's first valid one."""
    return int(grid.envs[batch.valid[grid.envs].argmax()]) if selected is None else selected


def scenery_model(name: str) -> scenes.Model | None:
    """What the knob `scenery` names, if anything."""
    if not name.strip():
        return None
    path = Path(name.strip()).expanduser()
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise ValueError(f"Cannot read the scenery {path}: {error.strerror}") from error


@lru_cache(1)
def _read(path: Path, _changed: int) -> scenes.Model:
    if path.suffix.lower() in (".glb", ".gltf"):
        return scenes.load_model(path)
    plain = scenes.Mesh(*scenes.load_mesh(path), scenes.Material(_PLAIN))
    return scenes.Model((scenes.Part(path.stem, (plain,)),))
