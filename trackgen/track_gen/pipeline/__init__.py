"""Generation as a program of stages: write a spec, build it, run it."""

from track_gen._src.generate.pipeline.facades import check_memory
from track_gen._src.generate.pipeline.running.centerlines import load_centerlines
from track_gen._src.generate.pipeline.running.params import StageParams
from track_gen._src.generate.pipeline.running.program import Producer, Program, build
from track_gen._src.generate.pipeline.spec import BatchSpec, PipelineSpec, StageRef
from track_gen._src.generate.plan import PlanError
from track_gen.pipeline import legacy, presets

__all__ = [
    "BatchSpec",
    "PipelineSpec",
    "PlanError",
    "Producer",
    "Program",
    "StageParams",
    "StageRef",
    "build",
    "check_memory",
    "legacy",
    "load_centerlines",
    "presets",
]
