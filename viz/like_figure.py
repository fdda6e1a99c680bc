"""Draws the picture of ``docs/more-like-this.md``."""

import sys

from matplotlib.figure import Figure

from track_gen import Track, io, settings
from viz import style
from viz.drawing import draw_course
from viz.output import draw_all

_ROWS = {0.2: "slight variations", 0.5: "relatives", 1.0: "new layouts"}
_CHILDREN = 5


def like_figure() -> Figure:
    """One circuit, and its descendants at three values of `like_variation`."""
    parent = settings.preset("club").with_values(num_envs=1).build().result
    assert isinstance(parent, Track)
    with style.figure(10.5, 5.6) as figure:
        grid = figure.subplots(len(_ROWS), 1 + _CHILDREN, sharex=True, sharey=True)
        for (variation, words), (_, *row) in zip(_ROWS.items(), grid, strict=True):
            alike = io.settings_like(parent, num_envs=_CHILDREN, like_variation=variation)
            children = alike.build().result
            for env, axes in enumerate(row):
                draw_course(axes, children, env)
            row[_CHILDREN // 2].set_title(f"like_variation {variation:g}: {words}")
        draw_course(grid[1, 0], parent, 0)
        grid[1, 0].set_title("The parent")
        for axes in grid.flat:
            axes.set_axis_off()
        return figure


if __name__ == "__main__":
    sys.exit(draw_all("viz.like_figure", "Redraw the figure of `like`.", {"like": like_figure}))
