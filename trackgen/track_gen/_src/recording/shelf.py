"""Courses copied to the host, a few envs at a time."""

from typing import Any, Generic, TypeVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.results.batch import Batch, columns_of

B = TypeVar("B", bound=Batch)
Rows = dict[str, NDArray[Any]]
_FEWEST_SLOTS = 3


class Shelf(Generic[B]):
    """Each field is ``[envs]`` or ``[envs, slots, ...]``, with no more slots than are in use."""

    def __init__(self, kind: type[B], rows: Rows | None = None) -> None:
        self.kind = kind
        self._parts = [] if rows is None else [rows]
        self._batch: B | None = None

    def __len__(self) -> int:
        return sum(len(part["count"]) for part in self._parts)

    def add(self, batch: B, envs: NDArray[np.intp] | slice = slice(None)) -> None:
        layout, part = batch.layout, {}
        slots = max(int(batch._arrays()["count"].numpy()[envs].max()), _FEWEST_SLOTS)
        for name, column in columns_of(self.kind).items():
            if (array := getattr(batch, name)) is None:
                continue
            values = array.numpy()
            if column.per_point:
                values = values.reshape(layout.num_envs, -1, *values.shape[1:])[:, :slots]
            part[name] = values[envs].copy()
        self._parts.append(part)
        self._batch = None

    def rows(self) -> Rows:
        if len(self._parts) > 1:
            for name in {"open", "crossings"} & {n for part in self._parts for n in part}:
                for part in self._parts:  # a source without them has level loops
                    part.setdefault(name, np.zeros_like(part["count"]))
            names = self._parts[0]
            self._parts = [{n: _stacked([part[n] for part in self._parts]) for n in names}]
        return self._parts[0]

    def batch(self) -> B:
        """On the CPU. Optional fields that the source lacked are filled in."""
        if self._batch is None:
            rows, arrays = dict(self.rows()), dict[str, Any]()
            if "outer" in rows and "half_width" not in rows:
                rows["half_width"] = (
                    np.linalg.norm((rows["outer"] - rows["inner"])[..., :2], axis=-1) / 2
                )
            rows.setdefault("valid", (rows["count"] > 0).astype(np.int32))
            for name, column in columns_of(self.kind).items():
                if name in rows:
                    values = rows[name]
                elif column.per_point:  # no flags, and no guide
                    values = 0 * rows["half_size" if name == "flag" else "position"]
                else:
                    values = np.full(len(self), column.empty, np.int32)
                flat = values.reshape(-1, *values.shape[2:])
                arrays[name] = wp.array(flat, dtype=column.dtype, device="cpu")
            self._batch = self.kind(**arrays)
        return self._batch


def _stacked(parts: list[NDArray[Any]]) -> NDArray[Any]:
    if parts[0].ndim == 1:
        return np.concatenate(parts)
    shape = sum(map(len, parts)), max(part.shape[1] for part in parts), *parts[0].shape[2:]
    whole, first = np.full(shape, np.nan, np.float32), 0
    for part in parts:
        whole[first : first + len(part), : part.shape[1]] = part
        first += len(part)
    return whole
