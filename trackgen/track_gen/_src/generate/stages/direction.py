"""Which way round a course is driven."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import DIRECTION_STREAM, random_stream
from track_gen._src.generate.plan import Loop
from track_gen._src.geometry.loops import reverse_points, reverse_values, signed_area

_DIRECTIONS = ("native", "cw", "ccw", "random")
_NATIVE, _CW, _CCW, _RANDOM = range(4)


@dataclass(kw_only=True)
class DirectionKnobs(KnobGroup, title="Batch"):
    direction: str = knob(
        "native",
        "Which way round, seen from above. With native, the generator's own way is kept.",
        label="Direction",
        choices=_DIRECTIONS,
    )


@wp.func
def orient(loop: Loop, e: int, seed: int, knobs: Values[DirectionKnobs]) -> None:
    """Reverse the loop if it runs the wrong way. Point 0 stays."""
    wanted, n = int(knobs.direction), loop.count[e]
    if wanted == _NATIVE:
        return
    if wanted == _RANDOM:
        state = random_stream(seed, DIRECTION_STREAM)
        wanted = wp.where(wp.randf(state) < 0.5, _CW, _CCW)
    if (signed_area(loop.xy[e], n) > 0.0) != (wanted == _CCW):
        reverse_points(loop.xy[e], n, 1, n - 1)
        reverse_values(loop.z[e], 1, n - 1)
        if loop.half_width.shape[0] > 0:
            reverse_values(loop.half_width[e], 1, n - 1)
