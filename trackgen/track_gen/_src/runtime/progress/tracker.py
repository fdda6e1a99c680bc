"""The state of each env's agent on its way round."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasCheckpoints, HasGates
from track_gen._src.core.structs import filled
from track_gen._src.runtime.progress.events import ProgressEvents
from track_gen._src.runtime.progress.update import Agent, Lap, State, reset, update
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet, Guide
from track_gen._src.runtime.shared.gates import gates_of
from track_gen._src.runtime.shared.records import allocate, on_device
from track_gen._src.runtime.shared.rows import by_env
from track_gen._src.runtime.shared.utility import Utility, call_context, check_choice, run_masked

FIRST_TARGETS = ("start", "ahead")


class ProgressTracker(Utility[ProgressEvents]):
    """Follows one agent in each env through its checkpoints.

    An agent is taken to move in a straight line between updates, and is credited with every
    target on that line. An invalid env stands still, and one whose `generation` changes is reset.
    On an open course, passing the last checkpoint completes the one lap, and progress ends there.

    Args:
        checkpoints: Read in place.
        position: To :meth:`bind` at once.
        first_target: Where laps begin after a reset. ``"start"`` is checkpoint 0; an agent that
            appears on it, or up to a tenth of its width past it, passes it by moving forwards.
            ``"ahead"`` is the first checkpoint in front of wherever the agent appears.
    """

    topology = "any"

    def __init__(
        self,
        checkpoints: HasCheckpoints,
        position: wp.array[wp.vec3f] | None = None,
        *,
        first_target: str = "start",
    ) -> None:
        super().__init__(checkpoints, HasCheckpoints)
        ahead = check_choice("first_target", first_target, *FIRST_TARGETS) == "ahead"
        self._inputs = self._new_inputs(position=wp.vec3f)
        self._inputs.bind_if_given(position)
        num_envs, device = self._num_envs, self._device
        self._result = allocate(ProgressEvents, num_envs, 1, device)
        self._target: wp.array[int] = wp.zeros(num_envs, int, device)
        seen = wp.zeros(num_envs, int, device)
        if (generation := getattr(checkpoints, "generation", None)) is not None:
            LaunchContext.for_call(device).copy(seen, generation)
        agents = wp.zeros(num_envs, Agent, device)
        state = filled(State, agents=agents, target=self._target, generation=seen)
        guide = checkpoints._guide if isinstance(checkpoints, CheckpointSet) else None
        centres = by_env(checkpoints.position, self._layout)
        ring = on_device(CheckpointSet, checkpoints, HasCheckpoints)
        lap = filled(Lap, ring=ring, rows=self._rows, centres=centres, from_ahead=int(ahead))
        gates = getattr(checkpoints, "_gates", None) or checkpoints
        lap.gates = gates_of(gates, self._layout, HasGates)
        events = on_device(ProgressEvents, self._result)
        self._update = self._job(update, None, lap, guide or Guide(), state, events)
        self._reset = self._job(reset, None, state)

    @property
    def next_checkpoint_state(self) -> wp.array[int]:
        """The live ``[num_envs]`` targets, which a reset changes at once. Only read them."""
        return self._target

    def bind(self, position: wp.array[wp.vec3f]) -> None:
        """Have every later :meth:`update` read this ``[num_envs]`` array in place."""
        self._inputs.bind(position)

    def update(
        self,
        position: wp.array[wp.vec3f] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> ProgressEvents:
        """Move the agents to the bound positions or, if none are bound, to the given ones.

        NaN pauses an agent. The first position after that, or after a reset, crosses nothing.
        """
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._update, ctx, self, position)
        self._update(ctx)
        return self._result

    def reset(
        self, mask: wp.array[int], stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Start again where `mask` is not 0: on a respawn, or after reseeding the generator."""
        run_masked(self._reset, self._masked_context(stream, ctx, mask, required=True), mask)
