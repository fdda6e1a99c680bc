"""The arguments that build an environment again, in a form that pickles."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import warp as wp

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.scene.geoms.geom import Geom


def kept(argument: Any) -> Any:
    """A copy that neither the caller's later changes nor a scene can touch."""
    if isinstance(argument, Geom):
        return copy.copy(argument)
    if isinstance(argument, Mapping):
        return {k: _names(v) if k == "geoms" else kept(v) for k, v in argument.items()}
    if isinstance(argument, list | tuple):
        return [kept(member) for member in argument]
    return copy.copy(argument)


def _names(geoms: Any) -> Any:
    if isinstance(geoms, Iterable) and not isinstance(geoms, str | Mapping):
        return [_names(geom) for geom in geoms]
    return geoms.name if isinstance(geoms, Geom) else copy.copy(geoms)


class HostBatch:
    """A pool as it was read, because its files may have changed or be on another machine."""

    def __init__(self, batch: Track | GateSequence) -> None:
        self._kind, self._arrays, self._others = type(batch), {}, {}
        fields = {field.name for field in dataclasses.fields(batch)} | {"obstacles"}
        for name, value in vars(batch).items():
            if isinstance(value, wp.array):
                self._arrays[name] = value.numpy().copy()
            elif name in fields:
                self._others[name] = value

    def batch(self) -> Track | GateSequence:
        batch, columns = self._kind.__new__(self._kind), columns_of(self._kind)
        for name, values in self._arrays.items():
            dtype = columns[name].dtype if name in columns else float
            setattr(batch, name, wp.array(values, dtype=dtype, device="cpu"))
        vars(batch).update(self._others)
        return batch
