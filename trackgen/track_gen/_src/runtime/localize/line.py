"""A smooth line through the gates, on which a gate course is localized like a track."""

import warp as wp

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import Centerline, GateSequence, HasCenterline, HasGates, Layout
from track_gen._src.geometry.loops import after, before
from track_gen._src.runtime.shared.gates import gates_of, guide_at, has_via
from track_gen._src.runtime.shared.records import OnDevice, check_size, on_device
from track_gen._src.runtime.shared.rows import (
    Rows,
    generation_of,
    loop_count,
    nowhere,
    rows_of,
    selected,
)
from track_gen._src.runtime.shared.utility import Utility, run_masked


@wp.func
def spline_at(
    gates: OnDevice[GateSequence], base: int, n: int, i: int, t: float
) -> tuple[wp.vec3, wp.vec3]:
    """The point and unit direction `t` along leg `i`: of its guide, or of a Catmull-Rom spline."""
    if has_via(gates, base + i):
        point, direction = guide_at(gates, base, n, i, t)
        return point, direction
    centres, j = gates.position, after(i, n)
    here, there = centres[base + i], centres[base + j]
    leg, leave = there - here, 0.5 * (there - centres[base + before(i, n)])
    arrive = 0.5 * (centres[base + after(j, n)] - here)
    square, cube = 3.0 * leg - 2.0 * leave - arrive, leave + arrive - 2.0 * leg
    velocity = leave + (2.0 * square + 3.0 * t * cube) * t
    direction = wp.normalize(wp.where(wp.length_sq(velocity) > 0.0, velocity, leg))
    return here + (leave + (square + cube * t) * t) * t, direction


@wp.kernel(enable_backward=False)
def _refresh(
    first: int,
    mask: wp.array[int],
    gates: OnDevice[GateSequence],
    rows: Rows,
    samples: int,
    line: OnDevice[Centerline],
    status: Rows,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n, base = loop_count(rows, e), e * status.stride
    start = gates.position[e * rows.stride]
    total, last = wp.float64(0.0), wp.vec3(start)
    for k in range(n * samples):
        t = float(k % samples) / float(samples)
        point, direction = spline_at(gates, e * rows.stride, n, k // samples, t)
        total += wp.float64(wp.length(point - last))
        last = point
        line.center[base + k] = point
        line.tangent[base + k] = direction
        line.arclen[base + k] = float(total)
    for slot in range(base + n * samples, base + status.stride):
        line.center[slot] = nowhere()
        line.tangent[slot] = nowhere()
        line.arclen[slot] = wp.nan
    line.length[e] = wp.where(n > 0, float(total) + wp.length(start - last), 0.0)
    status.count[e] = n * samples
    status.valid[e] = wp.min(n, 1)
    status.generation[e] = generation_of(rows, e)


class CourseLine(Utility[Centerline]):
    """A closed, smooth line through the gates' centres, from gate 0 on.

    It is the course's guide where that has one, and otherwise a Catmull-Rom spline.
    An env that is invalid, or has fewer than three gates, gets an empty and invalid line.
    """

    def __init__(self, gates: HasGates, samples_per_gate: int = 8) -> None:
        super().__init__(gates, HasGates)
        samples = check_count("samples_per_gate", samples_per_gate, 2)
        points = self._num_envs * self._layout.stride * samples
        check_size("samples_per_gate", points)
        check_free(f"samples_per_gate={samples}", points * 28, self._device)
        layout = Layout(self._num_envs, self._layout.stride * samples, self._device)
        self._result = line = Centerline.alloc(layout)
        args = gates_of(gates, self._layout, HasGates), self._rows, samples
        outputs = on_device(Centerline, line, HasCenterline), rows_of(line, layout)
        self._refresh = self._job(_refresh, None, *args, *outputs)
        self.refresh()

    def refresh(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> Centerline:
        """Draw the lines of all envs, or of those in `mask`, through the gates as they are now."""
        run_masked(self._refresh, self._masked_context(stream, ctx, mask), mask)
        return self._result
