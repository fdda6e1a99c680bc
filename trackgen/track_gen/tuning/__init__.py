"""What the knobs do, and which settings reach a goal: sweeps, auto-tune, curricula, remedies."""

from track_gen.tuning._advice import Advice, Remedy, needs_advice
from track_gen.tuning._axes import Axis, sweepable_knobs
from track_gen.tuning._character import LostCharacter
from track_gen.tuning._curriculum import Curriculum, curriculum
from track_gen.tuning._evaluate import evaluate, generate, generator_names
from track_gen.tuning._remedies import advise
from track_gen.tuning._search import Trial
from track_gen.tuning._sensitivity import Effect, sensitivity
from track_gen.tuning._space import Range, default_ranges
from track_gen.tuning._sweep import combinations, sweep
from track_gen.tuning._table import Row, read_table, write_table
from track_gen.tuning._targets import Target
from track_gen.tuning._tune import Tuned, tune

__all__ = [
    "Advice",
    "Axis",
    "Curriculum",
    "Effect",
    "LostCharacter",
    "Range",
    "Remedy",
    "Row",
    "Target",
    "Trial",
    "Tuned",
    "advise",
    "combinations",
    "curriculum",
    "default_ranges",
    "evaluate",
    "generate",
    "generator_names",
    "needs_advice",
    "read_table",
    "sensitivity",
    "sweep",
    "sweepable_knobs",
    "tune",
    "write_table",
]
