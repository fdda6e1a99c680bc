"""The driver that a policy is compared with."""

from track_gen._src.policy.loading import load_policy
from track_gen._src.policy.policy import Policy


def autopilot_for(policy: Policy) -> Policy:
    """The autopilot, with the vehicle and the env of `policy`."""
    return load_policy("autopilot", env=policy.env, trained_on=policy.trained_on)
