"""An environment's next courses, with their scenes and racing lines, made before its resets."""

import math
from typing import Any, Literal

import warp as wp

from track_gen._src.core.checks import check_count, free_bytes
from track_gen._src.core.execution import LaunchContext
from track_gen._src.runtime.ahead.shortcut import Shortcut
from track_gen._src.runtime.ahead.spares import (
    GeneratedSpares,
    Ring,
    Spares,
    paired,
    program_of,
    slot_of,
)
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.solids.ahead import SceneAhead, arrays_of, parts_ahead
from track_gen._src.sim.tasks.seeding import agent_seed, episode_seed
from track_gen._src.sim.tasks.sources import CoursePool

Depth = int | Literal["auto"]
_USUAL_DEPTH, _MOST_DEPTH = 2, 8
_SHARE_OF_FREE_MEMORY, _CHEAP_BYTES = 0.25, 1 << 30


@wp.kernel(enable_backward=False)
def _foresee_seeds(
    first: int,
    ring: Ring,
    valid: wp.array[int],
    own_seeds: wp.array[int],
    begun: wp.array[int],
    agent_seeds_out: wp.array2d[int],
) -> None:
    """Of the episode that each slot will serve, if every valid course serves one."""
    slot = first + wp.tid()
    e = slot % ring.epoch.shape[0]
    now, episode = int(ring.epoch[e]), begun[e] - 1
    present = slot_of(ring, e, now)
    if ring.slot_epoch[present] == now and valid[present] == 0:
        episode -= 1
    for step in range(1, wp.min(ring.slot_epoch[slot] - now, ring.depth) + 1):
        episode += valid[slot_of(ring, e, now + step)]
    for agent in range(agent_seeds_out.shape[1]):
        agent_seeds_out[slot, agent] = agent_seed(episode_seed(own_seeds[e], episode), agent)


@wp.kernel(enable_backward=False)
def _unmark(first: int, remade: wp.array[int], marks: wp.array[wp.uint32]) -> None:
    """A pool may deal a slot the same course again, but its line must carry the new epoch."""
    slot = first + wp.tid()
    if remade[slot] != 0:
        marks[slot] = wp.uint32(0)


def checked_depth(given: Any) -> Depth:
    if isinstance(given, str) and given == "auto":
        return "auto"
    return check_count("courses_ahead, unless 'auto',", given, 0)


def suitable_depth(env: Any) -> int:
    """Enough that about one env at most has only invalid spares, as far as the memory goes."""
    producer, count = env.course.generator, env.num_envs
    program = program_of(producer)
    foreseeable = env.new_courses and not env.curriculum and (program or env.settings is None)
    if env.device.is_cpu or not foreseeable:
        return 0
    result = env.course.result
    invalid = min(float((result.valid.numpy() == 0).mean()), 0.99)
    wanted = math.ceil(math.log(count) / -math.log(invalid)) if invalid else 0
    arrays = [a for part in parts_ahead(env.scene.geoms, result) for a in arrays_of(part)]
    arrays += [] if program else [ours for ours, _ in paired(result, result)]
    size = sum(a.capacity for a in arrays) + (
        count * sum(program._work.row_bytes) if program else 0
    )
    # The larger the batch, the sooner one of its envs has a run of short episodes.
    wanted = max(wanted, min(count.bit_length() - 4, _CHEAP_BYTES // size))
    room = int(_SHARE_OF_FREE_MEMORY * free_bytes(env.device) / size)
    return min(max(wanted, _USUAL_DEPTH), _MOST_DEPTH, room)


class Ahead:
    """Gives an environment's course its spares.

    A racing line also depends on the vehicle, so each refill draws the vehicles of the episodes to
    come. Where one turns out otherwise, the reset solves that line itself.

    Attributes:
        lines: Serves the racing lines, once there are any.
    """

    def __init__(self, env: Any, depth: int, frugal: bool) -> None:
        producer, self._frugal = env.course.generator, frugal
        wp.synchronize_device(env.device)
        if isinstance(producer, CoursePool):
            spares = Spares(producer, producer.for_spares(depth))
        else:
            spares = GeneratedSpares(producer, depth)
        # A later try of the same reset may refill, before the scene and the line have been taken.
        spares.keep(env._seeding.starting)
        self.spares, self.scene = spares, SceneAhead(env.scene, spares)
        self.lines: Shortcut | None = None
        env.course._use_spares(spares)
        if env._lines is not None:
            self.follow_lines(env)
        wp.synchronize_device(env.device)

    def follow_lines(self, env: Any) -> None:
        spares, lines, device = self.spares, env._lines, env.device
        if self._frugal and lines.bytes_for(spares.size) > 0.5 * free_bytes(device):
            return
        wp.synchronize_device(device)
        seeds, own = wp.zeros((spares.size, env.num_agents), int, device), env._seeding._seeds
        args = [spares.ring, spares.result.valid, own.own, own.count, seeds]
        jobs, types = [loaded_job(_foresee_seeds, spares.size, args, device)], None
        if env.vehicle_types:
            draw_types, types = env.vehicle_types._foreseen(seeds.flatten())
            jobs.append(draw_types)
        draw, vehicles = env.vehicle._table.foreseen(seeds.flatten(), types)
        jobs.append(draw)

        def foresee(ctx: LaunchContext) -> None:
            for job in jobs:
                job(ctx)

        foresee(LaunchContext.for_call(device))
        self._twin = twin = lines.for_spares(spares.maker, vehicles, self.scene.scene)
        unmark = loaded_job(_unmark, spares.size, [spares.remade, twin.marks], device)
        spares.followers += [foresee, unmark, lambda ctx: twin.update(ctx, spares.every_slot)]
        ours, theirs = (getattr(each, "solver", each) for each in (lines, twin))
        # The marks tell what a line was solved for, even if a graph from before it has refilled.
        inputs = [(lines.marks, twin.marks), (ours._table, theirs._table)]
        inputs.append((spares.live.generation, theirs.result.generation))
        self.lines = Shortcut(spares, paired(ours.result, theirs.result), inputs, mends=True)
        env.course._use_spares(spares)
        wp.synchronize_device(device)
