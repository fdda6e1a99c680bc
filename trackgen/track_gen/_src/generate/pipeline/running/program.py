"""A spec with its buffers and launches."""

import collections
import types
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

import warp as wp

from track_gen._src.core.checks import check_array, check_flag, get_device, warn_caller
from track_gen._src.core.execution import LaunchContext, NotCapturableError
from track_gen._src.core.execution.compiling import compile_together
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor, torch_is_capturing
from track_gen._src.core.execution.graphs import GraphCache
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import ConfigWarning, KnobGroup
from track_gen._src.core.results import GateSequence, Layout, Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.seeds import SeedState
from track_gen._src.core.seeds.rng import PerEnvSeededRNG
from track_gen._src.core.seeds.state import SEED_KERNELS
from track_gen._src.core.seeds.writes import Seeds
from track_gen._src.generate.pipeline.limits import bounds_of, capacity_of
from track_gen._src.generate.pipeline.resolve import BoundStage, Resolved, resolve
from track_gen._src.generate.pipeline.running.knob_table import KnobTable
from track_gen._src.generate.pipeline.running.memory import dry_run, family_of, refuse_too_large
from track_gen._src.generate.pipeline.running.params import StageParams, params_of
from track_gen._src.generate.pipeline.running.passes import PASS_KERNELS, Passes
from track_gen._src.generate.pipeline.running.taps import Taps
from track_gen._src.generate.pipeline.spec import PipelineSpec
from track_gen._src.generate.plan import Step, Workspace

G = TypeVar("G", bound=KnobGroup)
SeedsLike = Seeds | PerEnvSeededRNG | SeedState | None
Mask = wp.array[int] | None


class LowYieldWarning(UserWarning):
    """Most of the first batch is invalid."""


@runtime_checkable
class Producer(Protocol):
    """Whatever makes courses in place: a generator, a program, or an object of your own."""

    @property
    def result(self) -> Any:
        """The batch that it overwrites."""

    @property
    def layout(self) -> Layout:
        """The shape and device of `result`."""

    def enqueue(self, ctx: LaunchContext, *, advance: bool = False, mask: Mask = None) -> Any:
        """Launch a generation through `ctx`, for all envs or those where `mask` is not 0."""


class FlatConfig(Protocol):
    """The config that a spec was written from. It also knows the knobs that the spec leaves out."""

    def _idle_advice(self, said: list[str]) -> list[str]: ...


@dataclass(frozen=True)
class StageKnobs:
    """The knobs as one stage sees them while it plans."""

    resolved: Resolved
    table: KnobTable
    stage: BoundStage

    def host(self, group: type[G]) -> G:
        return self.resolved.find(group, self.stage)[1]

    def device(self, group: type[G]) -> Any:
        return self.table.structs(self.resolved.find(group, self.stage)[0], group)


class Program:
    """Made by `build`. It holds a first batch, and allocates nothing after that."""

    def __init__(
        self,
        spec: PipelineSpec,
        *,
        seeds: SeedsLike = None,
        stream: StreamLike = None,
        out: Track | GateSequence | None = None,
        _config: FlatConfig | None = None,
    ) -> None:
        self._resolved = resolved = resolve(spec)
        batch, family, advice = spec.batch, family_of(spec), resolved.advice()
        advice += resolved.idle_advice(advice) if _config is None else _config._idle_advice(advice)
        self.layout = Layout(batch.num_envs, resolved.stride, get_device(batch.device))
        self.stream = stream
        """Where calls that name no stream run."""
        ctx = self._context(None)
        refuse_capture(ctx.device, "building a generator")
        refuse_too_large(resolved)
        compile_together(
            [*dry_run(resolved, ctx.device).kernels, *PASS_KERNELS, *SEED_KERNELS], ctx.device
        )
        wp.synchronize_device(ctx.device)  # `seeds` and `out` may come from another stream
        with ctx.scope():
            self.seeds = _seed_state(seeds, self.layout, stream)
            self.result: Any = family.alloc(self.layout) if out is None else self._checked(out)
            """The batch that every run overwrites."""
            self._table = KnobTable(resolved, ctx.device)
            self._work = Workspace(family, self.layout, batch.n_max, self.result)
            self._plan(_config)
        self.params: Mapping[str, StageParams] = params_of(self._table, spec.ids, stream)
        """`params[stage_id][knob]` is a live array with a value for each env."""
        self.inputs: Mapping[str, wp.array[Any]] = types.MappingProxyType(self._work.inputs)
        """Arrays that stages read on every run, such as external centerlines."""
        self._graphs = GraphCache()
        for sentence in advice:
            warn_caller(sentence, ConfigWarning)
        self._emit(ctx, False, None)
        ctx.synchronize()
        if "centerline.xy" not in self.inputs:  # whose first batch is only a placeholder
            _warn_of_low_yield(self.result)

    @property
    def spec(self) -> PipelineSpec:
        """The pipeline that it runs, as last retuned."""
        return self._resolved.spec

    @property
    def capturable(self) -> bool:
        """Whether a graph can record a run."""
        return all(bound.stage.capturable for bound in self._resolved.stages)

    @property
    def capacity(self) -> Mapping[str, float]:
        """`max_loop_length` bounds the centerline and borders of valid tracks, where known."""
        return capacity_of(self._resolved)

    @property
    def bounds(self) -> Mapping[str, float]:
        """`size_hi` is the largest `size` in the spec."""
        return bounds_of(self._resolved)

    @property
    def graph(self) -> wp.Graph | None:
        """On CUDA, the graph that a plain `run` replays, once there has been one."""
        return self._graphs.get((False, None))

    def run(
        self,
        *,
        stream: StreamLike = None,
        sync: bool = True,
        advance: bool = False,
        mask: Mask = None,
    ) -> Any:
        """Generate, and return `result`. `advance` first moves on to the next epoch.

        With `mask`, only the envs where it is not 0 advance and are generated.
        """
        ctx = self._context(stream)
        advance = check_flag("advance", advance)
        self._check_mask(mask, advance)
        anchor(ctx.stream, self, mask)
        if ctx.device.is_cuda and self.capturable and not (ctx.capturing or torch_is_capturing()):
            key = advance, None if mask is None else mask.ptr
            self._graphs.replay(ctx, key, lambda inner: self._emit(inner, advance, mask), mask)
        else:
            self._emit(ctx, advance, mask)
        if sync:
            ctx.synchronize()
        return self.result

    def enqueue(
        self,
        ctx: LaunchContext | None = None,
        *,
        stream: StreamLike = None,
        advance: bool = False,
        mask: Mask = None,
    ) -> Any:
        """As `run`, with plain launches and no waiting. With `ctx`, `mask` stands alone."""
        if ctx is not None and stream is not None:
            raise ValueError("pass ctx or stream, not both")
        advance = check_flag("advance", advance)
        self._check_mask(mask, advance or ctx is not None)
        ctx = ctx or self._context(stream)
        anchor(ctx.stream, self, mask)
        self._emit(ctx, advance, mask)
        return self.result

    def tap(self, port: str, *, after: str) -> wp.array[Any]:
        """A flat copy of `port` as the stage `after` leaves it, which every run keeps current.

        The ports are `cl.xy` and `cl.count`, and `control.xy` and `control.count` for
        the generator's control points. A graph recorded before this call does not fill it, and on
        CUDA a course records its own at its first regeneration. A new tap rebuilds the batch from
        the same seeds and knobs, but from `inputs` as they are now.
        """
        ctx = self._context(None)
        refuse_capture(ctx.device, "adding a tap")
        with ctx.scope():
            array, new = self._taps.get(port, after)
        if new:
            # Seeds and knobs are latched, so the last pass alone gives the same courses again.
            self._graphs.clear()
            ctx.fill(self._work.active, 1)
            for step in self._one_pass() + self._passes.settle[-1:] + self._ending:
                step(ctx)
            ctx.synchronize()
        return array

    def retune(self, spec: PipelineSpec) -> bool:
        """Take another spec's knob values, for the next run and for recorded graphs.

        Returns False, and changes nothing, if that spec needs other buffers or stages.
        """
        resolved = resolve(spec)
        foreign = any(bound.stage.foreign for bound in resolved.stages)
        if foreign or resolved.shape() != self._resolved.shape():
            return False
        ctx = self._context(None)
        refuse_capture(ctx.device, "retuning")
        with ctx.scope():
            self._table.retune(resolved)
        self._resolved = resolved
        return True

    def _plan(self, config: FlatConfig | None) -> None:
        work, resolved = self._work, self._resolved
        if resolved.stages[0].stage.foreign:
            work.plugin_config = config or resolved.plugin_config()
        self._taps, self._steps = Taps(work), dict[str, list[Step]]()
        for bound in resolved.stages:
            knobs = StageKnobs(resolved, self._table, bound)
            self._steps[bound.id] = list(bound.stage.plan(work, knobs))
            self._taps.offer(bound.id)
        self._passes = Passes(work, self._table.on_device, self.seeds, self.spec.batch.retries)
        self._ending = self._passes.poison() if self.spec.batch.on_invalid == "poison" else []
        for step in self._one_pass():
            if isinstance(step, Job):
                step.load()  # so that compiling is not mistaken for the cost of a run

    def _one_pass(self) -> list[Step]:
        taps = self._taps.steps
        return [step for id, steps in self._steps.items() for step in (*steps, *taps[id])]

    def _emit(self, ctx: LaunchContext, advance: bool, mask: Mask) -> None:
        if ctx.capturing and not self.capturable:
            name = self._resolved.stages[0].stage.name
            raise NotCapturableError(f"the generator {name!r} needs the host: run it eagerly")
        self._passes.begin(advance, mask)(ctx)
        stages = self._one_pass()
        for settle in self._passes.settle:
            for step in stages:
                step(ctx)
            settle(ctx)
        for step in self._ending:
            step(ctx)

    def _context(self, stream: StreamLike) -> LaunchContext:
        return LaunchContext.for_call(self.layout.device, stream, default=self.stream)

    def _check_mask(self, mask: Mask, allowed: bool) -> None:
        if mask is not None:
            check_array("mask", mask, wp.int32, self.layout.num_envs, self.layout.device)
            if not allowed:
                raise ValueError("mask needs advance=True, which gives those envs new courses")

    def _checked(self, out: Track | GateSequence) -> Track | GateSequence:
        family = family_of(self.spec)
        if not isinstance(out, family):
            raise TypeError(f"out must be a {family.__name__}; got {type(out).__name__}")
        if missing := [name for name in columns_of(family) if getattr(out, name) is None]:
            raise ValueError(
                f"out lacks {', '.join(missing)}: make it with {family.__name__}.alloc"
            )
        out.validate()
        if out.layout != self.layout:
            raise ValueError(f"out must have {self.layout}; got {out.layout}")
        return out


def build(
    spec: PipelineSpec,
    *,
    seeds: SeedsLike = None,
    stream: StreamLike = None,
    out: Track | GateSequence | None = None,
) -> Program:
    """Check a spec, allocate for it, and generate once. `out` is a batch to write into."""
    return Program(spec, seeds=seeds, stream=stream, out=out)


def _seed_state(seeds: SeedsLike, layout: Layout, stream: StreamLike) -> SeedState:
    if isinstance(seeds, SeedState):
        check_array("seeds", seeds.seeds, wp.int32, layout.num_envs, layout.device)
        return seeds
    return SeedState(0 if seeds is None else seeds, layout.num_envs, layout.device, stream=stream)


def _warn_of_low_yield(result: Track | GateSequence) -> None:
    assert result.fail_mask is not None
    masks = result.fail_mask.numpy()
    failed = masks[masks != 0].tolist()
    if 2 * len(failed) > len(masks):
        causes = collections.Counter(result.reasons(mask)[0] for mask in failed)
        cause, times = causes.most_common(1)[0]
        warn_caller(
            f"{len(failed)} of {len(masks)} courses are invalid, {times} of them for "
            f"{cause.name}: {cause.text}. To find changes that help, run `trackgen stats` or "
            "track_gen.tuning.advise on these settings",
            LowYieldWarning,
        )
