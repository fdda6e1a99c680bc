"""A built-in generator behind the plugin contract, so that a plugin can build on it."""

import dataclasses
from typing import Any

import warp as wp

from track_gen._src.core.checks import get_device
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import Layout, Track
from track_gen._src.core.seeds import SeedState
from track_gen._src.generate.pipeline.configs import TrackGenConfig, picked
from track_gen._src.generate.pipeline.plugins import GeneratorSpec
from track_gen._src.generate.pipeline.resolve import BoundStage, Resolved
from track_gen._src.generate.pipeline.running.knob_table import KnobTable
from track_gen._src.generate.pipeline.running.passes import Passes
from track_gen._src.generate.pipeline.running.program import StageKnobs
from track_gen._src.generate.pipeline.spec import BatchSpec, PipelineSpec
from track_gen._src.generate.plan import Stage, Step, Workspace


class _Scratch:
    """A pipeline of the generator stage alone."""

    def __init__(self, stage: Stage, config: TrackGenConfig) -> None:
        # The pipeline applies `size` to whatever a plugin returns.
        config = dataclasses.replace(config, generator=stage.name, generator_params=None, size=1.0)
        bound = BoundStage("generator", stage, tuple(g(**picked(config, g)) for g in stage.groups))
        batch = BatchSpec(config.num_envs, config.device, config.num_points)
        resolved = Resolved(PipelineSpec(batch, ()), (bound,), ())
        if stage.check:
            stage.check(resolved)
        layout = Layout(batch.num_envs, 1, get_device(batch.device))
        self._table = table = KnobTable(resolved, layout.device)
        self._result = Track.alloc(layout)
        self.work = Workspace(Track, layout, batch.n_max, self._result)
        self.seeds = SeedState(0, layout.num_envs, layout.device)
        begin = Passes(self.work, table.on_device, self.seeds, 0).begin(False, None)
        self.steps: list[Step] = [begin, *stage.plan(self.work, StageKnobs(resolved, table, bound))]


def _generate(
    seeds: wp.array[int],
    config: Any,
    centerline: wp.array[wp.vec2],
    valid: wp.array[int],
    scratch: _Scratch,
    ctx: LaunchContext | None = None,
) -> None:
    ctx = ctx or LaunchContext.for_call(seeds.device)
    ctx.copy(scratch.seeds.seeds, seeds)
    for step in scratch.steps:
        step(ctx)
    ctx.copy(centerline, scratch.work.loop.xy.flatten())
    ctx.fill(valid, 1)


def spec_of(stage: Stage) -> GeneratorSpec:
    return GeneratorSpec(
        stage.name, lambda config: _Scratch(stage, config), _generate, help=stage.help
    )
