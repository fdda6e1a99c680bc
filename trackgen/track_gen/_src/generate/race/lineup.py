"""Which elements a lap has, and in which order."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.generate.race.elements import (
    DIVE,
    GATE,
    HAIRPIN,
    LADDER,
    SLALOM,
    SPLIT_S,
    TUNNEL,
    TWICE,
    Element,
    has_leads,
    shaped,
)
from track_gen._src.generate.race.knobs import RaceKnobs, Sizes
from track_gen._src.geometry.loops import after

CROSSOVER = TWICE + 1
_SHUFFLES = 64
_BETWEEN_PASSES = 3  # legs from one pass of a gate to the other, at least


@wp.func
def wishes(race: Values[RaceKnobs], seed: int) -> int:
    """A bit for each kind of element that the course should have, and one for a crossover."""
    state = wp.rand_init(seed)
    bits = int(wp.randf(state) < race.race_slalom) << SLALOM
    bits |= int(wp.randf(state) < race.race_hairpin) << HAIRPIN
    bits |= int(wp.randf(state) < race.race_split_s) << SPLIT_S
    bits |= int(wp.randf(state) < race.race_ladder) << LADDER
    bits |= int(wp.randf(state) < race.race_dive) << DIVE
    bits |= int(wp.randf(state) < race.race_tunnel) << TUNNEL
    bits |= int(wp.randf(state) < race.race_twice) << TWICE
    return bits | int(wp.randf(state) < race.race_crossover) << CROSSOVER


@wp.func
def one_fewer(bits: int, seed: int) -> int:
    state = wp.rand_init(seed)
    first = wp.randi(state, 0, CROSSOVER)
    for k in range(first, first + CROSSOVER):
        bit = 1 << (1 + k % CROSSOVER)
        if bits & bit != 0:
            return bits ^ bit
    return bits


@wp.func
def _settle_order(elements: wp.array[Element], n: int) -> bool:
    """Find a gate for the second pass. Tells whether the order will do."""
    fine = bool(True)
    for i in range(n):
        elements[i].twin = i
        # A leg has one via point, so only one of its ends can set that.
        fine = fine and not (has_leads(elements[i]) and has_leads(elements[after(i, n)]))
        if elements[i].kind == TWICE:
            for k in range(_BETWEEN_PASSES, n - _BETWEEN_PASSES + 1):
                if elements[(i + k) % n].kind == GATE:
                    elements[i].twin = (i + k) % n
            fine = fine and elements[i].twin != i
    return fine


@wp.func
def line_up(
    elements: wp.array[Element],
    bits: int,
    passes: int,
    race: Values[RaceKnobs],
    sizes: Sizes,
    seed: int,
) -> int:
    """Fill `elements`, a plain gate first, for a lap of `passes`. Returns their number, or 0."""
    state, n, taken, plain = wp.rand_init(seed), int(0), int(0), int(0)
    fewest = wp.where(bits & (1 << TWICE) != 0, 2 * _BETWEEN_PASSES, 4)
    k = int(GATE)
    while k <= TWICE or taken < passes or n < fewest or plain < 2:
        kind = wp.where(k <= TWICE, k, GATE)
        k += 1
        if kind == GATE or bits & (1 << kind) != 0:
            tilt = wp.where(n == 0, 0.0, race.race_tilt)  # the start stands upright
            element = shaped(kind, sizes, race.race_size_spread, tilt, wp.randi(state))
            if taken + element.passes > elements.shape[0]:
                return 0
            if element.passes > 0:
                elements[n] = element
                n += 1
                taken += element.passes
                plain += int(kind == GATE)
    shuffle = int(0)
    while shuffle < _SHUFFLES:
        for i in range(n - 1, 1, -1):
            other = wp.randi(state, 1, i + 1)
            kept = elements[i]
            elements[i] = elements[other]
            elements[other] = kept
        if _settle_order(elements, n):
            return n
        shuffle += 1
    return 0
