"""A batch as a grid, all at one scale."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from track_gen import GateSequence, Track
from track_gen.venue import Venue
from viz import style
from viz.drawing import box_of, draw_course
from viz.venue import draw_venue

_MOST = 100


def batch_figure(
    batch: Track | GateSequence,
    title: str,
    selected: int | None = None,
    *,
    names: Sequence[str] | None = None,
    venue: Venue | None = None,
) -> Figure:
    """Up to a hundred envs: the first hundred, or the hundred that `selected` is among.

    With `names`, one for each env, it draws them all. No text is read as TeX. A `venue` is drawn
    under each course.
    """
    valid, is_gates = batch.valid.numpy() != 0, isinstance(batch, GateSequence)
    first = 0 if names else (selected or 0) // _MOST * _MOST
    envs = range(first, len(valid) if names else min(first + _MOST, len(valid)))
    boxes = np.array([box_of(batch, env, venue) for env in envs])
    pitch = 1.18 * float((boxes[:, 1] - boxes[:, 0]).max()) or 1.0
    # Cells are as flat as their venue, so that a long hall wastes no paper.
    flat = min(float((boxes[:, 1, 1] - boxes[:, 0, 1]).max()) / pitch + 0.16, 1) if venue else 1
    columns = math.ceil(math.sqrt(len(envs)))
    lines = math.ceil(len(envs) / columns)

    width = max(10, columns)
    with style.figure(width, width * flat * lines / columns + 0.7) as figure:
        axes = figure.add_subplot()
        for cell, env in enumerate(envs):
            centre = pitch * np.array([cell % columns, -flat * (cell // columns)])
            colour = style.ORANGE if env == selected else style.BLUE
            numbered = {"numbered": len(envs) <= 25} if is_gates else {}
            draw_course(axes, batch, env, centre - boxes[cell].mean(0), colour=colour, **numbered)
            if venue:
                draw_venue(axes, venue, centre - boxes[cell].mean(0))
            label = _plain(names[env][:24]) if names else str(env)
            if batch.fail_mask is not None and not valid[env]:
                label += "".join(
                    f" {r.name}" for r in batch.reasons(batch.fail_mask.numpy()[env])[:1]
                )
            x, y = centre + pitch * np.array([-0.48, flat / 2 - 0.02])
            axes.text(x, y, label, color=style.MUTED if valid[env] else style.BAD, size=7, va="top")
        axes.set_xlim(-pitch / 2, (columns - 0.5) * pitch)
        axes.set_ylim((0.5 - lines) * flat * pitch, flat * pitch / 2)
        axes.set_axis_off()
        noun = "gate courses" if is_gates else "tracks"
        figure.suptitle(f"{_plain(title)}: {valid.sum():,} of {len(valid):,} {noun} valid", size=13)
        shown = f"Showing {envs[0]:,} to {envs[-1]:,}. " * (len(envs) < len(valid))
        key = " A cross marks where an invalid one fails." * (not valid[envs].all())
        figure.supxlabel(f"{shown}Each cell is {pitch:.3g} m wide.{key}", size=9, color=style.MUTED)
    return figure


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode().replace("$", r"\$")
