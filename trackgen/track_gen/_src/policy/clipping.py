"""Actions that the env cut to the range from -1 to 1, which often means a wrong unit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_FAR, _OFTEN = 1.1, 0.05


@dataclass(frozen=True, eq=False)
class ActionTally:
    """What a policy asked for in one run. The arrays have a value for each action."""

    names: tuple[str, ...]
    steps: int
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    beyond: NDArray[np.int64]


class ActionTallies:
    """A tally for each env, kept as they run."""

    def __init__(self, envs: int, names: tuple[str, ...]) -> None:
        self._names, actions = names, len(names)
        self._low = np.full((envs, actions), np.inf, np.float32)
        self._high, self._beyond = -self._low, np.zeros((envs, actions), np.int64)

    def add(self, actions: NDArray[np.float32]) -> None:
        np.minimum(self._low, actions, out=self._low)
        np.maximum(self._high, actions, out=self._high)
        self._beyond += np.abs(actions) > _FAR

    def of(self, env: int, steps: int) -> ActionTally:
        own = (a[env].copy() for a in (self._low, self._high, self._beyond))
        return ActionTally(self._names, steps, *own)


@dataclass(frozen=True)
class ClippedAction:
    """An action that was often far outside the range from -1 to 1. `str` gives it as a sentence."""

    index: int
    """Its column among the actions."""
    name: str
    """Such as "throttle"."""
    low: float
    """The least that the policy asked for."""
    high: float
    """The most that it asked for."""
    share: float
    """Of the steps, those in which it was beyond -1.1 or 1.1."""

    @classmethod
    def _among(cls, tallies: list[ActionTally]) -> tuple[Self, ...]:
        if not tallies:
            return ()
        low, high = np.min([t.low for t in tallies], 0), np.max([t.high for t in tallies], 0)
        shares = np.sum([t.beyond for t in tallies], 0) / sum(t.steps for t in tallies)
        return tuple(
            cls(k, name, float(low[k]), float(high[k]), float(shares[k]))
            for k, name in enumerate(tallies[0].names)
            if shares[k] >= _OFTEN
        )

    def __str__(self) -> str:
        return (
            f"Action {self.index} ({self.name}) ran from {self.low:.3g} to {self.high:.3g}, and "
            f"was well outside [-1, 1] in {self.share:.0%} of the steps. Actions have no unit, "
            "and are cut to that range."
        )
