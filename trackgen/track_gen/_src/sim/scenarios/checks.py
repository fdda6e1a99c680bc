"""Two slips in a scenario's kernels that would otherwise spoil a training run unseen."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext


def refuse_stray_writes(
    launches: Sequence[tuple[str, wp.Launch]],
    watched: Mapping[str, wp.array[Any]],
    steps: wp.array[int],
) -> None:
    """Nothing is selected yet, so a reset's kernel that writes now would disturb other envs.

    All is still 0, which hides a kernel that writes 0. So they also run as if in mid-episode.
    """
    initial = {name: array.numpy().copy() for name, array in watched.items()}
    rng = np.random.default_rng(0)
    stirred = {
        name: values + rng.uniform(0.25, 0.5, values.shape).astype(values.dtype)
        if values.dtype.kind == "f"
        else np.ones_like(values)
        for name, values in initial.items()
    }
    for step, contents in ((1, stirred), (0, initial)):
        steps.fill_(step)
        for name, array in watched.items():
            array.assign(contents[name])
        for kernel, launch in launches:
            launch.launch(LaunchContext.for_call(steps.device).stream)
            for name, array in watched.items():
                if array.numpy().tobytes() != contents[name].tobytes():
                    raise ValueError(
                        f"the kernel {kernel} writes to {name!r} in envs that are not being "
                        "reset: it must return where now.selected[i] is 0"
                    )


class NanWatch:
    """Warns once for each of the named arrays. It reads them on the host."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._unreported = dict(arrays)

    def look(self) -> None:
        for name, array in [*self._unreported.items()]:
            if (spoilt := np.isnan(array.numpy())).any():
                del self._unreported[name]
                warnings.warn(
                    f"the scenario's {name} must be a number; got NaN in row "
                    f"{np.argwhere(spoilt)[0, 0]}. It counts as 0, now and from here on",
                    RuntimeWarning,
                    stacklevel=2,
                )
