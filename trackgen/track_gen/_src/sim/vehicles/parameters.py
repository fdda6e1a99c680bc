"""Each vehicle's own copy of its parameters: nominal, drawn at a reset, or set by hand."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import Knob, KnobGroup, unknown_name
from track_gen._src.core.knobs.device import device_knobs, struct_of, words_of
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.draws import PARAMETER_STREAM, Draws, episode_stream

Ranges = Mapping[str, tuple[float, float]]


@wp.kernel(enable_backward=False)
def _draw(
    first: int,
    mask: wp.array[int],
    draws: Draws,
    nominal: wp.array[int],
    ranges: wp.array[wp.vec2],
    words_out: wp.array2d[int],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    state = episode_stream(draws, e, PARAMETER_STREAM)
    for k in range(nominal.shape[0]):
        share = wp.randf(state)  # for every column, so that one range never shifts another's draw
        low, high = ranges[k].x, ranges[k].y
        drawn = wp.clamp(low + (high - low) * share, low, high)
        words_out[e, k] = wp.where(wp.isnan(low), nominal[k], wp.cast(drawn, wp.int32))


def _words_in(group: KnobGroup) -> list[int]:
    return [w for k in device_knobs(type(group)) for w in words_of(k, getattr(group, k.name))]


class ParameterTable:
    """`array` is a ``KnobArray`` of the group, and `draw` the masked job that renews rows."""

    def __init__(self, nominal: KnobGroup, ranges: Ranges | None, draws: Draws) -> None:
        num_envs, device = draws.seeds.shape[0], draws.seeds.device
        knobs = device_knobs(type(nominal))
        self._reals = {k.name: (i, k) for i, k in enumerate(knobs) if k.kind == "float"}
        if not isinstance(ranges, Mapping | None):
            raise TypeError(f"randomize must map names to (low, high); got {ranges!r:.60}")
        bounds = np.full((len(knobs), 2), np.nan, np.float32)
        for name, pair in (ranges or {}).items():
            column, entry = self._find("randomize", name)
            ends = Knob(name=f"randomize[{name!r}]", kind="range").check(pair)
            bounds[column] = [entry.check(end) for end in ends]
        self._randomized = ~np.isnan(bounds[:, 0])
        self._nominal: wp.array[int] = wp.array(_words_in(nominal), dtype=int, device=device)
        self._words: wp.array2d[int] = wp.zeros((num_envs, len(knobs)), int, device)
        self.array: wp.array[Any] = view_of(self._words, struct_of(type(nominal)), num_envs)
        inputs: list[Any] = [self._nominal, wp.array(bounds, dtype=wp.vec2, device=device)]
        self.draw = loaded_job(_draw, num_envs, [None, draws, *inputs, self._words], device)

    def set_nominal(self, nominal: KnobGroup) -> None:
        """What differs from the present nominal values changes in every vehicle, at once."""
        refuse_capture(self._words.device, "a change of parameters")
        new = np.array(_words_in(nominal), np.int32)
        differs = new != self._nominal.numpy()
        for name, (column, _) in self._reals.items():
            if differs[column] and self._randomized[column]:
                raise ValueError(f"{name} is drawn by randomize, so its nominal value is not used")
        self._words.assign(np.where(differs, new, self._words.numpy()))
        self._nominal.assign(new)

    def column(self, name: str) -> tuple[wp.array2d[float], int]:
        """The live table as floats, and where `name` is in it."""
        return self._words.view(float), self._find("parameter", name)[0]

    def read(self) -> dict[str, NDArray[np.float32]]:
        reals = self._words.numpy().view(np.float32)
        return {name: reals[:, column].copy() for name, (column, _) in self._reals.items()}

    def write(self, overrides: Mapping[str, Any], envs: NDArray[np.intp]) -> None:
        if not isinstance(overrides, Mapping):
            raise TypeError(f"overrides must map names to values; got {overrides!r:.60}")
        words = self._words.numpy().copy()
        for name, given in overrides.items():
            column, entry = self._find("overrides", name)
            values = np.asarray(given)
            if values.shape not in ((), envs.shape):
                raise ValueError(
                    f"{name} must be one number, or one for each of the {len(envs)} selected "
                    f"envs; got shape {list(values.shape)}"
                )
            words.view(np.float32)[envs, column] = list(map(entry.check, values.ravel().tolist()))
        self._words.assign(words)

    def _find(self, where: str, name: str) -> tuple[int, Knob]:
        if name not in self._reals:
            raise ValueError(f"{where}: {unknown_name(name, self._reals, 'numeric parameter')}")
        return self._reals[name]
