"""Which seed and which course each episode gets."""

from collections.abc import Iterable, Sequence

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.seeds.batches import env_seeds, parse_seed
from track_gen._src.core.seeds.draws import AGENT_STREAM, EPISODE_STREAM
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.core.structs import filled
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.sim.tasks.choice import CourseChoice
from track_gen._src.sim.tasks.episodes import Episode
from track_gen._src.sim.tasks.sources import CoursePool

Seeds = int | Sequence[int | None]
Origins = Sequence[tuple[int, int] | None]
"""For each env that gets a seed: a batch's seed, and the env's place in that batch."""
_TRIES_IN_A_RESET, _TRIES_AT_FIRST = 3, 200
_RENEW_PLAYED, _RENEW_ALL = 1, 2


def origins_of(seed: Seeds, num_envs: int) -> Origins:
    if isinstance(seed, str) or not isinstance(seed, Iterable):
        batch = parse_seed(seed)
        return [(batch, e) for e in range(num_envs)]
    if len(seed) != num_envs:
        raise ValueError(f"seed must be an integer, or {num_envs} of them; got {len(seed)}")
    return [None if own is None else (parse_seed(own), 0) for own in seed]


@wp.struct
class _Seeds:
    own: wp.array[int]
    count: wp.array[int]
    episode: wp.array[int]
    agent: wp.array[int]
    """This and `starting` have a row for each agent."""
    starting: wp.array[int]


@wp.func
def episode_seed(own: int, episodes_before: int) -> int:
    rng = random_stream(seed_at_epoch(own, episodes_before), EPISODE_STREAM)
    return wp.randi(rng)


@wp.func
def agent_seed(episode: int, agent: int) -> int:
    rng = random_stream(seed_at_epoch(episode, agent), AGENT_STREAM)
    return wp.where(agent == 0, episode, wp.randi(rng))


@wp.kernel(enable_backward=False)
def _begin(
    first: int,
    mask: wp.array[int],
    renew: int,
    seeds: _Seeds,
    valid: wp.array[int],
    wanted: wp.array[int],
    episodes: wp.array[Episode],
    starting: wp.array[int],
    stale: wp.array[int],
) -> None:
    e = first + wp.tid()
    starts, agents = selected(mask, e), episodes.shape[0] // valid.shape[0]
    starting[e] = wp.where(starts, 1, 0)
    played = renew == _RENEW_PLAYED and episodes[e * agents].steps > 0
    used = (played or renew == _RENEW_ALL) and seeds.count[e] > 0
    stale[e] = wp.where(starts and (valid[e] == 0 or used or wanted[e] >= 0), 1, 0)
    if starts:
        seeds.episode[e] = episode_seed(seeds.own[e], seeds.count[e])
        seeds.count[e] = seeds.count[e] + 1
    for agent in range(agents):
        row = e * agents + agent
        seeds.starting[row] = starting[e]
        if starts:
            seeds.agent[row] = agent_seed(seeds.episode[e], agent)
            episodes[row] = Episode()


@wp.kernel(enable_backward=False)
def _keep_invalid(first: int, valid: wp.array[int], stale: wp.array[int]) -> None:
    e = first + wp.tid()
    if valid[e] != 0:
        stale[e] = 0


class Seeding:
    """Each episode's seed follows from its env's, and from how many episodes came before.

    Attributes:
        episode_seeds: Of the present episodes.
        starting: The mask of the envs in which the last `begin` began one.
        agent_seeds, starting_agents: The same two with a row for each agent.
        shown_counts_as_used: Whether a course is used even if no step was taken on it.
    """

    shown_counts_as_used = False

    def __init__(self, course: Course, episodes: wp.array[Episode]) -> None:
        self._course, valid = course, course.result.valid
        count, device = len(valid), valid.device
        own, begun, self.episode_seeds, self.starting, self._stale = (
            wp.zeros(count, int, device) for _ in range(5)
        )
        self.agent_seeds, self.starting_agents = (
            array if len(episodes) == count else wp.zeros(len(episodes), int, device)
            for array in (self.episode_seeds, self.starting)
        )
        by_agent = {"agent": self.agent_seeds, "starting": self.starting_agents}
        self._seeds = filled(_Seeds, own=own, count=begun, episode=self.episode_seeds, **by_agent)
        self.choice = CourseChoice(course.generator)
        args = [
            None,
            0,
            self._seeds,
            valid,
            self.choice.wanted,
            episodes,
            self.starting,
            self._stale,
        ]
        self._begin = loaded_job(_begin, count, args, device)
        self._keep_invalid = loaded_job(_keep_invalid, count, [valid, self._stale], device)

    def begin(self, ctx: LaunchContext, mask: wp.array[int] | None, used_too: bool) -> None:
        """Seed new episodes. Invalid and unwanted courses are marked, and perhaps used ones."""
        which = _RENEW_ALL if self.shown_counts_as_used else _RENEW_PLAYED
        self._begin.set_arg(1, which if used_too else 0)
        run_masked(self._begin, ctx, mask)

    def renew(self, ctx: LaunchContext, tries: int = _TRIES_IN_A_RESET) -> None:
        """Replace the marked courses. The mark stays on those that are still invalid."""
        for _ in range(tries):
            self.choice.steer(ctx, self._stale)
            self._course.regenerate(mask=self._stale, advance=True, stream=ctx.stream, sync=False)
            self._keep_invalid(ctx)

    def reseed(self, origins: Origins, chosen: NDArray[np.intp], courses_too: bool) -> None:
        """Leaves the `chosen` envs that have an origin with valid courses."""
        given = {e: origin for e in chosen.tolist() if (origin := origins[e])}
        if not given:
            return
        envs, own, count = np.array([*given]), self._seeds.own.numpy(), self._seeds.count.numpy()
        seeds, places = np.array([*given.values()]).T
        for seed in np.unique(seeds).tolist():
            own[envs[seeds == seed]] = env_seeds(seed, places.max() + 1)[places[seeds == seed]]
        count[envs] = 0
        self._seeds.own.assign(own)
        self._seeds.count.assign(count)
        self._stale.assign(np.isin(np.arange(len(own)), envs).astype(np.int32))
        if courses_too:
            self.choice.forget(envs)
            if isinstance(producer := self._course.generator, CoursePool):
                producer.cut(envs, [*given.values()])
            producer.seeds.set(own[envs], envs)
            self._course.regenerate(mask=self._stale)
        self._keep_invalid(ctx := LaunchContext.for_call(self._stale.device))
        for _ in range(_TRIES_AT_FIRST):
            if not self._stale.numpy().any():
                return
            self.renew(ctx, 1)
        batch = self._course.result
        e = int(np.argmax(self._stale.numpy()))
        why = "; ".join(reason.text for reason in batch.reasons(batch.fail_mask.numpy()[e]))
        raise ValueError(f"courses gave no valid course in {_TRIES_AT_FIRST} tries: {why}")
