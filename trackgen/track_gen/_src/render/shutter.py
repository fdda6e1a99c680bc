"""Where the cameras were while the shutter was open."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.render.buffers import Eyes
from track_gen._src.render.history import LATER_FRAME, FramePoses
from track_gen._src.render.screw import screw
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.kernel(enable_backward=False)
def _rewind(
    first: int,
    mask: wp.array[int],
    time: float,
    eyes: Eyes,
    past: FramePoses,
    positions: wp.array[wp.vec3],
    orientations: wp.array[wp.quat],
) -> None:
    view = first + wp.tid()
    if not selected(mask, view):
        return
    pose = wp.transform(eyes.positions[view], eyes.orientations[view])
    before, now = past.before[view], past.now[view]
    is_still = before.position == now.position and before.rotation == now.rotation
    if past.known[view] == LATER_FRAME and not is_still:
        pose = screw(
            wp.transform(before.position, wp.quat_from_matrix(before.rotation)), pose, time
        )
    positions[view] = wp.transform_get_translation(pose)
    orientations[view] = wp.transform_get_rotation(pose)


class Shutter:
    """`positions` and `orientations` are those of `eyes` at the time of the last `pose_at`."""

    def __init__(self, eyes: Eyes, past: FramePoses) -> None:
        self.positions, self.orientations = wp.clone(eyes.positions), wp.clone(eyes.orientations)
        arguments = [None, 1.0, eyes, past, self.positions, self.orientations]
        self._rewind = loaded_job(_rewind, len(self.positions), arguments, self.positions.device)

    def pose_at(self, time: float, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """From 0 at the last frame to 1 at this one. A first frame stands still."""
        self._rewind.set_arg(1, time)
        run_masked(self._rewind, ctx, mask)
