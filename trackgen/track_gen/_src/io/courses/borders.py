"""A road from its two borders, which have nothing in common but the gap between them."""

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import check_proportions
from track_gen._src.io.lines import Array

_POINTS_PER_WIDTH = 8
_MOST_MATCHED = 5_000
_MOST_POINTS = 20_000


def count_for(lap: float, width: float, detail: int = 1) -> int:
    """How many cross-sections a road gets."""
    return int(np.clip(detail * _POINTS_PER_WIDTH * lap / width, 32, _MOST_POINTS))


def road_between(left: Array, right: Array, start: Array, offset: tuple[float, float]) -> Road:
    """The borders keep their corners. Both are in driving order; point 0 is nearest `start`."""
    width = float(np.median(lines.nearest(right, left)[1]))
    at = lines.stations(left), lines.stations(right)
    check_proportions(width, max(at[0][-1], at[1][-1]))
    laps = np.array([at[0][-1], at[1][-1]])
    pairs = _matched(left, right, laps, width)
    middle = (lines.sample(left, at[0], pairs[:, 0]) + lines.sample(right, at[1], pairs[:, 1])) / 2
    middle = lines.smoothed(middle, 0.3 * width / (laps.sum() / len(pairs)))

    along = lines.stations(middle)
    count = count_for(along[-1], width)
    wanted = lines.nearest(middle, start[None])[0][0] + np.arange(count) * (along[-1] / count)
    center = lines.sample(middle, along, wanted)
    closed = np.vstack([pairs, pairs[0] + laps])
    sides = []
    for k, border in enumerate((left, right)):
        places = np.interp(wanted % along[-1], along, closed[:, k]) % laps[k]
        side = lines.sample(border, at[k], _on_corners(places, border, at[k]))
        sides.append(np.column_stack([side[:, :2], center[:, 2]]))
    half_width = (lines.nearest(left, center)[1] + lines.nearest(right, center)[1]) / 2
    return Road(center=center, left=sides[0], right=sides[1], half_width=half_width, offset=offset)


def open_road_between(left: Array, right: Array) -> Road:
    """As `road_between`. A border that stops short of the other goes straight on to meet it."""
    for _ in range(2):
        left, right = _abreast(left, right)[::-1], _abreast(right, left)[::-1]
    width = float(np.median(lines.nearest(right, left, closed=False)[1]))
    borders, at = (left, right), [lines.stations(side, closed=False) for side in (left, right)]
    lengths = np.array([at[0][-1], at[1][-1]])
    check_proportions(width, 2 * lengths.max())
    counts = np.clip(_POINTS_PER_WIDTH * lengths / width, 16, _MOST_MATCHED).astype(int)
    a, b = (lines.resampled(s, n, closed=False) for s, n in zip(borders, counts, strict=True))
    path = np.vstack([_cheapest_ladder(a @ [1, 1j, 0], b @ [1, 1j, 0]), counts - 1])
    path = 0.95 * lines.smoothed(path, 3.0, False) + 0.05 * lines.smoothed(path, 24.0, False)
    pairs = path * lengths / (counts - 1)
    middle = np.mean([lines.sample(borders[k], at[k], pairs[:, k], False) for k in (0, 1)], 0)
    middle = lines.smoothed(middle, 0.3 * width * len(pairs) / lengths.sum(), False)

    along = lines.stations(middle, closed=False)
    wanted = np.linspace(0, along[-1], count_for(along[-1], width))
    center, sides = lines.sample(middle, along, wanted, closed=False), []
    for border, stations, matched in zip(borders, at, pairs.T, strict=True):
        places, corners = np.interp(wanted, along[:-1], matched), stations[1:-2]
        nearest = np.rint(np.interp(corners, places, np.arange(len(places)))).astype(int)
        is_inside = (nearest > 0) & (nearest < len(places) - 1)
        places[nearest[is_inside]] = corners[is_inside]
        side = lines.sample(border, stations, places, closed=False)
        sides.append(np.column_stack([side[:, :2], center[:, 2]]))
    half_width = np.mean([lines.nearest(side, center, closed=False)[1] for side in borders], 0)
    return Road(center=center, left=sides[0], right=sides[1], half_width=half_width, closed=False)


def _abreast(border: Array, other: Array) -> Array:
    """`border`, lengthened if `other` ends further on."""
    way = lines.unit(border[-1] - border[-2])
    mean = lines.unit(_onward(border) + _onward(other))
    short = lines.dot(other[-1] - border[-1], mean)
    if short < 0.1 * lines.norm(other[-1] - border[-1]):
        return border
    return np.vstack([border, border[-1] + short * way])


def _onward(border: Array) -> Array:
    """The direction in plan in which it ends: in a bend, its last chord lags behind that."""
    before, last = np.diff(border[-3:] @ [1, 1j, 0])
    angle = np.angle(last) + np.angle(last / before) * abs(last) / (abs(last) + abs(before))
    return np.array([np.cos(angle), np.sin(angle)])


def road_along(
    center: Array, left: Array, right: Array, start: Array, offset: tuple[float, float]
) -> Road:
    """Cross-sections for a level centerline that is known to run between these borders."""
    along = lines.stations(center)
    half_width = (lines.nearest(left, center)[1] + lines.nearest(right, center)[1]) / 2
    count = max(len(center), 2 * len(left), 2 * len(right))
    wanted = lines.nearest(center, start[None])[0][0] + np.arange(count) * (along[-1] / count)
    sides = []
    width = float(np.median(half_width))
    for border in left, right:
        at = lines.stations(border)
        laps = np.array([along[-1], at[-1]])
        if border is left:
            pairs = _matched(border, center, laps[::-1], width)[:, ::-1]
        else:
            pairs = _matched(center, border, laps, width)
        closed = np.vstack([pairs, pairs[0] + laps])
        places = np.interp((wanted - pairs[0, 0]) % laps[0] + pairs[0, 0], *closed.T) % laps[1]
        sides.append(lines.sample(border, at, _on_every_corner(places, at)))
    return Road(
        center=lines.sample(center, along, wanted),
        left=sides[0],
        right=sides[1],
        half_width=lines.sample(half_width[:, None], along, wanted)[:, 0],
        offset=offset,
    )


def in_driving_order(left: Array, right: Array, closed: bool = True) -> tuple[Array, Array]:
    """Reverses whichever border it takes for `left` to be on the driver's left."""
    oriented = []
    for border, other, side in (left, right, -1), (right, left, 1):
        legs = lines.following(border, closed) - border
        middles, at = border + legs / 2, lines.stations(other, closed)
        facing = lines.sample(other, at, lines.nearest(other, middles, closed)[0], closed)
        vote = lines.cross(legs, lines.unit(facing - middles)).sum()
        oriented.append(border if vote * side >= 0 else border[::-1])
    return oriented[0], oriented[1]


def _matched(left: Array, right: Array, laps: Array, width: float) -> Array:
    """Distances round the two borders that face each other, both rising: `[n, 2]`."""
    counts = np.clip(_POINTS_PER_WIDTH * laps / width, 16, _MOST_MATCHED).astype(int)
    a, b = lines.resampled(left, counts[0]), lines.resampled(right, counts[1])
    facing, distance = lines.nearest(right, a)
    opposite = np.rint(facing / laps[1] * len(b)).astype(int) % len(b)
    rung = lines.unit((a - b[opposite])[:, :2])
    # An ordinary place, where nearest means across the road, and not behind a thin wall.
    across = np.minimum(
        *(lines.dot(rung, n) for n in (lines.normals(a), lines.normals(b)[opposite]))
    )
    square = np.flatnonzero(across >= min(0.9, across.max()))
    i = int(square[np.argsort(distance[square])[len(square) // 2]])
    j = int(opposite[i])
    a, b = (
        np.roll(side, -k, 0)[np.arange(len(side) + 1) % len(side)] for side, k in ((a, i), (b, j))
    )
    path = _cheapest_ladder(a[:, 0] + 1j * a[:, 1], b[:, 0] + 1j * b[:, 1])
    steady = np.arange(len(path))[:, None] * counts / len(path)
    # A little of a wide blur keeps one border moving while the other goes round a hairpin.
    drift = path - steady
    drift = 0.95 * lines.smoothed(drift, 3.0) + 0.05 * lines.smoothed(drift, 24.0)
    return np.asarray((steady + drift + [i, j]) * laps / counts)


def _cheapest_ladder(a: Array, b: Array) -> Array:
    """Dynamic time warping: index pairs that advance one side at a time, with the least rungs."""
    along_b = np.ones((len(a), len(b)), bool)
    cost = np.cumsum(np.abs(b - a[0]))
    for i in range(1, len(a)):
        rungs = np.abs(b - a[i])
        total = rungs.cumsum()
        entering = cost + rungs - total
        best = np.minimum.accumulate(entering)
        along_b[i], cost = best < entering, best + total
    i, j, path = len(a) - 1, len(b) - 1, []
    while i or j:
        i, j = (i, j - 1) if along_b[i, j] else (i - 1, j)
        path.append((i, j))
    return np.array(path[::-1], float)


def _on_corners(places: Array, border: Array, at: Array) -> Array:
    """Moves the nearest of `places` onto each corner; of two, the one that juts out more."""
    order = np.argsort(places)
    rising = np.concatenate(
        [places[order[-1:]] - at[-1], places[order], places[order[:1]] + at[-1]]
    )
    ranks = np.rint(np.interp(at[:-1], rising, np.arange(len(rising)))).astype(int) - 1
    before, after = (
        lines.sample(border, at, places[order[(ranks + k) % len(order)]]) for k in (-1, 1)
    )
    by_jut = np.argsort(np.abs(lines.cross(lines.unit(after - before), border - before)))
    moved = places.copy()
    moved[order[ranks[by_jut] % len(order)]] = at[by_jut]
    return moved


def _on_every_corner(places: Array, at: Array) -> Array:
    """Moves a different one of `places` onto each corner, of which there are fewer."""
    count, corners = len(places), np.arange(len(at) - 1)
    first = int(places.argmin())
    rising = np.r_[np.roll(places, -first), places[first] + at[-1]]
    ranks = np.interp(at[:-1], np.r_[rising[-2] - at[-1], rising], np.arange(-1, count + 1))
    # Where they crowd, corners make way to both sides; three laps let them do so round the end.
    slack = np.concatenate([ranks - corners + k * (count - len(corners)) for k in (-1, 0, 1)])
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    slots = np.floor(slack[len(corners) : -len(corners)] + 0.5).astype(int) + corners
    slots = np.r_[slots, slots[0] + count]
    ranks = np.r_[ranks, ranks[0] + count]
    within = (np.arange(count) - first - slots[0]) % count + slots[0]
    laps, rank = np.divmod(np.interp(within, slots, ranks), count)
    moved = np.interp(rank, np.arange(count + 1), rising) + laps * at[-1]
    return np.asarray(moved)
