"""An environment's methods for saving, restoring and copying itself."""

import copy
import os
import warnings
from typing import Any

import warp as wp

from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.runtime.course.course import Course
from track_gen._src.sim.body import Mask
from track_gen._src.sim.tasks.readouts import Readouts, V
from track_gen._src.sim.tasks.sources import PackedPool
from track_gen._src.sim.tasks.state import transfer
from track_gen._src.sim.tasks.state.recipe import HostBatch
from track_gen._src.sim.tasks.state.snapshot import EnvState
from track_gen._src.study.settings.settings import Settings


class Restorable(Readouts[V]):
    """The part of `RaceEnv` that goes back in time."""

    course: Course
    settings: Settings | None
    _recipe: dict[str, Any]
    """The arguments that build it again."""

    def get_state(self, mask: Mask = None) -> EnvState:
        """A copy of all that decides how the batch goes on, or only the envs in `mask`."""
        refuse_capture(self.device, "get_state()")
        return transfer.take(self, None if mask is None else self._masks.on_host(mask))

    def set_state(
        self, state: EnvState | str | os.PathLike[str], mask: Mask = None
    ) -> wp.array2d[float]:
        """Go back to a state or the file of one, and return :meth:`observe`.

        The state may come from any environment that was built alike, and holds all envs, those in
        `mask`, or one for them all. What the envs share, such as the task, is restored only if
        neither call had a mask. A `StateError` leaves the envs as they were.
        """
        refuse_capture(self.device, "set_state()")
        if not isinstance(state, EnvState | str | os.PathLike):
            raise TypeError(f"state must be an EnvState or a path; got {state!r:.60}")
        state = state if isinstance(state, EnvState) else EnvState.load(state)
        transfer.restore(self, state, None if mask is None else self._masks.on_host(mask))
        return self.observe()

    def __getstate__(self) -> dict[str, Any]:
        """Kernels hold the addresses of their arrays, so a copy is built anew and then restored."""
        producer = self.course.generator
        if isinstance(producer, PackedPool):  # its file may be larger than the memory
            source: object = producer.pool.courses[0].path.absolute()
        else:
            source = self.settings or HostBatch(producer.pool)
        batch = {"courses": source, "num_envs": self.num_envs, "device": self.device.alias}
        tuned = producer.config if self.settings else None
        return {"arguments": self._recipe | batch, "tuned": tuned, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        arguments = copy.deepcopy(saved["arguments"])
        if isinstance(arguments["courses"], HostBatch):
            arguments["courses"] = arguments["courses"].batch()
        with warnings.catch_warnings(action="ignore"):  # the original gave them
            type(self).__init__(self, **arguments)
            if saved["tuned"] is not None:
                self.course.generator.retune(saved["tuned"])
        self.set_state(saved["state"])
