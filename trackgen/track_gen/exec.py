"""Where and how kernels run: streams, graph captures and CPU threads."""

from track_gen._src.core.execution import (
    CaptureError,
    LaunchContext,
    NotCapturableError,
    RebindAfterCaptureWarning,
    get_num_threads,
    set_num_threads,
    unconditional,
)

__all__ = [
    "CaptureError",
    "LaunchContext",
    "NotCapturableError",
    "RebindAfterCaptureWarning",
    "get_num_threads",
    "set_num_threads",
    "unconditional",
]
