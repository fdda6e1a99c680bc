"""Byte-exact snapshots of all the arrays that an object can reach."""

import types
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.runtime.components.context import ComponentContext

Snapshot = dict[str, npt.NDArray[Any]]
_OPAQUE = (type, types.ModuleType, wp.Device, wp.Stream, wp.Kernel, wp.Launch, ComponentContext)


def arrays_in(root: object, name: str) -> dict[str, wp.array[Any]]:
    """Each block of memory once, under the shortest path of attributes that leads to it."""
    found: dict[tuple[int, int], tuple[str, wp.array[Any]]] = {}
    seen: dict[int, object] = {}
    queue: deque[tuple[str, Any]] = deque([(name, root)])
    while queue:
        path, value = queue.popleft()
        if id(value) in seen or isinstance(value, _OPAQUE):
            continue
        seen[id(value)] = value
        if isinstance(value, wp.array):
            if value.size and value.is_contiguous:
                found.setdefault(_extent(value), (path, value))
        elif isinstance(value, Mapping):
            queue += [(f"{path}[{key!r}]", member) for key, member in value.items()]
        elif isinstance(value, list | tuple):
            queue += [(f"{path}[{index}]", member) for index, member in enumerate(value)]
        elif not isinstance(value, types.FunctionType | types.MethodType):
            names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
            queue += [(f"{path}.{key}", getattr(value, key, None)) for key in names]
    return dict(found.values())


def _extent(array: wp.array[Any]) -> tuple[int, int]:
    return array.ptr, array.ptr + array.size * wp.types.type_size_in_bytes(array.dtype)


class Memory:
    """Some arrays, as bytes."""

    def __init__(
        self, arrays: Mapping[str, wp.array[Any]], without: Iterable["Memory"] = ()
    ) -> None:
        taken = [_extent(array) for other in without for array in other.arrays.values()]
        self.arrays: dict[str, wp.array[Any]] = {
            path: array
            for path, array in arrays.items()
            if not any(start <= array.ptr < end for start, end in taken)
        }

    def read(self) -> Snapshot:
        return {path: _bytes(array).numpy().copy() for path, array in self.arrays.items()}

    def write(self, snapshot: Snapshot) -> None:
        for path, array in self.arrays.items():
            _bytes(array).assign(snapshot[path])

    def differing(
        self, a: Snapshot, b: Snapshot, envs: npt.NDArray[np.bool_] | None = None
    ) -> list[str]:
        """The arrays that differ; with `envs`, in those envs' rows of the ones that have rows."""
        if envs is None:
            return [path for path in self.arrays if not np.array_equal(a[path], b[path])]
        return [
            path
            for path, array in self.arrays.items()
            if array.shape[0] % len(envs) == 0
            and (a[path] != b[path]).reshape(len(envs), -1)[envs].any()
        ]


def _bytes(array: wp.array[Any]) -> wp.array[Any]:
    start, end = _extent(array)
    return wp.array(ptr=start, dtype=wp.uint8, shape=end - start, device=array.device)
