"""What is painted on and beside a road: kerbs, the start line, the starting grid and arrows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter1d

from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, padded
from workbench.view.shading import dimmed

# Lengths are in widths of the road.
_KERB, _STRIPE, _MOST_STRIPES = 0.085, 0.17, 2500
_CORNER = 1.25  # times the lap's mean curvature
_ARROWS, _ARROW_LAPS = 0.16, np.array([0.035, 0.2, 0.4, 0.6, 0.8])
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_CHEVRON = np.array([[(0.5, 0), (-0.4, s), (-1.0, s), (-0.1, 0)] for s in (1, -1)])
_GRID_BOX = np.array(  # three sides of it
    [
        _SQUARE * (0.016, 0.24) - (0.016, 0.12),
        _SQUARE * (0.1, 0.012) - (0.1, 0.12),
        _SQUARE * (0.1, 0.012) - (0.1, -0.108),
    ]
)
Marks = tuple[Floats, Floats]  # quads, and a colour for each


class _Road:
    """One env's surface, by the distance along it and to the left of its middle, in widths."""

    def __init__(self, showing: Showing, env: int) -> None:
        batch, count = showing.batch, showing.batch.count[env]
        outer, inner = batch["outer"][env, :count], batch["inner"][env, :count]
        self.tangent, across = batch["tangent"][env, :count], outer - inner
        self._middle = (outer + inner) / 2 + showing.grid.offsets[env]
        self._left = across * np.sign((across * batch["normal"][env, :count]).sum())
        self.width = float(np.linalg.norm(across, axis=1).mean())
        self.length = float(batch["length"][env]) / (self.width or np.nan)
        self._stations = np.append(batch["arclen"][env, :count], batch["length"][env])
        # In a steep bend the road's quads are not flat, and would cut through the paint.
        self._twist = 0.15 * float(np.abs(np.diff(self._middle[:, 2])).max(initial=0))

    def slots(self, along: ArrayLike) -> Floats:
        distances = np.mod(along, self.length) * self.width
        return np.asarray(np.interp(distances, self._stations, np.arange(len(self._stations))))

    def at(self, places: Floats, lift: float) -> Floats:
        """Scene points for `[..., 2]` places."""
        share, slot = np.modf(self.slots(places[..., 0]))
        ends = (slot.astype(np.intp) + np.reshape([0, 1], (2, *[1] * slot.ndim))) % len(self._left)
        before, after = self._middle[ends] + places[..., 1:] * self._left[ends]
        height = lift * self.width + self._twist * (lift > 0)
        return floats(before + share[..., None] * (after - before) + (0, 0, height))

    def flat(self, along: float, places: Floats) -> Floats:
        """As `at`, for places about one point, on a sheet that does not bend with the road."""
        middle, ahead, left = self.at(np.array([(along, 0), (along + 0.3, 0), (along, 1)]), 0.003)
        return np.asarray(middle + self.width * places @ unit(np.stack([ahead, left]) - middle))


def on_roads(showing: Showing, envs: NDArray[np.intp], pixel: float) -> Shape | None:
    """Marks grow as the camera leaves, to stay a few `pixel`s large."""
    marks: list[Marks] = []
    for env in envs[showing.batch.count[envs] >= 3].tolist():
        road = _Road(showing, env)
        if not 0 < road.length < np.inf:
            continue
        small = pixel / road.width
        own = [_start_line(road, small), _arrows(road, small)]
        if showing.batch.valid[env]:
            own += [_kerbs(road, small)] + [_starting_grid(road)] * (small < 1 / 36)
        marks += [(quads, dimmed(showing, np.array([env]), c[None])[0]) for quads, c in own]
    if not marks:
        return None
    quads, colours = map(np.concatenate, zip(*marks, strict=True))
    return padded(np.nan_to_num(quads), colours[:, None])


def _kerbs(road: _Road, small: float) -> Marks:
    """On the inside of each corner, and on the outside where it opens."""
    heading = road.tangent[:, 0] + 1j * road.tangent[:, 1]
    turns = np.angle(np.roll(heading, -1) * heading.conj())
    per_width = len(turns) / road.length
    turns = gaussian_filter1d(turns, min(0.5 * per_width, len(turns) / 60), mode="wrap")
    corners = np.sign(turns) * (np.abs(turns) > _CORNER * np.abs(turns).mean())
    count = 2 * int(min(road.length / max(_STRIPE, 3 * small), _MOST_STRIPES) / 2 + 1)
    stripe, numbers = road.length / count, np.arange(count)
    late = min(1.5, road.length / 40)
    inside, opening = (
        corners[road.slots(stripe * (numbers + 0.5) - lag).astype(np.intp) % len(turns)]
        for lag in (0, late)
    )
    opening = opening * (inside != opening)
    chosen = np.concatenate([numbers[inside != 0], numbers[opening != 0]])
    sides = np.concatenate([inside[inside != 0], -opening[opening != 0]])
    along = stripe * (chosen[:, None] + _SQUARE[:, 0])
    # They begin under the road, which hides the gap that a straight stripe leaves in a bend.
    aside = sides[:, None] * np.where(_SQUARE[:, 1], 0.5 + max(_KERB, 1.6 * small), 0.47)
    return road.at(np.stack([along, aside], -1), -0.004), floats(palette.KERBS)[chosen % 2]


def _start_line(road: _Road, small: float) -> Marks:
    """Chequers, which stand out to either side of a road that looks thin."""
    squares = int(np.clip(1 / (3 * small), 4, 12)) // 2 * 2
    side = max(1 / squares, 2.5 * small)
    cells = np.indices((2, squares)).reshape(2, -1).T
    places = side * (cells[:, None] + _SQUARE - (1, squares / 2))
    quads = road.at(places, 0.002) if side * squares < 1.01 else road.flat(0, places)
    return quads, floats([palette.PAINT, palette.TYRE])[cells.sum(1) % 2]


def _starting_grid(road: _Road) -> Marks:
    slots = np.arange(min(8, int(road.length / 12)))
    fronts = np.stack([-0.4 - 0.45 * slots, 0.22 * (-1) ** slots], 1)
    quads = road.at(_GRID_BOX + fronts[:, None, None], 0.002).reshape(-1, 4, 3)
    return quads, np.tile(0.8 * floats(palette.EDGE_LINE), (len(quads), 1))


def _arrows(road: _Road, small: float) -> Marks:
    """Faint ones on the asphalt, or one bright one where there is no room for those."""
    if small < 1 / 6:
        middles = np.stack([road.length * _ARROW_LAPS, 0 * _ARROW_LAPS], 1)
        places = max(_ARROWS, 2.5 * small) * _CHEVRON + middles[:, None, None]
        quads = road.at(places, 0.002).reshape(-1, 4, 3)
        return quads, np.tile(0.7 * floats(palette.EDGE_LINE), (len(quads), 1))
    return road.flat(26 * small, 7 * small * _CHEVRON), floats([palette.PAINT] * 2)
