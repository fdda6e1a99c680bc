"""A look on the device: a row for each view, drawn from ranges by the view's key."""

import zlib
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs.device import KnobArray, struct_of
from track_gen._src.core.seeds.batches import env_seeds, parse_seed
from track_gen._src.core.seeds.draws import LOOK_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import agents_in
from track_gen._src.scene.looks.look import Look, Ranges
from track_gen._src.scene.scene import WarpScene

_KNOBS = Look.declared()
_COLUMNS = [(n, k) for n, entry in _KNOBS.items() for k in range(3 if entry.kind == "color" else 1)]
COLUMN = {name: column for column, (name, k) in enumerate(_COLUMNS) if k == 0}
"""Where each knob starts in a row."""


@wp.struct
class Daylight:
    """What all the pixels of a view share, in linear light."""

    towards_sun: wp.vec3
    sun: wp.vec3
    ambient: wp.vec3
    gain: float
    has_backdrop: int
    """If not 0, a model has put `backdrop` in the place of the sky."""
    backdrop: wp.vec3
    """What haze fades into."""


@wp.struct
class Looks:
    """A row for each view. `numbers` is the memory of `knobs`, whose colours are linear."""

    knobs: KnobArray[Look]
    numbers: wp.array2d[float]
    daylight: wp.array[Daylight]


@wp.struct
class _Range:
    low: float
    high: float
    is_color: int
    salt: int
    """From the knob's name, so that neither another range nor a new knob shifts its draw."""


@wp.kernel(enable_backward=False)
def _new_key(first: int, mask: wp.array[int], draws: Draws, keys: wp.array[int]) -> None:
    view = first + wp.tid()
    if selected(mask, view):
        rng = episode_stream(draws, view, LOOK_STREAM)
        keys[view] = wp.randi(rng)


@wp.kernel(enable_backward=False)
def _draw(
    first: int, mask: wp.array[int], keys: wp.array[int], ranges: wp.array[_Range], looks: Looks
) -> None:
    view = first + wp.tid()
    if not selected(mask, view):
        return
    for column in range(ranges.shape[0]):
        own = ranges[column]
        value = float(own.low)
        if own.high > own.low:
            rng = wp.rand_init(keys[view], own.salt)
            value = wp.min(own.low + (own.high - own.low) * wp.randf(rng), own.high)
        if own.is_color != 0:
            value = wp.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
        looks.numbers[view, column] = value
    look, light = looks.knobs[view], Daylight()
    turn, rise = wp.radians(look.sun_azimuth), wp.radians(look.sun_elevation)
    light.towards_sun = wp.vec3(
        wp.cos(turn) * wp.cos(rise), wp.sin(turn) * wp.cos(rise), wp.sin(rise)
    )
    light.sun = look.sun_color * look.sun_strength
    light.ambient = look.ambient_color * look.ambient
    light.backdrop = wp.vec3(look.horizon_color)
    light.gain = 2.0**look.exposure
    looks.daylight[view] = light


def look_draws(scene: WarpScene, indices: Any, seed: Seed) -> Draws:
    """From a number, all the views of a world get one seed."""
    if isinstance(seed, wp.array):
        return draws_of(seed, len(indices), scene.device)
    draws, worlds = draws_of(seed, len(indices), scene.device), indices // agents_in(scene)
    draws.seeds.assign(np.asarray(env_seeds(parse_seed(seed), worlds.max() + 1), np.int32)[worlds])
    return draws


class LookTable:
    """`draw` fills `data` for a frame, and `restart` gives views their next episodes' keys."""

    def __init__(self, draws: Draws) -> None:
        views, device = len(draws.seeds), draws.seeds.device
        numbers = wp.zeros((views, len(_COLUMNS)), float, device)
        self.data: Any = filled(
            Looks,
            knobs=view_of(numbers, struct_of(Look), views),
            numbers=numbers,
            daylight=wp.zeros(views, Daylight, device),
        )
        self.keys = wp.zeros(views, int, device)
        self._ranges = wp.zeros(len(_COLUMNS), _Range, device)
        self.restart = loaded_job(_new_key, views, [None, draws, self.keys], device)
        self.draw = loaded_job(_draw, views, [None, self.keys, self._ranges, self.data], device)
        self.restart(LaunchContext.for_call(device))

    def upload(self, look: Look, ranges: Ranges) -> None:
        refuse_capture(self._ranges.device, "a change of look")
        rows = []
        for name, k in _COLUMNS:
            entry, ends = _KNOBS[name], ranges.get(name, [getattr(look, name)] * 2)
            if entry.kind == "choice":  # its index, in the bits of a float
                ends = [np.int32(entry.choices.index(end)).view(np.float32) for end in ends]
            low, high = sorted(np.ravel(end)[k] for end in ends)
            rows.append((low, high, entry.kind == "color", zlib.crc32(f"{name}{k}".encode()) >> 1))
        wp.synchronize_device(self._ranges.device)
        self._ranges.assign(np.array(rows, self._ranges.numpy().dtype))
        wp.synchronize_device(self._ranges.device)
