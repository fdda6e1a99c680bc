"""What the knobs do, and which settings reach a goal: sweeps, auto-tune, curricula, remedies."""

from track_gen._src.study.tuning.advice import Advice, Remedy, needs_advice
from track_gen._src.study.tuning.axes import Axis, sweepable_knobs
from track_gen._src.study.tuning.character import LostCharacter
from track_gen._src.study.tuning.curriculum import Curriculum, curriculum
from track_gen._src.study.tuning.evaluate import evaluate, generate, generator_names
from track_gen._src.study.tuning.remedies import advise
from track_gen._src.study.tuning.search import Trial
from track_gen._src.study.tuning.sensitivity import Effect, sensitivity
from track_gen._src.study.tuning.space import Range, default_ranges
from track_gen._src.study.tuning.sweep import combinations, sweep
from track_gen._src.study.tuning.table import Row, read_table
from track_gen._src.study.tuning.targets import Target
from track_gen._src.study.tuning.tune import Tuned, tune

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
]
