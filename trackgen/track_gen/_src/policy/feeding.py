"""Which of an environment's observations a policy gets, and how many rows at a time."""

from typing import Any

import numpy as np

from track_gen._src.policy.errors import PolicyError
from track_gen._src.policy.networks import Inputs
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.sights import Observations

_ROWS, _ROWS_OF_IMAGES = 128, 16


class Feeder:
    """A function gets the vector and the stacks of pixels. A network gets what it asks for.

    Args:
        observed: The observation in words, for a mismatch.
    """

    def __init__(self, name: str, inputs: Inputs | None, env: RaceEnv[Any], observed: str) -> None:
        seen = env.host_observations([0])
        only = "vector" if env.observation_dim else "pixels"
        arrays = seen if isinstance(seen, dict) else {only: seen}
        self._only = only
        self._keys = [key for key in arrays if key == "vector" or key in env.pixels]
        self._is_bare = len(self._keys) == 1
        if inputs is not None:
            if "" in inputs and self._is_bare:
                inputs = {self._keys[0]: inputs[""]}
            else:
                self._keys, self._is_bare = list(inputs), False
            for key, shape in inputs.items():
                if key not in arrays or not _fits(shape, arrays[key].shape[1:], key in env.images):
                    raise PolicyError(
                        f"the policy {name} takes {_in_words(inputs)}, but {observed}"
                    )
        self.rows = _ROWS if self._keys == ["vector"] else _ROWS_OF_IMAGES
        """In each call. A matrix product rounds differently for different numbers of rows."""

    def block(self, seen: Observations, start: int) -> Observations:
        """Copies of the rows from `start` on, repeated if they are too few."""
        arrays = seen if isinstance(seen, dict) else {self._only: seen}
        rows = start + np.arange(self.rows) % min(rows_in(seen) - start, self.rows)
        block = {key: arrays[key].take(rows, 0) for key in self._keys}
        return block[self._keys[0]] if self._is_bare else block


def rows_in(seen: Observations) -> int:
    return len(next(iter(seen.values())) if isinstance(seen, dict) else seen)


def described(seen: Observations) -> str:
    return str({k: v.shape for k, v in seen.items()} if isinstance(seen, dict) else seen.shape)


def _fits(wanted: tuple[int | None, ...], shape: tuple[int, ...], is_image: bool) -> bool:
    """Stable-Baselines3 describes an image with its channels first, and takes it either way."""
    if is_image and wanted == (shape[-1], *shape[:-1]):
        return True
    return len(wanted) == len(shape) and all(
        w in (None, s) for w, s in zip(wanted, shape, strict=True)
    )


def _in_words(inputs: Inputs) -> str:
    if len(inputs) == 1 and len(shape := next(iter(inputs.values()))) == 1:
        return f"{shape[0]} values"
    return " and ".join(
        f"{repr(k) if k else 'an array'} of the shape {s}" for k, s in inputs.items()
    )
