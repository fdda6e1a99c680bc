"""Draws the picture of ``docs/drone-races.md``."""

import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from track_gen import GateSequence, io, settings
from viz import style
from viz.drawing import draw_gates
from viz.output import draw_all

_ELEMENTS = {
    "slalom": "Slalom",
    "hairpin": "Hairpin",
    "split_s": "Split-S",
    "ladder": "Ladder",
    "dive": "Dive gate",
    "tunnel": "Tunnel",
}
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])  # left, up
_SLANT = np.array([[0.88, 0.2], [-0.48, 0.36], [0.0, 0.91]])  # the page's x and y of each axis
_RUN = 3.5  # metres of the guide before and after an element


def _draw_element(axes: Axes, name: str) -> None:
    """From above and aside, in a lap that has no other element."""
    shares = {f"race_{other}": float(other == name) for other in (*_ELEMENTS, "crossover", "twice")}
    lap = settings.preset("drone-race").with_values(num_envs=1, race_gates=4, **shares)
    (course,) = io.courses_of(lap.build().result)
    assert isinstance(course, io.GateCourse)
    is_close = np.linalg.norm(np.roll(course.position, -1, 0) - course.position, axis=1) < 4
    gates = np.flatnonzero(
        is_close | np.roll(is_close, 1) | (course.flag != 0) | (course.pitch > 1.5)
    )
    yaw = course.yaw[gates[0]] - course.flag[gates[0]] * np.pi / 2 * (name == "hairpin")
    cos, sin = np.cos(yaw), np.sin(yaw)
    page = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ _SLANT
    legs = np.roll(course.guide(), 1 - gates[0], 0)[: len(gates) + 1]
    line = legs.reshape(-1, 3)
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    first, last = along[legs.shape[1]], along[-legs.shape[1]]
    line = line[(along > first - _RUN) & (along < last + _RUN)]
    axes.plot(*(line * [1, 1, 0] @ page).T, color=style.tint(style.MUTED), linewidth=2)
    for gate in gates:
        half, pole = course.half_size[gate], course.poles[gate]
        if course.flag[gate]:
            foot, top = np.array([pole * [1, 1, 0], np.add(pole, [0, 0, half])]) @ page
            axes.plot(*np.transpose([foot, top]), color=style.ORANGE, marker=">", markevery=[1])
        else:
            frame = course.position[gate] + half * _SQUARE @ course.axes[gate, 1:]
            axes.plot(*(frame @ page).T, color=style.BLUE, linewidth=2)
    axes.plot(*(line @ page).T, color=style.INK, linewidth=0.9)
    arrow = {"arrowstyle": "-|>", "color": style.INK, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", tuple(line[-1] @ page), tuple(line[-2] @ page), arrowprops=arrow)
    axes.set_aspect("equal", "datalim")
    axes.set_title(_ELEMENTS[name])


def race_figure() -> Figure:
    """Six of the elements, and the first courses of the preset."""
    batch = settings.preset("drone-race").with_values(num_envs=6).build().result
    assert isinstance(batch, GateSequence)
    with style.figure(10.5, 7.2) as figure:
        grid = figure.add_gridspec(2, height_ratios=(1, 2.7))
        top, bottom = (figure.add_subfigure(grid[row]) for row in range(2))
        for axes, name in zip(top.subplots(1, len(_ELEMENTS)), _ELEMENTS, strict=True):
            _draw_element(axes, name)
        for env, axes in enumerate(bottom.subplots(2, 3).flat):
            axes.fill([-15, 15, 15, -15], [-10, -10, 10, 10], color=style.tint(style.MUTED, 0.08))
            draw_gates(axes, batch, env, numbered=True)
        for axes in figure.axes:
            axes.set_axis_off()
        key = "Thick bars are stacks, outlines are tilted gates, and triangles are flags."
        bottom.supxlabel(f"Six courses in 30 x 20 m. {key}", size=9, color=style.MUTED)
        return figure


if __name__ == "__main__":
    sys.exit(draw_all("viz.race_figure", "Redraw the figure of races.", {"races": race_figure}))
