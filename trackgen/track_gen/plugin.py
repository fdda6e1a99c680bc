"""Generators of your own. A package offers them in the entry-point group `track_gen.plugins`."""

from track_gen._src.generate.pipeline.plugins import GeneratorSpec
from track_gen._src.generate.pipeline.registry import DuplicateSpecError, Registry, registry

__all__ = ["DuplicateSpecError", "GeneratorSpec", "Registry", "registry"]
