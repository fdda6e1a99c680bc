"""The seeds and epochs of a batch."""

import warp as wp

from track_gen._src.core.checks import check_array, check_count, check_room, get_device
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.seeds.rng import PerEnvSeededRNG
from track_gen._src.core.seeds.writes import Integers, Seeds, _write, write_seeds


@wp.kernel(enable_backward=False)
def _step_epochs(mask: wp.array[int], restart: bool, epoch: wp.array[int]) -> None:
    e = wp.tid()
    if mask.shape[0] == 0 or mask[e] != 0:
        epoch[e] = wp.where(restart, 0, epoch[e] + 1)


SEED_KERNELS = _step_epochs, _write


class SeedState:
    """Each env's seed and epoch. Advancing an epoch gives that env an unrelated course.

    An integer, list or NumPy array is copied. A `wp.array` or a `PerEnvSeededRNG` is
    read in place, so later writes to it reach the next generation. On CUDA, the methods run on
    `stream` unless an enclosing scope names another.
    """

    def __init__(
        self,
        seeds: Seeds | PerEnvSeededRNG,
        num_envs: int,
        device: wp.Device | str,
        *,
        stream: StreamLike = None,
    ) -> None:
        self.num_envs = check_count("num_envs", num_envs)
        self.device = get_device(device)
        check_room(f"num_envs={num_envs}", self.num_envs, 16 * self.num_envs, self.device)
        self._stream = stream
        self.rng = seeds if isinstance(seeds, PerEnvSeededRNG) else None
        """The rng that owns the seeds, if any."""
        self._borrowed = isinstance(seeds, wp.array)
        self._epoch: wp.array[int] = wp.zeros(self.num_envs, wp.int32, self.device)
        self._seeds: wp.array[int]
        if isinstance(seeds, PerEnvSeededRNG | wp.array):
            self._seeds = seeds.seeds_warp if isinstance(seeds, PerEnvSeededRNG) else seeds
            name = "rng's seeds" if self.rng else "seeds"
            check_array(name, self._seeds, wp.int32, self.num_envs, self.device)
        else:
            self._seeds = wp.empty(self.num_envs, wp.int32, self.device)
            write_seeds(seeds, None, self._seeds)
        wp.load_module(_step_epochs.module, self.device)

    @property
    def seeds(self) -> wp.array[int]:
        """The live `[num_envs]` int32 seeds."""
        return self._seeds

    @property
    def epoch(self) -> wp.array[int]:
        """The live `[num_envs]` int32 epochs."""
        return self._epoch

    def advance(self, mask: wp.array[int] | None = None) -> None:
        """Add one to the epoch of every env, or of those whose `mask` is not 0."""
        self._step(mask, restart=False)

    def reset_epoch(self, mask: wp.array[int] | None = None) -> None:
        """Return every env, or those whose `mask` is not 0, to epoch 0."""
        self._step(mask, restart=True)

    def set(self, seeds: Seeds, ids: Integers | None = None) -> None:
        """Reseed every env, or env `ids[j]` with `seeds[j]`, and return them to epoch 0."""
        if self._borrowed:
            raise RuntimeError(
                "these seeds are your own wp.array, which is never overwritten: "
                "write the new seeds into it, then regenerate"
            )
        states = self.rng.states_warp if self.rng else None
        with LaunchContext.for_call(self.device, default=self._stream).scope():
            write_seeds(seeds, ids, self._seeds, epoch=self._epoch, states=states)

    def _step(self, mask: wp.array[int] | None, restart: bool) -> None:
        if mask is not None:
            check_array("mask", mask, wp.int32, self.num_envs, self.device)
        ctx = LaunchContext.for_call(self.device, default=self._stream)
        ctx.launch(_step_epochs, self.num_envs, [mask, restart], [self._epoch])
