"""One track or gate course in plan view, on axes of the caller's."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike, NDArray

from track_gen import GateSequence, Track, io
from track_gen.venue import Venue
from viz import style

_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])  # left, up


def rows(batch: Track | GateSequence, field: str, env: int) -> NDArray[Any]:
    """One env's real entries of a per-point field, on the host."""
    one = batch.view(env, env + 1)
    return np.asarray(getattr(one, field).numpy()[: one.count.numpy()[0]])


def _is_guided(gates: GateSequence, env: int) -> bool:
    return gates.via_forward is not None and bool(rows(gates, "via_forward", env).any())


def _gate_course(gates: GateSequence, env: int) -> io.GateCourse:
    (course,) = io.courses_of(gates.view(env, env + 1))
    assert isinstance(course, io.GateCourse)
    return course


def box_of(batch: Track | GateSequence, env: int, venue: Venue | None) -> NDArray[np.float64]:
    """The lowest and the highest corner of a course and its venue."""
    fields = ("left", "right") if isinstance(batch, GateSequence) else ("outer", "inner")
    parts = [rows(batch, field, env)[:, :2] for field in fields]
    if isinstance(batch, GateSequence) and _is_guided(batch, env):
        parts.append(_gate_course(batch, env).guide(8).reshape(-1, 3)[:, :2])
    points = np.concatenate([*parts, np.array(venue.outline)] if venue else parts)
    points = points[np.isfinite(points).all(1)]
    return np.array([points.min(0), points.max(0)], float) if len(points) else np.zeros((2, 2))


def draw_course(
    axes: Axes, batch: Track | GateSequence, env: int, offset: ArrayLike = (0, 0), **options: Any
) -> None:
    """`draw_track` or `draw_gates`, whichever fits."""
    if isinstance(batch, GateSequence):
        draw_gates(axes, batch, env, offset, **options)
    else:
        draw_track(axes, batch, env, offset, **options)


def draw_track(
    axes: Axes, tracks: Track, env: int, offset: ArrayLike = (0, 0), *, colour: str = style.BLUE
) -> None:
    """The road, with its start line and direction. An invalid one is dashed, with a cross.

    An open road starts at a green line and ends at a black one. A bridge has black parapets.
    """
    outer, centre, inner = (
        rows(tracks, field, env)[:, :2] + offset for field in ("outer", "center", "inner")
    )
    if len(centre) < 3:
        return
    valid = bool(tracks.valid.numpy()[env])
    colour = colour if valid else style.BAD
    quads = np.stack([outer, np.roll(outer, -1, 0), np.roll(inner, -1, 0), inner], 1)
    is_open = tracks.open is not None and bool(tracks.open.numpy()[env])
    quads = quads[: len(quads) - is_open]
    axes.add_collection(PolyCollection(list(quads), color=style.tint(colour), linewidth=0.3))
    for border in (outer, inner):
        line = border if is_open else np.vstack([border, border[:1]])
        axes.plot(*line.T, color=colour, linewidth=0.9, linestyle="-" if valid else (0, (3, 1)))
    if tracks.crossings is not None and tracks.crossings.numpy()[env]:
        _bridges(axes, tracks.view(env, env + 1), quads, colour)
    for end, ink in [(0, style.GOOD), (-1, style.INK)] if is_open else [(0, style.INK)]:
        bar = np.stack([outer[end], inner[end]], 1)
        axes.plot(*bar, color=ink, linewidth=2.4 if is_open else 1.2, zorder=2.6)
    ahead = max(len(centre) // 25, 1)
    size = float(np.linalg.norm(outer[0] - inner[0])) / 4
    _arrows(axes, centre[[ahead]], rows(tracks, "tangent", env)[[ahead], :2], size, style.INK)
    _finish(axes, tracks, env, centre)


def _bridges(axes: Axes, track: Track, quads: NDArray[Any], colour: str) -> None:
    """Each deck again, so that it hides the borders of the road beneath."""
    (road,) = io.courses_of(track)
    assert isinstance(road, io.Road)
    for bridge in road.bridges:
        away = np.abs(road.arclen[: len(quads)] - road.arclen[bridge.upper])
        away = np.minimum(away, road.length - away) if road.closed else away
        deck = quads[away <= road.width * (0.5 + 1 / max(np.sin(bridge.angle), 0.2))]
        fill = PolyCollection(list(deck), color=style.tint(colour), linewidth=0.3, zorder=2.2)
        sides = list(deck.reshape(-1, 2, 2))
        axes.add_collection(fill)
        axes.add_collection(
            LineCollection(sides, colors=style.INK, linewidths=1.1, capstyle="round", zorder=2.4)
        )


def draw_gates(
    axes: Axes,
    gates: GateSequence,
    env: int,
    offset: ArrayLike = (0, 0),
    *,
    colour: str = style.BLUE,
    numbered: bool = False,
) -> None:
    """Each frame, the first in green, each flag, and arrows along the line of flight.

    A stack of frames is drawn thicker, and has the numbers of all of its passes.
    """
    centre = rows(gates, "position", env)[:, :2] + offset
    if len(centre) < 2:
        return
    valid, course = bool(gates.valid.numpy()[env]), _gate_course(gates, env)
    colour = colour if valid else style.BAD
    legs = course.guide()[..., :2] + np.asarray(offset, float)
    route, size = np.vstack([*legs, centre[:1]]), float(np.ptp(centre, axis=0).max())
    axes.plot(*route.T, color=style.MUTED, linewidth=0.6, linestyle="-" if valid else (0, (3, 1)))
    is_long = np.linalg.norm(legs[:, -1] - legs[:, 0], axis=1) > 0.12 * size * course.guided
    _arrows(axes, legs[is_long, 16], (legs[:, 17] - legs[:, 15])[is_long], 0.02 * size, style.MUTED)
    spots: dict[tuple[float, ...], list[int]] = {}
    for gate, at in enumerate(centre.round(6).tolist()):
        spots.setdefault(tuple(at), []).append(gate)
    frames = [gate for gate in course.passes if not course.flag[gate]]
    outlines = centre[:, None] + _SQUARE @ course.axes[:, 1:, :2] * course.half_size[:, None, None]
    stacked = {k for spot in spots.values() if len({*course.frame[spot]}) > 1 for k in spot}
    widths = [
        3.6 if k in stacked else 1.2 if abs(course.forward[k, 2]) > 0.05 else 2 for k in frames
    ]
    colours = [colour if gate else style.GOOD for gate in frames]
    bars = LineCollection(list(outlines[frames]), colors=colours, linewidths=widths, zorder=3)
    axes.add_collection(bars)
    axes.scatter(centre[frames, 0], centre[frames, 1], s=5, c=colours, zorder=3)
    poles = course.poles[course.flag != 0, :2] + offset
    axes.scatter(poles[:, 0], poles[:, 1], s=16, c=style.ORANGE, marker="^", zorder=3)
    outward = ((centre - centre.mean(0)) * course.axes[:, 1, :2]).sum(1)
    for spot in spots.values() if numbered else ():
        gate, text = spot[0], ",".join(map(str, spot))
        side = course.axes[gate, 1, :2] * (-course.flag[gate] or np.sign(outward[gate]) or 1)
        post = centre[gate] + side * course.half_size[gate] * (not course.flag[gate])
        shift = tuple(side * (5 + 2 * len(text), 7))
        axes.annotate(
            text, post, shift, textcoords="offset points", size=7, ha="center", va="center"
        )
    _finish(axes, gates, env, centre)


def _arrows(axes: Axes, at: NDArray[Any], along: NDArray[Any], size: float, colour: str) -> None:
    heading = np.exp(1j * np.arctan2(along[:, 1], along[:, 0]))[:, None]
    corners = size * heading * np.array([1, -0.8 + 0.8j, -0.4, -0.8 - 0.8j])
    darts = at[:, None] + np.stack([corners.real, corners.imag], -1)
    axes.add_collection(PolyCollection(list(darts), color=colour, linewidth=0, zorder=3))


def _finish(axes: Axes, batch: Track | GateSequence, env: int, loop: NDArray[Any]) -> None:
    if batch.fail_index is not None and 0 <= (index := batch.fail_index.numpy()[env]) < len(loop):
        axes.plot(*loop[index], "X", color=style.INK, mec="white", markersize=8, zorder=4)
    axes.set_aspect("equal")
