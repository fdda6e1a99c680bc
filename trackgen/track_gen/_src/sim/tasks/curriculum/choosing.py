"""The choice of an env's next course: a fresh one, a replay, or a variation."""

import warp as wp

from track_gen._src.core.seeds.draws import CURRICULUM_STREAM, VARIATION_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.tasks.curriculum.ledger import (
    EMPTY,
    FRESH,
    REPLAYED,
    UNPLAYED,
    VARIED,
    Entry,
    Ledger,
    Lessons,
    learnability,
)

_STALE_SHARE = 0.1
_BY_PRIORITY, _BY_AGE = 0, 1
_LARGEST_STEP, _LARGEST_OFFSET = 0.05, 0.2


@wp.struct
class Dials:
    """The generator's per-env knobs, which are turned only while a variation is generated."""

    live: wp.array2d[float]
    rows: wp.array[int]
    """The row of `live` for each varied knob."""
    before: wp.array2d[float]


@wp.func
def _draw(sums: wp.array[wp.vec2], by: int, share: float) -> int:
    low, high = int(0), int(sums.shape[0] - 1)
    target = share * sums[high][by]
    while low < high:
        middle = (low + high) // 2
        if sums[middle][by] > target:
            high = middle
        else:
            low = middle + 1
    return low


@wp.func
def _pick(ledger: Ledger, shares: wp.vec2, is_pool: int, seed: int) -> tuple[int, int]:
    """An origin, and the slot of the course to replay or vary."""
    rng, totals = random_stream(seed, CURRICULUM_STREAM), ledger.totals[0]
    lot = wp.randf(rng)
    if lot < shares[0]:
        return FRESH, EMPTY
    origin = wp.where(lot < shares[0] + shares[1], VARIED, REPLAYED)
    is_revisit = wp.randf(rng) < _STALE_SHARE and origin == REPLAYED
    slot = _draw(ledger.running_sums, wp.where(is_revisit, _BY_AGE, _BY_PRIORITY), wp.randf(rng))
    entry = ledger.entries[slot]
    is_dull = learnability(entry, totals) <= learnability(Entry(), totals)
    if entry.course == EMPTY or (is_dull and not is_revisit and is_pool == 0):
        return FRESH, EMPTY
    # The relatives of an impossible course would each have to be found out anew.
    return wp.where(entry.recent_successes > 0.0, origin, REPLAYED), slot


@wp.kernel(enable_backward=False)
def choose_courses(
    first: int,
    mask: wp.array[int],
    renew: int,
    shares: wp.vec2,
    is_pool: int,
    episode_seeds: wp.array[int],
    ledger: Ledger,
    lessons: Lessons,
    dials: Dials,
    wanted: wp.array[int],
    chosen_out: wp.array[int],
) -> None:
    """`shares` are those of fresh and of varied courses. The caller's own `wanted` stand."""
    e = first + wp.tid()
    chosen_out[e] = EMPTY
    for k in range(dials.rows.shape[0]):
        dials.before[e, k] = dials.live[dials.rows[k], e]
    if not selected(mask, e):
        return
    is_used = renew != 0 and lessons.verdict[e] != UNPLAYED
    lessons.verdict[e] = UNPLAYED
    if not is_used and wanted[e] < 0:
        return
    origin, slot = _pick(ledger, shares, is_pool, episode_seeds[e])
    if wanted[e] >= 0:
        origin = FRESH
    if origin != FRESH:
        wanted[e] = ledger.entries[slot].course
        chosen_out[e] = wanted[e]
    lessons.origin[e] = origin
    rng = random_stream(episode_seeds[e], VARIATION_STREAM)
    for k in range(dials.rows.shape[0]):
        offset = float(0.0)
        if origin != FRESH:
            offset = ledger.offsets[slot, k]
        if origin == VARIED:
            offset += wp.randf(rng, -_LARGEST_STEP, _LARGEST_STEP)
        lessons.offsets[e, k] = wp.clamp(offset, -_LARGEST_OFFSET, _LARGEST_OFFSET)
        dials.live[dials.rows[k], e] = dials.before[e, k] * (1.0 + lessons.offsets[e, k])


@wp.kernel(enable_backward=False)
def turn_back(first: int, chosen: wp.array[int], lessons: Lessons, dials: Dials) -> None:
    e = first + wp.tid()
    for k in range(dials.rows.shape[0]):
        dials.live[dials.rows[k], e] = dials.before[e, k]
    if chosen[e] != EMPTY and chosen[e] != lessons.course[e]:  # it came out invalid
        lessons.origin[e] = FRESH
