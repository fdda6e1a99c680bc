"""Draws the picture of ``docs/rigs.md``."""

import sys
from typing import Any

from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from track_gen import sim
from viz import style
from viz.output import draw_all

_PICTURE = {"width": 480, "height": 300, "fov": 75, "fidelity": "high", "samples": 16}
_BLUR = {"motion_blur_samples": 16, "shutter_fraction": 0.15}


def _from_the_back(kind: Any, courses: str, steps: int, *mounts: sim.Mount) -> list[Any]:
    """What the last of four sees, a moment after the start."""
    env = kind(courses, 1, num_agents=4, bodies=True, task={"start": "line"}, seed=3)
    pilot, vehicle = env.autopilot(), env.vehicle
    for _ in range(steps):
        env.step(pilot.act())
    ahead = Rotation.from_quat(vehicle.state.orientation.numpy()).apply((1, 0, 0)).mean(0)
    last = int((vehicle.state.position.numpy() @ ahead).argmin())
    options: dict[str, Any] = {"agents": last, "bodies": env.bodies, "own_body": True}
    options |= _PICTURE | _BLUR
    cameras = [sim.Camera(vehicle.scene, vehicle.state, mount=m, **options) for m in mounts]
    for _ in range(2):
        env.step(pilot.act())
        pictures = [camera.render()["rgb"].numpy()[0] for camera in cameras]
    return pictures


def body_figure() -> Figure:
    """Races of cars and of drones, from behind a vehicle and from on top of it."""
    chase, onboard = (
        sim.Mount((-3.2, 1.3, 1.9), pitch=18, yaw=-14),
        sim.Mount((-0.3, 0, 1.1), pitch=14),
    )
    cars = _from_the_back(sim.CarEnv, "formula-student", 12, chase, onboard)
    chase, onboard = sim.Mount((-1.1, -0.5, 0.4), pitch=14, yaw=40), sim.Mount((-0.15, 0, 0.12))
    drones = _from_the_back(sim.DroneEnv, "drone-race", 14, chase, onboard)
    with style.figure(9.0, 5.9) as figure:
        grid = figure.subplots(2, 2)
        for axes, title in zip(grid[0], ("From a chase camera", "From on board"), strict=True):
            axes.set_title(title)
        for axes, picture in zip(grid.flat, [*cars, *drones], strict=True):
            axes.imshow(picture)
            axes.set_axis_off()
        return figure


if __name__ == "__main__":
    figures = {"vehicle-bodies": body_figure}
    sys.exit(draw_all("viz.body_figure", "Redraw the picture of vehicles' bodies.", figures))
