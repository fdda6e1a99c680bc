"""What a stage is, and the buffers through which stages hand a course on."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import WARP, Job, lanes_on, set_block_size
from track_gen._src.core.knobs import Knob, KnobGroup
from track_gen._src.core.knobs.device import device_knobs, struct_of, words_of
from track_gen._src.core.results import GateSequence, Layout, Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import member_names

G = TypeVar("G", bound=KnobGroup)
Step = Callable[[LaunchContext], None]


def generation_kernel(function: Callable[..., None]) -> wp.Kernel:
    """`wp.kernel` without fused multiply-adds, so that a GPU rounds as a CPU does."""
    wp.set_module_options({"fuse_fp": False}, sys.modules[function.__module__])
    set_block_size(function.__module__, WARP)
    return wp.kernel(enable_backward=False)(function)


@wp.func
def place_of(thread: int, lanes: int) -> tuple[int, int]:
    """The env and the lane of a thread of a `wide_job`."""
    return thread // lanes, thread % lanes


class PlanError(ValueError):
    """The stages or parameters of a pipeline do not fit together."""


@wp.struct
class Loop:
    """One line for each env. `z`, `half_width` and `lean` are empty where nothing gives them."""

    xy: wp.array2d[wp.vec2]
    count: wp.array[int]
    z: wp.array2d[float]
    half_width: wp.array2d[float]
    lean: wp.array2d[float]
    """How far the left border is above the centerline."""
    open: int
    """1 if the lines end at their last points, and 0 if they are closed."""


def changed(loop: Loop, **members: object) -> Loop:
    """The same lines, with some members replaced."""
    kept = {name: getattr(loop, name) for name in member_names(Loop)}
    copy: Loop = filled(Loop, **(kept | members))
    return copy


@wp.func
def ahead(loop: Loop, e: int, i: int) -> int:
    """The next point. An open line's last point is its own."""
    return wp.where(i + 1 == loop.count[e], i * loop.open, i + 1)


@wp.func
def behind(loop: Loop, e: int, i: int) -> int:
    return wp.where(i == 0, (loop.count[e] - 1) * (1 - loop.open), i - 1)


@wp.struct
class Scratch:
    """Space that any stage may overwrite."""

    points: wp.array2d[wp.vec2]
    reals: wp.array2d[float]
    indices: wp.array2d[int]


@wp.struct
class Verdict:
    fail_mask: wp.array[int]
    fail_index: wp.array[int]


@wp.func
def record_failure(verdict: Verdict, e: int, bit: int, place: int) -> None:
    """Add a reason, unless `place` is negative. The first one keeps its place."""
    if place >= 0:
        if verdict.fail_mask[e] == 0:
            verdict.fail_index[e] = place
        verdict.fail_mask[e] = verdict.fail_mask[e] | (1 << bit)


class HostKnobs(Protocol):
    """Checked settings, a group at a time."""

    def host(self, group: type[G]) -> G: ...


class Knobs(HostKnobs, Protocol):
    """A stage's settings. A group that it does not declare comes from the stage that does."""

    def device(self, group: type[G]) -> wp.array[G]: ...


@dataclass(frozen=True)
class UniformKnobs:
    """The attributes of `values` as knobs, the same for every env of `layout`."""

    values: object
    layout: Layout

    def host(self, group: type[G]) -> G:
        declared = group.declared().items()
        return group(**{name: getattr(self.values, name, k.default) for name, k in declared})

    def device(self, group: type[G]) -> Any:
        values, struct = self.host(group), struct_of(group)
        words = [w for k in device_knobs(group) for w in words_of(k, getattr(values, k.name))]
        rows = np.tile(np.array(words, np.int32), self.layout.num_envs)
        return wp.array(rows.view(struct.numpy_dtype()), struct, device=self.layout.device)


class Workspace:
    """Allocates for the stages, in order. Without a result it only adds up the bytes."""

    def __init__(
        self, family: type[Track | GateSequence], layout: Layout, n_max: int, result: Any = None
    ) -> None:
        self.family, self.layout, self.n_max, self._result = family, layout, n_max, result
        self.lanes = lanes_on(layout.device)
        self.row_bytes = [
            wp.types.type_size_in_bytes(column.dtype) * (layout.stride if column.per_point else 1)
            for column in columns_of(family).values()
        ]
        """The bytes for one env, of each array."""
        self.kernels: list[wp.Kernel] = []
        self.inputs: dict[str, wp.array[Any]] = {}
        self.plugin_config: Any = None
        """What a plugin generator gets as its `config`."""
        self.active: wp.array[int] = self.buffer(int)
        """1 for the envs that this pass builds. Every kernel skips the rest."""
        self.seed: wp.array[int] = self.buffer(int)
        """The seed of this pass, with epoch and retry mixed in."""
        self.gave_up: wp.array[int] = self.buffer(int)
        """1 where the generator has no loop to offer."""
        self.verdict: Verdict = filled(
            Verdict, fail_mask=self.column("fail_mask"), fail_index=self.column("fail_index")
        )
        self.loop: Loop = Loop()
        """The line as the latest stage left it."""
        self.control: Loop | None = None
        """The points that the generator drew its curve from."""
        self._scratch: tuple[int, Scratch] | None = None

    @property
    def counting(self) -> bool:
        return self._result is None

    def buffer(self, dtype: Any, *slots: int) -> Any:
        """Zeros of the shape `[num_envs, *slots]`."""
        self.row_bytes.append(wp.types.type_size_in_bytes(dtype) * math.prod(slots))
        if self.counting:
            return None
        return wp.zeros((self.layout.num_envs, *slots), dtype, self.layout.device)

    def constant(self, values: Sequence[object] | np.ndarray, dtype: Any) -> Any:
        """An array that all envs share."""
        return None if self.counting else wp.array(values, dtype, device=self.layout.device)

    def column(self, name: str) -> Any:
        """An array of the result, with a row for each env if it is per point."""
        if self.counting:
            return None
        array = getattr(self._result, name)
        if columns_of(self.family)[name].per_point:
            return array.reshape((self.layout.num_envs, self.layout.stride))
        return array

    def columns(self, struct: type[Any]) -> Any:
        """A struct whose members are the result's arrays of the same names."""
        return filled(struct, **{name: self.column(name) for name in member_names(struct)})

    def new_loop(self, slots: int, **members: object) -> Loop:
        if "count" not in members:
            members["count"] = self.buffer(int)
        loop: Loop = filled(Loop, xy=self.buffer(wp.vec2, slots), **members)
        return loop

    def new_gates(self) -> Loop:
        """The loop of gate centres, which counts in the result."""
        slots = self.layout.stride
        return self.new_loop(slots, count=self.column("count"), z=self.buffer(float, slots))

    def scratch(self, slots: int) -> Scratch:
        """Scratch space for at least `slots` points, shared with other stages."""
        if self._scratch is None or self._scratch[0] < slots:
            slots = max(slots, self.n_max if self.family is Track else 0)
            points, reals = self._private(wp.vec2, slots), self._private(float, slots)
            indices = self._private(int, slots + 1)
            self._scratch = slots, filled(Scratch, points=points, reals=reals, indices=indices)
        return self._scratch[1]

    def job(self, kernel: wp.Kernel, *args: object) -> Job:
        """One thread for each env. The kernel begins with the parameters `first` and `active`."""
        self.kernels.append(kernel)
        return Job(kernel, self.layout.num_envs, [self.active, *args], self.layout.device)

    def wide_job(self, kernel: wp.Kernel, *args: object) -> Job:
        """`lanes` threads for each env. The kernel begins with `first`, `active` and `lanes`.

        There are no barriers, so no thread may read or write what another writes.
        """
        self.kernels.append(kernel)
        threads = self.layout.num_envs * self.lanes
        return Job(kernel, threads, [self.active, self.lanes, *args], self.layout.device)

    def _private(self, dtype: Any, slots: int) -> Any:
        """A buffer whose rows have one thread each. A GPU reads best if envs lie side by side."""
        rows = self.buffer(dtype, slots)
        if self.counting or self.lanes == 1:
            return rows
        return rows.reshape((slots, self.layout.num_envs)).transpose()


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One step of a pipeline: its knobs, and how it turns them into launches."""

    kind: str
    name: str
    help: str
    plan: Callable[[Workspace, Knobs], Sequence[Step]]
    groups: tuple[type[KnobGroup], ...] = ()
    implied: Mapping[str, object] = field(default_factory=dict)
    """Knob values that follow from the stage's name."""
    check: Callable[[Knobs], None] | None = None
    """Rules that span its groups."""
    capturable: bool = True
    foreign: bool = False
    """Whether it runs a plugin's code, which may read any field of the config."""
    open_params: bool = False
    """Whether it takes parameters that it does not declare."""

    def declared(self) -> dict[str, Knob]:
        return {name: entry for group in self.groups for name, entry in group.declared().items()}
