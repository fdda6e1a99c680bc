"""The open files, marked in plots of a generated batch. Call these inside a plot."""

from typing import Any

import numpy as np
from imgui_bundle import imgui, implot
from numpy.typing import NDArray

from workbench import palette
from workbench.kit import widgets
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.theme import em, packed, rgba

_MOST_PINS, _MOST_DOTS = 32, 1024
_PIN_HEIGHT = 0.62  # of the plot's


def files_of(bench: Bench) -> Batch | None:
    """Those pinned as A, or else those that are open."""
    a, b = bench.lens.pinned, bench.batch
    if a is not None and a.is_loaded and b is not None and not b.is_loaded:
        return a if a.settings.kind == b.settings.kind else None
    return bench.reference


def files_with(bench: Bench, *metrics: str) -> Batch | None:
    """A policy drives only the batch on screen, so the files lack its outcomes."""
    files = files_of(bench)
    return files if files and set(metrics) <= files.metrics.values.keys() else None


def _colour(bench: Bench) -> palette.Colour:
    return palette.PINNED if files_of(bench) is bench.lens.pinned else palette.GOOD


def values(bench: Bench, metric: str) -> NDArray[np.float64]:
    """Those of the valid files, which a plot's limits must take in."""
    files = files_with(bench, metric)
    return np.zeros(0) if files is None else files.metrics.of_valid(metric).astype(float)


def in_histogram(bench: Bench, metric: str, edges: NDArray[np.float64], top: float) -> None:
    """A pin for each file, or the outline of their distribution if they are many."""
    if (files := files_of(bench)) is None or not len(found := values(bench, metric)):
        return
    spec = implot.Spec(line_color=rgba(_colour(bench)), line_weight=em(0.1))
    if len(found) <= _MOST_PINS:
        implot.plot_stems("##pins", found, np.full(len(found), _PIN_HEIGHT * top), 0.0, spec)
        _dots(bench, files.metrics[metric], np.full(len(files), _PIN_HEIGHT * top))
    else:
        counts = np.histogram(found, edges)[0]
        steps = np.concatenate([[0], np.repeat(counts / counts.max(), 2), [0]])
        implot.plot_line(
            "##files", np.repeat(edges, 2).astype(float), _PIN_HEIGHT * top * steps, spec
        )
    _key(bench, f"{len(found):,} from files")


def in_scatter(bench: Bench, x: str, y: str) -> None:
    if (files := files_with(bench, x, y)) is not None:
        _dots(bench, files.metrics[x], files.metrics[y])


def _dots(bench: Bench, x: NDArray[Any], y: NDArray[Any]) -> None:
    """Each tells its name to the pointer."""
    files = files_of(bench)
    assert files is not None
    envs = np.flatnonzero(files.valid & np.isfinite(x + y))[:_MOST_DOTS]
    spec = implot.Spec(marker=implot.Marker_.diamond, marker_size=em(0.34))
    spec.marker_fill_color, spec.marker_line_color = rgba(_colour(bench)), rgba(palette.PANEL)
    implot.plot_scatter("##file dots", x[envs].astype(float), y[envs].astype(float), spec)
    corner, mouse = implot.get_plot_pos(), imgui.get_mouse_pos()
    if imgui.is_window_hovered() and imgui.is_mouse_hovering_rect(
        corner, corner + implot.get_plot_size()
    ):
        away = [implot.plot_to_pixels(float(x[env]), float(y[env])) - mouse for env in envs]
        near = [e for e, to in zip(envs, away, strict=True) if np.hypot(to.x, to.y) < em(0.5)]
        if near:
            with widgets.tooltip_box():
                widgets.text(", ".join(files.name(int(env)) for env in near[:6]), _colour(bench))


def _key(bench: Bench, words: str) -> None:
    corner, size = implot.get_plot_pos(), implot.get_plot_size()
    at = corner.x + size.x - imgui.calc_text_size(words).x - em(0.3), corner.y
    implot.get_plot_draw_list().add_text(at, packed(_colour(bench)), words)
