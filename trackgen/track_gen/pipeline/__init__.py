"""Generation as a program of stages: write a spec, build it, run it."""

from track_gen._plan import PlanError
from track_gen.pipeline import legacy, presets
from track_gen.pipeline._centerlines import load_centerlines
from track_gen.pipeline._memory import check_memory, memory_needed
from track_gen.pipeline._params import StageParams
from track_gen.pipeline._program import Producer, Program, build
from track_gen.pipeline._spec import BatchSpec, PipelineSpec, StageRef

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
    "memory_needed",
    "presets",
]
