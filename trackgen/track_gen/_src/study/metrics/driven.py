"""The metrics that take a policy. Running one is the business of a later layer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from track_gen._src.study.metrics.catalog import METRICS, requested
from track_gen._src.study.settings.entries import SettingsError

DRIVEN = tuple(name for name, metric in METRICS.items() if metric.of_policy)


@runtime_checkable
class Driver(Protocol):
    """What `track_gen.policy.load_policy` returns."""

    def fingerprint(self, choices: Iterable[Any]) -> str: ...

    def metrics(
        self, courses: Any, pace: bool, progress: Callable[[int, int], object] | None
    ) -> Mapping[str, NDArray[np.float32]]: ...


def check_driver(policy: object, names: Sequence[str], *, must_matter: bool = False) -> None:
    """Refuses a metric that lacks its policy, and perhaps a policy that lacks a metric."""
    if policy is not None and not isinstance(policy, Driver):
        raise TypeError(f"policy must come from track_gen.policy.load_policy; got {policy!r:.60}")
    driven = [name for name in requested(names) if name in DRIVEN]
    if driven and policy is None:
        raise SettingsError(f"{driven[0]} is a policy's outcome: pass --policy P (policy=)")
    if must_matter and policy is not None and not driven:
        raise SettingsError(
            f"the policy has no bearing on {', '.join(names)}: its metrics are {', '.join(DRIVEN)}"
        )
