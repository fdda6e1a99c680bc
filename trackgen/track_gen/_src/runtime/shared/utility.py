"""What every runtime utility does with its source, its stream and its masks."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import Layout, check_source
from track_gen._src.runtime.shared.binding import Inputs
from track_gen._src.runtime.shared.rows import STATUS, rows_of

R = TypeVar("R")


def check_positive(name: str, value: object) -> float:
    return float(Knob(name=name, low=0, low_excluded=True).check(value))


def check_choice(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        allowed = " or ".join(map(repr, choices))
        raise ValueError(f"{name} must be {allowed}; got {value!r:.60}")
    return value


def call_context(device: wp.Device, stream: StreamLike, ctx: LaunchContext | None) -> LaunchContext:
    """The context of a call that takes either a `stream` or a `ctx`."""
    if ctx is None:
        return LaunchContext.for_call(device, stream)
    if stream is not None:
        raise TypeError("pass either stream or ctx; got both")
    if not isinstance(ctx, LaunchContext):
        raise TypeError(f"ctx must be a LaunchContext or None; got {ctx!r:.60}")
    if ctx.device is not device and ctx.device != device:
        raise ValueError(f"ctx must be on {device}; got one on {ctx.device}")
    return ctx


def loaded_job(kernel: wp.Kernel, items: int, args: Sequence[Any], device: wp.Device) -> Job:
    """A job that can go straight into a capture."""
    job = Job(kernel, items, args, device)
    job.load()
    return job


def run_masked(job: Job, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
    """Run a job whose first argument is a mask."""
    job.set_arg(0, mask)
    job(ctx)


class Utility(Generic[R]):
    """Reads a batch in place, and overwrites one result."""

    topology = "closed"
    """``"any"`` if it also accepts open courses."""
    _result: R

    def __init__(self, source: object, protocol: type | Layout) -> None:
        self._name = type(self).__name__
        if isinstance(protocol, Layout):
            self._layout = protocol
        else:
            self._layout = check_source(
                source, protocol, optional=STATUS, consumer=self._name, topology=self.topology
            )
        self._device, self._num_envs = self._layout.device, self._layout.num_envs
        refuse_capture(self._device, f"building a {self._name}")
        self._rows = rows_of(source, self._layout)

    @property
    def result(self) -> R:
        """The object that every call overwrites and returns."""
        return self._result

    def _job(self, kernel: wp.Kernel, *args: object, slots: int = 1) -> Job:
        return loaded_job(kernel, self._num_envs * slots, args, self._device)

    def _new_inputs(self, slots: int = 1, **dtypes: Any) -> Inputs:
        return Inputs(self._name, self._num_envs * slots, self._device, dtypes)

    def _masked_context(
        self,
        stream: StreamLike,
        ctx: LaunchContext | None,
        mask: wp.array[int] | None,
        required: bool = False,
    ) -> LaunchContext:
        ctx = call_context(self._device, stream, ctx)
        if mask is not None or required:
            check_array(f"{self._name}: mask", mask, wp.int32, self._num_envs, self._device)
        anchor(ctx.stream, self, mask)
        return ctx
