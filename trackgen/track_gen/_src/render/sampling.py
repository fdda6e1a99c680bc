"""Where in its pixel, and when within the shutter, each sample of a frame is taken."""

import math
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.render.lens import Lens, ray_table
from track_gen._src.runtime.shared.utility import loaded_job

_GOLDEN, _PLASTIC = 0.6180339887498949, 0.7548776662466927


class Moment(NamedTuple):
    time: float
    """From the last frame, 0, to this one, 1."""
    places: list[wp.vec2]
    """From the pixel's top left corner, (0, 0), to its bottom right, (1, 1)."""


def plan_samples(places: int, times: int, shutter_fraction: float) -> list[Moment]:
    """The fewest samples that use each place equally often, and each time too. None for just one.

    Each place has a row and a column of the pixel to itself, so that an upright edge has as many
    shades as there are places. They are shuffled, so that time does not run across the pixel.
    """
    if places == times == 1:
        return []
    spots = (np.stack([np.arange(places), _shuffled(places, _GOLDEN)], 1) + 0.5) / places
    dealt = np.resize(spots[_shuffled(places, _PLASTIC)], (math.lcm(places, times), 2))
    moments = 1 - shutter_fraction * (1 - (np.arange(times) + 0.5) / times)
    return [
        Moment(time, [wp.vec2(*spot) for spot in share.tolist()])
        for time, share in zip(moments.tolist(), np.split(dealt, times), strict=True)
    ]


def _shuffled(count: int, step: float) -> NDArray[np.intp]:
    """A permutation in which neighbours lie far apart."""
    return np.argsort(np.argsort(np.arange(1, count + 1) * step % 1))


@wp.kernel(enable_backward=False)
def _aim(
    first: int, place: wp.vec2, corners: wp.array2d[wp.vec3], rays: wp.array2d[wp.vec3]
) -> None:
    pixel = first + wp.tid()
    row, column = pixel // rays.shape[1], pixel % rays.shape[1]
    top = wp.lerp(corners[row, column], corners[row, column + 1], place.x)
    bottom = wp.lerp(corners[row + 1, column], corners[row + 1, column + 1], place.x)
    rays[row, column] = wp.normalize(wp.lerp(top, bottom, place.y))


class SubPixelRays:
    """One ray table, rewritten for each sample, so that samples cost no memory."""

    def __init__(self, lens: Lens, centres: wp.array2d[wp.vec3]) -> None:
        self.rays, device = wp.clone(centres), centres.device
        corners = ray_table(lens, corners=True)[0]
        if lens.model == "pinhole":  # on the picture's plane, where pixels are evenly spaced
            corners /= corners[..., :1]
        table: Any = wp.array(corners, wp.vec3, device=device)
        self._aim = loaded_job(_aim, centres.size, [wp.vec2(), table, self.rays], device)

    def aim(self, place: wp.vec2, ctx: LaunchContext) -> None:
        self._aim.set_arg(0, place)
        self._aim(ctx)
