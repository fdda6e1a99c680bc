"""Copies of a line as some stage left it."""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Loop, PlanError, Step, Workspace, generation_kernel


@generation_kernel
def _copy_loop(first: int, active: wp.array[int], loop: Loop, copy_out: Loop) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        copy_out.count[e] = loop.count[e]
        for i in range(loop.xy.shape[1]):
            copy_out.xy[e, i] = wp.where(i < loop.count[e], loop.xy[e, i], wp.vec2(wp.nan))


class Taps:
    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._lines: dict[str, dict[str, Loop]] = {}
        self._copies: dict[tuple[str, str], Loop] = {}
        self.steps: dict[str, list[Step]] = {}
        """To run after each stage."""

    def offer(self, stage_id: str) -> None:
        """Note the lines that the workspace holds now that this stage is planned."""
        control = {"control": self._work.control} if self._work.control else {}
        self._lines[stage_id], self.steps[stage_id] = {"cl": self._work.loop, **control}, []

    def get(self, port: str, after: str) -> tuple[wp.array[Any], bool]:
        """The tap's array, and whether it is new and so still empty."""
        if after not in self._lines:
            raise PlanError(unknown_name(after, self._lines, "stage id"))
        ports = [f"{line}.{part}" for line in self._lines[after] for part in ("xy", "count")]
        if port not in ports:
            raise PlanError(f"port must be one of {', '.join(ports)}; got {port!r}")
        line, part = port.split(".")
        new = (after, line) not in self._copies
        if new:
            source = self._lines[after][line]
            copy = filled(Loop, xy=wp.clone(source.xy), count=wp.clone(source.count))
            self._copies[after, line] = copy
            self.steps[after].append(self._work.job(_copy_loop, source, copy))
        return getattr(self._copies[after, line], part).flatten(), new
