"""Several batches, one row each, at one scale, with their metrics beside them."""

import io
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from track_gen import GateSequence, Track, tuning
from track_gen.metrics import METRICS, Measurements
from track_gen.settings import Settings, SettingsError, write_atomically
from track_gen.venue import Venue
from viz import style
from viz.drawing import box_of, draw_course
from viz.venue import draw_venue

FORMATS = (".png", ".svg", ".pdf")
DEFAULT_METRICS = ("length", "compactness", "difficulty")
_CELL, _HISTOGRAM, _GAP = 1.2, 1.25, 0.25  # inches
_TOP, _BOTTOM = 0.5, 0.6
ROW_COLOURS = (style.BLUE, "#7E6BC4")  # well apart from an invalid course, and from a first gate
A_AND_B = (style.PINK, style.BLUE)  # as in the workbench


@dataclass(frozen=True, eq=False)
class GalleryRow:
    label: str
    courses: Track | GateSequence
    """The ones to draw."""
    measurements: Measurements
    venue: Venue | None = None
    """It is drawn under each course."""

    @classmethod
    def of(
        cls,
        label: str,
        settings: Settings,
        shown: int = 6,
        measured: int = 256,
        also: Sequence[str] = (),
    ) -> Self:
        """The first `shown` courses of these settings, and the metrics of the first `measured`."""
        courses, venue = tuning.generate(settings, shown), settings.config.venue
        return cls(label, courses, tuning.evaluate(settings, measured, also=also), venue)


def gallery_figure(
    gallery: Sequence[GalleryRow],
    metrics: Sequence[str] = DEFAULT_METRICS,
    title: str = "",
    colours: Sequence[str] = ROW_COLOURS,
    headings: Sequence[str] = (),
) -> Figure:
    """Courses share one scale, and each metric's histograms share one axis.

    The rows take `colours` in turn, and `headings` stand over the columns of courses.
    """
    if not gallery:
        raise ValueError("gallery must have at least one row; got none")
    columns = max(row.courses.layout.num_envs for row in gallery)
    boxes = [_boxes(row) for row in gallery]
    pitch = 1.14 * max(float((box[:, 1] - box[:, 0]).max()) for box in boxes) or 1.0
    labels = [[_shortened(line) for line in row.label.split("\n")[:4]] for row in gallery]
    letters = max(len(line) for lines in labels for line in lines)
    size = 10 if letters <= 16 else 8
    left = 0.2 + max(letters * size / 105, 0.95)
    right = left + columns * _CELL
    width = right + len(metrics) * (_HISTOGRAM + _GAP) + 1.5 * _GAP
    height = _TOP + len(gallery) * _CELL + _BOTTOM
    bins = {name: _bins(name, [row.measurements for row in gallery]) for name in metrics}

    with style.figure(width, height) as figure:
        figure.set_layout_engine("none")

        def place(x: float, y: float, wide: float, high: float) -> Axes:
            return figure.add_axes((x / width, y / height, wide / width, high / height))

        def write(x: float, y: float, text: str, **options: Any) -> None:
            figure.text(x / width, y / height, text, **options)

        for index, (row, box) in enumerate(zip(gallery, boxes, strict=True)):
            y, colour = height - _TOP - (index + 1) * _CELL, colours[index % len(colours)]
            label = "\n".join(labels[index])
            middle = y + _CELL / 2 - 0.07 * label.count("\n")
            write(0.15, middle + 0.04, label, weight="bold", size=size, va="bottom")
            write(0.15, middle, _caption(row.measurements), size=8, color=style.MUTED, va="top")
            _draw_strip(place(left, y, columns * _CELL, _CELL), row, box, pitch, columns, colour)
            for column, name in enumerate(metrics):
                x = right + _GAP + column * (_HISTOGRAM + _GAP)
                axes = place(x, y + 0.2, _HISTOGRAM, _CELL - 0.45)
                _draw_histogram(axes, row.measurements, name, bins[name], colour)
                axes.tick_params(labelbottom=index in (0, len(gallery) - 1), labelsize=7, length=2)
                if index == 0:
                    write(
                        x + _HISTOGRAM / 2, y + _CELL + 0.05, METRICS[name].axis_label, ha="center"
                    )
        for column, heading in enumerate(headings):
            x = left + (column + 0.5) * _CELL
            write(x, height - _TOP + 0.05, heading, ha="center", size=8, color=style.MUTED)
        write(0.15, height - 0.3, title, size=12)
        counts = {len(row.measurements) for row in gallery}
        how_many = f"{counts.pop():,} seeds" if len(counts) == 1 else "each batch"
        footer = f"Each column is one seed, in a cell {float(f'{pitch:.3g}'):,g} m wide."
        footer += f" Histograms: the valid ones of {how_many}, and their mean." * bool(metrics)
        if not all(row.courses.valid.numpy().all() for row in gallery):
            footer += "\nInvalid courses are dashed and orange, with a cross where they fail."
        write(0.15, 0.12, footer, size=8, color=style.MUTED)
    return figure


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write PNG, SVG or PDF, as the name says, whole or not at all."""
    suffix, data = Path(path).suffix.lower(), io.BytesIO()
    if suffix not in FORMATS:
        raise SettingsError(f"a figure's name must end in {', '.join(FORMATS)}; got {str(path)!r}")
    figure.savefig(data, format=suffix[1:])
    write_atomically(path, data.getvalue())


def _shortened(line: str, most: int = 36) -> str:
    return line if len(line) <= most else f"{line[: most // 2 - 1]}…{line[-most // 2 :]}"


def _caption(found: Measurements) -> str:
    diversity = found.mean("diversity")
    spread = f"\ndiversity {diversity:.2f}" * math.isfinite(diversity)
    return f"{1000 * found.valid.sum() // len(found) / 10:g}% valid{spread}"


def _boxes(row: GalleryRow) -> NDArray[np.float64]:
    envs = range(row.courses.layout.num_envs)
    return np.array([box_of(row.courses, env, row.venue) for env in envs])


def _draw_strip(
    axes: Axes, row: GalleryRow, boxes: NDArray[np.float64], pitch: float, columns: int, colour: str
) -> None:
    courses = row.courses
    for env, box in enumerate(boxes):
        draw_course(axes, courses, env, np.array([env * pitch, 0]) - box.mean(0), colour=colour)
        if row.venue:
            draw_venue(axes, row.venue, np.array([env * pitch, 0]) - box.mean(0))
        if not courses.valid.numpy()[env]:
            mask = 0 if courses.fail_mask is None else courses.fail_mask.numpy()[env]
            cause = next((reason.title for reason in courses.reasons(mask)), "invalid")
            axes.text((env - 0.48) * pitch, 0.5 * pitch, cause, color=style.BAD, size=7, va="top")
    axes.set_xlim(-pitch / 2, (columns - 0.5) * pitch)
    axes.set_ylim(-pitch / 2, pitch / 2)
    axes.set_axis_off()


def _bins(name: str, batches: Sequence[Measurements]) -> NDArray[np.float64]:
    values = np.concatenate([found.of_valid(name) for found in batches if name in found.values])
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    bins = int(np.clip(2.25 * math.sqrt(max(map(len, batches))), 8, 36))
    if METRICS[name].whole:
        step = math.ceil((high - low + 1) / bins)
        return np.arange(low - 0.5, high + step, step, dtype=np.float64)
    room = 0.5 * max(abs(high), 1e-3) * (high - low <= 1e-5 * abs(high))
    return np.linspace(low - room, high + room, bins + 1)


def _draw_histogram(
    axes: Axes, found: Measurements, name: str, bins: NDArray[np.float64], colour: str
) -> None:
    axes.set_xlim(bins[0], bins[-1])
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=METRICS[name].whole))
    if name not in found.values or not len(values := found.of_valid(name)):
        return
    heights = np.histogram(values, bins)[0]
    axes.stairs(heights, bins, fill=True, color=style.tint(colour, 0.55))
    axes.set_ylim(0, 1.1 * heights.max())
    axes.axvline(mean := values.mean(), color=style.INK, linewidth=0.9)
    text = f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}"
    axes.text(mean, 1.02, text, transform=axes.get_xaxis_transform(), size=7.5, ha="center")
