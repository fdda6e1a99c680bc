"""Heights along a loop. They never move a point in plan view, and add to any it already has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.results import Track
from track_gen._src.core.seeds.hash import HEIGHT_STREAM, random_stream
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import after, before, perimeter

PROFILES = ("flat", "uniform", "random_walk", "noise")
FLAT, _UNIFORM, _WALK, _NOISE = range(4)


def _for(*profiles: str) -> Callable[[Any], bool]:
    return lambda knobs: knobs.z_profile in profiles


_hilly = _for("uniform", "random_walk", "noise")


@dataclass(kw_only=True)
class ElevationKnobs(KnobGroup, title="Elevation"):
    z_profile: str = knob(
        "flat",
        "How height varies: not at all, by independent draws, by a random walk, or in waves.",
        label="Height profile",
        choices=PROFILES,
    )
    z_base: float = knob(
        0.0,
        "Height that the profile starts from.",
        label="Base height",
        slider=(-1.0, 1.0),
        unit="m",
        when=_for("flat", "random_walk", "noise"),
    )
    z_min: float = knob(
        0.0,
        "Lowest height.",
        label="Lowest point",
        at_most="z_max",
        slider=(-1, 1),
        unit="m",
        per_env=True,
        when=_hilly,
    )
    z_max: float = knob(
        0.0,
        "Greatest height.",
        label="Highest point",
        slider=(-1, 1),
        unit="m",
        per_env=True,
        when=_hilly,
    )
    z_max_step: float = knob(
        0.0,
        "Steepest step of the walk, as rise over run. Closing the loop can add to it.",
        label="Steepest step",
        low=0.0,
        slider=(0.0, 1.0),
        per_env=True,
        when=_for("random_walk"),
    )
    z_noise_amplitude: float = knob(
        0.0,
        "Height of the waves.",
        label="Wave height",
        low=0.0,
        unit="m",
        per_env=True,
        when=_for("noise"),
    )
    z_noise_harmonics: int = knob(
        3,
        "Waves that are added up.",
        label="Waves",
        low=1,
        high=4096,
        slider=(1, 12),
        when=_for("noise"),
    )
    z_control_points: int = knob(
        10,
        "Heights drawn along a track, which a curve joins without overshoot.",
        label="Height points",
        low=3,
        high=1 << 16,
        slider=(3, 40),
        structural=True,
        when=_for("uniform", "random_walk"),
    )

    def advice(self) -> list[str]:
        flat = f"z_profile={self.z_profile!r} is flat"
        size = {"random_walk": "z_max_step", "noise": "z_noise_amplitude"}.get(self.z_profile)
        if self.z_profile != "flat" and self.z_min == self.z_max:
            cause = f"z_min = z_max = {self.z_max:g} flatten it: raise z_max or lower z_min"
            return [*super().advice(), f"{flat}, because {cause}"]
        if size and getattr(self, size) == 0:
            return [*super().advice(), f"{flat} until {size} is above 0"]
        return super().advice()


@wp.func
def _walk(seed: int, slope: float, knots: wp.array[wp.vec2], n: int) -> None:
    state = random_stream(seed, HEIGHT_STREAM)
    z = float(0.0)
    for k in range(n):
        knots[k] = wp.vec2(knots[k].x, z)
        end = wp.where(k + 1 == n, 1.0, knots[after(k, n)].x)
        z += slope * (end - knots[k].x) * wp.randf(state, -1.0, 1.0)
    for k in range(n):
        knots[k] = wp.vec2(knots[k].x, knots[k].y - z * knots[k].x)


@wp.func
def _waves(seed: int, amplitude: float, harmonics: int, knots: wp.array[wp.vec2], n: int) -> None:
    state = random_stream(seed, HEIGHT_STREAM)
    total = float(0.0)
    for order in range(1, harmonics + 1):
        total += 1.0 / float(order)
    for order in range(1, harmonics + 1):
        weight = amplitude * wp.randf(state) / (float(order) * total)
        phase = wp.randf(state, 0.0, wp.tau)
        for k in range(n):
            wave = weight * wp.sin(wp.tau * float(order) * knots[k].x + phase)
            knots[k] = wp.vec2(knots[k].x, knots[k].y + wave)


@wp.func
def _draw(
    seed: int, knobs: Values[ElevationKnobs], length: float, knots: wp.array[wp.vec2], n: int
) -> None:
    """Give each knot, a pair of (share of the lap, 0), its height."""
    profile = int(knobs.z_profile)
    if profile == _WALK:
        _walk(seed, knobs.z_max_step * length, knots, n)
    elif profile == _NOISE:
        _waves(seed, knobs.z_noise_amplitude, knobs.z_noise_harmonics, knots, n)
    state = random_stream(seed, HEIGHT_STREAM)
    for k in range(n):
        z = knobs.z_base + knots[k].y
        if profile == _UNIFORM:
            z = wp.randf(state, knobs.z_min, knobs.z_max)
        knots[k] = wp.vec2(knots[k].x, wp.clamp(z, knobs.z_min, knobs.z_max))


@wp.func
def _level_slope(knots: wp.array[wp.vec2], n: int, k: int) -> float:
    """The harmonic mean of the rises beside a knot, or 0 at a crest: the cubic cannot overshoot."""
    rise_in, rise_out = knots[k].y - knots[before(k, n)].y, knots[after(k, n)].y - knots[k].y
    if rise_in * rise_out <= 0.0:
        return 0.0
    return 2.0 * rise_in * rise_out / (rise_in + rise_out)


@wp.func
def _between_knots(knots: wp.array[wp.vec2], n: int, share: float) -> float:
    k = wp.min(int(share * float(n)), n - 1)
    t = share * float(n) - float(k)
    start, end = knots[k].y, knots[after(k, n)].y
    leave, arrive = _level_slope(knots, n, k), _level_slope(knots, n, after(k, n))
    square, cube = 3.0 * (end - start) - 2.0 * leave - arrive, leave + arrive - 2.0 * (end - start)
    z = start + (leave + (square + cube * t) * t) * t
    return wp.clamp(z, wp.min(start, end), wp.max(start, end))


@generation_kernel
def _elevate(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    elevation_knobs: KnobArray[ElevationKnobs],
    is_track: bool,
    scratch: wp.array2d[wp.vec2],
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs, line, z, n, knots = elevation_knobs[e], loop.xy[e], loop.z[e], loop.count[e], scratch[e]
    if int(knobs.z_profile) == FLAT:
        for i in range(n):
            z[i] = z[i] + knobs.z_base
        return
    length = perimeter(line, n)
    if loop.open != 0 and n > 0:
        length -= wp.length(line[0] - line[n - 1])
    if is_track and int(knobs.z_profile) != _NOISE:
        count = knobs.z_control_points
        for k in range(count):
            knots[k] = wp.vec2(float(k) / float(count), 0.0)
        _draw(seed[e], knobs, length, knots, count)
        for i in range(n):
            z[i] = z[i] + _between_knots(knots, count, float(i) / float(n))
    else:
        travelled = float(0.0)
        for i in range(n):
            knots[i] = wp.vec2(wp.where(length > 0.0, travelled / length, 0.0), 0.0)
            travelled += wp.length(line[after(i, n)] - line[i])
        _draw(seed[e], knobs, length, knots, n)
        for i in range(n):
            z[i] = z[i] + knots[i].y


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    slots = max(work.layout.stride, knobs.host(ElevationKnobs).z_control_points)
    values, scratch = knobs.device(ElevationKnobs), work.scratch(slots).points
    return [work.job(_elevate, work.seed, values, work.family is Track, scratch, work.loop)]


@dataclass(kw_only=True)
class GradeKnobs(KnobGroup, title="Validity"):
    z_valid_grade: float = knob(
        0.0,
        "Steepest valid slope, as rise over run. 0 allows any. On a road that is open, banked or "
        "bridged, it holds along the borders too.",
        label="Slope limit",
        low=0.0,
        slider=(0.0, 2.0),
    )


@wp.func
def too_steep_at(loop: Loop, e: int, knobs: Values[GradeKnobs]) -> int:
    """The first edge that is too steep, or -1."""
    if knobs.z_valid_grade > 0.0:
        for i in range(loop.count[e]):
            j = after(i, loop.count[e])
            run = wp.length(loop.xy[e, j] - loop.xy[e, i])
            if wp.abs(loop.z[e, j] - loop.z[e, i]) > knobs.z_valid_grade * run:
                return i
    return -1


STAGES = tuple(
    Stage(
        kind="elevation",
        name=profile,
        help=f"The {profile} height profile.",
        groups=(ElevationKnobs,),
        implied={"z_profile": profile},
        plan=_plan,
    )
    for profile in PROFILES
)
