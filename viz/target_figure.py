"""Draws the picture of ``docs/tasks.md``."""

import sys

import numpy as np
import trimesh
from matplotlib.figure import Figure

from track_gen import sim
from viz import style
from viz.output import draw_all

_EPISODES = 3


def target_figure() -> Figure:
    """The autopilot's episodes of the target-frame task, in a room with a pillar."""
    room = trimesh.creation.box((8, 6, 3))
    room.invert()
    hall = room + trimesh.creation.cylinder(0.4, 3)
    camera = {"width": 320, "height": 200}
    env = sim.SceneEnv(hall, _EPISODES, scenario=sim.TargetFrame(), camera=camera, seed=2)
    start, target = (env.images[name].numpy().copy() for name in ("rgb", "target_rgb"))
    pilot, arrival, flying = env.autopilot(), start.copy(), np.ones(_EPISODES, bool)
    while flying.any():
        done = env.step(pilot.act()).done.numpy()
        arrival[flying] = env.images["rgb"].numpy()[flying]
        flying &= done == 0
    columns = {"At the start": start, "The target": target, "On arrival": arrival}
    with style.figure(8.4, 5.5) as figure:
        for column, (title, pictures) in zip(
            figure.subplots(_EPISODES, len(columns)).T, columns.items(), strict=True
        ):
            column[0].set_title(title)
            for axes, picture in zip(column, pictures, strict=True):
                axes.imshow(picture)
                axes.set_axis_off()
        return figure


if __name__ == "__main__":
    figures = {"target-frame": target_figure}
    sys.exit(draw_all("viz.target_figure", "Redraw the figure of the target frame.", figures))
