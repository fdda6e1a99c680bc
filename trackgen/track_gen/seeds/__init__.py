"""One seed and one epoch for each env, which together decide its course."""

from track_gen.seeds._hash import effective_seed
from track_gen.seeds._state import SeedState

__all__ = ["SeedState", "effective_seed"]
