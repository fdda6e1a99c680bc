"""Redraws the manual's picture of the ground under hills, a bank and a bridge."""

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
import warp as wp
from matplotlib.figure import Figure

from track_gen import io, scene, settings, sim
from viz.output import draw_all

_VIEWS = {"hills": "Hills", "oval": "A bank", "figure-eight": "A bridge"}


def _viewpoint(road: io.Road) -> tuple[Any, float, float, float]:
    """What to look at, the heading, the distance, and the degrees by which to look down."""
    center, ahead = road.center, np.roll(road.center, -1, 0) - road.center
    headings, size = np.arctan2(ahead[:, 1], ahead[:, 0]), np.ptp(center, axis=0)
    if road.crossings:
        apart = center[:, None] - center
        in_plan = np.hypot(apart[..., 0], apart[..., 1])
        i = np.where(apart[..., 2] < -0.1 * road.width, in_plan, np.inf).min(1).argmin()
        return center[i], headings[i] + 0.05, 4 * road.width, 7
    if abs(road.bank).max() > 0:
        i = abs(road.bank).argmax()
        return center[i], headings[i] + 0.2, 4.5 * road.width, 17
    return center.min(0) + size / 2, np.pi / 2, 1.2 * size.max(), 24


def _photograph(preset: str) -> Any:
    batch = settings.preset(preset).with_values(num_envs=4).build().result
    road = next(road for road in io.courses_of(batch) if isinstance(road, io.Road) and road.valid)
    parts = [scene.Walls(), scene.Road(), scene.Ground()]
    world = scene.build_scene(io.batch_of([road]), parts)
    target, yaw, away, pitch = _viewpoint(road)
    eye = target - away * np.array([np.cos(yaw), np.sin(yaw), -np.tan(np.radians(pitch))])
    body: Any = SimpleNamespace(
        position=wp.array([eye], wp.vec3, device=world.device),
        orientation=wp.array([(0, 0, 0, 1)], wp.quat, device=world.device),
    )
    mount = sim.Mount(pitch=pitch, yaw=float(np.degrees(yaw)))
    camera = sim.Camera(world, body, 900, 560, fov=62, mount=mount, tile=road.width)
    return camera.render()["rgb"].numpy()[0]


def views() -> Figure:
    figure = Figure(figsize=(12, 3), layout="constrained")
    for axes, (preset, title) in zip(figure.subplots(1, len(_VIEWS)), _VIEWS.items(), strict=True):
        axes.imshow(_photograph(preset))
        axes.set_title(f"{title}: the preset {preset}")
        axes.set_axis_off()
    return figure


def main() -> int:
    about = "Redraw the picture of the ground."
    return draw_all("viz.ground_figure", about, {"scene-ground": views})


if __name__ == "__main__":
    sys.exit(main())
