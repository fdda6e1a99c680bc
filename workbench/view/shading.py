"""The colours that the lens gives to courses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench import palette
from workbench.model.arrays import Floats, floats
from workbench.view.layer import Showing

_DIMMED = 0.24  # of the colour is left, outside a brush


def ramp(shares: ArrayLike) -> Floats:
    """The colours of values from 0 to 1."""
    stops = np.linspace(0, 1, len(palette.METRIC))
    channels = [np.interp(np.nan_to_num(shares), stops, c) for c in np.transpose(palette.METRIC)]
    return np.stack(channels, -1).astype(np.float32)


def shaded(showing: Showing, envs: NDArray[np.intp], colours: Floats, darker: float = 0) -> Floats:
    """`colours`, `[env, ..., 3]`, tinted by a metric or as A or B, and dimmed outside brushes."""
    batch, lens = showing.batch, showing.grid.lens
    valid, tints = batch.valid[envs, None, None], None
    if showing.grid.is_pinned:
        tints = floats(palette.PINNED)
    elif lens.colour_by and (ends := lens.colour_range(batch)):
        values = batch.metrics[lens.colour_by][envs, None]
        valid = valid & np.isfinite(values)[..., None]
        tints = ramp((values - ends[0]) / (ends[1] - ends[0] or 1))
    elif lens.standing is not None and lens.standing.batch is batch:
        valid = valid & np.isfinite(lens.standing.scores[envs, None, None])
        valid = valid & (darker <= 0 or batch.is_gates)  # asphalt stays, for the paths to show on
        tints = floats(palette.OUTCOMES)[(2 * lens.standing.failing[envs, None]).astype(int)]
    elif lens.partner(batch) is not None:
        tints = floats(palette.ACCENT)
    if tints is not None:
        colours = np.where(valid, (1 - darker) * tints, colours)
    return dimmed(showing, envs, colours)


def dimmed(showing: Showing, envs: NDArray[np.intp], colours: ArrayLike) -> Floats:
    colours, brushed = floats(colours), showing.grid.lens.brushed(showing.batch)
    if brushed is None:
        return colours
    faint = _DIMMED * colours + (1 - _DIMMED) * floats(palette.TILE)
    return np.where(brushed[envs, None, None], colours, faint)
