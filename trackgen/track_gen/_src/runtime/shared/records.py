"""Results that are a handful of arrays, declared once for Python and for kernels."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

import warp as wp

from track_gen._src.core.results.batch import Column, columns_of
from track_gen._src.core.results.sources import members_of
from track_gen._src.core.structs import filled

R = TypeVar("R", bound="Record")
_MOST_ELEMENTS = 2**31 - 1


@dataclasses.dataclass(eq=False)
class Record:
    """Base of the results that a utility overwrites on each call."""

    def clone(self) -> Self:
        """A copy in new arrays, which later calls leave alone."""
        arrays = {name: getattr(self, name) for name in columns_of(type(self))}
        copies = {name: wp.clone(array) for name, array in arrays.items() if array is not None}
        return dataclasses.replace(self, **copies)


def per_slot(dtype: Any, empty: float = math.nan) -> Any:
    """A field with several elements for each env."""
    return dataclasses.field(metadata={"column": Column(dtype, True, empty)})


def check_size(what: str, elements: int) -> None:
    if elements > _MOST_ELEMENTS:
        raise ValueError(
            f"{what} must give at most {_MOST_ELEMENTS:,} elements over all envs; got {elements:,}"
        )


def allocate(record: type[R], num_envs: int, slots: int, device: wp.Device, **others: Any) -> R:
    """A record of empty values. Its per-slot arrays have `slots` elements for each env."""
    arrays = {
        name: wp.full(num_envs * (slots if c.per_point else 1), c.empty, c.dtype, device)
        for name, c in columns_of(record).items()
    }
    return record(**arrays, **others)


@functools.cache
def _struct_of(record: type) -> Any:
    members = {name: wp.array[column.dtype] for name, column in columns_of(record).items()}  # type: ignore[name-defined]
    namespace = {"__annotations__": members, "__module__": record.__module__}
    return wp.struct(type(f"{record.__name__}Arrays", (), namespace))


def on_device(record: type, source: object, protocol: type | None = None) -> Any:
    """The kernel argument for ``OnDevice[record]``: `source`'s arrays, or those of `protocol`."""
    names = members_of(protocol) if protocol else columns_of(record)
    return filled(_struct_of(record), **{name: getattr(source, name) for name in names})


def no_arrays(record: type) -> Any:
    """The kernel argument for an ``OnDevice[record]`` that is left out: every array is empty."""
    return _struct_of(record)()


if TYPE_CHECKING:
    T = TypeVar("T")
    OnDevice = Annotated[T, "in a kernel"]
else:

    class OnDevice:
        """``OnDevice[MyRecord]`` annotates a kernel argument that holds the record's arrays."""

        def __class_getitem__(cls, record):
            return _struct_of(record)
