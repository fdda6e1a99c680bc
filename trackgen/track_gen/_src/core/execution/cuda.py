"""Everything that only a CUDA device needs. Untested on a GPU."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Literal

import warp as wp

from track_gen._src.core.warp_internals import STREAM_LOCK, open_captures

StreamLike = wp.Stream | Literal["torch"] | None

_conditionals_allowed: ContextVar[bool] = ContextVar("conditionals_allowed", default=True)
# Warp finds a capture by the identity of its Stream, so each torch stream gets one wrapper.
_torch_streams: dict[tuple[str, int], wp.Stream] = {}


def torch_is_capturing() -> bool:
    """Whether PyTorch is recording a graph on its current stream."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def resolve_stream(device: wp.Device, stream: StreamLike) -> wp.Stream:
    """The given stream, else the one that torch is capturing, else Warp's current one."""
    if isinstance(stream, wp.Stream):
        if stream.device != device:
            raise ValueError(f"stream must be on {device}; got one on {stream.device}")
        return stream
    with STREAM_LOCK:  # another thread may have switched it for a moment
        warps_own = device.stream
    if stream is None and not torch_is_capturing():
        return warps_own
    if (torch := sys.modules.get("torch")) is None:
        raise ValueError("stream='torch' needs torch to be imported")
    current = torch.cuda.current_stream(device.alias)
    for known in (*open_captures(device), warps_own):
        if known.cuda_stream == current.cuda_stream:
            return known
    key = device.alias, current.cuda_stream
    if key not in _torch_streams:
        _torch_streams[key] = wp.stream_from_torch(current)
    return _torch_streams[key]


def retain(graph: object, *objects: object) -> None:
    """Keep `objects` alive for as long as `graph`."""
    vars(graph).setdefault("_track_gen_retained", {}).update({id(kept): kept for kept in objects})


def anchor(stream: wp.Stream | None, *objects: object) -> None:
    """Tie `objects` to the graph that Warp is recording on `stream`, if there is one.

    A CUDA graph holds bare pointers. A CPU graph keeps its arrays by itself.
    """
    if stream is not None and (graph := open_captures(stream.device).get(stream)) is not None:
        retain(graph, *objects)


@contextlib.contextmanager
def unconditional() -> Iterator[None]:
    """Record no conditional nodes inside this block.

    A graph with such a node cannot become a child graph, and adding one needs every side stream
    to be joined. Results are the same either way.
    """
    token = _conditionals_allowed.set(False)
    try:
        yield
    finally:
        _conditionals_allowed.reset(token)


def skip_unless(stream: wp.Stream | None, flag: wp.array[int], body: Callable[[], object]) -> None:
    """Run or record `body`, as a conditional node on `flag[0]` where that is possible."""
    # Outside a capture that it knows of, Warp would wait for the GPU to read the flag.
    possible = stream is None or (
        stream in open_captures(stream.device) and wp.is_conditional_graph_supported()
    )
    if possible and _conditionals_allowed.get():
        wp.capture_if(flag, body, stream=stream)
    else:
        body()


@contextlib.contextmanager
def switched_to(stream: wp.Stream) -> Iterator[None]:
    """Make `stream` and its device Warp's current ones. Other threads wait for their turn."""
    with STREAM_LOCK, wp.ScopedStream(stream, sync_enter=False):
        yield


@contextlib.contextmanager
def join_external_capture(stream: wp.Stream, owner: object) -> Iterator[None]:
    """Tell Warp of the capture that another library has open on `stream`."""
    with wp.ScopedCapture(stream=stream, external=True, force_module_load=False) as capture:
        yield
    retain(owner, capture.graph)
