"""A plugin's generator as a stage, and a built-in stage as a plugin's generator."""

import inspect
import types
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray, KnobGroup
from track_gen._src.core.results import Layout, Track
from track_gen._src.generate.generators.common import LOOP_GROUPS, RawKnobs, SizeKnobs
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    UniformKnobs,
    Workspace,
    generation_kernel,
)


@dataclass(frozen=True)
class GeneratorSpec:
    """A generator of closed centerlines.

    `alloc_scratch(config)` runs once. `generate(seeds, config, centerline, valid, scratch)`
    then fills `config.num_points` `wp.vec2` points for each env, `config.scale` included,
    and sets `valid` to 1. It may also take these keywords:

    - `ctx`, the `track_gen.exec.LaunchContext` to launch through;
    - `knobs`, a `KnobArray` with each env's values of the `knobs` group;
    - `mask`, which is 0 for the envs whose output will not be used.
    """

    name: str
    """The value of `generator` that picks it."""
    alloc_scratch: Callable[[Any], Any]
    generate: Callable[..., object]
    capturable: bool = True
    """False if `generate` allocates or reads back."""
    _: KW_ONLY
    knobs: type[KnobGroup] | None = None
    """Its settings, which get checks, sliders and entries in settings files."""
    help: str = ""
    """A sentence about its shapes."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"name must be text that is not empty; got {self.name!r:.60}")
        for name in ("alloc_scratch", "generate"):
            if not callable(getattr(self, name)):
                raise TypeError(f"{name} must be callable; got {getattr(self, name)!r:.60}")
        if self.knobs is not None:
            if not (isinstance(self.knobs, type) and issubclass(self.knobs, KnobGroup)):
                raise TypeError(f"knobs must be a subclass of KnobGroup; got {self.knobs!r:.60}")


@generation_kernel
def _adopt(
    first: int,
    active: wp.array[int],
    size: KnobArray[SizeKnobs],
    points: wp.array2d[wp.vec2],
    valid: wp.array[int],
    gave_up_out: wp.array[int],
    raw_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        for i in range(points.shape[1]):
            raw_out.xy[e, i] = points[e, i] * size[e].size
        raw_out.count[e] = points.shape[1]
        gave_up_out[e] = wp.where(valid[e] == 0, 1, 0)


def stage_of(spec: GeneratorSpec) -> Stage:
    def plan(work: Workspace, knobs: Knobs) -> list[Step]:
        slots = knobs.host(RawKnobs).num_points
        points, valid = work.buffer(wp.vec2, slots), work.buffer(int)
        work.loop = work.new_loop(slots)
        adopt = work.job(_adopt, knobs.device(SizeKnobs), points, valid, work.gave_up, work.loop)
        if work.counting:
            return [adopt]
        valid.fill_(1)
        with wp.ScopedDevice(work.layout.device):
            scratch = spec.alloc_scratch(work.plugin_config)
        arguments = work.seed, work.plugin_config, points.flatten(), valid, scratch
        offered = {"mask": work.active, "knobs": spec.knobs and knobs.device(spec.knobs)}
        taken = inspect.signature(spec.generate).parameters.keys()

        def generate(ctx: LaunchContext) -> None:
            keywords = {k: v for k, v in (offered | {"ctx": ctx}).items() if k in taken}
            with ctx.scope(), wp.ScopedDevice(ctx.device):
                spec.generate(*arguments, **keywords)

        return [generate, adopt]

    return Stage(
        kind="generator",
        name=spec.name,
        help=spec.help or "A plugin generator.",
        groups=(*LOOP_GROUPS, *([spec.knobs] if spec.knobs else [])),
        plan=plan,
        capturable=spec.capturable,
        foreign=True,
        open_params=spec.knobs is None,
    )


class _LoneStage:
    """The buffers and launches of a generator stage outside any pipeline."""

    def __init__(self, stage: Stage, config: Any) -> None:
        layout = Layout(config.num_envs, 1, config.device)
        # The pipeline applies `size` to whatever a plugin returns.
        knobs = UniformKnobs(types.SimpleNamespace(**vars(config) | {"size": 1.0}), layout)
        if stage.check:
            stage.check(knobs)
        self.work = Workspace(Track, layout, config.num_points, Track.alloc(layout))
        self.work.active.fill_(1)
        self.steps = stage.plan(self.work, knobs)


def _run_alone(
    seeds: wp.array[int],
    config: Any,
    centerline: wp.array[wp.vec2],
    valid: wp.array[int],
    scratch: _LoneStage,
    ctx: LaunchContext | None = None,
) -> None:
    ctx = ctx or LaunchContext.for_call(seeds.device)
    ctx.copy(scratch.work.seed, seeds)
    for step in scratch.steps:
        step(ctx)
    ctx.copy(centerline, scratch.work.loop.xy.flatten())
    ctx.fill(valid, 1)


def generator_spec_of(stage: Stage) -> GeneratorSpec:
    """A built-in generator behind the plugin contract, so that a plugin can build on it."""
    return GeneratorSpec(
        stage.name, lambda config: _LoneStage(stage, config), _run_alone, help=stage.help
    )
