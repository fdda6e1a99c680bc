"""Random streams that begin anew with each episode."""

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.seeds.batches import env_seeds, parse_seed
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.core.structs import filled

Seed = int | wp.array[int]
"""One seed for the batch, or a ``[num_envs]`` int32 array that is read again at each reset."""

# Renumbering a purpose would change every rollout that users have a seed of.
PARAMETER_STREAM, SPAWN_STREAM, LIDAR_STREAM, IMU_STREAM = 101, 102, 103, 104
GATE_STREAM, PICK_STREAM, START_STREAM, EPISODE_STREAM = 105, 106, 107, 108
CURRICULUM_STREAM, VARIATION_STREAM = 109, 110
WIND_STREAM, LANDMARK_STREAM, GRAIN_STREAM, LOOK_STREAM = 151, 152, 161, 171
CLEARANCE_STREAM, SCENARIO_STREAM = 130, 131
AGENT_STREAM, GRID_STREAM, TYPE_STREAM, PACE_STREAM = 120, 121, 122, 123


@wp.struct
class Draws:
    """`resets` is empty where the owner of `seeds` changes them between episodes."""

    seeds: wp.array[int]
    resets: wp.array[int]


def draws_of(seed: Seed, num_envs: int, device: wp.Device) -> Draws:
    draws: Draws = filled(Draws)
    if isinstance(seed, wp.array):
        check_array("seed", seed, wp.int32, num_envs, device)
        draws.seeds = seed
    else:
        draws.seeds = wp.array(env_seeds(parse_seed(seed), num_envs), dtype=int, device=device)
        draws.resets = wp.zeros(num_envs, int, device)
    return draws


@wp.func
def episode_stream(draws: Draws, e: int, purpose: int) -> wp.uint32:
    """The random state of env `e`'s next episode."""
    resets = int(0)
    if draws.resets.shape[0] > 0:
        resets = int(draws.resets[e])
        draws.resets[e] = resets + 1
    return random_stream(seed_at_epoch(draws.seeds[e], resets), purpose)
