"""A circle that grows inside a wall, and folds to keep away from itself and from some discs.

It descends the tangent-point energy along a Sobolev-smoothed gradient, coarse to fine. The whole
run of one track is one thread's loop, so it needs no host and can be captured like the others.
"""

import itertools
import math
from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    RawKnobs,
    finish,
    new_canvas,
    trace,
    zoom_of,
)
from track_gen._src.generate.generators.repulsion import (
    CHARGES_PER_DISC,
    WALL_CHARGES,
    Field,
    descend,
    prepare_filter,
    ring_of_charges,
)
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import copy_points, mean_point, perimeter, respace, signed_area
from track_gen._src.geometry.planar import heading

_WALL_UNIT = 4.9029
_W_LEN = 30.0
_MOST_ITERATIONS = 100_000


@dataclass(kw_only=True)
class RepulsiveKnobs(KnobGroup, title="Repulsive"):
    repulsive_grow_mult_min: float = knob(
        4.5,
        "Least final length, in lengths of the starting circle.",
        label="Least growth",
        low=1.0,
        at_most="repulsive_grow_mult_max",
        slider=(1.0, 8.0),
    )
    repulsive_grow_mult_max: float = knob(
        5.5, "Greatest final length, likewise.", label="Most growth", above=1.0, slider=(1.1, 8.0)
    )
    repulsive_domain_frac: float = knob(
        0.35,
        "Radius of the wall. At 1 it is 4.9 times scale.",
        label="Wall radius",
        above=0.0,
        slider=(0.2, 0.6),
    )
    repulsive_domain_init_ratio: float = knob(
        4.0,
        "Radius of the wall over that of the starting circle.",
        label="Room to grow",
        above=1.0,
        slider=(2.0, 8.0),
    )
    repulsive_obstacle_count_min: int = knob(
        8,
        "Fewest discs.",
        label="Fewest discs",
        low=1,
        at_most="repulsive_obstacle_count_max",
        slider=(1, 24),
    )
    repulsive_obstacle_count_max: int = knob(
        12, "Most discs.", label="Most discs", low=1, high=1024, slider=(1, 24), structural=True
    )
    repulsive_obstacle_radius_min_frac: float = knob(
        0.02,
        "Radius of the smallest disc.",
        label="Smallest disc",
        above=0.0,
        at_most="repulsive_obstacle_radius_max_frac",
        slider=(0.005, 0.12),
        unit="wall radii",
    )
    repulsive_obstacle_radius_max_frac: float = knob(
        0.045,
        "Radius of the largest disc.",
        label="Largest disc",
        above=0.0,
        slider=(0.005, 0.12),
        unit="wall radii",
    )
    repulsive_ratchet_rate: float = knob(
        0.012,
        "Growth in one iteration. Above 0.013 the curve may pass through itself.",
        label="Growth rate",
        above=0.0,
        slider=(0.004, 0.02),
    )
    repulsive_alpha: float = knob(
        3.0,
        "The energy's power of the distance from the tangent.",
        label="Tangent power",
        above=0.0,
        slider=(2.0, 4.0),
    )
    repulsive_beta: float = knob(
        6.0,
        "The energy's power of the distance between points.",
        label="Distance power",
        above=0.0,
        slider=(4.0, 8.0),
    )
    repulsive_tau: float = knob(
        0.4,
        "Largest move in one iteration.",
        label="Step size",
        low=0.0,
        slider=(0.05, 0.8),
        unit="edges",
    )
    repulsive_w_len: float = knob(
        _W_LEN,
        "Retired: steps keep the length exactly, so this weight only affects rounding. It is "
        "still read, so that stored settings give their courses.",
        label="Length weight",
        low=0.0,
        slider=(0.0, 100.0),
        when=lambda knobs: knobs.repulsive_w_len != _W_LEN,
    )
    repulsive_stages: tuple[int, ...] = knob(
        (64, 128, 256),
        "Points on the curve, one step up each time its length doubles. The last is num_points.",
        label="Point counts",
        low=4,
        high=1 << 14,
    )
    repulsive_settle_iters: int = knob(
        40,
        "Iterations allowed beyond the growth.",
        label="Settling steps",
        low=1,
        high=_MOST_ITERATIONS,
        slider=(1, 120),
    )
    repulsive_resample_every: int = knob(
        25, "Iterations between respacings.", label="Respace every", low=1, slider=(1, 60)
    )
    repulsive_stall_window: int = knob(
        16,
        "Iterations between tests of whether a grown curve has settled.",
        label="Check every",
        low=1,
        slider=(1, 60),
    )
    repulsive_stall_area_tol: float = knob(
        0.05,
        "It has settled when its area changes by less than this share.",
        label="Settled below",
        slider=(0.0, 0.2),
    )
    repulsive_deactivate_obstacles: bool = knob(
        True, "Remove the discs once the curve has grown.", label="Remove discs"
    )
    repulsive_stop_after: int = knob(
        0,
        "Stop after this many iterations, to see the growth. 0 runs to the end.",
        label="Stop after",
        low=0,
        slider=(0, 200),
        per_env=True,
    )

    def check(self) -> None:
        super().check()
        stages, rate = self.repulsive_stages, self.repulsive_ratchet_rate
        if any(n % 4 for n in stages) or any(a >= b for a, b in itertools.pairwise(stages)):
            raise ValueError(f"repulsive_stages must be rising multiples of 4; got {stages}")
        least = math.expm1(math.log(self.repulsive_grow_mult_max) / _MOST_ITERATIONS)
        if rate < least:
            raise ValueError(
                f"repulsive_ratchet_rate must be >= {least:.2g}, or the growth would take over "
                f"{_MOST_ITERATIONS} iterations; got {rate}"
            )

    def advice(self) -> list[str]:
        retired = "repulsive_w_len has no effect on the kind of track, and is retired: leave it out"
        return super().advice() + [retired] * (self.repulsive_w_len != _W_LEN)


@wp.func
def _furnish(
    seed: int, knobs: Values[RepulsiveKnobs], wall: float, charges_out: wp.array[wp.vec3]
) -> tuple[int, float]:
    """Place the wall and the discs. Returns the number of charges and the growth factor."""
    state = random_stream(seed, SHAPE_STREAM)
    growth = wp.randf(state, knobs.repulsive_grow_mult_min, knobs.repulsive_grow_mult_max)
    most = knobs.repulsive_obstacle_count_max
    discs = wp.randi(state, knobs.repulsive_obstacle_count_min, most + 1)
    turn = wp.randf(state, 0.0, wp.tau)
    ring_of_charges(wp.vec2(), wall, 1.0, 0, WALL_CHARGES, charges_out)
    for disc in range(discs):
        radius = wall * wp.randf(
            state,
            knobs.repulsive_obstacle_radius_min_frac,
            knobs.repulsive_obstacle_radius_max_frac,
        )
        nearest = wall / knobs.repulsive_domain_init_ratio + radius + 0.05 * wall
        distance = wp.randf(state, nearest, wp.max(nearest, 0.9 * wall))
        centre = heading(turn + wp.tau * float(disc) / float(discs)) * distance
        slot = WALL_CHARGES + disc * CHARGES_PER_DISC
        ring_of_charges(centre, radius, 0.25, slot, CHARGES_PER_DISC, charges_out)
    return WALL_CHARGES + discs * CHARGES_PER_DISC, growth


@wp.func
def _set_length(curve: wp.array[wp.vec2], n: int, length: float) -> None:
    middle, factor = mean_point(curve, n), length / perimeter(curve, n)
    for i in range(n):
        curve[i] = middle + (curve[i] - middle) * factor


@generation_kernel
def _repulsive(
    first: int,
    active: wp.array[int],
    repulsive_knobs: KnobArray[RepulsiveKnobs],
    stages: wp.array[int],
    field: Field,
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs, curve, spare = repulsive_knobs[e], canvas.scratch.points[e], canvas.raw.xy[e]
    powers = wp.vec2(knobs.repulsive_alpha, knobs.repulsive_beta)
    wall = _WALL_UNIT * knobs.repulsive_domain_frac
    charges, growth = _furnish(canvas.seed[e], knobs, wall, field.charges[e])
    radius = wall / knobs.repulsive_domain_init_ratio
    n = stages[0]
    for i in range(n):
        curve[i] = heading(wp.tau * float(i) / float(n)) * radius
    prepare_filter(field, e, n, powers)

    start = wp.tau * radius
    rate = wp.max(wp.log(1.0 + knobs.repulsive_ratchet_rate), 1.0e-7)
    growing = wp.ceil(wp.log(knobs.repulsive_grow_mult_max) / rate)
    budget = int(wp.ceil(1.6 * growing)) + knobs.repulsive_settle_iters
    if knobs.repulsive_stop_after > 0:
        budget = wp.min(budget, knobs.repulsive_stop_after)
    settled_area = float(wp.nan)
    for iteration in range(1, budget + 1):
        stretch = wp.exp(rate * float(iteration))
        level = wp.min(int(rate * float(iteration) / wp.log(2.0)), stages.shape[0] - 1)
        if stages[level] != n or iteration % knobs.repulsive_resample_every == 0:
            respace(curve, n, stages[level], canvas.scratch.reals[e], spare)
            if stages[level] != n:
                n = stages[level]
                prepare_filter(field, e, n, powers)
            copy_points(spare, n, curve)
        grown, target = stretch >= growth, start * wp.min(stretch, growth)
        if grown and knobs.repulsive_deactivate_obstacles:
            charges = WALL_CHARGES
        tension = 2.0 * knobs.repulsive_w_len * (perimeter(curve, n) - target) / (start * start)
        descend(
            field, e, curve, n, charges, wp.vec4(powers.x, powers.y, tension, knobs.repulsive_tau)
        )
        _set_length(curve, n, target)
        if grown and level == stages.shape[0] - 1 and iteration % knobs.repulsive_stall_window == 0:
            area = wp.abs(signed_area(curve, n))
            if wp.abs(area - settled_area) < knobs.repulsive_stall_area_tol * settled_area:
                break
            settled_area = area
    trace(canvas, e, curve, n)
    finish(canvas, e, wp.vec2(), zoom_of(canvas.sizing, e))


def _check(knobs: Knobs) -> None:
    stages, points = knobs.host(RepulsiveKnobs).repulsive_stages, knobs.host(RawKnobs).num_points
    if stages[-1] != points:
        raise ValueError(f"repulsive_stages must end with num_points ({points}); got {stages}")


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    host = knobs.host(RepulsiveKnobs)
    n = host.repulsive_stages[-1]
    charges = WALL_CHARGES + CHARGES_PER_DISC * host.repulsive_obstacle_count_max
    field = filled(
        Field,
        charges=work.buffer(wp.vec3, charges),
        frames=work.buffer(wp.vec4, n),
        sums=work.buffer(wp.vec4, n),
        gradients=work.buffer(wp.vec4, n),
        filter=work.buffer(float, 2 * n),
    )
    stages, canvas = work.constant(host.repulsive_stages, int), new_canvas(work, knobs, 1, n)
    return [work.job(_repulsive, knobs.device(RepulsiveKnobs), stages, field, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="repulsive",
        help="A circle that grows and folds inside a wall. Far slower than the others.",
        groups=(*LOOP_GROUPS, RepulsiveKnobs),
        check=_check,
        plan=_plan,
    ),
)
