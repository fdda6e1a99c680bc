"""The standard pipelines, as specs. With their defaults they equal the default configs.

A stage is given by its name, as `(name, {knob: value})`, or as a `StageRef`.
"""

from track_gen._src.generate.pipeline.presets import gates, track

__all__ = ["gates", "track"]
