"""One seed and one epoch for each env, which together decide its course."""

from track_gen._src.core.seeds.hash import effective_seed
from track_gen._src.core.seeds.state import SeedState

__all__ = ["SeedState", "effective_seed"]
