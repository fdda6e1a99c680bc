"""Pictures in black and white, held as the places where the colour changes.

A map has millions of pixels and only thousands of such places, so nothing here visits a pixel.
A place counts the bytes of a PNG's rows, from the top. Each row begins with a zero, for no filter.
"""

import struct
import zlib

import numpy as np
import shapely

from track_gen._src.io.lines import Array

_LONGEST = 258  # bytes that one copy of DEFLATE can repeat
_ADLER = 65521


def outline_of(area: "shapely.Geometry", shape: tuple[int, int]) -> Array:
    """The changes for an area whose coordinates are in pixels, y up. Pixels' centres count."""
    (rows, columns), places = shape, [np.zeros(0, int)]
    for ring in shapely.get_rings(shapely.get_parts(area)):
        corners = shapely.get_coordinates(ring) - 0.5
        start, run = corners[:-1], np.diff(corners, axis=0)
        levels = np.ceil(corners[:, 1]).astype(int)
        first, counts = np.minimum(levels[:-1], levels[1:]), np.abs(np.diff(levels))
        x, y, across, up = (np.repeat(values, counts) for values in (*start.T, *run.T))
        row = np.arange(len(x)) + np.repeat(first - np.cumsum(counts) + counts, counts)
        column = np.ceil(x + across * (row - y) / up).astype(int)
        places.append((rows - 1 - row) * (columns + 1) + 1 + column)
    return np.sort(np.concatenate(places))


def without(white: Array, black: Array) -> Array:
    """The changes of what is in the first area and not in the second."""
    places = np.union1d(white, black)
    in_white, in_black = (np.searchsorted(area, places, "right") % 2 for area in (white, black))
    return places[np.diff(in_white > in_black, prepend=False)]


def png(changes: Array, shape: tuple[int, int]) -> bytes:
    """With a byte for each pixel, as the F1TENTH gym expects. It begins black."""
    rows, columns = shape
    size = rows * (columns + 1)
    pixels = b"\x78\x01" + _deflated(np.diff(changes, prepend=0, append=size))
    chunks = (
        b"IHDR" + struct.pack(">IIB4x", columns, rows, 8),
        b"IDAT" + pixels + _checksum(changes, size),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _checksum(changes: Array, size: int) -> bytes:
    """Adler-32, in which each byte counts once for every byte from it to the end."""
    left = size - changes
    weights = left * (left + 1) // 2 % _ADLER
    once, weighted = (255 * int(each[::2].sum() - each[1::2].sum()) for each in (left, weights))
    return struct.pack(">HH", (size + weighted) % _ADLER, (1 + once) % _ADLER)


def _symbol(number: int) -> str:
    """Its fixed Huffman code (RFC 1951, 3.2.6), as bits in the order in which they are sent."""
    if number < 256:
        return f"{number + 48:08b}" if number < 144 else f"{number + 256:09b}"
    return f"{number - 256:07b}" if number < 280 else f"{number - 88:08b}"


def _copy(length: int) -> str:
    """The bits that repeat the last byte from 3 to `_LONGEST` times."""
    extra = max((length - 3).bit_length() - 3, 0) * (length < _LONGEST)
    number = 285 if length == _LONGEST else 257 + 4 * extra + ((length - 3) >> extra)
    return _symbol(number) + f"{length - 3:08b}"[::-1][:extra] + "00000"


# Runs of 1 to `_LONGEST` black bytes, then of white ones; a longest copy; a block's start and end.
_WORDS = [
    _symbol(value) + (_copy(more) if more > 2 else _symbol(value) * more)
    for value in (0, 255)
    for more in range(_LONGEST)
] + [_copy(_LONGEST), "110", _symbol(256)]
_MORE, _START, _END = range(2 * _LONGEST, len(_WORDS))
_CODES = np.array([int(word[::-1], 2) for word in _WORDS])
_BITS = np.array([len(word) for word in _WORDS])


def _deflated(runs: Array) -> bytes:
    """One block for runs that are black and white in turn."""
    (kept,) = runs.nonzero()
    copies, rest = np.divmod(runs[kept] - 1, _LONGEST)
    words = np.full(len(kept) + copies.sum() + 2, _MORE)
    words[np.cumsum(copies + 1) - copies] = (kept & 1) * _LONGEST + rest
    words[0], words[-1] = _START, _END
    bits = _BITS[words]
    starts = np.cumsum(bits) - bits
    # No word is 32 bits long, so one starts in each 32 bits, and reaches at most into the next.
    firsts = np.flatnonzero(np.diff(starts >> 5, prepend=-1))
    sums = np.add.reduceat(_CODES[words] << (starts & 31), firsts)
    packed = np.append(sums & 0xFFFFFFFF, 0) | np.append(0, sums >> 32)
    return bytes(packed.astype("<u4").data)[: int(bits.sum() + 7) // 8]
