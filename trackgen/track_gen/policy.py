"""Your own policy: load it, and see where it fails."""

from track_gen._src.policy.card import describe_policy
from track_gen._src.policy.errors import PolicyError
from track_gen._src.policy.evaluation import evaluate
from track_gen._src.policy.loading import load_policy, policy_files, runs_code
from track_gen._src.policy.outcomes import ENDINGS, Evaluation, Outcome, Trace
from track_gen._src.policy.policy import Policy

__all__ = [
    "ENDINGS",
    "Evaluation",
    "Outcome",
    "Policy",
    "PolicyError",
    "Trace",
    "describe_policy",
    "evaluate",
    "load_policy",
    "policy_files",
    "runs_code",
]
