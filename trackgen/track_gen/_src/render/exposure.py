"""The samples of one frame's colours, one after another."""

from collections.abc import Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Eyes, Sight
from track_gen._src.render.history import PoseHistory
from track_gen._src.render.lens import Lens
from track_gen._src.render.motion import Motion
from track_gen._src.render.sampling import Moment, SubPixelRays
from track_gen._src.render.shutter import Shutter
from track_gen._src.runtime.shared.utility import run_masked


class Exposure:
    """Its `sight` and `eyes` are the given ones as each sample has them. `passes` draw a sample."""

    def __init__(
        self,
        moments: Sequence[Moment],
        sub_pixel: Lens | None,
        sight: Sight,
        eyes: Eyes,
        history: PoseHistory | None,
    ) -> None:
        members = Eyes.vars  # type: ignore[attr-defined]
        self.eyes: Any = filled(Eyes, **{name: getattr(eyes, name) for name in members})
        self.sight, self._moments = sight, moments
        self.passes: list[Job] = []
        self._rays = SubPixelRays(sub_pixel, eyes.rays) if sub_pixel else None
        if self._rays:
            self.eyes.rays = self._rays.rays
        self._blur: tuple[Shutter, Motion] | None = None
        self.live: dict[str, Any] = {}
        if history and len(moments) > 1:
            shutter, motion = self._blur = Shutter(eyes, history.past), Motion(history, sight)
            self.eyes.positions, self.eyes.orientations = shutter.positions, shutter.orientations
            self.sight, self.live = motion.sight, motion.live

    def advance(self, ctx: LaunchContext) -> None:
        """Before each frame, after the history."""
        if self._blur:
            self._blur[1].advance(ctx)

    def draw(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        for time, places in self._moments:
            if self._blur:
                shutter, motion = self._blur
                shutter.pose_at(time, ctx, mask)
                motion.pose_at(time, ctx)
            for place in places:
                if self._rays:
                    self._rays.aim(place, ctx)
                for job in self.passes:
                    run_masked(job, ctx, mask)
