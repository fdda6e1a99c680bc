"""Each vehicle's own copy of its parameters: nominal, drawn at a reset, or set by hand."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob, KnobGroup, unknown_name
from track_gen._src.core.knobs.device import device_knobs, struct_of, words_of
from track_gen._src.core.seeds.draws import PARAMETER_STREAM, Draws, draws_of, episode_stream
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job

Ranges = Mapping[str, tuple[float, float]]
OPERATING = (
    *("control", "speed_lag", "braking_lag", "action_delay", "sensor_latency"),
    *("max_body_rate", "max_yaw_rate", "max_tilt", "max_velocity"),
    *("wind_speed", "wind_direction", "gust_speed", "gust_time"),
)
"""The parameters that say how a vehicle is run, and not which vehicle it is."""
SHARED = "control", "wind_speed", "wind_direction", "gust_speed", "gust_time"
"""Those that all the types of one table have in common."""


@wp.kernel(enable_backward=False)
def _draw(
    first: int,
    mask: wp.array[int],
    draws: Draws,
    nominal: wp.array[int],
    types: wp.array[int],
    ranges: wp.array[wp.vec2],
    words_out: wp.array2d[int],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    state = episode_stream(draws, e, PARAMETER_STREAM)
    start = int(0)
    if types.shape[0] > 0:
        start = types[e] * ranges.shape[0]
    for k in range(ranges.shape[0]):
        share = wp.randf(state)  # for every column, so that one range never shifts another's draw
        low, high = ranges[k].x, ranges[k].y
        drawn = wp.clamp(low + (high - low) * share, low, high)
        words_out[e, k] = wp.where(wp.isnan(low), nominal[start + k], wp.cast(drawn, wp.int32))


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
        self._highest = {
            name: float(getattr(nominal, name) if np.isnan(bounds[at, 1]) else bounds[at, 1])
            for name, (at, _) in self._reals.items()
        }
        self._rules: dict[str, tuple[Callable[[Any], bool], str]] = {}
        self._randomized = ~np.isnan(bounds[:, 0])
        self._nominal: wp.array[int] = wp.array(_words_in(nominal), dtype=int, device=device)
        self._types: wp.array[int] | None = None
        self.entries: Sequence[Any] = ()
        """The parameters of each type, if there are types."""
        self._words: wp.array2d[int] = wp.zeros((num_envs, len(knobs)), int, device)
        self.array: wp.array[Any] = view_of(self._words, struct_of(type(nominal)), num_envs)
        self._ranges: wp.array[wp.vec2] = wp.array(bounds, dtype=wp.vec2, device=device)
        inputs = self._nominal, None, self._ranges
        self.draw = loaded_job(_draw, num_envs, [None, draws, *inputs, self._words], device)

    def foreseen(self, seeds: wp.array[int], types: wp.array[int] | None) -> tuple[Job, Any]:
        """A job that draws what episodes with these seeds and types would get, and its array."""
        rows, device = len(seeds), seeds.device
        words: wp.array2d[int] = wp.zeros((rows, self._words.shape[1]), int, device)
        args = [None, draws_of(seeds, rows, device), self._nominal, types, self._ranges, words]
        return loaded_job(_draw, rows, args, device), view_of(words, self.array.dtype, rows)

    def highest(self, name: str) -> float:
        """The most that a reset could give `name` when the table was built."""
        return self._highest[name]

    def restrict(self, name: str, allows: Callable[[Any], bool], allowed: str) -> None:
        """From now on, refuse a change to a value that the kernels in use would not heed."""
        self._rules[name] = allows, allowed

    def cap(self, name: str) -> float:
        """Refuse values above `highest`, which is returned."""
        most = self.highest(name)
        advice = "build it with the highest value that you need, and then lower that"
        allowed = f"at most {most:g}, which the vehicle was built for: {advice}"
        self.restrict(name, lambda value: value <= most * (1 + 1e-6), allowed)
        return most

    def use_types(self, table: Sequence[KnobGroup], types: wp.array[int]) -> None:
        """From now on, each row is renewed from the entry that the live `types` names."""
        for entry in table:
            for name, (column, own) in self._reals.items():
                if not self._randomized[column]:
                    self._allowed(own, getattr(entry, name))
        words = [word for entry in table for word in _words_in(entry)]
        self._nominal, self._types = wp.array(words, dtype=int, device=types.device), types
        self.entries = table
        self.draw.set_arg(2, self._nominal)
        self.draw.set_arg(3, types)

    def set_nominal(self, nominal: KnobGroup) -> None:
        """What differs from the present nominal values changes at once, in the first type.

        What the types share changes in them all.
        """
        refuse_capture(self._words.device, "a change of parameters")
        new = np.array(_words_in(nominal), np.int32)
        table = self._nominal.numpy().reshape(-1, len(new)).copy()
        differs = new != table[0]
        for name, (column, _) in self._reals.items():
            if differs[column] and self._randomized[column]:
                raise ValueError(f"{name} is drawn by randomize, so its nominal value is not used")
        for entry, is_new in zip(device_knobs(type(nominal)), differs, strict=True):
            if is_new:
                self._allowed(entry, getattr(nominal, entry.name))
        shared = np.array([entry.name in SHARED for entry in device_knobs(type(nominal))])
        if self._types is not None:
            differs = differs & (shared | (self._types.numpy() == 0)[:, None])
        table[0], table[:, shared] = new, new[shared]
        self._words.assign(np.where(differs, new, self._words.numpy()))
        self._nominal.assign(table.ravel())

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
            checked = [self._allowed(entry, value) for value in values.ravel().tolist()]
            words.view(np.float32)[envs, column] = checked
        self._words.assign(words)

    def _allowed(self, entry: Knob, given: object) -> Any:
        value, rule = entry.check(given), self._rules.get(entry.name)
        if rule and not rule[0](value):
            raise ValueError(f"{entry.name} must be {rule[1]}; got {value!r}")
        return value

    def _find(self, where: str, name: str) -> tuple[int, Knob]:
        if name not in self._reals:
            raise ValueError(f"{where}: {unknown_name(name, self._reals, 'numeric parameter')}")
        return self._reals[name]
