"""Straights and constant turns of a loop, from the curvature at its evenly spaced points.

Generation's rules and the check of a file both measure with these. A reading is (value, first
point, last point), and all zeros where the stretch does not begin at the point asked about.
"""

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.generate.plan import generation_kernel


@wp.func
def reading(value: float, first: int, last: int) -> wp.vec3:
    return wp.vec3(value, float(first), float(last))


@wp.func
def straight_from(bend: wp.array[float], n: int, i: int, pitch: float, flat: float) -> wp.vec3:
    """The length of a straight, which reaches halfway to the first curved point at each end."""
    midway = wp.abs(bend[(i + n - 1) % n]) < flat
    points = int(0)
    while (i == 0 or not midway) and points < n and wp.abs(bend[(i + points) % n]) < flat:
        points += 1
    if points == 0 or (midway and points < n):  # a loop that is all straight begins at point 0
        return wp.vec3()
    return reading(float(points) * pitch, i, (i + points - 1) % n)


@wp.func
def constant_turn_from(
    bend: wp.array[float], n: int, i: int, pitch: float, spread: float
) -> wp.vec3:
    """The mean radius of a quarter turn whose radii stay within the factor `spread`."""
    least, most, turned = float(wp.inf), float(0.0), float(0.0)
    for k in range(n):
        curvature = bend[(i + k) % n] * wp.sign(bend[i])
        least = wp.min(least, curvature)
        most = wp.max(most, curvature)
        if not most < spread * least:
            break
        turned += curvature * pitch
        if turned >= 0.5 * wp.pi:
            return reading(float(k + 1) * pitch / turned, i, (i + k) % n)
    return wp.vec3()


@generation_kernel
def _measure(
    bend: wp.array[float], pitch: float, flat: float, spread: float, out: wp.array2d[wp.vec3]
) -> None:
    i = wp.tid()
    out[0, i] = straight_from(bend, bend.shape[0], i, pitch, flat)
    out[1, i] = constant_turn_from(bend, bend.shape[0], i, pitch, spread)


def straights_and_turns(
    curvature: npt.NDArray[np.float64], pitch: float, flat: float, spread: float
) -> npt.NDArray[np.float32]:
    """Both readings from each point of one loop on the host, as `[2, points, 3]`."""
    bend: wp.array[float] = wp.array(curvature, float, device="cpu")
    readings = wp.empty((2, len(curvature)), wp.vec3, bend.device)
    ctx = LaunchContext.for_call(bend.device)
    ctx.launch(_measure, len(curvature), [bend, pitch, flat, spread], [readings])
    return np.asarray(readings.numpy())
