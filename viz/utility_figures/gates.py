"""Boxes against the posts of gates, and spheres against a frame."""

import numpy as np
import warp as wp
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from track_gen import GateSequence
from track_gen.collision import DiscChecker, FrameChecker
from viz import style
from viz.drawing import draw_gates, rows
from viz.utility_figures.plan import array, boxes, course, label_plan, legend_below

_POST, _HALVES, _BAR, _RADIUS = 0.15, (0.5, 0.25), 0.15, 0.15
_SPHERES = ((0, 0), (-0.4, 0.4), (0.68, 0.3), (-0.3, -0.7), (0.85, -0.85), (-1.2, 0), (0.2, 1.0))
_LOOKS = {False: ("clear", style.GOOD, "white"), True: ("hit", style.BAD, style.BAD)}


def posts_and_frames() -> Figure:
    gates = course("drone-arena", 0)
    with style.figure(11.6, 3.8) as figure:
        whole, posts, frame = figure.subplots(1, 3, width_ratios=(1.5, 1, 1))
        draw_gates(whole, gates, 0, numbered=True)
        label_plan(whole, "A gate course")
        _posts(posts, gates)
        _frame(frame, gates)
        for axes in (posts, frame):
            legend_below(axes, 3)
    return figure


def _posts(axes: Axes, gates: GateSequence) -> None:
    ends = np.stack([rows(gates, "left", 0), rows(gates, "right", 0)], 1).reshape(-1, 3)
    middle, across = rows(gates, "position", 0)[0], (ends[0] - ends[1]) / 2
    centres = middle + np.array([[-1.75], [-0.7], [0.1], [1.25]]) * across
    yaw = np.arctan2(across[1], across[0]) - np.pi / 2
    inputs, corners = boxes(centres, np.full(len(centres), yaw), _HALVES)
    contact = DiscChecker(array(ends, wp.vec3f), _POST, len(centres), num_envs=1).query(*inputs)
    for is_hit, (label, edge, fill) in _LOOKS.items():
        chosen = list(corners[contact.hit.numpy() == is_hit])
        axes.add_collection(PolyCollection(chosen, ec=edge, fc=fill, lw=1.4, label=label))
    axes.add_collection(PatchCollection([Circle(at, _POST) for at in ends[:2, :2]], fc=style.INK))
    axes.plot([], [], "o", color=style.INK, label="post")
    label_plan(axes, "DiscChecker: gate 0 from above")
    axes.set(xlim=(middle[0] - 1.9, middle[0] + 1.9), ylim=(middle[1] - 1.9, middle[1] + 1.9))


def _frame(axes: Axes, gates: GateSequence) -> None:
    middle, across = rows(gates, "position", 0)[0], rows(gates, "right", 0)[0]
    half = float(np.linalg.norm(across - middle))
    for reach, fill, label in ((half + _BAR, style.INK, "frame"), (half, "white", None)):
        corner = -reach, middle[2] - reach
        axes.add_patch(Rectangle(corner, 2 * reach, 2 * reach, fc=fill, label=label))
    checker, labelled = FrameChecker(gates, _RADIUS, _BAR, _BAR), set()
    for right, up in _SPHERES:
        centre = middle + right * (across - middle) / half + (0, 0, up)
        is_hit = bool(checker.query(array([centre], wp.vec3f)).hit.numpy()[0])
        name, edge, fill = _LOOKS[is_hit]
        label = None if name in labelled else name
        axes.add_patch(Circle((right, centre[2]), _RADIUS, ec=edge, fc=fill, lw=1.4, label=label))
        labelled.add(name)
    axes.set(title="FrameChecker: gate 0 from the front", xlabel="to the right (m)", ylabel="z (m)")
    axes.set(xlim=(-1.5, 1.5), ylim=(middle[2] - 1.5, middle[2] + 1.5), aspect="equal")
