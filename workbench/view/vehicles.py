"""A racing car and a quadrotor, each built to fill the box from -1 to 1 in plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.palette import Colour
from workbench.view.mesh import Shape, polygons
from workbench.view.solids import LIGHT, revolved

_LIVERY = None  # in place of a colour: the body's own
_SHADOW = (0.09, 0.1, 0.12)


@dataclass(frozen=True)
class _Part:
    """With a `spin`, it turns about the upright through its `pivot`, by so many times the angle."""

    quads: Floats
    colour: Colour | None
    pivot: tuple[float, float, float] = (0, 0, 0)
    spin: float = 0.0


class Model:
    def __init__(self, parts: Sequence[_Part]) -> None:
        def each(values: ArrayLike) -> Floats:
            return floats(values).repeat([len(part.quads) for part in parts], 0)

        self._quads = floats(np.concatenate([part.quads for part in parts]))
        self._colours = each([part.colour or (0, 0, 0) for part in parts])
        self._is_livery = each([[part.colour is _LIVERY] for part in parts])
        self._pivots = each([part.pivot for part in parts])[:, None]
        self._spins = each([part.spin for part in parts])

    def posed(
        self, origins: Floats, axes: Floats, sizes: Floats, liveries: Floats, angles: Floats
    ) -> Shape:
        """One for each row. `sizes` are half extents; `angles` steer wheels or spin rotors."""
        points, pivots = (each * sizes[:, None, None] for each in (self._quads, self._pivots))
        turns = np.exp(1j * np.nan_to_num(angles, posinf=0, neginf=0)[:, None] * self._spins)
        plan = (points[..., 0] + 1j * points[..., 1]) * turns[..., None]
        points[..., 0], points[..., 1] = plan.real, plan.imag
        points = (points + pivots) @ axes[:, None]
        diagonals = points[:, :, 2:] - points[:, :, :2]
        normals = unit(np.cross(diagonals[:, :, 0], diagonals[:, :, 1]))
        light = 0.55 + 0.5 * np.abs(normals @ LIGHT)[..., None]
        colours = light * (self._colours + self._is_livery * liveries[:, None])
        return polygons(points + origins[:, None, None], np.minimum(colours, 1)[:, :, None])


def _lofted(*sections: tuple[float, float, float, float], y: float = 0, bevel: float = 0) -> Floats:
    """A closed hull through sections of x, half-width, bottom and top."""
    x, half, bottom, top = floats(sections).T[..., None]
    across = floats([-1, -1, bevel - 1, 1 - bevel, 1, 1] if bevel else [-1, -1, 1, 1])
    up = floats([0, 0.65, 1, 1, 0.65, 0] if bevel else [0, 1, 1, 0])
    rings = np.stack(np.broadcast_arrays(x, y + half * across, bottom + (top - bottom) * up), -1)
    turned = np.roll(rings, -1, 1)
    sides = np.stack([rings[:-1], turned[:-1], turned[1:], rings[1:]], 2).reshape(-1, 4, 3)
    caps = rings[[0, -1]][:, [[0, 1, 4, 5], [1, 2, 3, 4]] if bevel else [[0, 1, 2, 3]]]
    return np.concatenate([sides, caps.reshape(-1, 4, 3)])


def _sheet(back: float, front: float, half: float, z: float, y: float = 0) -> Floats:
    corners = (back, y - half), (front, y - half), (front, y + half), (back, y + half)
    return floats([[(*corner, z) for corner in corners]])


def _both_sides(quads: Floats) -> Floats:
    return np.concatenate([quads, quads * floats([1, -1, 1])])


@cache
def car(*, fine: bool) -> Model:
    """It stands on z = 0, and is 2 high. Its box is about 4 by 2 by 1."""
    wheels = [(x, y, 0.66) for x in (0.56, -0.66) for y in (0.81, -0.81)]
    if not fine:
        hull = _lofted((-0.85, 0.4, 0.2, 1.0), (-0.1, 0.62, 0.2, 1.3), (1, 0.12, 0.2, 0.5))
        tyres = [_sheet(x - 0.18, x + 0.18, 0.19, 1.1, y) for x, y, _ in wheels]
        wings = [_sheet(0.82, 1, 0.9, 0.3), _sheet(-1, -0.8, 0.62, 1.7)]
        painted = _Part(np.concatenate([hull, *wings]), _LIVERY)
        return Model([painted, _Part(np.concatenate(tyres), palette.TYRE)])
    tub = _lofted(
        (-0.9, 0.08, 0.45, 0.75),
        (-0.55, 0.24, 0.2, 1.0),
        (-0.1, 0.33, 0.2, 1.12),
        (0.25, 0.27, 0.2, 1.08),
        (0.62, 0.17, 0.38, 0.9),
        (0.98, 0.07, 0.3, 0.45),
        bevel=0.45,
    )
    pod = _lofted(
        (-0.5, 0.08, 0.2, 0.45), (-0.2, 0.24, 0.2, 0.8), (0.16, 0.22, 0.25, 0.85), y=0.42, bevel=0.4
    )
    air_box = _lofted(
        (-0.75, 0.02, 0.8, 0.95), (-0.2, 0.14, 1, 1.85), (-0.12, 0.12, 1, 1.8), bevel=0.5
    )
    helmet = revolved([(1, 0), (0.85, 0.55), (0.45, 0.9), (0, 1)], 8) * (0.065, 0.13, 0.42)
    plates = [
        _lofted((-1, 0.015, 1.0, 2), (-0.76, 0.015, 0.9, 1.85), y=0.58),
        _lofted((0.78, 0.015, 0.12, 0.6), (1, 0.015, 0.12, 0.35), y=0.93),
    ]
    wings = [
        _lofted((-0.99, 0.57, 1.7, 1.9), (-0.76, 0.57, 1.74, 1.82)),
        _lofted((0.8, 0.92, 0.34, 0.4), (0.99, 0.92, 0.14, 0.2)),
    ]
    struts = [_sheet(x - 0.02, x + 0.02, 0.7, 0.7) for x in (0.6, 0.5, -0.62, -0.72)]
    carbon = [
        _sheet(-0.8, 0.3, 0.6, 0.18),
        _lofted((-0.9, 0.03, 0.6, 1.7), (-0.82, 0.03, 0.6, 1.6)),
    ]
    shadow = [_sheet(x, x + 0.3, 0.8, 0.02) for x in np.arange(-0.92, 0.8, 0.3).tolist()]
    cockpit = _sheet(-0.11, 0.17, 0.15, 1.14)
    parts = [
        _Part(np.concatenate(shadow), _SHADOW),
        _Part(np.concatenate([tub, _both_sides(pod), air_box, *map(_both_sides, plates)]), _LIVERY),
        _Part(np.concatenate(wings), palette.PAINT),
        _Part(np.concatenate([*struts, *carbon, cockpit]), palette.CARBON),
        _Part(helmet + floats([0, 0, 1.12]), palette.ACCENT),
    ]
    tyre = [(0.58, -0.9), (0.85, -1), (1, -0.7), (1, 0.7), (0.85, 1), (0.58, 0.9)]
    for pivot in wheels:
        rim = [(0, 0.8 * np.sign(pivot[1])), (0.58, 0.9 * np.sign(pivot[1]))]
        for profile, colour in ((tyre, palette.TYRE), (rim, palette.MUTED)):
            quads = revolved(profile, 12)[..., [0, 2, 1]] * floats([0.165, 0.19, 0.66])
            parts.append(_Part(quads, colour, pivot, spin=float(pivot[0] > 0)))
    return Model(parts)


@cache
def drone(*, fine: bool) -> Model:
    """About its centre. Its box is nearly five times as wide as it is high."""
    hull = _lofted(
        (-0.4, 0.1, -0.3, 0.3),
        (-0.2, 0.19, -0.6, 0.8),
        (0.18, 0.19, -0.6, 1),
        (0.42, 0.1, -0.3, 0.4),
        bevel=0.4 * fine,
    )
    parts = [_Part(hull, _LIVERY)]
    for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1)):
        hub, colour = (0.56 * x, 0.56 * y, 0.45), palette.PAINT if x > 0 else _LIVERY
        guard = [(0.39, 0), (0.44, 0), (0.44, -0.3)] if fine else [(0.2, 0), (0.44, 0)]
        parts.append(_Part(revolved(guard, 16 if fine else 6), colour, hub))
        if fine:
            arm = _lofted((0.1, 0.055, -0.25, 0), (1.2, 0.03, -0.15, 0.1))
            arm = arm @ floats([(x, y, 0), (-y, x, 0), (0, 0, 2**0.5)]) / 2**0.5
            motor = revolved([(0.075, -0.6), (0.075, 0), (0, 0.15)], 8)
            blade = floats([[(0, 0, 0.1), (0.2, -0.05, 0.1), (0.37, 0, 0.1), (0.24, 0.06, 0.1)]])
            blades = np.concatenate([blade, blade * floats([-1, -1, 1])])
            parts += [_Part(arm, palette.LINE), _Part(motor, palette.MUTED, hub)]
            parts.append(_Part(blades, palette.EDGE_LINE, hub, spin=x * y))
    if fine:
        lens = _lofted((0.36, 0.06, -0.1, 0.5), (0.5, 0.05, 0, 0.5))
        parts += [_Part(lens, palette.ACCENT), _Part(_sheet(-0.2, 0.1, 0.08, 1), palette.CARBON)]
    return Model(parts)
