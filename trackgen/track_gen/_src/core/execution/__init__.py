"""Where and how kernels run: streams, graph captures and CPU threads."""

from track_gen._src.core.execution.context import LaunchContext
from track_gen._src.core.execution.cuda import unconditional
from track_gen._src.core.execution.errors import (
    CaptureError,
    NotCapturableError,
    RebindAfterCaptureWarning,
)
from track_gen._src.core.execution.threads import get_num_threads, set_num_threads

__all__ = [
    "CaptureError",
    "LaunchContext",
    "NotCapturableError",
    "RebindAfterCaptureWarning",
    "get_num_threads",
    "set_num_threads",
    "unconditional",
]
