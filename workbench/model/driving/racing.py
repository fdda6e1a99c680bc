"""What a racing environment holds, as the channels of a recording."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import scene, sim
from workbench.model.arrays import floats, rotations

Envs = NDArray[np.intp] | slice


def half_extents(env: sim.RaceEnv[Any]) -> tuple[float, float, float]:
    """Of the box that is drawn for its vehicle."""
    return box_round(env.vehicle.parameters)


def box_round(body: sim.CarParams | sim.MultirotorParams) -> tuple[float, float, float]:
    if isinstance(body, sim.CarParams):
        return body.length / 2, body.width / 2, body.width / 4
    return 0.7 * body.radius, 0.7 * body.radius, 0.15 * body.radius


def sizes_by_row(env: sim.RaceEnv[Any]) -> NDArray[np.float32]:
    """The same for each of its vehicles, as they are now."""
    own = env.vehicle.instance_parameters()
    if "radius" in own:
        return floats(np.outer(own["radius"], (0.7, 0.7, 0.15)))
    return floats(np.column_stack([own["length"] / 2, own["width"] / 2, own["width"] / 4]))


def driver_names(env: sim.RaceEnv[Any]) -> list[str]:
    """For the standings. Built-in opponents come last."""
    return ["Learner"] * env.num_learners + ["Opponent"] * (env.num_agents - env.num_learners)


def gate_channels(env: sim.RaceEnv[Any], envs: Envs = slice(None)) -> dict[str, NDArray[Any]]:
    """Where its gates are now, if they move."""
    if not isinstance(env, sim.DroneEnv):
        return {}
    motion, gates = env.gates.motion, env.gates.result
    if not (motion.sway or motion.bob or motion.surge or motion.twist):
        return {}
    return {
        "gate_position": gates.position.numpy().reshape(env.num_envs, -1, 3)[envs],
        "gate_orientation": gates.orientation.numpy().reshape(env.num_envs, -1, 4)[envs],
    }


def lidar_points(lidar: sim.Lidar, envs: Envs = slice(None)) -> NDArray[np.float32]:
    """``[env, ray, 3]``: where its last scan's rays ended, or NaN for those that missed."""
    mount, ranges = lidar.mount, lidar.ranges.numpy()[envs]
    ranges = np.where(np.isfinite(ranges), ranges, np.nan)
    local = (
        ranges[..., None] * (lidar.directions @ rotations(floats(mount.orientation)))
        + mount.position
    )
    points = local @ rotations(lidar.body.orientation.numpy()[envs])
    return np.asarray(points + lidar.body.position.numpy()[envs, None], np.float32)


def scene_notes(env: sim.RaceEnv[Any]) -> dict[str, Any]:
    """The notes from which the window's own sensors build a scene like its."""
    if any(isinstance(geom, scene.Cones) for geom in env.scene.geoms):
        return {"edges": "cones"}
    if any(isinstance(geom, scene.Walls) for geom in env.scene.geoms):
        return {"edges": "walls"}
    bar = getattr(env.settings and env.settings.config, "gate_frame_thickness", None)
    return {"frame_thickness": float(bar)} if bar else {}
