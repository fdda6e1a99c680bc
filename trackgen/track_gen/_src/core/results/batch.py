"""The behaviour that all batches share: shape, copies, slices and checks."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import warp as wp

from track_gen._src.core.checks import check_array, check_count, check_room, get_device
from track_gen._src.core.results.reasons import Reason


@dataclass(frozen=True)
class Layout:
    """The shape of a batch: point `i` of env `e` is element `e * stride + i`."""

    num_envs: int
    stride: int
    """The slots that each env has for its points or gates."""
    device: wp.Device
    closed: bool = True
    """Whether the last point of a line joins its first."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "num_envs", check_count("num_envs", self.num_envs))
        object.__setattr__(self, "stride", check_count("stride", self.stride))
        object.__setattr__(self, "device", get_device(self.device))


class Column(NamedTuple):
    dtype: Any
    per_point: bool
    empty: float


def per_point(dtype: Any, empty: float = math.nan, **options: Any) -> Any:
    return dataclasses.field(metadata={"column": Column(dtype, True, empty)}, **options)


def per_env(dtype: Any, empty: float = 0, **options: Any) -> Any:
    return dataclasses.field(metadata={"column": Column(dtype, False, empty)}, **options)


def columns_of(batch: type[Any]) -> Mapping[str, Column]:
    fields = dataclasses.fields(batch)
    return {f.name: f.metadata["column"] for f in fields if "column" in f.metadata}


@dataclass(eq=False)
class Batch:
    """Base of the result classes. Optional arrays may be None on a hand-built batch."""

    fail_bits: ClassVar[Mapping[str, int]] = {}
    """The position in `fail_mask` of each reason's bit."""
    _reasons: ClassVar[tuple[Reason, ...]] = ()

    @classmethod
    def reasons(cls, fail_mask: int) -> tuple[Reason, ...]:
        """The reasons in one env's `fail_mask`, root cause first: `fail_index` is its place."""
        return tuple(reason for reason in cls._reasons if int(fail_mask) >> reason.bit & 1)

    @classmethod
    def alloc(cls, layout: Layout) -> Self:
        """A batch of this shape in which every env is empty and invalid."""
        columns, what = (
            columns_of(cls).values(),
            f"num_envs={layout.num_envs} with stride={layout.stride}",
        )
        size = sum(_size(c, layout) * wp.types.type_size_in_bytes(c.dtype) for c in columns)
        check_room(what, layout.num_envs * layout.stride, size, layout.device)
        arrays = {
            name: wp.full(_size(column, layout), column.empty, column.dtype, layout.device)
            for name, column in columns_of(cls).items()
        }
        return cls(**arrays)

    @property
    def layout(self) -> Layout:
        """The shape and device, read off the arrays."""
        arrays, columns = self._arrays(), columns_of(type(self))
        points = next(arrays[name] for name in arrays if columns[name].per_point)
        num_envs = arrays["count"].shape[0]
        return Layout(num_envs, points.shape[0] // max(num_envs, 1), points.device)

    def clone(self) -> Self:
        """A copy that the next generation does not overwrite."""
        return dataclasses.replace(self, **{n: wp.clone(a) for n, a in self._arrays().items()})

    def copy_from(self, src: Self) -> None:
        """Overwrite this batch's arrays with those of one that has the same shape."""
        if not isinstance(src, type(self)):
            raise TypeError(f"src must be a {type(self).__name__}; got {type(src).__name__}")
        ours, theirs = self.layout, src.layout
        if (ours.num_envs, ours.stride) != (theirs.num_envs, theirs.stride):
            raise ValueError(f"src must have the shape of {ours}; got {theirs}")
        arrays, sources = self._arrays(), src._arrays()
        if missing := arrays.keys() - sources.keys():
            raise ValueError(f"src has no {', '.join(sorted(missing))} to copy")
        for name, array in arrays.items():
            wp.copy(array, sources[name])

    def view(self, e0: int, e1: int) -> Self:
        """Envs `e0` up to but not including `e1`, sharing this batch's memory."""
        layout, columns = self.layout, columns_of(type(self))
        e0, e1 = check_count("e0", e0, 0), check_count("e1", e1, 0)
        if not 0 <= e0 < e1 <= layout.num_envs:
            raise ValueError(f"view needs 0 <= e0 < e1 <= {layout.num_envs}; got {e0} and {e1}")
        slices = {}
        for name, array in self._arrays().items():
            step = layout.stride if columns[name].per_point else 1
            slices[name] = array[e0 * step : e1 * step]
        return dataclasses.replace(self, **slices)

    def validate(self) -> None:
        """Raise ValueError unless every array has the right size, type and device."""
        owner, columns = type(self).__name__, columns_of(type(self))
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.name in columns and not isinstance(value, wp.array):
                if value is not None or field.default is not None:
                    raise ValueError(f"{owner}.{field.name} must be a wp.array; got {value!r:.60}")
        layout = self.layout
        for name, array in self._arrays().items():
            column = columns[name]
            check_array(
                f"{owner}.{name}", array, column.dtype, _size(column, layout), layout.device
            )

    def _arrays(self) -> dict[str, wp.array[Any]]:
        arrays = {name: getattr(self, name) for name in columns_of(type(self))}
        return {name: array for name, array in arrays.items() if array is not None}


def _size(column: Column, layout: Layout) -> int:
    return layout.num_envs * (layout.stride if column.per_point else 1)
