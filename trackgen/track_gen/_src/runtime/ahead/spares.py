"""A ring of spare courses for each env, each tagged with all that it was made from.

A GPU takes about as long to make one course as to make thousands. So when an env lacks the spare
that it needs, one refill makes that course along with every other that is missing or out of date.
"""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_room
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.seeds import SeedState
from track_gen._src.core.seeds.hash import seed_at_epoch
from track_gen._src.core.structs import filled
from track_gen._src.generate.pipeline.running.knob_table import DeviceTable, latch
from track_gen._src.generate.pipeline.running.program import Program
from track_gen._src.generate.plan import generation_kernel
from track_gen._src.runtime.shared.copies import row_copy
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.struct
class Ring:
    """Env `e` has the slots `e`, `e + num_envs` and so on, and its epochs take them in turn."""

    depth: int
    seeds: wp.array[int]
    epoch: wp.array[int]
    slot_seeds: wp.array[int]
    slot_epoch: wp.array[int]
    due: wp.array[int]
    """`[1]`: set while a refill is wanted."""


@wp.struct
class _Knobs:
    """All empty where the courses have no knobs."""

    envs: DeviceTable
    slots: DeviceTable
    trial: wp.array3d[int]
    """Scratch space for each slot, by its turn and its env."""


@wp.func
def _turn_of(ring: Ring, epoch: int) -> int:
    return (epoch % ring.depth + ring.depth) % ring.depth


@wp.func
def slot_of(ring: Ring, e: int, epoch: int) -> int:
    return _turn_of(ring, epoch) * ring.epoch.shape[0] + e


@wp.func
def _is_ready(ring: Ring, knobs: _Knobs, e: int, epoch: int) -> bool:
    """Whether its slot holds what env `e` would be generated from now, at that epoch."""
    slot, table, words = slot_of(ring, e, epoch), knobs.envs, knobs.trial.shape[2]
    ready = bool(ring.slot_seeds[slot] == ring.seeds[e] and ring.slot_epoch[slot] == epoch)
    if ready and words > 0:
        trial, made = DeviceTable(), knobs.slots
        trial.rules = table.rules
        trial.live = table.live
        trial.effect = knobs.trial[_turn_of(ring, epoch)]
        latch(trial, e, seed_at_epoch(ring.seeds[e], epoch))
        for w in range(words):
            if trial.effect[e, w] != made.effect[slot, w]:
                ready = False
    return ready


@generation_kernel
def _ask(
    first: int, mask: wp.array[int], ring: Ring, knobs: _Knobs, slots_out: wp.array[int]
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        epoch = ring.epoch[e] + 1
        ring.epoch[e] = epoch
        slots_out[e] = slot_of(ring, e, epoch)
        if not _is_ready(ring, knobs, e, epoch):
            ring.due[0] = 1  # every writer stores the same value


@generation_kernel
def _order(
    first: int,
    asking: wp.array[int],
    keeping: wp.array[int],
    ring: Ring,
    knobs: _Knobs,
    remade_out: wp.array[int],
    all_out: wp.array[int],
) -> None:
    slot, count = first + wp.tid(), ring.epoch.shape[0]
    e = slot % count
    start = ring.epoch[e] + wp.where(asking[e] != 0 or keeping[e] != 0, 0, 1)
    epoch = start + _turn_of(ring, slot // count - start)
    all_out[slot] = ring.due[0]
    remade_out[slot] = 0
    if ring.due[0] != 0:
        if not _is_ready(ring, knobs, e, epoch):
            remade_out[slot] = 1
            ring.slot_seeds[slot] = ring.seeds[e]
            ring.slot_epoch[slot] = epoch
            table, made = knobs.envs, knobs.slots
            for row in range(table.live.shape[0]):
                made.live[row, slot] = table.live[row, e]


def paired(ours: Any, theirs: Any) -> list[tuple[Any, Any]]:
    """The arrays of two batches of one kind."""
    names = [*columns_of(type(ours)), "obstacles"]
    return [(a, getattr(theirs, n)) for n in names if (a := getattr(ours, n, None)) is not None]


def next_seeds(producer: Any, depth: int) -> SeedState:
    """For each slot, the seed and the epoch that its env will ask for."""
    seeds, epoch = np.tile(producer.seeds.seeds.numpy(), depth), producer.seeds.epoch.numpy() + 1
    state = SeedState(0, len(seeds), producer.layout.device)
    state.seeds.assign(seeds)
    state.epoch.assign(
        (epoch + (np.arange(depth, dtype=np.int32)[:, None] - epoch) % depth).ravel()
    )
    return state


class Spares:
    """The next `depth` courses of each env of `producer`, which `maker` has a slot for.

    Attributes:
        live, result: The envs' courses, and the slots'.
        followers: What else a refill does, once it has made the courses.
        remade, every_slot: Masks for the followers. Both are empty unless a refill is due.
    """

    def __init__(self, producer: Any, maker: Any, knobs: "_Knobs | None" = None) -> None:
        count, device = producer.layout.num_envs, producer.layout.device
        self._producer, self.maker, self.size = producer, maker, maker.layout.num_envs
        self.live, self.result, self.depth = producer.result, maker.result, self.size // count
        self.followers: list[Callable[[LaunchContext], object]] = []
        self.ring: Ring = filled(
            Ring,
            depth=self.depth,
            seeds=producer.seeds.seeds,
            epoch=producer.seeds.epoch,
            slot_seeds=maker.seeds.seeds,
            slot_epoch=maker.seeds.epoch,
            due=wp.zeros(1, int, device),
        )
        self._slots, nobody = (wp.zeros(count, int, device) for _ in range(2))
        self.remade, self.every_slot = (wp.zeros(self.size, int, device) for _ in range(2))
        tags = self.ring, knobs or _Knobs()
        self._ask = loaded_job(_ask, count, [None, *tags, self._slots], device)
        args = [None, nobody, *tags, self.remade, self.every_slot]
        self._order = loaded_job(_order, self.size, args, device)

    def keep(self, mask: wp.array[int]) -> None:
        """From now on, refills leave the slot of the present course to the envs in this mask."""
        self._order.set_arg(1, mask)

    def advance(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """The same as the producer's ``enqueue(ctx, advance=True, mask=mask)``."""
        run_masked(self._ask, ctx, mask)
        ctx.skip_unless(self.ring.due, lambda: self._refill(ctx, mask))
        self._deal(ctx, mask)

    def _refill(self, ctx: LaunchContext, asking: wp.array[int]) -> None:
        run_masked(self._order, ctx, asking)
        self._make(ctx)
        for follow in self.followers:
            follow(ctx)
        ctx.fill(self.ring.due, 0)

    def _make(self, ctx: LaunchContext) -> None:
        self.maker.enqueue(ctx, mask=self.remade)

    def _deal(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """A producer that only copies deals for itself, and its spares serve the followers."""
        self._producer.enqueue(ctx, mask=mask)


def program_of(producer: object) -> Program | None:
    """Its program, if the courses depend on nothing but their seeds and knobs."""
    program = getattr(producer, "program", producer)
    if not isinstance(program, Program) or any(b.stage.foreign for b in program._resolved.stages):
        return None
    return program


class GeneratedSpares(Spares):
    """A second program makes them."""

    def __init__(self, producer: object, depth: int) -> None:
        if (program := program_of(producer)) is None:
            raise ValueError(
                "courses_ahead must be 0 unless a built-in generator makes the courses, as any "
                f"other may read what cannot be foreseen; got {depth}"
            )
        count, device = program.layout.num_envs, program.layout.device
        size, each = depth * count, sum(program._work.row_bytes)
        check_room(f"courses_ahead={depth}", size, size * each, device)
        spec = program.spec
        spec = dataclasses.replace(spec, batch=dataclasses.replace(spec.batch, num_envs=size))
        with warnings.catch_warnings(action="ignore"):  # the original gave them
            maker = Program(spec, seeds=next_seeds(program, depth))
        ours, theirs = program._table.on_device, maker._table.on_device
        trial = wp.zeros((depth, *ours.effect.shape), int, device)
        super().__init__(program, maker, filled(_Knobs, envs=ours, slots=theirs, trial=trial))
        self._rules = theirs.rules, ours.rules
        latched = (ours.effect, theirs.effect), (program._work.seed, maker._work.seed)
        self._copy = row_copy([*paired(self.live, self.result), *latched], self._slots, size)

    def advance(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if any(self._producer._taps.steps.values()):  # only the program itself fills its taps
            self._producer.enqueue(ctx, advance=True, mask=mask)
        else:
            super().advance(ctx, mask)

    def _make(self, ctx: LaunchContext) -> None:
        ctx.copy(*self._rules)
        super()._make(ctx)

    def _deal(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        run_masked(self._copy, ctx, mask)
