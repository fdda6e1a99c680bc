"""Where a road is the deck of a bridge, and the parapets that show it from above."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, padded
from workbench.view.shading import dimmed

# Lengths are in widths of the road.
_SPAN = 1.8  # seen from above, from a deck to the middle of the road that it spans
_ONE_LEVEL, _PARAPET, _PARAPET_HEIGHT = 0.05, 0.05, 0.06
_STRANGER = 3.0  # times as far along the road as straight across makes it another pass
_POINTS_IN_REACH = 16


def headroom_under(
    showing: Showing, envs: NDArray[np.intp], outer: Floats, inner: Floats
) -> Floats:
    """`[env, slot]`: the height above the pass beneath, or 0 where the road is no deck."""
    from scipy.spatial import cKDTree  # slow to import, and the first picture would wait

    middle, found = (outer + inner) / 2, np.zeros(outer.shape[:2], np.float32)
    for row in np.flatnonzero(showing.batch.crosses[envs]).tolist():
        line = middle[row]
        width = float(np.median(np.linalg.norm(outer[row] - inner[row], axis=1)))
        along = np.cumsum(np.linalg.norm(np.diff(line, axis=0, prepend=line[:1]), axis=1))
        reach = max(_SPAN * width, 1.5 * float(along[-1]) / len(np.unique(along)), 1e-9)
        # Only so many points in a reach, however dense or repeated: pairs grow as their square.
        cells = np.floor(along * _POINTS_IN_REACH / reach)
        _, kept, stand_ins = np.unique(cells, return_index=True, return_inverse=True)
        line, lap, along = line[kept], along[-1], along[kept]
        i, j = cKDTree(line[:, :2]).query_pairs(reach, output_type="ndarray").T
        apart, rise = along[j] - along[i], line[j, 2] - line[i, 2]
        if not showing.batch.is_open[envs[row]]:
            apart = np.minimum(apart, lap - apart)
        spans = (apart > _STRANGER * reach) & (np.abs(rise) > _ONE_LEVEL * width)
        # Stretches that only run side by side, as on a switchback, are no bridge.
        over = spans & (np.linalg.norm((line[i] - line[j])[:, :2], axis=1) < 0.6 * reach)
        upper = np.where(rise > 0, j, i)
        spans &= (np.abs(along[:, None] - along[np.unique(upper[over])]) < 2 * reach).any(1)[upper]
        headroom = np.zeros(len(line), np.float32)
        np.maximum.at(headroom, upper[spans], np.abs(rise[spans]))
        found[row] = headroom[stand_ins]
    return found


def parapets(
    showing: Showing,
    envs: NDArray[np.intp],
    outer: Floats,
    inner: Floats,
    decks: Floats,
    pixel: float,
) -> Shape:
    """A solid pale wall outside each border of a deck, with a hairline that sets it off."""
    rows, slots = np.nonzero((decks > 0) & (np.roll(decks, -1, 1) > 0))
    index = rows[:, None], (slots[:, None] + [0, 1]) % decks.shape[1]
    across = outer[index] - inner[index]
    width = np.linalg.norm(across, axis=-1, keepdims=True)
    thick, up = np.maximum(_PARAPET * width, 1.2 * pixel), _PARAPET_HEIGHT * width * (0, 0, 1)
    is_last = np.stack([decks[rows, slots - 1], decks[rows, (slots + 2) % decks.shape[1]]], 1) == 0
    quads = []
    for border, out in (outer[index], unit(across) * thick), (inner[index], -unit(across) * thick):
        section = border, border + up, border + up + out, border + out
        sides = [*pairwise((*section, border)), (border + out, border + out * (1 + pixel / thick))]
        quads += [np.hstack([a, b[:, ::-1]]) for a, b in sides]
        # A cap between two pieces of the wall shrinks to a point.
        caps = np.where(is_last[..., None, None], np.stack(section, 2), border[:, :, None])
        quads += [caps[:, 0], caps[:, 1]]
    wall = floats(palette.WALL)
    shades = [0.7 * wall, wall, 0.55 * wall, 0.4 * wall, floats(palette.SKY), *[0.82 * wall] * 2]
    colours = np.tile(shades, (2, 1))
    return padded(floats(np.stack(quads, 1)), _tinted(showing, envs[rows], colours))


def _tinted(showing: Showing, envs: NDArray[np.intp], colours: Floats) -> Floats:
    return dimmed(showing, envs, np.broadcast_to(colours, (len(envs), *colours.shape)))[:, :, None]
