"""Simulates a fast ball and a thin wall, and draws it: ``python -m viz.contact_figure``."""

import sys
from typing import Any

import numpy as np
import warp as wp
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import NDArray

from track_gen.scene import BoxGeom, WarpScene
from track_gen.sim import SphereContacts
from viz import style
from viz.output import draw_all

RADIUS, SPEED, RATE, START, WALL, THICKNESS = 0.02, 40.0, 240, -0.8, 0.6, 0.01
VARIANTS: tuple[dict[str, Any], ...] = (
    {"gap": 0.005},
    {"gap": 0.2},
    {"gap": 0.2, "speculative_scale": 0},
    {"gap": 0.2, "gap_gate": 0.01},
    {"gap": "auto"},
)
_SHOWN, _ROW = (0.14, 1.08), 0.085


def flight(options: dict[str, Any], steps: int = 60) -> NDArray[np.float64]:
    """The ball's x at the start, and after each step."""
    pose = np.eye(4)
    pose[0, 3] = WALL
    scene = WarpScene(1, "cpu").add(BoxGeom([THICKNESS / 2, 0.25, 0.25], poses=pose[None]))
    contacts = SphereContacts(scene, RADIUS, **options)
    state: list[Any] = [wp.array([(x, 0, 0)], wp.vec3, device="cpu") for x in (START, SPEED)]
    path = [START]
    for _ in range(steps):
        contacts.step(state[0], state[1], 1 / RATE)
        path.append(float(state[0].numpy()[0, 0]))
    return np.array(path)


def experiment() -> Figure:
    with style.figure(8.6, 3.5) as figure:
        axes = figure.subplots()
        axes.axvspan(WALL - THICKNESS / 2, WALL + THICKNESS / 2, color=style.INK, linewidth=0)
        for row, options in enumerate(VARIANTS):
            path, y = flight(options), -_ROW * row
            short = WALL - THICKNESS / 2 - RADIUS - path[-1]
            colour, outcome = style.BLUE, f"stops {100 * short:.1f} cm short"
            axes.plot(path, np.full(len(path), y), color=style.MUTED, linewidth=0.6, zorder=1)
            if short < -RADIUS:
                step = int(np.argmax(path > WALL))
                colour, outcome = style.BAD, f"tunnels in step {step}"
                axes.plot(path[step - 1 : step + 1], [y, y], color=colour, linewidth=2.5, zorder=1)
            elif short < 1e-4:
                colour, outcome = style.GOOD, "stops at the wall"
            for x, step in zip(*np.unique(path.round(5), return_index=True), strict=True):
                axes.add_patch(Circle((x, y), RADIUS, fc=style.tint(colour), ec=colour))
                axes.text(x, y, str(step), size=7, ha="center", va="center_baseline", clip_on=True)
            axes.text(_SHOWN[1] + 0.015, y, outcome, color=colour, va="center")
        labels = ["\n".join(f"{k}={v!r}" for k, v in options.items()) for options in VARIANTS]
        axes.set_yticks(-_ROW * np.arange(len(VARIANTS)), labels, color=style.INK)
        axes.set(xlim=_SHOWN, ylim=(-_ROW * (len(VARIANTS) - 0.4), 0.6 * _ROW), aspect="equal")
        axes.set_xlabel("x (m); the ball is drawn to scale after each numbered step")
        axes.set_title(
            f"A ball of {100 * RADIUS:g} cm radius at {SPEED:g} m/s and {RATE} Hz, "
            f"and a wall of {100 * THICKNESS:g} cm"
        )
        axes.spines.left.set_visible(False)
        axes.tick_params(left=False)
    return figure


def main() -> int:
    about, figures = (
        "Redraw the figure of speculative contacts.",
        {"contacts-thin-wall": experiment},
    )
    return draw_all("viz.contact_figure", about, figures, bbox_inches="tight")


if __name__ == "__main__":
    sys.exit(main())
