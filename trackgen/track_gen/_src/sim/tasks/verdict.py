"""How a scenario's reward and ending join the environment's own."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.tasks.episodes import Episodes, bounded_reward


@wp.kernel(enable_backward=False)
def add_verdict(
    first: int, reward: wp.array[float], terminated: wp.array[int], episodes: Episodes
) -> None:
    i = first + wp.tid()
    episode, out = episodes.current[i], episodes.out
    if episode.blocked != 0 or not selected(episodes.racing, i):
        return
    extra = wp.where(wp.isnan(reward[i]), 0.0, bounded_reward(reward[i]))
    episode.earned = episode.earned + wp.float64(extra)
    episodes.current[i] = episode
    out.reward[i] = out.reward[i] + extra
    out.episode_return[i] = float(episode.earned)
    if terminated[i] != 0:
        out.terminated[i] = 1
        out.truncated[i] = 0
        out.done[i] = 1
