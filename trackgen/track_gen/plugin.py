"""Generators of your own. A package offers them in the entry-point group ``track_gen.plugins``."""

from track_gen.pipeline._plugins import GeneratorSpec
from track_gen.pipeline._registry import DuplicateSpecError, Registry, registry

__all__ = ["DuplicateSpecError", "GeneratorSpec", "Registry", "registry"]
