"""Host copies of what a few envs hold at one moment. Taking them only reads."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen import GateSequence, Track, render, scene, sim
from track_gen.course import Course
from track_gen.recording import Recorder, Recording, race_channels
from workbench.model.driving.racing import (
    driver_names,
    gate_channels,
    half_extents,
    lidar_points,
    scene_notes,
    sizes_by_row,
)

USUAL_ENVS, MOST_ENVS = 16, 256
Rows = dict[str, NDArray[Any]]


class OwnScene(NamedTuple):
    """One of a `SceneEnv`'s, with the corners of the box round it."""

    number: int
    name: str
    low: NDArray[Any]
    high: NDArray[Any]
    has_looks: bool
    """If so, it is among the glimpse's `props`."""


@dataclass
class Glimpse:
    """Every array has a row for each env of `envs`, but `channels` and `images` for each agent.

    Without agents there are no `channels`.
    """

    envs: NDArray[np.intp]
    is_gates: bool
    courses: Rows
    checkpoints: Rows | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    shape: str = "box"
    half_extents: ArrayLike = 0.0
    channels: Rows = field(default_factory=dict)
    images: Rows = field(default_factory=dict)
    viewers: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For each of `images`, the agents that have a row in it."""
    curriculum: sim.CurriculumReport | None = None
    entities: list[list[tuple[NDArray[Any], NDArray[Any]]]] = field(default_factory=list)
    """For each env, the vertices and faces of each plain shape that the user has added."""
    props: dict[str, list[list[tuple[int, NDArray[Any]]]]] = field(default_factory=dict)
    """By the name of a geom of meshes, for each env, the keys of its models and their poses."""
    models: dict[int, Any] = field(default_factory=dict)
    """By key. They can be large, so only the first glimpse that needs one has it."""
    scenes: list[OwnScene] = field(default_factory=list)
    """For each env of a `SceneEnv`."""
    meshes: list[tuple[NDArray[Any], NDArray[Any]]] = field(default_factory=list)
    """All of that one's scenes. They can be large, so only the first glimpse has them."""
    two_sided: bool = False
    agents: int = 1
    """In each env."""
    updates: int = 0
    """How often the loop has called `update`."""
    time: float = 0.0
    """Seconds since the spy was opened."""


class Watched:
    """An environment, in Gymnasium's wrappers or not, or a `Course`."""

    def __init__(self, source: object, envs: ArrayLike | None) -> None:
        native = getattr(getattr(source, "unwrapped", None), "native", source)
        self._env = native if isinstance(native, sim.RaceEnv) else None
        course = self._env.course if self._env else native
        if not isinstance(course, Course) or not isinstance(course.result, Track | GateSequence):
            raise TypeError(
                "source must be a CarEnv, a DroneEnv, a TrackGen env from gymnasium.make or "
                f"make_vec, or a Course of tracks or gates; got {source!r:.60}"
            )
        self._course, layout = course, course.result.layout
        self.device, total = layout.device, layout.num_envs
        chosen = np.atleast_1d(np.arange(min(total, USUAL_ENVS)) if envs is None else envs)
        is_list = chosen.ndim == 1 and chosen.dtype.kind in "iu" and 0 < len(chosen) <= MOST_ENVS
        if not is_list or chosen.min() < 0 or chosen.max() >= total:
            raise ValueError(
                f"envs must be 1 to {MOST_ENVS} integers from 0 to {total - 1}; got {envs!r:.60}"
            )
        self._envs = chosen.astype(np.intp)
        self._sent: dict[int, scene.Model] = {}
        self._boxes: list[tuple[NDArray[Any], NDArray[Any]]] = []

    def glimpse(self) -> Glimpse:
        if self._env is not None:
            return self._of_env(self._env)
        if "position" not in self._course.bound:
            return self._of(Recording(self._course.result, envs=self._envs))
        recorder = Recorder(self._course, 1.0, envs=self._envs)
        recorder.capture()
        glimpse, group = self._of(recorder.recording), recorder.group
        glimpse.shape, glimpse.half_extents = group.shape, group.half_extents
        glimpse.channels = {name: group[name][0] for name in group.channels if name != "env"}
        return glimpse

    def _of(self, recording: Recording) -> Glimpse:
        courses, checkpoints = recording.courses, recording.checkpoints
        marks = None if checkpoints is None else _rows(checkpoints)
        is_gates = isinstance(courses, GateSequence)
        return Glimpse(self._envs, is_gates, _rows(courses), marks, recording.notes)

    def _of_env(self, env: sim.RaceEnv[Any]) -> Glimpse:
        envs, state, result = self._envs, env.vehicle.state, env.result
        glimpse = self._of(Recording(self._course.result, envs=envs))
        glimpse.half_extents, glimpse.agents = half_extents(env), env.num_agents
        glimpse.notes = scene_notes(env) | ({"drivers": driver_names(env)} if env.race else {})
        rows = (envs[:, None] * env.num_agents + np.arange(env.num_agents)).ravel()
        live = {
            "position": state.position,
            "orientation": state.orientation,
            "colliding": result.crashed,
            "reward": result.reward,
            "return": result.episode_return,
            "steps": result.steps,
            "travelled": result.distance,
            "laps": result.laps,
        }
        glimpse.channels = {name: array.numpy()[rows] for name, array in live.items()}
        glimpse.channels["speed"] = np.linalg.norm(state.velocity.numpy()[rows], axis=1)
        glimpse.channels |= gate_channels(env, rows // env.num_agents)
        glimpse.channels |= {name: values[rows] for name, values in race_channels(env).items()}
        if env.vehicle_types is not None:
            glimpse.channels["half_extents"] = sizes_by_row(env)[rows]
        if env.lidar is not None:
            glimpse.channels["lidar_points"] = lidar_points(env.lidar, rows)
        self._add_scenery(glimpse, env)
        if isinstance(env, sim.SceneEnv):
            self._add_scenes(glimpse, env)
        glimpse.curriculum = env.curriculum.report() if env.curriculum else None
        for name, camera in env.cameras.items():
            views = np.searchsorted(camera.rows, rows[np.isin(rows, camera.rows)])
            for channel in (
                each for each in (*sim.CHANNELS, "classes", "instances") if each in camera.images
            ):
                image = channel if camera is env.camera else f"{name}_{channel}"
                glimpse.images[image] = camera.images[channel].numpy()[views]
                glimpse.viewers[image] = camera.agents
        return glimpse

    def _add_scenery(self, glimpse: Glimpse, env: sim.RaceEnv[Any]) -> None:
        """All that is neither the course, the ground nor a vehicle."""
        envs, shapes = self._envs.tolist(), []
        for geom in env.scene.geoms:
            if isinstance(geom, scene.MeshGeom | render.RigGeom):
                is_world = isinstance(env, sim.SceneEnv) and geom.name == "scene"
                found = [
                    [m for m in geom.models(e) if not is_world or _has_looks(m[0])] for e in envs
                ]
                glimpse.props[geom.name] = [
                    [(self._key_of(model, glimpse), pose) for model, pose in own] for own in found
                ]
            elif not (
                isinstance(geom, scene.CoursePart | scene.PlaneGeom) or geom.name == "agents"
            ):
                shapes.append(geom)
        glimpse.entities = [[g.triangles(e) for g in shapes] for e in envs] if shapes else []

    def _key_of(self, model: scene.Model, glimpse: Glimpse) -> int:
        if id(model) not in self._sent:
            self._sent[id(model)] = glimpse.models[id(model)] = model
        return id(model)

    def _add_scenes(self, glimpse: Glimpse, env: sim.SceneEnv) -> None:
        if not self._boxes:
            glimpse.meshes, glimpse.two_sided = list(env.meshes), env.two_sided
            self._boxes = [(vertices.min(0), vertices.max(0)) for vertices, _ in env.meshes]
        ids, files = env.course_ids().numpy().tolist(), env.course_files()
        for e, props in zip(self._envs.tolist(), glimpse.props["scene"], strict=True):
            name = Path(files[e]).name if files else str(ids[e])
            low, high = self._boxes[ids[e]]
            glimpse.scenes.append(OwnScene(ids[e], name, low, high, bool(props)))


def _has_looks(model: scene.Model) -> bool:
    meshes, plain = (mesh for part in model.parts for mesh in part.meshes), scene.Material()
    return any(mesh.material != plain or mesh.colors is not None for mesh in meshes)


def _rows(batch: Any) -> Rows:
    rows, count = {}, batch.layout.num_envs
    for column in dataclasses.fields(batch):
        if isinstance(array := getattr(batch, column.name), wp.array):
            values = array.numpy()
            shape = (count, -1, *values.shape[1:]) if len(values) > count else values.shape
            rows[column.name] = values.reshape(shape).copy()
    return rows


def batch_of(kind: Any, rows: Rows) -> Any:
    """The `Track`, `GateSequence` or `CheckpointSet` that `rows` were taken from, on the CPU."""
    flat = {name: values.reshape(-1, *values.shape[2:]) for name, values in rows.items()}
    return kind(**{name: _array(values) for name, values in flat.items()})


def _array(values: NDArray[Any]) -> Any:
    dtypes: dict[tuple[int, ...], Any] = {(3,): wp.vec3f, (4,): wp.quatf}
    plain = wp.float32 if values.dtype.kind == "f" else wp.int32
    return wp.array(values, dtype=dtypes.get(values.shape[1:], plain), device="cpu")
