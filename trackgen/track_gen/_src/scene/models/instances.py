"""A model's parts as posed copies of as few meshes as possible."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from track_gen._src.scene.models.model import Model, Part


class Instance(NamedTuple):
    name: str
    model: Model
    pose: Any
    scale: float


def instances_of(model: Model) -> list[Instance]:
    """One for each part that has a surface. The first carries the lights and the environment."""
    shared: dict[object, Model] = {}
    instances = []
    for part, label in zip(model.parts, model.labels, strict=True):
        pose, scale, stretch = _split(part.transform)
        if not scale or not any(len(mesh.faces) for mesh in part.meshes):
            continue
        key = part.meshes, label, (np.round(stretch, 5) + 0.0).tobytes()
        if key not in shared:
            alone = Part(part.name, part.meshes, stretch, label=label)
            shared[key] = Model((alone,), classes=model.classes, name=model.name)
        instances.append(Instance(part.name, shared[key], pose, scale))
    if not instances:
        raise ValueError(f"{model.name}: the model has no triangle with an area")
    if model.lights or model.environment:
        _, own, pose, scale = instances[0]
        lights = tuple(
            replace(
                light,
                position=tuple((light.position - pose[:3, 3]) @ pose[:3, :3] / scale),
                direction=tuple(light.direction @ pose[:3, :3]),
            )
            for light in model.lights
        )
        lit = replace(own, lights=lights, environment=model.environment)
        instances[0] = instances[0]._replace(model=lit)
    return instances


def _split(transform: Any) -> tuple[Any, float, Any]:
    """A rigid pose, a scale, and whatever stretching or mirroring is left to do before them."""
    left, sizes, right = np.linalg.svd(transform[:3, :3])
    pose, stretch = transform.copy(), np.eye(4)
    if sizes[1] < 1e-12:
        return pose, 0.0, stretch
    pose[:3, :3] = left @ right
    pose[:3, 0] *= np.sign(np.linalg.det(pose[:3, :3]))
    stretch[:3, :3] = pose[:3, :3].T @ transform[:3, :3] / sizes[0]
    return pose, float(sizes[0]), stretch
