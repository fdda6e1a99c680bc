"""The device and stream that one call puts all its work on."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import warp as wp

from track_gen._src.core.checks import check_array, get_device
from track_gen._src.core.execution.cuda import (
    StreamLike,
    resolve_stream,
    skip_unless,
    switched_to,
    torch_is_capturing,
)
from track_gen._src.core.execution.errors import CaptureError

_enclosing: ContextVar["LaunchContext | None"] = ContextVar("launch_context", default=None)


@dataclass(frozen=True)
class LaunchContext:
    """Launches, copies and fills on one stream, eagerly or into the capture open on it."""

    device: wp.Device
    """The device that the work runs on."""
    stream: wp.Stream | None = None
    """The CUDA stream that the work is put on, or None on the CPU."""

    @classmethod
    def for_call(
        cls, device: wp.Device | str, stream: StreamLike = None, *, default: StreamLike = None
    ) -> Self:
        """The context for one call on `device`.

        On CUDA its stream is the first of these that exists: `stream`, that of an enclosing
        `scope()`, `default`, the stream that PyTorch is capturing, and Warp's current stream.
        """
        device = get_device(device)
        if not (stream is None or stream == "torch" or isinstance(stream, wp.Stream)):
            raise TypeError(f"stream must be a wp.Stream, 'torch' or None; got {stream!r:.60}")
        if device.is_cpu:
            if isinstance(stream, wp.Stream):
                raise ValueError(f"stream must be None on the CPU; got one on {stream.device}")
            return cls(device)
        if stream is None and (outer := _enclosing.get()) and outer.device == device:
            stream = outer.stream
        ctx = cls(device, resolve_stream(device, stream or default))
        on_default = stream is None and default is not None
        if on_default and not ctx.capturing and (device.is_capturing or torch_is_capturing()):
            raise CaptureError(
                "another stream is capturing, and this call would run outside its graph, on the "
                "stream given at construction: pass the capturing one, or 'torch', as stream="
            )
        return ctx

    @property
    def capturing(self) -> bool:
        """Whether work is being recorded into a graph instead of run."""
        return bool(self.stream.is_capturing if self.stream else self.device.is_capturing)

    def launch(
        self,
        kernel: wp.Kernel,
        dim: int | Sequence[int],
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
    ) -> None:
        """Launch `kernel` as `wp.launch` does, on this device and stream."""
        wp.launch(kernel, dim, list(inputs), list(outputs), device=self.device, stream=self.stream)

    def copy(self, dst: wp.array[Any], src: wp.array[Any]) -> None:
        """Copy `src` into `dst` on this stream."""
        wp.copy(dst, src, stream=self.stream)

    def fill(self, arr: wp.array[Any], value: object) -> None:
        """Set every element of `arr` to `value`, on this stream."""
        with self.scope():
            arr.fill_(value)

    def skip_unless(self, flag: wp.array[int], body: Callable[[], object]) -> None:
        """Run or record the launches of `body`, which the device may skip while `flag[0]` is 0.

        Not every device and capture can skip, so `body` must change nothing when the flag is 0.
        """
        check_array("flag", flag, wp.int32, 1, self.device)
        skip_unless(self.stream, flag, body)

    @contextlib.contextmanager
    def scope(self) -> Iterator[Self]:
        """Make this the context of every call inside that names no stream, Warp's own included.

        On CUDA, Warp's current stream belongs to the whole process. Other threads that use the
        GPU therefore wait until the block ends, so do not wait for them inside it.
        """
        token = _enclosing.set(self)
        try:
            with switched_to(self.stream) if self.stream else contextlib.nullcontext():
                yield self
        finally:
            _enclosing.reset(token)

    def synchronize(self) -> None:
        """Wait for the work so far, unless it is being recorded."""
        if self.stream and not (self.capturing or torch_is_capturing()):
            wp.synchronize_stream(self.stream)


def in_scope() -> bool:
    """Whether this thread is inside `LaunchContext.scope()`."""
    return _enclosing.get() is not None


def refuse_capture(device: wp.Device, what: str) -> None:
    """Raise `CaptureError` during a graph capture, for work that allocates or reads back."""
    if device.is_capturing or LaunchContext.for_call(device).capturing:
        raise CaptureError(f"{what} cannot be recorded: do it before the graph capture begins")


def set_capturing(flag: bool) -> None:
    """Deprecated, and without effect: every hot call can be recorded as it is."""
    message = "set_capturing() has no effect, and can be deleted: hot calls never synchronize"
    warnings.warn(message, DeprecationWarning, stacklevel=2)
