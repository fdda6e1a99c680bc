"""Your own policy: load it, and see where it fails."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.policy.card import describe_policy
    from track_gen._src.policy.clipping import ClippedAction
    from track_gen._src.policy.errors import PolicyError
    from track_gen._src.policy.evaluation import evaluate
    from track_gen._src.policy.explain.explanation import Explanation, explain
    from track_gen._src.policy.explain.unfamiliar import Unfamiliar
    from track_gen._src.policy.explain.weaknesses import FailureRate, Weakness
    from track_gen._src.policy.hardest.results import HardCourse, HardCourses
    from track_gen._src.policy.hardest.search import hardest
    from track_gen._src.policy.loading import load_policy, policy_files, runs_code
    from track_gen._src.policy.outcomes import ENDINGS, Evaluation, Outcome, Trace
    from track_gen._src.policy.policy import Policy
    from track_gen._src.policy.races import RaceResult, RaceTotals
    from track_gen._src.policy.severity import severity
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "ENDINGS",
    "ClippedAction",
    "Evaluation",
    "Explanation",
    "FailureRate",
    "HardCourse",
    "HardCourses",
    "Outcome",
    "Policy",
    "PolicyError",
    "RaceResult",
    "RaceTotals",
    "Trace",
    "Unfamiliar",
    "Weakness",
    "describe_policy",
    "evaluate",
    "explain",
    "hardest",
    "load_policy",
    "policy_files",
    "runs_code",
    "severity",
]
