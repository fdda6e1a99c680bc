"""Batches without their padding, whose points may stay in a file until an env is dealt them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext, NotCapturableError
from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import Layout
from track_gen._src.core.results.batch import Batch, columns_of
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.copies import lanes_for, row_copy
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked

MOST_BYTES_HELD = 64 << 20
"""A CPU leaves the points of a larger file on disk."""
_PIECE = 1 << 18  # points
Step = Callable[[LaunchContext, "wp.array[int] | None"], None]
"""Work on the envs of a mask."""


class FileRows(NamedTuple):
    """An array of float32 in a file, with a row for each point."""

    points: int
    columns: int
    read: Callable[[Sequence[tuple[int, int]]], list[NDArray[Any]]]
    """Gives the rows from each start to its end, or raises if the file has changed."""

    @property
    def nbytes(self) -> int:
        return 4 * self.points * self.columns


class Origin(NamedTuple):
    name: str
    path: Path


@dataclass(frozen=True)
class PackedTracks:
    """The valid tracks of one file, on the host. The arrays go by the names of a batch's."""

    courses: Sequence[Origin]
    tracks: Mapping[str, Any]
    """`FileRows` for what each point has, and NumPy arrays for what each course has."""
    lines: Mapping[str, Any]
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


def _loaded(rows: FileRows, device: wp.Device) -> Any:
    array: Any = wp.empty((rows.points, rows.columns), float, device)
    for start in range(0, rows.points, _PIECE):
        end = min(start + _PIECE, rows.points)
        array[start:end].assign(rows.read([(start, end)])[0])
    return array


class Packed:
    """The arrays of a packed batch. Its points stay in the file, unless they are `held`."""

    def __init__(self, host: Mapping[str, Any], device: wp.Device, held: bool) -> None:
        self._on_disk = {n: rows for n, rows in host.items() if isinstance(rows, FileRows)}
        self.arrays: dict[str, Any] = {
            name: wp.array(
                values.reshape(len(values), -1),
                float if values.dtype.kind == "f" else int,
                device=device,
            )
            for name, values in host.items()
            if name not in self._on_disk
        }
        """With a row for each point, or for each course."""
        if held:
            self.arrays |= {name: _loaded(rows, device) for name, rows in self._on_disk.items()}
            self._on_disk = {}
        self._starts: wp.array[int] = wp.array(np.r_[0, host["count"].cumsum()], int, device=device)

    def copies(self, target: Batch, rows: wp.array[int]) -> list[Step]:
        """Give each env `e` the course `rows[e]`, but not its `generation`."""
        columns = columns_of(type(target))
        points = {n: getattr(target, n) for n, column in columns.items() if column.per_point}
        names = [name for name in columns if name not in (*points, "generation")]
        others = [(getattr(target, name), self.arrays[name]) for name in names]
        job = row_copy(others, rows, len(self._starts) - 1)
        return [self.copy_of_points(points, rows), step_of(job)]

    def copy_of_points(self, targets: Mapping[str, Any], rows: wp.array[int]) -> Step:
        """Give each env `e` the points of the course `rows[e]`, and pad them with NaN."""
        count, device = len(rows), rows.device
        views = {
            name: view_of(ours, float, (count, len(ours) // count, ours.strides[0] // 4))
            for name, ours in targets.items()
        }
        if self._on_disk:
            return functools.partial(self._read, views, rows)
        points = [filled(_Pair, ours=ours, theirs=self.arrays[n]) for n, ours in views.items()]
        lanes = lanes_for(count, points[0].ours.shape[1], device)
        pairs: Any = wp.array(points, _Pair, device=device)
        pairs.owners = points  # it holds bare pointers
        args = [None, rows, self._starts, lanes, pairs]
        return step_of(loaded_job(_unpack, count * lanes, args, device))

    def _read(
        self,
        views: Mapping[str, Any],
        rows: wp.array[int],
        ctx: LaunchContext,
        mask: wp.array[int] | None,
    ) -> None:
        """The file is not mapped, as writing over it would then kill the process."""
        if ctx.capturing:
            raise NotCapturableError(
                f"a CPU graph cannot hold a reset that reads a file of over "
                f"{MOST_BYTES_HELD >> 20} MiB: reset outside the graph, or give the environment "
                "io.load_tracks(file)"
            )
        envs = np.arange(len(rows)) if mask is None else mask.numpy().nonzero()[0]
        if not len(envs):
            return
        starts, dealt = self._starts.numpy(), rows.numpy()[envs]
        spans = list(zip(starts[dealt].tolist(), starts[dealt + 1].tolist(), strict=True))
        for name, view in views.items():
            ours = view.numpy()
            for e, points in zip(envs.tolist(), self._on_disk[name].read(spans), strict=True):
                ours[e, : len(points)] = points
                ours[e, len(points) :] = np.nan


def step_of(job: Job) -> Step:
    return functools.partial(run_masked, job)
