"""Everything that only a CUDA device needs. Untested on a GPU."""

import sys
from typing import Literal

import warp as wp

StreamLike = wp.Stream | Literal["torch"] | None


def resolve_stream(device: wp.Device, stream: StreamLike) -> wp.Stream:
    """The given stream, else the one that torch is capturing, else Warp's current one."""
    torch = sys.modules.get("torch")
    if stream is None:
        if not (torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
            return device.stream
    elif isinstance(stream, wp.Stream):
        if stream.device != device:
            raise ValueError(f"stream must be on {device}; got one on {stream.device}")
        return stream
    if torch is None:
        raise ValueError("stream='torch' needs torch to be imported")
    return wp.stream_from_torch(torch.cuda.current_stream(device.alias))
