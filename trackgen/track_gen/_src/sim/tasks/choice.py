"""Which course each env is on, and how it is sent to a chosen one.

A course's id is its index in a pool, or the seed that generates it at epoch 0.
"""

import numbers
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.seeds.hash import seed_at_epoch, seed_reaching
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.sim.tasks.sources import CoursePool

Chosen = Any
"""An int32 ``wp.array``, or on the host an id or a file's name, or one for each env."""
USUAL = -1
_LAST_SEED = 2**31 - 1


@wp.struct
class _Dealer:
    seeds: wp.array[int]
    epoch: wp.array[int]
    wanted: wp.array[int]
    pins: wp.array[wp.vec2i]
    """The epoch at which an env has a chosen course, and that course."""
    own_seeds: wp.array[int]
    """What `seeds` held before a choice borrowed it."""
    dealt: wp.array[int]
    """Empty unless the courses are a pool."""
    last_id: int


@wp.kernel(enable_backward=False)
def _ask(first: int, mask: wp.array[int], ids: wp.array[int], dealer: _Dealer) -> None:
    e = first + wp.tid()
    if selected(mask, e) and ids[e] >= 0:
        dealer.wanted[e] = ids[e]


@wp.kernel(enable_backward=False)
def _steer(first: int, stale: wp.array[int], dealer: _Dealer) -> None:
    """The epoch goes on counting, because those who follow a course watch it for changes."""
    e = first + wp.tid()
    if stale[e] == 0:
        return
    wanted, pin, epoch = int(dealer.wanted[e]), wp.vec2i(dealer.pins[e]), int(dealer.epoch[e])
    if pin[1] >= 0 and seed_at_epoch(dealer.seeds[e], pin[0]) == pin[1]:
        dealer.seeds[e] = dealer.own_seeds[e]
    dealer.wanted[e] = USUAL
    dealer.pins[e] = wp.vec2i(USUAL, USUAL)
    if wanted >= 0 and wanted <= dealer.last_id:
        dealer.pins[e] = wp.vec2i(epoch + 1, wanted)
        dealer.own_seeds[e] = dealer.seeds[e]
        if dealer.dealt.shape[0] == 0:
            dealer.seeds[e] = seed_reaching(wanted, epoch + 1)


@wp.kernel(enable_backward=False)
def _identify(first: int, dealer: _Dealer, ids_out: wp.array[int]) -> None:
    e = first + wp.tid()
    if dealer.dealt.shape[0] > 0:
        ids_out[e] = dealer.dealt[e]
    else:
        ids_out[e] = seed_at_epoch(dealer.seeds[e], dealer.epoch[e])


class CourseChoice:
    """Steers a generator or a pool.

    Attributes:
        wanted: The id of each env's next course, or `USUAL`. Its next reset takes the entry out.
        files: The path of each course of a pool that was read from files.
    """

    def __init__(self, producer: Any) -> None:
        count, device = producer.layout.num_envs, producer.layout.device
        self._pool = pool = producer if isinstance(producer, CoursePool) else None
        self._origins: Sequence[Any] = getattr(pool and pool.pool, "courses", ())
        self.files = [str(origin.path or origin.name) for origin in self._origins]
        self.wanted: wp.array[int] = wp.full(count, USUAL, int, device)
        self._ids: wp.array[int] = wp.zeros(count, int, device)
        self._dealer = dealer = filled(
            _Dealer,
            seeds=producer.seeds.seeds,
            epoch=producer.seeds.epoch,
            wanted=self.wanted,
            pins=pool.pins if pool else wp.full(count, wp.vec2i(USUAL), wp.vec2i, device),
            own_seeds=wp.zeros(count, int, device),
            dealt=pool.dealt if pool else None,
            last_id=pool.pool.layout.num_envs - 1 if pool else _LAST_SEED,
        )
        self._ask = loaded_job(_ask, count, [None, None, dealer], device)
        self._steer = loaded_job(_steer, count, [None, dealer], device)
        self._identify = loaded_job(_identify, count, [dealer, self._ids], device)

    def ids(self, ctx: LaunchContext) -> wp.array[int]:
        self._identify(ctx)
        return self._ids

    def ask(self, ctx: LaunchContext, mask: wp.array[int] | None, ids: wp.array[int]) -> None:
        check_array("courses", ids, wp.int32, len(self._ids), self._ids.device)
        self._ask.set_arg(1, ids)
        run_masked(self._ask, ctx, mask)

    def steer(self, ctx: LaunchContext, stale: wp.array[int]) -> None:
        """Decide what the next advance gives the `stale` envs."""
        run_masked(self._steer, ctx, stale)

    def forget(self, envs: NDArray[np.intp]) -> None:
        """These envs are about to get new seeds."""
        pins = self._dealer.pins.numpy().copy()
        pins[envs] = USUAL
        self._dealer.pins.assign(pins)

    def from_host(self, chosen: Chosen, envs: NDArray[np.intp]) -> NDArray[np.int32]:
        """The checked ids of the whole batch, with `USUAL` for all but `envs`."""
        ids = np.full(len(self._ids), USUAL, np.int32)
        given = np.asarray(chosen.tolist() if hasattr(chosen, "tolist") else chosen, object)
        given = given[envs] if given.shape == ids.shape else given
        if given.shape not in ((), envs.shape):
            raise ValueError(
                f"courses must be one course, or one for each of the {len(ids)} envs or of the "
                f"{len(envs)} selected ones; got shape {list(given.shape)}"
            )
        ids[envs] = [self._id_of(course) for course in given.ravel()]
        return ids

    def check_granted(self, ctx: LaunchContext, ids: NDArray[np.int32]) -> None:
        present = self.ids(ctx)
        ctx.synchronize()
        for e in np.flatnonzero((ids != USUAL) & (ids != present.numpy()))[:1]:
            raise ValueError(
                f"courses: the seed {ids[e]} gives no valid course with these settings, so env "
                f"{e} was given another"
            )

    def _id_of(self, course: object) -> int:
        if course is None:
            return USUAL
        if isinstance(course, str | os.PathLike) and self.files:
            course = self._index_of(os.fspath(course))
        last, whole = self._dealer.last_id, isinstance(course, numbers.Integral)
        if not whole or isinstance(course, bool) or not USUAL <= course <= last:  # type: ignore[operator]
            what = "names or indices" if self.files else "indices" if self._pool else "seeds"
            raise ValueError(f"courses must be {what} from 0 to {last}; got {course!r:.60}")
        index: int = int(course)  # type: ignore[call-overload]
        if self._pool and index != USUAL and not self._pool.playable[index]:
            raise ValueError(f"courses: {self.files[index] if self.files else index} is invalid")
        return index

    def _index_of(self, name: str) -> int:
        found = [k for k, file in enumerate(self.files) if Path(file) == Path(name)] or [
            k
            for k, origin in enumerate(self._origins)
            if name in (origin.name, Path(self.files[k]).name, Path(self.files[k]).stem)
        ]
        if not found:
            names = [origin.name for origin in self._origins]
            raise ValueError(f"courses: {unknown_name(name, names, 'course')}")
        if len(found) > 1:
            raise ValueError(f"courses: {name!r} fits the indices {found!s:.60}: give one of them")
        return found[0]
