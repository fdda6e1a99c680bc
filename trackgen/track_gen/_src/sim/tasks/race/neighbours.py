"""The observation of the nearest rivals."""

import warp as wp

from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.body import put
from track_gen._src.sim.tasks.race.rules import Field
from track_gen._src.sim.vehicles.vehicle import BodyState

RIVAL_VALUES = 12


@wp.kernel(enable_backward=False)
def describe_rivals(
    first: int,
    mask: wp.array[int],
    field: Field,
    state: OnDevice[BodyState],
    out: wp.array2d[float],
) -> None:
    row = first + wp.tid()
    if not selected(mask, row):
        return
    start, table, values = row - row % field.agents, field.standings, out[row]
    here, body, taken = state.position[row], state.orientation[row], 1 << (row - start)
    for k in range(values.shape[0]):
        values[k] = 0.0
    for at in range(0, values.shape[0], RIVAL_VALUES):
        rival, least = int(-1), float(wp.inf)
        for other in range(start, start + field.agents):
            apart = wp.length_sq(state.position[other] - here)
            if apart < least and table.present[other] != 0 and (taken >> (other - start)) & 1 == 0:
                rival, least = int(other), float(apart)
        if rival < 0:
            break
        taken = taken | (1 << (rival - start))
        velocity = wp.where(table.racing[rival] != 0, state.velocity[rival], wp.vec3())
        nose = wp.quat_rotate(state.orientation[rival], wp.vec3(1.0, 0.0, 0.0))
        values[at] = 1.0
        put(values, at + 1, wp.quat_rotate_inv(body, state.position[rival] - here))
        put(values, at + 4, wp.quat_rotate_inv(body, velocity - state.velocity[row]))
        put(values, at + 7, wp.quat_rotate_inv(body, nose))
        values[at + 10] = field.size[rival]
        values[at + 11] = table.progress[rival] - table.progress[row]
