"""Checkpoints, and what the tracker says of a drive that runs wide and has to go back."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from track_gen import Track
from track_gen.recording import Recording, Referee
from track_gen.spawn import Spawner
from viz import style
from viz.utility_figures.plan import hall, legend_below, show_road

_MARKS = {
    "checkpoint": ("passed", "o", style.GOOD),
    "wrong checkpoint": ("crossed out of turn", "X", style.BAD),
    "wrong way": ("wrong way", "s", style.ORANGE),
}
# Seconds, checkpoints from the start, and metres to the right
_ROUTE = np.array(
    [
        (0, -0.3, 0),
        (3, 2.4, 0),
        (3.6, 3, 1.3),
        (4.2, 3.6, 0.35),
        (5, 4.35, 0.35),
        (5.3, 4.35, -0.35),
        (7, 2.7, -0.35),
        (7.3, 2.7, 0),
        (13, 8.5, 0),
    ]
)


def progress() -> Figure:
    track = hall()
    run = _drive(track, float(track.length.numpy()[0]) / 12)
    agents = run.groups["agents"]
    path, covered = agents["position"][:, 0, :2], agents["lap_distance"][:, 0]
    with style.figure(11, 4.3) as figure:
        plan, plot = figure.subplots(1, 2, width_ratios=(3, 2))
        show_road(plan, track, "A car runs wide of checkpoint 3, and goes back for it")
        _checkpoints(plan, run)
        plan.plot(*path.T, color=style.BLUE, linewidth=1.2, label="path")
        plot.plot(agents.time, covered, color=style.BLUE)
        for kind, (label, marker, colour) in _MARKS.items():
            events = run.events(kind)
            steps = [event.step for event in events]
            plan.plot(*path[steps].T, marker, color=colour, mec="white", markersize=7)
            times = agents.time[steps]
            plot.plot(times, covered[steps], marker, color=colour, mec="white", ms=7, label=label)
            for event, at in zip(events, zip(times, covered[steps], strict=True), strict=True):
                plot.annotate(f"{event.value:g}", at, (-3, 7), textcoords="offset points", size=8)
        plot.set(title="Events, by checkpoint", xlabel="time (s)", ylabel="lap_distance (m)")
        legend_below(plan, 4)
        legend_below(plot, 3)
    return figure


def _drive(track: Track, spacing: float) -> Recording:
    referee, spawner = Referee(track, checkpoint_spacing=spacing), Spawner(track)
    for time in np.arange(0, _ROUTE[-1, 0], 0.02).tolist():
        along, aside = (float(np.interp(time, _ROUTE[:, 0], column)) for column in _ROUTE.T[1:])
        poses = spawner.place(along * spacing, aside)
        referee.step(time, poses.position, poses.orientation)
    return referee.recording


def _checkpoints(axes: Axes, run: Recording) -> None:
    assert run.checkpoints is not None
    count, target = run.checkpoints.count.numpy()[0], run.groups["agents"]["next_checkpoint"][-1, 0]
    left, right = (a.numpy()[:count, :2] for a in (run.checkpoints.left, run.checkpoints.right))
    bars = list(np.stack([left, right], 1))
    for label, chosen, colour, width, dashes in (
        ("passed", bars[:target], style.GOOD, 1.6, "-"),
        ("next", bars[target : target + 1], style.ORANGE, 3.5, "-"),
        ("ahead", bars[target + 1 :], style.MUTED, 1.2, ":"),
    ):
        axes.add_collection(LineCollection(chosen, color=colour, lw=width, ls=dashes, label=label))
    for number, at in enumerate(left + 0.35 * (left - right)):
        axes.text(at[0], at[1], str(number), ha="center", va="center", size=8)
    axes.margins(0.06)
