"""Formula Student's skidpad: a lane in, two laps to the right, two to the left, and a lane out.

Its cones are known by their places alone, as files differ in their colours and their order.
"""

from typing import NamedTuple

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.records import FileCones, Road
from track_gen._src.io.lines import Array

_INNER, _OUTER, _CENTRE = 7.625, 10.625, 9.125  # of the rules, as a first guess at any size
_STRAY = 0.15  # widths by which a cone may miss its line
_FEWEST_INNER, _MOST_CONES = 8, 1000
_POINTS_PER_WIDTH = 6


class _Rings(NamedTuple):
    """Places are complex numbers."""

    centres: Array
    inner: float
    outer: float

    @property
    def width(self) -> float:
        return self.outer - self.inner

    def nearest(self, cones: Array) -> tuple[Array, Array, Array]:
        """For each cone: its circle's centre, whether that is an outer circle, and the miss."""
        radii = np.abs(cones[:, None, None] - self.centres[:, None])
        misses = (radii - [self.inner, self.outer]).reshape(-1, 4)
        # Where the two meet, the inner circle of one touches the outer circle of the other.
        circle = (np.abs(misses) + np.tile([0, 0.02 * self.width], 2)).argmin(1)
        return circle // 2, circle % 2 == 1, misses[np.arange(len(cones)), circle]


def skidpad_of(own: FileCones) -> Road | None:
    """The road, if these cones are a skidpad."""
    blue, yellow, start = (np.asarray(p) @ [1, 1j, 0] for p in (own.blue, own.yellow, own.start))
    cones = np.r_[blue, yellow]
    if not 4 * _FEWEST_INNER <= len(cones) <= _MOST_CONES or not (rings := _fitted(cones)):
        return None
    middle, width = rings.centres.mean(), rings.width
    centre, is_outer, miss = rings.nearest(cones)
    is_on = np.abs(miss) < _STRAY * width
    leftward = (rings.centres[1] - middle) / abs(rings.centres[1] - middle)
    is_in_lane = np.abs(((cones - middle) / leftward).real) < (0.5 + _STRAY) * width
    inner_counts = np.bincount(centre[is_on & ~is_outer], minlength=2)
    touch = abs(abs(rings.centres[1] - rings.centres[0]) - rings.inner - rings.outer)
    if (is_on | is_in_lane).mean() < 0.9 or inner_counts.min() < _FEWEST_INNER or touch > width / 4:
        return None

    # The car's own start tells the way in. Without one, the left circle is the one blue inside.
    at = (start - middle) / (leftward * -1j)
    has_start = abs(at.imag) < width / 2 and width < abs(at.real) < 4 * rings.outer
    votes = np.where(np.arange(len(cones)) < len(blue), 1, -1) * (2 * centre - 1)
    is_turned = at.real > 0 if has_start else votes[is_on & ~is_outer].sum() < 0
    heading = leftward * (1j if is_turned else -1j)

    others = np.vstack([own.orange, own.small_orange]) @ [1, 1j, 0]
    local = (np.r_[cones[~is_on], others, [start] * int(has_start)] - middle) / heading
    lane = local.real[np.abs(local.imag) < (0.5 + 2 * _STRAY) * width]
    least = np.sqrt(rings.outer**2 - rings.inner**2)  # from the middle to where the lane is clear
    entry, exit = -lane.min(initial=-least), lane.max(initial=least)
    radius = abs(rings.centres[1] - middle)
    line, way = _route(radius, entry, exit, width / _POINTS_PER_WIDTH)
    height = np.full(len(line), np.median(np.r_[own.blue[:, 2], own.yellow[:, 2]]))
    center, left, right = (
        np.column_stack([(placed := middle + heading * points).real, placed.imag, height])
        for points in (line, line + 0.5j * width * way, line - 0.5j * width * way)
    )
    note = (
        f"read it as a skidpad with circles of {2 * rings.inner:.2f} m inner diameter: "
        f"{entry:.1f} m in, twice round the right one, twice round the left, and {exit:.1f} m out"
    )
    return Road(
        center=center,
        left=left,
        right=right,
        half_width=np.full(len(line), width / 2),
        closed=False,
        cones=(_as_passed(own.blue, left), _as_passed(own.yellow, right)),
        notes=(note,),
        _file_cones=own._replace(start=own.start if has_start else None),
    )


def _fitted(cones: Array) -> _Rings | None:
    """Two pairs of circles, from the proportions of the rules by least squares."""
    offsets = cones - cones.mean()
    axis = np.exp(0.5j * np.angle((offsets**2).sum()))
    along = (offsets / axis).real
    size, middle = np.ptp(along) / 2 / (_CENTRE + _OUTER), (along.max() + along.min()) / 2
    centres = cones.mean() + axis * (middle + size * _CENTRE * np.array([-1, 1]))
    rings = _Rings(centres, size * _INNER, size * _OUTER)
    for slack in 0.5, 0.5, 0.4, 0.3, 0.2, _STRAY, _STRAY:
        if not rings.inner > rings.width / 2 > 0:
            return None
        centre, is_outer, miss = rings.nearest(cones)
        outward = np.exp(1j * np.angle(cones - rings.centres[centre]))
        moves = outward[:, None] * (centre[:, None] == [0, 1])
        effects = np.column_stack([moves.real, moves.imag, ~is_outer, is_outer])
        near = np.abs(miss) < slack * rings.width
        step = np.linalg.lstsq(effects[near], miss[near], rcond=None)[0]
        centres = rings.centres + step[:2] + 1j * step[2:4]
        rings = _Rings(centres, rings.inner + step[4], rings.outer + step[5])
    return rings if rings.inner > rings.width / 2 > 0 else None


def _route(radius: float, entry: float, exit: float, step: float) -> tuple[Array, Array]:
    """The centerline and its direction, through the origin along +x."""
    count = int(np.ceil(2 * np.pi * radius / step))
    turning = np.tile(np.exp(2j * np.pi * np.arange(count) / count), 2)
    to_left = 1j * radius * (1 - turning)
    before = np.linspace(-entry, 0, int(np.ceil(entry / step)), endpoint=False)
    after = np.linspace(0, exit, int(np.ceil(exit / step)) + 1)
    line = np.r_[before, to_left.conj(), to_left, after]
    return line, np.r_[np.ones(len(before)), turning.conj(), turning, np.ones(len(after))]


def _as_passed(cones: Array, border: Array) -> Array:
    """In the order in which `border` first comes by them."""
    gaps = lines.norm(cones[:, None] - border)
    return np.asarray(cones[np.argsort((gaps <= gaps.min(1, keepdims=True) + 1e-6).argmax(1))])
