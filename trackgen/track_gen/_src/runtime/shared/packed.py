"""Batches without their padding, whose points may stay in a file until an env is dealt them."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import Layout
from track_gen._src.core.results.batch import Batch, columns_of
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.copies import lanes_for, row_copy
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job


class Origin(NamedTuple):
    name: str
    path: Path


@dataclass(frozen=True)
class PackedTracks:
    """The valid tracks of one file, on the host. The arrays go by the names of a batch's."""

    courses: Sequence[Origin]
    tracks: Mapping[str, NDArray[Any]]
    lines: Mapping[str, NDArray[Any]]
    """Those of a `RacingLine`, and the `limits` of each. It is empty if the file has none."""
    widths: NDArray[Any]
    """The median and the least of each road."""
    digest: str

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(
            len(self.courses), max(int(self.tracks["count"].max()), 3), wp.get_device("cpu")
        )


@wp.struct
class _Pair:
    ours: wp.array3d[float]
    theirs: wp.array2d[float]


@wp.kernel(enable_backward=False)
def _unpack(
    first: int,
    mask: wp.array[int],
    rows: wp.array[int],
    starts: wp.array[int],
    lanes: int,
    pairs: wp.array[_Pair],
) -> None:
    thread = first + wp.tid()
    e = thread // lanes
    if selected(mask, e):
        start, end = starts[rows[e]], starts[rows[e] + 1]
        for p in range(pairs.shape[0]):
            pair = pairs[p]
            ours, theirs = pair.ours[e], pair.theirs
            for i in range(thread % lanes, ours.shape[0], lanes):
                for k in range(ours.shape[1]):
                    if i < end - start:
                        ours[i, k] = theirs[start + i, k]
                    else:
                        ours[i, k] = wp.nan


class Packed:
    """The arrays of a packed batch, where a device can read them. A CPU does so in place."""

    def __init__(self, host: Mapping[str, NDArray[Any]], device: wp.Device) -> None:
        self.arrays: dict[str, Any] = {
            name: wp.array(
                values.reshape(len(values), -1),
                float if values.dtype.kind == "f" else int,
                device=device,
                copy=not device.is_cpu,
            )
            for name, values in host.items()
        }
        """With a row for each point, or for each course."""
        self.starts: wp.array[int] = wp.array(np.r_[0, host["count"].cumsum()], int, device=device)

    def copies(self, target: Batch, rows: wp.array[int]) -> list[Job]:
        """Masked jobs that give each env `e` the course `rows[e]`, but not its `generation`."""
        layout, points, others = target.layout, [], []
        count, device = layout.num_envs, layout.device
        for name, column in columns_of(type(target)).items():
            ours, theirs = getattr(target, name), self.arrays[name]
            if column.per_point:
                ours = view_of(ours, float, (count, layout.stride, theirs.shape[1]))
                points.append(filled(_Pair, ours=ours, theirs=theirs))
            elif name != "generation":
                others.append((ours, theirs))
        lanes = lanes_for(count, layout.stride, device)
        pairs: Any = wp.array(points, _Pair, device=device)
        pairs.owners = points  # it holds bare pointers
        return [
            loaded_job(_unpack, count * lanes, [None, rows, self.starts, lanes, pairs], device),
            row_copy(others, rows, len(self.starts) - 1),
        ]
