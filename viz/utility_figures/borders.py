"""Props on the borders, and boxes against them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from track_gen import Track
from track_gen.collision import CollisionChecker
from track_gen.props import PropSampler
from viz import style
from viz.drawing import rows
from viz.utility_figures.plan import boxes, hall, legend_below, show_road

_SIDES = {"outer": (style.BLUE, "^"), "inner": (style.ORANGE, "o")}
_BOXES, _HALVES = 22, (0.45, 0.22)


def utilities() -> Figure:
    track = hall()
    with style.figure(10.6, 7.3) as figure:
        (cones, walls), (spacings, field) = figure.subplots(2, 2)
        _cones(cones, track, 1.0)
        _walls(walls, track, 1.0)
        _spacings(spacings, track)
        _field(field, track)
        _boxes(field, track)
        for axes in (cones, walls, spacings, field):
            axes.set(xlim=(-11, 11), ylim=(-6.6, 6.6))
            legend_below(axes, 3)
    return figure


def _cones(axes: Axes, track: Track, spacing: float) -> None:
    show_road(axes, track, f'Cones: mode="points", spacing={spacing:g} m')
    for side, (colour, marker) in _SIDES.items():
        props = PropSampler(track, spacing, side).result
        x, y, _ = props.position.numpy()[: props.count.numpy()[0]].T
        axes.plot(x, y, marker, color=colour, markersize=4, label=f"{len(x)} on the {side} border")


def _pieces(axes: Axes, track: Track, spacing: float, side: str, colour: str, width: float) -> None:
    """Each is drawn a little short, so that the joints show."""
    props = PropSampler(track, spacing, side, "segments").result
    count = int(props.count.numpy()[0])
    middles = props.position.numpy()[:count, :2]
    reach = props.tangent.numpy()[:count] * (props.length.numpy()[:count, None] / 2 - 0.06)
    ends = list(np.stack([middles - reach, middles + reach], 1))
    label = f"{count} {side}, every {props.step.numpy()[0]:.1f} m"
    axes.add_collection(LineCollection(ends, color=colour, linewidth=width, label=label, zorder=2))


def _walls(axes: Axes, track: Track, spacing: float) -> None:
    show_road(axes, track, f'Wall pieces: mode="segments", spacing={spacing:g} m')
    for side, (colour, _) in _SIDES.items():
        _pieces(axes, track, spacing, side, colour, 2.6)


def _spacings(axes: Axes, track: Track) -> None:
    show_road(axes, track, "Spacing: long wall pieces cut the corners")
    for spacing, colour, width in ((0.5, style.BLUE, 3.4), (2, style.ORANGE, 2), (5, style.INK, 1)):
        _pieces(axes, track, spacing, "outer", colour, width)


def _field(axes: Axes, track: Track) -> None:
    field = CollisionChecker(track, 1, "sdf", 192, sdf_padding=3.0).field
    assert field is not None
    (left, bottom), (right, top) = field.lo.numpy()[0], field.hi.numpy()[0]
    values, extent = field.distance.numpy().reshape(field.res, -1), (left, right, bottom, top)
    levels = np.arange(-8, 4) / 4
    colours = [style.tint(style.MUTED, x) for x in np.linspace(0.6, 0.04, 9)]
    colours += [style.tint(style.BLUE, x) for x in (0.12, 0.24, 0.36)]
    bands = axes.contourf(
        values, levels, colors=colours, extend="min", origin="lower", extent=extent
    )
    bar = axes.inset_axes((1.02, 0, 0.025, 1))
    axes.figure.colorbar(bands, bar, label="distance (m), positive on the road")
    title = "The baked SDF, and boxes classed by the exact back end"
    show_road(axes, track, title, filled=False, colour=style.INK)


def _boxes(axes: Axes, track: Track) -> None:
    center, normal, tangent = (rows(track, name, 0) for name in ("center", "normal", "tangent"))
    random, slots = np.random.default_rng(3), np.arange(_BOXES) * len(center) // _BOXES
    strays = np.where(np.arange(_BOXES) % 2, random.uniform(0.5, 1.5, _BOXES), 0.15)
    centres = center[slots] + (strays * random.choice([-1, 1], _BOXES))[:, None] * normal[slots]
    yaws = np.arctan2(tangent[slots, 1], tangent[slots, 0]) + random.normal(0, 0.25, _BOXES)
    inputs, corners = boxes(centres, yaws, _HALVES)
    contact = CollisionChecker(track, _BOXES).query(*inputs)
    out = contact.oob.numpy() != 0
    for chosen, edge, fill, label in (
        (~out, style.GOOD, "white", "inside"),
        (out, style.BAD, style.BAD, "out of bounds"),
    ):
        axes.add_collection(
            PolyCollection(list(corners[chosen]), ec=edge, fc=fill, lw=1.4, label=label, zorder=2)
        )
    nearest, label = contact.nearest.numpy()[:, :2], "to the nearest border point"
    lines = list(np.stack([centres[:, :2], nearest], 1))
    axes.add_collection(LineCollection(lines, color=style.INK, ls=":", lw=1, label=label, zorder=3))
    axes.plot(*nearest.T, ".", color=style.INK, markersize=4, zorder=3)
