"""Bookkeeping round the stages: which envs a pass builds, from which seed, with what verdict."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import GateSequence
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.seeds import SeedState
from track_gen._src.core.seeds.hash import seed_at_epoch
from track_gen._src.core.structs import filled
from track_gen._src.generate.pipeline.running.knob_table import DeviceTable, latch
from track_gen._src.generate.plan import Step, Verdict, Workspace, generation_kernel, place_of
from track_gen._src.generate.stages.gate_clearance import CLEARANCE_BITS

_RETRY_SALT = 0x5BD1E995
_KEPT_BY_POISON = ("valid", "generation", "fail_mask", "fail_index", "truncated")
_NAN_WORD = int(np.float32(np.nan).view(np.int32))


@wp.struct
class _EnvState:
    seeds: wp.array[int]
    epoch: wp.array[int]
    generation: wp.array[int]
    pass_seed: wp.array[int]
    valid: wp.array[int]
    verdict: Verdict


@wp.func
def _start_pass(state: _EnvState, e: int, seed: int) -> None:
    state.pass_seed[e] = seed
    state.verdict.fail_mask[e] = 0
    state.verdict.fail_index[e] = -1


@generation_kernel
def _begin(
    first: int,
    active: wp.array[int],
    mask: wp.array[int],
    advance: int,
    table: DeviceTable,
    state: _EnvState,
) -> None:
    e = first + wp.tid()
    if mask.shape[0] > 0 and mask[e] == 0:
        active[e] = 0
        return
    active[e] = 1
    state.epoch[e] = state.epoch[e] + advance
    state.generation[e] = state.epoch[e]
    _start_pass(state, e, seed_at_epoch(state.seeds[e], state.epoch[e]))
    latch(table, e, state.pass_seed[e])


@generation_kernel
def _settle(first: int, active: wp.array[int], retry: int, final: int, state: _EnvState) -> None:
    """Leave only the invalid envs active, with a new seed if another try follows.

    The reasons in `final` cause no new draw, which would give a stored seed another course.
    """
    e = first + wp.tid()
    if active[e] != 0:
        failed = state.verdict.fail_mask[e] != 0
        state.valid[e] = wp.where(failed, 0, 1)
        active[e] = wp.where(failed, 1, 0)
        if retry > 0 and state.verdict.fail_mask[e] & ~final != 0:
            _start_pass(state, e, seed_at_epoch(state.pass_seed[e] ^ _RETRY_SALT, retry))


@generation_kernel
def _blank(
    first: int, active: wp.array[int], lanes: int, word: int, rows_out: wp.array2d[int]
) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] != 0:
        for i in range(lane, rows_out.shape[1], lanes):
            rows_out[e, i] = word


PASS_KERNELS = _begin, _settle, _blank


class Passes:
    """The steps before the first pass, after each, and after the last."""

    def __init__(self, work: Workspace, table: DeviceTable, seeds: SeedState, retries: int) -> None:
        self._work = work
        state = filled(
            _EnvState,
            seeds=seeds.seeds,
            epoch=seeds.epoch,
            generation=work.column("generation"),
            pass_seed=work.seed,
            valid=work.column("valid"),
            verdict=work.verdict,
        )
        self._begin = work.job(_begin, None, 0, table, state)
        final = CLEARANCE_BITS if work.family is GateSequence else 0
        self.settle: list[Step] = [
            work.job(_settle, retry, final, state) for retry in (*range(1, retries + 1), 0)
        ]

    def begin(self, advance: bool, mask: wp.array[int] | None) -> Job:
        self._begin.set_arg(1, mask)
        self._begin.set_arg(2, int(advance))
        return self._begin

    def poison(self) -> list[Step]:
        """Empty the envs that are still invalid."""
        return [
            self._work.wide_job(
                _blank, _NAN_WORD * column.per_point, _words(self._work.column(name))
            )
            for name, column in columns_of(self._work.family).items()
            if name not in _KEPT_BY_POISON
        ]


def _words(array: wp.array[Any]) -> Any:
    """The same memory as a row of int32 for each env."""
    shape = array.shape[0], array.strides[0] // 4
    return wp.array(ptr=array.ptr, dtype=wp.int32, shape=shape, device=array.device)
