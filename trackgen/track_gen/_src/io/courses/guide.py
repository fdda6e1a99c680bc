"""The guide of a gate course on the host, as `geometry/guide.py` has it in kernels."""

import numpy as np

from track_gen._src.io.lines import Array


def arcs(start: Array, outward: Array, end: Array, inward: Array, t: Array) -> Array:
    """Cubics between points `[..., 3]` with those unit directions, as `[..., len(t), 3]`."""
    chord = end - start
    length = np.linalg.norm(chord, axis=-1, keepdims=True)

    def handle(direction: Array) -> Array:
        along = (direction * chord).sum(-1, keepdims=True) / np.maximum(length, 1e-300)
        return np.asarray(direction * 2 * length / (1 + along.clip(0)))

    leave, arrive = handle(outward), handle(inward)
    terms = start, leave, 3 * chord - 2 * leave - arrive, leave + arrive - 2 * chord
    return np.asarray(t[:, None] ** np.arange(4) @ np.stack(np.broadcast_arrays(*terms), -2))


def by_way_of(
    ends: tuple[Array, Array, Array, Array], via: Array, onward: Array, t: Array
) -> Array:
    """Both arcs of legs whose `ends` are as `arcs` takes them, as `[..., 2 * len(t), 3]`."""
    return np.concatenate([arcs(*ends[:2], via, onward, t), arcs(via, onward, *ends[2:], t)], -2)


def box_gaps(offsets: Array, halves: Array) -> Array:
    """The distances from boxes about the origin to points `[..., 3]` in their axes."""
    beyond = (np.abs(offsets) - halves).clip(0)
    return np.asarray(np.sqrt((beyond * beyond).sum(-1)))


def frame_gaps(local: Array, half: Array, bar: float, flag: Array, height: Array) -> Array:
    """From points `[..., n, 3]` in the axes of `n` gates to each one's frame or pole."""
    x, y, z = np.moveaxis(np.abs(local), -1, 0)
    across = np.maximum(half - np.maximum(y, z), y - half - bar)
    gaps: Array = np.sqrt(sum(way.clip(0) ** 2 for way in (x - bar / 2, across, z - half - bar)))
    if (poles := flag != 0).any():
        top, foot = half[poles] + bar, np.maximum(height, half)[poles]
        middles = np.column_stack([0 * top, flag[poles] * (top - bar / 2), (top - foot) / 2])
        halves = np.column_stack([0 * top + bar, 0 * top + bar, top + foot]) / 2
        gaps[..., poles] = box_gaps(local[..., poles, :] - middles, halves)
    return gaps
