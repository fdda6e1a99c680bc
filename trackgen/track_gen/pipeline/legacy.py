"""From the flat configs to specs. A config is only a short way to write one."""

from track_gen._src.generate.pipeline.from_config import to_gate_pipeline_spec, to_pipeline_spec

__all__ = ["to_gate_pipeline_spec", "to_pipeline_spec"]
