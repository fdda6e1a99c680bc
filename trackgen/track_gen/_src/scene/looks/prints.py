"""The pictures on a course's parts, drawn in NumPy.

A print says where paint goes and not which, so that colours stay data. Its four channels are the
shares of a second and a third paint over the first, black ink, and grain about a half.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from track_gen._src.scene.models.textures import Pixels

INK = 0.975
"""The share of the light that full ink takes."""

# The road's prints are in the order of their kerbs: none, at v = 0, at v = 1, and at both.
ROAD, START = 0, 4
BARRIER, GRASS, FLOOR, CLOUDS, HAZARD, FLAG = range(5, 11)
LEFT_CONE, RIGHT_CONE, START_CONE, GATE_RIM, GATE_BACK, GATE_FRONT = range(11, 17)
FEWEST_SQUARES, MOST_SQUARES = 6, 32
"""Along a gate's side. There is a front for each number, so that any frame's squares are square."""
PRINTS = GATE_FRONT + MOST_SQUARES - FEWEST_SQUARES + 1

ROAD_TILE, BARRIER_TILE, GRASS_TILE = 2.0, 8.0, 4.0
"""Where a print repeats: after so many road widths, wall heights, and road widths."""
FLOOR_SQUARES = 4
START_LINE = 1 / 32
"""Half its length, in tiles."""


def is_tiled(number: int) -> bool:
    """Whether a print repeats along v too. All repeat along u."""
    return number in (GRASS, FLOOR, CLOUDS)


@functools.cache
def print_of(number: int) -> Pixels:
    """`[height, width, 4]`, with sides that are powers of two."""
    if number <= START:
        return _road(number)
    if number >= GATE_FRONT:
        return _gate_front(number - GATE_FRONT + FEWEST_SQUARES)
    return _OTHERS[number]()


def _grid(height: int, width: int) -> tuple[Any, Any]:
    """u and v at the texels' centres."""
    return (np.arange(width) + 0.5)[None] / width, (np.arange(height) + 0.5)[:, None] / height


@functools.cache
def _noise(height: int, width: int, slope: float, longest: float = 1, stretch: float = 1) -> Any:
    """Seamless, with a deviation of 1. Waves longer than `1 / longest` of the width are damped."""
    along, across = np.fft.rfftfreq(width) * stretch, np.fft.fftfreq(height)[:, None]
    frequency = np.hypot(along, across) * width
    gain = frequency / (frequency + longest) ** (slope + 1)
    # RandomState, because NumPy never changes its numbers.
    white = np.random.RandomState(int(height + 100 * slope + stretch)).randn(height, width)
    noise = np.fft.irfft2(np.fft.rfft2(white) * gain, (height, width))
    return (noise / noise.std()).astype(np.float32)


def _inside(depth: Any, texels: float) -> Any:
    """The share of each texel that is covered, from how deep its centre lies within a shape."""
    return np.clip(0.5 + depth * texels, 0, 1)


def _stripes(phase: Any, texels: float) -> Any:
    """The first half of each period, which is `texels` long."""
    return _inside(0.25 - abs((phase + 0.25) % 1 - 0.5), texels)


def _packed(grain: Any, second: Any = 0.0, third: Any = 0.0, ink: Any = 0.0) -> Pixels:
    channels = np.stack(np.broadcast_arrays(second, third, ink, 0.5 + 0.5 * grain), -1)
    pixels: Pixels = (255 * channels.clip(0, 1) + 0.5).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def _road(kind: int) -> Pixels:
    u, v = _grid(256, 512)
    edge = np.minimum(v, 1 - v)
    worn = np.exp(-(((edge - 0.34) / 0.11) ** 2)) * (0.2 + 0.06 * _noise(256, 512, 0.6, 6, 30))
    grain = 0.11 * _noise(256, 512, 0.2) + 0.045 * _noise(256, 512, 1.5, 8, 2) + 0.06 - worn
    kerb = _inside(0.086 - edge, 256) * np.where(v < 0.5, kind & 1, kind >> 1 & 1)
    red, ink = _stripes(6 * u, 512 / 6), 0.0
    line = _inside(0.014 - abs(edge - 0.034), 256) * (1 - kerb) + kerb * (1 - red)
    if kind == START:
        band = (np.minimum(u, 1 - u) < START_LINE) & (edge > 0.047)
        pale = (np.floor(64 * u) + np.floor(32 * v)) % 2
        line, ink = np.where(band, pale, line), 0.7 * band * (1 - pale)
    return _packed(grain * (1 - 0.55 * np.maximum(line, kerb)), line, kerb * red, ink)


def _barrier() -> Pixels:
    """Four blocks, two of them painted, and the same from either direction. v = 0 is the top."""
    u, v = _grid(64, 512)
    painted = _stripes(2 * u, 256) * _inside(0.27 - abs(v - 0.48), 64)
    trim = _inside(0.035 - abs(v - 0.48), 64) * (1 - _stripes(2 * u, 256))
    joint = _inside(0.006 - abs((4 * u + 0.5) % 1 - 0.5), 128)
    foot = 0.4 * np.clip((v - 0.82) / 0.18, 0, 1) ** 2
    grain = 0.035 * _noise(64, 512, 0.4) + 0.03 * _noise(64, 512, 1.3, 8, 0.3) - foot
    return _packed(grain, np.maximum(painted, trim), ink=0.6 * joint)


def _grass() -> Pixels:
    u, _ = _grid(512, 512)
    mown = 0.2 * (_stripes(2 * u + 0.003 * _noise(512, 512, 1.0, 20), 40) - 0.5)
    return _packed(mown + 0.17 * _noise(512, 512, 0.3) + 0.05 * _noise(512, 512, 1.6, 8))


def _floor() -> Pixels:
    u, v = (FLOOR_SQUARES * x for x in _grid(512, 512))
    shades = np.random.RandomState(1).uniform(-0.05, 0.05, (FLOOR_SQUARES, FLOOR_SQUARES))
    squares = shades[v.astype(int), u.astype(int)] + 0.12 * ((u // 1 + v // 1) % 2 - 0.5)
    joint = _inside(np.maximum(abs(u % 1 - 0.5), abs(v % 1 - 0.5)) - 0.494, 128)
    return _packed(squares - 0.5 * joint + 0.04 * _noise(512, 512, 0.9, 10))


def _clouds() -> Pixels:
    return _packed(0.3 * _noise(256, 256, 2.0, 3))


def _hazard() -> Pixels:
    """A band of diagonal stripes. u is in heights of the box."""
    u, v = _grid(128, 128)
    stripes = _stripes(3 * (u + v), 30) * _inside(0.3 - abs(v - 0.5), 128)
    return _packed(0.05 * _noise(128, 128, 0.9, 4), ink=stripes)


def _flag() -> Pixels:
    _, v = _grid(128, 8)
    return _packed(0.04 * _noise(128, 8, 0.9), ink=_stripes(4 * v + 0.5, 32) * (v > 0.1))


def _cone(kind: int) -> Pixels:
    """Formula Student's: a white band on the left, a black one on the right, two at the start."""
    _, v = _grid(128, 8)
    off = abs(abs(v - 0.48) - 0.14) + 0.055 if kind == START_CONE else abs(v - 0.5)
    band, grain = _inside(0.125 - off, 128), 0.03 * _noise(128, 8, 0.9)[:, :1] + np.zeros(8)
    grain = grain - 0.35 * _inside(v - 0.94, 128)
    return _packed(grain, ink=band) if kind == RIGHT_CONE else _packed(grain, band)


def _cloth() -> Any:
    return 0.04 * _noise(32, 256, 0.7, 8)


def _gate_front(squares: int) -> Pixels:
    """A side, from corner to corner, with v = 0 at the opening. The corners are chequered."""
    u, v = _grid(32, 256)
    along = np.minimum(u, 1 - u) * squares
    corner = _inside((2 if squares < 13 else 4 if squares < 24 else 6) - along, 256 / squares)
    first = _stripes(along / 2, 512 / squares)
    pale = np.where(v > 0.5, first, 1 - first)
    # An arrow in the middle points at the opening.
    aside = (squares / 2 - along) / 2
    arrow = _inside(np.minimum(v - 0.2 - 0.8 * aside, 0.8 - v), 20) * (squares > 7)
    return _packed(_cloth(), np.maximum(corner * pale, arrow), ink=corner * (1 - pale))


def _gate_back() -> Pixels:
    """Plain, with a white bracket at each corner of the opening."""
    u, v = _grid(32, 256)
    return _packed(_cloth(), _inside(0.33 - np.minimum(u, 1 - u), 256) * _inside(0.3 - v, 32))


_OTHERS: dict[int, Callable[[], Pixels]] = {
    BARRIER: _barrier,
    GRASS: _grass,
    FLOOR: _floor,
    CLOUDS: _clouds,
    HAZARD: _hazard,
    FLAG: _flag,
    GATE_RIM: lambda: _packed(_cloth()),
    GATE_BACK: _gate_back,
    **{kind: functools.partial(_cone, kind) for kind in (LEFT_CONE, RIGHT_CONE, START_CONE)},
}
