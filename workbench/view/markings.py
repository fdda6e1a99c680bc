"""What is painted on and beside a road: kerbs, the start, the finish, the grid and arrows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from track_gen.recording import Group
from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, padded
from workbench.view.shading import dimmed

# Lengths are in widths of the road.
_KERB, _STRIPE, _MOST_STRIPES = 0.085, 0.17, 2500
_CORNER = 1.25  # times the lap's mean curvature
_ARROWS, _ARROW_LAPS = 0.13, np.array([0.035, 0.2, 0.4, 0.6, 0.8])
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_CHEVRON = np.array([[(0.5, 0), (-0.4, s), (-1.0, s), (-0.1, 0)] for s in (1, -1)])
_GRID_BOX = np.array(  # three sides of it, in the half-length and half-width of its car
    [
        _SQUARE * (0.14, 2.8) + (1.15, -1.4),
        _SQUARE * (1.15, 0.14) + (0, -1.4),
        _SQUARE * (1.15, 0.14) + (0, 1.26),
    ]
)
Rows = NDArray[np.intp]
Marks = tuple[Rows, Floats, Floats]  # for each quad: its road, its corners and its colour


class _Roads:
    """Some envs' surfaces, by the distance along and to the left of the middle, in widths."""

    def __init__(self, showing: Showing, envs: Rows) -> None:
        batch = showing.batch
        self.envs, self.offsets = envs, showing.grid.offsets[envs]
        self.rows, self.count = np.arange(len(envs)), batch.count[envs]
        self.is_open = batch.is_open[envs]
        index = envs[:, None], np.minimum(np.arange(self.count.max()), self.count[:, None] - 1)
        outer, inner = batch["outer"][index], batch["inner"][index]
        self.tangent, across = batch["tangent"][index], outer - inner
        self._middle = (outer + inner) / 2 + showing.grid.offsets[envs, None]
        self._left = across * np.sign((across * batch["normal"][index])[:, :1].sum(-1))[..., None]
        self.width = 2 * batch["half_width"][index].mean(1)
        self.length = batch["length"][envs] / self.width
        # In a steep bend the road's quads are not flat, and would cut through the paint.
        self._twist = 0.15 * np.abs(np.diff(self._middle[..., 2])).max(1)
        self._twist += 0.25 * np.abs(np.diff(across[..., 2])).max(1)

    def between(self, rows: Rows, laps: Floats) -> tuple[Rows, Floats]:
        """The points on either side, and the share of the way. An open road runs straight on."""
        count, is_open = self.count[rows], self.is_open[rows]
        place = np.where(is_open, laps * (count - 1), laps % 1 * count)
        slot = np.clip(place.astype(np.intp), 0, count - 1 - is_open)
        return (slot + np.reshape([0, 1], (2, 1, 1))) % count, place - slot

    def at(self, rows: Rows, places: Floats, lift: float) -> Floats:
        """Scene points for `[row, corner, 2]` places. A road's points count as evenly spaced."""
        rows = rows[:, None]
        ends, share = self.between(rows, places[..., 0] / self.length[rows])
        before, after = self._middle[rows, ends] + floats(places[..., 1:]) * self._left[rows, ends]
        points = before + floats(share[..., None]) * (after - before)
        points[..., 2] += lift * self.width[rows] + self._twist[rows] * (lift > 0)
        return np.asarray(points)

    def place_of(self, row: int, points: Floats) -> Floats:
        """`[point, 2]` places for points that are on one road, in its course's own frame."""
        count, is_open = self.count[row], self.is_open[row]
        away = (points + self.offsets[row])[:, None] - self._middle[row, :count]
        slot = np.linalg.norm(away, axis=2).argmin(1)
        away, left = away[np.arange(len(points)), slot], self._left[row, slot]
        along = slot / (count - is_open) * self.length[row]
        along += (away * self.tangent[row, slot]).sum(1) / self.width[row]
        return floats(np.stack([along, (away * left).sum(1) / (left * left).sum(1)], 1))

    def on_each(
        self, places: Floats, colours: Floats, *, flat_at: ArrayLike | None = None
    ) -> Marks:
        """The same quads on every road, or on a flat sheet that touches it at `flat_at`."""
        places = np.broadcast_to(places, (len(self.rows), *places.shape[-3:]))
        rows = self.rows.repeat(places.shape[1])
        colours = np.broadcast_to(colours, (*places.shape[:2], 3)).reshape(-1, 3)
        if flat_at is None:
            return rows, self.at(rows, places.reshape(-1, 4, 2), 0.002), colours
        origins = np.reshape(flat_at, (-1, 1, 1)) * (1, 0)
        frame = self.at(self.rows, np.add(origins, [(0, 0), (0.3, 0), (0, 1)]), 0.003)
        axes = unit(frame[:, 1:] - frame[:, :1]) * self.width[:, None, None]
        return rows, (frame[:, None, :1] + places @ axes[:, None]).reshape(-1, 4, 3), colours


def on_roads(
    showing: Showing, envs: Rows, pixel: float, race: Group | None, skinned: int = -1
) -> Shape | None:
    """Marks grow as the camera leaves, to stay a few `pixel`s large. Only a `race` has a grid."""
    batch = showing.batch
    is_sound = (batch.count[envs] >= 3) & (batch["half_width"][envs, 0] > 0)
    envs = envs[is_sound & (batch["length"][envs] > 0) & np.isfinite(batch["length"][envs])]
    if not len(envs):
        return None
    roads = _Roads(showing, envs)
    small = pixel / float(np.median(roads.width))
    marks = [
        _only(_finish_line(roads, small), envs != skinned),
        _arrows(roads, small),
        _kerbs(roads, small, batch.looks_valid[envs] & (envs != skinned)),
    ]
    if small < 1 / 36 and race is not None:
        marks += [_starting_grid(roads, row, race) for row in roads.rows.tolist()]
    if roads.is_open.any():
        marks.append(_only(_start_line(roads, small), roads.is_open & (envs != skinned)))
    rows, quads, colours = map(np.concatenate, zip(*marks, strict=True))
    return padded(np.nan_to_num(quads), dimmed(showing, envs[rows], colours[:, None]))


def _kerbs(roads: _Roads, small: float, valid: NDArray[np.bool_]) -> Marks:
    """On the inside of each corner, and on the outside where it opens."""
    longest = float(roads.length.max())
    count = 2 * int(min(longest / max(_STRIPE, 3 * small), _MOST_STRIPES) / 2 + 1)
    ends, share = roads.between(roads.rows[:, None], np.arange(count + 1) / count)
    before, after = (roads.tangent[..., 0] + 1j * roads.tangent[..., 1])[roads.rows[:, None], ends]
    heading = before + share * (after - before)
    turns = np.nan_to_num(np.angle(heading[:, 1:] * heading[:, :-1].conj()))
    turns = _blurred(turns, count * min(0.5 / longest, 1 / 60))
    is_corner = np.abs(turns) > _CORNER * np.abs(turns).mean(1, keepdims=True)
    inside = np.sign(turns) * is_corner * valid[:, None]
    opening = np.roll(inside, round(count * min(1.5 / longest, 1 / 40)), 1)
    sides = np.stack([inside, -opening * (inside != opening)])
    _, rows, numbers = found = np.nonzero(sides)
    along = roads.length[rows, None] / count * (numbers[:, None] + _SQUARE[:, 0])
    # They begin under the road, which hides the gap that a straight stripe leaves in a bend.
    aside = sides[found][:, None] * np.where(_SQUARE[:, 1], 0.5 + max(_KERB, 1.6 * small), 0.47)
    quads = roads.at(rows, np.stack([along, aside], -1), -0.004)
    return rows, quads, floats(palette.KERBS)[numbers % 2]


def _blurred(laps: Floats, sigma: float) -> Floats:
    """Each row, as a ring. SciPy's filter takes so long to import that the first picture waits."""
    count = laps.shape[1]
    bell = np.exp(-0.5 * (np.fft.fftfreq(count, 1 / count) / sigma) ** 2)
    return np.fft.irfft(np.fft.rfft(laps) * np.fft.rfft(bell / bell.sum()), count)


def _only(marks: Marks, on_road: NDArray[np.bool_]) -> Marks:
    rows, quads, colours = (each[on_road[marks[0]]] for each in marks)
    return rows.astype(np.intp), floats(quads), floats(colours)


def _start_line(roads: _Roads, small: float) -> Marks:
    """That of an open road."""
    sides = max(0.1, 3 * small), max(1, 10 * small)
    places = (_SQUARE[None] - 0.5) * sides
    return roads.on_each(places, floats(palette.GOOD), flat_at=0 if sides[1] > 1 else None)


def _finish_line(roads: _Roads, small: float) -> Marks:
    """Chequers, which stand out to either side of a road that looks thin."""
    squares = int(np.clip(1 / (3 * small), 4, 12)) // 2 * 2
    side = max(1 / squares, 2.5 * small)
    cells = np.indices((2, squares)).reshape(2, -1).T
    places = side * (cells[:, None] + _SQUARE - (1, squares / 2))
    colours = floats([palette.PAINT, palette.TYRE])[cells.sum(1) % 2]
    finish = roads.length * roads.is_open
    if side * squares > 1.01:
        return roads.on_each(places, colours, flat_at=finish)
    return roads.on_each(places + finish[:, None, None, None] * (1, 0), colours)


def _starting_grid(roads: _Roads, row: int, race: Group) -> Marks:
    """A box round the nose of each car, where it stood at the first step."""
    starts = race["position"][0]
    cars = (race["env"][0] == roads.envs[row]) & np.isfinite(starts).all(1)
    boxes = _GRID_BOX * race.half_extents[cars, None, None, :2] / roads.width[row]
    places = (boxes + roads.place_of(row, starts[cars])[:, None, None]).reshape(-1, 4, 2)
    rows, colour = np.full(len(places), row), 0.8 * floats(palette.EDGE_LINE)
    return rows, roads.at(rows, places, 0.002), np.tile(colour, (len(rows), 1))


def _arrows(roads: _Roads, small: float) -> Marks:
    """Faint ones on the asphalt, or one bright one where there is no room for those."""
    if small > 1 / 6:
        return roads.on_each(6 * small * _CHEVRON, floats(palette.PAINT), flat_at=26 * small)
    middles = (roads.length[:, None] * _ARROW_LAPS)[..., None, None, None] * (1, 0)
    places = (max(_ARROWS, 2.5 * small) * _CHEVRON + middles).reshape(len(roads.rows), -1, 4, 2)
    return roads.on_each(places, 0.6 * floats(palette.EDGE_LINE))
