"""How wide the road is at each point."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.seeds.hash import WIDTH_STREAM, random_stream
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel


@dataclass(kw_only=True)
class WidthKnobs(KnobGroup, title="Road"):
    half_width: float = knob(
        0.1,
        "Distance from the centerline to either border.",
        label="Half-width",
        above=0.0,
        slider=(0.02, 0.25),
        log=True,
        unit="m",
    )
    width_variation: float = knob(
        0.0,
        "How far the road smoothly narrows and widens, as a share of half_width.",
        label="Width variation",
        low=0.0,
        below=1.0,
        slider=(0.0, 0.6),
        per_env=True,
    )


@wp.func
def _swell(seed: int, n: int, swell_out: wp.array[float]) -> float:
    """Write a wave of two to four swells a lap, and return its peak."""
    state = random_stream(seed, WIDTH_STREAM)
    weight, phase = wp.vec3(), wp.vec3()
    for k in range(3):
        weight[k] = wp.randf(state, 0.1, 1.0) / float(k + 2)
        phase[k] = wp.randf(state, 0.0, wp.tau)
    peak = float(0.0)
    for i in range(n):
        wave = float(0.0)
        for k in range(3):
            wave += weight[k] * wp.sin(wp.tau * float((k + 2) * i) / float(n) + phase[k])
        swell_out[i] = wave
        peak = wp.max(peak, wp.abs(wave))
    return peak


@generation_kernel
def _width(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    width_knobs: KnobArray[WidthKnobs],
    swell: wp.array2d[float],
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs, n, widths = width_knobs[e], loop.count[e], loop.half_width[e]
    for i in range(n):
        if wp.isnan(widths[i]):  # the generator gave none
            widths[i] = knobs.half_width
    if knobs.width_variation > 0.0:
        gain = knobs.width_variation / wp.max(_swell(seed[e], n, swell[e]), 1.0e-6)
        for i in range(n):
            widths[i] = widths[i] * (1.0 + gain * swell[e, i])


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    swell = work.scratch(work.n_max).reals
    return [work.job(_width, work.seed, knobs.device(WidthKnobs), swell, work.loop)]


STAGES = (
    Stage(
        kind="width",
        name="constant",
        help="A road of one width, unless width_variation is set.",
        groups=(WidthKnobs,),
        plan=_plan,
    ),
)
