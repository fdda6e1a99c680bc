"""What a scenario's kernels are told, and the kernels that keep it up to date."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import SceneData


@wp.struct
class Moment:
    """The first argument of a scenario's kernels. Row `wp.tid()` is the kernel's vehicle."""

    selected: wp.array[int]
    """`[num_rows]`: 0 where a reset leaves the vehicle alone, and so must the kernel."""
    steps: wp.array[int]
    """`[num_rows]`: the steps that the episode has taken. It is 0 throughout a reset."""
    dt: float
    """The seconds that a step takes."""
    num_agents: int
    """The vehicles in each env. Row `i` is in env `i // num_agents`."""
    seed: wp.array[int]
    """`[num_rows]`: the vehicle's own in this episode, for `wp.rand_init`."""
    position: wp.array[wp.vec3]
    """`[num_rows]`, in metres in the world frame."""
    orientation: wp.array[wp.quat]
    """`[num_rows]`, an xyzw quaternion from the body's axes to the world's."""
    velocity: wp.array[wp.vec3]
    """`[num_rows]`, in m/s in the world frame."""
    angular_velocity: wp.array[wp.vec3]
    """`[num_rows]`, in rad/s in the body's frame."""
    contact: wp.array[int]
    """`[num_rows]`: the `index` of the geom that the last step ran into, or -1."""
    scene: SceneData
    """For `cast_ray` and its kin, which take the row as their index."""
    reward: wp.array[float]
    """`[num_rows]`: 0 as a step begins. What kernels leave here is added to the step's reward."""
    terminated: wp.array[int]
    """`[num_rows]`: 0 as a step begins. Write 1 to end the episode."""


@wp.kernel(enable_backward=False)
def begin(first: int, mask: wp.array[int], resetting: int, now: Moment) -> None:
    i = first + wp.tid()
    now.selected[i] = wp.where(selected(mask, i), 1, 0)
    now.reward[i] = 0.0
    now.terminated[i] = 0
    if resetting != 0 and selected(mask, i):
        now.steps[i] = 0


@wp.kernel(enable_backward=False)
def tick(first: int, steps: wp.array[int]) -> None:
    i = first + wp.tid()
    steps[i] = steps[i] + 1


@wp.kernel(enable_backward=False)
def restart(
    first: int, chosen: wp.array[int], initial: wp.array[wp.uint8], rows: wp.array2d[wp.uint8]
) -> None:
    """`rows` has one for each vehicle, or one for each env."""
    i = first + wp.tid()
    if chosen[i * (chosen.shape[0] // rows.shape[0])] != 0:
        for k in range(initial.shape[0]):
            rows[i, k] = initial[k]
