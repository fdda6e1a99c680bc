"""A seed and a random stream for each env."""

import math
from collections.abc import Sequence
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array, check_count, check_room, get_device
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.writes import Integers, Seeds, env_ids, write_seeds

Shape = int | Sequence[int]
Parameter = float | wp.array[Any]

_UNIFORM, _NORMAL, _SIGN, _INTEGER, _POISSON, _ROTATION = range(6)
_LIMITS = {"std": Knob(name="std", low=0), "lam": Knob(name="lam", low=0, high=1e9)}


@wp.func
def _parameter(values: wp.array[wp.float64], constant: wp.float64, j: int) -> wp.float64:
    if values.shape[0] == 0:
        return constant
    return values[j]


@wp.kernel(enable_backward=False)
def _sample(
    law: int,
    ids: wp.array[int],
    a: wp.array[wp.float64],
    b: wp.array[wp.float64],
    constants: wp.vec2d,
    states: wp.array[wp.uint32],
    reals_out: wp.array2d[float],
    integers_out: wp.array2d[int],
) -> None:
    j = wp.tid()
    e = j
    if ids.shape[0] > 0:
        e = ids[j]
    if e < 0 or e >= states.shape[0]:
        return
    state = states[e]
    first, second = _parameter(a, constants.x, j), _parameter(b, constants.y, j)
    for i in range(integers_out.shape[1]):
        if law == _INTEGER:
            span = wp.uint64(second - first)
            step = (wp.uint64(wp.randu(state)) * span) >> wp.uint64(32)
            integers_out[j, i] = int(wp.int64(first) + wp.int64(step))
        elif law == _POISSON:
            integers_out[j, i] = int(wp.poisson(state, float(first)))
        else:
            integers_out[j, i] = wp.where(wp.randf(state) < 0.5, -1, 1)
    if law == _ROTATION:
        for i in range(0, reals_out.shape[1], 4):
            x = wp.randn(state)
            y = wp.randn(state)
            z = wp.randn(state)
            rotation = wp.normalize(wp.vec4(x, y, z, wp.randn(state)))
            for axis in range(4):
                reals_out[j, i + axis] = rotation[axis]
    else:
        for i in range(reals_out.shape[1]):
            if law == _UNIFORM:
                reals_out[j, i] = wp.randf(state, float(first), float(second))
            elif law == _NORMAL:
                reals_out[j, i] = float(first) + float(second) * wp.randn(state)
            else:
                reals_out[j, i] = wp.where(wp.randf(state) < 0.5, -1.0, 1.0)
    states[e] = state


class PerEnvSeededRNG:
    """Seeds for a generator, and an independent random stream for each env.

    An integer `seeds` gives env `e` the seed `seeds + e`. An `[num_envs]` int32 `wp.array`
    is used in place. Generators read only the seeds, so sampling never changes a course.

    Each sampler returns `[n, *shape]` (`[n]` for a shape of 1) for the `n` envs in `ids`, or
    for all. Its parameters are numbers, or arrays with one value for each of those envs.
    """

    def __init__(self, seeds: Seeds, num_envs: int, device: wp.Device | str) -> None:
        self.num_envs = check_count("num_envs", num_envs)
        self.device = get_device(device)
        check_room(f"num_envs={num_envs}", self.num_envs, 16 * self.num_envs, self.device)
        self._seeds: wp.array[int]
        if isinstance(seeds, wp.array):
            check_array("seeds", seeds, wp.int32, self.num_envs, self.device)
            self._seeds = seeds
        else:
            self._seeds = wp.empty(self.num_envs, wp.int32, self.device)
        self._states: wp.array[wp.uint32] = wp.empty(self.num_envs, wp.uint32, self.device)
        self.set_seeds_warp(seeds, None)

    @property
    def seeds_warp(self) -> wp.array[int]:
        """The live `[num_envs]` int32 seeds."""
        return self._seeds

    @property
    def states_warp(self) -> wp.array[wp.uint32]:
        """The live `[num_envs]` uint32 states of the streams."""
        return self._states

    def set_seeds_warp(self, seeds: Seeds, ids: Integers | None = None) -> None:
        """Reseed env `ids[j]` (or every env) with `seeds[j]`, and restart its stream."""
        write_seeds(seeds, ids, self._seeds, states=self._states)

    def sample_uniform_warp(
        self, low: Parameter, high: Parameter, shape: Shape, ids: Integers | None = None
    ) -> wp.array[float]:
        """Uniform reals from `low` to `high`."""
        if not (isinstance(low, wp.array) or isinstance(high, wp.array)):
            Knob(name="high", low=Knob(name="low").check(low)).check(high)
        return self._draw(_UNIFORM, wp.float32, shape, ids, low=low, high=high)

    def sample_integer_warp(
        self, low: Parameter, high: Parameter, shape: Shape, ids: Integers | None = None
    ) -> wp.array[int]:
        """Uniform integers from `low` up to but not including `high`."""
        if not (isinstance(low, wp.array) or isinstance(high, wp.array)):
            least = Knob(name="low", kind="int").check(low) + 1
            Knob(name="high", kind="int", low=least).check(high)
        return self._draw(_INTEGER, wp.int32, shape, ids, low=low, high=high)

    def sample_normal_warp(
        self, mean: Parameter, std: Parameter, shape: Shape, ids: Integers | None = None
    ) -> wp.array[float]:
        """Gaussian reals."""
        return self._draw(_NORMAL, wp.float32, shape, ids, mean=mean, std=std)

    def sample_poisson_warp(
        self, lam: Parameter, shape: Shape, ids: Integers | None = None
    ) -> wp.array[int]:
        """Poisson counts with the mean `lam`."""
        return self._draw(_POISSON, wp.int32, shape, ids, lam=lam)

    def sample_sign_warp(
        self, dtype: str, shape: Shape, ids: Integers | None = None
    ) -> wp.array[Any]:
        """-1 or +1, as `"int"` or `"float"`."""
        Knob(name="dtype", kind="choice", choices=("int", "float")).check(dtype)
        return self._draw(_SIGN, wp.int32 if dtype == "int" else wp.float32, shape, ids)

    def sample_quaternion_warp(
        self, shape: Shape, ids: Integers | None = None
    ) -> wp.array[wp.quatf]:
        """Rotations, uniform over all orientations."""
        return self._draw(_ROTATION, wp.quatf, shape, ids)

    def _draw(
        self, law: int, dtype: Any, shape: Shape, ids: Integers | None, **parameters: Parameter
    ) -> wp.array[Any]:
        sides = [
            check_count("shape", n) for n in (shape if isinstance(shape, Sequence) else [shape])
        ]
        if len(sides) > 3:
            raise ValueError(f"shape must have at most 3 sides; got {shape}")
        index = env_ids(ids, self.num_envs, self.device)
        rows = self.num_envs if index is None else index.shape[0]
        scalars_in_all = rows * math.prod(sides) * (4 if dtype is wp.quatf else 1)
        check_room(f"shape={shape}", scalars_in_all, 4 * scalars_in_all, self.device)
        out: wp.array[Any] = wp.zeros((rows, *(sides if sides != [1] else [])), dtype, self.device)
        # Numbers travel as launch arguments, which a graph copies.
        columns: list[wp.array[wp.float64] | None] = [None, None]
        constants = [0.0, 0.0]
        for k, (name, value) in enumerate(parameters.items()):
            if isinstance(value, wp.array):
                columns[k] = self._column(name, value, rows)
            else:
                constants[k] = _LIMITS.get(name, Knob(name=name)).check(value)
        if rows:
            scalars = out.flatten().view(wp.float32) if dtype is wp.quatf else out
            table = scalars.reshape((rows, math.prod(scalars.shape) // rows))
            outputs = [None, table] if dtype is wp.int32 else [table, None]
            ctx = LaunchContext.for_call(self.device)
            inputs = [law, index, *columns, wp.vec2d(*constants), self._states]
            ctx.launch(_sample, rows, inputs, outputs)
        return out

    def _column(self, name: str, value: wp.array[Any], rows: int) -> wp.array[wp.float64]:
        dtype = wp.int32 if value.dtype is wp.int32 else wp.float32
        check_array(name, value, dtype, rows, self.device)
        column: wp.array[wp.float64] = wp.empty(rows, wp.float64, self.device)
        wp.utils.array_cast(value, column)
        return column
