"""Where an episode begins in a scene without a course."""

import warp as wp

from track_gen._src.core.seeds.draws import CLEARANCE_STREAM, SCENARIO_STREAM
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import SceneData
from track_gen._src.sim.clearance import FreeSpace, free_point
from track_gen._src.sim.scenarios.free_legs import leg_from, spans
from track_gen._src.sim.tasks.episodes import Episodes
from track_gen._src.sim.tasks.starts import begin_at

_TRIES = 64


@wp.kernel(enable_backward=False)
def start_anywhere(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    scene: SceneData,
    space: FreeSpace,
    radius: float,
    episodes: Episodes,
    poses: OnDevice[SpawnPoses],
    leg: float,
) -> None:
    """By env. Its drones keep the clearance from each other too, and start all or none.

    `leg_from` finds a flight of the length `leg` from each start, with the scenario's stream.
    """
    e = first + wp.tid()
    if not selected(mask, e):
        return
    agents, blocked = wp.max(scene.agents, 1), int(0)
    for row in range(e * agents, (e + 1) * agents):
        crowded, attempt = int(1), int(0)
        while crowded != 0 and attempt < _TRIES:
            rng = random_stream(seed_at_epoch(seeds[row], attempt), CLEARANCE_STREAM)
            yaw = wp.randf(rng, -wp.pi, wp.pi)
            point = free_point(scene, space, row, rng)
            begin_at(
                episodes, poses, row, wp.where(wp.isnan(point.x), wp.vec3(), point), yaw, -1, False
            )
            if wp.isnan(point.x):
                break
            crowded = int(0)
            for other in range(e * agents, row):
                if wp.length(poses.position[other] - point) < space.clearance + radius:
                    crowded = int(1)
            if leg > 0.0:
                own = random_stream(seeds[row], SCENARIO_STREAM)
                if not spans(point, leg_from(scene, space, row, point, leg, own), leg):
                    crowded = int(1)
            attempt += 1
        blocked = blocked | crowded
    for row in range(e * agents, (e + 1) * agents):
        episodes.current[row].blocked = blocked


@wp.kernel(enable_backward=False)
def block(first: int, mask: wp.array[int], no_room: wp.array[int], episodes: Episodes) -> None:
    row = first + wp.tid()
    if selected(mask, row) and no_room[row] != 0:
        episodes.current[row].blocked = 1
