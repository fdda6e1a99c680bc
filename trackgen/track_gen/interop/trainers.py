"""Environments for Stable-Baselines3 and rsl_rl. They need the `sb3` and the `rsl` extra."""

from track_gen._src.sim.adapters.trainers import rsl_vec_env, sb3_vec_env

__all__ = ["rsl_vec_env", "sb3_vec_env"]
