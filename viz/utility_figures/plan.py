"""The track that the figures share, and axes that show it from above."""

from dataclasses import replace
from typing import Any

import numpy as np
import warp as wp
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from track_gen import Track
from track_gen.settings import preset
from viz import style
from viz.drawing import rows


def course(name: str, seed: int, **values: Any) -> Any:
    return replace(preset(name), seed=seed).with_values(num_envs=1, **values).build().result


def hall(**values: Any) -> Track:
    """A road 1.4 m wide in a room of 20 x 12 m."""
    track: Track = course("f1tenth-hall", 0, **values)
    return track


def array(values: ArrayLike, dtype: Any) -> wp.array[Any]:
    return wp.array(np.asarray(values, np.float32), dtype=dtype, device="cpu")


def boxes(
    centres: NDArray[Any], yaws: NDArray[Any], halves: tuple[float, float]
) -> tuple[tuple[wp.array[Any], wp.array[Any], wp.array[Any]], NDArray[Any]]:
    """The arguments of a checker's `query`, and the corners to draw."""
    turns = np.stack([0 * yaws, 0 * yaws, np.sin(yaws / 2), np.cos(yaws / 2)], 1)
    inputs = array(centres, wp.vec3f), array(turns, wp.quatf), array([halves] * len(yaws), wp.vec2f)
    outline = (np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * halves) @ np.array([1, 1j])
    turned = outline * np.exp(1j * yaws[:, None])
    return inputs, centres[:, None, :2] + np.stack([turned.real, turned.imag], -1)


def closed(loop: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([loop, loop[:1]])


def label_plan(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="x (m)", ylabel="y (m)", aspect="equal")


def show_road(
    axes: Axes, track: Track, title: str, *, filled: bool = True, colour: str = style.MUTED
) -> None:
    outer, inner = (closed(rows(track, side, 0)[:, :2]) for side in ("outer", "inner"))
    if filled:
        axes.fill(*np.vstack([outer, inner[::-1]]).T, color=style.tint(style.MUTED, 0.13), lw=0)
    for border in (outer, inner):
        axes.plot(*border.T, color=colour, linewidth=0.7, zorder=1.5)
    label_plan(axes, title)


def legend_below(axes: Axes, columns: int) -> None:
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4, ncols=columns, fontsize=8
    )
