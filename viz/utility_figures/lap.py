"""What the library knows along a lap: frames, curvature, speed and height."""

from typing import Any

import numpy as np
import warp as wp
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from track_gen import Track
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import TrackLocalizer, curvature, speed_profile
from track_gen.spawn import Spawner
from viz import style
from viz.drawing import rows
from viz.utility_figures.plan import array, closed, hall, legend_below, show_road

_GRIP, _ACCELERATE, _BRAKE, _TOP_SPEED = 6.0, 3.0, 6.0, 7.0


def localization() -> Figure:
    track = hall()
    center, tangent, normal = (rows(track, f, 0)[:, :2] for f in ("center", "tangent", "normal"))
    slots = np.arange(24) * len(center) // 24
    with style.figure(8.6, 5.6) as figure:
        axes = figure.subplots()
        show_road(
            axes, track, "Frames along the lap, and five points in them: n is positive to the right"
        )
        axes.plot(*closed(center).T, color=style.MUTED, linewidth=0.6, linestyle="--")
        for name, along, colour in (
            ("tangent", tangent, style.BLUE),
            ("normal, to the left", normal, style.ORANGE),
        ):
            arrows = *center[slots].T, *along[slots].T
            axes.quiver(*arrows, color=colour, scale=1.4, scale_units="xy", width=0.004, zorder=2)
            axes.plot([], [], marker=">", color=colour, label=name)
        _fixes(axes, track)
        axes.margins(0.12)
        legend_below(axes, 4)
    return figure


def _fixes(axes: Axes, track: Track) -> None:
    spawner, localizer = Spawner(track), TrackLocalizer(track)
    length = float(track.length.numpy()[0])
    for share, offset in ((0.06, 1.3), (0.27, -1.2), (0.4, 1.1), (0.69, 1.0), (0.85, -1.1)):
        point = spawner.place(share * length, offset).position.numpy()[0].copy()
        frame = localizer.query(array([point], wp.vec3f))
        s, n = float(frame.s.numpy()[0]), float(frame.n.numpy()[0])
        foot = spawner.place(s).position.numpy()[0]
        axes.plot(*np.stack([point, foot])[:, :2].T, ":", color=style.INK, linewidth=1.1)
        (dot,) = axes.plot(*point[:2], "o", color=style.INK, markersize=5)
        (ring,) = axes.plot(*foot[:2], "o", color=style.INK, markersize=5, mfc="white")
        away = (point - foot)[:2] / abs(n) * (32, 18)
        words = f"s = {s:.1f} m\nn = {n:+.1f} m"
        axes.annotate(
            words, point[:2], away, textcoords="offset points", ha="center", va="center", size=8
        )
    dot.set_label("point")
    ring.set_label("its foot point")


def curvature_and_speed() -> Figure:
    track = hall()
    s = rows(track, "arclen", 0)
    bends = curvature(track).numpy()[: len(s)]
    speeds = speed_profile(track, _GRIP, _ACCELERATE, _BRAKE, _TOP_SPEED).numpy()[: len(s)]
    sharpest = float(np.abs(bends).max())
    with style.figure(11, 6.4) as figure:
        (left, turn), (right, pace) = figure.subplots(2, 2, width_ratios=(5, 4))
        show_road(left, track, "Curvature, positive to the left", filled=False)
        _paint(left, track, bends, "PuOr", (-sharpest, sharpest), "curvature (1/m)")
        show_road(right, track, "Speed profile", filled=False)
        _paint(right, track, speeds, "viridis", (speeds.min(), speeds.max()), "speed (m/s)")
        turn.axhline(0, color=style.MUTED, linewidth=0.6)
        turn.plot(s, bends)
        turn.set(title="Along the lap", xlabel="s (m)", ylabel="curvature (1/m)")
        pace.plot(s, speeds, label="speed_profile")
        cornering = np.sqrt(_GRIP / np.maximum(np.abs(bends), 1e-9))
        pace.plot(s, cornering, "--", linewidth=1, label=f"a grip of {_GRIP:g} m/s²")
        pace.axhline(_TOP_SPEED, color=style.MUTED, linestyle=":", label="top speed")
        title = f"Speeding up at {_ACCELERATE:g} m/s², and braking at {_BRAKE:g} m/s²"
        pace.set(title=title, xlabel="s (m)", ylabel="speed (m/s)", ylim=(0, 1.2 * _TOP_SPEED))
        pace.legend(loc="lower center", ncols=3, fontsize=8)
    return figure


def _paint(
    axes: Axes, track: Track, values: NDArray[Any], cmap: str, ends: tuple[float, float], name: str
) -> None:
    outer, inner = (rows(track, side, 0)[:, :2] for side in ("outer", "inner"))
    quads = np.stack([outer, np.roll(outer, -1, 0), np.roll(inner, -1, 0), inner], 1)
    road = PolyCollection(list(quads), array=values, cmap=cmap, clim=ends, ec="face", lw=0.4)
    axes.add_collection(road)
    axes.figure.colorbar(road, axes.inset_axes((1.02, 0, 0.025, 1)), label=name)
    _mark_distances(axes, track)


def _mark_distances(axes: Axes, track: Track) -> None:
    spawner = Spawner(track)
    for s in range(0, int(track.length.numpy()[0]) - 3, 10):
        x, y, _ = spawner.place(float(s)).position.numpy()[0]
        plate = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
        axes.text(x, y, f"{s} m", ha="center", va="center", size=7, bbox=plate)


def heightfield() -> Figure:
    track = hall(z_profile="uniform", z_max=1.2, z_control_points=6)
    field = HeightFieldBaker(track, 64).result
    (left, bottom), (right, top) = field.lo.numpy()[0], field.hi.numpy()[0]
    heights = field.height.numpy().reshape(field.res, field.res)
    center, s = rows(track, "center", 0), rows(track, "arclen", 0)
    shares = (center[:, :2] - (left, bottom)) / (right - left, top - bottom)
    columns, lines = (shares * field.res).astype(int).T
    with style.figure(11, 3.9) as figure:
        plan, plot = figure.subplots(1, 2, width_ratios=(5, 4))
        image = plan.imshow(
            heights, "cividis", alpha=0.65, origin="lower", extent=(left, right, bottom, top)
        )
        figure.colorbar(image, plan.inset_axes((1.02, 0, 0.025, 1)), label="z (m)")
        title = f"The heightfield: {field.res} x {field.res} texels"
        show_road(plan, track, title, filled=False, colour=style.INK)
        _mark_distances(plan, track)
        plot.plot(s, center[:, 2], linewidth=2.5, color=style.ORANGE, label="centerline")
        under = heights[lines, columns]
        plot.step(s, under, where="mid", lw=0.9, color=style.INK, label="the texel under it")
        plot.set(title="Along the lap", xlabel="s (m)", ylabel="z (m)")
        legend_below(plot, 2)
    return figure
