"""Joins the chunks of a batch, leaving out the slots that no env uses: most of them."""

import dataclasses
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import GateSequence, Track

_FEWEST_SLOTS = 3


class Chunks:
    """The parts of one batch, kept on the host until the last is made."""

    def __init__(self) -> None:
        self._columns: dict[str, list[NDArray[Any]]] = {}
        self._per_point: set[str] = set()
        self._stride = 0

    def add(self, chunk: Track | GateSequence) -> None:
        """Copies it, so its generator is free to go on."""
        self._last, layout = chunk, chunk.layout
        slots = min(max(int(chunk.count.numpy().max()), _FEWEST_SLOTS), layout.stride)
        self._stride = max(self._stride, slots)
        for field in dataclasses.fields(chunk):
            values = getattr(chunk, field.name).numpy()
            if len(values) != layout.num_envs:
                self._per_point.add(field.name)
                values = values.reshape(layout.num_envs, -1, *values.shape[1:])[:, :slots]
            self._columns.setdefault(field.name, []).append(values.copy())

    def joined(self) -> Track | GateSequence:
        """One result on the chunks' device, whose stride is the longest env's count."""
        arrays: dict[str, Any] = {}
        while self._columns:
            name, parts = self._columns.popitem()
            values = self._padded(parts) if name in self._per_point else np.concatenate(parts)
            like = getattr(self._last, name)
            arrays[name] = wp.array(values, dtype=like.dtype, device=like.device)
        return type(self._last)(**arrays)

    def _padded(self, parts: list[NDArray[Any]]) -> NDArray[Any]:
        item = parts[0].shape[2:]
        if len(parts) == 1:
            return parts[0].reshape(-1, *item)
        whole, first = np.full((sum(map(len, parts)), self._stride, *item), np.nan, np.float32), 0
        for part in parts:
            whole[first : first + len(part), : part.shape[1]] = part
            first += len(part)
        return whole.reshape(-1, *item)
