"""Replay of repeated work as one graph, which on CUDA saves the cost of its launches."""

from collections.abc import Callable, Hashable

import warp as wp

from track_gen._src.core.execution.context import LaunchContext
from track_gen._src.core.execution.threads import is_only_thread

_MOST_GRAPHS = 8


class GraphCache:
    """One graph for each variant of a call. Variants beyond a few run eagerly.

    While a graph is being recorded, CUDA fails any thread that reads an array back, synchronizes
    or uses the default stream, and fails the recording too. No lock can hold back threads that
    are not ours, so a graph is recorded only while there are none. Replaying is always safe.
    """

    def __init__(self) -> None:
        self._graphs: dict[Hashable, tuple[wp.Graph, object]] = {}

    def get(self, key: Hashable) -> wp.Graph | None:
        """The graph of that variant, if it has been recorded."""
        return self._graphs[key][0] if key in self._graphs else None

    def clear(self) -> None:
        """Forget every graph, because the launches have changed."""
        self._graphs.clear()

    def replay(
        self,
        ctx: LaunchContext,
        key: Hashable,
        emit: Callable[[LaunchContext], object],
        keep: object = None,
    ) -> None:
        """Run what `emit` launches, recording it the first time. `keep` lives as long."""
        if key not in self._graphs:
            if len(self._graphs) >= _MOST_GRAPHS or not is_only_thread():
                emit(ctx)
                return
            # A stream of its own, because CUDA cannot capture the default one, which torch uses.
            recorder = LaunchContext(ctx.device, ctx.stream and wp.Stream(ctx.device))
            with wp.ScopedCapture(ctx.device, recorder.stream, force_module_load=False) as capture:
                emit(recorder)
            self._graphs[key] = capture.graph, keep
        wp.capture_launch(self._graphs[key][0], ctx.stream)
