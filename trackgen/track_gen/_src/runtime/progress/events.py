"""What one update reports."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import per_env
from track_gen._src.runtime.shared.records import Record


@dataclass(eq=False)
class ProgressEvents(Record):
    """``[num_envs]`` arrays. The last three are None only on an instance built by hand."""

    passed: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 if this step took the agent forwards through its target."""
    checkpoint_passed: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the last checkpoint that this step passed, or -1."""
    next_checkpoint: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the target from now on. The finish of an open course stays the target."""
    laps: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: how often every checkpoint has been passed; or 1 from a finish on."""
    progress: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the number of checkpoints passed since the reset."""
    wrong_way: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 if this step went backwards through the target."""
    wrong_checkpoint: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the lowest checkpoint that this step crossed out of turn, either way, or -1."""
    dist_to_next: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in metres: the distance in space to the target's centre.

    It is 0 in an invalid env or after a finish, and NaN without a position or without checkpoints.
    """
    reversing: wp.array[int] = per_env(wp.int32, default=None)
    """`[num_envs]`: 1 if this step lowered `lap_distance`."""
    lap_distance: wp.array[float] = per_env(wp.float32, default=None)
    """`[num_envs]`, in metres along the centerline or from gate to gate, since the reset.

    It is continuous over the start line, falls while reversing, and is never NaN, so its change
    from step to step serves as a reward. Joining another stretch or a NaN pause earns nothing.
    """
    num_passed: wp.array[int] = per_env(wp.int32, default=None)
    """`[num_envs]`: how many checkpoints this step passed."""
