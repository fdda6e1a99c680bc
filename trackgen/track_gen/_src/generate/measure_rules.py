"""How near each track comes to the limit of each rule, and where."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.results import Track
from track_gen._src.core.structs import filled
from track_gen._src.generate.pipeline.configs import TrackGenConfig
from track_gen._src.generate.plan import Loop, UniformKnobs, generation_kernel
from track_gen._src.generate.rules.readings import COUNT, NAMES, take_readings
from track_gen._src.generate.rules.sizing import Rules, rules_of
from track_gen._src.generate.stages.inflate import Road


@dataclass(frozen=True)
class Reading:
    """One rule on every track of a batch."""

    limit: float | tuple[float, float]
    """The setting of the rule, in metres."""
    value: npt.NDArray[np.float32]
    """`[num_envs]` what was measured, in metres, or NaN for an empty track.

    For `fit`, it is the room left to the nearest wall.
    """
    broken: npt.NDArray[np.bool_]
    """`[num_envs]` whether the track breaks the rule."""
    first: npt.NDArray[np.int32]
    """`[num_envs]` index of the point where the measured stretch begins.

    For `gap`, `first` and `last` are the points on its two sides.
    """
    last: npt.NDArray[np.int32]
    """`[num_envs]` index of the point where the stretch ends."""


@generation_kernel
def _measure(
    rules: Rules,
    loop: Loop,
    road: Road,
    bend: wp.array2d[float],
    readings_out: wp.array2d[wp.vec3],
    broken_out: wp.array[int],
) -> None:
    e = wp.tid()
    if loop.count[e] >= 3 and loop.count[e] <= loop.xy.shape[1]:
        broken_out[e] = take_readings(rules, loop, road, e, bend[e], readings_out[e], False, wp.inf)


def measure_rules(track: Track, config: TrackGenConfig) -> dict[str, Reading]:
    """A reading for each rule that `config` turns on, under the name of its reason.

    These are the numbers that validity uses. The tracks may have been made without the rules,
    but need evenly spaced points.
    """
    walled = config.value("fit_width") is not None or config.value("fit_height") is not None
    limits = (
        config.lap_length_range,
        0.0 if walled else None,
        config.min_corner_radius,
        config.max_straight,
        config.start_straight,
        config.min_gap,
        config.max_constant_radius,
    )
    if all(limit is None for limit in limits):
        return {}
    config.check()
    track.validate()
    refuse_capture(track.layout.device, "measure_rules")
    if track.half_width is None:
        raise ValueError("track must have its half_width array; got None")
    values, broken = _run(track, track.half_width, config)
    first, last = values[..., 1].astype(np.int32), values[..., 2].astype(np.int32)
    return {
        name: Reading(limit, values[:, k, 0], broken >> k & 1 == 1, first[:, k], last[:, k])
        for k, (name, limit) in enumerate(zip(NAMES, limits, strict=True))
        if limit is not None
    }


def _run(track: Track, half_width: wp.array[float], config: TrackGenConfig) -> tuple[Any, Any]:
    layout = track.layout
    shape, device = (layout.num_envs, layout.stride), layout.device

    def of_center(offset: int, dtype: Any) -> wp.array[Any]:
        strides = track.center.strides[0] * layout.stride, track.center.strides[0]
        start = track.center.ptr + offset
        return wp.array(ptr=start, dtype=dtype, shape=shape, strides=strides, device=device)

    line = {"xy": of_center(0, wp.vec2), "z": of_center(8, float), "count": track.count}
    borders = {"outer": track.outer.reshape(shape), "inner": track.inner.reshape(shape)}
    inputs = [
        rules_of(UniformKnobs(config, layout)),
        filled(Loop, **line, half_width=half_width.reshape(shape)),
        filled(Road, **borders, open=track.open, crossings=track.crossings),
        wp.empty(shape, float, device),
    ]
    readings = wp.full((layout.num_envs, COUNT), wp.vec3(wp.nan, 0, 0), wp.vec3, device)
    broken = wp.zeros(layout.num_envs, int, device)
    ctx = LaunchContext.for_call(device)
    ctx.launch(_measure, layout.num_envs, inputs, [readings, broken])
    ctx.synchronize()
    return readings.numpy(), broken.numpy()
