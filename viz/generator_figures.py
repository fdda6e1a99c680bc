"""Draws the pictures of ``docs/generators.md``, ``docs/rules.md`` and ``docs/roads-3d.md``."""

import functools
import sys
import warnings
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from track_gen import LowYieldWarning, TrackGenConfig, TrackGenerator, io, settings
from viz import style
from viz.drawing import draw_course, draw_track
from viz.output import draw_all

_GENERATORS = (
    "bezier",
    "hull",
    "polar",
    "voronoi",
    "checkpoint",
    "repulsive",
    "circuit",
    "stadium",
)
_PRESETS = ("grand-prix", "formula-student", "f1tenth", "f1tenth-hall", "drone-arena")
_EXAMPLES = 4


def generator_figure(name: str) -> Figure:
    """How one track comes about, and then other seeds."""
    config = TrackGenConfig(generator=name, num_envs=1 + _EXAMPLES)
    if name == "circuit":  # its corners need a thinner road than the default
        config = settings.preset("club").config.with_values(num_envs=config.num_envs)  # type: ignore[assignment]
    with warnings.catch_warnings(action="ignore", category=LowYieldWarning):
        generator = TrackGenerator(config, seeds=1)
    with style.figure(10.5, 1.95) as figure:
        first, *others = figure.subplots(1, 2 + _EXAMPLES, sharex=True, sharey=True)
        _draw_raw(first, generator)
        for env, axes in enumerate(others):
            draw_track(axes, generator.result, env)
            axes.set_title(f"Seed {env + 1}" if env else "Seed 1, finished", fontsize=9)
        for axes in (first, *others):
            axes.set_axis_off()
        return figure


def _draw_raw(axes: Axes, generator: TrackGenerator) -> None:
    def tapped(port: str) -> np.ndarray:
        xy, count = (
            generator.program.tap(f"{port}.{part}", after="generator").numpy()
            for part in ("xy", "count")
        )
        return np.asarray(xy[: count[0]])

    curve = tapped("cl")
    axes.plot(*np.vstack([curve, curve[:1]]).T, color=style.INK, linewidth=0.9)
    axes.plot(*tapped("control").T, "o", color=style.ORANGE, markersize=3.5)
    axes.set_title("Seed 1, raw curve", fontsize=9)
    axes.set_aspect("equal")


def presets_figure() -> Figure:
    """Three courses of each real-size preset, a column to a scale."""
    with style.figure(11.5, 6.4) as figure:
        grid = figure.subplots(3, len(_PRESETS), sharex="col", sharey="col")
        for seed, (name, column) in enumerate(zip(_PRESETS, grid.T, strict=True)):
            chosen = replace(settings.preset(name), seed=seed).with_values(num_envs=len(column))
            courses = chosen.build().result
            width, height = chosen.config.fit_width, chosen.config.fit_height
            for env, axes in enumerate(column):
                draw_course(axes, courses, env)
                if width and height:
                    corner = -width / 2, -height / 2
                    axes.add_patch(Rectangle(corner, width, height, fill=False, ec=style.MUTED))
                axes.tick_params(labelsize=7)
            column[0].set_title(name)
            column[-1].set_xlabel("x (m)")
            reach = 1.03 * np.abs(column[0].axis()).max()
            column[0].axis((-reach, reach, -reach, reach))
        for axes in grid[:, 0]:
            axes.set_ylabel("y (m)")
        return figure


def roads_figure() -> Figure:
    """Five roads of each preset in three dimensions, coloured by bank or height."""
    rows = {"oval": "Bank (degrees)", "figure-eight": "Height (m)", "stage": "Height (m)"}
    with style.figure(10.5, 5.6) as figure:
        for (name, label), row in zip(rows.items(), figure.subplots(3, 5), strict=True):
            batch = settings.preset(name).with_values(num_envs=len(row)).build().result
            scale = Normalize(0.0, {"oval": 20.0, "figure-eight": 1.0, "stage": 7.0}[name])
            for axes, road in zip(row, io.courses_of(batch), strict=True):
                assert isinstance(road, io.Road)
                ahead = [np.roll(border, -1, 0) for border in (road.right, road.left)]
                quads = np.stack([road.left, road.right, *ahead], 1)[:, :, :2]
                values = np.degrees(abs(road.bank)) if name == "oval" else road.center[:, 2]
                order = np.argsort(road.center[: len(quads) - (not road.closed), 2])
                pieces = PolyCollection(
                    list(quads[order]), array=values[order], norm=scale, edgecolors="face"
                )
                axes.add_collection(pieces)
                axes.plot(*road.center[0, :2], "o", color=style.ORANGE, markersize=5)
                axes.set_aspect("equal", "datalim")
                axes.set_axis_off()
            row[0].set_title(name, loc="left")
            figure.colorbar(pieces, ax=list(row), label=label, shrink=0.85, aspect=12)
        return figure


def main() -> int:
    figures = {
        f"generator-{name}": functools.partial(generator_figure, name) for name in _GENERATORS
    }
    about = "Redraw the figures of the generators and the presets."
    return draw_all(
        "viz.generator_figures",
        about,
        {**figures, "presets": presets_figure, "roads-3d": roads_figure},
    )


if __name__ == "__main__":
    sys.exit(main())
