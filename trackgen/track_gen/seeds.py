"""One seed and one epoch for each env, which together decide its course."""

from track_gen._src.core.seeds import SeedState, effective_seed

__all__ = ["SeedState", "effective_seed"]
