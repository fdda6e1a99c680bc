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
